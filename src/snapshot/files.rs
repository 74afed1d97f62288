//! The work on files that snapshots need. None reads a file, or sets its mode, through a symlink.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::platform;
pub use crate::platform::{FileId, Kind, OpenFolder, SECOND, Stat, free_bytes, has_other_names, path_of};
/// The bits that let a folder's owner list it and reach its entries.
const OWNER_MAY_LOOK: u32 = 0o500;

/// A time as nanoseconds since 1970, to compare with the times of a `Stat`.
pub fn nanoseconds(time: Timestamp) -> i64 {
    time.as_nanosecond().try_into().unwrap_or(i64::MAX)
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

/// When the file was made, where the file system keeps that. A rename does not change it.
pub fn birth_time(metadata: &fs::Metadata) -> Option<Timestamp> {
    metadata.created().ok()?.try_into().ok()
}

/// At most `limit` of a folder's names, sorted.
pub fn names_in(folder: &Path, limit: usize) -> io::Result<Vec<Box<[u8]>>> {
    let entries = folder.read_dir()?.take(limit);
    let mut names =
        entries.map(|entry| Ok(entry?.file_name().into_encoded_bytes().into())).collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable();
    Ok(names)
}

/// At most `limit` bytes of a file, or the target of a symlink.
pub fn read_content(path: &Path, stat: &Stat, limit: u64) -> io::Result<Vec<u8>> {
    if stat.kind == Kind::Link {
        return Ok(path.read_link()?.into_os_string().into_encoded_bytes());
    }
    let file = platform::direct_options().read(true).open(path)?;
    let mut bytes = Vec::with_capacity(stat.size.min(limit) as usize + 1);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Creates a private file, open for appending. It fails if the file exists.
pub fn create_private(path: &Path) -> io::Result<File> {
    platform::private_options().append(true).create_new(true).open(path)
}

/// Adds to the end of a file, which is made if need be.
pub fn append(path: &Path, bytes: &[u8]) -> io::Result<()> {
    platform::direct_options().append(true).create(true).open(path)?.write_all(bytes)
}

/// Opens a file of ours, made if need be, to be read and written over.
pub fn open_to_rewrite(path: &Path) -> io::Result<File> {
    platform::private_options().read(true).write(true).create(true).truncate(false).open(path)
}

/// Writes a new file with the owner of `like`, where that is allowed.
pub fn create_like(path: &Path, bytes: &[u8], mode: u32, like: &Path) -> io::Result<()> {
    let mut file = create_private(path)?;
    file.write_all(bytes)?;
    if let Ok(old) = like.symlink_metadata() {
        let _ = platform::copy_owner(&file, &old);
    }
    platform::set_file_mode(&file, mode)
}

/// Creates a symlink at `path` whose target is these bytes.
pub fn create_link(path: &Path, target: &[u8]) -> io::Result<()> {
    platform::create_link(path, path_of(target))
}

/// Sets the permission bits, except on a symlink. It does nothing if they are right, since only an owner may set them.
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    match Stat::of(path)? {
        stat if stat.mode == mode || stat.kind == Kind::Link => Ok(()),
        _ => platform::set_mode(path, mode),
    }
}
