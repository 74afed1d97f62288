//! Reasoning that comes inside the text, as a leading `<think>` block.

use crate::provider::text_calls::{is_in_code, may_be_inside_a_call};

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

/// Separates a leading `<think>` block from the answer while text streams.
#[derive(Default)]
pub struct ThinkBlock {
    place: Place,
    /// What may yet turn out to be a tag.
    held: String,
    /// The block as it came, with its tags and the white space around it.
    pub original: String,
}

#[derive(Default, PartialEq)]
enum Place {
    #[default]
    Before,
    Inside,
    JustAfter,
    Text,
}

/// A piece of streamed text, divided into reasoning and answer.
#[derive(Default)]
pub struct Split {
    pub reasoning: String,
    pub text: String,
}

impl ThinkBlock {
    /// Divides the next piece. What may be the start of a tag is held back.
    pub fn push(&mut self, piece: &str) -> Split {
        let joined = std::mem::take(&mut self.held) + piece;
        let mut rest = joined.as_str();
        let mut split = Split::default();
        if self.place == Place::Before {
            match rest.trim_start().strip_prefix(OPEN) {
                Some(inside) => rest = self.pass(rest, inside, Place::Inside),
                None if OPEN.starts_with(rest.trim_start()) && rest.len() < 100 => self.held = rest.into(),
                None => self.place = Place::Text,
            }
        }
        if self.place == Place::Inside {
            if let Some((inside, after)) = rest.split_once(CLOSE) {
                split.reasoning = inside.into();
                rest = self.pass(rest, after, Place::JustAfter);
            } else {
                let tag_start = rest.rfind('<').filter(|at| CLOSE.starts_with(rest.split_at(*at).1));
                let (inside, held) = rest.split_at(tag_start.unwrap_or(rest.len()));
                (split.reasoning, self.held) = (inside.into(), held.into());
                self.original.push_str(inside);
            }
        }
        if self.place == Place::JustAfter {
            let text = rest.trim_start();
            rest = self.pass(rest, text, if text.is_empty() { Place::JustAfter } else { Place::Text });
        }
        if self.place == Place::Text {
            split.text = rest.into();
        }
        split
    }

    /// Returns what is still held back when the stream ends.
    pub fn finish(&mut self) -> Split {
        let held = std::mem::take(&mut self.held);
        if self.place == Place::Inside {
            self.original.push_str(&held);
            return Split { reasoning: held, ..Split::default() };
        }
        Split { text: held, ..Split::default() }
    }

    /// Moves on to `rest`, the end of `text`. What lies before it belongs to the block.
    fn pass<'a>(&mut self, text: &str, rest: &'a str, place: Place) -> &'a str {
        self.original.push_str(text.split_at(text.len() - rest.len()).0);
        self.place = place;
        rest
    }
}

/// The inside of stored reasoning, if it came as a block.
pub fn inside_block(reasoning: &str) -> Option<&str> {
    reasoning.trim().strip_prefix(OPEN).map(|inside| inside.trim_end_matches(CLOSE))
}

/// The reasoning and the answer of a text with no opening tag. Some chat templates put that tag in the prompt.
pub fn split_at_lone_close(text: &str) -> Option<(&str, &str)> {
    let (before, after) = text.split_once(CLOSE)?;
    let is_amid_words = before.ends_with([' ', '"', '\'', '“']) && !after.is_empty() && !after.starts_with('\n');
    let is_mentioned = is_amid_words || before.contains(OPEN) || is_in_code(before) || may_be_inside_a_call(before);
    (!is_mentioned).then(|| (before.trim(), after.trim_start()))
}
