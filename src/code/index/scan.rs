//! Listing the files to index, each with a stamp that changes when the file does.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use crate::code::language::MAX_SOURCE_BYTES;
use crate::code::paths::is_worth_indexing;
use crate::code::{SearchError, Walk};
use crate::platform::{SECOND, Stat};

pub const MAX_FILES: usize = 200_000;
pub const MAX_GIB: u64 = 2;
const MAX_WORKSPACE: Size = Size { files: MAX_FILES, bytes: MAX_GIB << 30 };
/// For the rest of the repository and the added folders together. It is lower, since whoever starts in one package
/// of a huge repository should not wait for all of it.
const MAX_OUTSIDE: Size = Size { files: 50_000, bytes: 512 << 20 };

#[derive(Clone, Copy, Default)]
struct Size {
    files: usize,
    bytes: u64,
}

/// A file to index, with a stamp that changes when the file does.
pub struct Scanned {
    /// As tools show it.
    pub path: String,
    /// How many bytes at the start of `path` only say where its project is.
    outer_bytes: usize,
    pub stamp: u64,
    /// A second write within one tick of the file system's clock would leave the stamp as it is.
    pub is_settled: bool,
}

impl Scanned {
    /// The part of the path that says something about the file: no `../`, and no folder above an added one.
    pub fn inner_path(&self) -> &str {
        self.path.get(self.outer_bytes..).unwrap_or(&self.path)
    }
}

/// The files to index, and the folders that were left out.
pub struct Scan {
    pub files: Vec<Scanned>,
    /// The folders outside the workspace for which there was no room, as tools show them.
    pub left_out: Vec<String>,
}

/// Lists the workspace, then the added folders, then the rest of the repository.
pub fn scan(walk: Walk) -> Result<Scan, SearchError> {
    let workspace = walk.workspace;
    let mut listed = vec![workspace.root().to_path_buf()];
    let mut files = list(walk, workspace.root(), &[], MAX_WORKSPACE)?.0;
    let mut room = MAX_OUTSIDE;
    let mut left_out = Vec::new();
    for folder in workspace.added_folders().into_iter().chain([workspace.top().into()]) {
        if listed.iter().any(|done| folder.starts_with(done)) {
            continue;
        }
        match list(walk, &folder, &listed, room) {
            Ok((more, size)) => {
                files.extend(more);
                room = Size { files: room.files - size.files, bytes: room.bytes - size.bytes };
                listed.push(folder);
            }
            Err(SearchError::TooLarge) => left_out.push(workspace.display(&folder)),
            Err(error) => return Err(error),
        }
    }
    left_out.dedup();
    Ok(Scan { files, left_out })
}

/// The files under `folder` that are in none of the folders already `listed`, unless they are more than `limit`.
fn list(walk: Walk, folder: &Path, listed: &[PathBuf], limit: Size) -> Result<(Vec<Scanned>, Size), SearchError> {
    let workspace = walk.workspace;
    let now = SystemTime::now();
    let above = folder.parent().unwrap_or(folder).as_os_str().len() + 1;
    let found = Mutex::new((Vec::new(), Size::default()));
    let stop = walk.cancel.child_token();
    Walk { cancel: &stop, ..walk }.files(folder, || {
        |file| {
            if file.path().to_str().is_none() || listed.iter().any(|done| file.path().starts_with(done)) {
                return;
            }
            let path = workspace.display(file.path());
            if !is_worth_indexing(&path) {
                return;
            }
            let Some(metadata) = file.metadata().ok().filter(|it| it.len() <= MAX_SOURCE_BYTES as u64) else { return };
            let climb = path.len() - path.trim_start_matches("../").len();
            let outer_bytes = if Path::new(&path).is_absolute() { above } else { climb };
            let stat = Stat::from_metadata(file.path(), &metadata);
            let scanned = Scanned { path, outer_bytes, stamp: stamp(&stat), is_settled: is_settled(&stat, now) };
            let (files, size) = &mut *found.lock();
            files.push(scanned);
            *size = Size { files: files.len(), bytes: size.bytes + metadata.len() };
            if size.files > limit.files || size.bytes > limit.bytes {
                stop.cancel();
            }
        }
    });
    match (walk.cancel.is_cancelled(), stop.is_cancelled()) {
        (true, _) => Err(SearchError::Cancelled),
        (false, true) => Err(SearchError::TooLarge),
        (false, false) => Ok(found.into_inner()),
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
