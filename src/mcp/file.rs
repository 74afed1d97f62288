//! The `mcp.json` files: listing their servers, and editing them without loss.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::config::{Config, ConfigError, read_object, server_files, with_comments_of};
use crate::i18n::{Message, for_user, message};
use crate::workspace::{open_private, resolve_links, write_private, write_user_file};

const MAX_SERVERS: usize = 100;

/// A JSON object.
pub type Object = Map<String, Value>;

/// Where a server is configured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    User,
    Project,
    /// From `--mcp-config` or an editor.
    Run,
}

/// A server as its file gives it, with no variable filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub name: String,
    pub scope: Scope,
    pub file: PathBuf,
    pub disabled: bool,
    pub written: Value,
    /// Its file's `inputs`, which describe what `${input:ID}` asks for.
    pub inputs: Value,
}

/// The servers that some files configure, each name once.
#[derive(Clone, Default)]
pub struct Listed {
    pub entries: Vec<Entry>,
    /// The files that can't be used, each with its reason.
    pub problems: Vec<String>,
}

impl Scope {
    /// The English word for the scope.
    pub fn label(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Project => "project",
            Self::Run => "run",
        }
    }

    /// The file that new servers go into.
    pub fn own_file(self, config: &Config) -> PathBuf {
        match self {
            Self::User | Self::Run => config.home.join("mcp.json"),
            Self::Project => config.root().join(".paicli/mcp.json"),
        }
    }

    /// Each file with its content, the stronger first.
    fn files(self, config: &Config) -> Vec<(PathBuf, Result<Object, ConfigError>)> {
        let root = config.root();
        let read = |file: PathBuf| (file.clone(), read_object(&file));
        match self {
            Self::User => vec![read(self.own_file(config))],
            Self::Project => {
                server_files::of_project(root, &config.home).iter().map(|file| read(root.join(file))).collect()
            }
            Self::Run => {
                let given = config.flags.mcp_config.iter().rev();
                given.map(|given| (given.source.clone(), Ok(given.content.clone()))).collect()
            }
        }
    }
}

impl Listed {
    /// Reads the servers of all files of `scope`. A file that can't be used is listed in `problems`.
    pub fn read(config: &Config, scope: Scope) -> Self {
        let read = |(file, content): (PathBuf, Result<Object, ConfigError>)| match content.and_then(|mut root| {
            Ok((std::mem::take(servers(&mut root, &file)?), root.remove("inputs").unwrap_or_default()))
        }) {
            Ok((servers, inputs)) => {
                let entry = |(name, written): (String, Value)| {
                    let is = |key: &str, value: bool| {
                        let mut fields = written.as_object().into_iter().flatten();
                        fields.any(|(name, field)| {
                            let said = field.as_bool().or_else(|| field.as_str()?.trim().to_lowercase().parse().ok());
                            name.eq_ignore_ascii_case(key) && said == Some(value)
                        })
                    };
                    let disabled = is("disabled", true) || is("enabled", false);
                    Entry {
                        name: name.trim().into(),
                        scope,
                        file: file.clone(),
                        disabled,
                        written,
                        inputs: inputs.clone(),
                    }
                };
                let entries = servers.into_iter().filter(|(_, written)| !written.is_null()).map(entry).collect();
                Self { entries, problems: Vec::new() }
            }
            Err(error) => Self { entries: Vec::new(), problems: vec![for_user(error)] },
        };
        scope.files(config).into_iter().map(read).fold(Self::default(), Self::followed_by)
    }

    /// Adds the servers and problems of `weaker`. Of two servers with one name, the earlier stays.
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
    let mut root = read_object(file)?;
    change(servers(&mut root, file)?);
    // The change may have taken the file over its limit.
    servers(&mut root, file)?;
    let text = with_comments_of(file, &root)?;
    if file.starts_with(&config.home) {
        return write_private(file, text.as_bytes()).map_err(unwritable);
    }
    let real = resolve_links(file).map_err(unwritable)?;
    if !real.starts_with(config.root()) {
        return Err(unusable(file, message!("it is a symlink that leads out of the workspace")));
    }
    write_user_file(&real, text.as_bytes()).map_err(unwritable)
}

fn unusable(file: &Path, cause: impl Into<Message>) -> ConfigError {
    ConfigError::File { file: file.into(), cause: cause.into() }
}

fn servers<'a>(root: &'a mut Object, file: &Path) -> Result<&'a mut Object, ConfigError> {
    let written = server_files::section(root);
    let is_server = |value: &Value| value.get("command").or(value.get("url")).is_some();
    if written.is_none() && root.values().any(is_server) {
        return Err(unusable(file, message!("its servers must be inside {\"mcpServers\": {…}}")));
    }
    let key = written.cloned().unwrap_or_else(|| server_files::SECTIONS[0].into());
    let section = root.entry(key).or_insert(Value::Null);
    if section.is_null() {
        *section = Object::new().into();
    }
    let servers = section
        .as_object_mut()
        .ok_or_else(|| unusable(file, message!("mcpServers must be an object of servers by name")))?;
    if servers.len() > MAX_SERVERS {
        return Err(unusable(file, message!("a file holds at most %{limit} servers", limit = MAX_SERVERS)));
    }
    Ok(servers)
}
