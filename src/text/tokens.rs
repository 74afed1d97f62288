//! Numbers of tokens: an estimate that needs no vocabulary, and reading one that is written out.

/// Whether `c` is a Chinese character. Punctuation, kana and Hangul are not.
pub fn is_han(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// Estimates the tokens of `text`: its Han characters / 1.5, plus the others / 4.
pub fn estimate_tokens(text: &str) -> u64 {
    let twelfths: u64 = text.chars().map(|c| if is_han(c) { 8 } else { 3 }).sum();
    twelfths.div_ceil(12)
}

/// Reads a number of tokens as people write it, such as `32,768`, `128k` or `1M`.
pub fn parse_token_count(text: &str) -> Option<u64> {
    text.to_lowercase().replace(['_', ','], "").replace('k', "000").replace('m', "000000").parse().ok()
}
