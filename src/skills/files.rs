//! The files that come with a skill.

use std::path::{Path, PathBuf};

use super::{MANIFEST_FILE, Skill};
use crate::i18n::{Message, message};
use crate::platform::{RealPath, with_slashes};
use crate::text::{Charset, one_line};
use crate::workspace::{read_limited, resolve_links};

const MAX_FILE_BYTES: u64 = 2 << 20;
const MAX_LISTED_FILES: usize = 40;

impl Skill {
    /// The skill's other files as relative paths, at most `MAX_LISTED_FILES`, without the manifest and hidden files.
    pub fn files(&self) -> Vec<String> {
        let Some(folder) = &self.folder else { return Vec::new() };
        let mut walk = ignore::WalkBuilder::new(folder);
        walk.standard_filters(false).hidden(true).max_depth(Some(3)).sort_by_file_name(Ord::cmp);
        walk.filter_entry(|entry| entry.file_name() != "node_modules");
        let files = walk.build().flatten().filter(|entry| entry.path().is_file());
        let names =
            files.filter_map(|file| Some(with_slashes(file.path().strip_prefix(folder).ok()?.to_str()?).to_string()));
        names.filter(|name| !name.eq_ignore_ascii_case(MANIFEST_FILE)).take(MAX_LISTED_FILES).collect()
    }

    /// Where `file` really is. Neither `..` nor a symlink leads out of the skill's folder.
    pub fn locate(&self, file: &str) -> Result<PathBuf, Message> {
        let name = &self.manifest.name;
        let shown = one_line(file, 200);
        let missing = || match self.files() {
            files if files.is_empty() => message!("The skill %{name} has no other files. Leave `file` out.", name),
            files => message!(
                "The skill %{name} has no file \"%{shown}\". It has: %{files}.",
                name,
                shown,
                files = files.join(", ")
            ),
        };
        let folder = self.folder.as_ref().and_then(|folder| folder.real_path().ok()).ok_or_else(missing)?;
        let path = resolve_links(&folder.join(file)).map_err(|_| missing())?;
        if !path.starts_with(&folder) {
            return Err(message!(
                "\"%{shown}\" is outside the folder of the skill %{name}. Name a file inside it.",
                shown,
                name
            ));
        }
        if path.is_file() { Ok(path) } else { Err(missing()) }
    }
}

/// Reads a skill's file in any encoding, with CRLF as LF. Fails if it is binary or over `MAX_FILE_BYTES`.
pub fn read_text(path: &Path) -> Result<String, Message> {
    let bytes = read_limited(path, MAX_FILE_BYTES)
        .map_err(|error| message!("Can't read %{path}: %{error}.", path = path.display(), error))?;
    let charset = Charset::detect(&bytes).ok_or_else(|| message!("%{path} is not text.", path = path.display()))?;
    Ok(charset.decode(&bytes).replace("\r\n", "\n"))
}
