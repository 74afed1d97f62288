//! What a path held before a call and after it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::files;
use super::store::BlobId;
use crate::i18n::message;
use crate::platform::{SYSTEM, slashed, slashed_bytes};
use crate::workspace::Workspace;

/// The bits that let a folder's owner list it and change its entries.
pub const OWNER_MAY_WORK: u32 = 0o700;

/// Only names that nobody gives to a folder of their own work.
const GENERATED_FOLDERS: &[&str] = &[
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".tox",
    ".nox",
    ".venv",
    ".gradle",
    ".next",
    ".turbo",
    ".parcel-cache",
    "node_modules",
];

/// The name by which snapshots know a file. A path of any bytes: relative in the workspace, and absolute in a folder
/// that the user added. A folder sorts before what it holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "StoredPath", into = "StoredPath")]
pub struct RelPath(PathBuf);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredPath {
    Text(String),
    Bytes(Vec<u8>),
    Outside { outside: Box<StoredPath> },
}

impl RelPath {
    /// `None` if the path is absolute or could climb out.
    pub fn new(path: &Path) -> Option<Self> {
        path.components().all(|part| matches!(part, Component::Normal(_))).then(|| Self(path.into()))
    }

    /// The name of a resolved, absolute path for the workspace at `root`. `None` if it could climb.
    pub fn of(path: &Path, root: &Path) -> Option<Self> {
        path.strip_prefix(root).map_or_else(|_| Self::outside(path), Self::new)
    }

    fn outside(path: &Path) -> Option<Self> {
        let climbs = path.components().any(|part| part == Component::ParentDir);
        (path.is_absolute() && !climbs).then(|| Self(path.into()))
    }

    pub fn as_path(&self) -> &Path {
        &self.0
    }

    pub fn join(&self, name: &[u8]) -> Self {
        Self(self.0.join(files::path_of(name)))
    }

    /// The full path, for the workspace at `root`.
    pub fn under(&self, root: &Path) -> PathBuf {
        if self.0.as_os_str().is_empty() { root.into() } else { root.join(&self.0) }
    }

    /// As tools show it, such as `../send/a.ts` elsewhere in the repository.
    pub fn shown(&self, workspace: &Workspace) -> String {
        workspace.display(&self.under(workspace.root()))
    }

    /// The folders that hold it, from the workspace itself down.
    pub fn parents(&self) -> Vec<Self> {
        let mut parents: Vec<_> = self.0.ancestors().skip(1).map(|parent| Self(parent.into())).collect();
        parents.reverse();
        parents
    }

    /// Whether it is one of these paths, or below one.
    pub fn is_within_any(&self, paths: &[Self]) -> bool {
        paths.iter().any(|path| self.0.starts_with(&path.0))
    }

    /// The last part, for comparing and showing.
    pub fn name(&self) -> Cow<'_, str> {
        self.0.file_name().unwrap_or_default().to_string_lossy()
    }

    /// The outermost folder that tools fill by themselves, if the path is one or lies in one.
    pub fn generated_folder(&self) -> Option<Self> {
        let depth = self.0.iter().position(|name| GENERATED_FOLDERS.iter().any(|folder| name == *folder))?;
        Some(Self(self.0.iter().take(depth + 1).collect()))
    }

    /// Whether it is a `.git` entry, or lies in one.
    pub fn is_in_git(&self) -> bool {
        self.0.iter().any(|name| name == ".git")
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.as_os_str().is_empty() { f.write_str(".") } else { slashed(&self.0).fmt(f) }
    }
}

impl From<RelPath> for StoredPath {
    fn from(path: RelPath) -> Self {
        let is_outside = path.0.is_absolute();
        let stored = String::from_utf8(slashed_bytes(&path.0).into())
            .map_or_else(|raw| Self::Bytes(raw.into_bytes()), Self::Text);
        if is_outside { Self::Outside { outside: stored.into() } } else { stored }
    }
}

impl StoredPath {
    fn plain(&self) -> Option<&Path> {
        match self {
            Self::Text(text) => Some(Path::new(text)),
            Self::Bytes(bytes) => Some(files::path_of(bytes)),
            Self::Outside { .. } => None,
        }
    }
}

impl TryFrom<StoredPath> for RelPath {
    type Error = &'static str;

    fn try_from(stored: StoredPath) -> Result<Self, Self::Error> {
        let path = match &stored {
            StoredPath::Outside { outside } => outside.plain().and_then(Self::outside),
            inside => inside.plain().and_then(Self::new),
        };
        path.ok_or("a path outside the workspace")
    }
}

/// What a path holds at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Absent,
    File {
        blob: BlobId,
        mode: u32,
    },
    /// The blob holds the target.
    Link {
        blob: BlobId,
    },
    Folder {
        mode: u32,
    },
    /// Something is there, but we have no copy of it. It is never deleted or overwritten.
    Unsaved(UnsavedReason),
}

impl State {
    /// The saved content of a file or a symlink.
    pub fn blob(self) -> Option<BlobId> {
        match self {
            Self::File { blob, .. } | Self::Link { blob } => Some(blob),
            _ => None,
        }
    }

    pub fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn is_empty_file(self) -> bool {
        self.blob().is_some_and(BlobId::is_empty)
    }

