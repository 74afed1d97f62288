//! Keeping the markup of a call off the screen while a reply streams.

use super::forms::OPENERS;
use super::{first_opener, is_name_char, leading_tag};

/// Passes text on as it comes, up to the first place where a call may begin.
#[derive(Default)]
pub struct MarkupFilter {
    text: String,
    /// How many bytes of `text` have been passed on.
    shown: usize,
    is_holding: bool,
}

impl MarkupFilter {
    /// Returns the text that can be shown now.
    pub fn push(&mut self, piece: &str) -> &str {
        self.text.push_str(piece);
        let from = self.shown;
        if self.is_holding || (from == 0 && may_be_all_call(&self.text)) {
            return "";
        }
        let opener = first_opener(&self.text, from);
        self.is_holding = opener.is_some();
        self.shown = opener.unwrap_or_else(|| self.start_of_unfinished_opener());
        self.text.get(from..self.shown).unwrap_or_default()
    }

    /// The text that has been passed on.
    pub fn shown(&self) -> &str {
        self.text.split_at(self.shown).0
    }

    /// The text that is still held back, without the `markup` at its end.
    pub fn held(&self, markup: &str) -> &str {
        self.text.split_at(self.shown).1.strip_suffix(markup).unwrap_or_default()
    }

    fn start_of_unfinished_opener(&self) -> usize {
        let mut starts = self.text.split_at(self.shown).1.match_indices(['<', ']']).map(|(at, _)| self.shown + at);
        let is_unfinished = |at: &usize| OPENERS.iter().any(|opener| opener.starts_with(self.text.split_at(*at).1));
        starts.find(is_unfinished).unwrap_or(self.text.len())
    }
}

/// Whether a reply that starts like this may turn out to be nothing but JSON or fenced markup.
fn may_be_all_call(text: &str) -> bool {
    let text = text.trim_start();
    let (inside, is_fenced) = match text.strip_prefix("```") {
        Some(rest) => (rest.trim_start_matches(is_name_char).trim_start(), true),
        None => (text, false),
    };
    let in_tag = leading_tag(inside).map_or(inside, |(_, rest)| rest.trim_start());
    let in_list = in_tag.strip_prefix('[').unwrap_or(in_tag).trim_start();
    "```".starts_with(text)
        || inside.strip_prefix('<').is_some_and(|name| name.chars().all(is_name_char))
        || in_list.is_empty()
        || in_list.starts_with('{')
        || (is_fenced && OPENERS.iter().any(|opener| opener.starts_with(inside) || inside.starts_with(opener)))
}
