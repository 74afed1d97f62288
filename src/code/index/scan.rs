//! Listing the files to index, each with a stamp that changes when the file does.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use crate::code::language::MAX_SOURCE_BYTES;
use crate::code::paths::is_worth_indexing;
use crate::code::{SearchError, Walk};
use crate::platform::{SECOND, Stat, with_slashes};

pub const MAX_FILES: usize = 200_000;
pub const MAX_GIB: u64 = 2;

pub struct Scanned {
    /// Relative to the workspace.
    pub path: String,
    pub stamp: u64,
    /// A second write within one tick of the file system's clock would leave the stamp as it is.
    pub is_settled: bool,
}

pub fn scan(walk: Walk) -> Result<Vec<Scanned>, SearchError> {
    let (root, now) = (walk.config.workspace.root(), SystemTime::now());
    let (found, stop) = (Mutex::new((Vec::new(), 0)), walk.cancel.child_token());
    Walk { cancel: &stop, ..walk }.files(root, || {
        |file| {
            let path = file.path().strip_prefix(root).ok().and_then(|path| path.to_str()).map(with_slashes);
            let Some(path) = path.filter(|path| is_worth_indexing(path)) else { return };
            let Some(metadata) = file.metadata().ok().filter(|it| it.len() <= MAX_SOURCE_BYTES as u64) else { return };
            let stat = Stat::from_metadata(file.path(), &metadata);
            let scanned = Scanned { path: path.into(), stamp: stamp(&stat), is_settled: is_settled(&stat, now) };
            let (files, bytes) = &mut *found.lock();
            files.push(scanned);
            *bytes += metadata.len();
            if files.len() > MAX_FILES || *bytes > MAX_GIB << 30 {
                stop.cancel();
            }
        }
    });
    match (walk.cancel.is_cancelled(), stop.is_cancelled()) {
        (true, _) => Err(SearchError::Cancelled),
        (false, true) => Err(SearchError::TooLarge),
        (false, false) => Ok(found.into_inner().0),
    }
}

/// It includes the time of the last change of status, which no program can set back.
fn stamp(stat: &Stat) -> u64 {
    let mut hasher = DefaultHasher::new();
    (stat.size, stat.modified / SECOND, stat.modified % SECOND, stat.changed / SECOND, stat.changed % SECOND)
        .hash(&mut hasher);
    hasher.finish()
}

fn is_settled(stat: &Stat, now: SystemTime) -> bool {
    let tick = if stat.changed % SECOND == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
    let changed = Duration::from_nanos(stat.changed.max(0) as u64);
    now.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|now| now.abs_diff(changed) > tick)
}
