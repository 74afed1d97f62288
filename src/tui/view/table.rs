//! Compact tables, aligned by width on screen.

use ratatui::layout::Alignment;

use super::wrap::{self, Break};
use super::{Row, Span, style};
use crate::text::width;

const GAP: usize = 2;
/// A table whose columns would have to shrink below this is shown a record at a time.
const MIN_CELL_COLUMNS: usize = 10;

/// The styled text of one table cell.
pub type Cell = Vec<Span>;

/// Lays out a table within `room` columns. If it can't fit, each record is shown as `name: value` lines.
pub fn rows(header: Vec<Cell>, body: &[Vec<Cell>], alignments: &[Alignment], room: usize) -> Vec<Row> {
    let embolden = |cell: Cell| cell.into_iter().map(|span| span.patch_style(style::BOLD)).collect();
    let header: Vec<Cell> = header.into_iter().map(embolden).collect();
    let Some(widths) = column_widths(&header, body, room) else { return records(&header, body, room) };
    let mut rows = Vec::new();
    if header.iter().any(|cell| cell_width(cell) > 0) {
        rows.extend(table_row(&header, &widths, alignments));
        let rules: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
        rows.push(style::dim(rules.join(&" ".repeat(GAP))).into());
    }
    rows.extend(body.iter().flat_map(|cells| table_row(cells, &widths, alignments)));
    rows
}

fn cell_width(cell: &Cell) -> usize {
    let text: String = cell.iter().map(|span| wrap::clean(&span.content)).collect();
    text.lines().map(width).max().unwrap_or(0)
}

/// The widest columns give way first.
fn column_widths(header: &[Cell], body: &[Vec<Cell>], room: usize) -> Option<Vec<usize>> {
    let all = || body.iter().map(Vec::as_slice).chain([header]);
    let count = all().map(<[Cell]>::len).max()?;
    let room = room.checked_sub(GAP * count.saturating_sub(1))?;
    let widest = |at| all().filter_map(|cells| cells.get(at)).map(cell_width).max().unwrap_or(0);
    let mut widths: Vec<_> = (0..count).map(|at| widest(at).min(room)).collect();
    while widths.iter().sum::<usize>() > room {
        *widths.iter_mut().max().filter(|widest| **widest > MIN_CELL_COLUMNS)? -= 1;
    }
    Some(widths)
}

fn table_row(cells: &[Cell], widths: &[usize], alignments: &[Alignment]) -> Vec<Row> {
    let wrapped: Vec<_> =
        cells.iter().zip(widths).map(|(cell, width)| wrap::wrap(cell, *width, Break::Words)).collect();
    let line = |at: usize| {
        let mut spans = Vec::new();
        let mut owed = 0;
        for (column, (cell, width)) in wrapped.iter().zip(widths).enumerate() {
            let Some(part) = cell.get(at).filter(|part| part.width() > 0) else {
                owed += width + GAP;
                continue;
            };
            let spare = width.saturating_sub(part.width());
            let before = match alignments.get(column) {
                Some(Alignment::Right) => spare,
                Some(Alignment::Center) => spare / 2,
                _ => 0,
            };
            spans.push(style::spaces(owed + before));
            spans.extend(part.spans.iter().cloned());
            owed = spare - before + GAP;
        }
        Row::from(spans)
    };
    (0..wrapped.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect()
}

fn records(header: &[Cell], body: &[Vec<Cell>], room: usize) -> Vec<Row> {
    if body.is_empty() {
        return header.iter().flat_map(|cell| wrap::wrap(cell, room, Break::Words)).collect();
    }
    let field = |(at, cell): (usize, &Cell)| {
        let name = header.get(at).map(|name| [name.clone(), vec![style::dim(": ")]].concat()).unwrap_or_default();
        wrap::wrap(&[name, cell.clone()].concat(), room, Break::Words)
    };
    let has_text = |(_, cell): &(usize, &Cell)| cell.iter().any(|span| !span.content.is_empty());
    let records: Vec<Vec<Row>> =
        body.iter().map(|cells| cells.iter().enumerate().filter(has_text).flat_map(field).collect()).collect();
    records.join(&Row::default())
}
