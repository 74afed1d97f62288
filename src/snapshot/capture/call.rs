//! A call between its two snapshots. The first is on disk before the call runs, so a crash can't lose it.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::activity;
use super::neighbours::Neighbours;
use crate::platform::SYSTEM;
use crate::snapshot::change::{Change, RelPath, State};
use crate::snapshot::disk::Disk;
use crate::snapshot::error::{At, Result};
use crate::snapshot::files::{self, FileId, Stat};
use crate::snapshot::scan::{self, Cache};
use crate::snapshot::store::{Area, Call, Store, TurnKey, first_line, json_line, remove};

/// How far a file's time may lag behind the clock.
const CLOCK_TICK: i64 = files::SECOND / 50;

/// How often a running call's file gets a new time.
pub const BEAT: Duration = Duration::from_millis(100);
/// How long after the last beat a change still counts as the call's, in nanoseconds.
pub const GRACE: i64 = 4 * BEAT.as_nanos() as i64;

/// The first line of a call's file. The rest is its tree, if it has one.
#[derive(Serialize, Deserialize)]
pub struct Opening {
    pub started: Timestamp,
    pub activity: u64,
    /// It may change any file, and not just those of `paths`.
    pub is_command: bool,
    /// The paths that are looked at one by one.
    pub paths: Vec<(RelPath, State)>,
    /// The added folder that the tree is of, if it is not of the workspace. A command has a file for each.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub added: Option<RelPath>,
}

impl Opening {
    /// Made before anything is looked at.
    pub fn now(store: &Store, is_command: bool) -> Self {
        Self {
            started: Timestamp::now(),
            activity: activity::position(store),
            is_command,
            paths: Vec::new(),
            added: None,
        }
    }
}

/// A file in the store's folder of calls.
pub struct CallFile {
    pub path: PathBuf,
    pub turn: TurnKey,
}

impl CallFile {
    /// The files of all calls that are running, or that a crash cut short.
    pub fn all(store: &Store) -> Result<Vec<Self>> {
        let parse = |name: String| {
            let turn = TurnKey::from_file_stem(name.split_once('_')?.1)?;
            Some(Self { path: store.area(Area::Calls).join(name), turn })
        };
        Ok(store.names(Area::Calls)?.into_iter().filter_map(parse).collect())
    }
}

/// A call of any process whose changes are not recorded yet. Its paths are absolute.
pub struct RunningCall {
    file: CallFile,
    started: Timestamp,
    is_command: bool,
    paths: Vec<PathBuf>,
    /// The folder that it has a tree of.
    scanned: Option<PathBuf>,
}

impl RunningCall {
    /// Those in the store of the workspace at `root` that are under way, or were killed after `since`.
    pub fn all(store: &Store, root: &Path, since: Timestamp) -> Result<Vec<Self>> {
        let has_overlapped = |file: &CallFile| {
            store.is_running(&file.turn)
                || Stat::of(&file.path).is_ok_and(|stat| stat.modified + GRACE >= files::nanoseconds(since))
        };
        let load = |file: CallFile| {
            let bytes = fs::read(&file.path).ok()?;
            let Opening { started, is_command, paths, added, .. } = first_line(&bytes)?;
            let has_tree = bytes.splitn(2, |byte| *byte == b'\n').nth(1).is_some_and(|tree| !tree.is_empty());
            let paths = paths.iter().map(|(path, _)| path.under(root)).collect();
            let scanned = has_tree.then(|| added.unwrap_or_default().under(root));
            Some(Self { file, started, is_command, paths, scanned })
        };
        Ok(CallFile::all(store)?.into_iter().filter(has_overlapped).filter_map(load).collect())
    }

    fn is_editing(&self, file: &Path) -> bool {
        !self.is_command && self.paths.iter().any(|path| path == file)
    }

    fn has_scanned(&self, file: &Path) -> bool {
        self.scanned.as_ref().is_some_and(|folder| file.starts_with(folder))
    }
}

/// A call whose first snapshot is on disk, and whose changes are not recorded yet.
pub struct OpenCall {
    file: CallFile,
    pub opening: Opening,
    pub tree: Option<Arc<Cache>>,
    /// The call may have run, so its file must stay until its changes are recorded.
    pub has_begun: bool,
}

impl OpenCall {
    /// Writes the first snapshot to a new file in the store.
    pub fn create(store: &Store, turn: &TurnKey, opening: Opening, tree: Option<Arc<Cache>>) -> Result<Self> {
        let path = store.area(Area::Calls).join(format!("{:016x}_{}", fastrand::u64(..), turn.file_stem()));
        let mut bytes = json_line(&opening).at(&path)?;
        bytes.extend(tree.iter().flat_map(|tree| &tree.stored));
        store.write(&path, &bytes)?;
        Ok(Self { file: CallFile { path, turn: turn.clone() }, opening, tree, has_begun: false })
    }

