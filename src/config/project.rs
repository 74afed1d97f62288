//! A project's own settings: what they ask for, and the part that counts before any trust.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::file::{MAX_SETTINGS_FILE_BYTES, SettingsFile, names_a_key};
use super::sections::harmless_keys;
use super::tree::{self, Tree};
use super::{ConfigError, SEARCH_VARIABLES, Settings, Vendors, dotenv, server_files, vendors};
use crate::i18n::{Message, message, tr};
use crate::platform::RealPath;
use crate::protocol::{ApprovalMode, SandboxMode};
use crate::text::one_line;
use crate::workspace::{content_hash, read_user_text};

const PROMPTS: &str = ".paicli/prompts";
const MAX_PROMPT_FILES: usize = 300;
/// Wide enough for a list of hooks.
const MAX_SHOWN_VALUE_COLUMNS: usize = 8000;

/// One thing that counts only in a trusted project.
#[derive(Clone, Debug, PartialEq)]
pub struct TrustedSetting {
    /// Relative to the workspace.
    pub file: String,
    pub setting: String,
    /// Safe to show.
    pub value: String,
}

impl TrustedSetting {
    pub(super) fn new(file: &str, setting: &str, value: &str) -> Self {
        Self {
            file: one_line(file, 200),
            setting: one_line(setting, 200),
            value: if names_a_key(setting) {
                tr!("a key of its own").into()
            } else {
                one_line(value, MAX_SHOWN_VALUE_COLUMNS)
            },
        }
    }
}

/// All the settings that a project's own files give, whether or not it is trusted.
#[derive(Default)]
pub struct ProjectFiles {
    pub settings: SettingsFile,
    pub variables: BTreeMap<String, String>,
    /// The variables of `.env` that are often another program's, such as `ANTHROPIC_*`. They are not in `variables`.
    pub borrowed: BTreeMap<String, String>,
    /// The server lists and prompts, by relative path.
    texts: BTreeMap<String, String>,
    /// Why not all of them could be read. Such a project can't be trusted.
    pub unreadable: Option<Message>,
}

impl ProjectFiles {
    /// Reads the project's `config.json`, server lists and prompts, and the variables of `.env` that concern PaiCLI.
    pub fn read(
        root: &Path,
        home: &Path,
        user: &SettingsFile,
        warnings: &mut Vec<String>,
    ) -> Result<Self, ConfigError> {
        let mut project = Self::default();
        if has_own_folder(root, home) {
            project.settings = SettingsFile::read(root.join(".paicli/config.json"), warnings)?;
        }
        project.unreadable = project.read_texts(root, home).err();
        if root.join(".env").is_file() {
            let own_servers = read_user_text(&home.join("mcp.json"), MAX_SETTINGS_FILE_BYTES).ok().flatten();
            let servers = server_files::of_project(root, home).iter().filter_map(|file| project.texts.get(*file));
            let mut known: HashSet<_> =
                servers.chain(&own_servers).flat_map(|text| server_files::mentioned_variables(text)).collect();
            known.extend(SEARCH_VARIABLES.map(String::from));
            let mut borrowed = HashSet::new();
            for vendor in Vendors::new(&[user, &project.settings]).iter() {
                let names = if vendor.last_resort { &mut borrowed } else { &mut known };
                names.extend(["API_KEY", "MODEL", "BASE_URL"].iter().flat_map(|suffix| vendor.variables(suffix)));
            }
            let is_ours = |name: &str| name.starts_with("PAICLI_") && !matches!(name, "PAICLI_HOME" | "PAICLI_LOG");
            let is_own = |name: &str| is_ours(name) || known.contains(name);
            let read = dotenv::read(&root.join(".env"), |name| is_own(name) || borrowed.contains(name), warnings);
            (project.variables, project.borrowed) = read.into_iter().partition(|(name, _)| is_own(name));
        }
        Ok(project)
    }

    fn read_texts(&mut self, root: &Path, home: &Path) -> Result<(), Message> {
        let mut files: Vec<PathBuf> = server_files::of_project(root, home).iter().map(Into::into).collect();
        if has_own_folder(root, home) && root.join(PROMPTS).is_dir() {
            let walk = ignore::WalkBuilder::new(root.join(PROMPTS)).standard_filters(false).follow_links(true).build();
            for (seen, entry) in walk.enumerate() {
                if seen > MAX_PROMPT_FILES {
                    return Err(message!(
                        "%{prompts} holds more than %{limit} files",
                        prompts = PROMPTS,
                        limit = MAX_PROMPT_FILES
                    ));
                }
                let path = entry
                    .map_err(|error| message!("%{prompts} can't be read: %{error}", prompts = PROMPTS, error))?
                    .into_path();
                if let Ok(relative) = path.strip_prefix(root)
                    && !path.is_dir()
                {
                    files.push(relative.to_path_buf());
                }
            }
        }
        for file in files {
            let unreadable =
                |error: io::Error| message!("%{file} can't be read: %{error}", file = file.display(), error);
            if let Some(text) = read_user_text(&root.join(&file), MAX_SETTINGS_FILE_BYTES).map_err(unreadable)? {
                self.texts.insert(file.to_string_lossy().into(), text);
            }
        }
        Ok(())
    }

