//! The path guard: which files can be read or written at all, and which need approval.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::Reason;
use crate::config::Config;
use crate::platform::RealPath;
use crate::process::spill;
use crate::text::{is_in_secret_folder, is_secret_name};
use crate::workspace::{Workspace, open_regular, resolve_links};

const PROJECT_SETTINGS: &[&str] = &[".paicli", ".mcp.json", ".env"];
/// A file that is larger is not a private key.
const MAX_KEY_BYTES: u64 = 16 * 1024;

/// Decides which paths may be read or written, and which hold secrets. All paths given to it are resolved.
pub struct PathGuard {
    config: Arc<Config>,
    pub(super) workspace: Workspace,
    readable: OnceLock<Vec<PathBuf>>,
    opened: Mutex<Vec<PathBuf>>,
}

impl PathGuard {
    pub fn new(config: Arc<Config>, workspace: Workspace) -> Self {
        Self { config, workspace, readable: OnceLock::new(), opened: Mutex::default() }
    }

    /// The workspace's folder.
    pub fn root(&self) -> &Path {
        self.config.root()
    }

    pub fn user_home(&self) -> Option<PathBuf> {
        self.config.environment.user_home()
    }

    /// Lets everything in `folder` be read from now on. It does nothing if the folder does not exist.
    pub fn open_for_reading(&self, folder: &Path) {
        let mut opened = self.opened.lock();
        let new = folder.real_path().ok().filter(|folder| !opened.contains(folder));
        opened.extend(new);
    }

    /// Whether a path is in the project, in a folder that is open for reading, or in the temp folder.
    pub fn may_read(&self, path: &Path) -> bool {
        self.workspace.is_in_project(path) || self.is_in_readable_folder(path) || self.is_scratch(path)
    }

    /// Whether a file tool may write here. These are the places where a sandboxed command may write for its work.
    pub fn may_write(&self, path: &Path) -> bool {
        let mut named = self.config.settings.safety.writable.iter().filter_map(|name| self.config.user_folder(name));
        self.workspace.folder_of(path).is_some()
            || self.is_scratch(path)
            || named.any(|folder| path.starts_with(folder))
    }

    /// In the temp folder, but not beside a project or a home folder that happens to lie there.
    fn is_scratch(&self, path: &Path) -> bool {
        let temp = self.config.temp_folder();
        let Some(entry) = path.strip_prefix(&temp).ok().and_then(|inner| inner.iter().next()) else { return false };
        let entry = temp.join(entry);
        let lies_there = |folder: &Path| folder.starts_with(&entry);
        !lies_there(self.root()) && !lies_there(&self.config.home) && !self.workspace.is_too_wide(&entry)
    }

    /// The part of a path below the project's folder that holds it.
    fn inner<'a>(&self, path: &'a Path) -> &'a Path {
        let folder = self.workspace.folder_of(path);
        path.strip_prefix(folder.as_deref().unwrap_or(self.workspace.top())).unwrap_or(path)
    }

    /// In a spill or skill folder, or one that the user added.
    fn is_in_readable_folder(&self, path: &Path) -> bool {
        let config = &self.config;
        let readable = self.readable.get_or_init(|| {
            let safety = &config.settings.safety;
            let named = safety.readable.iter().chain(&safety.writable).map(String::as_str);
            let named =
                named.chain(["~/.agents/skills", "~/.claude/skills"]).filter_map(|name| config.user_folder(name));
            let ours = [spill::folder(config), config.home.join("skills")];
            named.chain(ours.iter().filter_map(|folder| resolve_links(folder).ok())).collect()
        });
        readable.iter().chain(self.opened.lock().iter()).any(|folder| path.starts_with(folder))
    }

    /// Whether a path is part of PaiCLI's own data, which a workspace such as the home folder can hold.
    pub fn is_ours(&self, path: &Path) -> bool {
        path.starts_with(&self.config.home) && !self.root().starts_with(&self.config.home)
    }

    /// Whether a file is secret by its name and place alone, so that a search can ask about every file.
    pub fn is_secret(&self, path: &Path) -> bool {
        let inner = self.inner(path);
        let is_shared = || ["spill", "skills"].iter().any(|folder| path.starts_with(self.config.home.join(folder)));
        // A Python environment is often a folder called `.env`.
        (path.file_name().is_some_and(|name| is_secret_name(&name.to_string_lossy())) && !path.is_dir())
            || is_in_secret_folder(inner)
            || self.config.settings.safety.restricts_reading(path)
            || (self.is_ours(path) && !is_shared())
    }

    /// As `is_secret`, but it also finds a private key of any name, and the file that `.env` links to.
    pub fn holds_secrets(&self, path: &Path) -> bool {
        self.is_secret(path) || starts_like_a_key(path) || (path.is_file() && self.reaches(".env", path))
    }

    /// Why writing here needs approval in every mode.
    pub fn why_sensitive(&self, path: &Path) -> Option<Reason> {
        let shown = self.workspace.display(path);
        let inner = self.inner(path);
        let has_part = |name: &str| inner.iter().any(|part| part.eq_ignore_ascii_case(name));
        if has_part(".git") || self.reaches(".git", path) {
            Some(Reason::InsideGit(shown))
        } else if has_part(".paicli")
            || has_part(".mcp.json")
            || PROJECT_SETTINGS.iter().any(|name| self.reaches(name, path))
        {
            Some(Reason::ProjectSettings(shown))
        } else {
            (path.exists() && self.holds_secrets(path)).then_some(Reason::Secret(shown))
        }
    }

    /// Whether the workspace's entry `name` leads to `path`, or to a folder around it.
    fn reaches(&self, name: &str, path: &Path) -> bool {
        let entry = self.root().join(name);
        let target = if entry.is_symlink() { resolve_links(&entry).unwrap_or(entry) } else { entry };
        if name == ".env" { path == target } else { path.starts_with(target) }
    }
}

fn starts_like_a_key(path: &Path) -> bool {
    let mut start = Vec::new();
    let is_small = path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_KEY_BYTES);
    if !is_small || open_regular(path).and_then(|file| file.take(200).read_to_end(&mut start)).is_err() {
        return false;
    }
    let start = String::from_utf8_lossy(&start);
    let first_line = start.trim_start_matches('\u{feff}').trim_start().lines().next().unwrap_or_default();
    (first_line.starts_with("-----BEGIN") && first_line.contains("PRIVATE KEY"))
        || (first_line.starts_with('{') && start.contains("\"service_account\""))
}
