//! Seeing what a command does to git.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, Metadata};
use std::io::Read;
use std::path::Path;
use std::time::SystemTime;

use super::change::{GitChange, Position, SavedIndex, Transition};
use super::folder::BRANCHES;
use super::index::MAX_INDEX_BYTES;
use super::{GitFolder, Index};
use crate::platform::SYSTEM;
use crate::snapshot::files::FileId;
use crate::snapshot::store::Blobs;
use crate::workspace::open_regular;

/// Git as it was before a command.
pub struct GitWatch {
    git: GitFolder,
    pub position: Position,
    branches: BTreeMap<String, String>,
    index: Option<(FileId, Stamp, IndexContent)>,
}

/// A file's size and the time of its last write.
type Stamp = (u64, Option<SystemTime>);

enum IndexContent {
    /// Git replaces its index and never writes into it, so an open file keeps the old one at no cost.
    Open(File),
    /// On Windows, git could not replace a file that we hold open.
    Read(Option<Vec<u8>>),
}

impl GitWatch {
    /// Notes git's state before a command. `None` outside a repository.
    pub fn begin(workspace: &Path) -> Option<Self> {
        let git = GitFolder::find(workspace)?;
        Some(Self { position: git.position()?, branches: git.refs(BRANCHES), index: open_index(&git), git })
    }

    /// What has changed in git since `begin`. `None` if the repository is gone.
    pub fn end(&self, blobs: &Blobs) -> Option<GitChange> {
        let after = self.git.position()?;
        let now = self.git.refs(BRANCHES);
        let mut branches = BTreeMap::new();
        if now != self.branches {
            let elsewhere = self.git.branches_in_use_elsewhere();
            for name in self.branches.keys().chain(now.keys()).collect::<BTreeSet<_>>() {
                let tips = Transition { before: self.branches.get(name).cloned(), after: now.get(name).cloned() };
                if tips.before != tips.after && !elsewhere.contains(name) {
                    branches.insert(name.clone(), tips);
                }
            }
        }
        Some(GitChange { before: self.position.clone(), after, branches, index: self.index_change(blobs) })
    }

    fn index_change(&self, blobs: &Blobs) -> Option<Transition<SavedIndex>> {
        let now = open_index(&self.git);
        let [old, new] = [&self.index, &now].map(|index| index.as_ref().map(|(id, stamp, _)| (id, stamp)));
        if old == new {
            return None;
        }
        let [before, after] = [&self.index, &now].map(|index| index.as_ref().map(bytes_of));
        let parse = |bytes: &Option<Option<Vec<u8>>>| match bytes {
            Some(bytes) => Index::parse(bytes.as_ref()?, &self.git),
            None => Some(Index::default()),
        };
        if parse(&before).is_some_and(|before| Some(before) == parse(&after)) {
            return None;
        }
        let save = |bytes: Option<Option<Vec<u8>>>| match bytes {
            Some(Some(bytes)) => blobs.write(&bytes).map_or(SavedIndex::Unknown, SavedIndex::Blob),
            Some(None) => SavedIndex::Unknown,
            None => SavedIndex::Absent,
        };
        Some(Transition { before: save(before), after: save(after) })
    }
}

fn open_index(git: &GitFolder) -> Option<(FileId, Stamp, IndexContent)> {
    let path = git.index_file();
    let file = open_regular(&path).ok()?;
    let metadata = file.metadata().ok()?;
    let opened = stamp(&metadata);
    let content =
        if SYSTEM.is_windows { IndexContent::Read(read_unchanged(&file, opened)) } else { IndexContent::Open(file) };
    Some((FileId::of(&path, &metadata), opened, content))
}

fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.len(), metadata.modified().ok())
}

fn bytes_of((_, opened, content): &(FileId, Stamp, IndexContent)) -> Option<Vec<u8>> {
    match content {
        IndexContent::Open(file) => read_unchanged(file, *opened),
        IndexContent::Read(bytes) => bytes.clone(),
    }
}

/// `None` if something has written into the file since it was opened.
fn read_unchanged(file: &File, opened: Stamp) -> Option<Vec<u8>> {
    let (length, _) = opened;
    if length > MAX_INDEX_BYTES || stamp(&file.metadata().ok()?) != opened {
        return None;
    }
    let mut bytes = Vec::new();
    file.take(length).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
