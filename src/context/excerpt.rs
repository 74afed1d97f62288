//! Shortening a message of the user's without changing a word of what is kept.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::fit::chars_within;
use crate::text::{estimate_tokens, head, tail};

/// Stands where words were left out.
pub const GAP: &str = "[…]";
/// How far a sentence reaches on each side of a hit, in characters, in text that has no full stops.
const REACH: usize = 120;

const FORBIDDING: &str = concat!(
    r"不要|不准|不许|不能|不得|不可|不允许|不用|别[改动碰用删写加提跑再把]|禁止|严禁|勿|",
    r"(?i-u:\b(never|do not|don't|dont|must not|mustn't|forbid\w*|avoid|no (commit|push|new|more)\w*)\b)|on’t"
);
const REQUIRING: &str = concat!(
    r"必须|务必|一定要|一律|始终|总是|统一|只[改用能准许在动要]|仅|记住|保持|以后|",
    r"(?i-u:\b(must|always|only|keep|remember|make sure|from now on|instead of|rule|constraint)\b)|约束|规则"
);

static PROHIBITION: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(FORBIDDING).ok());
static REQUIREMENT: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(REQUIRING).ok());

static ORDER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(&format!(r"(^|[。！；：\n]|[.!:] )(请|千万|绝对|永远|(?i-u:please ))?({FORBIDDING}|{REQUIRING})")).ok()
});

/// How much a text is worded like a rule. It orders only what the model has not quoted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cue {
    None,
    Requires,
    Forbids,
    /// A sentence opens with the cue word, as an order does and "I don't know" does not.
    Orders,
}

/// The strongest sign in `text` that it is worded as a rule.
pub fn cue_in(text: &str) -> Cue {
    let cues = [(&ORDER, Cue::Orders), (&PROHIBITION, Cue::Forbids), (&REQUIREMENT, Cue::Requires)];
    cues.into_iter().find(|(pattern, _)| hits(pattern, text).next().is_some()).map_or(Cue::None, |(_, cue)| cue)
}

/// The start and end of a long paste, where people put their request, its `recorded` constraints, and what else
/// is worded as a rule.
pub fn ends_and_rules(text: &str, recorded: &[&str], tokens: u64) -> String {
    let rules = rule_ranges(text, recorded, tokens / 3);
    let used = estimate_tokens(&join(text, rules.clone()));
    let half = tokens.saturating_sub(used + 4) / 2;
    let chars = half as usize * 4;
    let (start, end) = (head(text, chars), tail(text, chars));
    let (start, end) = (head(start, chars_within(start, half)), tail(end, chars_within(end, half)));
    join(text, rules.into_iter().chain([0..start.len(), text.len() - end.len()..text.len()]).collect())
}

/// All of the `recorded` constraints, and up to `cue_tokens` of sentences that are worded as a rule.
pub fn rules_only(text: &str, recorded: &[&str], cue_tokens: u64) -> String {
    join(text, rule_ranges(text, recorded, cue_tokens))
}

/// The whole sentence around `quote`, since half of one can say the opposite.
pub fn sentence_with<'a>(text: &'a str, quote: &str) -> Option<&'a str> {
    let at = text.find(quote)?;
    text.get(sentence_around(text, at..at + quote.len())).map(str::trim)
}

/// `text` with a gap in place of `sentence`.
pub fn without(text: &str, sentence: &str) -> String {
    let Some(at) = text.find(sentence) else { return text.into() };
    let pieces = [text.split_at(at).0, text.split_at(at + sentence.len()).1];
    let pieces = pieces.map(|piece| piece.trim().trim_start_matches(GAP).trim_end_matches(GAP).trim());
    pieces.into_iter().filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(&format!("\n{GAP}\n"))
}

fn rule_ranges(text: &str, recorded: &[&str], cue_tokens: u64) -> Vec<Range<usize>> {
    let mut ranges = sentences(text, hits(&PROHIBITION, text).chain(hits(&REQUIREMENT, text)), cue_tokens);
    ranges.extend(recorded.iter().filter_map(|sentence| text.find(sentence).map(|at| at..at + sentence.len())));
    ranges
}

