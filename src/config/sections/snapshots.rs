//! The `snapshots` settings.

use std::num::NonZeroU32;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::seconds;

/// The other keys could shrink what undo covers, or fill the disk.
pub const HARMLESS: &[&str] = &["snapshots.linkObjects"];

const SECONDS_A_DAY: u64 = 24 * 60 * 60;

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
    pub fn max_file_bytes(&self) -> u64 {
        or(self.max_file_mb, 32) << 20
    }

    pub fn max_files(&self) -> usize {
        or(self.max_files, 500_000) as usize
    }

    pub fn quota_bytes(&self) -> u64 {
        or(self.quota_mb, 2048) << 20
    }

    pub fn keep_turns(&self) -> usize {
        or(self.keep_turns, 200) as usize
    }

    pub fn keep_for(&self) -> Duration {
        Duration::from_secs(or(self.keep_days, 30) * SECONDS_A_DAY)
    }

    pub fn wait(&self) -> Duration {
        seconds(self.wait_seconds, 30)
    }

    pub fn link_objects(&self) -> bool {
        self.link_objects.unwrap_or(true)
    }
}

fn or(setting: Option<NonZeroU32>, default: u32) -> u64 {
    setting.map_or(default, NonZeroU32::get).into()
}
