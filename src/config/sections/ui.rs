//! The `ui` settings.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::i18n::{Language, Message, message};

pub const HARMLESS: &[&str] = &["ui.language", "ui.theme", "ui.showReasoning", "ui.notify", "ui.notifyAfterSeconds"];

// The settings for the terminal interface.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Ui {
    /// `en`, `zh` or `auto`, which follows the locale on a terminal.
    #[schemars(with = "String")]
    pub language: LanguageSetting,
    /// The terminal's background. `auto` asks the terminal.
    pub theme: Theme,
    /// Print the model's reasoning. Ctrl-T switches it.
    pub show_reasoning: bool,
    /// How PaiCLI calls you back.
    pub notify: Notify,
    /// A turn this long notifies when it ends.
    pub notify_after_seconds: u64,
    /// Keep what you type in `history.jsonl`.
    pub history: bool,
    /// Whether the terminal rewraps its lines when it narrows. Unset, PaiCLI goes by the terminal's name.
    pub reflow: Option<bool>,
    /// Whether the terminal marks what is pasted. Unset, PaiCLI goes by the terminal's name.
    pub bracketed_paste: Option<bool>,
}

impl Default for Ui {
    fn default() -> Self {
        Self {
            language: LanguageSetting::Auto,
            theme: Theme::Auto,
            show_reasoning: true,
            notify: Notify::Bell,
            notify_after_seconds: 10,
            history: true,
            reflow: None,
            bracketed_paste: None,
        }
    }
}

// The terminal background that the colours are chosen for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    #[serde(alias = "Auto", alias = "AUTO")]
    Auto,
    #[serde(alias = "Light", alias = "LIGHT")]
    Light,
    #[serde(alias = "Dark", alias = "DARK")]
    Dark,
}

// How the user is notified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Notify {
    #[serde(alias = "Bell", alias = "BELL")]
    Bell,
    #[serde(alias = "Desktop", alias = "DESKTOP")]
    Desktop,
    #[serde(alias = "Off", alias = "OFF")]
    Off,
}

/// The interface language that the user has set, or `Auto` to follow the locale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum LanguageSetting {
    Auto,
    Fixed(Language),
}

impl LanguageSetting {
    /// Reads a language tag or `auto`. Blank text means `auto`, and an unknown language gives `None`.
    pub fn parse(written: &str) -> Option<Self> {
        if written.trim().is_empty() || written.trim().eq_ignore_ascii_case("auto") {
            return Some(Self::Auto);
        }
        Language::from_tag(written).map(Self::Fixed)
    }
}

impl TryFrom<String> for LanguageSetting {
    type Error = Message;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        Self::parse(&written).ok_or(message!("expected `en`, `zh` or `auto`"))
    }
}
