//! The writer. Finished rows are printed once, into the terminal's own scrollback; under them a
//! small live area is redrawn, and only the rows of it that changed.
//!
//! Ratatui's inline viewport is not used: it pads wide characters, has a fixed height and clears
//! the screen when the window narrows.

use std::ops::Range;
use std::time::Duration;

use ratatui::style::Style;

use super::palette::Palette;
use crate::config::Environment;
use crate::config::sections::ui::{Theme, Ui};
use crate::text::width;
use crate::tui::view::wrap::{self, Break};
use crate::tui::view::{Caret, Panel, Row};

/// Synchronized output, with the cursor hidden while it travels.
const FRAME_START: &str = "\x1b[?2026h\x1b[?25l";
const FRAME_END: &str = "\x1b[?2026l";
const ERASE_ROW: &str = "\x1b[2K";
/// From the second column: tmux takes an erase from the top left corner for `clear`, and copies
/// the screen into its history.
const ERASE_DOWN: &str = "\r\x1b[2K\x1b[C\x1b[J\r";
const ASK_BACKGROUND: &str = "\x1b]11;?\x1b\\";

/// Set by terminals that rewrap their lines. Over SSH the terminal is unknown, but most do.
const REFLOW_VARIABLES: [&str; 7] =
    ["TMUX", "TERM_PROGRAM", "VTE_VERSION", "KONSOLE_VERSION", "WT_SESSION", "TERMINAL_EMULATOR", "SSH_TTY"];
const REFLOW_TERMS: [&str; 7] = ["tmux", "screen", "kitty", "alacritty", "foot", "ghostty", "wezterm"];

struct Drawn {
    codes: String,
    text: String,
}

/// Remembers what the terminal shows, and computes the bytes that update it. The caller writes them.
pub struct Screen {
    palette: Palette,
    has_fixed_theme: bool,
    reflows: bool,
    is_multiplexed: bool,
    /// The live area as it stands on the terminal.
    live: Vec<Drawn>,
    caret: Option<Caret>,
    /// At least this many rows of the window lie above the live area.
    rows_above: usize,
    size: (usize, usize),
    was_resized: bool,
}

impl Screen {
    /// `size` is in columns and rows. What the terminal can do is guessed from `environment`.
    pub fn new(environment: &Environment, size: (usize, usize)) -> Self {
        let term = environment.get("TERM").unwrap_or_default();
        Self {
            palette: Palette::detect(environment),
            has_fixed_theme: false,
            reflows: REFLOW_VARIABLES.iter().any(|name| environment.get(name).is_some())
                || REFLOW_TERMS.iter().any(|name| term.contains(name)),
            is_multiplexed: environment.get("TMUX").is_some() || term.starts_with("tmux") || term.starts_with("screen"),
            live: Vec::new(),
            caret: None,
            rows_above: 0,
            size,
            was_resized: false,
        }
    }

    /// Moves to a fresh row unless the cursor starts one, and asks for the background colour.
    pub fn opening(&self) -> String {
        format!("{}\r{ERASE_ROW}{}", " ".repeat(self.size.0), if self.palette.can_tint() { ASK_BACKGROUND } else { "" })
    }

    /// Lets the user's `theme` and `reflow` settings override what was guessed.
    pub fn configure(&mut self, settings: &Ui) {
        self.reflows = settings.reflow.unwrap_or(self.reflows);
        self.has_fixed_theme = settings.theme != Theme::Auto;
        if self.has_fixed_theme {
            self.palette.is_light = Some(settings.theme == Theme::Light);
        }
    }

    /// Takes the terminal's report of its background, unless the user has set a theme.
    pub fn learn_background(&mut self, is_light: bool) {
        if !self.has_fixed_theme {
            self.palette.is_light = Some(is_light);
        }
    }

    /// If the size is new, how long to draw nothing. A terminal rewraps first and tells us later
    /// (tmux up to 250 ms later), and a frame drawn in between would land on the wrong rows.
    pub fn resize(&mut self, size: (usize, usize)) -> Option<Duration> {
        let old = std::mem::replace(&mut self.size, size);
        if old == size {
            return None;
        }
        let gained: usize = self.live.iter().map(|row| self.rewrap(row).len().saturating_sub(1)).sum();
        self.rows_above = self.rows_above.saturating_sub(gained + old.1.saturating_sub(size.1));
        self.was_resized = true;
        Some(Duration::from_millis(if self.is_multiplexed { 300 } else { 60 }))
    }

