//! Which folder a store belongs to. A store is found by its workspace's path, so a rename would hide it without a word.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Store, first_line, json_line};
use crate::snapshot::files::{self, FileId};

#[derive(PartialEq, Serialize, Deserialize)]
struct Origin {
    /// One that is not UTF-8 is stored with loss, and then matches no folder.
    path: String,
    id: FileId,
    /// Tells the folder from a later one that got the same inode.
    born: Option<Timestamp>,
}

impl Origin {
    fn of(root: &Path) -> Option<Self> {
        let metadata = root.metadata().ok()?;
        Some(Self {
            path: root.to_string_lossy().into(),
            id: FileId::of(root, &metadata),
            born: files::birth_time(&metadata),
        })
    }
}

impl Store {
    fn origin_file(&self) -> PathBuf {
        self.folder.join("workspace.json")
    }

    fn origin(&self) -> Option<Origin> {
        first_line(&fs::read(self.origin_file()).ok()?)
    }

    /// Records which folder the store belongs to, for other stores to read. A failure to write it stops nothing.
    pub fn note_workspace(&self, root: &Path) {
        if let Some(origin) = Origin::of(root)
            && self.origin().as_ref() != Some(&origin)
            && let Ok(line) = json_line(&origin)
        {
            let _ = self.write(&self.origin_file(), &line);
        }
    }

    /// The path under which another store has the latest turns of this same folder.
    pub fn former_path(&self, root: &Path) -> Option<PathBuf> {
        let here = Origin::of(root)?;
        let is_moved = |origin: &Origin| (origin.id, origin.born) == (here.id, here.born) && origin.path != here.path;
        self.paths_with_turns(is_moved).into_iter().max().map(|(_, path)| path)
    }

    /// The nearest folder above `root` that has turns.
    pub fn outer_folder(&self, root: &Path) -> Option<PathBuf> {
        let is_above = |origin: &Origin| root.parent().is_some_and(|parent| parent.starts_with(&origin.path));
        self.paths_with_turns(is_above).into_iter().map(|(_, path)| path).max()
    }

    /// The stores of the other workspaces, each with its workspace's path.
    pub fn others(&self) -> Vec<(PathBuf, Self)> {
        let others = self.all().into_iter().filter(|(_, store)| store.folder != self.folder);
        others.map(|(origin, store)| (origin.path.into(), store)).collect()
    }

    fn all(&self) -> Vec<(Origin, Self)> {
        let Some(Ok(folders)) = self.folder.parent().map(Path::read_dir) else { return Vec::new() };
        let stores = folders.flatten().map(|folder| Self::new(folder.path()));
        stores.filter_map(|store| Some((store.origin()?, store))).collect()
    }

    /// The wanted workspaces that have turns, each with the start of its latest.
    fn paths_with_turns(&self, is_wanted: impl Fn(&Origin) -> bool) -> Vec<(Timestamp, PathBuf)> {
        let mut found = Vec::new();
        for (origin, store) in self.all() {
            if is_wanted(&origin)
                && let Some(latest) = store.turn_keys().unwrap_or_default().first()
            {
                found.push((latest.started, origin.path.into()));
            }
        }
        found
    }
}
