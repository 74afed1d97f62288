//! A sentence of the catalogue, as a pattern that finds its values in a text.

use super::fill;

/// The placeholders that may hold words of ours. All others hold a path, a command or the like, which is never touched.
const NESTING_NAMES: &str = "added advice also aside attempts ban busy cases cause check_address destruction detail \
    done earlier elsewhere error facts failure files fix flaw gap heading held hint hook how how_to_resume instead \
    kept last limits lines listing meaning miss more next obstacle origin other others outcome pages problem quota \
    reason refusal remote rule rules setting skipped source state steps summary tally tasks text transport turns unfit \
    warning way what who why words";
/// A line that starts with a value needs this many words to count as a sentence of ours.
const MIN_UNANCHORED_WORDS: usize = 4;

/// One line of an English sentence, and its translation.
pub struct Pattern {
    /// The text around the placeholders, so there is one more than there are `names`.
    literals: Vec<String>,
    names: Vec<String>,
    translation: String,
    /// A phrase such as `%{a} in %{b}` would match much that is not ours, such as `address in use`. So each
    /// of its values must be one number, path or the like.
    is_weak: bool,
}

impl Pattern {
    /// The patterns of one language's catalogue: the anchored ones by their first character, and then the others.
    pub fn all_of(locale: &str) -> Vec<Self> {
        let mut entries = crate::_rust_i18n_backend().messages_for_locale(locale).unwrap_or_default();
        entries.sort();
        let mut patterns = Vec::new();
        for (english, translation) in &entries {
            for (english, translation) in english.lines().zip(translation.lines()) {
                // A sentence that others follow may end in the space before them.
                let english = if english.ends_with(". ") { english.trim_end() } else { english };
                patterns.extend(Self::new(english, translation));
                // `count` makes its plural from the same entry.
                if english.starts_with("%{number} ") && english.ends_with(char::is_alphabetic) {
                    patterns.extend(Self::new(&format!("{english}s"), translation));
                }
            }
        }
        // Of two readings that explain as much, the first is taken, and `Error: x is gone` is not about "Error: x".
        patterns.sort_by_key(|pattern| (!pattern.is_anchored(), pattern.first_char()));
        patterns
    }

    fn new(english: &str, translation: &str) -> Option<Self> {
        let mut pieces = english.split("%{");
        let mut pattern = Self {
            literals: vec![pieces.next()?.into()],
            names: Vec::new(),
            translation: translation.into(),
            is_weak: false,
        };
        for piece in pieces {
            let (name, literal) = piece.split_once('}')?;
            pattern.names.push(name.into());
            pattern.literals.push(literal.into());
        }
        let has_all_values = pattern.names.iter().all(|name| translation.contains(&format!("%{{{name}}}")));
        let is_label = english.starts_with(char::is_uppercase) && english.contains([':', '.']);
        let words = pattern.words();
        pattern.is_weak = words == 1 && !is_label && !english.starts_with(['[', '"']);
        // Other programs also write such as `missing x`.
        let is_common = pattern.is_weak && pattern.is_anchored() && pattern.names != ["number"];
        (has_all_values && words > 0 && !is_common).then_some(pattern)
    }

    /// Those of `all_of` whose own text starts as `line` does. A build's log has thousands of lines in brackets, so
    /// they are not each compared with every pattern.
    pub fn starting_like<'a>(all: &'a [Self], line: &str) -> &'a [Self] {
        let first = line.chars().next();
        let start = all.partition_point(|pattern| pattern.is_anchored() && pattern.first_char() < first);
        let end = all.partition_point(|pattern| pattern.is_anchored() && pattern.first_char() <= first);
        &all[start..end]
    }

    fn first_char(&self) -> Option<char> {
        self.literals[0].chars().next()
    }

    fn words(&self) -> usize {
        let words = self.literals.iter().flat_map(|literal| literal.split_whitespace());
        words.filter(|word| word.contains(char::is_alphabetic)).count()
    }

    /// How much of a text that it matches is the pattern's own.
    pub fn own_bytes(&self) -> usize {
        self.literals.iter().map(String::len).sum()
    }

    /// Whether it starts with its own text, and not with a value.
    fn is_anchored(&self) -> bool {
        !self.literals[0].is_empty()
    }

    /// Whether it is more than a label or a phrase, which a file's name or a line of a file could equal.
    pub fn is_sentence(&self) -> bool {
        if self.is_weak {
            return false;
        }
        if self.names.is_empty() {
            return self.literals[0].ends_with(['.', ':', ']', ')']);
        }
        self.is_anchored() || (self.words() >= MIN_UNANCHORED_WORDS && self.literals[self.names.len()].ends_with('.'))
    }

    /// Whether the value at `at` may be a sentence of ours. One in quotes is always somebody else's.
    pub fn nests(&self, at: usize) -> bool {
        let is_quoted = self.literals[at].ends_with(['`', '"']) && self.literals[at + 1].starts_with(['`', '"']);
        !is_quoted && NESTING_NAMES.split(' ').any(|name| name == self.names[at])
    }

    /// Whether it is a whole line with no values.
    pub fn is_fixed(&self) -> bool {
        self.names.is_empty()
    }

    fn takes(&self, name: &str, value: &str) -> bool {
        match name {
            "number" => value.parse::<u64>().is_ok(),
            _ => !self.is_weak || (!value.contains(' ') && !value.chars().all(char::is_alphabetic)),
        }
    }

    /// Whether a part of `line` could match.
    pub fn occurs_in(&self, line: &str) -> bool {
        self.literals.iter().all(|literal| line.contains(literal))
    }

    /// Whether the whole of `text` could match.
    pub fn frames(&self, text: &str) -> bool {
        text.starts_with(&self.literals[0]) && text.ends_with(&self.literals[self.names.len()])
    }

    /// The values of each way in which the whole of `text` matches. Each way that is tried takes one from `budget`.
    pub fn matches<'a>(&self, text: &'a str, budget: &mut usize) -> Vec<Vec<&'a str>> {
        if !self.frames(text) {
            return Vec::new();
        }
        let mut ways = vec![(Vec::new(), text.split_at(self.literals[0].len()).1)];
        for (at, (name, literal)) in self.names.iter().zip(&self.literals[1..]).enumerate() {
            let mut longer = Vec::new();
            for (values, rest) in ways {
                let ends: Vec<_> = if at + 1 == self.names.len() {
                    rest.strip_suffix(literal.as_str()).map(str::len).into_iter().collect()
                } else {
                    rest.match_indices(literal.as_str()).map(|(end, _)| end).collect()
                };
                for end in ends.into_iter().take(*budget) {
                    *budget -= 1;
                    let (value, after) = rest.split_at(end);
                    let after = after.split_at(literal.len()).1;
                    // The dot in `providers.custom` ends no sentence.
                    let is_inside_word = literal.ends_with('.') && after.starts_with(char::is_alphanumeric);
                    if self.takes(name, value) && !is_inside_word {
                        longer.push(([&values[..], &[value]].concat(), after));
                    }
                }
            }
            ways = longer;
        }
        ways.into_iter().filter(|(_, rest)| rest.is_empty()).map(|(values, _)| values).collect()
    }

    /// The translation, with one of `values` for each placeholder.
    pub fn translation_with(&self, values: &[String]) -> String {
        let named: Vec<_> = self.names.iter().zip(values).map(|(name, value)| (name.as_str(), value as _)).collect();
        fill(&self.translation, &named, |value| value.to_string())
    }

    #[cfg(test)]
    pub fn example(&self) -> String {
        self.literals.join("777").replace(".777", ".")
    }
}
