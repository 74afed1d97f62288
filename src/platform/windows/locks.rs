//! Locks that end with the process. Windows keeps others from the bytes that are locked, so these lock a byte that no
//! file reaches. `unix/locks.rs` says what each function is for.

use std::fs::{File, OpenOptions, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_DELETE_ON_CLOSE, LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFile,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

use super::{check, default_temp_folder};
use crate::platform::LockKind;

/// The upper half of the locked byte's offset.
const FAR_OFFSET: u32 = 1 << 30;

fn lock_far_byte(file: &File, flags: u32) -> io::Result<()> {
    let mut position = OVERLAPPED::default();
    position.Anonymous.Anonymous.OffsetHigh = FAR_OFFSET;
    // SAFETY: the handle is open and synchronous, so the call is done with `position` when it returns.
    check(unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut position) })
}

fn busy_if(error: io::Error, codes: &[u32]) -> TryLockError {
    match error.raw_os_error() {
        Some(code) if codes.contains(&code.cast_unsigned()) => TryLockError::WouldBlock,
        _ => TryLockError::Error(error),
    }
}

/// Takes an exclusive lock that keeps no reader out, and blocks until it has it.
pub fn lock(file: &File) -> io::Result<()> {
    lock_far_byte(file, LOCKFILE_EXCLUSIVE_LOCK)
}

/// As `lock`, without waiting.
pub fn try_lock(file: &File, kind: LockKind) -> Result<(), TryLockError> {
    let exclusive = if kind == LockKind::Exclusive { LOCKFILE_EXCLUSIVE_LOCK } else { 0 };
    lock_far_byte(file, LOCKFILE_FAIL_IMMEDIATELY | exclusive).map_err(|error| busy_if(error, &[ERROR_LOCK_VIOLATION]))
}

/// Releases a lock that `lock` or `try_lock` took.
pub fn unlock(file: &File) -> io::Result<()> {
    // SAFETY: the handle is open.
    check(unsafe { UnlockFile(file.as_raw_handle(), 0, FAR_OFFSET, 1, 0) })
}

/// Locks the whole file, as Java's `FileChannel.lock` does, but without waiting.
pub fn try_lock_like_java(file: &File) -> Result<(), TryLockError> {
    file.try_lock()
}

/// A lock on a folder. A folder can't be locked, so a file in the temp folder stands for it. That is removed when it is
/// closed.
pub struct FolderLock {
    _file: File,
}

impl FolderLock {
    /// Fails with `WouldBlock` if someone else holds the lock.
    pub fn try_take(folder: &Path) -> Result<Self, TryLockError> {
        let mut hasher = DefaultHasher::new();
        folder.hash(&mut hasher);
        let path = default_temp_folder().join(format!("paicli-{:016x}.lock", hasher.finish()));
        let mut options = OpenOptions::new();
        options.write(true).create(true).share_mode(0).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
        match options.open(path) {
            Ok(_file) => Ok(Self { _file }),
            // Access is denied while the last holder's file is being removed.
            Err(error) => Err(busy_if(error, &[ERROR_SHARING_VIOLATION, ERROR_ACCESS_DENIED])),
        }
    }
}
