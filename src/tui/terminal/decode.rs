//! Bytes into keys. Crossterm's reader merges a quick Esc Esc, types out the reply to a colour
//! query, and hides which bytes arrived together, which is all that marks a bare paste.

use memchr::memmem;

use crate::text::input_method::{SLASHES, half_width};

const ESC: u8 = 0x1b;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
const BACKGROUND_REPLY: &[u8] = b"\x1b]11;";
const MAX_SEQUENCE_BYTES: usize = 64;

/// A key press or a paste.
#[derive(Clone, Debug, PartialEq)]
pub enum Key {
    Char(char),
    /// Several characters at once: a paste, or a word from an input method.
    Paste(String),
    Ctrl(char),
    Alt(char),
    Enter,
    /// Ctrl-J, Alt-Enter or Shift-Enter.
    Newline,
    Tab,
    BackTab,
    Esc,
    Backspace,
    AltBackspace,
    Delete,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
}

impl Key {
    /// The key that was pressed, where one key is an action and an input method may have changed its character.
    pub fn as_shortcut(&self) -> Self {
        match self {
            Self::Char(c) if SLASHES.contains(c) => Self::Char('/'),
            Self::Char(c) => Self::Char(half_width(*c)),
            other => other.clone(),
        }
    }
}

/// What the terminal sent: a key, text that may have been pasted, or a report on its focus or background.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Key(Key),
    /// Text that starts with a wide `！` and came in one burst, so that it may have been typed or pasted.
    Exclamation(String),
    /// An Enter, or a pasted line end: it ended this burst, whose other keys have been passed on.
    HastyEnter(String),
    Focus(bool),
    Background {
        is_light: bool,
    },
}

/// One decoded piece of the terminal's bytes, before typing and pasting are told apart.
#[derive(Debug, PartialEq)]
pub enum Token {
    /// Text, a tab or a line end: what a bare paste is made of.
    Text(char),
    Input(Input),
}

/// Decodes UTF-8 and escape sequences, wherever the reads happen to split them.
#[derive(Default)]
pub struct Decoder {
    unread: Vec<u8>,
    /// Inside a bracketed paste, how far `unread` has been searched for its end.
    searched: Option<usize>,
}

/// How many bytes were understood, and as what. `None` asks for more bytes.
type Step = Option<(usize, Option<Token>)>;

impl Decoder {
    /// Returns the tokens that these bytes complete, and keeps an unfinished one for the next call.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Token> {
        let mut tokens = Vec::new();
        if self.unread == [ESC] && !matches!(bytes.first(), Some(b'[' | b']')) {
            tokens.extend(self.give_up());
        }
        self.unread.extend(bytes);
        let mut at = 0;
        while at < self.unread.len() {
            let rest = &self.unread[at..];
            if let Some(searched) = self.searched {
                let Some(end) = memmem::find(&rest[searched..], PASTE_END).map(|end| searched + end) else {
                    self.searched = Some(rest.len().saturating_sub(PASTE_END.len()));
                    break;
                };
                tokens.push(paste(&rest[..end]));
                (at, self.searched) = (at + end + PASTE_END.len(), None);
            } else if rest.starts_with(PASTE_START) {
                (at, self.searched) = (at + PASTE_START.len(), Some(0));
            } else if let Some((length, token)) = step(rest) {
                tokens.extend(token);
                at += length;
            } else {
                break;
            }
        }
        self.unread.drain(..at);
        tokens
    }

    /// Whether a character, a sequence or a bracketed paste has begun and not ended.
    pub fn is_waiting(&self) -> bool {
        !self.unread.is_empty() || self.searched.is_some()
    }

    /// Whether it holds an Esc and at most one more byte. That is usually the Esc key, and not a sequence's start.
    pub fn holds_escape(&self) -> bool {
        self.searched.is_none() && self.unread.starts_with(&[ESC]) && self.unread.len() <= 2
    }

    /// Stops waiting for more bytes. A lone Esc or an unfinished paste is returned, and anything else is dropped.
    pub fn give_up(&mut self) -> Option<Token> {
        let unread = std::mem::take(&mut self.unread);
        match self.searched.take() {
            Some(_) => Some(paste(&unread)),
            None => (unread == [ESC]).then(|| key(Key::Esc)),
        }
    }
}

fn key(key: Key) -> Token {
    Token::Input(Input::Key(key))
}