    /// Whether it is a folder whose owner lacks the right to read, write or enter it.
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Folder { mode } if mode & OWNER_MAY_WORK != OWNER_MAY_WORK)
    }

    pub fn why_unsaved(self) -> Option<UnsavedReason> {
        if let Self::Unsaved(why) = self { Some(why) } else { None }
    }
}

/// Why a path is not taken back. Its `Display` says what each means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UnsavedReason {
    Ignored,
    TooLarge,
    NoRoom,
    Unreadable,
    Special,
    Git,
    Moved,
    OtherCommand,
    AfterCrash,
    HoldsOthers,
    Lost,
    Edited,
    Job,
    OnlyCopy,
}

impl fmt::Display for UnsavedReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Ignored => message!("it is ignored, so it was not saved"),
            Self::TooLarge => message!("it is too large to save (snapshots.maxFileMb)"),
            Self::NoRoom => message!("there was no room to save it (snapshots.quotaMb, or a full disk)"),
            Self::Unreadable => message!("it could not be read"),
            Self::Special if SYSTEM.is_windows => {
                message!("it is a link, a junction or a reserved name, which undo can't keep on Windows")
            }
            Self::Special => message!("it is a pipe, a socket or a device"),
            Self::Git => message!("git's own data is never touched"),
            Self::Moved => message!("it was moved here from a place that was not saved"),
            Self::OtherCommand => message!("it changed while a command of another conversation ran"),
            Self::AfterCrash => message!("it changed after PaiCLI had stopped"),
            Self::HoldsOthers => message!("the folder holds other files"),
            Self::Lost => message!("its saved copy is missing or damaged"),
            Self::Edited => message!("it was edited in the meantime"),
            Self::Job => message!("a background job may have written it"),
            Self::OnlyCopy => message!("it may be the only copy of something that was not saved"),
        };
        message.fmt(f)
    }
}

/// What one path held before a call or a restore, and after it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub path: RelPath,
    pub before: State,
    pub after: State,
    /// The file was written, not replaced, so its other hard links changed with it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_place: bool,
    /// A command of another conversation was running too, and may be the author.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_doubt: bool,
    /// A background job may be the author. If the path has changed again since, it is taken to be.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub beside_job: bool,
    /// The file is older than the turn, and came from a place that no scan sees.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub moved_in: bool,
}

impl Change {
    pub fn new(path: RelPath, before: State, after: State) -> Self {
        Self { path, before, after, in_place: false, in_doubt: false, beside_job: false, moved_in: false }
    }

    /// A change that can only be listed.
    pub fn unsaved(path: RelPath, why: UnsavedReason) -> Self {
        Self::new(path, State::Unsaved(why), State::Unsaved(why))
    }

    /// Why one of its two states has no saved copy, if one has none.
    pub fn why_unsaved(&self) -> Option<UnsavedReason> {
        self.before.why_unsaved().or(self.after.why_unsaved())
    }

    /// Whether the path holds what it held. Such a change is recorded when the path became a hard link.
    pub fn is_void(&self) -> bool {
        self.before == self.after && self.why_unsaved().is_none()
    }

    /// Whether it belongs in a list of changed files, which leaves out folders and build output.
    pub fn is_to_a_file(&self) -> bool {
        let is_file = |state| match state {
            State::Unsaved(why) => matches!(why, UnsavedReason::TooLarge | UnsavedReason::NoRoom | UnsavedReason::Lost),
            state => state.blob().is_some(),
        };
        !self.is_void() && (is_file(self.before) || is_file(self.after))
    }

    /// The change that takes this one back.
    pub fn reversed(&self) -> Self {
        Self { before: self.after, after: self.before, ..self.clone() }
    }

    /// The saved contents of both states.
    pub fn blobs(&self) -> impl Iterator<Item = BlobId> + use<> {
        self.before.blob().into_iter().chain(self.after.blob())
    }
}

/// Each path's changes, oldest first. Those that follow on from each other are joined, so a path
/// has several only if someone else changed it in between.
pub fn by_path<'a>(changes: impl IntoIterator<Item = &'a Change>) -> BTreeMap<RelPath, Vec<Change>> {
    let mut paths: BTreeMap<RelPath, Vec<Change>> = BTreeMap::new();
    for change in changes {
        let chain = paths.entry(change.path.clone()).or_default();
        match chain.last_mut() {
            Some(last) if last.after == change.before && last.beside_job == change.beside_job => {
                last.after = change.after;
                last.in_place &= change.in_place;
                last.in_doubt |= change.in_doubt;
            }
            _ => chain.push(change.clone()),
        }
    }
    paths.retain(|_, chain| {
        chain.retain(|change| !change.is_void());
        !chain.is_empty()
    });
    paths
}

/// As `by_path`, for the paths that belong in a list of changed files.
pub fn by_file<'a>(changes: impl IntoIterator<Item = &'a Change>) -> BTreeMap<RelPath, Vec<Change>> {
    let mut paths = by_path(changes);
    paths.retain(|_, chain| chain.iter().any(Change::is_to_a_file));
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_path_keeps_its_bytes_and_cannot_leave_the_workspace() {
        let path = RelPath::default().join("报表".as_bytes()).join(b"\xff\n");
        assert_eq!(serde_json::from_str::<RelPath>(&serde_json::to_string(&path).unwrap()).unwrap(), path);
        for outside in [r#""../a""#, r#""/a""#, r#""a/../../b""#, "[46, 46]"] {
            assert!(serde_json::from_str::<RelPath>(outside).is_err(), "{outside}");
        }
    }
}
