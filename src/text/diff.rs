//! Line differences between two texts.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::protocol::{FileDiff, Hunk, LineKind};

const CONTEXT_LINES: usize = 3;
const KEPT_BYTES: usize = 128 * 1024;
/// Past this the diff stays correct but is no longer the shortest.
const TIME_LIMIT: Duration = Duration::from_millis(500);

pub fn diff(path: &str, before: &str, after: &str) -> FileDiff {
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
fn unseen_change(before: &str, after: &str) -> Option<String> {
    if before.is_empty() || after.is_empty() {
        return None;
    }
    match (before.contains("\r\n"), after.contains("\r\n"), before.ends_with('\n'), after.ends_with('\n')) {
        (true, false, ..) => Some("line ends change from CRLF to LF".into()),
        (false, true, ..) => Some("line ends change from LF to CRLF".into()),
        (.., true, false) => Some("the last newline is removed".into()),
        (.., false, true) => Some("a last newline is added".into()),
        _ => None,
    }
}

/// The start of a diff that is too long to keep in a ledger. The snapshot still has all of it.
pub fn shortened(mut diff: FileDiff) -> FileDiff {
    let (added, removed) = (diff.count(LineKind::Added), diff.count(LineKind::Removed));
    let (mut room, mut is_cut) = (KEPT_BYTES, false);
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
        diff.remark = Some(format!("only the start of +{added} -{removed} lines; /diff shows all"));
    }
    diff
}
