//! Paths as a model or a command writes them, and as they are shown. On Unix they are taken as they stand.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use super::windows_rules::{paths, programs};
use super::{SYSTEM, default_temp_folder, resolve_existing};

/// Stands in for `canonicalize`, whose result on Windows starts with `\\?\` and so equals no other path.
pub trait RealPath {
    /// The absolute path of something that exists, without links and in the spelling that the file system has.
    fn real_path(&self) -> io::Result<PathBuf>;
}

impl RealPath for Path {
    fn real_path(&self) -> io::Result<PathBuf> {
        resolve_existing(self)
    }
}

/// The path that `written` names from `folder`. One that Windows would take for something else is an error.
pub fn locate(folder: &Path, written: &str) -> io::Result<PathBuf> {
    if !SYSTEM.is_windows {
        return Ok(folder.join(written));
    }
    let temp = default_temp_folder().to_string_lossy();
    paths::locate(&folder.to_string_lossy(), written, &temp).map(PathBuf::from).map_err(io::Error::other)
}

/// The path that a command in `folder` may reach by `written`. What is on none of this machine's drives comes back as
/// a path without a drive, which lies in no workspace.
pub fn reached_from(folder: &Path, written: impl AsRef<Path>) -> PathBuf {
    if !SYSTEM.is_windows {
        return folder.join(written);
    }
    let [folder, written, temp] = [folder, written.as_ref(), default_temp_folder()].map(Path::to_string_lossy);
    paths::reached_from(&folder, &written, &temp).into()
}

/// Whether this is a folder that Windows can't do without, or a user's whole folder there.
pub fn is_vital_to_windows(path: &Path) -> bool {
    SYSTEM.is_windows && paths::is_vital(&path.to_string_lossy())
}

/// The name by which the guards know a program: without its folder, and on Windows in lower case and without `.exe`.
pub fn program_name(written: &str) -> Cow<'_, str> {
    if SYSTEM.is_windows { programs::name_of(written).into() } else { written.rsplit('/').next().unwrap_or("").into() }
}

/// A written path or glob with `/` between its parts.
pub fn with_slashes(written: &str) -> Cow<'_, str> {
    if SYSTEM.is_windows { written.replace('\\', "/").into() } else { written.into() }
}

/// A path as text, with `/` between its parts. Globs, git and bash all need that, and Windows takes it too.
pub fn slashed(path: &Path) -> Cow<'_, str> {
    let text = path.to_string_lossy();
    if SYSTEM.is_windows { text.replace('\\', "/").into() } else { text }
}

/// As `slashed`, for a path that may not be UTF-8.
pub fn slashed_bytes(path: &Path) -> Cow<'_, [u8]> {
    let bytes = path.as_os_str().as_encoded_bytes();
    if !SYSTEM.is_windows {
        return bytes.into();
    }
    bytes.iter().map(|byte| if *byte == b'\\' { b'/' } else { *byte }).collect()
}
