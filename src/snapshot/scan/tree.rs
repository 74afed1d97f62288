//! The workspace as a scan saw it. Folders that did not change are shared between trees, so
//! comparing two of them costs only as much as they differ.

use std::cmp::Ordering;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::snapshot::change::{RelPath, State, UnsavedReason};
use crate::snapshot::files::{Kind, Stat};
use crate::snapshot::store::BlobId;

/// One file or folder as a scan saw it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub name: Box<[u8]>,
    pub stat: Stat,
    /// The same stat again proves the same content.
    pub is_settled: bool,
    pub cover: Coverage,
    pub content: Content,
}

/// Whether a scan saves an entry. In a folder that is not `Covered`, all is ignored unless tracked or kept.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum Coverage {
    Covered,
    /// Only its stat is kept, to tell the user that it changed.
    Ignored,
    /// The rules ignore it, but git tracks it or something in it.
    Tracked,
    /// The rules ignore it now, but did not when the turn began.
    Kept,
}

/// What a scan kept of an entry.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Content {
    Blob(BlobId),
    Folder(Arc<Folder>),
    /// For a folder, that its entries are not known.
    Unsaved(UnsavedReason),
}

/// The entries of a folder that a scan listed.
#[derive(Debug, Serialize, Deserialize)]
pub struct Folder {
    /// The fingerprint of the ignore rules that judged the entries.
    pub rules: u64,
    /// Sorted by name.
    pub entries: Vec<Entry>,
}

/// Folders are equal only if they are shared.
impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Blob(a), Self::Blob(b)) => a == b,
            (Self::Folder(a), Self::Folder(b)) => Arc::ptr_eq(a, b),
            (Self::Unsaved(a), Self::Unsaved(b)) => a == b,
            _ => false,
        }
    }
}

impl Entry {
    pub fn state(&self) -> State {
        match (&self.content, self.stat.kind) {
            (Content::Unsaved(why), _) => State::Unsaved(*why),
            (Content::Folder(_), _) if self.cover == Coverage::Ignored => State::Unsaved(UnsavedReason::Ignored),
            (Content::Folder(_), _) => State::Folder { mode: self.stat.mode },
            (Content::Blob(blob), Kind::Link) => State::Link { blob: *blob },
            (Content::Blob(blob), _) => State::File { blob: *blob, mode: self.stat.mode },
        }
    }

    /// `None` unless this is a folder whose entries are known.
    pub fn folder(&self) -> Option<&Folder> {
        if let Content::Folder(folder) = &self.content { Some(folder) } else { None }
    }

    pub fn children(&self) -> &[Entry] {
        self.folder().map_or(&[], |folder| &folder.entries)
    }

    /// Whether nothing but the name differs. Folders count as the same only if they are shared.
    pub fn is_same(&self, other: &Self) -> bool {
        (self.stat, self.is_settled, self.cover) == (other.stat, other.is_settled, other.cover)
            && self.content == other.content
    }

    /// Whether the path exists below this entry, and is saved.
    pub fn covers(&self, path: &RelPath) -> bool {
        let found =
            path.as_path().iter().try_fold(self, |folder, name| find(folder.children(), name.as_encoded_bytes()));
        found.is_some_and(|entry| entry.state().why_unsaved().is_none())
    }

    /// Calls `visit` for this entry and all below it.
    pub fn walk(&self, visit: &mut impl FnMut(&Entry)) {
        visit(self);
        for child in self.children() {
            child.walk(visit);
        }
    }

    /// The files with this inode number below this entry, which is at `path`.
    pub fn files_with_inode(&self, path: &RelPath, inode: u64) -> Vec<RelPath> {
        let mut files = Vec::new();
        for child in self.children() {
            match child.stat.kind {
                Kind::File if child.stat.inode == inode => files.push(path.join(&child.name)),
                Kind::Folder => files.extend(child.files_with_inode(&path.join(&child.name), inode)),
                _ => {}
            }
        }
        files
    }
}

/// The entry of this name among `entries`, which must be sorted by name.
pub fn find<'a>(entries: &'a [Entry], name: &[u8]) -> Option<&'a Entry> {
    entries.binary_search_by(|entry| (*entry.name).cmp(name)).ok().map(|at| &entries[at])
}

/// The entries that differ between two folders, side by side, each with its name.
pub fn differing<'a>(
    old: &'a [Entry],
    new: &'a [Entry],
) -> impl Iterator<Item = (&'a [u8], Option<&'a Entry>, Option<&'a Entry>)> {
    let (mut old, mut new) = (old.iter().peekable(), new.iter().peekable());
    let pairs = std::iter::from_fn(move || {
        let order = match (old.peek(), new.peek()) {
            (Some(a), Some(b)) => a.name.cmp(&b.name),
            (Some(_), None) => Ordering::Less,
            (None, _) => Ordering::Greater,
        };
        let (a, b) = (old.next_if(|_| order.is_le()), new.next_if(|_| order.is_ge()));
        Some((&*a.or(b)?.name, a, b))
    });
    pairs.filter(|(_, a, b)| !a.zip(*b).is_some_and(|(a, b)| a.is_same(b)))
}

/// How one entry became another. A few of these store a tree of any size, given an earlier one.
#[derive(Serialize, Deserialize)]
pub enum Patch {
    Removed,
    Replaced(Entry),
    Folder { stat: Stat, is_settled: bool, cover: Coverage, rules: u64, entries: Vec<(Box<[u8]>, Patch)> },
}

impl Patch {
    /// The patch that turns `old` into `new`. `None` stands for no entry.
    pub fn between(old: Option<&Entry>, new: Option<&Entry>) -> Self {
        let Some(new) = new else { return Self::Removed };
        let (Some(before), Some(after)) = (old.and_then(Entry::folder), new.folder()) else {
            return Self::Replaced(new.clone());
        };
        let entries = differing(&before.entries, &after.entries).map(|(name, a, b)| (name.into(), Self::between(a, b)));
        let Entry { stat, is_settled, cover, .. } = *new;
        Self::Folder { stat, is_settled, cover, rules: after.rules, entries: entries.collect() }
    }

    /// The entry that `old` becomes. `None` if it is removed, or if a folder's patch has no `old` to start from.
    pub fn apply(self, old: Option<&Entry>) -> Option<Entry> {
        match self {
            Self::Removed => None,
            Self::Replaced(entry) => Some(entry),
            Self::Folder { stat, is_settled, cover, rules, entries: patches } => {
                let old = old?;
                let is_patched = |entry: &Entry| patches.binary_search_by(|(name, _)| name.cmp(&entry.name)).is_ok();
                let mut entries: Vec<_> = old.children().iter().filter(|entry| !is_patched(entry)).cloned().collect();
                entries
                    .extend(patches.into_iter().filter_map(|(name, patch)| patch.apply(find(old.children(), &name))));
                entries.sort_by(|a, b| a.name.cmp(&b.name));
                let content = Content::Folder(Arc::new(Folder { rules, entries }));
                Some(Entry { name: old.name.clone(), stat, is_settled, cover, content })
            }
        }
    }
}
