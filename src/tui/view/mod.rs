//! Things as styled rows of a given width. Nothing here writes to the terminal or talks to the engine.

pub mod diff;
pub mod footer;
pub mod list;
pub mod plan;
pub mod scroll;
pub mod style;
pub mod table;
pub mod todo;
pub mod tool;
pub mod wrap;

use std::time::Duration;

/// One row of the screen, made of spans.
pub type Row = ratatui::text::Line<'static>;
/// A piece of text in one style.
pub type Span = ratatui::text::Span<'static>;

/// The room to draw in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

/// A position within a panel, in rows and screen columns from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Caret {
    pub row: usize,
    pub column: usize,
}

/// Rows, and where among them the real cursor belongs.
#[derive(Default)]
pub struct Panel {
    pub rows: Vec<Row>,
    pub caret: Option<Caret>,
    /// How many rows it gains if the terminal narrows and rewraps it.
    pub growth: usize,
}

impl From<Vec<Row>> for Panel {
    fn from(rows: Vec<Row>) -> Self {
        Self { rows, ..Self::default() }
    }
}

impl Panel {
    /// Adds rows at the bottom. If `below` has a caret, that becomes the panel's.
    pub fn append(&mut self, below: impl Into<Self>) {
        let below = below.into();
        self.caret = below.caret.map(|caret| Caret { row: caret.row + self.rows.len(), ..caret }).or(self.caret);
        self.rows.extend(below.rows);
        self.growth += below.growth;
    }

    /// Puts `margin` before every row, and moves the caret with the text.
    pub fn indented(self, margin: &Span) -> Self {
        let caret = self.caret.map(|caret| Caret { column: caret.column + margin.width(), ..caret });
        Self { rows: wrap::indent(self.rows, margin), caret, ..self }
    }

    /// Cuts the panel to `height`. It drops rows from the top, and then from below the caret.
    pub fn keep_within(&mut self, height: usize) {
        let excess = self.rows.len().saturating_sub(height).min(self.caret.map_or(usize::MAX, |caret| caret.row));
        self.rows.drain(..excess);
        self.rows.truncate(height);
        self.caret = self.caret.map(|caret| Caret { row: caret.row - excess, ..caret });
    }
}

/// A length of time as text: `12 ms`, `3.4 s`, `2 m 05 s`.
pub fn duration(time: Duration) -> String {
    match time.as_millis() {
        milliseconds @ ..1000 => format!("{milliseconds} ms"),
        1000..60_000 => format!("{:.1} s", time.as_secs_f64()),
        _ => clock(time),
    }
}

/// The time of something that still runs, in whole seconds so that it stays calm.
pub fn clock(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds => format!("{} m {:02} s", seconds / 60, seconds % 60),
    }
}

pub const SPINNER_STEP: Duration = Duration::from_millis(100);

/// The spinner's frame after it has turned for `time`. It is two columns wide.
pub fn spinner(time: Duration) -> Span {
    const FRAMES: [&str; 10] = ["⠋ ", "⠙ ", "⠹ ", "⠸ ", "⠼ ", "⠴ ", "⠦ ", "⠧ ", "⠇ ", "⠏ "];
    Span::styled(FRAMES[(time.as_millis() / SPINNER_STEP.as_millis()) as usize % FRAMES.len()], style::ACCENT)
}

/// Items on as few rows as they fit, with `gap` between them. None is split across rows.
pub fn flow(items: impl IntoIterator<Item = Vec<Span>>, gap: &'static str, width: usize) -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::new();
    for item in items.into_iter().map(|item| wrap::fit(item.into(), width)) {
        match rows.last_mut() {
            Some(row) if row.width() + crate::text::width(gap) + item.width() <= width => {
                row.spans.push(style::dim(gap));
                row.spans.extend(item.spans);
            }
            _ => rows.push(item),
        }
    }
    rows
}

/// Keys and what they do, such as `y yes  n no`.
pub fn hints(keys: &[(&str, &str)], width: usize) -> Vec<Row> {
    let hint =
        |(key, does): &(&str, &str)| vec![Span::styled(key.to_string(), style::KEY), style::dim(format!(" {does}"))];
    flow(keys.iter().map(hint), "  ", width)
}

/// The rows as plain text without trailing spaces, for tests.
#[cfg(test)]
pub fn texts(rows: &[Row]) -> Vec<String> {
    rows.iter().map(|row| row.to_string().trim_end().to_string()).collect()
}
