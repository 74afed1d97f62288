//! The `mcp.json` files: listing their servers, and editing them without loss.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::config::{Config, ConfigError};
use crate::workspace::{open_private, read_user_text, resolve_links, write_private, write_user_file};

const LARGEST_FILE: u64 = 1 << 20;
const MOST_SERVERS: usize = 100;
/// Ours first, then the spellings of other programs.
const SECTIONS: [&str; 3] = ["mcpServers", "mcp_servers", "servers"];

pub type Object = Map<String, Value>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    User,
    Project,
}

/// A server as its file gives it, with no variable filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub name: String,
    pub scope: Scope,
    pub file: PathBuf,
    pub disabled: bool,
    pub written: Value,
}

#[derive(Clone, Default)]
pub struct Listed {
    pub entries: Vec<Entry>,
    /// The files that can't be used, each with its reason.
    pub problems: Vec<String>,
}

impl Scope {
    pub fn label(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Project => "project",
        }
    }

    /// The file that new servers go into.
    pub fn own_file(self, config: &Config) -> PathBuf {
        match self {
            Self::User => config.home.join("mcp.json"),
            Self::Project => config.workspace.root().join(".paicli/mcp.json"),
        }
    }

    /// The stronger first. Started in the home folder, `.paicli` is the user's and not the project's.
    fn files(self, config: &Config) -> Vec<PathBuf> {
        let (own, root) = (self.own_file(config), config.workspace.root());
        match self {
            Self::User => vec![own],
            Self::Project if root.join(".paicli").canonicalize().is_ok_and(|folder| folder == config.home) => {
                vec![root.join(".mcp.json")]
            }
            Self::Project => vec![own, root.join(".mcp.json")],
        }
    }
}

impl Listed {
    pub fn read(config: &Config, scope: Scope) -> Self {
        let read = |file: PathBuf| match parse(&file).and_then(|mut root| servers(&mut root, &file).map(std::mem::take))
        {
            Ok(servers) => {
                let entry = |(name, written): (String, Value)| {
                    let is = |key: &str, value: bool| {
                        written[key] == value
                            || written[key].as_str().is_some_and(|text| text.eq_ignore_ascii_case(&value.to_string()))
                    };
                    let disabled = is("disabled", true) || is("enabled", false);
                    Entry { name: name.trim().into(), scope, file: file.clone(), disabled, written }
                };
                let entries = servers.into_iter().filter(|(_, written)| !written.is_null()).map(entry).collect();
                Self { entries, problems: Vec::new() }
            }
            Err(error) => Self { entries: Vec::new(), problems: vec![error.to_string()] },
        };
        scope.files(config).into_iter().map(read).fold(Self::default(), Self::followed_by)
    }

    /// Of two servers with one name, the earlier stays.
    pub fn followed_by(mut self, weaker: Self) -> Self {
        for entry in weaker.entries {
            if !self.entries.iter().any(|known| known.name == entry.name) {
                self.entries.push(entry);
            }
        }
        self.problems.extend(weaker.problems);
        self
    }
}

/// Changes the servers of `file` as it is now, and keeps all else. A broken file is left alone.
pub fn edit(config: &Config, file: &Path, change: impl FnOnce(&mut Object)) -> Result<(), ConfigError> {
    let unwritable = |source| ConfigError::Save { file: file.into(), source };
    let lock = open_private(&config.home.join("mcp.json.lock")).map_err(unwritable)?;
    lock.lock().map_err(unwritable)?;
    let mut root = parse(file)?;
    change(servers(&mut root, file)?);
    servers(&mut root, file)?;
    let text = format!("{:#}\n", Value::Object(root));
    if file.starts_with(&config.home) {
        return write_private(file, text.as_bytes()).map_err(unwritable);
    }
    let real = resolve_links(file).map_err(unwritable)?;
    if !config.workspace.contains(&real) {
        return Err(unusable(file, "it is a symlink that leads out of the workspace"));
    }
    write_user_file(&real, text.as_bytes()).map_err(unwritable)
}

fn unusable(file: &Path, cause: impl ToString) -> ConfigError {
    ConfigError::File { file: file.into(), cause: cause.to_string() }
}

/// An absent or blank file holds nothing.
fn parse(file: &Path) -> Result<Object, ConfigError> {
    let text = read_user_text(file, LARGEST_FILE).map_err(|error| unusable(file, error))?.unwrap_or_default();
    if text.trim().is_empty() {
        return Ok(Object::new());
    }
    serde_json::from_str(&text).map_err(|error| unusable(file, error))
}

fn servers<'a>(root: &'a mut Object, file: &Path) -> Result<&'a mut Object, ConfigError> {
    let written = SECTIONS.iter().find_map(|section| root.keys().find(|key| key.trim().eq_ignore_ascii_case(section)));
    let is_server = |value: &Value| value.get("command").or(value.get("url")).is_some();
    if written.is_none() && root.values().any(is_server) {
        return Err(unusable(file, "its servers must be inside {\"mcpServers\": {…}}"));
    }
    let key = written.cloned().unwrap_or_else(|| SECTIONS[0].into());
    let section = root.entry(key).or_insert(Value::Null);
    if section.is_null() {
        *section = Object::new().into();
    }
    let servers =
        section.as_object_mut().ok_or_else(|| unusable(file, "mcpServers must be an object of servers by name"))?;
    if servers.len() > MOST_SERVERS {
        return Err(unusable(file, format!("a file holds at most {MOST_SERVERS} servers")));
    }
    Ok(servers)
}
