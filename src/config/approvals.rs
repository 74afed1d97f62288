//! What the user has agreed to in a workspace's files that are read only when they are used.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Config, ConfigError};
use crate::i18n::tr;
use crate::workspace::{open_private, read_user_text, write_private};

const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// The hook scripts and tool grants that the user has approved in one workspace.
#[derive(Default, PartialEq, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Approvals {
    version: u32,
    /// The hooks' scripts as they were approved. An entry lasts while PaiCLI runs, and after that if its script
    /// changed.
    pub scripts: BTreeMap<String, String>,
    /// The project's skills and command files whose `allowed-tools` count, each with those rules.
    pub grants: BTreeSet<String>,
}

impl Approvals {
    /// Reads this workspace's approvals. A damaged file approves nothing, and the next change replaces it.
    pub fn read(config: &Config) -> Result<Self, ConfigError> {
        let text = read_user_text(&file(config), MAX_FILE_BYTES).ok().flatten().unwrap_or_default();
        let stored: Self = serde_json::from_str(&text).unwrap_or_default();
        if stored.version > VERSION {
            return Err(ConfigError::File { file: file(config), cause: tr!("a newer PaiCLI wrote it").into() });
        }
        Ok(stored)
    }

    /// Changes the file as it is now.
    pub fn change(config: &Config, edit: impl FnOnce(&mut Self)) -> Result<(), ConfigError> {
        let path = file(config);
        let unwritable = |source| ConfigError::Save { file: path.clone(), source };
        let lock = open_private(&path.with_extension("lock")).map_err(unwritable)?;
        lock.lock().map_err(unwritable)?;
        let before = Self::read(config)?;
        let mut after = before.clone();
        edit(&mut after);
        if after == before {
            return Ok(());
        }
        after.version = VERSION;
        let bytes = serde_json::to_vec_pretty(&after).map_err(|error| unwritable(error.into()))?;
        write_private(&path, &bytes).map_err(unwritable)
    }
}

fn file(config: &Config) -> PathBuf {
    config.home.join("approvals").join(format!("{}.json", config.workspace_key()))
}
