//! A window on more rows than fit.

use super::{Row, Size, Span, style, wrap};
use crate::tui::terminal::Key;

#[derive(Default)]
pub struct Scroll {
    /// Laid out once for each width.
    rows: Option<(usize, Vec<Row>)>,
    top: usize,
    page: usize,
}

impl Scroll {
    /// Whether the key scrolls.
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
        true
    }

    /// Moves to the next row that holds `query`, going round at the end.
    pub fn find(&mut self, query: &str) -> bool {
        let (Some((_, rows)), query) = (&self.rows, query.to_lowercase()) else { return false };
        let next = self.top.saturating_add(1).min(rows.len());
        let found = (next..rows.len()).chain(0..next).find(|at| rows[*at].to_string().to_lowercase().contains(&query));
        found.inspect(|at| self.top = *at).is_some()
    }

    /// If some rows are out of sight, the last row says so and names `keys`.
    pub fn draw(&mut self, size: Size, keys: &str, lay_out: impl FnOnce(usize) -> Vec<Row>) -> Vec<Row> {
        self.rows.take_if(|(width, _)| *width != size.width);
        let (_, rows) = self.rows.get_or_insert_with(|| (size.width, lay_out(size.width)));
        if rows.len() <= size.height {
            return rows.clone();
        }
        self.page = size.height.saturating_sub(1).max(1);
        self.top = self.top.min(rows.len() - self.page);
        let end = self.top + self.page;
        let place = Span::styled(format!("Lines {}-{end} of {}", self.top + 1, rows.len()), style::WARNING);
        let note = wrap::fit(vec![place, style::dim(format!(" · {keys}"))].into(), size.width);
        rows[self.top..end].iter().cloned().chain([note]).collect()
    }
}
