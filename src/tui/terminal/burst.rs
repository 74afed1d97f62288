//! Tells typing from a paste that the terminal does not bracket.
//!
//! Typed text passes at once. A carriage return that arrives among other text waits a moment: if
//! more text follows, it was a line end, and the whole burst is one paste.

use std::time::{Duration, Instant};

use super::decode::{Decoder, Input, Key, Token};
use crate::text::input_method::WIDE_EXCLAMATION_MARK;

/// Nobody types two keys this close together.
const BURST_GAP: Duration = Duration::from_millis(20);
/// A burst that is known to be a paste may stall for longer.
const PASTE_GAP: Duration = Duration::from_millis(60);
/// How long the rest of a character, a sequence or a bracketed paste may take.
const UNFINISHED_GAP: Duration = Duration::from_secs(2);
/// A line this long is gathered before it is shown, so that it folds as a whole.
const LONG_BURST: usize = 512;

/// Turns the terminal's bytes into input, and uses their timing to recognise a paste.
#[derive(Default)]
pub struct Keyboard {
    decoder: Decoder,
    held: String,
    /// All the text since the last pause.
    burst: String,
    /// The held text came right after text that has been passed on.
    follows_text: bool,
    last_text: Option<Instant>,
    deadline: Option<Instant>,
}

impl Keyboard {
    /// Takes bytes that arrived at `now`, and returns the input that is certain. The rest waits for `deadline`.
    pub fn feed(&mut self, bytes: &[u8], now: Instant) -> Vec<Input> {
        let mut inputs = Vec::new();
        let tokens = self.decoder.feed(bytes);
        self.accept(tokens, now, &mut inputs);
        let is_lone_key = !self.follows_text && self.held.chars().nth(1).is_none();
        if is_lone_key || (self.held.len() < LONG_BURST && !self.held.contains(['\r', '\n'])) {
            self.release(&mut inputs);
        }
        let wait = match self.held.trim_end_matches('\r') {
            _ if self.decoder.holds_escape() => Some(BURST_GAP),
            _ if self.decoder.is_waiting() => Some(UNFINISHED_GAP),
            _ if self.held.is_empty() => None,
            lines if lines.contains('\r') => Some(PASTE_GAP),
            _ => Some(BURST_GAP),
        };
        self.deadline = wait.map(|wait| now + wait);
        inputs
    }

    /// When to call `settle`, if no byte comes first.
    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// Gives out what was held back, since the deadline has passed with no more bytes.
    pub fn settle(&mut self, now: Instant) -> Vec<Input> {
        let mut inputs = Vec::new();
        let unfinished = self.decoder.give_up();
        self.accept(unfinished, now, &mut inputs);
        self.release(&mut inputs);
        self.deadline = None;
        inputs
    }

    fn accept(&mut self, tokens: impl IntoIterator<Item = Token>, now: Instant, inputs: &mut Vec<Input>) {
        for token in tokens {
            match token {
                Token::Text(c) => {
                    if self.held.is_empty() {
                        self.follows_text = self.last_text.is_some_and(|last| now - last < BURST_GAP);
                        if !self.follows_text {
                            self.burst.clear();
                        }
                    }
                    self.held.push(c);
                    self.burst.push(c);
                    self.last_text = (c != '\r').then_some(now);
                }
                Token::Input(Input::Key(key)) => {
                    self.release(inputs);
                    self.last_text = None;
                    inputs.push(Input::Key(key));
                }
                Token::Input(report) => inputs.push(report),
            }
        }
    }

