//! Text that has two readers: the user, and the model or a stored file.

use std::fmt::{self, Display};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Language, Values, fill, lookup, message, translate, translate_stored, translate_with};

/// A text in English and in the user's language.
///
/// `{}` and serde write the English, and `{:#}` writes the translation. An error that hands its formatter on to a
/// message behaves in the same way, so [`for_user`] translates both.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    english: String,
    translation: Option<Box<str>>,
}

impl Message {
    /// Fills a sentence in both languages. Use `message!` instead, which the catalogue's tests can see.
    pub fn new(sentence: &'static str, values: &Values) -> Self {
        Self::from_both(fill(sentence, values, |value| value.to_string()), || translate_with(sentence, values))
    }

    /// Keeps both forms of an error.
    pub fn of(error: impl Display) -> Self {
        Self::from_both(error.to_string(), || for_user(&error))
    }

    /// A message of ours that was kept only in English.
    pub fn stored(english: &str) -> Self {
        Self::from_both(english.into(), || translate_stored(english).into())
    }

    /// A text that is translated if the catalogue has it word for word, such as a stored word or a default reason.
    pub fn looked_up(english: &str) -> Self {
        Self::from_both(english.into(), || translate(english).into())
    }

    /// A message whose two forms are written separately. `translate` is not called if the user reads English.
    pub fn from_both(english: String, translate: impl FnOnce() -> String) -> Self {
        let translation = (Language::current() != Language::English).then(|| translate().into());
        Self { english, translation }
    }

    /// The parts with `separator` between them. It may be a message too, since Chinese has its own commas.
    pub fn join<T: Display>(parts: impl IntoIterator<Item = T>, separator: impl Display) -> Self {
        let parts: Vec<_> = parts.into_iter().collect();
        let english = parts.iter().map(T::to_string).collect::<Vec<_>>().join(&separator.to_string());
        Self::from_both(english, || parts.iter().map(for_user).collect::<Vec<_>>().join(&for_user(separator)))
    }

    /// The parts as a list, with commas.
    pub fn list<T: Display>(parts: impl IntoIterator<Item = T>) -> Self {
        Self::join(parts, message!(", "))
    }

    /// A list of at most `max` parts, which then counts the rest.
    pub fn first_of<T: Display>(parts: impl IntoIterator<Item = T>, max: usize) -> Self {
        let mut parts = parts.into_iter();
        let named = Self::list(parts.by_ref().take(max));
        match parts.count() {
            0 => named,
            more => message!("%{named}, and %{more} more", named, more),
        }
    }

    /// The parts as clauses of one sentence, with semicolons.
    pub fn clauses<T: Display>(parts: impl IntoIterator<Item = T>) -> Self {
        Self::join(parts, message!("; "))
    }

    /// Whole sentences, one after the other. Chinese puts no space between them.
    pub fn sentences<T: Display>(parts: impl IntoIterator<Item = T>) -> Self {
        Self::join(parts, message!(" "))
    }

    /// Applies one change, such as masking or cutting, to both forms.
    pub fn map(&self, change: impl Fn(&str) -> String) -> Self {
        Self::from_both(change(&self.english), || change(self.translated()))
    }

    /// The English text, for the model, stored files and JSON.
    pub fn english(&self) -> &str {
        &self.english
    }

    /// The text in the user's language.
    pub fn translated(&self) -> &str {
        self.translation.as_deref().unwrap_or(&self.english)
    }
}

/// Text that is not ours to translate, such as a server's.
impl From<String> for Message {
    fn from(english: String) -> Self {
        Self { english, translation: None }
    }
}

impl From<&str> for Message {
    fn from(english: &str) -> Self {
        english.to_string().into()
    }
}

impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if f.alternate() { self.translated() } else { self.english() })
    }
}

impl std::error::Error for Message {}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.english)
    }
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::stored(&String::deserialize(deserializer)?))
    }
}

/// A message or an error in the user's language. Any other value is written as it always is.
pub fn for_user(value: impl Display) -> String {
    format!("{value:#}")
}

/// A number with its noun: `1 file`, `2 files`. Chinese needs a measure word, so the catalogue's key is `%{number}
/// file`.
pub fn count(number: usize, noun: &str) -> Message {
    let english = format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
    let translation = lookup(&format!("%{{number}} {noun}"))
        .map(|phrase| fill(phrase, &[("number", &number)], |value| value.to_string()).into());
    Message { english, translation }
}
