//! The system calls that snapshots need. None reads a file, or sets its mode, through a symlink.

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use nix::fcntl::{AtFlags, OFlag};
use nix::sys::stat::{FileStat, Mode};
use serde::{Deserialize, Serialize};

pub const SECOND: i64 = 1_000_000_000;
const MILLISECOND: i64 = 1_000_000;
/// The bits that let a folder's owner list it and reach its entries.
const OWNER_MAY_LOOK: u32 = 0o500;

/// What the file system says of a file without reading it. Times are nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stat {
    pub kind: Kind,
    /// All twelve permission bits.
    pub mode: u32,
    pub inode: u64,
    pub size: u64,
    pub modified: i64,
    /// Unlike `modified`, no program can set this back.
    pub changed: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    File,
    Link,
    Folder,
    /// A pipe, a socket or a device.
    Special,
}

impl Stat {
    pub fn of(path: &Path) -> io::Result<Self> {
        Ok(nix::sys::stat::lstat(path)?.into())
    }

    /// Whether a write after `time` is sure to give another stat. File times come from a coarse
    /// clock, so two writes in one of its ticks look like one.
    pub fn is_settled_at(&self, time: i64) -> bool {
        let has_whole_times = self.changed % (10 * MILLISECOND) == 0;
        self.changed < time - if has_whole_times { 2 * SECOND } else { 30 * MILLISECOND }
    }

    /// What stays the same when a file is renamed or only its mode changes.
    pub fn identity(&self) -> (u64, u64, i64) {
        (self.inode, self.size, self.modified)
    }
}

impl From<FileStat> for Stat {
    fn from(stat: FileStat) -> Self {
        let kind = match stat.st_mode & libc::S_IFMT {
            libc::S_IFREG => Kind::File,
            libc::S_IFLNK => Kind::Link,
            libc::S_IFDIR => Kind::Folder,
            _ => Kind::Special,
        };
        let time = |seconds: i64, nanoseconds: i64| seconds.saturating_mul(SECOND).saturating_add(nanoseconds);
        Self {
            kind,
            mode: (stat.st_mode & 0o7777) as _,
            inode: stat.st_ino,
            size: stat.st_size.unsigned_abs(),
            modified: time(stat.st_mtime, stat.st_mtime_nsec),
            changed: time(stat.st_ctime, stat.st_ctime_nsec),
        }
    }
}

pub fn nanoseconds(time: Timestamp) -> i64 {
    time.as_nanosecond().try_into().unwrap_or(i64::MAX)
}

/// Asking an open folder for a name spares the system a walk down the whole path.
pub struct OpenFolder(OwnedFd);

impl OpenFolder {
    pub fn open(path: &Path) -> io::Result<Self> {
        let flags = OFlag::O_RDONLY | OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
        Ok(Self(nix::fcntl::open(path, flags, Mode::empty())?))
    }

    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        Ok(nix::sys::stat::fstatat(&self.0, name, AtFlags::AT_SYMLINK_NOFOLLOW)?.into())
    }
}

/// Whether a folder with this mode keeps its own owner from looking in.
pub fn hides_entries(mode: u32) -> bool {
    mode & OWNER_MAY_LOOK != OWNER_MAY_LOOK
}

/// Closed folders that are open for as long as this lives, since what they hold could not be restored otherwise.
#[derive(Default)]
pub struct OpenedFolders(Vec<(PathBuf, u32)>);

impl OpenedFolders {
    /// Does nothing if we can look in already, as root can, or if the folder is someone else's.
    pub fn open(&mut self, folder: &Path, stat: &Stat) {
        if stat.kind == Kind::Folder
            && hides_entries(stat.mode)
            && folder.join(".").read_dir().is_err()
            && set_mode(folder, stat.mode | OWNER_MAY_LOOK).is_ok()
        {
            self.0.push((folder.into(), stat.mode));
        }
    }
}

impl Drop for OpenedFolders {
    fn drop(&mut self) {
        for (folder, mode) in self.0.iter().rev() {
            // A mode that someone has set in the meantime stays.
            if Stat::of(folder).is_ok_and(|now| now.mode == mode | OWNER_MAY_LOOK) {
                let _ = set_mode(folder, *mode);
            }
        }
    }
}

/// What all the names of one file have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
}

impl FileId {
    pub fn of(metadata: &fs::Metadata) -> Self {
        Self { device: metadata.dev(), inode: metadata.ino() }
    }
}

/// When the file was made, where the file system keeps that. A rename does not change it.
pub fn birth_time(metadata: &fs::Metadata) -> Option<Timestamp> {
    metadata.created().ok()?.try_into().ok()
}

pub fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// At most `most` of a folder's names, sorted.
pub fn names_in(folder: &Path, most: usize) -> io::Result<Vec<Box<[u8]>>> {
    let entries = folder.read_dir()?.take(most);
    let mut names = entries.map(|entry| Ok(entry?.file_name().into_vec().into())).collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable();
    Ok(names)
}

/// At most `most` bytes of a file, or the target of a symlink.
pub fn read_content(path: &Path, stat: &Stat, most: u64) -> io::Result<Vec<u8>> {
    if stat.kind == Kind::Link {
        return Ok(path.read_link()?.into_os_string().into_vec());
    }
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    let mut bytes = Vec::with_capacity(stat.size.min(most) as usize + 1);
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Fails if the file exists.
pub fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create_new(true).mode(0o600).open(path)
}

/// Adds to the end of a file, which is made if need be.
pub fn append(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    OpenOptions::new().append(true).create(true).custom_flags(flags).open(path)?.write_all(bytes)
}

/// Opens a file of ours, made if need be, to be read and written over.
pub fn open_to_rewrite(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
}

/// Writes a new file with the owner of `like`, where that is allowed.
pub fn create_like(path: &Path, bytes: &[u8], mode: u32, like: &Path) -> io::Result<()> {
    let mut file = create_private(path)?;
    file.write_all(bytes)?;
    if let Ok(old) = like.symlink_metadata() {
        let _ = std::os::unix::fs::fchown(&file, Some(old.uid()), Some(old.gid()));
    }
    file.set_permissions(Permissions::from_mode(mode))
}

pub fn create_link(path: &Path, target: &[u8]) -> io::Result<()> {
    std::os::unix::fs::symlink(path_of(target), path)
}

/// Does nothing if the mode is already right, since only an owner may set it.
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    match Stat::of(path)? {
        stat if stat.mode == mode || stat.kind == Kind::Link => Ok(()),
        _ => fs::set_permissions(path, Permissions::from_mode(mode)),
    }
}

pub fn has_other_names(metadata: &fs::Metadata) -> bool {
    metadata.is_file() && metadata.nlink() > 1
}

pub fn free_bytes(folder: &Path) -> u64 {
    let free = |disk: nix::sys::statvfs::Statvfs| disk.blocks_available() as u128 * disk.fragment_size() as u128;
    nix::sys::statvfs::statvfs(folder).ok().and_then(|disk| free(disk).try_into().ok()).unwrap_or(u64::MAX)
}
