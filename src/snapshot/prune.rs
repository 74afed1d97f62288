//! Keeping the store within its bounds.
//!
//! Records go before the blobs that they name, so a prune may be killed at any point.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::Snapshots;
use super::change::Change;
use super::error::{At, Result, SnapshotError};
use super::files::{self, Stat};
use super::git::GitChange;
use super::scan::Cache;
use super::store::{Area, BlobId, Blobs, Store, Usage, remove};
use crate::config::Config;

const PRUNE_EVERY: Duration = Duration::from_secs(24 * 60 * 60);
/// How long `snapshots prune` waits for a scan or a call to end.
const PATIENCE: Duration = Duration::from_secs(3);

/// How much a prune removes.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// As PaiCLI does by itself.
    Routine,
    /// Also lets go of every pack that the project itself no longer has.
    Thorough,
    Everything,
}

/// How many turns a prune removed, and the store's size before and after.
pub struct Pruned {
    pub turns: usize,
    pub bytes_before: u64,
    pub bytes_after: u64,
}

/// The file of a turn or of an undo.
struct Record {
    time: Timestamp,
    file: PathBuf,
    is_turn: bool,
    is_running: bool,
    blobs: Vec<BlobId>,
}

impl Snapshots {
    /// Removes old records and the blobs that nothing needs. It fails with `Busy` if the store stays in use.
    pub fn prune(&self, depth: Depth) -> Result<Pruned> {
        let store = &self.0.store;
        let bytes_before = self.bytes_used();
        let turns = if store.exists()? { prune(&self.0.config, store, depth, PATIENCE)? } else { 0 };
        Ok(Pruned { turns, bytes_before, bytes_after: self.bytes_used() })
    }

    /// The store's size on disk, without the files that it shares with the project's repository.
    pub fn bytes_used(&self) -> u64 {
        bytes_in(self.0.store.folder())
    }
}

/// Prunes the store if it has grown much, or has not been pruned for a day. A store that is in use is pruned another
/// time.
pub fn if_due(config: &Config, store: &Store) {
    let settings = &config.settings.snapshots;
    let Usage { bytes, bytes_after_prune, pruned } = store.usage();
    let is_due = bytes.saturating_sub(bytes_after_prune) > settings.quota_bytes().saturating_sub(bytes_after_prune) / 2
        || age(pruned) > PRUNE_EVERY
        || store.names(Area::Turns).is_ok_and(|turns| turns.len() > settings.keep_turns() + settings.keep_turns() / 4);
    if is_due && let Err(error) = prune(config, store, Depth::Routine, Duration::ZERO) {
        tracing::info!("snapshots were not pruned: {error}");
    }
}

/// Returns how many turns it removed.
fn prune(config: &Config, store: &Store, depth: Depth, patience: Duration) -> Result<usize> {
    let _lock = store.lock_alone(patience)?;
    if depth == Depth::Everything {
        remove(&store.restoring_file())?;
        clear(&store.area(Area::Calls))?;
    } else if store.restoring_file().exists() || !store.names(Area::Calls)?.is_empty() {
        return Err(SnapshotError::Busy);
    }
    let quota = config.settings.snapshots.quota_bytes();
    let drops_packs = match depth {
        Depth::Routine => bytes_in(&store.area(Area::Packs)) > quota / 8,
        Depth::Thorough => bytes_in(&store.area(Area::Packs)) > 0,
        Depth::Everything => true,
    };
    let cache = if drops_packs { None } else { Cache::latest(store, None) };
    let mut needed = HashSet::new();
    if let Some(cache) = &cache {
        cache.tree.walk(&mut |entry| needed.extend(entry.state().blob()));
    }

    let loose = loose_objects(store)?;
    let mut records = records(store)?;
    let kept = if depth == Depth::Everything { 0 } else { count_to_keep(config, &records, &loose, needed.clone()) };
    let (running, expired): (Vec<_>, Vec<_>) =
        records.split_off(kept).into_iter().partition(|record| record.is_running);
    expired.iter().rev().try_for_each(|record| remove(&record.file))?;
    needed.extend(records.iter().chain(&running).flat_map(|record| &record.blobs));

    Cache::remove_all(store)?;
    if drops_packs {
        let blobs = Blobs::new(store, 0, None);
        for bytes in needed.iter().filter(|id| !loose.contains_key(id)).filter_map(|id| blobs.read(*id).ok()) {
            blobs.write(&bytes)?;
        }
        clear(&store.area(Area::Packs))?;
    }
    let objects = store.area(Area::Objects);
    loose.keys().filter(|id| !needed.contains(id)).try_for_each(|id| remove(&id.loose_file(&objects)))?;
    sweep(store)?;
    cache.map(|cache| Cache::create(store, None, cache.tree, cache.index)).transpose()?;
    let bytes = bytes_in(store.folder());
    store.update_usage(|usage| *usage = Usage { bytes, bytes_after_prune: bytes, pruned: Timestamp::now() })?;
    remove_abandoned_stores(config, store);
    Ok(expired.iter().filter(|record| record.is_turn).count())
}