    /// The bytes that print `finished` and put `panel` under it. Empty if nothing changed.
    pub fn frame(&mut self, finished: &[Row], mut panel: Panel) -> String {
        panel.keep_within(self.size.1);
        self.rows_above += finished.len();
        let panel = self.with_headroom(panel);
        self.rows_above = self.rows_above.min(self.size.1 - panel.rows.len());
        let live: Vec<_> = panel.rows.iter().map(|row| self.paint(&wrap::fit(row.clone(), self.size.0))).collect();
        let is_same = live.iter().map(|row| &row.codes).eq(self.live.iter().map(|row| &row.codes));
        if is_same && finished.is_empty() && panel.caret == self.caret && !self.was_resized {
            return String::new();
        }
        let mut out = String::from(FRAME_START);
        // A row that the terminal wraps runs on over old rows, so they have to go first.
        let is_stale = self.was_resized || finished.iter().any(|row| row.width() > self.size.0);
        out += &if is_stale { self.erase() } else { up(self.caret.map_or(0, |caret| caret.row)) };

        let mut old = self.live.iter();
        let mut print = |row: &Drawn, out: &mut String| {
            if old.next().is_none_or(|old| old.codes != row.codes) {
                out.extend([ERASE_ROW, &row.codes]);
            }
        };
        for row in finished {
            print(&self.paint(row), &mut out);
            out += "\r\n";
        }
        // A live row that wrapped would throw out the count of rows to go back over.
        out += "\x1b[?7l";
        for (at, row) in live.iter().enumerate() {
            out += if at == 0 { "" } else { "\r\n" };
            print(row, &mut out);
        }
        out += "\x1b[?7h";
        if old.next().is_some() {
            out += &if live.is_empty() { ERASE_DOWN.into() } else { format!("\r\n{ERASE_DOWN}{}", up(1)) };
        }
        out += &up(live.len().saturating_sub(1 + panel.caret.map_or(0, |caret| caret.row)));
        if let Some(caret) = panel.caret {
            out += &format!("\x1b[{}G\x1b[?25h", caret.column + 1);
        }
        (self.live, self.caret) = (live, panel.caret);
        out + FRAME_END
    }

    /// When tmux rewraps, it pushes rows off the top though there are empty ones below. Blank rows then go first.
    fn with_headroom(&self, panel: Panel) -> Panel {
        let lacking = if self.is_multiplexed { panel.growth.saturating_sub(self.rows_above) } else { 0 };
        let mut padded = Panel::from(vec![Row::default(); lacking.min(self.size.1 - panel.rows.len())]);
        padded.append(panel);
        padded
    }

    /// The bytes that scroll the window clear. Scrolling, unlike erasing, keeps the rows in every terminal's
    /// scrollback.
    pub fn clear(&mut self) -> String {
        self.rows_above = 0;
        format!("{}\x1b[H", "\n".repeat(self.size.1 - 1))
    }

    /// The bytes that remove the live area and leave the cursor where it began.
    pub fn erase(&mut self) -> String {
        let rows = self.rows_above_caret();
        (self.live, self.caret, self.was_resized) = (Vec::new(), None, false);
        up(rows) + ERASE_DOWN
    }

    fn rows_above_caret(&self) -> usize {
        let Some(caret) = self.caret else { return 0 };
        if !self.reflows {
            return caret.row;
        }
        let above: usize = self.live.iter().take(caret.row).map(|row| self.rewrap(row).len()).sum();
        let within = self.live.get(caret.row).map_or(0, |row| {
            let starts = self.rewrap(row).into_iter().skip(1).map(|range| width(row.text.split_at(range.start).0));
            starts.filter(|start| *start <= caret.column).count()
        });
        above + within
    }

    fn rewrap(&self, row: &Drawn) -> Vec<Range<usize>> {
        wrap::ranges(&row.text, self.size.0, Break::Anywhere)
    }

    /// All text passes here, so no escape code in it can reach the terminal.
    fn paint(&self, row: &Row) -> Drawn {
        let plain = self.palette.codes(Style::new());
        let mut codes = String::new();
        let mut text = String::new();
        let mut current = plain.clone();
        let mut write = |style: String, content: &str| {
            if style != current {
                codes += &style;
                current = style;
            }
            codes += content;
        };
        for span in row.spans.iter().filter(|span| !span.content.is_empty()) {
            let content = wrap::clean(&span.content).replace('\n', "␊");
            write(self.palette.codes(row.style.patch(span.style)), &content);
            text += &content;
        }
        let fill = self.palette.codes(Style { bg: row.style.bg, ..Style::new() });
        if fill != plain && width(&text) < self.size.0 {
            write(fill, "\x1b[K");
        }
        write(plain, "");
        Drawn { codes, text }
    }
}

/// To the start of the row that many above.
fn up(rows: usize) -> String {
    if rows == 0 { "\r".into() } else { format!("\r\x1b[{rows}A") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn panel(rows: &[&str], row: usize, column: usize) -> Panel {
        let rows = rows.iter().map(|row| Row::from(row.to_string())).collect();
        Panel { rows, caret: Some(Caret { row, column }), growth: 0 }
    }

    #[test]
    fn only_changed_rows_are_written() {
        let mut screen = Screen::new(&Environment::default(), (40, 10));
        screen.frame(&[], panel(&["working 1", "draft"], 1, 5));
        assert_eq!(screen.frame(&[], panel(&["working 1", "draft"], 1, 5)), "");
        let tick = screen.frame(&[], panel(&["working 2", "draft"], 1, 5));
        assert!(tick.contains("working 2") && !tick.contains("draft"), "{tick:?}");
    }

    #[test]
    fn a_terminal_that_rewraps_is_erased_from_higher_up() {
        for (term, rows) in [("xterm", 1), ("tmux", 4)] {
            let mut environment = Environment::default();
            environment.set("TERM", term);
            let mut screen = Screen::new(&environment, (60, 10));
            screen.frame(&[], panel(&[&"汉".repeat(21), &"x".repeat(30)], 1, 30));
            screen.resize((21, 10));
            assert!(screen.erase().starts_with(&up(rows)), "{term}");
        }
    }
}
