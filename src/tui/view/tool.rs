//! Tool calls: a line each, with what the user needs to see under it.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::wrap::{self, Break};
use super::{Row, Span, clock, diff, duration, spinner, style, todo};
use crate::i18n::{count, tr};
use crate::protocol::{Actor, Outcome, Role, Todo, ToolKind, ToolReport};
use crate::text::{head_and_tail, tail};

const TIME_COLUMNS: usize = 11;
const DIFF_ROWS: usize = 80;
/// The first and last rows shown of a command that went well, and of a failure or a `!command`.
const BRIEF: (usize, usize) = (0, 4);
const IN_FULL: (usize, usize) = (15, 45);
const MAX_SHOWN_CHARS: usize = 40_000;

/// The word that the user sees for a tool. An unknown tool keeps its name, without `mcp__`.
pub fn verb(name: &str) -> &str {
    match name {
        "read_file" => tr!("Read"),
        "write_file" => tr!("Write"),
        "edit_file" => tr!("Edit"),
        "list_dir" => tr!("List"),
        "glob_files" => tr!("Find"),
        "grep_code" => tr!("Grep"),
        "search_code" => tr!("Search"),
        "execute_command" | "shell" => tr!("Run"),
        "job" => tr!("Job"),
        "todo" => tr!("Todo"),
        "check" => tr!("Check"),
        "web_search" => tr!("Web search"),
        "web_fetch" => tr!("Fetch"),
        "save_memory" => tr!("Remember"),
        "pin_rule" => tr!("Pin rule"),
        "load_skill" => tr!("Skill"),
        "delegate" => tr!("Delegate"),
        "ask_user" => tr!("Ask"),
        "submit_plan" => tr!("Plan"),
        "submit_review" => tr!("Review"),
        other => other.strip_prefix("mcp__").unwrap_or(other),
    }
}

/// Who acts, unless it is the main conversation.
pub fn owner(actor: &Actor) -> Option<String> {
    match (actor.role, &actor.task) {
        (Role::Main, _) => None,
        (Role::Planner, _) => Some(tr!("planner").into()),
        (Role::Delegate, _) => Some(tr!("delegate").into()),
        (Role::Worker, task) => Some(task.as_ref().map_or(tr!("worker").into(), |task| tr!("task %{task}", task))),
        (Role::Reviewer, task) => {
            Some(task.as_ref().map_or(tr!("reviewer").into(), |task| tr!("review of %{task}", task)))
        }
    }
}

/// Removes the terminal's colour codes from `output`. Colour codes carry no words, so output reads better without them.
/// Other codes stay visible.
pub fn without_colours(output: &str) -> String {
    static COLOUR: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new("\x1b\\[[0-9;]*[mK]").ok());
    match output.contains('\x1b').then(|| COLOUR.as_ref()).flatten() {
        Some(colour) => colour.replace_all(output, "").into(),
        None => output.into(),
    }
}

fn headline(mark: Span, actor: &Actor, name: &str, summary: &str, after: Vec<Span>, width: usize) -> Row {
    let mut spans = vec![mark];
    spans.extend(owner(actor).map(|owner| style::dim(format!("[{owner}] "))));
    spans.push(style::bold(verb(name)));
    spans.extend((!summary.is_empty()).then(|| style::plain(format!(" {summary}"))));
    let room = width.saturating_sub(TIME_COLUMNS + after.iter().map(Span::width).sum::<usize>());
    let mut row = wrap::fit(spans.into(), room.max(width / 2));
    row.spans.extend(after);
    row
}

/// The row of a call that has been running for `time`.
pub fn running(actor: &Actor, name: &str, summary: &str, time: Duration, width: usize) -> Row {
    let mut row = headline(spinner(time), actor, name, summary, Vec::new(), width);
    row.spans.push(style::dim(format!(" · {}", clock(time))));
    row
}

