//! An inverted index with BM25 over the facts that can be recalled.

use std::collections::{BTreeSet, HashMap};

use super::wording::Wording;
use crate::text::words::terms;
use crate::text::{estimate_tokens, head, is_han, tail};

const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;
/// Of a long message, this many characters at each end are the query.
const QUERY_END_CHARS: usize = 2000;
/// More facts than this that differ only in numbers are a list, not one fact's history.
const MAX_REVISIONS: usize = 8;

/// A BM25 index over the texts of facts. It knows a fact by its position in the list that it was built from.
pub struct Index {
    contents: Vec<String>,
    /// For each term, the facts that have it, and how often.
    postings: HashMap<String, Vec<(u32, u32)>>,
    /// Relative to the mean.
    lengths: Vec<f64>,
    /// The facts with each skeleton.
    families: HashMap<String, Vec<usize>>,
    /// Han text is indexed only once a query has some, since that loads Jieba's dictionary.
    han_indexed: bool,
    has_han: bool,
}

/// How well a fact fits a query.
#[derive(Clone, Copy, Default)]
pub struct Match {
    /// The fact's place in the index.
    pub at: usize,
    pub score: f64,
    /// How many content words the two share.
    pub shared_words: usize,
    /// How many facts have the rarest of those words.
    pub rarest_word_facts: usize,
    /// The query has no other word.
    pub is_whole_query: bool,
}

impl Index {
    /// Indexes `contents`. Han text is left out unless `index_han` is set, since it loads Jieba's dictionary.
    pub fn new(contents: Vec<String>, index_han: bool) -> Self {
        let mut postings = HashMap::<_, Vec<(u32, u32)>>::new();
        let mut families = HashMap::<_, Vec<_>>::new();
        let mut lengths = Vec::new();
        for (at, content) in contents.iter().enumerate() {
            for term in words_of(content, index_han) {
                let facts = postings.entry(term).or_default();
                match facts.last_mut().filter(|(fact, _)| *fact == at as u32) {
                    Some((_, frequency)) => *frequency += 1,
                    None => facts.push((at as u32, 1)),
                }
            }
            // By the skeleton, so that a fact and its revision score alike.
            let skeleton = Wording::of(content).skeleton;
            lengths.push(estimate_tokens(&skeleton).max(1) as f64);
            families.entry(skeleton).or_default().push(at);
        }
        let mean = lengths.iter().sum::<f64>() / lengths.len() as f64;
        for length in &mut lengths {
            *length /= mean;
        }
        families.retain(|_, members| (2..=MAX_REVISIONS).contains(&members.len()));
        let has_han = contents.iter().any(|content| content.contains(is_han));
        Self { contents, postings, lengths, families, han_indexed: index_han && has_han, has_han }
    }

    /// Whether it was built from exactly these texts, in this order.
    pub fn is_of<'a>(&self, contents: impl Iterator<Item = &'a String>) -> bool {
        self.contents.iter().eq(contents)
    }

    /// Builds the index again with its Han text, if it has any that was left out.
    pub fn index_han(&mut self) {
        if self.has_han && !self.han_indexed {
            *self = Self::new(std::mem::take(&mut self.contents), true);
        }
    }

    /// Each fact that shares a content word with `query`.
    pub fn matches(&mut self, query: &str) -> Vec<Match> {
        let query = format!("{}\n{}", head(query, QUERY_END_CHARS), tail(query, QUERY_END_CHARS));
        if query.contains(is_han) {
            self.index_han();
        }
        let words: BTreeSet<_> = words_of(&query, self.han_indexed).into_iter().collect();
        let unmatched = |at| Match { at, rarest_word_facts: usize::MAX, ..Match::default() };
        let mut matches: Vec<_> = (0..self.contents.len()).map(unmatched).collect();
        for (word, facts) in words.iter().filter_map(|word| Some((word, self.postings.get(word)?))) {
            // This form stays above zero, so a word counts however common it is.
            let rarity = (1.0 + ((self.contents.len() - facts.len()) as f64 + 0.5) / (facts.len() as f64 + 0.5)).ln();
            // A lone digit, as in a numbered list, ranks a fact but does not make it relevant.
            let is_content = words.len() == 1 || word.parse::<u8>().is_err() || word.len() > 1;
            for (fact, frequency) in facts.iter().map(|(fact, frequency)| (*fact as usize, f64::from(*frequency))) {
                let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * self.lengths[fact]);
                let found = &mut matches[fact];
                found.score += rarity * frequency * (SATURATION + 1.0) / (frequency + damping);
                if is_content {
                    found.shared_words += 1;
                    found.rarest_word_facts = found.rarest_word_facts.min(facts.len());
                    found.is_whole_query = found.shared_words == words.len();
                }
            }
        }
        matches.retain(|found| found.shared_words > 0);
        matches
    }

    /// The facts that differ from this one only in a number or a negation.
    pub fn revisions(&self, fact: usize) -> Vec<usize> {
        let wording = Wording::of(&self.contents[fact]);
        let family = self.families.get(&wording.skeleton).into_iter().flatten().copied();
        family.filter(|other| Wording::of(&self.contents[*other]).revises(&wording)).collect()
    }
}

fn words_of(text: &str, with_han: bool) -> Vec<String> {
    if with_han || text.is_ascii() { terms(text) } else { terms(&text.replace(is_han, " ")) }
}
