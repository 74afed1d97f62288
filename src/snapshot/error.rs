//! What can go wrong with snapshots.

use std::io;
use std::path::{Path, PathBuf};

use super::git::GitRefusal;
use crate::ledger::LedgerError;

pub type Result<T> = std::result::Result<T, SnapshotError>;

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error("Can't use {path}: {source}. Check the disk's free space and the permissions.")]
    Io { path: PathBuf, source: io::Error },
    #[error("The snapshots in {path} have format version {version}, which is newer than this PaiCLI. Upgrade PaiCLI.")]
    TooNew { path: PathBuf, version: u32 },
    #[error("{0} is damaged. `paicli snapshots prune --all` starts afresh.")]
    Damaged(PathBuf),
    #[error("A saved copy can't be read: {0}.")]
    Blob(String),
    #[error("This folder holds more than {0} files (snapshots.maxFiles).")]
    TooManyFiles(usize),
    #[error("Another PaiCLI is saving or changing files in this folder. Try again when it has finished.")]
    Busy,
    #[error("Turn {turn} of conversation {session} is still running. Wait for it, or stop it first.")]
    Running { session: String, turn: u32 },
    #[error("Turn {turn} of conversation {session} has no snapshot. It was pruned, or none could be taken.")]
    NoSnapshot { session: String, turn: u32 },
    #[error("Another PaiCLI has just undone or redone this turn. `paicli snapshots` shows how things stand.")]
    Overtaken,
    #[error("{0} Every file was put back, so nothing has changed.")]
    RolledBack(Box<SnapshotError>),
    #[error("{0} Some files are already changed; PaiCLI puts them back when it next starts here.")]
    Halfway(Box<SnapshotError>),
    #[error("{0}. Nothing was changed. Without --git, undo takes back the files alone.")]
    Git(#[from] GitRefusal),
    #[error("{0}. Nothing was changed. Put git back as the undo left it, and redo again.")]
    GitRedo(GitRefusal),
    #[error("{0} exists, so git is at work. Try again, or remove that file if no git is running.")]
    GitLocked(PathBuf),
    #[error("There is no change to {0} to take back. `diff` shows the paths that were changed.")]
    NoSuchChange(String),
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error("The work on snapshots stopped: {0}.")]
    Stopped(String),
}

/// Names the file in an I/O error.
pub trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for std::result::Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|source| SnapshotError::Io { path: path.into(), source: source.into() })
    }
}

/// Turns "there is no such file" into `None`.
pub fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}