    /// A hash of what was read, apart from `borrowed`. Trust lasts only while it stays the same.
    pub fn hash(&self) -> String {
        content_hash(json!([self.settings.tree, self.variables, self.texts]).to_string().as_bytes())
    }

    /// What is left without trust. `user` are the settings that it may only make stricter.
    pub fn harmless_part(&self, user: &Settings) -> (SettingsFile, BTreeMap<String, String>) {
        let mut tree = Tree::new();
        for (path, value) in tree::leaves(&self.settings.tree) {
            if is_harmless(&path, value, user) {
                tree::set(&mut tree, &path, value.clone());
            }
        }
        let mut variables = self.variables.clone();
        variables.retain(|name, _| is_harmless_variable(name));
        (SettingsFile { path: self.settings.path.clone(), tree }, variables)
    }

    /// The settings that count only with trust, for showing to the user. `user` is as in `harmless_part`.
    pub fn wants(&self, user: &Settings) -> Vec<TrustedSetting> {
        let want = TrustedSetting::new;
        let settings = tree::leaves(&self.settings.tree).into_iter();
        let mut wants: Vec<_> = settings
            .filter(|(path, value)| !is_harmless(path, value, user))
            .map(|(path, value)| want(".paicli/config.json", &path.join("."), &shown(value)))
            .collect();
        let variables = self.variables.iter().filter(|(name, _)| !is_harmless_variable(name));
        wants.extend(variables.map(|(name, value)| want(".env", name, value)));
        for (file, text) in &self.texts {
            if file.starts_with(PROMPTS) {
                wants.push(want(file, "prompt", &one_line(text, 200)));
                continue;
            }
            let tree: Tree = super::comments::parse(text).and_then(serde_json::from_value).unwrap_or_default();
            match server_files::section(&tree).and_then(|key| tree.get(key)?.as_object()) {
                Some(servers) => wants.extend(
                    servers
                        .iter()
                        .map(|(name, server)| want(file, &tr!("%{name} (MCP server)", name), &shown_server(server))),
                ),
                None if text.trim().is_empty() => {}
                None => wants.push(want(file, tr!("MCP servers"), text)),
            }
        }
        wants
    }
}

/// Whether the project has a `.paicli` folder of its own. In the home folder, that one is the user's.
pub fn has_own_folder(root: &Path, home: &Path) -> bool {
    root.join(".paicli").real_path().is_ok_and(|folder| folder != home)
}

fn is_harmless(path: &[&str], value: &Value, user: &Settings) -> bool {
    let strictness =
        |mode| [SandboxMode::Off, SandboxMode::Auto, SandboxMode::Required].iter().position(|m| *m == mode);
    match path {
        ["approval"] => tree::typed::<ApprovalMode>(value).is_ok_and(|mode| mode <= user.approval.unwrap_or_default()),
        ["sandbox"] => {
            tree::typed(value).is_ok_and(|mode| strictness(mode) >= strictness(user.sandbox.unwrap_or_default()))
        }
        ["providers", _, "model"] | ["llm", "model"] => true,
        _ => harmless_keys().any(|key| path.starts_with(&key.split('.').collect::<Vec<_>>())),
    }
}

fn is_harmless_variable(name: &str) -> bool {
    let is_ours = |prefix| prefix == "PAICLI" || vendors::is_built_in_prefix(prefix);
    ["PAICLI_CONTEXT_WINDOW", "PAICLI_PROFILE"].contains(&name) || name.strip_suffix("_MODEL").is_some_and(is_ours)
}

fn shown(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// Its own keys are hidden. A `${VARIABLE}` is not, since it shows which of the user's would be sent.
fn shown_server(server: &Value) -> String {
    let Some(fields) = server.as_object() else { return shown(server) };
    let field = |(path, value): (Vec<&str>, &Value)| {
        let name = path.join(".");
        let value = shown(value);
        format!("{name}={}", if names_a_key(&name) && !value.contains('$') { "…" } else { &value })
    };
    tree::leaves(fields).into_iter().map(field).collect::<Vec<_>>().join(" ")
}
