//! Splitting Chinese, English and identifiers into the words that a search matches.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{LazyLock, OnceLock};

use jieba_rs::Jieba;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

use super::is_han;

/// Longer runs of letters are hashes or encoded data, which nobody searches by word.
const MAX_WORD_BYTES: usize = 80;

/// `go`, `make` and `just` are missing on purpose: they name tools.
const STOP_WORDS: &str = "a about also am an and any are aren as at be been being but by can could d did didn do does \
    doesn don for from had has have he her here him his how i if in into is isn it its let ll m may me might must my \
    no not of on or our please re s shall she should so some t than that the their them then there these they this \
    those to too us use used uses using ve very was we were what when where which who whom whose why will with would \
    you your \
    的 地 得 了 着 过 是 在 和 与 及 或 也 都 就 还 又 把 被 给 让 对 从 到 向 为 以 于 而 但 吗 呢 吧 啊 呀 嘛 哦 我 你 您 他 \
    她 它 这 那 哪 个 些 之 其 请 帮 用 有 要 会 能 不 没 很 再 先 上 下 中 里 前 后 时 一 来 去 做 看 说 想 好 我们 你们 \
    他们 它们 咱们 这个 那个 哪个 这些 那些 哪些 这里 那里 哪里 哪儿 这样 那样 什么 怎么 怎样 怎么样 如何 为什么 多少 一个 \
    一下 一些 可以 能够 应该 需要 使用 进行 以及 或者 还是 但是 而且 因为 所以 如果 然后 已经 没有 不是 不要 就是 是否 \
    请问 帮忙 看看 现在 时候 关于";

static STOPS: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split_whitespace().collect());
static JIEBA: OnceLock<Jieba> = OnceLock::new();

/// The content words of `text` in order, with repeats. An identifier gives its parts and then itself:
/// `parseHttpHeader` and `parse_http_header` give the same four terms.
pub fn terms(text: &str) -> Vec<String> {
    let text = if text.is_ascii() { Cow::Borrowed(text) } else { Cow::Owned(text.nfkc().collect()) };
    let mut found = Vec::new();
    let mut rest = text.as_ref();
    while let Some(start) = rest.find(char::is_alphanumeric) {
        rest = rest.split_at(start).1;
        let han = rest.starts_with(is_han);
        let ends_run = |c: char| is_han(c) != han || !(c.is_alphanumeric() || c == '_');
        let (run, after) = rest.split_at(rest.find(ends_run).unwrap_or(rest.len()));
        if han {
            let words = JIEBA.get_or_init(Jieba::new).cut_for_search(run, true);
            found.extend(words.iter().filter(|token| !STOPS.contains(token.word)).map(|token| token.word.to_string()));
        } else if let Some(sign) = ["++", "#"].iter().find(|sign| after.starts_with(**sign) && is_language(run)) {
            found.push(run.to_lowercase() + sign);
        } else if run.len() <= MAX_WORD_BYTES {
            push_identifier(run, &mut found);
        }
        rest = after;
    }
    found
}

/// Whether any text so far has needed Jieba's dictionary.
#[cfg(feature = "bench")]
pub fn dictionary_is_loaded() -> bool {
    JIEBA.get().is_some()
}

/// The letter of `C++`, `C#` or `F#`.
fn is_language(word: &str) -> bool {
    matches!(word, "c" | "C" | "f" | "F")
}

fn push_identifier(identifier: &str, found: &mut Vec<String>) {
    let parts = parts_of(identifier);
    if parts.len() > 1 {
        found.extend(parts.iter().filter(|part| part.len() > 1).filter_map(|part| stem(part)));
    }
    found.extend(stem(&parts.concat()));
}

/// Splits at underscores, where digits start or end, and where a capital starts a word.
fn parts_of(identifier: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for mut piece in identifier.split('_').filter(|piece| !piece.is_empty()) {
        while let Some(at) = first_boundary(piece) {
            let (part, rest) = piece.split_at(at);
            parts.push(part);
            piece = rest;
        }
        parts.push(piece);
    }
    parts
}

fn first_boundary(piece: &str) -> Option<usize> {
    let mut chars = piece.char_indices().peekable();
    let (_, mut before) = chars.next()?;
    while let Some((at, c)) = chars.next() {
        let lower_follows = chars.peek().is_some_and(|(_, next)| next.is_lowercase());
        if before.is_numeric() != c.is_numeric() || (c.is_uppercase() && (before.is_lowercase() || lower_follows)) {
            return Some(at);
        }
        before = c;
    }
    None
}

fn stem(word: &str) -> Option<String> {
    let word = word.to_lowercase();
    if STOPS.contains(word.as_str()) {
        return None;
    }
    let has_ending = word.len() > 3 && word.bytes().all(|byte| byte.is_ascii_lowercase());
    Some(if has_ending { Stemmer::create(Algorithm::English).stem(&word).into_owned() } else { word })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_give_their_parts_and_themselves() {
        assert_eq!(terms("parseHTTPHeader"), ["pars", "http", "header", "parsehttphead"]);
        assert_eq!(terms("__parse_http_header"), terms("ParseHttpHeader"));
        assert_eq!(terms("java17"), ["java", "17", "java17"]);
        assert!(terms("IntelliJ").contains(&terms("intellij")[0]));
    }

    #[test]
    fn english_is_stemmed_and_loses_its_stop_words() {
        assert_eq!(terms("How are the tests running?"), terms("test runs"));
        assert_eq!(terms("Builds use just, C++ and C#"), ["build", "just", "c++", "c#"]);
    }

    #[test]
    fn chinese_is_cut_into_words_and_at_script_changes() {
        let found = terms("上线前先跑ｐｙｔｅｓｔ回归的数据库");
        for word in ["上线", "pytest", "回归", "数据", "数据库"] {
            assert!(found.contains(&word.to_string()), "{word} is not in {found:?}");
        }
        assert!(!found.contains(&"的".to_string()));
    }
}
