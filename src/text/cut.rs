//! Shortening text without splitting a character.

use crate::i18n::{Message, message};

use unicode_segmentation::UnicodeSegmentation;

use super::{printable, width};

/// At most the first `chars` characters.
pub fn head(text: &str, chars: usize) -> &str {
    let end = text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at);
    text.split_at(end).0
}

/// At most the last `chars` characters.
pub fn tail(text: &str, chars: usize) -> &str {
    let start = text.char_indices().rev().take(chars).last().map_or(text.len(), |(at, _)| at);
    text.split_at(start).1
}

/// The head and the tail, `chars` in all, with a line that counts what was left out.
pub fn head_and_tail(text: &str, chars: usize) -> String {
    let total = text.chars().count();
    if total <= chars {
        return text.to_string();
    }
    format!("{}\n{}\n{}", head(text, chars / 2), gap_of(total - chars), tail(text, chars - chars / 2))
}

/// One printable line of at most `columns`, ending in `…` if it was cut.
pub fn one_line(text: &str, columns: usize) -> String {
    let enough = head(text.trim(), columns.saturating_mul(8));
    let line = printable(&enough.split_whitespace().collect::<Vec<_>>().join(" "));
    if width(&line) <= columns && enough.len() == text.trim().len() {
        return line;
    }
    let mut used = 1;
    let kept = line.graphemes(true).take_while(|grapheme| {
        used += width(grapheme);
        used <= columns
    });
    kept.chain(["…"]).collect()
}

/// The first word, and the rest without the spaces around it.
pub fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

/// The words of `text`, with quotes read as a shell reads them. A text with a stray quote, or with one of the
/// `literal` characters that a shell would swallow, is only split at its spaces.
pub fn shell_words(text: &str, literal: &[char]) -> Vec<String> {
    match shlex::split(&super::input_method::with_ascii_quotes(text)) {
        Some(words) if !text.contains(literal) => words,
        _ => text.split_whitespace().map(String::from).collect(),
    }
}

/// What the innermost cause of an error says. The outer ones may quote an address with a key in it.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// The line that stands for this many characters that were cut out.
pub fn gap_of(number: usize) -> Message {
    message!("[… %{number} characters left out …]", number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_han_characters() {
        for prefix in ["", "a", "ab"] {
            let text = format!("{prefix}{}", "码".repeat(30_000));
            assert_eq!(head(&text, 101).chars().count(), 101);
            assert_eq!(tail(&text, 2), "码码");
            assert!(head_and_tail(&text, 100).contains(&format!("{} characters", 29_900 + prefix.len())));
            assert!(matches!(width(&one_line(&text, 41)), 40 | 41));
        }
        assert_eq!(tail("abc", 0), "");
    }
}
