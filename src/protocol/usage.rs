//! Tokens and what they cost.

use serde::{Deserialize, Serialize};

use crate::i18n::tr;

/// The token counts of one model request, or the sums of several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// All input, the cached part included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cached_tokens: u64,
    /// The part of the input that was written to the cache.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cache_write_tokens: u64,
}

fn is_zero(tokens: &u64) -> bool {
    *tokens == 0
}

/// Usage with its price. Vendors bill in two currencies, and a conversation can switch vendors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spend {
    pub usage: Usage,
    pub cny: f64,
    pub usd: f64,
    /// Some of the usage has no known price.
    pub unpriced: bool,
}

impl Spend {
    /// Adds `other`'s tokens and money. The sum is `unpriced` if either part is.
    pub fn add(&mut self, other: &Self) {
        let (sum, more) = (&mut self.usage, other.usage);
        sum.input_tokens = sum.input_tokens.saturating_add(more.input_tokens);
        sum.output_tokens = sum.output_tokens.saturating_add(more.output_tokens);
        sum.cached_tokens = sum.cached_tokens.saturating_add(more.cached_tokens);
        sum.cache_write_tokens = sum.cache_write_tokens.saturating_add(more.cache_write_tokens);
        self.cny += other.cny;
        self.usd += other.usd;
        self.unpriced |= other.unpriced;
    }

    /// The money as a user reads it, such as `¥0.0120` or `unknown`.
    pub fn money(&self) -> String {
        let mut parts: Vec<String> = [("¥", self.cny), ("$", self.usd)]
            .iter()
            .filter(|(_, amount)| *amount > 0.0)
            .map(|(sign, amount)| format!("{sign}{amount:.4}"))
            .collect();
        if self.unpriced {
            parts.push(tr!("unknown").into());
        }
        if parts.is_empty() { "0".into() } else { parts.join(" + ") }
    }
}
