//! A list with one selected entry.

use super::{Row, Size, Span, style, wrap};
use crate::i18n::tr;
use crate::text::{one_line, width};
use crate::tui::terminal::Key;

/// One entry of a list: its label, and a dim description beside it.
pub struct Item<'a> {
    pub label: &'a str,
    pub about: &'a str,
}

/// Where a key moves the selection, if it is a key that does.
pub fn step(key: &Key, selected: usize, count: usize) -> Option<usize> {
    match key {
        Key::Up | Key::Ctrl('p') => (selected + count).checked_sub(1)?.checked_rem(count),
        Key::Down | Key::Ctrl('n') => (selected + 1).checked_rem(count),
        _ => None,
    }
}

/// The entries around the selected one, and its place if some are out of sight.
pub fn rows(items: &[Item<'_>], selected: usize, size: Size) -> Vec<Row> {
    if items.is_empty() {
        return vec![style::dim(tr!("  Nothing matches.")).into()];
    }
    let height = size.height.max(1);
    let first = selected.saturating_sub(height / 2).min(items.len().saturating_sub(height));
    let shown = || items.iter().enumerate().skip(first).take(height);
    let room = size.width.saturating_sub(2);
    let widest_about = shown().map(|(_, item)| width(item.about)).max().unwrap_or(0);
    let label_room = room.saturating_sub(if widest_about == 0 { 0 } else { widest_about + 2 }).max(room / 2);
    let column = shown().map(|(_, item)| width(&one_line(item.label, label_room))).max().unwrap_or(0);
    let row = |(at, item): (usize, &Item<'_>)| {
        let (mark, ink) = if at == selected { ("▸ ", style::KEY) } else { ("  ", style::PLAIN) };
        let label = one_line(item.label, label_room);
        let about =
            (!item.about.is_empty()).then(|| [style::spaces(column + 2 - width(&label)), style::dim(item.about)]);
        let spans = [Span::styled(mark, ink), Span::styled(label, ink)].into_iter().chain(about.into_iter().flatten());
        wrap::fit(spans.collect(), size.width)
    };
    let place = (items.len() > height)
        .then(|| style::dim(tr!("  %{place} of %{total}", place = selected + 1, total = items.len())).into());
    shown().map(row).chain(place).collect()
}