fn paste(bytes: &[u8]) -> Token {
    key(Key::Paste(String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n")))
}

fn step(bytes: &[u8]) -> Step {
    let pressed = |length, pressed| Some((length, Some(key(pressed))));
    match *bytes {
        [] | [ESC] | [ESC, b'O'] => None,
        [ESC, b'[', ..] => control_sequence(bytes),
        [ESC, b']', ..] if bytes.starts_with(BACKGROUND_REPLY) || BACKGROUND_REPLY.starts_with(bytes) => reply(bytes),
        [ESC, b'O', last @ b'A'..=b'S', ..] => Some((3, special(last, &[]).map(Token::Input))),
        [ESC, b'\r', ..] => pressed(2, Key::Newline),
        [ESC, 0x7f | 0x08, ..] => pressed(2, Key::AltBackspace),
        [ESC, letter @ b' '..=b'~'] | [ESC, letter @ b' '..=b'~', ESC, ..] => pressed(2, Key::Alt(letter.into())),
        [ESC, ..] => pressed(1, Key::Esc),
        [0x7f | 0x08, ..] => pressed(1, Key::Backspace),
        [byte @ (b'\t' | b'\n' | b'\r'), ..] => Some((1, Some(Token::Text(byte.into())))),
        [byte @ 0..=0x1f, ..] => pressed(1, Key::Ctrl(char::from(byte + 0x40).to_ascii_lowercase())),
        [first, ..] => {
            let length = (first.leading_ones() as usize).clamp(1, 4);
            match str::from_utf8(&bytes[..length.min(bytes.len())]) {
                Ok(text) => Some((length, text.chars().next().map(Token::Text))),
                Err(error) => error.error_len().map(|length| (length, Some(Token::Text('\u{fffd}')))),
            }
        }
    }
}

fn control_sequence(bytes: &[u8]) -> Step {
    let body = &bytes[2..];
    let Some(end) = body.iter().position(|byte| !(0x20..0x40).contains(byte)) else {
        return (bytes.len() > MAX_SEQUENCE_BYTES).then_some((bytes.len(), None));
    };
    let numbers: Vec<u32> = String::from_utf8_lossy(&body[..end]).split(';').map(|n| n.parse().unwrap_or(0)).collect();
    Some((end + 3, special(body[end], &numbers).map(Token::Input)))
}

fn special(last: u8, numbers: &[u32]) -> Option<Input> {
    let by_word = numbers.get(1).is_some_and(|modifiers| *modifiers > 2);
    Some(Input::Key(match (last, numbers) {
        (b'I' | b'O', [0]) => return Some(Input::Focus(last == b'I')),
        (b'A', _) => Key::Up,
        (b'B', _) => Key::Down,
        (b'C', _) if by_word => Key::Alt('f'),
        (b'D', _) if by_word => Key::Alt('b'),
        (b'C', _) => Key::Right,
        (b'D', _) => Key::Left,
        (b'H', _) | (b'~', [1 | 7, ..]) => Key::Home,
        (b'F', _) | (b'~', [4 | 8, ..]) => Key::End,
        (b'Z', _) | (b'u', [9, 2]) => Key::BackTab,
        (b'M', []) => Key::Enter,
        (b'~', [3, ..]) if by_word => Key::Alt('d'),
        (b'~', [3, ..]) => Key::Delete,
        (b'~', [5, ..]) => Key::PageUp,
        (b'~', [6, ..]) => Key::PageDown,
        (b'u', [13, _]) | (b'~', [27, _, 13]) => Key::Newline,
        _ => return None,
    }))
}

/// `ESC ] 11 ; rgb:RRRR/GGGG/BBBB`, ended by BEL or `ESC \`.
fn reply(bytes: &[u8]) -> Step {
    let Some(end) = bytes.iter().position(|byte| matches!(byte, 0x07 | b'\\')) else {
        return (bytes.len() > MAX_SEQUENCE_BYTES).then_some((bytes.len(), None));
    };
    let text = String::from_utf8_lossy(&bytes[..end]);
    let brightness = text.split_once(':').map(|(_, colour)| {
        let levels = colour.split('/').filter_map(|level| level.chars().next()?.to_digit(16));
        levels.zip([3, 6, 1]).map(|(level, weight)| level * weight).sum::<u32>()
    });
    Some((end + 1, brightness.map(|brightness| Token::Input(Input::Background { is_light: brightness >= 80 }))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(pieces: &[&[u8]]) -> Vec<Token> {
        let mut decoder = Decoder::default();
        let mut tokens: Vec<_> = pieces.iter().flat_map(|piece| decoder.feed(piece)).collect();
        tokens.extend(decoder.give_up());
        tokens
    }

    #[test]
    fn two_quick_escapes_stay_two() {
        assert_eq!(decoded(&[b"\x1b\x1b"]), [key(Key::Esc), key(Key::Esc)]);
        assert_eq!(decoded(&[b"\x1b", b"b"]), [key(Key::Esc), Token::Text('b')]);
        assert_eq!(decoded(&[b"\x1bb"]), [key(Key::Alt('b'))]);
    }

    #[test]
    fn input_split_at_any_byte_decodes_the_same() {
        let bytes = "好\x1b[1;5D\x1b[200~一\r\n二\x1b[201~\x1b]11;rgb:ffff/ffff/eeee\x1b\\\x1b[Z\x03".as_bytes();
        let expected = [
            Token::Text('好'),
            key(Key::Alt('b')),
            key(Key::Paste("一\n二".into())),
            Token::Input(Input::Background { is_light: true }),
            key(Key::BackTab),
            key(Key::Ctrl('c')),
        ];
        for at in 0..bytes.len() {
            assert_eq!(decoded(&[&bytes[..at], &bytes[at..]]), expected, "split at {at}");
        }
    }

    #[test]
    fn random_bytes_leave_nothing_stuck() {
        let mut random = fastrand::Rng::with_seed(7);
        let alphabet = b"\x1b\x1b[]O12;~0a\r\x07\xe4\xbd\xa0\xff";
        for _ in 0..2000 {
            let noise: Vec<u8> = (0..12).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let mut decoder = Decoder::default();
            decoder.feed(&noise);
            decoder.give_up();
            assert_eq!(decoder.feed(b"x"), [Token::Text('x')]);
        }
    }
}
