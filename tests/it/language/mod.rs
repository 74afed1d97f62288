//! Chinese for the user, and English for the model, stored files and scripts.

mod catalogue;
mod choosing;
mod readers;

fn has_han(text: &str) -> bool {
    text.chars().any(|c| ('一'..='鿿').contains(&c))
}

/// Three English words in a row, which no name, flag or command of these tests has.
#[track_caller]
fn assert_no_english_sentence(text: &str) {
    let words = regex::Regex::new(r"\b[A-Za-z][a-z']+ [a-z']+ [a-z']{2,}\b").expect("a valid pattern");
    assert!(!words.is_match(text), "{:?} is English, in:\n{text}", words.find(text).map(|found| found.as_str()));
}
