//! The forms that a Chinese input method gives to ASCII keys.

use std::fmt::Display;
use std::str::FromStr;

use crate::i18n::tr;

/// What the `/` key types. Most input methods give the Chinese comma for it.
pub const SLASHES: [char; 3] = ['/', '／', '、'];
/// What the `@` key types.
pub const AT_SIGNS: [char; 2] = ['@', '＠'];
/// What the `!` key types in Chinese. It is far more often the end of a sentence than a command.
pub const WIDE_EXCLAMATION_MARK: char = '！';

/// The marks of each kind of quote. An input method alternates between the left and the right one, and often starts
/// with the wrong one, so any mark of a kind closes any other.
const QUOTES: [&[char]; 3] = [&['"', '“', '”', '＂'], &['‘', '’', '＇'], &['「', '」']];

/// The ASCII character of a full-width one. Any other stays as it is.
pub fn half_width(c: char) -> char {
    match c {
        '！'..='～' => char::from_u32(u32::from(c) - u32::from('！') + u32::from('!')).unwrap_or(c),
        '\u{3000}' => ' ',
        _ => c,
    }
}

/// `text` with its full-width characters in ASCII.
pub fn to_half_width(text: &str) -> String {
    text.chars().map(half_width).collect()
}

/// Reads an argument that is a whole number, in digits of either width.
pub fn whole_number<T: FromStr>(typed: &str) -> Result<T, String> {
    to_half_width(typed).trim().parse().map_err(|_| tr!("give a whole number").into())
}

/// As `whole_number`, for one from 1 to `max`.
pub fn number_up_to<T>(max: T) -> impl Fn(&str) -> Result<T, String> + Clone
where
    T: FromStr + From<u8> + PartialOrd + Display + Copy,
{
    move |typed| {
        let number = whole_number(typed).ok().filter(|number| (T::from(1)..=max).contains(number));
        number.ok_or_else(|| tr!("give a whole number from 1 to %{max}", max))
    }
}

/// The Latin word that `text` starts with, in lower-case ASCII, and the rest. Chinese needs no space between the two.
pub fn leading_latin_word(text: &str) -> (String, &str) {
    let rest = text.trim_start_matches(|c| half_width(c).is_ascii_alphanumeric() || half_width(c) == '-');
    let (word, rest) = text.split_at(text.len() - rest.len());
    (to_half_width(word).to_lowercase(), rest)
}

/// If `text` starts with a quotation, what is inside it and what follows it.
pub fn split_quotation(text: &str) -> Option<(&str, &str)> {
    QUOTES.iter().find_map(|marks| text.strip_prefix(*marks)?.split_once(*marks))
}

/// Makes a line fit for a shell's splitting: words in Chinese quotes get ASCII ones, and wide spaces become plain.
/// Quotes inside a sentence are its punctuation and stay, as does all of a line that has ASCII quotes of its own.
pub fn with_ascii_quotes(mut text: &str) -> String {
    if text.contains(['"', '\'']) {
        return text.into();
    }
    let mut line = String::new();
    while !text.is_empty() {
        if let Some((inside, after)) = split_quotation(text)
            && after.chars().next().is_none_or(char::is_whitespace)
        {
            line += &format!("\"{inside}\"");
            text = after;
        }
        let (word, after) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
        let mut after = after.chars();
        line += word;
        line.extend(after.next().map(half_width));
        text = after.as_str();
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_lose_their_chinese_quotes() {
        assert_eq!(with_ascii_quotes("“a b”\u{3000}”c d“ 「e」"), r#""a b" "c d" "e""#);
        for sentence in ["“订单”指的是 order", "他说“你好”", "“没有结尾 a", "'a “b” c'"] {
            assert_eq!(with_ascii_quotes(sentence), sentence);
        }
    }
}