    /// Reads back the file of a call that has begun. `None` if the file or its tree is damaged.
    pub fn load(store: &Store, file: &CallFile) -> Option<Self> {
        let bytes = fs::read(&file.path).ok()?;
        let stored = bytes.splitn(2, |byte| *byte == b'\n').nth(1)?;
        let tree = if stored.is_empty() { None } else { Some(Arc::new(Cache::load(store, stored.to_vec())?)) };
        let file = CallFile { path: file.path.clone(), turn: file.turn.clone() };
        Some(Self { file, opening: first_line(&bytes)?, tree, has_begun: true })
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    /// Whether this call in an added folder has saved the path.
    pub fn covers(&self, path: &RelPath) -> bool {
        let inner = self.opening.added.as_ref().and_then(|folder| path.as_path().strip_prefix(folder.as_path()).ok());
        inner.and_then(RelPath::new).zip(self.tree.as_ref()).is_some_and(|(inner, cache)| cache.tree.covers(&inner))
    }

    /// All that differs from the first snapshot, whoever changed it.
    pub fn differences(&self, disk: &Disk, now: Option<&Cache>) -> Result<Vec<Change>> {
        let trees = self.tree.as_deref().zip(now);
        let mut changes = trees.map(|(old, new)| scan::changes(&old.tree, &new.tree)).unwrap_or_default();
        if let Some(folder) = &self.opening.added {
            for change in &mut changes {
                change.path = RelPath::of(&change.path.under(folder.as_path()), disk.root).unwrap_or_default();
            }
            // An added folder may hold the workspace, which has a scan of its own.
            changes.retain(|change| change.path.as_path().is_absolute());
        }
        changes.retain(|change| self.opening.paths.iter().all(|(path, _)| *path != change.path));
        changes.retain(|change| !change.is_void() || disk.is_hard_linked(&change.path));
        self.mark_moved_in(disk, &mut changes);
        for (path, before) in &self.opening.paths {
            let after = disk.look(path)?;
            if after != *before
                || (after.why_unsaved().is_some() && has_changed_since(disk, path, self.opening.started))
            {
                changes
                    .push(Change { in_place: disk.is_hard_linked(path), ..Change::new(path.clone(), *before, after) });
            }
        }
        Ok(changes)
    }

    /// A new file that was made before the turn began has been moved here, and undo could not move it back.
    fn mark_moved_in(&self, disk: &Disk, changes: &mut [Change]) {
        let Some(old) = &self.tree else { return };
        let known_inodes = LazyCell::new(|| {
            let mut inodes = HashSet::new();
            old.tree.walk(&mut |entry| inodes.extend([entry.stat.inode]));
            inodes
        });
        let turn_started = files::nanoseconds(self.file.turn.started) - CLOCK_TICK;
        for change in changes {
            if matches!(change.after, State::File { .. })
                && !change.in_place
                // Windows gives a file the birth time of the one that it replaces.
                && (!SYSTEM.is_windows || change.before == State::Absent)
                && let Some(metadata) = disk.metadata(&change.path)
                && files::birth_time(&metadata).is_some_and(|born| files::nanoseconds(born) < turn_started)
            {
                let file = disk.locate(&change.path);
                change.moved_in = !files::has_other_names(&file, &metadata)
                    && !known_inodes.contains(&FileId::of(&file, &metadata).inode);
            }
        }
    }

    /// The file of a file tool's call, if its time says that the tool wrote it.
    pub fn written_file(&self, disk: &Disk) -> Option<RelPath> {
        if self.opening.is_command {
            return None;
        }
        let (path, _) = self.opening.paths.last()?;
        (disk.changed_at(path).is_some() && has_changed_since(disk, path, self.opening.started)).then(|| path.clone())
    }

    /// The part of the differences that is this call's own work.
    pub fn own_work(&self, store: &Store, disk: &Disk, seen: Vec<Change>, ended: Timestamp) -> Result<Vec<Call>> {
        let mut early = Vec::new();
        let mut late = seen;
        if self.opening.is_command && !late.is_empty() {
            let neighbours = Neighbours::of(store);
            // A call leaves its folder only after it is in the activity file, so this order misses none.
            let running_here = RunningCall::all(store, disk.root, self.opening.started)?;
            let running_elsewhere = neighbours.running_calls(self.opening.started);
            let mut others = activity::since(store, self.opening.activity)?;
            neighbours.add_changes(self.opening.started, disk.root, &mut others);
            for mut change in std::mem::take(&mut late) {
                let file = disk.locate(&change.path);
                if running_here.iter().chain(&running_elsewhere).any(|other| other.is_editing(&file)) {
                    continue;
                }
                let here = running_here.iter().filter(|other| other.is_command && other.file.turn != self.file.turn);
                let mut other_commands = here.chain(running_elsewhere.iter().filter(|other| other.has_scanned(&file)));
                change.in_doubt = other_commands.any(|other| has_changed_since(disk, &change.path, other.started));
                let theirs = others.get(&change.path).map_or(&[][..], Vec::as_slice);
                let (before_theirs, after_theirs) = activity::subtract(change, theirs);
                if !theirs.is_empty() {
                    for part in before_theirs.iter().chain(&after_theirs) {
                        neighbours.copy_blobs(part, disk);
                    }
                }
                early.extend(before_theirs);
                late.extend(after_theirs);
            }
        }
        let parts = [(self.opening.started, early), (ended, late)].into_iter().filter(|(_, part)| !part.is_empty());
        Ok(parts.map(|(at, changes)| Call { at, task: None, changes }).collect())
    }

    /// Removes the call's file, once its changes are recorded.
    pub fn close(mut self) {
        self.has_begun = false;
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        if !self.has_begun {
            let _ = remove(&self.file.path);
        }
    }
}

/// A path that is gone may have gone at any time.
fn has_changed_since(disk: &Disk, path: &RelPath, time: Timestamp) -> bool {
    disk.changed_at(path).is_none_or(|changed| changed >= files::nanoseconds(time) - CLOCK_TICK)
}