fn hits<'a>(pattern: &'a Option<Regex>, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    pattern.iter().flat_map(move |pattern| pattern.find_iter(text).map(|found| found.range()))
}

/// The different sentences around `hits`, the earlier hits first, as many as `tokens` allows.
fn sentences(text: &str, hits: impl Iterator<Item = Range<usize>>, mut tokens: u64) -> Vec<Range<usize>> {
    let mut kept: Vec<Range<usize>> = Vec::new();
    for range in hits.take(2000).map(|hit| sentence_around(text, hit)) {
        let sentence = text.get(range.clone());
        let size = estimate_tokens(sentence.unwrap_or_default()) + 2;
        if size <= tokens && kept.iter().all(|known| text.get(known.clone()) != sentence) {
            tokens -= size;
            kept.push(range);
        }
    }
    kept
}

fn sentence_around(text: &str, hit: Range<usize>) -> Range<usize> {
    let ends = |window: &str, offset: usize| -> Vec<usize> {
        let is_end = |at: usize, c: char| {
            "。！？；\n".contains(c) || (".!?".contains(c) && text.split_at(offset + at + 1).1.starts_with(' '))
        };
        window.char_indices().filter(|(at, c)| is_end(*at, *c)).map(|(at, c)| offset + at + c.len_utf8()).collect()
    };
    let last_char = hit.end - tail(text.split_at(hit.end).0, 1).len();
    let before = tail(text.split_at(hit.start).0, REACH);
    let after = head(text.split_at(last_char).1, REACH);
    let earliest = hit.start - before.len();
    let start = ends(before, earliest).last().copied().unwrap_or(earliest);
    start..ends(after, last_char).first().copied().unwrap_or(last_char + after.len())
}

fn join(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_by_key(|range| range.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match merged.last_mut() {
            Some(last) if text.get(last.end..range.start).is_none_or(|between| between.trim().is_empty()) => {
                last.end = last.end.max(range.end);
            }
            _ => merged.push(range),
        }
    }
    let pieces = merged.into_iter().filter_map(|range| text.get(range)).map(str::trim);
    pieces.filter(|piece| !piece.is_empty() && *piece != GAP).collect::<Vec<_>>().join(&format!("\n{GAP}\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_in_the_middle_of_a_paste_survives() {
        let log = "INFO request served\n".repeat(3000);
        let kept = ends_and_rules(&format!("看这个日志\n{log}不要改 migrations 目录。\n{log}为什么慢？"), &[], 200);
        assert!(kept.starts_with("看这个日志") && kept.ends_with("为什么慢？"), "{kept}");
        assert!(kept.contains("不要改 migrations 目录。") && estimate_tokens(&kept) <= 210, "{kept}");
    }

    #[test]
    fn half_a_sentence_is_widened_and_an_invented_quote_is_ignored() {
        let text = "Hello there. Nobody should touch v1.2 of the API. It rains.";
        assert_eq!(sentence_with(text, "touch v1.2"), Some("Nobody should touch v1.2 of the API."));
        assert_eq!(sentence_with(text, "the user forbids running tests"), None);
        assert_eq!(rules_only("今天天气好。别动 controller，谢谢。再见", &[], 100), "别动 controller，谢谢。");
    }

    #[test]
    fn every_kept_piece_is_the_users_own() {
        let mut random = fastrand::Rng::with_seed(6);
        let parts = ["不要", "码", "。", ". ", "\n", "never ", "must", "é", "😀", " ", "a.b", "!"];
        for _ in 0..300 {
            let text: String = (0..random.usize(..400)).map(|_| parts[random.usize(..parts.len())]).collect();
            for kept in [
                ends_and_rules(&text, &["é "], random.u64(..80)),
                rules_only(&text, &["码😀"], 60),
                without(&text, "a.b"),
            ] {
                assert!(kept.split(GAP).all(|piece| text.contains(piece.trim())), "{kept:?} of {text:?}");
            }
        }
    }
}
