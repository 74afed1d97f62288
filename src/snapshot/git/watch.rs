//! Seeing what a command does to git.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, Metadata};
use std::io::Read;
use std::path::Path;

use super::change::{GitChange, Position, SavedIndex, Transition};
use super::folder::BRANCHES;
use super::index::MAX_INDEX_BYTES;
use super::{GitFolder, Index};
use crate::snapshot::store::Blobs;
use crate::snapshot::unix::FileId;
use crate::workspace::open_regular;

/// Git as it was before a command.
pub struct GitWatch {
    git: GitFolder,
    pub position: Position,
    branches: BTreeMap<String, String>,
    /// Git replaces its index and never writes into it, so an open file keeps the old one at no cost.
    index: Option<(File, Metadata)>,
}

impl GitWatch {
    /// `None` outside a repository.
    pub fn begin(workspace: &Path) -> Option<Self> {
        let git = GitFolder::find(workspace)?;
        Some(Self { position: git.position()?, branches: git.refs(BRANCHES), index: open_index(&git), git })
    }

    /// `None` if the repository is gone.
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
        let [old, new] = [&self.index, &now].map(|index| index.as_ref().map(|(_, metadata)| stamp(metadata)));
        if old == new {
            return None;
        }
        let [before, after] = [&self.index, &now].map(|index| index.as_ref().map(read_unchanged));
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

fn open_index(git: &GitFolder) -> Option<(File, Metadata)> {
    let file = open_regular(&git.index_file()).ok()?;
    let metadata = file.metadata().ok()?;
    Some((file, metadata))
}

fn stamp(metadata: &Metadata) -> impl PartialEq + use<> {
    (FileId::of(metadata), metadata.len(), metadata.modified().ok())
}

/// `None` if something has written into the file since it was opened.
fn read_unchanged((file, opened): &(File, Metadata)) -> Option<Vec<u8>> {
    if opened.len() > MAX_INDEX_BYTES || stamp(&file.metadata().ok()?) != stamp(opened) {
        return None;
    }
    let mut bytes = Vec::new();
    file.take(opened.len()).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
