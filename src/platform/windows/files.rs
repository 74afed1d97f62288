//! Files, their identity, and waiting for the programs that hold them open. `unix/files.rs` says what each function
//! is for.

use std::ffi::OsString;
use std::fs::{self, File, FileType, Metadata, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::fs::{FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;
use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, GENERIC_WRITE, INVALID_HANDLE_VALUE,
};
use windows_sys::Win32::Storage::FileSystem::{
    DELETE, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_ATTRIBUTES,
    FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, FileBasicInfo, GetDiskFreeSpaceExW,
    GetFileInformationByHandleEx, GetLongPathNameW, ReOpenFile,
};

use super::check;
use crate::i18n::{Message, message};
use crate::platform::windows_rules::paths::{check_name, without_verbatim_prefix};
use crate::platform::{FileId, Kind, Stat};

/// Virus scanners and indexers hold a file for a moment after each change.
const WRITE_PATIENCE: Duration = Duration::from_secs(1);
/// Shorter, since a search may meet many files that stay closed.
const READ_PATIENCE: Duration = Duration::from_millis(200);
const RETRY: Duration = Duration::from_millis(20);
/// 1970, in the 100 ns ticks since 1601 that Windows counts.
const EPOCH_TICKS: i64 = 116_444_736_000_000_000;
const OWNER_MAY_WRITE: u32 = 0o200;
/// In UTF-16 units.
pub(super) const MAX_PATH_LENGTH: usize = 32_768;

/// For an entry that can't be opened by its name, such as a `nul` that Git Bash has made.
const UNREACHABLE: Stat = Stat { kind: Kind::Special, mode: 0, inode: 0, size: 0, modified: 0, changed: 0 };

impl Stat {
    /// The stat of `path`. It does not follow a link.
    pub fn of(path: &Path) -> io::Result<Self> {
        let file = open_to_look(path, false)?;
        Ok(Self::of_open(Some(&file), &file.metadata()?))
    }

    /// Asks the file again, and uses `metadata` only if that fails.
    pub fn from_metadata(path: &Path, metadata: &Metadata) -> Self {
        // What a folder's listing says of a file can lag behind the file.
        let file = open_to_look(path, !metadata.is_symlink()).ok();
        let fresh = file.as_ref().and_then(|file| file.metadata().ok());
        Self::of_open(file.as_ref(), fresh.as_ref().unwrap_or(metadata))
    }

    fn of_open(file: Option<&File>, metadata: &Metadata) -> Self {
        let (kind, mode) = match metadata.file_type() {
            kind if kind.is_symlink() => (Kind::Special, 0o777),
            kind if kind.is_dir() => (Kind::Folder, 0o755),
            _ if metadata.permissions().readonly() => (Kind::File, 0o444),
            _ => (Kind::File, 0o644),
        };
        let modified = nanoseconds(metadata.last_write_time().cast_signed());
        let changed = match file.and_then(change_time) {
            Some(ticks) => nanoseconds(ticks),
            // FAT has no such time, and does not note when a folder's entries change.
            None if kind == Kind::Folder => jiff::Timestamp::now().as_nanosecond().try_into().unwrap_or(i64::MAX),
            None => modified,
        };
        let information = file.and_then(|file| winapi_util::file::information(file).ok());
        let inode = information.map_or(0, |information| information.file_index());
        Self { kind, mode, inode, size: metadata.len(), modified, changed }
    }
}

fn nanoseconds(ticks: i64) -> i64 {
    ticks.saturating_sub(EPOCH_TICKS).saturating_mul(100)
}

fn change_time(file: &File) -> Option<i64> {
    let mut basic = FILE_BASIC_INFO::default();
    let size = size_of_val(&basic) as u32;
    // SAFETY: the handle is open, and the buffer has the type and size that this class of information needs.
    check(unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), FileBasicInfo, (&raw mut basic).cast(), size) })
        .ok()?;
    Some(basic.ChangeTime).filter(|ticks| *ticks > 0)
}

/// A handle that can only ask about the file, which no other program's handle stands in the way of.
fn open_to_look(path: &Path, follows_links: bool) -> io::Result<File> {
    let flags = FILE_FLAG_BACKUP_SEMANTICS | if follows_links { 0 } else { FILE_FLAG_OPEN_REPARSE_POINT };
    OpenOptions::new().access_mode(FILE_READ_ATTRIBUTES).custom_flags(flags).open(path)
}

fn information(path: &Path, metadata: &Metadata) -> Option<winapi_util::file::Information> {
    winapi_util::file::information(&open_to_look(path, !metadata.is_symlink()).ok()?).ok()
}

impl FileId {
    /// The identity of the file at `path`. It is all zeros if the file can't be opened.
    pub fn of(path: &Path, metadata: &Metadata) -> Self {
        match information(path, metadata) {
            Some(found) => Self { device: found.volume_serial_number(), inode: found.file_index() },
            None => Self { device: 0, inode: 0 },
        }
    }
}