/// The newest first.
fn records(store: &Store) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for key in store.turn_keys()? {
        let turn = store.read_turn(&key)?;
        let mut blobs: Vec<_> = turn.changes().flat_map(Change::blobs).collect();
        blobs.extend(turn.git.iter().flat_map(|step| step.change.blobs()));
        let file = store.turn_file(&key);
        let is_running = store.is_running(&key);
        records.push(Record { time: key.started, file, is_turn: true, is_running, blobs });
    }
    for undo in store.undos()? {
        let mut blobs: Vec<_> = store.undo_changes(&undo).unwrap_or_default().iter().flat_map(Change::blobs).collect();
        blobs.extend(undo.git.iter().flat_map(GitChange::blobs));
        records.push(Record {
            time: undo.time,
            file: store.undo_file(&undo),
            is_turn: false,
            is_running: false,
            blobs,
        });
    }
    records.sort_by_key(|record| std::cmp::Reverse(record.time));
    Ok(records)
}

/// History may take half of what the present files leave of the quota. The rest is room for new turns.
/// The last record with changes stays, whatever its size.
fn count_to_keep(
    config: &Config,
    records: &[Record],
    sizes: &HashMap<BlobId, u64>,
    mut counted: HashSet<BlobId>,
) -> usize {
    let settings = &config.settings.snapshots;
    let size = |id: &BlobId| sizes.get(id).copied().unwrap_or(0);
    let room = settings.quota_bytes().saturating_sub(counted.iter().map(size).sum()) / 2;
    let mut turns = 0;
    let mut bytes = 0;
    let mut has_changes = false;
    let fits = |record: &&Record| {
        turns += usize::from(record.is_turn);
        bytes += record.blobs.iter().filter(|id| counted.insert(**id)).map(size).sum::<u64>();
        let has_room = bytes <= room || !has_changes;
        has_changes |= !record.blobs.is_empty();
        has_room && turns <= settings.keep_turns() && age(record.time) <= settings.keep_for()
    };
    records.iter().take_while(fits).count()
}

/// Each with the bytes that removing it would free.
fn loose_objects(store: &Store) -> Result<HashMap<BlobId, u64>> {
    let mut objects = HashMap::new();
    for prefix in store.names(Area::Objects)?.iter().filter(|name| name.len() == 2) {
        let folder = store.area(Area::Objects).join(prefix);
        for file in folder.read_dir().at(&folder)?.flatten() {
            let id = BlobId::from_hex(&format!("{prefix}{}", file.file_name().to_string_lossy()));
            objects.extend(id.map(|id| (id, file.metadata().map_or(0, |metadata| own_bytes(&file.path(), &metadata)))));
        }
    }
    Ok(objects)
}

/// Removes what killed writers leave, ours or git's. Nothing else is running.
fn sweep(store: &Store) -> Result<()> {
    clear(&store.area(Area::Temp))?;
    remove(&store.activity_file())?;
    for folder in [store.folder().into(), store.area(Area::Objects), store.area(Area::Packs)] {
        for file in folder.read_dir().into_iter().flatten().flatten() {
            let name = file.file_name().to_string_lossy().into_owned();
            if name.ends_with(".lock") || name.starts_with("tmp_") {
                remove(&file.path())?;
            }
        }
    }
    Ok(())
}

/// Those of other workspaces, in which no turn has started for as long as turns are kept.
fn remove_abandoned_stores(config: &Config, own: &Store) {
    // One project has no say over another's history.
    if config.project_sets(&["snapshots", "keepDays"]) {
        return;
    }
    let keep_for = config.settings.snapshots.keep_for();
    let folders = own.folder().parent().and_then(|all| all.read_dir().ok()).into_iter().flatten().flatten();
    for store in folders.map(|folder| Store::new(folder.path())).filter(|store| store.folder() != own.folder()) {
        let changed = [Area::Turns, Area::Undos].map(|area| Stat::of(&store.area(area)).ok().map(|stat| stat.modified));
        let used = changed.into_iter().max().flatten().and_then(|time| Timestamp::from_nanosecond(time.into()).ok());
        if used.is_some_and(|used| age(used) > keep_for)
            && store.exists().unwrap_or(false)
            && let Ok(_lock) = store.lock_alone(Duration::ZERO)
        {
            let _ = fs::remove_dir_all(store.folder());
        }
    }
}

fn clear(folder: &Path) -> Result<()> {
    folder.read_dir().into_iter().flatten().flatten().try_for_each(|file| remove(&file.path()))
}

fn age(time: Timestamp) -> Duration {
    Timestamp::now().duration_since(time).try_into().unwrap_or_default()
}

fn bytes_in(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => bytes_in(&entry.path()),
        metadata => metadata.map_or(0, |metadata| own_bytes(&entry.path(), &metadata)),
    };
    folder.read_dir().into_iter().flatten().flatten().map(size).sum()
}

/// A file that is shared with the project takes no room of ours.
fn own_bytes(file: &Path, metadata: &fs::Metadata) -> u64 {
    if files::has_other_names(file, metadata) { 0 } else { metadata.len() }
}
