//! Words that programmers use for the same thing, in Chinese and English.

use std::sync::LazyLock;

use crate::text::words::terms;

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let entries = include_str!("glossary.txt").split(['\n', ';']).filter_map(|entry| entry.split_once(':'));
    entries.map(|(chinese, english)| Entry { chinese, english }).collect()
});

/// The Chinese and English words for one programming concept.
pub struct Entry {
    chinese: &'static str,
    english: &'static str,
}

impl Entry {
    pub fn chinese(&self) -> impl Iterator<Item = &'static str> {
        self.chinese.split_ascii_whitespace()
    }

    /// Its English words, as terms of the index.
    pub fn english(&self) -> impl Iterator<Item = String> {
        terms(self.english).into_iter()
    }
}

/// The entry that has this Chinese word.
pub fn with_chinese(word: &str) -> Option<&'static Entry> {
    ENTRIES.iter().find(|entry| entry.chinese().any(|known| known == word))
}

/// The entries that have this English term, which must be stemmed as the index's are.
pub fn with_english(term: &str) -> impl Iterator<Item = &'static Entry> {
    // Stemming changes only the end of a word, so few entries need it.
    let start = crate::text::head(term, 3);
    let may_have = move |entry: &Entry| entry.english.split(' ').any(|word| word.starts_with(start));
    ENTRIES.iter().filter(move |entry| may_have(entry) && entry.english().any(|known| known == term))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_chinese_word_has_one_entry_with_a_translation() {
        let mut seen = std::collections::HashSet::new();
        let repeated: Vec<_> = ENTRIES.iter().flat_map(Entry::chinese).filter(|word| !seen.insert(*word)).collect();
        assert_eq!(repeated, [""; 0]);
        assert!(ENTRIES.iter().all(|entry| entry.english().next().is_some() && entry.english.is_ascii()));
    }
}
