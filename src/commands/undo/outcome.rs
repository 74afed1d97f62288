//! What an undo or a redo did, or would do, in words.

use crate::protocol::Report;
use crate::snapshot::{Outcome, RestoredFile};
use crate::text::{count, printable, width};

/// How many restored files are named. Conflicts and what was left are always named in full.
const LISTED_FILES: usize = 200;
const MAX_PATH_COLUMNS: usize = 48;

pub struct Verb {
    command: &'static str,
    past: &'static str,
    /// What `--force` does, and the way back from it.
    force: &'static str,
}

pub const UNDO: Verb =
    Verb { command: "undo", past: "Undid", force: "`undo --force` goes ahead anyway, and `redo` reverses even that." };
pub const REDO: Verb =
    Verb { command: "redo", past: "Redid", force: "`redo --force` goes ahead anyway, and overwrites these changes." };

pub fn report(verb: &Verb, subject: &str, outcome: &Outcome, force: bool) -> Report {
    let is_refused = outcome.needs_force() && !force;
    let lines = if is_refused {
        let title = format!("Can't {} {subject}, so nothing was changed.", verb.command);
        [vec![title], obstacles(outcome, "Conflicts:"), vec![verb.force.into()]].concat()
    } else if outcome.is_done {
        [vec![format!("{} {subject}.", verb.past)], files(outcome), obstacles(outcome, "Overridden:")].concat()
    } else {
        [vec![format!("Would {} {subject}.", verb.command)], details(outcome)].concat()
    };
    Report { failed: is_refused, ..Report::text(lines.join("\n")) }
}

/// The lines of a preview.
pub fn details(outcome: &Outcome) -> Vec<String> {
    [files(outcome), obstacles(outcome, "Conflicts:")].concat()
}

fn files(outcome: &Outcome) -> Vec<String> {
    let listed = || outcome.files.iter().take(LISTED_FILES).map(|file| (shown(&file.path), file));
    let column = listed().map(|(path, _)| width(&path)).max().unwrap_or(0).min(MAX_PATH_COLUMNS);
    let line = |(path, file): (String, &RestoredFile)| {
        let counts = (file.added + file.removed > 0).then(|| format!("+{} -{}", file.added, file.removed));
        let facts: Vec<_> = counts.into_iter().chain(file.remark.clone()).collect();
        format!("  {path}{}  {}", " ".repeat(column.saturating_sub(width(&path))), facts.join("  "))
    };
    let mut lines: Vec<_> = listed().map(line).collect();
    match outcome.files.len() {
        0 => lines.push("  No file changes.".into()),
        all if all > LISTED_FILES => lines.push(format!("  and {}", count(all - LISTED_FILES, "more file"))),
        _ => {}
    }
    lines.extend(section("Not restored:", &outcome.left));
    lines
}

fn obstacles(outcome: &Outcome, title: &str) -> Vec<String> {
    let gaps = outcome.gaps.iter().map(|(turn, gap)| format!("Turn {turn}: {gap}"));
    section(title, &outcome.conflicts).into_iter().chain(gaps).collect()
}

fn section(title: &str, rows: &[(String, impl std::fmt::Display)]) -> Vec<String> {
    let title = (!rows.is_empty()).then(|| title.to_string());
    title.into_iter().chain(rows.iter().map(|(path, why)| format!("  {}: {why}", shown(path)))).collect()
}

/// A name with a newline in it must not pass for two lines of the report.
fn shown(path: &str) -> String {
    printable(path).replace('\n', "␊")
}
