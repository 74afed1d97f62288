//! The figures: under the composer, at the end of a turn, and on leaving.

use std::time::Duration;

use super::{Row, Span, diff, duration, flow, style, wrap};
use crate::i18n::{count, tr};
use crate::protocol::{ApprovalMode, Spend, State, TurnSummary};
use crate::text::{last_line, tail};

const MAX_FILES: usize = 12;
const MAX_FOLDER_CHARS: usize = 28;
/// From this share of the window on, the figure stands out.
const CROWDED_PERCENT: u64 = 80;

/// The status under the composer: the model, the modes, the folder, the context used and the cost. `folder` is the
/// workspace as the user would write it.
pub fn footer(state: &State, folder: &str, branch: Option<&str>, jobs: usize, width: usize) -> Vec<Row> {
    let approval = match state.approval {
        ApprovalMode::Ask => style::DIM,
        ApprovalMode::ReadOnly | ApprovalMode::Edits | ApprovalMode::Sandboxed => style::ACCENT,
        ApprovalMode::Auto => style::WARNING,
    };
    let name = folder.rsplit(std::path::is_separator).next().unwrap_or(folder);
    let mut place = match folder.chars().count() > MAX_FOLDER_CHARS {
        true => format!("…/{}", tail(name, MAX_FOLDER_CHARS)),
        false => folder.into(),
    };
    place.extend(branch.map(|branch| format!(" ({branch})")));
    let used = percent(state.context_tokens, state.context_window);
    let mut items = vec![
        style::dim(if state.is_scripted { tr!("scripted replies") } else { &state.model }),
        style::dim(state.mode.to_string()),
        Span::styled(state.approval.to_string(), approval),
        style::dim(place),
        Span::styled(tr!("context %{used}%", used), if used >= CROWDED_PERCENT { style::WARNING } else { style::DIM }),
    ];
    if jobs > 0 {
        items.push(Span::styled(count(jobs, "job").translated().to_string(), style::ACCENT));
    }
    if let Some(billing) = &state.billing {
        items.insert(1, style::dim(billing));
    }
    let usage = state.total.usage;
    if usage.input_tokens > 0 {
        items.push(style::dim(tr!("cache %{percent}%", percent = percent(usage.cached_tokens, usage.input_tokens))));
    }
    items.extend(cost(&state.total).map(style::dim));
    flow(items.into_iter().map(|item| vec![item]), " · ", width)
}

/// The changed files, the time, the cost, and what ran after the last change.
pub fn turn_end(summary: &TurnSummary, width: usize) -> Vec<Row> {
    let files = &summary.changed_files;
    let shown = files.iter().take(MAX_FILES);
    let mut items: Vec<_> =
        shown.map(|file| [vec![style::plain(&file.path)], diff::counts(file.added, file.removed)].concat()).collect();
    if files.len() > MAX_FILES {
        items.push(vec![style::dim(tr!("%{files} in /diff", files = count(files.len() - MAX_FILES, "more file")))]);
    }
    items.push(vec![style::dim(duration(Duration::from_millis(summary.duration_ms)))]);
    items.extend(cost(&summary.spend).map(|cost| vec![style::dim(cost)]));

    let mut figures = wrap::indent(flow(items, " · ", width.saturating_sub(2)), &style::spaces(2));
    figures[0].spans[0] = style::dim("─ ");
    if let Some(line) = last_line(summary) {
        let ink = if summary.evidence.is_doubtful() { style::WARNING } else { style::DIM };
        figures.extend(wrap::indent(wrap::words(Span::styled(line, ink), width.saturating_sub(2)), &style::spaces(2)));
    }
    figures
}

/// The total cost and the `resume` command, for when the user leaves. The command is left for the terminal to wrap, so
/// that it can be copied as one line.
pub fn farewell(total: &Spend, resume: String, width: usize) -> Vec<Row> {
    let usage = total.usage;
    let items = [
        tr!("Cost %{money}", money = total.money()),
        tr!(
            "%{tokens} in (%{cached} cached)",
            tokens = tokens(usage.input_tokens),
            cached = tokens(usage.cached_tokens)
        ),
        tr!("%{tokens} out", tokens = tokens(usage.output_tokens)),
    ];
    let mut rows = flow(items.map(|item| vec![style::dim(item)]), " · ", width);
    rows.push(vec![style::dim(tr!("Resume: ")), Span::styled(resume, style::ACCENT)].into());
    rows
}

/// Money where the price is known, and otherwise tokens.
fn cost(spend: &Spend) -> Option<String> {
    let used = spend.usage.input_tokens.saturating_add(spend.usage.output_tokens);
    if spend.cny > 0.0 || spend.usd > 0.0 {
        return Some(spend.money());
    }
    (used > 0).then(|| tr!("%{tokens} tokens", tokens = tokens(used)))
}

fn tokens(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        1000..1_000_000 => format!("{:.1}k", number as f64 / 1e3),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

fn percent(part: u64, whole: u64) -> u64 {
    part.saturating_mul(100).checked_div(whole).unwrap_or(0)
}
