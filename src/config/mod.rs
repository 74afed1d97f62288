//! Flags, the environment and settings files, resolved once.

mod answer_schema;
mod approvals;
mod assembly;
pub mod claude;
mod comments;
mod connection;
pub mod dotenv;
mod environment;
mod file;
mod flags;
pub mod hook;
mod load;
pub mod permission;
mod project;
pub mod sections;
mod selection;
pub mod server_files;
mod spelling;
mod tree;
mod trust;
mod vendors;

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

pub use approvals::Approvals;
use claude::ClaudeFile;
pub use connection::{BaseUrl, Connection, Origin, Sourced, is_loopback};
pub use environment::Environment;
use file::SettingsFile;
pub use file::names_a_key;
pub use file::{read_object, save as save_values, with_comments_of};
pub use flags::Flags;
use hook::Hook;
pub use load::Loaded;
pub use project::TrustedSetting;
pub use sections::Settings;
pub use selection::MIN_WINDOW_TOKENS;
use serde_json::Value;
pub use tree::merge;
pub use trust::{Trust, TrustStatus};
pub use vendors::{CUSTOM, Vendors};

use crate::i18n::{Message, message};
use crate::platform::{self, RealPath, SYSTEM};
use crate::protocol::{ApprovalMode, Mode, SandboxMode};
use crate::workspace::{Workspace, key_of, resolve_links};

const SEARCH_VARIABLES: [&str; 4] = ["SEARCH_PROVIDER", "SEARXNG_URL", "SERPAPI_KEY", "TAVILY_API_KEY"];

/// Why settings can't be loaded, used or saved. Its text tells the user what to do.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    Workspace {
        folder: PathBuf,
        source: std::io::Error,
    },
    File {
        file: PathBuf,
        cause: Message,
    },
    Save {
        file: PathBuf,
        source: std::io::Error,
    },
    /// Nothing at all says which model to use.
    NoModel(Message),
    Invalid(Message),
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Workspace { folder, source } => message!(
                "Can't work in %{folder}: %{source}. Give --cwd an existing folder.",
                folder = folder.display(),
                source
            ),
            Self::File { file, cause } => message!(
                "%{file} can't be used: %{cause}. Fix the file, or move it away.",
                file = file.display(),
                cause
            ),
            Self::Save { file, source } => message!(
                "Can't save %{file}: %{source}. Check that its folder can be written to.",
                file = file.display(),
                source
            ),
            Self::NoModel(inner) => Message::of(inner),
            Self::Invalid(inner) => Message::of(inner),
        };
        message.fmt(f)
    }
}

/// The settings that hold in one folder, from its flags, variables and files. It never changes once it is loaded.
pub struct Config {
    /// `PAICLI_HOME`, absolute.
    pub home: PathBuf,
    pub flags: Flags,
    pub environment: Environment,
    pub settings: Settings,
    pub vendors: Vendors,
    /// Whether the project's own commands, servers and prompts count.
    pub trusted: bool,
    /// Claude Code's settings files. What counts of them is in `settings` already.
    pub claude_files: Vec<ClaudeFile>,
    /// The folders that those files have added to the workspace.
    pub claude_folders: Vec<PathBuf>,
    /// The hooks that count, from all files.
    pub hooks: Vec<Hook>,
    root: PathBuf,
    /// The keys that the environment and the files hold.
    keys: Vec<String>,
    user: SettingsFile,
    /// Of the project's file and `.env`, only what counts.
    project: SettingsFile,
    dotenv: BTreeMap<String, String>,
}

impl Config {
    /// The settings alone, as `Loaded::read` gives them. Blocking.
    pub fn load(flags: Flags, environment: Environment) -> Result<Self, ConfigError> {
        Ok(Loaded::read(flags, environment)?.config)
    }

    /// The same flags and environment, with the files as they are now.
    pub fn reload(&self) -> Result<Loaded, ConfigError> {
        Loaded::read(self.flags.clone(), self.environment.clone())
    }

    /// The start folder: absolute, with no symlinks in it.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The start folder with the folders that the flags and files add. A `Project` opens it once, and shares it.
    pub fn open_workspace(&self) -> Result<Workspace, ConfigError> {
        open_workspace(&self.root, &[&self.flags.add_dir[..], &self.claude_folders].concat(), &self.environment)
    }

