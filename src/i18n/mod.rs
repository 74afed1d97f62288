//! The user's language. A sentence stands in the code in English, and is its own key in `locales/`.
//!
//! `tr!` gives text that only a person reads. `message!` gives a [`Message`], for text that the model, a stored
//! file or JSON may get too, since those stay English.

mod language;
mod messages;
mod pattern;
mod stored;

use std::borrow::Cow;
use std::fmt::Display;

pub use language::Language;
pub use messages::{Message, count, for_user};
pub use stored::{OtherLines, translate_result, translate_stored};

/// The values for a sentence's `%{name}` placeholders.
pub type Values<'a> = [(&'a str, &'a dyn Display)];

/// A sentence in the user's language: a `&'static str`, or with values a `String`.
///
/// `tr!("Can't read %{path}: %{error}", path = path.display(), error)`
macro_rules! tr {
    ($english:literal $(,)?) => {
        $crate::i18n::translate($english)
    };
    ($english:literal, $($name:ident $(= $value:expr)?),+ $(,)?) => {{
        $crate::i18n::translate_with($english, &[$($crate::i18n::named_value!($name $(= $value)?)),+])
    }};
}

/// As `tr!`, but the result keeps the English too.
macro_rules! message {
    ($english:literal $(, $name:ident $(= $value:expr)?)* $(,)?) => {{
        $crate::i18n::Message::new($english, &[$($crate::i18n::named_value!($name $(= $value)?)),*])
    }};
}

macro_rules! named_value {
    ($name:ident) => {
        (stringify!($name), &$name)
    };
    ($name:ident = $value:expr) => {
        (stringify!($name), &$value)
    };
}

pub(crate) use {message, named_value, tr};

/// Looks a sentence up, also one that is data, such as a flag's help. In English the catalogue is never opened.
pub fn translate(english: &str) -> &str {
    lookup(english).unwrap_or(english)
}

fn lookup(english: &str) -> Option<&'static str> {
    if Language::current() == Language::English {
        return None;
    }
    match crate::_rust_i18n_try_translate(&rust_i18n::locale(), english)? {
        Cow::Borrowed(translation) => Some(translation),
        // A compiled catalogue only lends its text.
        Cow::Owned(_) => None,
    }
}

/// Looks a sentence up, and fills it with the values as the user reads them.
pub fn translate_with(english: &'static str, values: &Values) -> String {
    fill(translate(english), values, |value| for_user(value))
}

fn fill(sentence: &str, values: &Values, show: fn(&dyn Display) -> String) -> String {
    let (names, shown): (Vec<_>, Vec<_>) = values.iter().map(|(name, value)| (*name, show(value))).unzip();
    rust_i18n::replace_patterns(sentence, &names, &shown)
}
