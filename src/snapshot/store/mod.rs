//! One workspace's side repository: a bare git repository for blobs, with our records beside them.
//!
//! Its locks are the system's own, which end with the process, so a crash leaves none behind.

mod blobs;
mod origin;
mod turns;
mod undos;

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use blobs::{BlobId, Blobs, open_objects};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use turns::{Call, Gap, Line, Turn, TurnKey, TurnRecord};
pub use undos::{Extent, Parts, Undo};

use super::error::{At, Result, SnapshotError, found};
use super::files;
use crate::platform;
use crate::workspace::{create_private_dir, open_private};

/// Version 2 added git's steps, jobs and undos of a part of a turn. Records of version 1 are valid as they are.
const VERSION: u32 = 2;
const LOCK_RETRY: Duration = Duration::from_millis(5);
/// How long an edit or a restore waits for those of other processes.
pub const EDIT_LOCK_PATIENCE: Duration = Duration::from_secs(60);

/// The folder that holds one workspace's blobs, records and locks.
pub struct Store {
    folder: PathBuf,
}

/// The folders of a store.
#[derive(Clone, Copy)]
pub enum Area {
    /// Git objects: our own, and hard links to the project's.
    Objects,
    Packs,
    /// What each turn changed.
    Turns,
    /// What each undo changed.
    Undos,
    /// The calls that are running, or that a crash cut short.
    Calls,
    /// The stat cache.
    Trees,
    Temp,
}

#[derive(Serialize, Deserialize)]
struct Format {
    version: u32,
}

/// How many bytes the store holds, counted as they are written.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Usage {
    pub bytes: u64,
    pub bytes_after_prune: u64,
    pub pruned: Timestamp,
}

/// One of the store's locks, held until this is dropped.
pub struct Lock(File);

impl Drop for Lock {
    /// Closing is not enough while a child that is being started still has the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Store {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The path of one of its folders, which may not exist yet.
    pub fn area(&self, area: Area) -> PathBuf {
        self.folder.join(match area {
            Area::Objects => "objects",
            Area::Packs => "objects/pack",
            Area::Turns => "turns",
            Area::Undos => "undos",
            Area::Calls => "calls",
            Area::Trees => "trees",
            Area::Temp => "tmp",
        })
    }

    /// The changes of every conversation since the last prune, in the order that they were recorded.
    pub fn activity_file(&self) -> PathBuf {
        self.folder.join("activity.jsonl")
    }

    /// Exists from the first write of a restore to its last.
    pub fn restoring_file(&self) -> PathBuf {
        self.folder.join("restoring.json")
    }

    fn usage_file(&self) -> PathBuf {
        self.folder.join("usage.json")
    }

    /// The file names in an area, sorted.
    pub fn names(&self, area: Area) -> Result<Vec<String>> {
        let folder = self.area(area);
        let names = found(files::names_in(&folder, usize::MAX)).at(&folder)?.unwrap_or_default();
        Ok(names.into_iter().filter_map(|name| String::from_utf8(name.into()).ok()).collect())
    }

    /// Whether the store has been made. One of a newer format is an error.
    pub fn exists(&self) -> Result<bool> {
        Ok(self.version()?.is_some())
    }

    fn version(&self) -> Result<Option<u32>> {
        let file = self.folder.join("format.json");
        let text = found(fs::read(&file)).at(&file)?;
        match text.and_then(|text| serde_json::from_slice(&text).ok()) {
            Some(Format { version }) if version > VERSION => {
                Err(SnapshotError::TooNew { path: self.folder.clone(), version })
            }
            format => Ok(format.map(|format| format.version)),
        }
    }

    /// Makes the store, or marks an older one as of this version, so that no older PaiCLI misreads what is added.
    pub fn create(&self) -> Result<()> {
        match self.version()? {
            Some(VERSION) => return Ok(()),
            Some(_) => return self.write_version(),
            None => {}
        }
        for folder in [self.area(Area::Packs), self.folder.join("refs")] {
            create_private_dir(&folder).at(&folder)?;
        }
        self.write(&self.folder.join("HEAD"), b"ref: refs/heads/main\n")?;
        self.write(&self.folder.join("config"), b"[core]\n\trepositoryformatversion = 0\n\tbare = true\n")?;
        self.update_usage(|usage| usage.pruned = Timestamp::now())?;
        self.write_version()
    }

