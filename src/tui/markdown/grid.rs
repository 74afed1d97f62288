//! The lines of a Markdown table, held until the widths of its columns are known.

use ratatui::layout::Alignment;

use super::inline;
use crate::tui::view::table::{self, Cell};
use crate::tui::view::{Row, style};

/// A table that is still being read.
pub struct Grid {
    header: Vec<Cell>,
    alignments: Vec<Alignment>,
    pub body: Vec<Vec<Cell>>,
}

impl Grid {
    /// Starts a table from its first two lines. Returns `None` unless `rule` is a line such as `|---|--:|`.
    pub fn start(header: &str, rule: &str) -> Option<Self> {
        let alignment = |cell: &String| match (cell.starts_with(':'), cell.ends_with(':')) {
            _ if !cell.contains('-') || cell.contains(|c| c != '-' && c != ':') => None,
            (true, true) => Some(Alignment::Center),
            (false, true) => Some(Alignment::Right),
            _ => Some(Alignment::Left),
        };
        if !rule.contains('|') {
            return None;
        }
        let alignments = split(rule).iter().map(alignment).collect::<Option<_>>()?;
        Some(Self { header: cells(header), alignments, body: Vec::new() })
    }

    /// Adds a line of the table's body.
    pub fn push(&mut self, line: &str) {
        self.body.push(cells(line));
    }

    /// The header and at most the `last` lines.
    pub fn rows(&self, last: usize, width: usize) -> Vec<Row> {
        table::rows(self.header.clone(), &self.body[self.body.len().saturating_sub(last)..], &self.alignments, width)
    }
}

fn cells(line: &str) -> Vec<Cell> {
    split(line).iter().map(|cell| inline::parse(cell, style::PLAIN).spans).collect()
}

/// A bar that is escaped or inside backticks belongs to its cell.
fn split(line: &str) -> Vec<String> {
    let line = line.trim();
    let has_paired_ticks = line.matches('`').count().is_multiple_of(2);
    let mut cells = Vec::new();
    let mut cell = String::new();
    let mut in_code = false;
    for c in line.strip_prefix('|').unwrap_or(line).chars() {
        in_code ^= c == '`' && has_paired_ticks;
        match c {
            '|' if cell.ends_with('\\') => {
                cell.pop();
                cell.push(c);
            }
            '|' if !in_code => cells.push(std::mem::take(&mut cell).trim().to_string()),
            _ => cell.push(c),
        }
    }
    cells.extend((!cell.is_empty()).then(|| cell.trim().to_string()));
    cells
}
