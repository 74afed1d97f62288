//! A window on more rows than fit.

use super::{Row, Size, Span, style, wrap};
use crate::i18n::tr;
use crate::tui::terminal::Key;

/// A scroll position, and the cached rows that it moves over. New content needs a new `Scroll`.
#[derive(Default)]
pub struct Scroll {
    /// Laid out once for each width.
    rows: Option<(usize, Vec<Row>)>,
    top: usize,
    page: usize,
    /// The row of the last match. On the last page it is not the top one.
    found: Option<usize>,
}

impl Scroll {
    /// Scrolls if the key is one that does, and returns whether it was.
    pub fn press(&mut self, key: &Key) -> bool {
        self.top = match key {
            Key::Up => self.top.saturating_sub(1),
            Key::Down => self.top.saturating_add(1),
            Key::PageUp => self.top.saturating_sub(self.page),
            Key::PageDown => self.top.saturating_add(self.page),
            Key::Home => 0,
            Key::End => usize::MAX,
            _ => return false,
        };
        self.found = None;
        true
    }

    /// Marks the next row that holds `query` and moves to it, going round at the end.
    pub fn find(&mut self, query: &str) -> bool {
        let Some((_, rows)) = &self.rows else { return false };
        let query = query.to_lowercase();
        let next = self.found.map_or(self.top, |at| at + 1).min(rows.len());
        self.found = (next..rows.len()).chain(0..next).find(|at| rows[*at].to_string().to_lowercase().contains(&query));
        if let Some(at) = self.found {
            self.top = at;
        }
        self.found.is_some()
    }

    /// The visible rows. `lay_out` makes all the rows, and is called again only when the width changes. If some rows
    /// are out of sight, the last row says so and names `keys`.
    pub fn draw(&mut self, size: Size, keys: &str, lay_out: impl FnOnce(usize) -> Vec<Row>) -> Vec<Row> {
        if self.rows.take_if(|(width, _)| *width != size.width).is_some() {
            self.found = None;
        }
        let (_, rows) = self.rows.get_or_insert_with(|| (size.width, lay_out(size.width)));
        let row =
            |at: usize| rows[at].clone().patch_style(if self.found == Some(at) { style::FOUND } else { style::PLAIN });
        if rows.len() <= size.height {
            return (0..rows.len()).map(row).collect();
        }
        self.page = size.height.saturating_sub(1).max(1);
        self.top = self.top.min(rows.len() - self.page);
        let end = self.top + self.page;
        let place = Span::styled(
            tr!("Lines %{first}-%{end} of %{total}", first = self.top + 1, end, total = rows.len()),
            style::WARNING,
        );
        let note = wrap::fit(vec![place, style::dim(format!(" · {keys}"))].into(), size.width);
        (self.top..end).map(row).chain([note]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_marks_each_match_in_turn_and_goes_round() {
        for height in [4, 20] {
            let marked = |scroll: &mut Scroll| {
                let lay_out = |_| ["a1", "b", "c", "d", "e", "A2", "a3"].map(Row::from).to_vec();
                let rows = scroll.draw(Size { width: 40, height }, "", lay_out);
                rows.iter().filter(|row| row.style == style::FOUND).map(Row::to_string).collect::<String>()
            };
            let mut scroll = Scroll::default();
            assert_eq!(marked(&mut scroll), "");
            for expected in ["a1", "A2", "a3", "a1"] {
                assert!(scroll.find("a"));
                assert_eq!(marked(&mut scroll), expected, "at {height} rows");
            }
            assert!(!scroll.find("z"));
        }
    }
}
