//! Any file's bytes as plain text, with marks that say how to get them back.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use encoding_rs::GB18030;

use crate::i18n::{Message, message};

pub const EXECUTABLE: &str = "executable";
pub const MARKS: &[&str] = &["crlf", "gbk", "no-eol", "base64", EXECUTABLE];

const BASE64_LINE_BYTES: usize = 75;

/// The bytes of the file that a section's body and marks describe. Fails on invalid base64.
pub fn to_bytes(body: &str, marks: &[impl AsRef<str>]) -> Result<Vec<u8>, Message> {
    let has = |wanted| marks.iter().any(|mark| mark.as_ref() == wanted);
    if has("base64") {
        let joined: String = body.split_whitespace().collect();
        return BASE64_STANDARD.decode(joined).map_err(|error| message!("this is not base64 (%{error})", error));
    }
    let text = if has("no-eol") { body.strip_suffix('\n').unwrap_or(body) } else { body };
    let text = if has("crlf") { text.replace('\n', "\r\n") } else { text.into() };
    Ok(if has("gbk") { GB18030.encode(&text).0.into_owned() } else { text.into_bytes() })
}

/// A body and marks from which `to_bytes` gives these bytes back. The body is base64 only if text would not do.
pub fn from_bytes(bytes: &[u8]) -> (String, Vec<&'static str>) {
    let utf8 = std::str::from_utf8(bytes).ok();
    let text = utf8.map_or_else(|| GB18030.decode_without_bom_handling(bytes).0, Into::into);
    let lacks_end = !text.is_empty() && !text.ends_with('\n');
    let needs = [("gbk", utf8.is_none()), ("crlf", text.contains("\r\n")), ("no-eol", lacks_end)];
    let marks: Vec<_> = needs.into_iter().filter_map(|(mark, is_needed)| is_needed.then_some(mark)).collect();
    let body = text.replace("\r\n", "\n") + if lacks_end { "\n" } else { "" };
    if !body.contains(['\0', '\r']) && to_bytes(&body, &marks).is_ok_and(|again| again == bytes) {
        return (body, marks);
    }
    (bytes.chunks(BASE64_LINE_BYTES).map(|line| BASE64_STANDARD.encode(line) + "\n").collect(), vec!["base64"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_and_text_stays_readable() {
        assert_eq!(from_bytes(b"\xd6\xd0\r\nb"), ("中\nb\n".into(), vec!["gbk", "crlf", "no-eol"]));
        let pieces: [&[u8]; 8] = [b"a", b"\n", b"\r\n", b"\r", b"\xd6\xd0", "文".as_bytes(), b"\0", b"\xef\xbb\xbf"];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..3000 {
            let bytes: Vec<u8> =
                (0..random.usize(..6)).filter_map(|_| random.choice(pieces)).flatten().copied().collect();
            let (body, marks) = from_bytes(&bytes);
            assert_eq!(to_bytes(&body, &marks), Ok(bytes));
        }
    }
}
