//! What the user has said about a project's own settings, kept outside the project.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::ConfigError;
use super::project::TrustedSetting;
use crate::workspace::{Workspace, read_user_text, write_private};

const VERSION: u32 = 1;
const MAX_RECORD_BYTES: u64 = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TrustStatus {
    Unasked,
    Trusted,
    Declined,
    /// The settings are no longer those that were trusted.
    Changed,
}

pub struct Trust {
    pub standing: TrustStatus,
    pub wants: Vec<TrustedSetting>,
    file: PathBuf,
    workspace: String,
    /// Of the settings as they were loaded, or why they can't be trusted.
    hash: Result<String, String>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    #[serde(default)]
    workspace: String,
    #[serde(default)]
    hash: String,
    #[serde(default)]
    trusted: bool,
}

impl Trust {
    pub(super) fn read(
        home: &Path,
        workspace: &Workspace,
        hash: Result<String, String>,
        wants: Vec<TrustedSetting>,
    ) -> Self {
        let file = home.join("trust").join(format!("{}.json", workspace.key()));
        let workspace = workspace.root().to_string_lossy().into_owned();
        // A damaged record trusts nothing, and the next answer replaces it.
        let text = read_user_text(&file, MAX_RECORD_BYTES).ok().flatten();
        let record = text.and_then(|text| serde_json::from_str::<Record>(&text).ok());
        let hash = match &record {
            Some(record) if record.version > VERSION => {
                Err(format!("{} was written by a newer PaiCLI; upgrade, or delete it", file.display()))
            }
            _ => hash,
        };
        let standing = match record.filter(|record| record.workspace == workspace) {
            Some(record) if hash.as_ref() == Ok(&record.hash) && record.trusted => TrustStatus::Trusted,
            Some(record) if hash.as_ref() == Ok(&record.hash) => TrustStatus::Declined,
            Some(record) if record.trusted => TrustStatus::Changed,
            _ => TrustStatus::Unasked,
        };
        Self { standing, wants, file, workspace, hash }
    }

    /// Why the project can't be trusted, whatever the user says.
    pub fn obstacle(&self) -> Option<String> {
        self.hash.as_ref().err().map(|cause| format!("This project can't be trusted: {cause}."))
    }

    /// Records the answer for the settings as they were loaded, and so as they were shown.
    pub fn record(&self, trusted: bool) -> Result<(), ConfigError> {
        if let Some(obstacle) = self.obstacle()
            && trusted
        {
            return Err(ConfigError::Invalid(obstacle));
        }
        let hash = self.hash.clone().unwrap_or_default();
        let record = Record { version: VERSION, workspace: self.workspace.clone(), hash, trusted };
        let written = serde_json::to_vec_pretty(&record).map_err(std::io::Error::from);
        written
            .and_then(|bytes| write_private(&self.file, &bytes))
            .map_err(|source| ConfigError::Save { file: self.file.clone(), source })
    }
}