/// Whether a file has hard links. `metadata` is that of `path`.
pub fn has_other_names(path: &Path, metadata: &Metadata) -> bool {
    metadata.is_file() && information(path, metadata).is_some_and(|found| found.number_of_links() > 1)
}

/// A folder whose entries can be looked up by name. It holds no handle.
pub struct OpenFolder(PathBuf);

impl OpenFolder {
    /// Fails if `path` is not a folder, or is a link to one.
    pub fn open(path: &Path) -> io::Result<Self> {
        if path.symlink_metadata()?.is_dir() { Ok(Self(path.into())) } else { Err(io::ErrorKind::NotADirectory.into()) }
    }

    /// The stat of one entry. One that can't be opened counts as special, so that it does not hide its neighbours from
    /// a snapshot.
    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        if !str::from_utf8(name).is_ok_and(|name| check_name(name).is_ok()) {
            return Ok(UNREACHABLE);
        }
        match Stat::of(&self.0.join(path_of(name))) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Ok(UNREACHABLE),
            result => result,
        }
    }
}

/// The path that these bytes encode. A name that is not Unicode becomes one that no file can have.
pub fn path_of(bytes: &[u8]) -> &Path {
    Path::new(str::from_utf8(bytes).unwrap_or("?"))
}

fn wide(path: &Path) -> Vec<u16> {
    path.as_os_str().encode_wide().chain([0]).collect()
}

pub(in crate::platform) fn resolve_existing(path: &Path) -> io::Result<PathBuf> {
    let real = match path.canonicalize() {
        Ok(real) => real.to_str().map_or(real.clone(), |text| without_verbatim_prefix(text).into()),
        // The drivers of some RAM disks and shared folders can't name an open file.
        Err(_) if path.exists() => std::path::absolute(path)?,
        Err(error) => return Err(error),
    };
    Ok(with_long_names(real))
}

fn with_long_names(path: PathBuf) -> PathBuf {
    if !path.as_os_str().as_encoded_bytes().contains(&b'~') {
        return path;
    }
    let mut long = vec![0; MAX_PATH_LENGTH];
    // SAFETY: the name ends in a NUL, and the buffer has the length given.
    let length = unsafe { GetLongPathNameW(wide(&path).as_ptr(), long.as_mut_ptr(), long.len() as u32) };
    match long.get(..length as usize) {
        Some(long) if length > 0 => OsString::from_wide(long).into(),
        _ => path,
    }
}

/// Gives the part that exists its own letter case and long names, so that the guards know it by any spelling.
pub fn true_spelling(path: PathBuf) -> PathBuf {
    if !path.is_absolute() {
        return path;
    }
    for existing in path.ancestors() {
        if let (Ok(mut real), Ok(rest)) = (resolve_existing(existing), path.strip_prefix(existing)) {
            real.extend(rest);
            return real;
        }
    }
    path
}

/// The user's temp folder, in its true spelling.
pub fn default_temp_folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| true_spelling(std::env::temp_dir()));
    &FOLDER
}

/// What something is that is neither a file nor a folder: here always a device.
pub fn describe_special(_kind: FileType) -> Message {
    message!("a device")
}

fn has_code(error: &io::Error, code: u32) -> bool {
    error.raw_os_error() == Some(code.cast_signed())
}

/// Windows reports only "access denied" when it can't replace or remove a file that is open.
fn is_held_open(path: &Path) -> bool {
    let alone = OpenOptions::new().access_mode(DELETE).share_mode(0).open(path);
    alone.is_err_and(|error| has_code(&error, ERROR_SHARING_VIOLATION))
}

/// Tries again while another program holds `path` open, and then says so.
fn patiently<T>(path: &Path, patience: Duration, attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let deadline = Instant::now() + patience;
    let mut denials = 0;
    loop {
        match attempt() {
            Err(error) if has_code(&error, ERROR_SHARING_VIOLATION) => {}
            Err(error) if has_code(&error, ERROR_ACCESS_DENIED) && is_held_open(path) => {}
            // The holder may have let go just after the attempt.
            Err(error) if has_code(&error, ERROR_ACCESS_DENIED) && denials == 0 => {
                denials += 1;
                continue;
            }
            result => return result,
        }
        if Instant::now() > deadline {
            return Err(io::Error::other(message!("another program holds it open. Close it there, and try again")));
        }
        std::thread::sleep(RETRY);
    }
}

/// Opens a file for reading. It blocks for a moment if another program holds the file.
pub fn open_to_read(path: &Path) -> io::Result<File> {
    patiently(path, READ_PATIENCE, || File::open(path))
}

