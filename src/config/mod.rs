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
use claude::rules::RuleOrigin;
use claude::{ClaudeFile, HookList, Owner};
pub use connection::{BaseUrl, Connection, Origin, Sourced, is_loopback};
pub use environment::Environment;
use file::SettingsFile;
pub use file::names_a_key;
pub use file::{read_object, save as save_values, with_comments_of};
pub use flags::Flags;
use hook::Hook;
use project::ProjectFiles;
pub use project::TrustedSetting;
pub use sections::Settings;
use sections::ui::LanguageSetting;
pub use selection::MIN_WINDOW_TOKENS;
use serde_json::Value;
pub use tree::merge;
pub use trust::{Trust, TrustStatus};
pub use vendors::{CUSTOM, Vendors};

use crate::i18n::{Message, message, tr};
use crate::platform::{self, RealPath, SYSTEM};
use crate::protocol::{ApprovalMode, Mode, SandboxMode};
use crate::text::one_line;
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

/// The settings that hold in one folder, with where they came from. It never changes once it is loaded.
pub struct Config {
    /// `PAICLI_HOME`, absolute.
    pub home: PathBuf,
    pub flags: Flags,
    pub environment: Environment,
    pub settings: Settings,
    pub vendors: Vendors,
    /// Whether the project's own commands, servers and prompts count.
    pub trusted: bool,
    pub trust: Trust,
    /// Claude Code's settings files. What counts of them is in `settings` already.
    pub claude_files: Vec<ClaudeFile>,
    /// The folders that those files have added to the workspace.
    pub claude_folders: Vec<PathBuf>,
    /// The hooks that count, from all files.
    pub hooks: Vec<Hook>,
    /// What was skipped while loading.
    pub warnings: Vec<String>,
    root: PathBuf,
    /// The keys that the environment and the files hold.
    keys: Vec<String>,
    user: SettingsFile,
    /// Of the project's file and `.env`, only what counts.
    project: SettingsFile,
    dotenv: BTreeMap<String, String>,
}

