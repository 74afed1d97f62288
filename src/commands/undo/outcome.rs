//! What an undo or a redo did, or would do, in words.

use std::collections::BTreeSet;

use crate::i18n::count;
use crate::protocol::Report;
use crate::snapshot::{Gap, GitTrace, Outcome, RestoredFile};
use crate::text::{printable, width};

/// How many restored files are named. Conflicts and what was left are always named in full.
const LISTED_FILES: usize = 200;
const MAX_PATH_COLUMNS: usize = 48;
/// How many ignored folders one line names.
const MAX_NAMED_FOLDERS: usize = 12;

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
    let mut lines = Vec::new();
    if is_refused {
        lines.push(format!("Can't {} {subject}, so nothing was changed.", verb.command));
        lines.extend(obstacles(outcome, "Conflicts:"));
        lines.push(verb.force.into());
    } else {
        lines.extend(left_in_git(outcome));
        lines.push(if outcome.is_done {
            format!("{} {subject}.", verb.past)
        } else {
            format!("Would {} {subject}.", verb.command)
        });
        lines.extend(changes(outcome));
        lines.extend(obstacles(outcome, if outcome.is_done { "Overridden:" } else { "Conflicts:" }));
    }
    Report { failed: is_refused, ..Report::text(lines.join("\n")) }
}

/// The lines of a preview.
pub fn details(outcome: &Outcome) -> Vec<String> {
    [left_in_git(outcome), changes(outcome), obstacles(outcome, "Conflicts:")].concat()
}

/// A file's line counts, and what else happens to it.
pub fn facts(file: &RestoredFile) -> String {
    let counts = (file.added + file.removed > 0).then(|| format!("+{} -{}", file.added, file.removed));
    counts.into_iter().chain(file.remark.as_deref().map(shown)).collect::<Vec<_>>().join("  ")
}

/// The first few names, for one line.
pub fn some_of(names: &[String]) -> String {
    let mut listed: Vec<_> = names.iter().take(MAX_NAMED_FOLDERS).map(|name| shown(name)).collect();
    if names.len() > MAX_NAMED_FOLDERS {
        listed.push(format!("and {} more", names.len() - MAX_NAMED_FOLDERS));
    }
    listed.join(", ")
}

/// One line for each kind of gap, however many turns have it.
pub fn gap_lines<'a>(gaps: impl IntoIterator<Item = (u32, &'a Gap)>) -> Vec<String> {
    let mut kinds: Vec<(&Gap, Vec<u32>)> = Vec::new();
    for (turn, gap) in gaps {
        match kinds.iter_mut().find(|(known, _)| *known == gap) {
            Some((_, turns)) => turns.push(turn),
            None => kinds.push((gap, vec![turn])),
        }
    }
    let line = |(gap, turns): (&Gap, Vec<u32>)| match turns[..] {
        [turn] => format!("Turn {turn}: {gap}"),
        _ => format!("Each of {} turns: {gap}", turns.len()),
    };
    kinds.into_iter().map(line).collect()
}

fn left_in_git(outcome: &Outcome) -> Vec<String> {
    if outcome.git_left.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![format!("Git still holds {}.", in_words(&outcome.git_left))];
    if outcome.git_left.iter().any(|trace| *trace != GitTrace::Stash) {
        lines.push("`undo --git` takes that back too.".into());
    }
    lines
}

fn in_words(traces: &[GitTrace]) -> String {
    shown(&traces.iter().map(GitTrace::to_string).collect::<Vec<_>>().join("; "))
}

fn changes(outcome: &Outcome) -> Vec<String> {
    let listed = || outcome.files.iter().take(LISTED_FILES).map(|file| (shown(&file.path), file));
    let column = listed().map(|(path, _)| width(&path)).max().unwrap_or(0).min(MAX_PATH_COLUMNS);
    let line = |(path, file): (String, &RestoredFile)| {
        format!("  {path}{}  {}", " ".repeat(column.saturating_sub(width(&path))), facts(file))
    };
    let mut lines: Vec<_> = listed().map(line).collect();
    if outcome.files.len() > LISTED_FILES {
        lines.push(format!("  and {}", count(outcome.files.len() - LISTED_FILES, "more file")));
    }
    if !outcome.generated.is_empty() {
        lines.push(format!("  generated files in {}", some_of(&outcome.generated)));
    }
    if !outcome.git_undone.is_empty() {
        lines.push(format!("  in git: {}. Commits stay in the reflog.", in_words(&outcome.git_undone)));
    } else if outcome.changes_git {
        lines.push("  in git: the index, the branch and its commits".into());
    }
    if lines.is_empty() {
        lines.push("  No file changes.".into());
    }
    let mut left = rows(&outcome.left);
    if !outcome.left_folders.is_empty() {
        left.push(format!("  ignored files in {}", some_of(&outcome.left_folders)));
    }
    lines.extend(section("Not restored:", left));
    if crate::platform::SYSTEM.is_windows && !outcome.files.is_empty() {
        lines.push(crate::i18n::tr!("On Windows, a file gets back its content and read-only flag, but not its own access rights, other attributes or hidden streams.").into());
    }
    lines
}

fn obstacles(outcome: &Outcome, title: &str) -> Vec<String> {
    let mut conflicts = outcome.conflicts.clone();
    if outcome.is_done {
        let left: BTreeSet<_> = outcome.left.iter().map(|(path, _)| path).collect();
        conflicts.retain(|(path, _)| !left.contains(path));
    }
    let in_git = outcome.git_conflicts.iter().map(|conflict| format!("  git: {}", shown(&conflict.to_string())));
    let mut lines = section(title, in_git.chain(rows(&conflicts)).collect());
    lines.extend(gap_lines(outcome.gaps.iter().map(|(turn, gap)| (*turn, gap))));
    lines
}

fn rows(rows: &[(String, impl std::fmt::Display)]) -> Vec<String> {
    rows.iter().map(|(path, why)| format!("  {}", shown(&format!("{path}: {why}")))).collect()
}

fn section(title: &str, mut rows: Vec<String>) -> Vec<String> {
    if !rows.is_empty() {
        rows.insert(0, title.into());
    }
    rows
}

/// A name with a newline in it must not pass for two lines of the report.
fn shown(path: &str) -> String {
    printable(path).replace('\n', "␊")
}
