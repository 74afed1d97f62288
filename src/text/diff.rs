//! Line differences between two texts.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::i18n::{Message, message};
use crate::protocol::{FileDiff, Hunk, LineKind};

const CONTEXT_LINES: usize = 3;
const KEPT_BYTES: usize = 128 * 1024;
/// Past this the diff stays correct but is no longer the shortest.
const TIME_LIMIT: Duration = Duration::from_millis(500);

/// Comparing takes some hundred bytes for each line, so longer texts are compared more simply.
const MAX_COMPARED_LINES: usize = 200_000;
/// How many lines of each side such a comparison keeps.
const MAX_SAMPLE_LINES: usize = 200;

/// The line differences between two texts, with three lines of context. `path` is only a label. For a very large
/// change, the hunks hold only the start, and `totals` is set.
pub fn diff(path: &str, before: &str, after: &str) -> FileDiff {
    if line_count(before).max(line_count(after)) <= MAX_COMPARED_LINES {
        return diff_lines(path, before, after);
    }
    let (skipped, old, new) = without_shared_ends(before, after);
    let mut diff = if line_count(old).max(line_count(new)) <= MAX_COMPARED_LINES {
        diff_lines(path, old, new)
    } else {
        diff_by_position(path, old, new)
    };
    for hunk in &mut diff.hunks {
        hunk.old_start += skipped;
        hunk.new_start += skipped;
    }
    diff
}

fn line_count(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() + usize::from(!text.is_empty() && !text.ends_with('\n'))
}

/// Returns how many lines were taken off the start, and what is left of each text. Context lines stay.
fn without_shared_ends<'a>(before: &'a str, after: &'a str) -> (usize, &'a str, &'a str) {
    let lines = |text: &'a str| text.split_inclusive('\n');
    let shared = lines(before).zip(lines(after)).take_while(|(old, new)| old == new).count();
    let skipped = shared.saturating_sub(CONTEXT_LINES);
    let start: usize = lines(before).take(skipped).map(str::len).sum();
    let [old, new] = [before, after].map(|text| text.get(start..).unwrap_or_default());
    let shared = lines(old).rev().zip(lines(new).rev()).take_while(|(old, new)| old == new).count();
    let end: usize = lines(old).rev().take(shared.saturating_sub(CONTEXT_LINES)).map(str::len).sum();
    let [old, new] = [old, new].map(|text| text.get(..text.len() - end).unwrap_or_default());
    (skipped, old, new)
}

/// Counts each line that differs from the one at its place, and shows the first few.
fn diff_by_position(path: &str, old: &str, new: &str) -> FileDiff {
    let same = old.split_inclusive('\n').zip(new.split_inclusive('\n')).filter(|(old, new)| old == new).count();
    let added = line_count(new) - same;
    let removed = line_count(old) - same;
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').take(MAX_SAMPLE_LINES).collect::<String>());
    let remark = Some(message!("only the start of +%{added} -%{removed} lines", added, removed));
    FileDiff { remark, totals: Some((added, removed)), ..diff_lines(path, &old, &new) }
}

fn diff_lines(path: &str, before: &str, after: &str) -> FileDiff {
    let old: Vec<_> = before.split_inclusive('\n').collect();
    let new: Vec<_> = after.split_inclusive('\n').collect();
    let changes = TextDiff::configure().timeout(TIME_LIMIT).diff_slices(&old, &new);
    let hunks = changes.grouped_ops(CONTEXT_LINES).into_iter().filter_map(|group| {
        let first = group.first()?;
        let lines = group.iter().flat_map(|op| changes.iter_changes(op)).map(|change| {
            let kind = match change.tag() {
                ChangeTag::Equal => LineKind::Context,
                ChangeTag::Delete => LineKind::Removed,
                ChangeTag::Insert => LineKind::Added,
            };
            let line = change.value();
            (kind, line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line).to_string())
        });
        let (old_start, new_start) = (first.old_range().start + 1, first.new_range().start + 1);
        Some(Hunk { old_start, new_start, lines: lines.collect() })
    });
    FileDiff { path: path.to_string(), hunks: hunks.collect(), remark: unseen_change(before, after), totals: None }
}

/// A change at the ends of lines, which the lines themselves don't show.
fn unseen_change(before: &str, after: &str) -> Option<Message> {
    if before.is_empty() || after.is_empty() {
        return None;
    }
    match (before.contains("\r\n"), after.contains("\r\n"), before.ends_with('\n'), after.ends_with('\n')) {
        (true, false, ..) => Some(message!("line ends change from CRLF to LF")),
        (false, true, ..) => Some(message!("line ends change from LF to CRLF")),
        (.., true, false) => Some(message!("the last newline is removed")),
        (.., false, true) => Some(message!("a last newline is added")),
        _ => None,
    }
}

/// The start of a diff that is too long to keep in a ledger. The snapshot still has all of it.
pub fn shortened(mut diff: FileDiff) -> FileDiff {
    let (added, removed) = (diff.count(LineKind::Added), diff.count(LineKind::Removed));
    let mut room = KEPT_BYTES;
    let mut is_cut = false;
    diff.hunks.retain_mut(|hunk| {
        hunk.lines.retain(|(_, line)| {
            is_cut |= line.len() + 16 > room;
            room = room.saturating_sub(line.len() + 16);
            !is_cut
        });
        !hunk.lines.is_empty()
    });
    if is_cut {
        diff.totals = Some((added, removed));
        diff.remark = Some(message!("only the start of +%{added} -%{removed} lines; /diff shows all", added, removed));
    }
    diff
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_keeps_its_line_numbers_and_counts_but_not_all_its_lines() {
        let half = "a\n".repeat(MAX_COMPARED_LINES);
        let one = diff("f", &format!("{half}x\n{half}"), &format!("{half}y\nz\n{half}"));
        assert_eq!((one.count(LineKind::Added), one.count(LineKind::Removed)), (2, 1));
        assert_eq!((one.hunks[0].old_start, one.hunks[0].lines.len()), (MAX_COMPARED_LINES - 2, 9));

        let many = diff("f", &"a\nb\n".repeat(MAX_COMPARED_LINES), &"c\nb\n".repeat(MAX_COMPARED_LINES));
        assert_eq!(many.totals, Some((MAX_COMPARED_LINES, MAX_COMPARED_LINES)));
        assert!(many.hunks.iter().map(|hunk| hunk.lines.len()).sum::<usize>() <= 2 * MAX_SAMPLE_LINES);
    }
}
