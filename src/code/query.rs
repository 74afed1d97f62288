//! Turning a question into the terms to look up.
//!
//! Jieba cuts the files. A Chinese question is cut by the words that Jieba found there, since no other word
//! could match, and so a search never waits for its dictionary.

use unicode_normalization::UnicodeNormalization;

use super::glossary;
use super::index::{spelling, words};
use super::paths::folders_and_name;
use crate::text::is_han;
use crate::text::words::terms;

const MAX_CHARS: usize = 500;
const MAX_HAN_WORD_CHARS: usize = 6;
const TRANSLATION: f32 = 0.9;
const SYNONYM: f32 = 0.5;
/// For two words that code may write as one, such as `log in`.
const JOINED: f32 = 0.5;
/// For the start of a word, which code may use for all of it, such as `config`.
const SHORTENED: f32 = 0.5;
const MIN_PREFIX_BYTES: usize = 4;
/// For a Han character that is in no known word.
const LONE_CHARACTER: f32 = 0.5;

/// One thing that was asked for: the terms that may stand for it, each with how surely it does.
pub type Concept = Vec<(String, f32)>;

/// A question that is only a name, such as `Utils`, `Cart::total` or `cart.rb`.
pub struct Name {
    /// The term of its last part.
    pub term: String,
    pub spelling: u16,
    /// The term of the part before the last.
    pub owner: Option<String>,
    /// The `letters` of its last part, and of all of it.
    last: String,
    whole: String,
}

impl Name {
    fn of(text: &str) -> Option<Self> {
        if text.trim().contains(|c: char| c.is_whitespace() || is_han(c)) {
            return None;
        }
        let mut parts: Vec<_> = words(text).collect();
        let last = parts.pop()?;
        Some(Self {
            term: terms(last).pop().unwrap_or_else(|| last.to_lowercase()),
            spelling: spelling(last),
            owner: parts.pop().and_then(|owner| terms(owner).pop()),
            last: letters(last),
            whole: letters(text),
        })
    }

    /// Whether the file at `path` goes by this name, in any case and with or without its extension.
    pub fn is_of_file(&self, path: &str) -> bool {
        let name = letters(folders_and_name(path).1);
        name == self.last || name == self.whole || letters(path.rsplit('/').next().unwrap_or(path)) == self.whole
    }
}

/// The letters and digits of a name, in lower case.
fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// A question, parsed into the terms to look up and the hints for ranking.
pub struct Query {
    pub name: Option<Name>,
    pub concepts: Vec<Concept>,
    /// The whole terms of the words that are written as code is, or of a word that is the whole question.
    pub identifiers: Vec<String>,
    pub wants_tests: bool,
    pub wants_prose: bool,
}

impl Query {
    /// Parses a question. `is_indexed` says whether any file has a term.
    pub fn new(text: &str, mut is_indexed: impl FnMut(&str) -> bool) -> Self {
        let text: String = text.nfkc().take(MAX_CHARS).collect();
        let latin = text.replace(is_han, " ");
        let latin: Vec<_> = words(&latin).collect();
        let mut concepts: Vec<_> = latin.iter().flat_map(|word| terms(word)).map(english).collect();
        let joined = latin.windows(2).filter_map(|pair| terms(&pair.concat().to_lowercase()).pop());
        concepts.extend(joined.map(|term| vec![(term, JOINED)]));
        for run in text.split(|c| !is_han(c)) {
            concepts.extend(chinese(&run.chars().collect::<Vec<_>>(), &mut is_indexed));
        }
        let name = Name::of(&text);
        concepts.extend(name.iter().map(|name| vec![(name.term.clone(), 1.0)]));
        concepts.sort_by(|a, b| a[0].0.cmp(&b[0].0).then(b[0].1.total_cmp(&a[0].1)));
        concepts.dedup_by(|a, b| a[0].0 == b[0].0);

        let is_code = |word: &&&str| word.contains('_') || terms(word).len() > 1;
        let mut identifiers: Vec<_> = latin.iter().filter(is_code).filter_map(|word| terms(word).pop()).collect();
        identifiers.extend(name.iter().map(|name| name.term.clone()));
        let mentions = |wanted: &[&str]| concepts.iter().any(|concept| wanted.contains(&concept[0].0.as_str()));
        let wants_tests = mentions(&["test", "测试"]);
        let wants_prose = mentions(&["readm", "doc", "guid", "文档"]);
        Self { name, concepts, identifiers, wants_tests, wants_prose }
    }
}

fn english(term: String) -> Concept {
    let mut concept = vec![(term.clone(), 1.0)];
    let end = if term.is_ascii() { term.len() } else { 0 };
    let starts = (MIN_PREFIX_BYTES..end).filter_map(|length| term.get(..length));
    concept.extend(starts.map(|start| (start.into(), SHORTENED)));
    for entry in glossary::with_english(&term) {
        concept.extend(entry.chinese().map(|word| (word.into(), TRANSLATION)));
        concept.extend(entry.english().filter(|other| *other != term).map(|other| (other, SYNONYM)));
    }
    concept
}

/// Every known word in `run`, overlapping or not. Only the longest from left to right are translated.
fn chinese(run: &[char], is_indexed: &mut impl FnMut(&str) -> bool) -> Vec<Concept> {
    let mut concepts = Vec::new();
    let mut translated_to = 0;
    let mut covered_to = 0;
    for start in 0..run.len() {
        for end in (start + 1..=run.len().min(start + MAX_HAN_WORD_CHARS)).rev() {
            let is_lone = end - start == 1;
            if is_lone && start < covered_to {
                continue;
            }
            let word: String = run[start..end].iter().collect();
            let entry = (start >= translated_to).then(|| glossary::with_chinese(&word)).flatten();
            let mut concept = vec![(word.clone(), if is_lone { LONE_CHARACTER } else { 1.0 })];
            if let Some(entry) = entry {
                concept.extend(entry.english().map(|term| (term, TRANSLATION)));
                concept.extend(entry.chinese().filter(|other| *other != word).map(|other| (other.into(), SYNONYM)));
                translated_to = end;
            } else if !is_indexed(&word) {
                continue;
            }
            covered_to = covered_to.max(end);
            concepts.push(concept);
        }
    }
    concepts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asks_for(query: &Query, term: &str) -> bool {
        query.concepts.iter().flatten().any(|(known, _)| known == term)
    }

    #[test]
    fn chinese_is_cut_by_known_words_and_translated() {
        let query = Query::new("鸳鸯锅的数据库在哪里重试ｆｅｔｃｈ", |word| word == "鸳鸯");
        for term in ["鸳鸯", "数据库", "databas", "retri", "fetch"] {
            assert!(asks_for(&query, term), "{term}");
        }
        assert!(!asks_for(&query, "data") && !asks_for(&query, "鸯锅"));
    }

    #[test]
    fn english_reaches_short_forms_joined_words_and_chinese() {
        let query = Query::new("refund configuration after log in", |_| false);
        assert!(["config", "login", "退款"].iter().all(|term| asks_for(&query, term)));
        assert!(query.identifiers.is_empty());
        assert_eq!(Query::new("who calls load_user", |_| false).identifiers, ["loadus"]);
    }
}
