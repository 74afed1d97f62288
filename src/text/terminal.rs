//! Text that is safe to print, and its width on screen.

use base64::Engine;
use unicode_width::UnicodeWidthStr;

/// How many terminal columns `text` takes. A Han character takes two.
pub fn width(text: &str) -> usize {
    text.width()
}

/// Shows control codes and direction overrides as visible signs, so that a terminal runs none and
/// none can hide text. Newlines and tabs stay.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\n' | '\t' => shown.push(c),
            '\r' if chars.peek() == Some(&'\n') => {}
            '\0'..='\x1f' => shown.extend(char::from_u32(0x2400 + u32::from(c))),
            '\x7f' => shown.push('␡'),
            '\u{80}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                shown.push_str(&format!("<U+{:04X}>", u32::from(c)));
            }
            _ => shown.push(c),
        }
    }
    shown
}

/// Asks the terminal to put `text` on its clipboard (OSC 52), which works over SSH too.
pub fn clipboard_sequence(text: &str) -> String {
    format!("\x1b]52;c;{}\x07", base64::engine::general_purpose::STANDARD.encode(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_become_visible() {
        assert_eq!(printable("a\x1b[2J\rb\r\n\u{202e}\u{9b}\t好"), "a␛[2J␍b\n<U+202E><U+009B>\t好");
    }
}
