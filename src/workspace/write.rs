//! Writes that leave either the old file or the new one, never half of each.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::Path;

use super::resolve_links;
use crate::platform;
pub use crate::platform::create_private_dir;

/// Writes a file of the user's. It keeps its mode, owner and hard links. `path` must be resolved.
pub fn write_user_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = match path.metadata() {
        Ok(old) => old,
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            fs::create_dir_all(folder_of(path))?;
            return replace(path, bytes, 0o666, None);
        }
        Err(error) => return Err(error),
    };
    if platform::has_other_names(path, &old) {
        return overwrite(path, bytes);
    }
    match replace(path, bytes, 0o600, Some(&old)) {
        // A closed folder, another owner's file or a mount point can still be written in place.
        Err(error) if matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ResourceBusy) => {
            overwrite(path, bytes)
        }
        result => result,
    }
}

/// Writes a file of ours, readable by its owner alone. A symlink to it stays a symlink.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = resolve_links(path)?;
    create_private_dir(folder_of(&path))?;
    replace(&path, bytes, 0o600, None)
}

/// Opens a file of ours for reading and appending, and makes it if need be.
pub fn open_private(path: &Path) -> io::Result<File> {
    create_private_dir(folder_of(path))?;
    platform::private_options().read(true).append(true).create(true).open(path)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn replace(path: &Path, bytes: &[u8], mode: u32, like: Option<&Metadata>) -> io::Result<()> {
    let mut new = platform::temp_file_in(folder_of(path), mode)?;
    let file = new.as_file_mut();
    file.write_all(bytes)?;
    if let Some(old) = like {
        platform::copy_owner(file, old)?;
        file.set_permissions(old.permissions())?;
    }
    file.sync_data()?;
    platform::persist(new, path)
}

/// The part that makes the file longer goes first, so a full disk stops it before an old byte changes.
fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = platform::open_to_overwrite(path)?;
    let old_length = file.metadata()?.len();
    let (shared, growth) = bytes.split_at(bytes.len().min(old_length as usize));
    if let Err(error) = platform::write_all_at(&file, growth, old_length).and_then(|()| file.sync_data()) {
        file.set_len(old_length)?;
        return Err(error);
    }
    platform::write_all_at(&file, shared, 0)?;
    file.set_len(bytes.len() as u64)
}
