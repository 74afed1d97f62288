//! A console's key events as the text that an xterm sends.
//!
//! A console that takes `ENABLE_VIRTUAL_TERMINAL_INPUT` sends that text itself, one UTF-16 unit to an event and with no
//! modifiers. Keys that were typed before raw mode, and all keys under Wine, come as key codes.

const ALT_KEY: u16 = 0x12;
const ALT: u32 = 0b0011;
const CTRL: u32 = 0b1100;
const SHIFT: u32 = 0b1_0000;
/// A key's code, and the number and letter of its sequence.
const SEQUENCES: [(u16, u8, char); 9] = [
    (0x21, 5, '~'),
    (0x22, 6, '~'),
    (0x23, 1, 'F'),
    (0x24, 1, 'H'),
    (0x25, 1, 'D'),
    (0x26, 1, 'A'),
    (0x27, 1, 'C'),
    (0x28, 1, 'B'),
    (0x2e, 3, '~'),
];
const BACKSPACE_KEY: u16 = 0x08;
const TAB_KEY: u16 = 0x09;
const ESCAPE_KEY: u16 = 0x1b;

/// One press or release of a key, as the console reports it.
#[derive(Clone, Copy)]
pub struct KeyEvent {
    pub is_down: bool,
    pub repeats: u16,
    pub key_code: u16,
    /// A UTF-16 unit, or zero for a key that has no character.
    pub unit: u16,
    pub modifiers: u32,
}

/// Turns key events into the text that an xterm would send.
#[derive(Default)]
pub struct KeyTranslator {
    /// The first half of a character that takes two units.
    high_half: Option<u16>,
}

impl KeyTranslator {
    /// Adds what the key sends to `text`.
    pub fn translate(&mut self, key: KeyEvent, text: &mut String) {
        // A character that is not on the keyboard, as in a paste, can come with the release of Alt.
        if !key.is_down && (key.key_code != ALT_KEY || key.unit == 0) {
            return;
        }
        if let Some(sent) = self.sent_by(key) {
            text.push_str(&sent.repeat(key.repeats.max(1).into()));
        }
    }

    fn sent_by(&mut self, key: KeyEvent) -> Option<String> {
        let [shift, alt, ctrl] = [SHIFT, ALT, CTRL].map(|modifier| key.modifiers & modifier != 0);
        if key.key_code == ESCAPE_KEY {
            return Some("\x1b".into());
        }
        if key.unit == 0 {
            let (_, number, letter) = SEQUENCES.iter().find(|(code, ..)| *code == key.key_code)?;
            return Some(match 1 + u8::from(shift) + 2 * u8::from(alt) + 4 * u8::from(ctrl) {
                1 if *number == 1 => format!("\x1b[{letter}"),
                1 => format!("\x1b[{number}{letter}"),
                modifiers => format!("\x1b[{number};{modifiers}{letter}"),
            });
        }
        if (0xd800..0xdc00).contains(&key.unit) {
            self.high_half = Some(key.unit);
            return None;
        }
        let character = match key.key_code {
            TAB_KEY if shift => return Some("\x1b[Z".into()),
            BACKSPACE_KEY if !ctrl => '\x7f',
            _ => char::decode_utf16(self.high_half.take().into_iter().chain([key.unit])).last()?.ok()?,
        };
        // AltGr is reported as Ctrl and Alt.
        Some(if alt && !ctrl && key.is_down { format!("\x1b{character}") } else { character.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn down(key_code: u16, unit: u16, modifiers: u32) -> KeyEvent {
        KeyEvent { is_down: true, repeats: 1, key_code, unit, modifiers }
    }

    fn sent(keys: impl IntoIterator<Item = KeyEvent>) -> String {
        let mut translator = KeyTranslator::default();
        let mut text = String::new();
        for key in keys {
            translator.translate(key, &mut text);
            translator.translate(KeyEvent { is_down: false, ..key }, &mut text);
        }
        text
    }

    #[test]
    fn chinese_text_and_a_bracketed_paste_pass_unchanged() {
        let text = "修复\x1b[200~𠮷田😀\r第二行\x1b[201~\x1b[A";
        assert_eq!(sent(text.encode_utf16().map(|unit| down(0, unit, 0))), text);
    }

    #[test]
    fn key_codes_become_an_xterms_sequences() {
        let cases = [
            (down(0x26, 0, 0), "\x1b[A"),
            (down(0x25, 0, 0b1000), "\x1b[1;5D"),
            (down(0x2e, 0, 0), "\x1b[3~"),
            (down(ESCAPE_KEY, 0, 0), "\x1b"),
            (down(BACKSPACE_KEY, 8, 0), "\x7f"),
            (down(TAB_KEY, 9, SHIFT), "\x1b[Z"),
            (down(0x42, 0x62, 0b0010), "\x1bb"),
            (down(0x51, 0x40, 0b1001), "@"),
            (down(0x10, 0, SHIFT), ""),
            (KeyEvent { repeats: 3, ..down(0x41, 0x61, 0) }, "aaa"),
            (down(0, 0xdc00, 0), ""),
        ];
        for (key, expected) in cases {
            assert_eq!(sent([key]), expected);
        }
    }

    #[test]
    fn a_character_can_come_with_the_release_of_alt() {
        let mut text = String::new();
        KeyTranslator::default().translate(KeyEvent { is_down: false, ..down(ALT_KEY, 0x4e2d, 0) }, &mut text);
        assert_eq!(text, "中");
    }
}