    /// A name for this workspace's data under `PAICLI_HOME`.
    pub fn workspace_key(&self) -> String {
        key_of(&self.root)
    }

    /// Where this workspace's data of one kind is kept, such as `sessions`.
    pub fn data_folder(&self, kind: &str) -> PathBuf {
        self.home.join(kind).join(self.workspace_key())
    }

    /// The keys that the environment and the files hold, which are to be masked.
    pub fn keys(&self) -> impl Iterator<Item = String> {
        self.keys.iter().cloned()
    }

    /// A variable from the environment or, where it counts, the project's `.env`.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.environment.get(name).or_else(|| self.dotenv.get(name).map(String::as_str))
    }

    /// The environment for a child process: ours, without the provider and search keys.
    pub fn child_environment(&self) -> Vec<(OsString, OsString)> {
        let keys = key_variables(&self.vendors);
        let is_key = |name: &str| keys.contains(name) || (SYSTEM.is_windows && keys.contains(&name.to_uppercase()));
        let kept = self.environment.iter().filter(|(name, _)| name.to_str().is_none_or(|name| !is_key(name)));
        kept.map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// Whether the project's own file gives this setting.
    pub fn project_sets(&self, path: &[&str]) -> bool {
        tree::get(&self.project.tree, path).is_some()
    }

    /// A folder named in the settings, resolved. It may start with `~`, or be relative to the workspace.
    pub fn user_folder(&self, written: &str) -> Option<PathBuf> {
        let path = match Path::new(written.trim()).strip_prefix("~") {
            _ if written.trim().is_empty() => return None,
            Ok(rest) => self.environment.user_home()?.join(rest),
            Err(_) => {
                let root = self.root();
                let written = written.trim();
                platform::locate(root, written).unwrap_or_else(|_| root.join(written))
            }
        };
        resolve_links(&path).ok()
    }

    /// The user's `config.json`.
    pub fn user_file(&self) -> &std::path::Path {
        &self.user.path
    }

    /// Sets values in the user's `config.json`, such as `(&["ui", "theme"], "dark".into())`, and
    /// keeps all else. This `Config` stays as it was loaded.
    pub fn save(&self, changes: &[(&[&str], Value)]) -> Result<(), ConfigError> {
        file::save(&self.user.path, changes)
    }

    /// `TMPDIR`, resolved, or else the system's folder for scratch files.
    pub fn temp_folder(&self) -> PathBuf {
        temp_folder(&self.environment)
    }

    /// Where a command in the workspace would find this program.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        which::which_in(name, self.environment.get("PATH"), &self.root).ok()
    }

    /// The approval mode to start with: from the flag, or else the settings, or else the default.
    pub fn approval(&self) -> ApprovalMode {
        self.flags.approval.or(self.settings.approval).unwrap_or_default()
    }

    /// The sandbox mode: from the flag, or else the settings, or else the default.
    pub fn sandbox(&self) -> SandboxMode {
        self.flags.sandbox.or(self.settings.sandbox).unwrap_or_default()
    }

    /// The mode to start with: from the flag, or else the settings, or else the default.
    pub fn mode(&self) -> Mode {
        self.flags.mode.or(self.settings.mode).unwrap_or_default()
    }
}

fn open_workspace(folder: &Path, added: &[PathBuf], environment: &Environment) -> Result<Workspace, ConfigError> {
    let opened = Workspace::open(folder).map_err(|source| ConfigError::Workspace { folder: folder.into(), source })?;
    let workspace = opened.in_repository(environment.user_home());
    for folder in added {
        workspace.add_folder(folder).map_err(|error| ConfigError::Invalid(message!("--add-dir: %{error}", error)))?;
    }
    Ok(workspace)
}

fn temp_folder(environment: &Environment) -> PathBuf {
    let named = environment.get("TMPDIR").map(PathBuf::from).filter(|path| path.is_absolute());
    named.and_then(|temp| temp.real_path().ok()).unwrap_or_else(|| platform::default_temp_folder().into())
}

fn key_variables(vendors: &Vendors) -> HashSet<String> {
    let fixed = SEARCH_VARIABLES.into_iter().filter(|name| name.ends_with("_KEY")).chain(["PAICLI_API_KEY"]);
    vendors.iter().flat_map(|vendor| vendor.variables("API_KEY")).chain(fixed.map(String::from)).collect()
}
