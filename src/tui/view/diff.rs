//! A numbered diff, with the changed words marked.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::wrap::{self, Break};
use super::{Row, Span, style};
use crate::protocol::{FileDiff, Hunk, LineKind};

/// Longer lines, and those after this many, are shown without marked words.
const MAX_MARKED_LINE_BYTES: usize = 500;
const MAX_MARKED_LINES: usize = 1000;
/// Below this likeness a line was rewritten, and marks would be noise.
const MIN_LIKENESS: f32 = 0.4;

/// The numbers of added and removed lines, as in ` +3 -1`. A zero is left out.
pub fn counts(added: usize, removed: usize) -> Vec<Span> {
    let both = [('+', added, style::GOOD), ('-', removed, style::BAD)];
    let changed = both.into_iter().filter(|(_, count, _)| *count > 0);
    changed.map(|(sign, count, style)| Span::styled(format!(" {sign}{count}"), style)).collect()
}

/// The counts and the remark, to follow the file's name.
pub fn summary(diff: &FileDiff) -> Vec<Span> {
    let mut spans = counts(diff.count(LineKind::Added), diff.count(LineKind::Removed));
    spans.extend(diff.remark.as_ref().map(|remark| style::dim(format!(" ({remark:#})"))));
    spans
}

/// The file's name, with its summary.
pub fn title(diff: &FileDiff, width: usize) -> Vec<Row> {
    let spans = [vec![style::bold(&diff.path)], summary(diff)].concat();
    wrap::wrap(&spans, width, Break::Words)
}

/// The file's name, and all its lines.
pub fn titled(diff: &FileDiff, width: usize) -> Vec<Row> {
    title(diff, width).into_iter().chain(rows(diff, width)).collect()
}

/// The diff's numbered lines. They are made lazily, so that showing the start of a huge diff costs little.
pub fn rows(diff: &FileDiff, width: usize) -> impl Iterator<Item = Row> {
    let last = diff.hunks.last().map_or(0, |hunk| hunk.old_start.max(hunk.new_start) + hunk.lines.len());
    let digits = last.to_string().len();
    diff.hunks.iter().enumerate().flat_map(move |(at, hunk)| {
        let gap = (at > 0).then(|| Row::from(style::dim(format!("{:>digits$}", "⋮"))));
        gap.into_iter().chain(hunk_rows(hunk, digits, width))
    })
}

fn hunk_rows(hunk: &Hunk, digits: usize, width: usize) -> impl Iterator<Item = Row> {
    let (mut old, mut new) = (hunk.old_start, hunk.new_start);
    hunk.lines.iter().zip(partners(hunk)).flat_map(move |((kind, text), partner)| {
        let (number, band, ink) = match kind {
            LineKind::Context => (new, style::PLAIN, style::DIM),
            LineKind::Removed => (old, style::REMOVED, style::BAD),
            LineKind::Added => (new, style::ADDED, style::GOOD),
        };
        old += usize::from(*kind != LineKind::Added);
        new += usize::from(*kind != LineKind::Removed);
        let marked = partner.and_then(|partner| marked_words(*kind, text, partner));
        let spans = marked.unwrap_or_else(|| vec![Span::styled(text.clone(), ink)]);
        let rows = wrap::wrap(&spans, width.saturating_sub(digits + 3), Break::Anywhere);
        rows.into_iter().enumerate().map(move |(at, row)| {
            let number = if at == 0 { number.to_string() } else { String::new() };
            let gutter = [style::dim(format!("{number:>digits$} ")), Span::styled(format!("{} ", kind.sign()), ink)];
            Row::from_iter(gutter.into_iter().chain(row.spans)).style(band)
        })
    })
}

/// For each line, the line that it replaces or that replaces it.
fn partners(hunk: &Hunk) -> Vec<Option<&str>> {
    let mut partners = vec![None; hunk.lines.len()];
    let mut removed = std::collections::VecDeque::new();
    for (at, (kind, text)) in hunk.lines.iter().enumerate().take(MAX_MARKED_LINES) {
        match kind {
            LineKind::Context => removed.clear(),
            LineKind::Removed => removed.push_back((at, text.as_str())),
            LineKind::Added => {
                if let Some((old_at, old_text)) = removed.pop_front() {
                    (partners[old_at], partners[at]) = (Some(text.as_str()), Some(old_text));
                }
            }
        }
    }
    partners
}

fn marked_words(kind: LineKind, text: &str, partner: &str) -> Option<Vec<Span>> {
    if text.len().max(partner.len()) > MAX_MARKED_LINE_BYTES {
        return None;
    }
    let (old, new, own, ink, mark) = match kind {
        LineKind::Removed => (text, partner, ChangeTag::Delete, style::BAD, style::REMOVED_WORD),
        _ => (partner, text, ChangeTag::Insert, style::GOOD, style::ADDED_WORD),
    };
    let words = TextDiff::configure().timeout(Duration::from_millis(50)).diff_unicode_words(old, new);
    let spans = words.iter_all_changes().filter_map(|change| match change.tag() {
        ChangeTag::Equal => Some(Span::styled(change.value().to_string(), ink)),
        tag => (tag == own).then(|| Span::styled(change.value().to_string(), mark)),
    });
    (words.ratio() >= MIN_LIKENESS).then(|| spans.collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::view::texts;

    #[test]
    fn lines_are_numbered_and_only_changed_words_marked() {
        let diff = crate::text::diff("a.py", "x = 1\nport = 80 # 端口\n", "x = 1\nport = 8080 # 端口\n");
        let rows: Vec<_> = rows(&diff, 40).collect();
        assert_eq!(texts(&rows), ["1   x = 1", "2 - port = 80 # 端口", "2 + port = 8080 # 端口"]);
        let marked = rows.iter().flat_map(|row| &row.spans).filter(|span| span.style.bg.is_some());
        assert_eq!(marked.map(|span| span.content.as_ref()).collect::<Vec<_>>(), ["80", "8080"]);
    }
}
