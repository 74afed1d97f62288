//! `/compact` and `/context`.

use crate::commands::CommandError;
use crate::context::{Cause, ContextBreakdown, SideRequests};
use crate::engine::{PromptChoice, Session, roles};
use crate::i18n::{message, tr, translate};
use crate::protocol::{Block, Report};

/// The bar fits a terminal of 40 columns.
const BAR_CELLS: u64 = 36;
/// One for each part of the context, so that the bar needs no colour.
const SHADES: [char; 7] = ['█', '▓', '◆', '●', '▒', '░', '○'];
const FREE: char = '·';

/// Runs `/compact`, unless a hook refuses. `focus` is what the summary should focus on, and may be empty.
pub async fn compact(session: &Session, focus: &str, verify: bool) -> Result<Report, CommandError> {
    if let Some(refusal) = crate::engine::hooks::refusal_to_compact(session, focus).await {
        return Err(CommandError::new(refusal));
    }
    let project = &session.project;
    let provider = session.controls.models.current()?;
    session.measure(&*provider).await;
    let side = SideRequests::new(&*provider, &project.prompts, &project.secrets, &session.client, Some(&session.main));
    let shrunk = project.memory.compact(&session.main, &side, Cause::Asked { focus, verify }).await?;
    if shrunk.is_some() {
        crate::engine::hooks::start(session, crate::config::hook::Transition::Compaction).await;
    }
    let nothing =
        || tr!("Nothing to compact: the last three turns stay whole, and there is nothing new before them.").into();
    Ok(Report::text(shrunk.map_or_else(nothing, |shrunk| shrunk.to_string())))
}

/// Runs `/context`: what fills the window, by part and with `entries` by entry too. The JSON has only the entries.
pub async fn show(session: &Session, entries: bool, json: bool) -> Result<Report, CommandError> {
    let project = &session.project;
    let provider = session.controls.models.current()?;
    let window = session.measure(&*provider).await;
    let profile = provider.capabilities().await.profile;
    let role = roles::mode_layer(session.controls.mode());
    let approval = session.controls.policy.mode();
    let layers =
        || project.layers(&PromptChoice { role, approval, window, profile, overview: &session.main.overview() });
    let breakdown = session.main.breakdown(window, layers);
    if json {
        return Ok(Report::json(&breakdown.entries));
    }
    let mut report = Report::text(tr!(
        "%{used} of %{window} tokens (%{percent}); compaction starts at %{threshold}.\n%{bar}",
        used = grouped(breakdown.used),
        window = grouped(window),
        percent = percent(breakdown.used, window),
        threshold = grouped(breakdown.threshold),
        bar = bar(&breakdown)
    ));
    let parts = breakdown
        .parts
        .iter()
        .cloned()
        .zip(SHADES)
        .chain([((message!("free"), window.saturating_sub(breakdown.used)), FREE)]);
    let rows = parts
        .map(|((name, tokens), shade)| vec![format!("{shade} {name:#}"), grouped(tokens), percent(tokens, window)]);
    report.blocks.push(Block::Table {
        header: [tr!("Part"), tr!("Tokens"), tr!("Share")].map(String::from).into(),
        rows: rows.collect(),
    });
    if entries {
        let rows = breakdown.entries.into_iter().map(|entry| {
            let time = entry.time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%m-%d %H:%M").to_string();
            vec![entry.id, translate(entry.r#type).into(), time, grouped(entry.tokens), entry.text]
        });
        report.blocks.extend(
            Report::table(
                &[tr!("Id"), tr!("Type"), tr!("Time"), tr!("Tokens"), tr!("Text")],
                rows.collect(),
                tr!("No entries yet."),
            )
            .blocks,
        );
    }
    Ok(report)
}

/// Each part that is there at all gets a cell.
fn bar(breakdown: &ContextBreakdown) -> String {
    let cells = |tokens: u64| (tokens * BAR_CELLS / breakdown.window.max(1)).max(u64::from(tokens > 0)) as usize;
    let filled =
        breakdown.parts.iter().zip(SHADES).flat_map(|((_, tokens), shade)| std::iter::repeat_n(shade, cells(*tokens)));
    filled.chain(std::iter::repeat(FREE)).take(BAR_CELLS as usize).collect()
}

fn percent(tokens: u64, window: u64) -> String {
    format!("{:.1}%", 100.0 * tokens as f64 / window.max(1) as f64)
}

/// `167,000`.
fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}