    fn write_version(&self) -> Result<()> {
        let file = self.folder.join("format.json");
        self.write(&file, &json_line(&Format { version: VERSION }).at(&file)?)
    }

    /// Writes a whole file or none of it. It does not wait for the disk: a killed process loses nothing.
    pub fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let temp = self.area(Area::Temp).join(format!("{:016x}", fastrand::u64(..)));
        let written = in_folder(&temp, || files::create_private(&temp)?.write_all(bytes));
        written
            .and_then(|()| in_folder(path, || platform::rename(&temp, path)))
            .inspect_err(|_| drop(remove(&temp)))
            .at(path)
    }

    /// Waits for the shared lock, which keeps a prune away while blobs are being saved or used.
    pub fn share(&self) -> Result<Lock> {
        self.lock("lock", File::lock_shared)
    }

    /// Waits for the lock of the one process that restores files or repairs after a crash.
    pub fn lock_for_restore(&self) -> Result<Lock> {
        self.lock("restore-lock", File::lock)
    }

    /// Takes the whole store for a prune. It fails with `Busy` after `patience`.
    pub fn lock_alone(&self, patience: Duration) -> Result<Lock> {
        self.lock_within("lock", patience)
    }

    /// Takes the lock that a file tool or a restore holds from its look at the files to its last write. It fails with
    /// `Busy` after `patience`.
    pub fn lock_edits(&self, patience: Duration) -> Result<Lock> {
        self.lock_within("edit-lock", patience)
    }

    fn lock_within(&self, name: &str, patience: Duration) -> Result<Lock> {
        let path = self.folder.join(name);
        let started = Instant::now();
        let file = open_private(&path).at(&path)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Lock(file)),
                Err(TryLockError::WouldBlock) if started.elapsed() < patience => std::thread::sleep(LOCK_RETRY),
                Err(TryLockError::WouldBlock) => return Err(SnapshotError::Busy),
                Err(TryLockError::Error(error)) => return Err(error).at(&path),
            }
        }
    }

    fn lock(&self, name: &str, take: fn(&File) -> io::Result<()>) -> Result<Lock> {
        let path = self.folder.join(name);
        open_private(&path).and_then(|file| take(&file).map(|()| Lock(file))).at(&path)
    }

    /// Reads the count of bytes. A count that can't be read is zero, and so old that the next prune repairs it.
    pub fn usage(&self) -> Usage {
        let read = |mut file: File| file.lock_shared().ok().and_then(|()| read_usage(&mut file));
        File::open(self.usage_file()).ok().and_then(read).unwrap_or_default()
    }

    /// Changes the count of bytes under a lock, for which it may block.
    pub fn update_usage(&self, update: impl FnOnce(&mut Usage)) -> Result<()> {
        let path = self.usage_file();
        let rewrite = || {
            let mut lock = Lock(files::open_to_rewrite(&path)?);
            lock.0.lock()?;
            let mut usage = read_usage(&mut lock.0).unwrap_or_default();
            update(&mut usage);
            // Padded, because a file that is cut short and written again makes ext4 flush it.
            let text = format!("{:<160}\n", serde_json::to_string(&usage)?);
            lock.0.rewind()?;
            lock.0.write_all(text.as_bytes())
        };
        rewrite().at(&path)
    }

    /// Adds to the count of bytes. The count only steers pruning, so a failure to keep it stops nothing.
    pub fn count_bytes(&self, bytes: u64) {
        if bytes > 0 {
            let _ = self.update_usage(|usage| usage.bytes = usage.bytes.saturating_add(bytes));
        }
    }
}

fn read_usage(file: &mut File) -> Option<Usage> {
    let mut text = Vec::new();
    file.read_to_end(&mut text).ok()?;
    first_line(&text)
}

/// Runs `make`, and again once the folder of `path` exists if that was lacking.
pub fn in_folder<T>(path: &Path, make: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match (make(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
            create_private_dir(folder).and_then(|()| make())
        }
        (result, _) => result,
    }
}

/// Removes a file or a symlink. One that is already gone is no error.
pub fn remove(path: &Path) -> Result<()> {
    found(platform::remove_file(path)).map(drop).at(path)
}

/// A value as one line of JSON, with its newline.
pub fn json_line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

/// Parses the first line of `bytes` as JSON. `None` if it is not a valid `T`.
pub fn first_line<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    serde_json::from_slice(bytes.split(|byte| *byte == b'\n').next()?).ok()
}