/// Opens a file that exists, to be written in place. Nobody else may have it open, since a lock on some of its bytes
/// would stop the write halfway.
pub fn open_to_overwrite(path: &Path) -> io::Result<File> {
    patiently(path, WRITE_PATIENCE, || OpenOptions::new().write(true).share_mode(0).open(path))
}

/// Options for a file of our own. A new file has the access rights of its folder. It is readable, since a handle that
/// only appends can't be locked.
pub fn private_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true);
    options
}

/// The default options. The flag for not following links would also keep OneDrive from fetching a file. Callers have
/// looked at its kind.
pub fn direct_options() -> OpenOptions {
    OpenOptions::new()
}

/// Creates a folder and its missing parents, with the access rights of the folder above.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Creates a symlink at `path` that points to `target`, which not every user may do.
pub fn create_link(path: &Path, target: &Path) -> io::Result<()> {
    let is_folder = path.parent().is_some_and(|folder| folder.join(target).is_dir());
    if is_folder { symlink_dir(target, path) } else { symlink_file(target, path) }
}

/// A file that is to replace another one in `folder`. It is made by hand, since `tempfile` would mark it as temporary.
pub fn temp_file_in(folder: &Path, _mode: u32) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".paicli-").make_in(folder, |path| File::create_new(path))
}

/// Closes a temporary file and moves it to `path`, as `rename` does.
pub fn persist(file: NamedTempFile, path: &Path) -> io::Result<()> {
    let mut closed = file.into_temp_path();
    rename(&closed, path)?;
    closed.disable_cleanup(true);
    Ok(())
}

/// Moves `from` to `to`, also over a read-only file. It blocks for a moment if another program holds `to`.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    despite_read_only(to, || patiently(to, WRITE_PATIENCE, || fs::rename(from, to)))
}

/// Removes a link or a file, also a read-only one. It blocks for a moment if another program holds the file.
pub fn remove_file(path: &Path) -> io::Result<()> {
    if path.symlink_metadata().is_ok_and(|metadata| metadata.file_type().is_symlink_dir()) {
        return fs::remove_dir(path);
    }
    despite_read_only(path, || patiently(path, WRITE_PATIENCE, || fs::remove_file(path)))
}

/// Windows neither replaces nor removes a read-only file.
fn despite_read_only(path: &Path, change: impl Fn() -> io::Result<()>) -> io::Result<()> {
    match change() {
        Err(error)
            if has_code(&error, ERROR_ACCESS_DENIED)
                && path.symlink_metadata().is_ok_and(|file| file.is_file() && file.permissions().readonly()) =>
        {
            set_mode(path, OWNER_MAY_WRITE)?;
            change().inspect_err(|_| drop(set_mode(path, 0)))
        }
        result => result,
    }
}

/// Makes a file read-only unless `mode` lets its owner write. A folder stays as it is.
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let metadata = path.metadata()?;
    // On a folder the flag means that Explorer has settings for it.
    if metadata.is_dir() { Ok(()) } else { fs::set_permissions(path, with_mode(&metadata, mode)) }
}

/// As `set_mode`, for an open file.
pub fn set_file_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(with_mode(&file.metadata()?, mode))
}

fn with_mode(metadata: &Metadata, mode: u32) -> fs::Permissions {
    let mut permissions = metadata.permissions();
    permissions.set_readonly(mode & OWNER_MAY_WRITE == 0);
    permissions
}

/// Does nothing on Windows.
pub fn copy_owner(_file: &File, _like: &Metadata) -> io::Result<()> {
    Ok(())
}

/// Fills `bytes` from the offset `start`. Unlike on Unix, it moves the file's cursor.
pub fn read_exact_at(file: &File, mut bytes: &mut [u8], mut start: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        let length = file.seek_read(bytes, start)?;
        if length == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        bytes = &mut bytes[length..];
        start += length as u64;
    }
    Ok(())
}

/// Writes all of `bytes` at the offset `start`. Unlike on Unix, it moves the file's cursor.
pub fn write_all_at(mut file: &File, bytes: &[u8], start: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(start))?;
    file.write_all(bytes)
}

/// Shortens a file through a second handle, since one that only appends may not do that.
pub fn truncate(file: &File, length: u64) -> io::Result<()> {
    let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    // SAFETY: the handle is open.
    let handle = unsafe { ReOpenFile(file.as_raw_handle(), GENERIC_WRITE, sharing, 0) };
    if handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the handle is new, and nothing else owns it.
    unsafe { File::from_raw_handle(handle) }.set_len(length)
}

/// The room that is left on a folder's disk, or the largest number if that is not known.
pub fn free_bytes(folder: &Path) -> u64 {
    let mut free = 0;
    // SAFETY: the name ends in a NUL, and the figures that we don't want may be null.
    let asked = unsafe { GetDiskFreeSpaceExW(wide(folder).as_ptr(), &mut free, null_mut(), null_mut()) };
    check(asked).map_or(u64::MAX, |()| free)
}
