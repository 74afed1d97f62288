//! Reports and progress as plain lines.

use std::io::{self, Write};

use crate::i18n::{for_user, tr};
use crate::protocol::{
    Block, Event, EventKind, Exit, Level, LineKind, Outcome, Report, Status, Todo, ToolReport, TurnSummary, shown_name,
};
use crate::text::{one_line, printable, width};

/// Writes `text` to stdout as it is, and flushes. A closed pipe is not an error: its reader has seen enough.
pub fn try_out(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// As `try_out`, but ignores errors. It is for the line interface, whose user can see that output has stopped.
pub fn out(text: &str) {
    let _ = try_out(text);
}

/// Prints what a run was asked for, and returns `exit` unless that fails.
pub fn deliver(text: &str, exit: Exit) -> Exit {
    try_out(text).map_or_else(|error| not_delivered(&error), |()| exit)
}

/// Says on stderr that the output could not be written, and returns `Exit::Failure`.
pub fn not_delivered(error: &io::Error) -> Exit {
    fail(Exit::Failure, &tr!("Can't write the output: %{error}. Free some space, or send it elsewhere.", error))
}

/// JSON text with the same value, in which no character can control a terminal.
pub fn printable_json(json: &str) -> String {
    let mut safe = String::new();
    for c in json.chars() {
        if c.is_ascii_whitespace() || printable(c.encode_utf8(&mut [0; 4])).chars().eq([c]) {
            safe.push(c);
        } else {
            safe.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        }
    }
    safe
}

/// Prints a line on stdout, with its control codes made visible.
pub fn say(line: &str) {
    out(&format!("{}\n", printable(line)));
}

/// Prints a line on stderr, with its control codes made visible.
pub fn err(line: &str) {
    let _ = std::io::stderr().write_all(format!("{}\n", printable(line)).as_bytes());
}

/// Prints `message` on stderr as an error, and returns `exit`.
pub fn fail(exit: Exit, message: &str) -> Exit {
    err(&tr!("error: %{message}", message));
    exit
}

/// The answer, or why there is none.
pub fn turn_result(turn: &TurnSummary) -> String {
    if turn.status == Status::Failed { tr!("error: %{message}", message = turn.result) } else { turn.result.clone() }
}

/// Prints a report on stdout, and returns the exit code for it.
pub fn report(report: &Report) -> Exit {
    let text: String = report.blocks.iter().map(block_text).collect();
    deliver(&text, if report.failed { Exit::Failure } else { Exit::Success })
}

/// A block as plain text that is safe to print and ends in a newline.
pub fn block_text(block: &Block) -> String {
    let text = match block {
        Block::Json(json) => json.clone(),
        Block::Text(text) | Block::Markdown(text) => printable(text),
        Block::Diff(diff) => printable(for_user(diff).trim_end_matches('\n')),
        Block::Table { header, rows } => table(header, rows),
    };
    text + "\n"
}

fn table(header: &[String], rows: &[Vec<String>]) -> String {
    let all = [header].into_iter().chain(rows.iter().map(Vec::as_slice));
    let cells: Vec<Vec<_>> = all.map(|row| row.iter().map(|cell| one_line(cell, 400)).collect()).collect();
    let widest =
        |column: usize| cells.iter().filter_map(|row| row.get(column)).map(|cell| width(cell)).max().unwrap_or(0);
    let widths: Vec<_> = (0..header.len()).map(widest).collect();
    let line = |row: &Vec<String>| {
        let padded =
            row.iter().zip(&widths).map(|(cell, widest)| format!("{cell}{}", " ".repeat(widest - width(cell) + 2)));
        padded.collect::<String>().trim_end().to_string()
    };
    cells.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Prints the event's progress line on stderr, if it has one.
pub fn progress(event: &Event) {
    if let Some(line) = progress_line(event) {
        err(&line);
    }
}

/// The text that shows a finished call, a notice, a retry or progress. `None` for any other event.
pub fn progress_line(event: &Event) -> Option<String> {
    let line = match &event.kind {
        EventKind::ToolFinished(tool) => tool_line(tool),
        EventKind::Notice { level: Level::Info, text } => text.clone(),
        EventKind::Notice { level: Level::Warning, text } => tr!("warning: %{text}", text),
        EventKind::Notice { level: Level::Error, text } | EventKind::StartFailed { message: text } => {
            tr!("error: %{message}", message = text)
        }
        EventKind::Progress { text } if !text.is_empty() => text.clone(),
        EventKind::Retrying { attempt, attempts, wait_ms, reason } => {
            tr!(
                "Attempt %{attempt} of %{attempts} in %{seconds} s: %{reason}",
                attempt,
                attempts,
                seconds = format!("{:.1}", *wait_ms as f64 / 1000.0),
                reason
            )
        }
        EventKind::PlanProgress { tasks } => {
            let states = tasks.iter().map(|row| format!("{} {}", row.task.id, shown_name(&row.state)));
            tr!("Plan: %{states}", states = states.collect::<Vec<_>>().join(", "))
        }
        _ => return None,
    };
    Some(event.actor.tag() + &line)
}

/// A line for each file that a command changed.
fn changed_files(tool: &ToolReport) -> String {
    let mut lines = String::new();
    for diff in &tool.changes {
        let remark =
            diff.remark.as_ref().map(|remark| format!(", {}", one_line(remark.translated(), 200))).unwrap_or_default();
        let counts = format!("+{} -{}", diff.count(LineKind::Added), diff.count(LineKind::Removed));
        lines += &format!("\n  {} ({counts}{remark})", one_line(&diff.path, 200));
    }
    if tool.more_changes > 0 {
        lines += &tr!("\n  and %{more} more", more = tool.more_changes);
    }
    lines
}

fn tool_line(tool: &ToolReport) -> String {
    let call = format!("{} {}", one_line(&tool.call.name, 80), tool.call.summary);
    match (&tool.diff, tool.outcome) {
        (Some(diff), Outcome::Ok) => {
            format!("✓ {call} (+{} -{})", diff.count(LineKind::Added), diff.count(LineKind::Removed))
        }
        (None, Outcome::Ok) => match &tool.todos {
            Some(todos) => format!("✓ {call}\n{}", Todo::lines(todos)).trim_end().into(),
            None => format!("✓ {call}{}", changed_files(tool)),
        },
        _ => format!("✗ {}: {}", call.trim_end(), one_line(&tool.shown(), 400)),
    }
}
