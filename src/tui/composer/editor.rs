//! Text with a caret and readline keys. It moves by whole graphemes, and folds long pastes.

use ratatui::style::Style;
use unicode_segmentation::UnicodeSegmentation;

use crate::i18n::{count, tr};
use crate::text::width;
use crate::tui::terminal::Key;
use crate::tui::view::wrap::{self, Break, Styled};
use crate::tui::view::{Caret, Panel, Size, style};

/// A paste with more lines or characters than this folds to a chip.
const FOLD_LINES: usize = 10;
const FOLD_CHARS: usize = 1000;
/// A chip is one private-use character in the text, so every key treats it as a unit.
const CHIPS: std::ops::RangeInclusive<char> = '\u{10fe00}'..='\u{10fffd}';
/// Only this many lines on each side of the caret are laid out.
const NEARBY_LINES: usize = 40;
const UNDO_STEPS: usize = 100;

/// A text field of any number of lines, with undo. A long paste is folded to a placeholder, called a chip.
#[derive(Clone, Default)]
pub struct Editor {
    text: String,
    caret: usize,
    chips: Vec<String>,
    killed: String,
    undo: Vec<(String, usize)>,
    /// The width of the last drawing, which Up and Down move by.
    width: usize,
    is_hidden: bool,
}

struct Layout {
    panel: Panel,
    /// Each place where the caret can stand, by its offset in the text.
    stops: Vec<(usize, Caret)>,
}

impl Editor {
    /// An editor with this text, and the caret at its end.
    pub fn holding(text: &str) -> Self {
        let mut editor = Self::default();
        editor.insert(text);
        editor
    }

