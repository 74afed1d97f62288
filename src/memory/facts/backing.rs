//! Whether the user's own words back a fact, which alone makes it theirs.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::screen::{Pattern, has};
use crate::text::words::terms;
use crate::text::{head, is_han, tail};

/// Words that a model adds when it turns what was said into a fact.
const FRAMING: &str =
    "user prefers preference likes wants project always never avoid remember 用户 偏好 喜欢 希望 项目";
/// How many of a fact's words one message must have, in percent.
const MIN_SHARED_PERCENT: usize = 80;
/// Of a long message, this many characters at each end count. The rest is a paste.
const END_CHARS: usize = 2000;

static NEGATION: Pattern = LazyLock::new(|| {
    let english = r"no|not|never|without|cannot|dont|avoid\w*|forbid\w*|dislikes?|instead of|rather than";
    Regex::new(&format!(r"不|没|勿|禁|避免|(^|[^分特区类级识个性])别|n['’]t|(?i-u:\b({english})\b)")).ok()
});
static QUESTION: Pattern = LazyLock::new(|| Regex::new(r"[?？]$|吗[。！!\n]?$|是不是|是否").ok());
static REQUEST_TO_REMEMBER: Pattern =
    LazyLock::new(|| Regex::new(r"记住|记下|记一下|(?i-u:\b(remember|note|save)\b)").ok());

/// The words that carry what a fact says.
pub fn content_words(fact: &str) -> HashSet<String> {
    let framing = terms(&if fact.contains(is_han) { FRAMING.into() } else { FRAMING.replace(is_han, "") });
    // Jieba glues a negation to its verb, as in 不写.
    terms(&fact.replace(['不', '没'], " ")).into_iter().filter(|word| !framing.contains(word)).collect()
}

/// Whether one of the user's `messages` states `fact`: with most of its words, all of its numbers, and the same
/// yes or no. A question states nothing.
pub fn is_backed(fact: &str, messages: &[String]) -> bool {
    let words = content_words(fact);
    let is_negated = has(&NEGATION, fact);
    !words.is_empty() && messages.iter().rev().any(|message| states(message, &words, is_negated))
}

fn states(message: &str, words: &HashSet<String>, is_negated: bool) -> bool {
    let message = format!("{}\n{}", head(message, END_CHARS), tail(message, END_CHARS)).replace(". ", ".\n");
    let mut shared = HashSet::new();
    // Whether each clause that adds a word of the fact is negated.
    let mut negations = Vec::new();
    for sentence in message.split_inclusive(['\n', '。', '！', '？', '!', '?']) {
        if has(&QUESTION, sentence) && !has(&REQUEST_TO_REMEMBER, sentence) {
            continue;
        }
        for clause in sentence.split([',', '，', ';', '；']) {
            let said = terms(clause);
            // Jieba may cut the same characters differently in another sentence.
            let is_said = |word: &&String| said.contains(word) || (word.contains(is_han) && clause.contains(*word));
            let found: Vec<_> = words.iter().filter(is_said).collect();
            if found.iter().any(|word| !shared.contains(word)) {
                negations.push(has(&NEGATION, clause));
            }
            shared.extend(found);
        }
    }
    let has_numbers = words.iter().all(|word| !word.contains(|c: char| c.is_ascii_digit()) || shared.contains(word));
    has_numbers && shared.len() * 100 >= words.len() * MIN_SHARED_PERCENT && negations.contains(&true) == is_negated
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_statement_of_the_same_thing_backs_a_fact() {
        let cases = [
            ("Remember that releases are built with just.", "Releases are built with just", true),
            ("Can you remember that the port is 7001?", "The port is 7001", true),
            ("我习惯用 IntelliJ IDEA", "用户偏好使用 IntelliJ IDEA", true),
            ("记住：提交信息不要写英文", "提交信息不写英文", true),
            ("Use pnpm, not npm", "The user prefers pnpm", true),
            ("Use pnpm, not npm", "The user prefers npm", false),
            ("hello", "The user prefers tabs", false),
            ("We don't deploy on Fridays", "Deploys happen on Fridays", false),
            ("项目不使用 Docker", "项目使用 Docker", false),
            ("Is the database MySQL?", "The database is MySQL", false),
            ("the staging billing API server port is 7001", "The staging billing API server port is 7002", false),
        ];
        for (said, fact, expected) in cases {
            assert_eq!(is_backed(fact, &[said.into()]), expected, "{said} / {fact}");
        }
    }
}