/// The last lines of a command that still runs. A progress bar's returns count as line ends.
pub fn last_lines(output: &str, lines: usize, width: usize) -> Vec<Row> {
    let output = without_colours(tail(output, 2000));
    let last: Vec<_> = output.rsplit(['\n', '\r']).filter(|line| !line.trim().is_empty()).take(lines).collect();
    last.into_iter().rev().map(|line| wrap::fit(vec![margin(), style::dim(line)].into(), width)).collect()
}

/// The rows of a finished call: its outcome, and then its diff or as much of its output as the user needs.
pub fn finished(report: &ToolReport, actor: &Actor, width: usize) -> Vec<Row> {
    let (mark, ink, state) = match report.outcome {
        Outcome::Ok => ("✓ ", style::GOOD, ""),
        Outcome::Error => ("✗ ", style::BAD, tr!(" failed")),
        Outcome::TimedOut => ("✗ ", style::BAD, tr!(" timed out")),
        Outcome::Refused => ("⊘ ", style::WARNING, tr!(" refused")),
        Outcome::Interrupted => ("■ ", style::WARNING, tr!(" stopped")),
    };
    let mut after = report.diff.as_ref().map(diff::summary).unwrap_or_default();
    after.push(Span::styled(state, ink));
    let mut first = headline(Span::styled(mark, ink), actor, &report.call.name, &report.call.summary, after, width);
    if report.outcome != Outcome::Refused {
        first.spans.push(style::dim(format!(" · {}", duration(Duration::from_millis(report.duration_ms)))));
    }
    let mut rows = wrap::wrap(&first.spans, width, Break::Words);
    if let Some(diff) = &report.diff {
        let mut lines = diff::rows(diff, width.saturating_sub(2));
        rows.extend(wrap::indent(lines.by_ref().take(DIFF_ROWS).collect(), &style::spaces(2)));
        rows.extend(lines.next().map(|_| style::dim(tr!("  … Ctrl-O shows the rest")).into()));
    }
    // The live checklist goes when all of it is done, so that state is kept here.
    if let Some(todos) = report.todos.as_ref().filter(|todos| Todo::count_done(todos) == todos.len()) {
        rows.extend(wrap::indent(todo::rows(todos, todos.len(), width.saturating_sub(2)), &style::spaces(2)));
    }
    match (report.outcome, report.call.kind) {
        (Outcome::Ok, ToolKind::Execute) | (Outcome::Interrupted, _) => {
            rows.extend(output(&report.shown(), BRIEF, style::dim, width));
        }
        (Outcome::Ok, kind) if kind != ToolKind::UserCommand => {}
        _ => rows.extend(output(&report.shown(), IN_FULL, style::plain, width)),
    }
    rows.extend(wrap::indent(changes(report, width.saturating_sub(2)), &style::spaces(2)));
    rows
}

/// The files that a command changed, which together get as many lines as an edit does.
fn changes(report: &ToolReport, width: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut is_cut = false;
    for change in &report.changes {
        rows.extend(diff::title(change, width));
        let mut lines = diff::rows(change, width);
        rows.extend(lines.by_ref().take(DIFF_ROWS / report.changes.len()));
        is_cut |= lines.next().is_some();
    }
    if report.more_changes > 0 {
        rows.push(style::dim(tr!("… and %{more} more; /diff shows all", more = report.more_changes)).into());
    } else if is_cut {
        rows.push(style::dim(tr!("… Ctrl-O shows the rest")).into());
    }
    rows
}

fn output(text: &str, (first, last): (usize, usize), ink: fn(String) -> Span, width: usize) -> Vec<Row> {
    let text = without_colours(&head_and_tail(text.trim_end(), MAX_SHOWN_CHARS));
    if text.is_empty() {
        return Vec::new();
    }
    let mut rows = wrap::words(ink(text), width.saturating_sub(margin().width()));
    if rows.len() > first + last + 1 {
        let hidden = first..rows.len() - last;
        let note = style::dim(format!("… {:#} · Ctrl-O", count(hidden.len(), "more line")));
        rows.splice(hidden, [note.into()]);
    }
    wrap::indent(rows, &margin())
}

fn margin() -> Span {
    style::dim("  │ ")
}
