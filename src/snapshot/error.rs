//! What can go wrong with snapshots.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

use super::git::GitRefusal;
use crate::i18n::{Message, message};
use crate::ledger::LedgerError;
use crate::protocol::SessionId;

/// The result of work on snapshots.
pub type Result<T> = std::result::Result<T, SnapshotError>;

/// Why saving, reading or restoring a snapshot failed.
#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    Io { path: PathBuf, source: io::Error },
    TooNew { path: PathBuf, version: u32 },
    Damaged(PathBuf),
    Blob(String),
    TooManyFiles(usize),
    Busy,
    Running { session: SessionId, turn: u32 },
    NoSnapshot { session: SessionId, turn: u32 },
    Overtaken,
    RolledBack(Box<SnapshotError>),
    Halfway(Box<SnapshotError>),
    Git(#[from] GitRefusal),
    GitRedo(GitRefusal),
    GitLocked(PathBuf),
    NoSuchChange(String),
    Ledger(#[from] LedgerError),
    Stopped(String),
}

impl fmt::Display for SnapshotError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Io { path, source } => message!(
                "Can't use %{path}: %{source}. Check the disk's free space and the permissions.",
                path = path.display(),
                source
            ),
            Self::TooNew { path, version } => message!(
                "The snapshots in %{path} have format version %{version}, which is newer than this PaiCLI. Upgrade \
                 PaiCLI.",
                path = path.display(),
                version
            ),
            Self::Damaged(path) => {
                message!("%{path} is damaged. `paicli snapshots prune --all` starts afresh.", path = path.display())
            }
            Self::Blob(cause) => message!("A saved copy can't be read: %{cause}.", cause),
            Self::TooManyFiles(limit) => {
                message!("This folder holds more than %{limit} files (snapshots.maxFiles).", limit)
            }
            Self::Busy => {
                message!("Another PaiCLI is saving or changing files in this folder. Try again when it has finished.")
            }
            Self::Running { session, turn } => message!(
                "Turn %{turn} of conversation %{session} is still running. Wait for it, or stop it first.",
                turn,
                session
            ),
            Self::NoSnapshot { session, turn } => message!(
                "Turn %{turn} of conversation %{session} has no snapshot. It was pruned, or none could be taken.",
                turn,
                session
            ),
            Self::Overtaken => message!(
                "Another PaiCLI has just undone or redone this turn. `paicli snapshots` shows how things stand."
            ),
            Self::RolledBack(error) => {
                message!("%{error} Every file was put back, so nothing has changed.", error)
            }
            Self::Halfway(error) => message!(
                "%{error} Some files are already changed; PaiCLI puts them back when it next starts here.",
                error
            ),
            Self::Git(reason) => {
                message!("%{reason}. Nothing was changed. Without --git, undo takes back the files alone.", reason)
            }
            Self::GitRedo(reason) => {
                message!("%{reason}. Nothing was changed. Put git back as the undo left it, and redo again.", reason)
            }
            Self::GitLocked(path) => message!(
                "%{path} exists, so git is at work. Try again, or remove that file if no git is running.",
                path = path.display()
            ),
            Self::NoSuchChange(path) => message!(
                "The chosen turns made no change to %{path}. `snapshots` lists the turns, and `undo --only N --path \
                 PATH` reaches an older one.",
                path
            ),
            Self::Ledger(inner) => Message::of(inner),
            Self::Stopped(cause) => message!("The work on snapshots stopped: %{cause}.", cause),
        };
        message.fmt(f)
    }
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
