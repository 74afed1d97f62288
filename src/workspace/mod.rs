//! The folder that a conversation works in, and safe ways to read and write files.

mod folders;
mod paths;
mod read;
mod retention;
mod write;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;
pub use paths::resolve_links;
pub use read::*;
pub use retention::Retention;
use sha2::{Digest, Sha256};
pub use write::*;

use crate::platform::{RealPath, slashed};

/// The start folder, with the repository around it and the folders that the user has added.
/// Clones share the added folders.
#[derive(Clone, Debug)]
pub struct Workspace {
    root: PathBuf,
    /// The root of the repository that holds `root`, or else `root` itself.
    top: PathBuf,
    user_home: Option<PathBuf>,
    added: Arc<RwLock<Vec<PathBuf>>>,
}

impl Workspace {
    /// Resolves the start folder, which must exist. `in_repository` finds the repository around it.
    pub fn open(folder: &Path) -> io::Result<Self> {
        let root = folder.real_path()?;
        if !root.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        Ok(Self { top: root.clone(), root, user_home: None, added: Arc::default() })
    }

    /// The start folder: absolute, with no symlinks in it.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether a resolved path is in the start folder. Added folders don't count.
    pub fn contains(&self, path: &Path) -> bool {
        path.starts_with(&self.root)
    }

    /// A path as text, with forward slashes. It is relative if it is inside the workspace or its repository.
    pub fn display(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".into(),
            Ok(inside) => slashed(inside).into(),
            Err(_) => slashed(self.climbing_to(path).as_deref().unwrap_or(path)).into(),
        }
    }
}

/// A folder name for the data of the workspace at `root`.
pub fn key_of(root: &Path) -> String {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let name: String = name.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).take(24).collect();
    format!("{name}-{}", crate::text::head(&content_hash(root.as_os_str().as_encoded_bytes()), 12))
}

/// The SHA-256 of `bytes`, in hex.
pub fn content_hash(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

/// As `content_hash`, for a file of any size.
pub fn file_hash(path: &Path) -> io::Result<String> {
    use io::BufRead;
    let mut reader = io::BufReader::with_capacity(1 << 16, open_regular(path)?);
    let mut hasher = Sha256::new();
    loop {
        let chunk = reader.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            return Ok(hex(&hasher.finalize()));
        }
        hasher.update(chunk);
        reader.consume(length);
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
