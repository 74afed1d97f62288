//! Fitting text into a budget of tokens.

use crate::text::{estimate_tokens, head_and_tail};

/// The part of a model's window that one kind of text may take.
pub struct WindowShare {
    pub one_in: u64,
    pub max_tokens: u64,
}

impl WindowShare {
    /// The share of a window of this size, in tokens.
    pub fn of(&self, window: u64) -> u64 {
        (window / self.one_in).min(self.max_tokens)
    }
}

/// The head and the tail of `text`, within `tokens` if the mark between them leaves any room.
pub fn fit(text: &str, tokens: u64) -> String {
    let mut chars = chars_within(text, tokens);
    loop {
        let fitted = head_and_tail(text, chars);
        if chars == 0 || estimate_tokens(&fitted) <= tokens {
            return fitted;
        }
        chars = chars * 9 / 10;
    }
}

/// How many characters of `text` make about `tokens`.
pub fn chars_within(text: &str, tokens: u64) -> usize {
    let chars = text.chars().count() as u64;
    let size = estimate_tokens(text).max(1);
    (chars * tokens.min(size) / size) as usize
}

/// The largest cap under which `sizes` add up to at most `budget`: small ones stay whole, and the
/// large ones share the rest evenly.
pub fn fair_cap(sizes: impl IntoIterator<Item = u64>, mut budget: u64) -> u64 {
    let mut sizes: Vec<_> = sizes.into_iter().collect();
    sizes.sort_unstable();
    for (at, size) in sizes.iter().enumerate() {
        let share = budget / (sizes.len() - at) as u64;
        if *size > share {
            return share;
        }
        budget -= size;
    }
    u64::MAX
}

/// Joins `texts` by blank lines, within `budget`.
pub fn fit_all(texts: &[String], budget: u64) -> String {
    let cap = fair_cap(texts.iter().map(|text| estimate_tokens(text) + 1), budget);
    let fitted: Vec<_> = texts.iter().map(|text| fit(text, cap.saturating_sub(1))).collect();
    fit(&fitted.join("\n\n"), budget)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_of_uneven_density_still_fits() {
        let text = format!("{}{}{}", "码".repeat(500), "a".repeat(50_000), "码".repeat(500));
        assert!((150..=200).contains(&estimate_tokens(&fit(&text, 200))));
        assert_eq!(fit("short", 200), "short");
    }

    #[test]
    fn small_parts_stay_whole_and_large_ones_share_the_rest() {
        assert_eq!(fair_cap([10, 500, 900], 210), 100);
        assert_eq!(fair_cap([10, 20], 30), u64::MAX);
    }
}
