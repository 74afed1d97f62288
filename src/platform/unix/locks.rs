//! Locks that end with the process, and keep nobody from reading or writing.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};

use crate::platform::LockKind;

/// Takes an exclusive lock on a file that has content, and blocks until it has it. The standard library's locks are
/// only for empty files, since on Windows they keep readers out.
pub fn lock(file: &File) -> io::Result<()> {
    file.lock()
}

/// As `lock`, without waiting.
pub fn try_lock(file: &File, kind: LockKind) -> Result<(), TryLockError> {
    match kind {
        LockKind::Exclusive => file.try_lock(),
        LockKind::Shared => file.try_lock_shared(),
    }
}

/// Releases a lock that `lock` or `try_lock` took.
pub fn unlock(file: &File) -> io::Result<()> {
    file.unlock()
}

/// Takes the lock that Java's `FileChannel.lock` takes. It belongs to the whole process, until the file is closed.
pub fn try_lock_like_java(file: &File) -> Result<(), TryLockError> {
    let whole = libc::flock {
        l_type: libc::F_WRLCK as libc::c_short,
        l_whence: libc::SEEK_SET as libc::c_short,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    };
    match fcntl(file, FcntlArg::F_SETLK(&whole)) {
        Ok(_) => Ok(()),
        Err(Errno::EACCES | Errno::EAGAIN | Errno::EINTR) => Err(TryLockError::WouldBlock),
        Err(errno) => Err(TryLockError::Error(errno.into())),
    }
}

/// A lock on a folder, among all of a machine's PaiCLIs. It leaves no file behind.
pub struct FolderLock(File);

impl FolderLock {
    /// Fails with `WouldBlock` if someone else holds the lock.
    pub fn try_take(folder: &Path) -> Result<Self, TryLockError> {
        // The last dot makes sure that it is a folder, since opening a pipe would block.
        let folder = File::open(folder.join(".")).map_err(TryLockError::Error)?;
        folder.try_lock().map(|()| Self(folder))
    }
}

impl Drop for FolderLock {
    /// Closing is not enough while a child that is being started still has the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
