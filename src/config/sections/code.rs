//! The `code` settings: what is checked after an edit.

use std::num::NonZeroU32;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::seconds;

pub const HARMLESS: &[&str] = &["code.diagnostics", "code.checkSeconds"];

// The settings for the checks that follow an edit.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Code {
    diagnostics: Option<bool>,
    check_command: Option<String>,
    check_seconds: Option<NonZeroU32>,
}

impl Code {
    /// Whether each write is checked for syntax errors.
    pub fn diagnostics(&self) -> bool {
        self.diagnostics.unwrap_or(true)
    }

    /// The command that runs after the edits of each reply, if one is set.
    pub fn check_command(&self) -> Option<&str> {
        self.check_command.as_deref().map(str::trim).filter(|command| !command.is_empty())
    }

    /// The time limit for the check command and for `--until`.
    pub fn check_limit(&self) -> Duration {
        seconds(self.check_seconds, 120)
    }
}
