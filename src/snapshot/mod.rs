//! What each turn changed on disk, and taking it back.

use std::path::PathBuf;
use std::sync::Arc;

use crate::config::Config;
use crate::protocol::{ChangedFile, Client, FileDiff};

pub struct Snapshots {
    config: Arc<Config>,
}

/// What a call may change.
#[derive(Clone, Debug)]
pub enum Scope {
    /// One resolved path, ignored or not.
    File(PathBuf),
    Workspace,
}

impl Snapshots {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config }
    }

    /// Returns at once; slow work goes on while the model thinks. Trouble is shown through `client`.
    pub fn begin_turn(&self, _session_id: &str, _turn: u32, _prompt: &str, _client: Client) -> TurnSnapshot {
        TurnSnapshot {}
    }
}

pub struct TurnSnapshot {}

/// The state before one call.
pub struct Capture {}

impl TurnSnapshot {
    /// Saves what the call may change. Calls of parallel tasks can overlap.
    pub async fn before(&self, _scope: Scope) -> Capture {
        Capture {}
    }

    /// Records what the call changed, as the work of `task`, and returns those files' absolute paths.
    pub async fn after(&self, _capture: Capture, _task: Option<&str>) -> Vec<PathBuf> {
        Vec::new()
    }

    /// What the calls of one task have changed so far.
    pub async fn task_diffs(&self, _task: &str) -> Vec<FileDiff> {
        Vec::new()
    }

    pub async fn finish(&self) -> Vec<ChangedFile> {
        Vec::new()
    }
}
