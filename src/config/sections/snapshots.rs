//! The `snapshots` settings.

use std::num::NonZeroU32;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::seconds;

/// The other keys could shrink what undo covers, or fill the disk.
pub const HARMLESS: &[&str] = &["snapshots.linkObjects"];

const SECONDS_A_DAY: u64 = 24 * 60 * 60;

// The settings for what snapshots save and how long they are kept.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Snapshots {
    /// Patterns, as in `.gitignore`, for more files that are not saved before a command.
    pub exclude: Vec<String>,
    max_file_mb: Option<NonZeroU32>,
    max_files: Option<NonZeroU32>,
    quota_mb: Option<NonZeroU32>,
    keep_turns: Option<NonZeroU32>,
    keep_days: Option<NonZeroU32>,
    wait_seconds: Option<NonZeroU32>,
    link_objects: Option<bool>,
}

impl Snapshots {
    /// The size of the largest file that is saved.
    pub fn max_file_bytes(&self) -> u64 {
        or(self.max_file_mb, 32) << 20
    }

    /// The most files and folders that are scanned.
    pub fn max_files(&self) -> usize {
        or(self.max_files, 500_000) as usize
    }

    /// The size that one workspace's snapshots may take.
    pub fn quota_bytes(&self) -> u64 {
        or(self.quota_mb, 2048) << 20
    }

    /// How many turns' snapshots are kept.
    pub fn keep_turns(&self) -> usize {
        or(self.keep_turns, 200) as usize
    }

    /// How long a turn's snapshot is kept.
    pub fn keep_for(&self) -> Duration {
        Duration::from_secs(or(self.keep_days, 30) * SECONDS_A_DAY)
    }

    /// The longest that a command waits for its snapshot.
    pub fn wait(&self) -> Duration {
        seconds(self.wait_seconds, 30)
    }

    /// Whether a snapshot links to the objects of the project's git repository instead of copying files.
    pub fn link_objects(&self) -> bool {
        self.link_objects.unwrap_or(true)
    }
}

fn or(setting: Option<NonZeroU32>, default: u32) -> u64 {
    setting.map_or(default, NonZeroU32::get).into()
}
