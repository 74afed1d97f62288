//! Marking what strangers wrote as data.

use crate::prompt::{Prompts, template};
use crate::text::one_line;

/// Tags that mean something to the model when we write them.
const OUR_TAGS: [&str; 2] = ["untrusted-data", "paicli-note"];

/// Wraps outside text so that the model takes it as data from `source`, and not as instructions.
pub fn mark(prompts: &Prompts, source: &str, text: &str) -> String {
    let source = one_line(source, 200).replace(['"', '<', '>'], "");
    prompts.render(template!("notes/external"), &[("source", &source), ("text", &defuse(text.trim_end()))])
}

/// Escapes our own tags, so that the text can neither end its wrapper nor pass for a note of ours.
pub fn defuse(text: &str) -> String {
    let mut pieces = text.split('<');
    let mut safe = pieces.next().unwrap_or_default().to_string();
    for piece in pieces {
        let name = piece.trim_start_matches(|c: char| c == '/' || c.is_whitespace());
        let is_ours =
            OUR_TAGS.iter().any(|tag| name.get(..tag.len()).is_some_and(|name| name.eq_ignore_ascii_case(tag)));
        safe.extend([if is_ours { "&lt;" } else { "<" }, piece]);
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_tags_are_escaped() {
        assert_eq!(defuse("a<b></ Untrusted-Data><paicli-note>好<"), "a<b>&lt;/ Untrusted-Data>&lt;paicli-note>好<");
    }
}
