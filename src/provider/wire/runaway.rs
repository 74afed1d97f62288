//! Noticing a stream that repeats itself and will not end.

use crate::provider::text_calls::is_in_code;

/// A stream is looked at each time that it has grown by this much.
const CHECK_EVERY_BYTES: usize = 1024;
/// The longest passage that is recognised when it repeats.
const MAX_PERIOD_BYTES: usize = 4096;
const PROBE_BYTES: usize = 64;
const MIN_REPEATS: usize = 12;
/// How much repetition is a runaway. Data may honestly repeat, so it gets more room than prose.
const PROSE_BYTES: usize = 8 << 10;
const DATA_BYTES: usize = 256 << 10;

/// What a strand of a reply holds.
#[derive(Clone, Copy, PartialEq)]
pub enum StreamPart {
    Reasoning,
    Answer,
    Arguments,
}

/// Whether `text`, which has just grown by `added` bytes, ends in one passage repeated many times.
pub fn has_run_away(text: &str, added: usize, strand: StreamPart) -> bool {
    if text.len() < PROSE_BYTES
        || text.len().saturating_sub(added) / CHECK_EVERY_BYTES == text.len() / CHECK_EVERY_BYTES
    {
        return false;
    }
    let bytes = text.as_bytes();
    let recent = &bytes[bytes.len() - MAX_PERIOD_BYTES - PROBE_BYTES..];
    let probe = &recent[MAX_PERIOD_BYTES..];
    let repeats_over = |period: usize, span: usize| {
        let Some(start) = bytes.len().checked_sub(span.max(period * MIN_REPEATS)) else { return false };
        bytes[start + period..] == bytes[start..bytes.len() - period]
    };
    let mut periods = (1..=MAX_PERIOD_BYTES).filter(|period| recent[MAX_PERIOD_BYTES - period..].starts_with(probe));
    let Some(period) = periods.find(|period| repeats_over(*period, PROSE_BYTES)) else { return false };
    let is_data = match strand {
        StreamPart::Reasoning => false,
        // An answer that came in one piece has already ended, which a runaway does not.
        StreamPart::Answer => {
            added == text.len()
                || is_in_code(text)
                || !is_prose(&String::from_utf8_lossy(&bytes[bytes.len() - period..]))
        }
        StreamPart::Arguments => true,
    };
    !is_data || repeats_over(period, DATA_BYTES)
}

fn is_prose(passage: &str) -> bool {
    let letters = passage.chars().filter(|c| c.is_alphabetic()).count();
    !passage.contains(['|', '\t']) && letters * 5 >= passage.chars().count() * 3
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many pieces are taken before the stream is given up.
    fn stopped_after(pieces: impl Iterator<Item = String>, strand: StreamPart) -> Option<usize> {
        let mut text = String::new();
        pieces.take(3000).position(|piece| {
            text += &piece;
            has_run_away(&text, piece.len(), strand)
        })
    }

    #[test]
    fn a_repeated_sentence_is_stopped_early_and_data_is_not() {
        for sentence in ["Wait, let me check the file again. ", "我再检查一下这个文件。\n"] {
            for strand in [StreamPart::Reasoning, StreamPart::Answer] {
                assert!(stopped_after(std::iter::repeat(sentence.into()), strand).unwrap() < 300);
            }
        }
        assert_eq!(stopped_after((0..).map(|row| format!("Row {row} is fine.\n")), StreamPart::Reasoning), None);
        assert_eq!(stopped_after(std::iter::repeat("| none | none |\n".into()), StreamPart::Answer), None);
        assert_eq!(stopped_after(std::iter::repeat("0,0,0,0\n".into()), StreamPart::Answer), None);
        assert_eq!(stopped_after(std::iter::repeat("the same line\\n".into()), StreamPart::Arguments), None);
        assert!(stopped_after(std::iter::repeat(" ".repeat(200)), StreamPart::Arguments).is_some());
    }
}
