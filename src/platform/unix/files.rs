//! Files, their modes and their identity.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, FileType, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use nix::fcntl::{AtFlags, OFlag};
use nix::sys::stat::{FileStat, Mode};
use tempfile::NamedTempFile;

use crate::i18n::{Message, message};
use crate::platform::{FileId, Kind, SECOND, Stat};

impl Stat {
    /// The stat of `path`. It does not follow a symlink.
    pub fn of(path: &Path) -> io::Result<Self> {
        Ok(nix::sys::stat::lstat(path)?.into())
    }

    /// Converts the `metadata` of `path`. Windows has to ask again, since its metadata leaves most of this out.
    pub fn from_metadata(_path: &Path, metadata: &Metadata) -> Self {
        Self {
            kind: kind_of(metadata.mode() as _),
            mode: metadata.mode() & 0o7777,
            inode: metadata.ino(),
            size: metadata.len(),
            modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
            changed: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

impl From<FileStat> for Stat {
    fn from(stat: FileStat) -> Self {
        Self {
            kind: kind_of(stat.st_mode),
            mode: (stat.st_mode & 0o7777) as _,
            inode: stat.st_ino,
            size: stat.st_size.unsigned_abs(),
            modified: nanoseconds(stat.st_mtime, stat.st_mtime_nsec),
            changed: nanoseconds(stat.st_ctime, stat.st_ctime_nsec),
        }
    }
}

fn kind_of(mode: libc::mode_t) -> Kind {
    match mode & libc::S_IFMT {
        libc::S_IFREG => Kind::File,
        libc::S_IFLNK => Kind::Link,
        libc::S_IFDIR => Kind::Folder,
        _ => Kind::Special,
    }
}

fn nanoseconds(seconds: i64, nanoseconds: i64) -> i64 {
    seconds.saturating_mul(SECOND).saturating_add(nanoseconds)
}

impl FileId {
    /// The identity of the file at `path`, given its `metadata`.
    pub fn of(_path: &Path, metadata: &Metadata) -> Self {
        Self { device: metadata.dev(), inode: metadata.ino() }
    }
}

/// Whether a file has hard links. `metadata` is that of `path`.
pub fn has_other_names(_path: &Path, metadata: &Metadata) -> bool {
    metadata.is_file() && metadata.nlink() > 1
}

/// A folder whose entries can be looked up by name. Asking an open folder for a name spares the system a walk down the
/// whole path.
pub struct OpenFolder(OwnedFd);

impl OpenFolder {
    /// Fails if `path` is not a folder, or is a symlink to one.
    pub fn open(path: &Path) -> io::Result<Self> {
        let flags = OFlag::O_RDONLY | OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
        Ok(Self(nix::fcntl::open(path, flags, Mode::empty())?))
    }

    /// The stat of one entry. It does not follow a symlink.
    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        Ok(nix::sys::stat::fstatat(&self.0, name, AtFlags::AT_SYMLINK_NOFOLLOW)?.into())
    }
}

/// The path that these bytes encode. The reverse of `as_encoded_bytes`.
pub fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub(in crate::platform) fn resolve_existing(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

/// The one spelling of a path whose links have been followed. Only Windows has several.
pub fn true_spelling(path: PathBuf) -> PathBuf {
    path
}

/// Where scratch files go unless `TMPDIR` says otherwise.
pub fn default_temp_folder() -> &'static Path {
    Path::new("/tmp")
}

/// What something is that is neither a file nor a folder.
pub fn describe_special(kind: FileType) -> Message {
    match kind {
        _ if kind.is_fifo() => message!("a named pipe"),
        _ if kind.is_socket() => message!("a socket"),
        _ => message!("a device"),
    }
}

/// Opens a file for reading. It does not wait if a pipe has taken the file's place.
pub fn open_to_read(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

/// Opens a file that exists, to be written in place.
pub fn open_to_overwrite(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).open(path)
}

/// Options that make a new file readable by its owner alone.
pub fn private_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

/// Options that neither follow a symlink nor wait for a pipe.
pub fn direct_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options
}

/// Creates a folder and its missing parents, for their owner alone. It may exist already.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Creates a symlink at `path` that points to `target`.
pub fn create_link(path: &Path, target: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// A file that is to take the place of another one in `folder`, through `persist`.
pub fn temp_file_in(folder: &Path, mode: u32) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".paicli-").permissions(Permissions::from_mode(mode)).tempfile_in(folder)
}

/// Moves a temporary file to `path`, and replaces any file there.
pub fn persist(file: NamedTempFile, path: &Path) -> io::Result<()> {
    file.persist(path).map(drop).map_err(|failed| failed.error)
}

/// Moves `from` to `to`, and replaces any file there.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

/// Removes a file. Of a symlink it removes the link, and not the target.
pub fn remove_file(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
}

/// Sets the permission bits of `path`. It follows a symlink.
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// Sets the permission bits of an open file.
pub fn set_file_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}

/// Gives `file` the owner of another.
pub fn copy_owner(file: &File, like: &Metadata) -> io::Result<()> {
    fchown(file, Some(like.uid()), Some(like.gid()))
}

/// Fills `bytes` from the offset `start`. It fails if the file ends first.
pub fn read_exact_at(file: &File, bytes: &mut [u8], start: u64) -> io::Result<()> {
    file.read_exact_at(bytes, start)
}

/// Writes all of `bytes` at the offset `start`.
pub fn write_all_at(file: &File, bytes: &[u8], start: u64) -> io::Result<()> {
    file.write_all_at(bytes, start)
}

/// Shortens a file, even one that was opened for appending.
pub fn truncate(file: &File, length: u64) -> io::Result<()> {
    file.set_len(length)
}

/// The room that is left on a folder's disk, or the largest number if that is not known.
pub fn free_bytes(folder: &Path) -> u64 {
    let free = |disk: nix::sys::statvfs::Statvfs| disk.blocks_available() as u128 * disk.fragment_size() as u128;
    nix::sys::statvfs::statvfs(folder).ok().and_then(|disk| free(disk).try_into().ok()).unwrap_or(u64::MAX)
}
