//! What the user has said about a project's own settings, kept outside the project.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::ConfigError;
use super::claude::{ClaudeFile, Owner};
use super::project::TrustedSetting;
use crate::i18n::{Message, message, tr};
use crate::workspace::{Workspace, content_hash, read_user_text, write_private};

const VERSION: u32 = 1;
const MAX_RECORD_BYTES: u64 = 64 * 1024;

/// The user's answer on whether to trust a project's settings, as it applies to their present content.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TrustStatus {
    Unasked,
    Trusted,
    Declined,
    /// The settings are no longer those that were trusted.
    Changed,
}

/// Which of a project's settings need trust, and what the user has answered about them.
pub struct Trust {
    pub status: TrustStatus,
    /// Claude Code's files have an answer of their own, so that an answer from before they were read still stands.
    pub claude_status: TrustStatus,
    /// So have the variables of `.env` that are often another program's.
    pub(super) borrowed_status: TrustStatus,
    own_wants: Vec<TrustedSetting>,
    claude_wants: Vec<TrustedSetting>,
    borrowed_wants: Vec<TrustedSetting>,
    borrowed_hash: String,
    claude_hash: String,
    file: PathBuf,
    workspace: String,
    /// Of the settings as they were loaded, or why they can't be trusted.
    hash: Result<String, Message>,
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
    #[serde(default)]
    claude_hash: String,
    #[serde(default)]
    claude_trusted: bool,
    #[serde(default)]
    borrowed_hash: String,
    #[serde(default)]
    borrowed_trusted: bool,
}

impl TrustStatus {
    fn of(was_trusted: bool, is_same: bool) -> Self {
        match (was_trusted, is_same) {
            (true, true) => Self::Trusted,
            (false, true) => Self::Declined,
            (true, false) => Self::Changed,
            (false, false) => Self::Unasked,
        }
    }
}

impl Trust {
    pub(super) fn read(
        home: &Path,
        workspace: &Workspace,
        hash: Result<String, Message>,
        own_wants: Vec<TrustedSetting>,
        claude_files: &[ClaudeFile],
        borrowed: &BTreeMap<String, String>,
    ) -> Self {
        let borrowed_wants = borrowed.iter().map(|(name, value)| TrustedSetting::new(".env", name, value)).collect();
        let borrowed_hash = content_hash(serde_json::json!(borrowed).to_string().as_bytes());
        let claude_files = || claude_files.iter().filter(|file| file.owner == Owner::Project);
        let claude_wants = claude_files().flat_map(ClaudeFile::wants).collect();
        let loosening: Vec<_> = claude_files().flat_map(ClaudeFile::needs_consent).collect();
        let claude_hash = content_hash(serde_json::json!(loosening).to_string().as_bytes());
        let file = home.join("trust").join(format!("{}.json", crate::workspace::key_of(workspace.root())));
        let workspace = workspace.root().to_string_lossy().into_owned();
        // A damaged record trusts nothing, and the next answer replaces it.
        let text = read_user_text(&file, MAX_RECORD_BYTES).ok().flatten();
        let record = text.and_then(|text| serde_json::from_str::<Record>(&text).ok());
        let hash = match &record {
            Some(record) if record.version > VERSION => {
                Err(message!("%{file} was written by a newer PaiCLI; upgrade, or delete it", file = file.display()))
            }
            _ => hash,
        };
        let [status, claude_status, borrowed_status] = match record.filter(|record| record.workspace == workspace) {
            Some(record) => [
                TrustStatus::of(record.trusted, hash.as_ref() == Ok(&record.hash)),
                TrustStatus::of(record.claude_trusted, hash.is_ok() && claude_hash == record.claude_hash),
                TrustStatus::of(record.borrowed_trusted, hash.is_ok() && borrowed_hash == record.borrowed_hash),
            ],
            None => [TrustStatus::Unasked; 3],
        };
        Self {
            status,
            claude_status,
            borrowed_status,
            borrowed_wants,
            borrowed_hash,
            own_wants,
            claude_wants,
            claude_hash,
            file,
            workspace,
            hash,
        }
    }

    /// All that counts only with trust.
    pub fn wants(&self) -> Vec<&TrustedSetting> {
        self.parts().flat_map(|(_, wants)| wants).collect()
    }

    /// The part of `wants` that does not count now.
    pub fn ignored(&self) -> Vec<&TrustedSetting> {
        self.parts().filter(|(status, _)| *status != TrustStatus::Trusted).flat_map(|(_, wants)| wants).collect()
    }

    /// Whether any part that wants something has this status.
    pub fn any_part_is(&self, wanted: TrustStatus) -> bool {
        self.parts().any(|(status, wants)| status == wanted && !wants.is_empty())
    }

    fn parts(&self) -> impl Iterator<Item = (TrustStatus, &Vec<TrustedSetting>)> {
        [
            (self.status, &self.own_wants),
            (self.claude_status, &self.claude_wants),
            (self.borrowed_status, &self.borrowed_wants),
        ]
        .into_iter()
    }

    /// Why the project can't be trusted, whatever the user says.
    pub fn obstacle(&self) -> Option<String> {
        self.hash.as_ref().err().map(|cause| tr!("This project can't be trusted: %{cause}.", cause))
    }

    /// Records the answer for the settings as they were loaded, and so as they were shown.
    pub fn record(&self, trusted: bool) -> Result<(), ConfigError> {
        if let Some(obstacle) = self.obstacle()
            && trusted
        {
            return Err(ConfigError::Invalid(obstacle.into()));
        }
        self.write([trusted; 3])
    }

    /// Records a no for what is not trusted yet. What is trusted stays so.
    pub fn decline(&self) -> Result<(), ConfigError> {
        self.write([self.status, self.claude_status, self.borrowed_status].map(|part| part == TrustStatus::Trusted))
    }

    fn write(&self, [trusted, claude_trusted, borrowed_trusted]: [bool; 3]) -> Result<(), ConfigError> {
        let record = Record {
            version: VERSION,
            workspace: self.workspace.clone(),
            hash: self.hash.clone().unwrap_or_default(),
            trusted,
            claude_hash: self.claude_hash.clone(),
            claude_trusted,
            borrowed_hash: self.borrowed_hash.clone(),
            borrowed_trusted,
        };
        let written = serde_json::to_vec_pretty(&record).map_err(std::io::Error::from);
        written
            .and_then(|bytes| write_private(&self.file, &bytes))
            .map_err(|source| ConfigError::Save { file: self.file.clone(), source })
    }
}
