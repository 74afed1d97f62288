//! The small versioned JSON files that evaluation keeps under `PAICLI_HOME`.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::commands::CommandError;
use crate::i18n::{for_user, tr};
use crate::workspace::{read_user_text, write_private};

const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Serialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

/// Reads a file that `write` saved, or gives `None` if there is no such file. A newer version is an error.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, CommandError> {
    let unusable = |why: String| CommandError::new(tr!("%{path} can't be used: %{why}.", path = path.display(), why));
    let damaged = |error: serde_json::Error| unusable(tr!("%{error}. Fix the file, or delete it", error));
    let Some(text) = read_user_text(path, MAX_FILE_BYTES).map_err(|error| unusable(for_user(error)))? else {
        return Ok(None);
    };
    let Header { version } = serde_json::from_str(&text).map_err(damaged)?;
    if version > VERSION {
        return Err(unusable(tr!("its format version %{version} is newer than this PaiCLI. Upgrade PaiCLI", version)));
    }
    serde_json::from_str(&text).map(Some).map_err(damaged)
}

/// Saves `content` with the format's version, in a file that only the user can read.
pub fn write(path: &Path, content: &impl Serialize) -> Result<(), CommandError> {
    let json = serde_json::to_vec_pretty(&Versioned { version: VERSION, content }).map_err(std::io::Error::from);
    json.and_then(|json| write_private(path, &json)).map_err(|error| {
        CommandError::new(tr!(
            "Can't save %{path}: %{error}. Check that its folder can be written to.",
            path = path.display(),
            error
        ))
    })
}

/// The paths of the JSON files in `folder`, in the order of their names.
pub fn list(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|ending| ending == "json")).collect();
    paths.sort();
    paths
}
