//! Looking at single paths of the workspace, and saving what is there.

use std::fs::Metadata;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::change::{RelPath, State, UnsavedReason};
use super::error::{Result, found};
use super::files::{self, FileId, Kind, OpenedFolders, Stat};
use super::git::GitFolder;
use super::store::{Blobs, Store};
use crate::config::Config;

const OWNER_MAY_READ: u32 = 0o400;

/// Looks at single paths of the workspace, and saves their content as blobs.
pub struct Disk<'a> {
    pub root: &'a Path,
    pub blobs: Blobs<'a>,
}

impl<'a> Disk<'a> {
    /// The quota does not apply: these few files are about to change, and pruning makes room later.
    pub fn new(config: &'a Config, store: &'a Store) -> Self {
        let blobs = Blobs::new(store, config.settings.snapshots.max_file_bytes(), None);
        Self { root: config.root(), blobs }
    }

    /// The repository that the workspace is in.
    pub fn git(&self) -> Option<GitFolder> {
        GitFolder::find(self.root)
    }

    /// The full path on disk.
    pub fn locate(&self, path: &RelPath) -> PathBuf {
        path.under(self.root)
    }

    /// Opens the closed ones among these folders, each inside the one before. `None` if one is no folder.
    fn reach(&self, folders: &[RelPath]) -> Option<OpenedFolders> {
        let mut opened = OpenedFolders::default();
        for folder in folders {
            let folder = self.locate(folder);
            match Stat::of(&folder) {
                Ok(stat) if stat.kind != Kind::Folder => return None,
                Ok(stat) => opened.open(&folder, &stat),
                Err(_) => break,
            }
        }
        Some(opened)
    }

    /// What a path holds now, with its content saved. A path behind a symlink counts as absent, so that nothing is ever
    /// done through one.
    pub fn look(&self, path: &RelPath) -> Result<State> {
        let Some(_opened) = self.reach(&path.parents()) else { return Ok(State::Absent) };
        let file = self.locate(path);
        Ok(match found(Stat::of(&file)) {
            Ok(None) => State::Absent,
            Err(error) if error.kind() == ErrorKind::InvalidFilename => State::Absent,
            Err(_) => State::Unsaved(UnsavedReason::Unreadable),
            Ok(Some(_)) if path.is_in_git() => State::Unsaved(UnsavedReason::Git),
            Ok(Some(stat)) => match stat.kind {
                Kind::Folder => State::Folder { mode: stat.mode },
                Kind::Special => State::Unsaved(UnsavedReason::Special),
                Kind::Link => self.blobs.save(&file, &stat)?.map_or_else(State::Unsaved, |blob| State::Link { blob }),
                Kind::File => self.save_file(&file, &stat)?,
            },
        })
    }

    /// A file that a turn made unreadable is opened for a moment, since it could not be taken back otherwise.
    fn save_file(&self, file: &Path, stat: &Stat) -> Result<State> {
        let mut saved = self.blobs.save(file, stat);
        if matches!(saved, Ok(Err(UnsavedReason::Unreadable)))
            && files::set_mode(file, stat.mode | OWNER_MAY_READ).is_ok()
        {
            saved = self.blobs.save(file, stat);
            let _ = files::set_mode(file, stat.mode);
        }
        Ok(saved?.map_or_else(State::Unsaved, |blob| State::File { blob, mode: stat.mode }))
    }

    /// Whether each folder on the way lists an entry of exactly that name, in the same letter case.
    pub fn is_spelt_so(&self, path: &RelPath) -> bool {
        let _opened = self.reach(&path.parents());
        path.parents().iter().zip(path.as_path()).all(|(folder, name)| {
            let names = files::names_in(&self.locate(folder), usize::MAX).ok();
            names.is_none_or(|names| names.iter().any(|listed| **listed == *name.as_encoded_bytes()))
        })
    }

    /// What a folder holds. `None` if it can't be listed.
    pub fn entries(&self, folder: &RelPath) -> Option<Vec<RelPath>> {
        let _opened = self.reach(&[folder.parents(), vec![folder.clone()]].concat())?;
        let names = files::names_in(&self.locate(folder), usize::MAX).ok()?;
        Some(names.iter().map(|name| folder.join(name)).collect())
    }

    /// The path's metadata, without following symlinks. `None` if nothing can be reached there.
    pub fn metadata(&self, path: &RelPath) -> Option<Metadata> {
        let _opened = self.reach(&path.parents())?;
        self.locate(path).symlink_metadata().ok()
    }

    /// Which file this is, if it has other names too.
    pub fn linked_file(&self, path: &RelPath) -> Option<FileId> {
        let file = self.locate(path);
        let metadata = self.metadata(path)?;
        files::has_other_names(&file, &metadata).then(|| FileId::of(&file, &metadata))
    }

    pub fn is_hard_linked(&self, path: &RelPath) -> bool {
        self.linked_file(path).is_some()
    }

    /// When the path last changed, in nanoseconds. `None` if nothing is there.
    pub fn changed_at(&self, path: &RelPath) -> Option<i64> {
        let _opened = self.reach(&path.parents());
        Stat::of(&self.locate(path)).ok().map(|stat| stat.changed)
    }
}
