//! The model's own checklist.

use super::{Row, Span, style, wrap};
use crate::i18n::tr;
use crate::protocol::{Todo, TodoStatus};

/// The checklist in at most `max_rows` rows. A longer list starts just above the first item that is not done.
pub fn rows(items: &[Todo], max_rows: usize, width: usize) -> Vec<Row> {
    let fits = items.len() <= max_rows;
    let shown = if fits { items.len() } else { max_rows.saturating_sub(1).max(1) };
    let first_open = items.iter().position(|item| item.status != TodoStatus::Done).unwrap_or(0);
    let start = first_open.saturating_sub(1).min(items.len().saturating_sub(shown));
    let mut rows: Vec<_> = items.iter().skip(start).take(shown).map(|item| row(item, width)).collect();
    if !fits {
        rows.push(
            style::dim(tr!("  %{done} of %{number} done", done = Todo::count_done(items), number = items.len())).into(),
        );
    }
    rows
}

fn row(item: &Todo, width: usize) -> Row {
    let spans = match item.status {
        TodoStatus::Pending => vec![style::dim("○ "), style::plain(&item.text)],
        TodoStatus::Doing => vec![Span::styled("▸ ", style::ACCENT), style::bold(&item.text)],
        TodoStatus::Done => vec![Span::styled("✓ ", style::GOOD), style::dim(&item.text)],
    };
    wrap::fit(spans.into(), width)
}
