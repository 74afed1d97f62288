//! The index on disk, brought up to date before each search.
//!
//! It is two segments: a large `base`, and a small `recent` that takes the edits until it is worth merging.
//! A row counts only while its stamp is that of the file, so no mix of old and new segments can mislead,
//! and processes need no lock.

mod builder;
mod scan;
mod segment;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use builder::{Builder, Reader};
pub use builder::{searchable_text, spelling, words};
use parking_lot::Mutex;
use scan::Scanned;
pub use scan::{MAX_FILES, MAX_GIB, Scan, scan};
use segment::Segment;
pub use segment::{ChunkRow, Damaged, FileRow, Posting};

use super::chunks::Place;
use super::{SearchError, Walk};
use crate::config::Config;
use crate::i18n::{count, tr};
use crate::protocol::{Client, EventKind, Level};

const BASE: &str = "base";
const RECENT: &str = "recent";
/// The segments are merged once one file in this many is not in the base as it is now.
const MERGE_SHARE: usize = 8;
/// Fewer changed files than this are read with no word of progress.
const QUIET_FILES: usize = 100;
const PROGRESS_PAUSE: Duration = Duration::from_secs(2);
const UNUSED_FOR: Duration = Duration::from_secs(90 * 24 * 3600);

/// A segment, and which of its files are as they were.
struct Part {
    segment: Segment,
    live: Vec<bool>,
}

impl Part {
    /// Takes the files that it holds out of `unread`.
    fn open(path: &Path, unread: &mut HashMap<&str, &Scanned>) -> Option<Self> {
        let segment = Segment::open(path)?;
        let claim = |row: &FileRow| {
            let path = row.path.as_str();
            unread.get(path).is_some_and(|file| Some(file.stamp) == row.stamp) && unread.remove(path).is_some()
        };
        Some(Self { live: segment.head.files.iter().map(claim).collect(), segment })
    }

    fn live_files(&self) -> usize {
        self.live.iter().filter(|is_live| **is_live).count()
    }
}

fn folder(config: &Config) -> PathBuf {
    config.data_folder("index")
}

/// The segments as one. Files and chunks are numbered through all of them.
pub struct Index {
    parts: Vec<Part>,
}

impl Index {
    /// Opens the index, and brings it up to date with `files`. With `reuse` false, it is built from nothing. What was
    /// read before a cancellation is kept.
    pub fn fresh(walk: Walk, files: &[Scanned], client: &Client, reuse: bool) -> Result<Self, SearchError> {
        let folder = folder(walk.config);
        let mut unread: HashMap<_, _> = files.iter().map(|file| (file.path.as_str(), file)).collect();
        let [base, recent] = [BASE, RECENT].map(|name| reuse.then(|| Part::open(&folder.join(name), &mut unread))?);
        let (in_base, kept) = base.as_ref().map_or((0, 0), |base| (base.live.len(), base.live_files()));
        let should_merge = (files.len().max(in_base) - kept) * MERGE_SHARE > in_base;
        if unread.is_empty() && !should_merge {
            return Ok(Self { parts: base.into_iter().chain(recent).collect() });
        }

        let is_slow = base.is_none() || unread.len() >= QUIET_FILES;
        let progress = |text: String| {
            if is_slow {
                client.emit(EventKind::Progress { text });
            }
        };
        let (merged, untouched) = if should_merge { (base, None) } else { (None, base) };
        let mut builder = Builder::default();
        for part in merged.iter().chain(&recent) {
            builder.absorb(part)?;
        }
        let builder = read_all(builder, &unread.into_values().collect::<Vec<_>>(), walk, &progress);
        let (segment, saved) = builder.finish(&folder.join(if should_merge { BASE } else { RECENT }));
        progress(String::new());
        match saved {
            Ok(()) if should_merge => tidy(&folder),
            Ok(()) => {}
            Err(error) => {
                let text = tr!(
                    "Can't save the index in %{folder}: %{error}. Searches stay slow.",
                    folder = folder.display(),
                    error
                );
                client.notice(Level::Warning, text);
            }
        }
        if walk.cancel.is_cancelled() {
            return Err(SearchError::Cancelled);
        }
        let new = Part { live: vec![true; segment.head.files.len()], segment };
        Ok(Self { parts: untouched.into_iter().chain([new]).collect() })
    }

    /// Every row, and whether it still counts.
    pub fn files(&self) -> impl Iterator<Item = (&FileRow, bool)> {
        self.parts.iter().flat_map(|part| part.segment.head.files.iter().zip(part.live.iter().copied()))
    }

    /// The rows of all chunks, in the order of their numbers, those of changed files too.
    pub fn chunks(&self) -> Vec<ChunkRow> {
        self.parts.iter().map(|part| part.segment.head.chunks.as_slice()).collect::<Vec<_>>().concat()
    }

    /// The postings of `term` in the order of their chunks, those of changed files too.
    pub fn postings(&self, term: &str) -> Result<Vec<Posting>, Damaged> {
        let mut all = Vec::new();
        let mut before = 0;
        for Part { segment, .. } in &self.parts {
            all.extend(segment.postings(term)?.into_iter().map(|it| Posting { chunk: it.chunk + before, ..it }));
            before += segment.head.chunks.len() as u32;
        }
        Ok(all)
    }

    /// The place of the `nth` chunk of a file.
    pub fn place(&self, mut file: usize, nth: usize) -> Result<Place, Damaged> {
        for Part { segment, live } in &self.parts {
            match segment.head.files.get(file) {
                Some(row) => return segment.places(row)?.into_iter().nth(nth).ok_or(Damaged),
                None => file -= live.len(),
            }
        }
        Err(Damaged)
    }
}

fn read_all(builder: Builder, files: &[&Scanned], walk: Walk, progress: &(impl Fn(String) + Sync)) -> Builder {
    let total = count(files.len(), "file");
    progress(tr!("Indexing %{total}", total));
    let builder = Mutex::new(builder);
    let next = AtomicUsize::new(0);
    let last_report = Mutex::new(Instant::now());
    let work = || {
        let mut reader = Reader::new(&builder);
        while !walk.cancel.is_cancelled() {
            let at = next.fetch_add(1, Ordering::Relaxed);
            let Some(file) = files.get(at) else { break };
            reader.read(walk, file);
            let mut last_report = last_report.lock();
            if last_report.elapsed() > PROGRESS_PAUSE {
                *last_report = Instant::now();
                progress(tr!("Indexing %{total}: %{percent}%", total, percent = at * 100 / files.len()));
            }
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(files.len());
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(work);
        }
    });
    builder.into_inner()
}

/// Removes what a new base has made needless, and the indexes of workspaces that have not changed for months.
/// A failure costs only disk space.
fn tidy(folder: &Path) {
    let _ = std::fs::remove_file(folder.join(RECENT));
    for other in folder.parent().and_then(|all| all.read_dir().ok()).into_iter().flatten().flatten() {
        let age = other.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > UNUSED_FOR) {
            let _ = std::fs::remove_dir_all(other.path());
        }
    }
}
