//! Listing the files to index, each with a stamp that changes when the file does.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use crate::code::language::MAX_SOURCE_BYTES;
use crate::code::paths::is_worth_indexing;
use crate::code::{SearchError, Walk};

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
            let path = file.path().strip_prefix(root).ok().and_then(|path| path.to_str());
            let Some(path) = path.filter(|path| is_worth_indexing(path)) else { return };
            let Some(metadata) = file.metadata().ok().filter(|it| it.len() <= MAX_SOURCE_BYTES as u64) else { return };
            let scanned =
                Scanned { path: path.into(), stamp: stamp(&metadata), is_settled: is_settled(&metadata, now) };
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
fn stamp(metadata: &Metadata) -> u64 {
    let mut hasher = DefaultHasher::new();
    (metadata.len(), metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec())
        .hash(&mut hasher);
    hasher.finish()
}

fn is_settled(metadata: &Metadata, now: SystemTime) -> bool {
    let tick = if metadata.ctime_nsec() == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
    let changed = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
    now.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|now| now.abs_diff(changed) > tick)
}
