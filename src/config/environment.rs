//! Environment variables as a value, so that an evaluation can run with its own.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::ConfigError;
use crate::i18n::message;
use crate::platform::{self, SYSTEM};
use crate::workspace::resolve_links;

/// A set of environment variables, apart from those of the process.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    /// A copy of this process's variables.
    pub fn of_process() -> Self {
        Self(platform::variables())
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }

    /// The trimmed value of a variable. An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        let in_any_case = || self.0.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value);
        let value = if SYSTEM.is_windows { in_any_case() } else { self.0.get(OsStr::new(name)) };
        value?.to_str().map(str::trim).filter(|value| !value.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.iter()
    }

    /// The user's home folder: `HOME`, or else what the system reports.
    pub fn user_home(&self) -> Option<PathBuf> {
        self.get("HOME").map(PathBuf::from).or_else(std::env::home_dir)
    }

    /// The folder for PaiCLI's data, with its symlinks followed: `PAICLI_HOME`, or else `~/.paicli`.
    pub fn paicli_home(&self) -> Result<PathBuf, ConfigError> {
        let named = self.get("PAICLI_HOME").unwrap_or("~/.paicli");
        let home = match named.strip_prefix("~/") {
            Some(rest) => self.user_home().map(|home| home.join(rest)),
            None => std::path::absolute(named).ok(),
        };
        home.and_then(|home| resolve_links(&home).ok()).ok_or_else(|| {
            ConfigError::Invalid(message!("There is no home folder. Set PAICLI_HOME to a folder for PaiCLI's data."))
        })
    }
}
