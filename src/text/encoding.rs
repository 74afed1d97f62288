//! Reading bytes as text, and writing text back as the same kind of bytes.

use std::borrow::Cow;

use encoding_rs::{Encoding, GB18030, GBK, UTF_8, UTF_16BE, UTF_16LE};

/// How a file stores its text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Charset {
    pub encoding: &'static Encoding,
    pub bom: bool,
}

impl Default for Charset {
    fn default() -> Self {
        Self { encoding: UTF_8, bom: false }
    }
}

impl Charset {
    /// Guesses the charset, or returns `None` for binary data. `bytes` may be just the start of the data.
    pub fn detect(bytes: &[u8]) -> Option<Self> {
        if let Some((encoding, _)) = Encoding::for_bom(bytes) {
            return Some(Self { encoding, bom: true });
        }
        let encoding = if bytes.contains(&0) {
            bare_utf16(bytes)?
        } else if is_mostly_utf8(bytes) {
            UTF_8
        } else {
            legacy_encoding(bytes)
        };
        Some(Self { encoding, bom: false })
    }

    /// The text of `bytes`, without the BOM. Bytes that don't fit become U+FFFD.
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        self.encoding.decode_with_bom_removal(bytes).0
    }

    /// The bytes of `text`, with the BOM if there is one. Fails with the first character that this charset can't hold.
    pub fn encode(self, text: &str) -> Result<Vec<u8>, char> {
        let text: Cow<str> = if self.bom { format!("\u{feff}{text}").into() } else { text.into() };
        if self.encoding == UTF_16LE {
            return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        }
        if self.encoding == UTF_16BE {
            return Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
        }
        match self.encoding.encode(&text) {
            (bytes, _, false) => Ok(bytes.into_owned()),
            _ => Err(text.chars().find(|c| self.encoding.encode(&c.to_string()).2).unwrap_or('\u{fffd}')),
        }
    }
}

/// Any bytes as text: in their own encoding if they are text at all.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    Charset::detect(bytes).unwrap_or_default().decode(bytes)
}

/// True also for UTF-8 with a few damaged bytes, or with its last character cut.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let Err(error) = std::str::from_utf8(bytes) else { return true };
    let (wide, broken) = bytes.utf8_chunks().fold((0, 0), |(wide, broken), chunk| {
        (
            wide + chunk.valid().chars().filter(|c| c.len_utf8() > 2).count(),
            broken + usize::from(!chunk.invalid().is_empty()),
        )
    });
    wide >= 3 * broken || (error.error_len().is_none() && wide > 0)
}

fn legacy_encoding(bytes: &[u8]) -> &'static Encoding {
    if is_a_little_chinese(bytes) {
        return GBK;
    }
    let mut detector = chardetng::EncodingDetector::new(chardetng::Iso2022JpDetection::Deny);
    // The bytes may stop in mid-character, which would rule out the right encoding if they were called the last.
    detector.feed(bytes, false);
    match detector.guess(None, chardetng::Utf8Detection::Deny) {
        // The two decode alike, and only GB18030 can write the four-byte characters back.
        guess if guess == GBK && GBK.encode(GBK.decode(bytes).0.trim_end_matches('\u{fffd}')).2 => GB18030,
        guess => guess,
    }
}

/// Whether all that is not ASCII is a few common Han characters in GBK. The detector often takes those for Korean.
fn is_a_little_chinese(bytes: &[u8]) -> bool {
    const MAX_BYTES: usize = 20;
    let is_common = |pair: &[u8]| matches!(pair, [0xa1 | 0xa3 | 0xb0..=0xf7, 0xa1..=0xfe]);
    bytes.iter().filter(|byte| !byte.is_ascii()).count() <= MAX_BYTES
        && bytes.split(u8::is_ascii).all(|run| run.chunks(2).all(is_common))
}

/// UTF-16 with no BOM shows as text with every other byte of its ASCII zero.
fn bare_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let sample = bytes.get(..bytes.len().min(4096) & !1)?;
    [UTF_16LE, UTF_16BE].into_iter().find(|encoding| {
        let text = encoding.decode_without_bom_handling(sample).0;
        let text = text.trim_end_matches('\u{fffd}');
        let is_odd = |c: char| c == '\u{fffd}' || (c.is_control() && !c.is_ascii_whitespace());
        let ascii = text.chars().filter(char::is_ascii).count();
        ascii > 0 && ascii * 4 >= text.chars().count() && !text.contains(is_odd)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_charset_is_found_and_round_trips() {
        let cases = [
            (UTF_8, false, "完成"),
            (UTF_8, true, "完成\r\n"),
            (GBK, false, "错误"),
            (GBK, false, "// 库存上限\nint cap = 8;"),
            (GB18030, false, "库存😀"),
            (GBK, false, "你好"),
            (GBK, false, "返回结果\n"),
            (encoding_rs::SHIFT_JIS, false, "# 設定ファイルを読み込みます\nport = 80\n"),
            (encoding_rs::BIG5, false, "# 讀取使用者名稱\n"),
            (encoding_rs::EUC_KR, false, "# 사용자 이름을 설정 파일에서 읽는다\n"),
            (UTF_16LE, true, "库存 a\r\n"),
            (UTF_16BE, true, "库存"),
            (UTF_16LE, false, "错误 error\n"),
            (encoding_rs::WINDOWS_1252, false, "un café, s'il vous plaît. Voilà\n"),
        ];
        for (encoding, bom, text) in cases {
            let charset = Charset { encoding, bom };
            let bytes = charset.encode(text).unwrap();
            assert_eq!(Charset::detect(&bytes), Some(charset), "{text}");
            assert_eq!(decode(&bytes), text);
        }
    }

    #[test]
    fn binary_data_and_unfit_characters_are_named() {
        assert_eq!(Charset::detect(b"\x7fELF\x02\x01\x01\0\0\0\0\0"), None);
        assert_eq!(Charset { encoding: GBK, bom: false }.encode("好😀"), Err('😀'));
    }
}
