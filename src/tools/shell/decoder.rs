//! A command's bytes as plain text, piece by piece.

use encoding_rs::{GB18030, UTF_16BE, UTF_16LE};

use crate::text::Charset;

const BINARY: &str = "[binary output left out]\n";
/// A line that is not UTF-8 waits for its end only up to this size.
const MAX_PENDING_BYTES: usize = 8192;
/// An escape sequence that is longer never ends, and must not swallow the output.
const MAX_ESCAPE_BYTES: usize = 512;

/// Turns a stream of bytes in an unknown encoding into text, without escape sequences or binary data.
#[derive(Default)]
pub struct Decoder {
    /// The start of a character, or of a line that is not UTF-8.
    waiting: Vec<u8>,
    utf16: Option<encoding_rs::Decoder>,
    started: bool,
    in_binary: bool,
    /// The terminal escape sequence being skipped.
    escape: String,
}

impl Decoder {
    /// The text of these bytes, apart from an unfinished end, which waits for more. `last` says that no more follow.
    pub fn decode(&mut self, bytes: &[u8], last: bool) -> String {
        if !std::mem::replace(&mut self.started, true) {
            let encoding = Charset::detect(bytes.get(..1024).unwrap_or(bytes)).map(|charset| charset.encoding);
            self.utf16 = encoding.filter(|found| [UTF_16LE, UTF_16BE].contains(found)).map(|found| found.new_decoder());
        }
        if let Some(utf16) = &mut self.utf16 {
            let mut text = String::with_capacity(bytes.len() * 2 + 16);
            let _ = utf16.decode_to_string(bytes, &mut text, last);
            return self.without_escapes(text);
        }
        let mut all = std::mem::take(&mut self.waiting);
        all.extend_from_slice(bytes);
        let ready = if last { all.len() } else { decodable_length(&all) };
        self.waiting = all.split_off(ready);
        let text = match String::from_utf8(all) {
            Ok(text) if !text.contains('\0') => {
                self.in_binary &= text.is_empty();
                text
            }
            Ok(text) => self.line_by_line(text.as_bytes()),
            Err(error) => self.line_by_line(error.as_bytes()),
        };
        self.without_escapes(text)
    }

    /// One command's output can mix encodings, such as UTF-8 names with the GBK lines of a file.
    fn line_by_line(&mut self, bytes: &[u8]) -> String {
        if self.in_binary && is_binary(bytes.get(..1024).unwrap_or(bytes)) && bytes.len() > MAX_PENDING_BYTES {
            return String::new();
        }
        let mut text = String::new();
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            if is_binary(line) || (self.in_binary && !ends_binary(line)) {
                if !std::mem::replace(&mut self.in_binary, true) {
                    text += BINARY;
                }
                continue;
            }
            self.in_binary = false;
            let known = str::from_utf8(line).ok().map(Into::into);
            let known = known.or_else(|| GB18030.decode_without_bom_handling_and_without_replacement(line));
            text += &known.unwrap_or_else(|| String::from_utf8_lossy(line)).replace('\0', "␀");
        }
        text
    }

    /// Colours and cursor moves mean nothing to a model, and must not reach the user's terminal.
    fn without_escapes(&mut self, text: String) -> String {
        if self.escape.is_empty() && !text.contains('\x1b') {
            return text;
        }
        let mut plain = String::with_capacity(text.len());
        for c in text.chars() {
            if self.escape.is_empty() && c != '\x1b' {
                plain.push(c);
                continue;
            }
            let ends = match self.escape.as_bytes() {
                [] => false,
                [_] => !"[]()".contains(c),
                [_, b']', ..] => c == '\x07' || self.escape.ends_with('\x1b'),
                [_, b'[', ..] => !(' '..='?').contains(&c),
                _ => true,
            };
            self.escape.push(c);
            if ends || c == '\n' || self.escape.len() > MAX_ESCAPE_BYTES {
                self.escape.clear();
                plain.extend((c == '\n').then_some(c));
            }
        }
        plain
    }
}

/// How much of `bytes` can be decoded without knowing what follows.
fn decodable_length(bytes: &[u8]) -> usize {
    let line_start = memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1);
    let line = &bytes[line_start..];
    match str::from_utf8(line) {
        Ok(_) => bytes.len(),
        Err(error) if error.error_len().is_none() => line_start + error.valid_up_to(),
        Err(_) if line.len() <= MAX_PENDING_BYTES => line_start,
        // A GBK character is two bytes, and the first is never ASCII.
        Err(_) => bytes.len() - line.iter().rev().take_while(|byte| !byte.is_ascii()).count() % 2,
    }
}

/// Binary data has short runs that look like text, so it takes a real line to end it.
fn ends_binary(line: &[u8]) -> bool {
    let is_text = |text: &str| !text.contains(|c: char| c.is_control() && !c.is_whitespace() && c != '\x1b');
    line.len() > 5 && str::from_utf8(line).is_ok_and(is_text)
}

/// A NUL alone is not enough, since `find -print0` ends each name with one.
fn is_binary(line: &[u8]) -> bool {
    let is_odd = |byte: &u8| matches!(byte, 1..=6 | 0x0e..=0x1a | 0x1c..=0x1f);
    let has_nul = line.contains(&0);
    (has_nul && (line.iter().any(is_odd) || line.windows(2).any(|pair| pair == [0, 0])))
        || (str::from_utf8(line).is_err() && (has_nul || line.iter().any(is_odd)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(bytes: &[u8], piece: usize) -> String {
        let mut decoder = Decoder::default();
        let text: String = bytes.chunks(piece).map(|chunk| decoder.decode(chunk, false)).collect();
        text + &decoder.decode(&[], true)
    }

    #[test]
    fn text_survives_any_cut() {
        let cases: [(&[u8], &str); 4] = [
            ("写入完成😀\n".as_bytes(), "写入完成😀\n"),
            (b"\xe5\xa5\xbd\n\xb4\xed\xce\xf3: 1\nok", "好\n错误: 1\nok"),
            (b"\x1b[1;31mred\x1b[0m \x1b]0;title\x07\x1b(Bend", "red end"),
            (b"\x1b]never ends\nnext", "\nnext"),
        ];
        for (bytes, text) in cases {
            for piece in 1..=bytes.len() {
                assert_eq!(decoded(bytes, piece), text, "in pieces of {piece}");
            }
        }
    }

    #[test]
    fn a_long_gbk_line_is_cut_between_characters() {
        assert_eq!(decoded(&b"\xb4\xed\xce\xf3".repeat(9000), 4097), "错误".repeat(9000));
    }

    #[test]
    fn utf16_and_binary_are_recognised() {
        assert_eq!(decoded(b"\xff\xfe\x19\x95\xef\x8b", 4), "错误");
        assert_eq!(decoded(b"o\0k\0\x19\x95\xef\x8b", 64), "ok错误");
        assert_eq!(decoded(b"before\n\x7fELF\x02\x01\0\0\n\xff\x01\nafter\n", 64), format!("before\n{BINARY}after\n"));
        assert_eq!(decoded(b"./one.txt\0./two.txt\0", 64), "./one.txt␀./two.txt␀");
    }
}
