//! Splitting Chinese, English and identifiers into the words that a search matches.