impl Config {
    /// Reads the user's and the project's settings, and keeps of the project's only what its trust allows. Blocking.
    pub fn load(flags: Flags, environment: Environment) -> Result<Self, ConfigError> {
        let workspace = open_workspace(flags.cwd.as_deref().unwrap_or(Path::new(".")), &flags.add_dir, &environment)?;
        let home = environment.paicli_home()?;
        let mut warnings = Vec::new();
        let user = SettingsFile::read(home.join("config.json"), &mut warnings)?;
        let own_settings = layered(&user, &SettingsFile::default())?;
        if let Some(language) = environment.get("PAICLI_LANG")
            && LanguageSetting::parse(language).is_none()
        {
            let language = one_line(language, 40);
            warnings.push(tr!("PAICLI_LANG is \"%{language}\", and is skipped. Set it to en, zh or auto.", language));
        }

        let asked = ProjectFiles::read(workspace.root(), &home, &user, &mut warnings)?;
        let hash = asked.unreadable.clone().map_or_else(|| Ok(asked.hash()), Err);
        let mut claude_files = ClaudeFile::read_all(workspace.root(), &environment, &mut warnings);
        let trust = Trust::read(&home, &workspace, hash, asked.wants(&own_settings), &claude_files, &asked.borrowed);
        warnings.extend(trust.obstacle());
        let trusted = trust.status == TrustStatus::Trusted;
        let (project, mut dotenv) = if trusted {
            (asked.settings.clone(), asked.variables.clone())
        } else {
            asked.harmless_part(&own_settings)
        };
        if trust.borrowed_status == TrustStatus::Trusted {
            dotenv.extend(asked.borrowed.clone());
        }

        let claude = own_settings.claude;
        let mut settings = if project.tree.is_empty() { own_settings } else { layered(&user, &project)? };
        settings.claude = claude;
        let mut claude_folders = Vec::new();
        for file in &mut claude_files {
            file.has_consent = match file.owner {
                Owner::User => claude == Some(true),
                Owner::Project => trust.claude_status == TrustStatus::Trusted,
            };
            file.apply(&mut settings.safety);
            claude_folders.extend(file.add_folders(&workspace, &temp_folder(&environment), &mut settings.safety));
        }
        flags.add_rules(&mut settings.safety, workspace.root(), &environment, &mut warnings)?;
        let mut hooks = Vec::new();
        for (file, name) in [(&user, "config.json"), (&project, ".paicli/config.json")] {
            let Some(events) = file.tree.get("hooks") else { continue };
            let list =
                HookList::read(events, &RuleOrigin::in_workspace(name, workspace.root(), environment.user_home()));
            warnings.extend(
                list.unsupported
                    .iter()
                    .map(|skipped| tr!("%{path}: skipped %{skipped}.", path = file.path.display(), skipped)),
            );
            hooks.extend(list.hooks);
        }
        hooks.extend(ClaudeFile::hooks_in_force(&claude_files));
        warnings
            .extend(flags.protect.iter().chain(&settings.safety.protect).filter_map(|glob| spelling::slashes(glob)));
        let vendors = Vendors::new(&[&user, &project]);
        let key_names = key_variables(&vendors);
        let own_keys =
            key_names.iter().filter_map(|name| environment.get(name)).map(String::from).chain(user.secrets());
        let in_dotenv = asked
            .variables
            .into_iter()
            .chain(asked.borrowed)
            .filter(|(name, _)| file::names_a_key(name))
            .map(|(_, key)| key);
        // Otherwise a project could hide any word from the model by calling it a key.
        let project_keys = in_dotenv.chain(asked.settings.secrets()).filter(|key| trusted || looks_like_key(key));
        let keys = own_keys.chain(project_keys).collect();
        Ok(Self {
            home,
            root: workspace.root().into(),
            flags,
            environment,
            settings,
            vendors,
            keys,
            trusted,
            trust,
            claude_files,
            claude_folders,
            hooks,
            warnings,
            user,
            project,
            dotenv,
        })
    }

    /// The same flags and environment, with the files as they are now.
    pub fn reload(&self) -> Result<Self, ConfigError> {
        Self::load(self.flags.clone(), self.environment.clone())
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

/// The project's values replace the user's, but its harmless lists are added to the user's.
fn layered(user: &SettingsFile, project: &SettingsFile) -> Result<Settings, ConfigError> {
    let mut merged = user.tree.clone();
    merge(&mut merged, &project.tree);
    for key in sections::harmless_keys() {
        let path: Vec<_> = key.split('.').collect();
        if let [Some(Value::Array(own)), Some(Value::Array(added))] =
            [user, project].map(|file| tree::get(&file.tree, &path))
        {
            tree::set(&mut merged, &path, own.iter().chain(added).cloned().collect());
        }
    }
    tree::typed(&merged.into()).map_err(|mismatch| ConfigError::File {
        file: project.path.clone(),
        cause: message!("at %{path}: %{cause}", path = mismatch.path.join("."), cause = mismatch.cause),
    })
}

fn temp_folder(environment: &Environment) -> PathBuf {
    let named = environment.get("TMPDIR").map(PathBuf::from).filter(|path| path.is_absolute());
    named.and_then(|temp| temp.real_path().ok()).unwrap_or_else(|| platform::default_temp_folder().into())
}

fn key_variables(vendors: &Vendors) -> HashSet<String> {
    let fixed = SEARCH_VARIABLES.into_iter().filter(|name| name.ends_with("_KEY")).chain(["PAICLI_API_KEY"]);
    vendors.iter().flat_map(|vendor| vendor.variables("API_KEY")).chain(fixed.map(String::from)).collect()
}

fn looks_like_key(text: &str) -> bool {
    text.len() >= 12 && text.chars().all(|c| c.is_ascii_graphic()) && !text.chars().all(|c| c.is_ascii_alphabetic())
}
