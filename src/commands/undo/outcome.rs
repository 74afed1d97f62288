//! What an undo or a redo did, or would do, in words.

use std::collections::BTreeSet;

use crate::i18n::{Message, count, for_user, tr};
use crate::protocol::Report;
use crate::snapshot::{Gap, GitTrace, Outcome, RestoredFile};
use crate::text::{printable, width};

/// How many restored files are named. Conflicts and what was left are always named in full.
const LISTED_FILES: usize = 200;
const MAX_PATH_COLUMNS: usize = 48;
/// How many ignored folders one line names.
const MAX_NAMED_FOLDERS: usize = 12;

/// Whether a report is about an undo or a redo.
#[derive(Clone, Copy)]
pub enum Verb {
    Undo,
    Redo,
}

/// Says what was or would be restored, with `subject` naming the turns. The report fails if the outcome needed `force`
/// and did not have it.
pub fn report(verb: Verb, subject: &str, outcome: &Outcome, force: bool) -> Report {
    let is_refused = outcome.needs_force() && !force;
    let mut lines = Vec::new();
    if is_refused {
        lines.push(match verb {
            Verb::Undo => tr!("Can't undo %{subject}, so nothing was changed.", subject),
            Verb::Redo => tr!("Can't redo %{subject}, so nothing was changed.", subject),
        });
        lines.extend(obstacles(outcome, tr!("Conflicts:")));
        lines.push(match verb {
            Verb::Undo => tr!("`undo --force` goes ahead anyway, and `redo` reverses even that.").into(),
            Verb::Redo => tr!("`redo --force` goes ahead anyway, and overwrites these changes.").into(),
        });
    } else {
        lines.extend(left_in_git(outcome));
        lines.push(match (verb, outcome.is_done) {
            (Verb::Undo, true) => tr!("Undid %{subject}.", subject),
            (Verb::Redo, true) => tr!("Redid %{subject}.", subject),
            (Verb::Undo, false) => tr!("Would undo %{subject}.", subject),
            (Verb::Redo, false) => tr!("Would redo %{subject}.", subject),
        });
        lines.extend(changes(outcome));
        lines.extend(obstacles(outcome, if outcome.is_done { tr!("Overridden:") } else { tr!("Conflicts:") }));
    }
    Report { failed: is_refused, ..Report::text(lines.join("\n")) }
}

/// The lines of a preview.
pub fn details(outcome: &Outcome) -> Vec<String> {
    [left_in_git(outcome), changes(outcome), obstacles(outcome, tr!("Conflicts:"))].concat()
}

/// A file's line counts, and what else happens to it.
pub fn facts(file: &RestoredFile) -> String {
    let counts = (file.added + file.removed > 0).then(|| format!("+{} -{}", file.added, file.removed));
    counts
        .into_iter()
        .chain(file.remark.as_ref().map(|remark| shown(remark.translated())))
        .collect::<Vec<_>>()
        .join("  ")
}

/// The first few names, for one line.
pub fn some_of(names: &[String]) -> String {
    for_user(Message::first_of(names.iter().map(|name| shown(name)), MAX_NAMED_FOLDERS))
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
        [turn] => tr!("Turn %{turn}: %{gap}", turn, gap),
        _ => tr!("Each of %{number} turns: %{gap}", number = turns.len(), gap),
    };
    kinds.into_iter().map(line).collect()
}

fn left_in_git(outcome: &Outcome) -> Vec<String> {
    if outcome.git_left.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![tr!("Git still holds %{changes}.", changes = in_words(&outcome.git_left))];
    if outcome.git_left.iter().any(|trace| *trace != GitTrace::Stash) {
        lines.push(tr!("`undo --git` takes that back too.").into());
    }
    lines
}

fn in_words(traces: &[GitTrace]) -> String {
    shown(Message::clauses(traces).translated())
}

fn changes(outcome: &Outcome) -> Vec<String> {
    let listed = || outcome.files.iter().take(LISTED_FILES).map(|file| (shown(&file.path), file));
    let column = listed().map(|(path, _)| width(&path)).max().unwrap_or(0).min(MAX_PATH_COLUMNS);
    let line = |(path, file): (String, &RestoredFile)| {
        format!("  {path}{}  {}", " ".repeat(column.saturating_sub(width(&path))), facts(file))
    };
    let mut lines: Vec<_> = listed().map(line).collect();
    if outcome.files.len() > LISTED_FILES {
        lines.push(tr!("  and %{files}", files = count(outcome.files.len() - LISTED_FILES, "more file")));
    }
    if !outcome.generated.is_empty() {
        lines.push(tr!("  generated files in %{folders}", folders = some_of(&outcome.generated)));
    }
    if !outcome.git_undone.is_empty() {
        lines.push(tr!("  in git: %{changes}. Commits stay in the reflog.", changes = in_words(&outcome.git_undone)));
    } else if outcome.changes_git {
        lines.push(tr!("  in git: the index, the branch and its commits").into());
    }
    if lines.is_empty() {
        lines.push(tr!("  No file changes.").into());
    }
    let mut left = rows(&outcome.left);
    if !outcome.left_folders.is_empty() {
        left.push(tr!("  ignored files in %{folders}", folders = some_of(&outcome.left_folders)));
    }
    lines.extend(section(tr!("Not restored:"), left));
    if crate::platform::SYSTEM.is_windows && !outcome.files.is_empty() {
        lines.push(
            tr!("On Windows, a file gets back its content and read-only flag, but not its own access rights, other \
                 attributes or hidden streams.")
            .into(),
        );
    }
    lines
}

fn obstacles(outcome: &Outcome, title: &str) -> Vec<String> {
    let mut conflicts = outcome.conflicts.clone();
    if outcome.is_done {
        let left: BTreeSet<_> = outcome.left.iter().map(|(path, _)| path).collect();
        conflicts.retain(|(path, _)| !left.contains(path));
    }
    let in_git =
        outcome.git_conflicts.iter().map(|conflict| tr!("  git: %{shown}", shown = shown(&for_user(conflict))));
    let mut lines = section(title, in_git.chain(rows(&conflicts)).collect());
    lines.extend(gap_lines(outcome.gaps.iter().map(|(turn, gap)| (*turn, gap))));
    lines
}

fn rows(rows: &[(String, impl std::fmt::Display)]) -> Vec<String> {
    rows.iter().map(|(path, why)| format!("  {}", shown(&tr!("%{name}: %{why}", name = path, why)))).collect()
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