    fn release(&mut self, inputs: &mut Vec<Input>) {
        let held = std::mem::take(&mut self.held);
        // With its line end in the same burst, nobody would see the mark turn into `!`, so it stays text.
        let is_one_line = held.len() < LONG_BURST && !held.contains(['\r', '\n', '\t']);
        if is_one_line && held.strip_prefix(WIDE_EXCLAMATION_MARK).is_some_and(|rest| !rest.is_empty()) {
            return inputs.push(Input::Exclamation(held));
        }
        let mut press = |key| inputs.push(Input::Key(key));
        if !self.follows_text && held.chars().all(|c| c == '\r') {
            for _ in held.chars() {
                press(Key::Enter);
            }
            return;
        }
        let line = held.strip_suffix('\r').unwrap_or(&held);
        if line.contains('\r') {
            return press(Key::Paste(held.replace("\r\n", "\n").replace('\r', "\n")));
        }
        let text = line.strip_suffix('\t').unwrap_or(line);
        let mut chars = text.chars();
        match (chars.next(), chars.next()) {
            (None, _) => {}
            (Some('\n'), None) => press(Key::Newline),
            (Some(c), None) => press(Key::Char(c)),
            _ => press(Key::Paste(text.into())),
        }
        if text.len() < line.len() {
            press(Key::Tab);
        }
        if line.len() < held.len() {
            inputs.push(Input::HastyEnter(std::mem::take(&mut self.burst)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the pieces type, `gap` milliseconds apart, with `⏎` for Enter.
    fn typed<'a>(pieces: impl IntoIterator<Item = &'a [u8]>, gap: u64) -> String {
        let mut keyboard = Keyboard::default();
        let mut now = Instant::now();
        let mut inputs = Vec::new();
        for piece in pieces {
            if keyboard.deadline().is_some_and(|deadline| deadline <= now) {
                inputs.extend(keyboard.settle(now));
            }
            inputs.extend(keyboard.feed(piece, now));
            now += Duration::from_millis(gap);
        }
        inputs.extend(keyboard.settle(now));
        let spell = |input| match input {
            Input::Key(Key::Char(c)) => c.to_string(),
            Input::Key(Key::Paste(text)) => text,
            Input::Key(Key::Newline) => "\n".into(),
            Input::Key(Key::Tab) => "\t".into(),
            Input::Key(Key::Enter) | Input::HastyEnter(_) => "⏎".into(),
            other => format!("{other:?}"),
        };
        inputs.into_iter().map(spell).collect()
    }

    #[test]
    fn a_paste_of_several_lines_never_submits_however_it_is_cut() {
        for line_end in ["\r", "\n", "\r\n"] {
            for text in ["两点：\n一\n二", "两点：\n一\n二\n", "a\n\n\tb\n\n", "a\n\n"] {
                let bytes = text.replace('\n', line_end).into_bytes();
                for size in 1..=bytes.len() {
                    assert_eq!(typed(bytes.chunks(size), 3), text, "{line_end:?} in pieces of {size}");
                }
            }
        }
    }

    #[test]
    fn one_line_and_enter_submits_at_any_pace() {
        for gap in [0, 2, 15, 200] {
            assert_eq!(typed(["你好 world".as_bytes(), b"\r"], gap), "你好 world⏎");
            assert_eq!(typed([b"\x1b[200~a\rb\r\x1b[201~".as_slice(), b"\r"], gap), "a\nb\n⏎");
        }
        assert_eq!(typed([b"one\ntwo\r".as_slice()], 0), "one\ntwo⏎");
        assert_eq!(typed([b"a\rb".as_slice(), b"\r"], 200), "a\nb⏎");
    }

    #[test]
    fn a_hasty_enter_names_its_whole_burst_and_no_earlier_text() {
        let mut keyboard = Keyboard::default();
        let start = Instant::now();
        for (piece, at) in [("typed ", 0), ("一", 100), ("行\r", 105)] {
            keyboard.feed(piece.as_bytes(), start + Duration::from_millis(at));
        }
        assert_eq!(keyboard.settle(start + Duration::from_secs(1)).pop(), Some(Input::HastyEnter("一行\r".into())));
    }

    #[test]
    fn typed_keys_do_not_wait() {
        let mut keyboard = Keyboard::default();
        let now = Instant::now();
        assert_eq!(keyboard.feed(b"a", now), [Input::Key(Key::Char('a'))]);
        assert_eq!(keyboard.feed(b"\r", now + Duration::from_millis(80)), [Input::Key(Key::Enter)]);
        assert_eq!(keyboard.deadline(), None);
    }
}
