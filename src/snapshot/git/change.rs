//! Where git stood before a call and after it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{GitFolder, Index};
use crate::i18n::{Message, message};
use crate::snapshot::store::{BlobId, Blobs};

/// What `HEAD` and the stash point to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// `None` if `HEAD` is detached.
    pub branch: Option<String>,
    /// `None` before a branch's first commit.
    pub commit: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stash: Option<Stash>,
}

/// The newest entry of git's stash, and how many entries there are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stash {
    /// That of the newest entry.
    pub commit: String,
    pub entries: usize,
}

impl Position {
    /// Whether both have the same branch and commit, whatever their stashes.
    pub fn has_same_head(&self, other: &Self) -> bool {
        self.branch == other.branch && self.commit == other.commit
    }

    pub fn stash_entries(&self) -> usize {
        self.stash.as_ref().map_or(0, |stash| stash.entries)
    }

    /// The branch, in words.
    pub fn name(&self) -> Message {
        match &self.branch {
            Some(branch) => message!("branch %{name}", name = branch),
            None => {
                message!("the detached commit %{commit}", commit = short(self.commit.as_deref().unwrap_or_default()))
            }
        }
    }
}

/// A commit's id as git abbreviates it.
pub fn short(commit: &str) -> &str {
    crate::text::head(commit, 7)
}

/// A value before a change and after it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transition<T> {
    pub before: T,
    pub after: T,
}

impl<T: Clone> Transition<T> {
    fn reversed(&self) -> Self {
        Self { before: self.after.clone(), after: self.before.clone() }
    }
}

/// A copy of the index file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SavedIndex {
    Absent,
    Blob(BlobId),
    /// There was one, but it could not be saved.
    Unknown,
}

impl SavedIndex {
    /// Parses the copy. An absent index is empty, and one that is lost or damaged is `None`.
    pub fn load(self, git: &GitFolder, blobs: &Blobs) -> Option<Index> {
        match self {
            Self::Absent => Some(Index::default()),
            Self::Blob(blob) => Index::parse(&blobs.read(blob).ok()?, git),
            Self::Unknown => None,
        }
    }
}

/// A change to `HEAD`, the stash, the branches and the index.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GitChange {
    pub before: Position,
    pub after: Position,
    /// The tips of the branches that moved. `None` means that there was no such branch.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub branches: BTreeMap<String, Transition<Option<String>>>,
    /// Only if what is staged has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<Transition<SavedIndex>>,
}

/// What one call did to git. One that did nothing still says where git stood.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GitStep {
    /// When the call began.
    pub at: Timestamp,
    pub change: GitChange,
}

impl GitChange {
    /// A change that does nothing, and only says where git stood.
    pub fn none_at(position: Position) -> Self {
        Self { before: position.clone(), after: position, branches: BTreeMap::new(), index: None }
    }

    /// Whether it changed anything that `--git` can take back.
    pub fn is_restorable(&self) -> bool {
        !self.before.has_same_head(&self.after) || !self.branches.is_empty() || self.index.is_some()
    }

    /// Whether it only says where git stood.
    pub fn is_none(&self) -> bool {
        !self.is_restorable() && self.before == self.after
    }

    /// What the steps, oldest first, did together. `None` if none did anything.
    pub fn of_steps(steps: &[GitStep]) -> Option<Self> {
        let changes = steps.iter().map(|step| &step.change);
        let mut changes = changes.filter(|change| !change.is_none());
        let mut all = changes.next()?.clone();
        for change in changes {
            all.after = change.after.clone();
            for (name, tips) in &change.branches {
                all.branches.entry(name.clone()).or_insert_with(|| tips.clone()).after = tips.after.clone();
            }
            if let Some(index) = &change.index {
                all.index.get_or_insert_with(|| index.clone()).after = index.after;
            }
        }
        all.branches.retain(|_, tips| tips.before != tips.after);
        Some(all)
    }

    /// The change that takes this one back.
    pub fn reversed(&self) -> Self {
        Self {
            before: self.after.clone(),
            after: self.before.clone(),
            branches: self.branches.iter().map(|(name, tips)| (name.clone(), tips.reversed())).collect(),
            index: self.index.as_ref().map(Transition::reversed),
        }
    }

    /// The saved copies of the index that it needs.
    pub fn blobs(&self) -> impl Iterator<Item = BlobId> {
        let copies = self.index.iter().flat_map(|index| [index.before, index.after]);
        copies.filter_map(|copy| if let SavedIndex::Blob(blob) = copy { Some(blob) } else { None })
    }
}