    /// An editor for a secret, which shows a dot for each character.
    pub fn hidden() -> Self {
        Self { is_hidden: true, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// The whole text, with its chips opened.
    pub fn text(&self) -> String {
        self.text.chars().map(|c| self.chip(c).map_or_else(|| c.to_string(), String::from)).collect()
    }

    /// The text before the caret. A chip in it is still one character.
    pub fn before_caret(&self) -> &str {
        self.text.split_at(self.caret).0
    }

    /// The text after the caret. A chip in it is still one character.
    pub fn after_caret(&self) -> &str {
        self.text.split_at(self.caret).1
    }

    /// Replaces the whole text, and puts the caret at its end.
    pub fn set(&mut self, text: &str) {
        self.replace(0..self.text.len(), text);
    }

    /// Inserts `text` at the caret. Unlike `paste`, it never folds it.
    pub fn insert(&mut self, text: &str) {
        self.replace(self.caret..self.caret, text);
    }

    /// Replaces the last `bytes` before the caret.
    pub fn replace_before(&mut self, bytes: usize, text: &str) {
        self.replace(self.caret - bytes..self.caret, text);
    }

    /// Puts `text` on lines of its own above what is there.
    pub fn prepend(&mut self, text: &str) {
        let rest = self.after_caret().len();
        self.replace(0..0, &format!("{text}{}", if self.is_empty() { "" } else { "\n" }));
        self.caret = self.text.len() - rest;
    }

    /// Inserts `text`, as a chip if it is long.
    pub fn paste(&mut self, text: &str) {
        let is_long = text.lines().nth(FOLD_LINES).is_some() || text.chars().nth(FOLD_CHARS).is_some();
        let chip = if is_long { CHIPS.clone().nth(self.chips.len()) } else { None };
        match chip {
            Some(chip) => {
                self.chips.push(text.into());
                self.insert(&chip.to_string());
            }
            None => self.insert(&text.replace(|c| CHIPS.contains(&c), "\u{fffd}")),
        }
    }

    /// Opens the chip nearest before the caret, or else the first after it.
    pub fn unfold(&mut self) -> bool {
        let chips: Vec<_> = self.text.char_indices().filter(|(_, c)| self.chip(*c).is_some()).collect();
        let Some(&(at, chip)) = chips.iter().rfind(|(at, _)| *at < self.caret).or(chips.first()) else { return false };
        let text = self.chip(chip).unwrap_or_default().to_string();
        self.replace(at..at + chip.len_utf8(), &text);
        true
    }

    /// Whether the text holds a folded paste.
    pub fn has_chip(&self) -> bool {
        self.text.chars().any(|c| self.chip(c).is_some())
    }

    /// Handles a key, and returns whether it was an editing key. Up on the first row and Down on the last are not.
    pub fn press(&mut self, key: &Key) -> bool {
        let (before, after) = self.text.split_at(self.caret);
        let left = self.caret - before.graphemes(true).next_back().map_or(0, str::len);
        let right = self.caret + after.graphemes(true).next().map_or(0, str::len);
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        let line_end = self.caret + after.find('\n').unwrap_or(after.len());
        match key {
            Key::Char(c) => self.paste(&c.to_string()),
            Key::Paste(text) => self.paste(text),
            Key::Newline => self.insert("\n"),
            Key::Left | Key::Ctrl('b') => self.caret = left,
            Key::Right | Key::Ctrl('f') => self.caret = right,
            Key::Home | Key::Ctrl('a') => self.caret = line_start,
            Key::End | Key::Ctrl('e') => self.caret = line_end,
            Key::Alt('b') => self.caret = self.word_start(),
            Key::Alt('f') => self.caret = self.word_end(),
            Key::Up | Key::Ctrl('p') => return self.move_rows(-1),
            Key::Down | Key::Ctrl('n') => return self.move_rows(1),
            Key::Backspace => self.replace(left..self.caret, ""),
            Key::Delete | Key::Ctrl('d') => self.replace(self.caret..right, ""),
            Key::Ctrl('w') => self.kill(before.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len()),
            Key::AltBackspace => self.kill(self.word_start()),
            Key::Alt('d') => self.kill(self.word_end()),
            Key::Ctrl('u') => self.kill(line_start.min(left)),
            Key::Ctrl('k') => self.kill(line_end.max(right)),
            Key::Ctrl('y') => self.insert(&self.killed.clone()),
            Key::Ctrl('_') => {
                if let Some(earlier) = self.undo.pop() {
                    (self.text, self.caret) = earlier;
                }
            }
            _ => return false,
        }
        true
    }

    /// At most `size.height` rows around the caret.
    pub fn draw(&mut self, size: Size) -> Panel {
        self.width = size.width;
        let mut panel = self.layout().panel;
        let below = panel.caret.map_or(0, |caret| caret.row) + size.height / 2 + 1;
        panel.rows.truncate(below.max(size.height));
        panel.keep_within(size.height.max(1));
        panel
    }

    fn chip(&self, c: char) -> Option<&str> {
        self.chips.get(u32::from(c).checked_sub(u32::from(*CHIPS.start()))? as usize).map(String::as_str)
    }

    fn replace(&mut self, range: std::ops::Range<usize>, text: &str) {
        // Typing is undone a word at a time.
        let continues_word = range.is_empty() && text.chars().count() == 1 && text != " " && !self.undo.is_empty();
        if !continues_word {
            self.undo.drain(..self.undo.len().saturating_sub(UNDO_STEPS));
            self.undo.push((self.text.clone(), self.caret));
        }
        self.caret = range.start + text.len();
        self.text.replace_range(range, text);
    }

    fn kill(&mut self, to: usize) {
        let range = to.min(self.caret)..to.max(self.caret);
        if !range.is_empty() {
            self.killed = wrap::part(&self.text, &range).into();
            self.replace(range, "");
        }
    }

    fn word_start(&self) -> usize {
        self.before_caret()
            .trim_end_matches(|c: char| !c.is_alphanumeric())
            .trim_end_matches(char::is_alphanumeric)
            .len()
    }

    fn word_end(&self) -> usize {
        let word = self.after_caret().trim_start_matches(|c: char| !c.is_alphanumeric());
        self.text.len() - word.trim_start_matches(char::is_alphanumeric).len()
    }

    fn move_rows(&mut self, rows: isize) -> bool {
        let Layout { panel, stops } = self.layout();
        let Some(from) = panel.caret else { return false };
        let on_row = stops.into_iter().filter(|(_, stop)| Some(stop.row) == from.row.checked_add_signed(rows));
        let nearest = on_row.min_by_key(|(_, stop)| stop.column.abs_diff(from.column));
        let Some((offset, _)) = nearest else { return false };
        self.caret = offset;
        true
    }

    fn shown(&self, grapheme: &str) -> (String, Style) {
        match grapheme.chars().next().and_then(|c| self.chip(c)) {
            _ if self.is_hidden => ("•".into(), style::PLAIN),
            Some(text) if text.trim_end().contains('\n') => {
                (tr!("[Pasted %{lines}]", lines = count(text.lines().count(), "line")), style::ACCENT)
            }
            Some(text) => {
                (tr!("[Pasted %{characters}]", characters = count(text.chars().count(), "character")), style::ACCENT)
            }
            None => (wrap::clean(grapheme), style::PLAIN),
        }
    }

    fn layout(&self) -> Layout {
        let columns = if self.width == 0 { usize::MAX } else { self.width };
        let start = self.before_caret().rmatch_indices('\n').nth(NEARBY_LINES).map_or(0, |(at, _)| at + 1);
        let end =
            self.after_caret().match_indices('\n').nth(NEARBY_LINES).map_or(self.text.len(), |(at, _)| self.caret + at);
        let mut styled = Styled::default();
        let mut offsets = Vec::new();
        for (at, grapheme) in wrap::part(&self.text, &(start..end)).grapheme_indices(true) {
            offsets.push((start + at, styled.text.len()));
            let (text, style) = self.shown(grapheme);
            styled.push(&text, style);
        }
        offsets.push((end, styled.text.len()));

        let ranges = styled.ranges(columns, Break::Words);
        let stop = |(offset, shown_at): (usize, usize)| {
            let row = ranges.partition_point(|range| range.start <= shown_at) - 1;
            let column = width(wrap::part(&styled.text, &(ranges[row].start..shown_at))).min(columns);
            (offset, Caret { row, column })
        };
        let stops: Vec<_> = offsets.into_iter().map(stop).collect();
        let caret = stops.iter().find(|(offset, _)| *offset >= self.caret).map(|(_, caret)| *caret);
        let trimmed = |range: &std::ops::Range<usize>| {
            styled.row(range.start..range.start + wrap::part(&styled.text, range).trim_end_matches(' ').len())
        };
        Layout { panel: Panel { rows: ranges.iter().map(trimmed).collect(), caret, growth: 0 }, stops }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(text: &str, keys: &[Key]) -> String {
        let mut editor = Editor::holding(text);
        assert!(keys.iter().all(|key| editor.press(key)));
        format!("{}|{}", editor.before_caret(), editor.after_caret())
    }

    #[test]
    fn readline_keys_edit_by_grapheme_word_and_line() {
        assert_eq!(after("a👨‍👩‍👧", &[Key::Backspace]), "a|");
        assert_eq!(after("cat src/a.rs ", &[Key::Ctrl('w')]), "cat |");
        assert_eq!(after("cat src/main", &[Key::AltBackspace, Key::Ctrl('a'), Key::Ctrl('y')]), "main|cat src/");
        assert_eq!(after("one two", &[Key::Alt('b'), Key::Ctrl('k'), Key::Ctrl('_')]), "one |two");
        assert_eq!(after("你好吗\nabcd", &[Key::Up]), "你好|吗\nabcd");
        assert_eq!(after("a\nbc", &[Key::Ctrl('u'), Key::Ctrl('u')]), "a|");
    }

    #[test]
    fn random_keys_keep_the_caret_inside_the_drawing() {
        let keys = [
            Key::Char('汉'),
            Key::Char(' '),
            Key::Char('\u{301}'),
            Key::Paste("x\ty\x1b\n".repeat(12)),
            Key::Paste("some words ".into()),
            Key::Newline,
            Key::Left,
            Key::Up,
            Key::Down,
            Key::Backspace,
            Key::Alt('b'),
            Key::Alt('d'),
            Key::Ctrl('y'),
            Key::Ctrl('_'),
        ];
        let mut random = fastrand::Rng::with_seed(2);
        let mut editor = Editor::default();
        for _ in 0..600 {
            editor.press(&keys[random.usize(..keys.len())]);
            let panel = editor.draw(Size { width: 13, height: 4 });
            let caret = panel.caret.unwrap();
            assert!(caret.row < panel.rows.len() && panel.rows.len() <= 4 && caret.column <= 13);
        }
    }
}
