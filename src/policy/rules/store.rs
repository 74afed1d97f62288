//! The rules that "always" has saved for a workspace. They are kept where its commands can't write.

use std::fmt;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Rule;
use crate::config::Config;
use crate::i18n::message;
use crate::workspace::{open_private, read_user_text, write_private};

const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Why the saved rules can't be read or written.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    Unusable { path: PathBuf, source: io::Error },
    TooNew { path: PathBuf, version: u32 },
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Unusable { path, source } => message!(
                "The saved rules in %{path} can't be used: %{source}. Fix the file, or delete it.",
                path = path.display(),
                source
            ),
            Self::TooNew { path, version } => message!(
                "%{path} has format version %{version}, which is newer than this PaiCLI. Upgrade PaiCLI to use its \
                 rules.",
                path = path.display(),
                version
            ),
        };
        message.fmt(f)
    }
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// For people who look through the folder.
    #[serde(default)]
    workspace: String,
    rules: Vec<Rule>,
}

/// The file of one workspace's saved rules. The file is read at each use, so that a rule removed in another PaiCLI
/// stops counting here too.
pub struct RuleStore {
    path: PathBuf,
    workspace: String,
}

impl RuleStore {
    pub fn new(config: &Config) -> Self {
        let path = config.home.join("rules").join(format!("{}.json", config.workspace_key()));
        Self { path, workspace: config.root().to_string_lossy().into() }
    }

    /// Reads the rules. There are none if the file is missing or empty.
    pub fn list(&self) -> Result<Vec<Rule>, StoreError> {
        let text = read_user_text(&self.path, MAX_FILE_BYTES).map_err(|error| self.unusable(error))?;
        let Some(text) = text.filter(|text| !text.trim().is_empty()) else { return Ok(Vec::new()) };
        let Versioned { version } = serde_json::from_str(&text).map_err(|error| self.unusable(error))?;
        if version > VERSION {
            return Err(StoreError::TooNew { path: self.path.clone(), version });
        }
        serde_json::from_str(&text).map(|stored: Stored| stored.rules).map_err(|error| self.unusable(error))
    }

    /// As `list`, but a file that can't be used allows nothing.
    pub fn in_force(&self) -> Vec<Rule> {
        self.list().inspect_err(|error| tracing::warn!("{error}")).unwrap_or_default()
    }

    /// Saves these rules after the others, without duplicates. It blocks while another process changes the file.
    pub fn add(&self, new: &[Rule]) -> Result<(), StoreError> {
        self.change(|rules| {
            rules.retain(|rule| !new.contains(rule));
            rules.extend_from_slice(new);
        })
    }

    /// Deletes a rule if it is saved. It blocks while another process changes the file.
    pub fn remove(&self, old: &Rule) -> Result<(), StoreError> {
        self.change(|rules| rules.retain(|rule| rule != old))
    }

    fn change(&self, edit: impl FnOnce(&mut Vec<Rule>)) -> Result<(), StoreError> {
        let lock = open_private(&self.path.with_extension("lock")).map_err(|error| self.unusable(error))?;
        lock.lock().map_err(|error| self.unusable(error))?;
        let mut stored = Stored { version: VERSION, workspace: self.workspace.clone(), rules: self.list()? };
        edit(&mut stored.rules);
        let text = serde_json::to_string_pretty(&stored).map_err(|error| self.unusable(error))?;
        write_private(&self.path, text.as_bytes()).map_err(|error| self.unusable(error))
    }

    fn unusable(&self, cause: impl Into<io::Error>) -> StoreError {
        StoreError::Unusable { path: self.path.clone(), source: cause.into() }
    }
}
