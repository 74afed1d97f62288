//! What each kind of text looks like. The palette fits these to the terminal.

use ratatui::style::{Color, Style};

use super::Span;

pub const PLAIN: Style = Style::new();
pub const DIM: Style = Style::new().dim();
pub const BOLD: Style = Style::new().bold();
pub const ACCENT: Style = Style::new().fg(Color::Cyan);
pub const KEY: Style = ACCENT.bold();
pub const GOOD: Style = Style::new().fg(Color::Green);
pub const WARNING: Style = Style::new().fg(Color::Yellow);
pub const BAD: Style = Style::new().fg(Color::Red);
/// Behind the user's own words.
pub const BAND: Style = Style::new().bg(Color::DarkGray);
/// Beside a question. It keeps clear of the tint of its row.
pub const BAR: Style = ACCENT.bg(Color::Reset);
/// The row that a search has reached.
pub const FOUND: Style = Style::new().reversed();
pub const ADDED: Style = Style::new().bg(Color::Green);
pub const ADDED_WORD: Style = GOOD.bg(Color::LightGreen);
pub const REMOVED: Style = Style::new().bg(Color::Red);
pub const REMOVED_WORD: Style = BAD.bg(Color::LightRed);

/// A span in the terminal's default style.
pub fn plain(text: impl Into<String>) -> Span {
    Span::raw(text.into())
}

/// A faint span, for text of less importance.
pub fn dim(text: impl Into<String>) -> Span {
    Span::styled(text.into(), DIM)
}

/// A bold span, for titles and names.
pub fn bold(text: impl Into<String>) -> Span {
    Span::styled(text.into(), BOLD)
}

/// A blank span that is `count` columns wide.
pub fn spaces(count: usize) -> Span {
    Span::raw(" ".repeat(count))
}
