//! What PaiCLIs that started in other folders do while a command runs.
//!
//! Each start folder has a store of its own, but two can reach the same files: one folder may hold the other, or be
//! added to it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::activity;
use super::call::RunningCall;
use crate::snapshot::change::{Change, RelPath};
use crate::snapshot::disk::Disk;
use crate::snapshot::store::{Blobs, Store};

/// The stores of the other workspaces, each with its start folder. One that can't be read tells of nothing.
pub struct Neighbours(Vec<(PathBuf, Store)>);

impl Neighbours {
    /// Finds the stores beside ours. It reads one small file of each.
    pub fn of(store: &Store) -> Self {
        Self(store.others())
    }

    /// Their calls that are under way, or were killed after `since`.
    pub fn running_calls(&self, since: Timestamp) -> Vec<RunningCall> {
        self.0.iter().flat_map(|(root, store)| RunningCall::all(store, root, since).unwrap_or_default()).collect()
    }

    /// Adds their changes since `time` to `by_path`, under the names that the workspace at `root` has for the paths.
    pub fn add_changes(&self, time: Timestamp, root: &Path, by_path: &mut BTreeMap<RelPath, Vec<Change>>) {
        for (their_root, store) in &self.0 {
            for change in activity::after(store, time).unwrap_or_default() {
                if let Some(path) = RelPath::of(&change.path.under(their_root), root) {
                    by_path.entry(path.clone()).or_default().push(Change { path, ..change });
                }
            }
        }
    }

    /// Copies what our store lacks of this change. Only theirs has a file as it was between our two snapshots.
    pub fn copy_blobs(&self, change: &Change, disk: &Disk) {
        for blob in change.blobs().filter(|blob| disk.blobs.read(*blob).is_err()) {
            if let Some(bytes) = self.0.iter().find_map(|(_, store)| Blobs::new(store, 0, None).read(blob).ok()) {
                // Without the copy, undo reports a conflict.
                let _ = disk.blobs.write(&bytes);
            }
        }
    }
}
