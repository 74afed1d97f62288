//! What trust and `mcp` must agree on about `mcp.json`, so that what is shown is what runs.

use std::path::{Path, PathBuf};

use super::project::has_own_folder;
use super::tree::Tree;
use crate::i18n::{Message, message};

/// The keys under which a file may list its servers: ours first, then the spellings of other programs.
pub const SECTIONS: [&str; 3] = ["mcpServers", "mcp_servers", "servers"];

/// Servers for one run, from `--mcp-config` or from an editor.
#[derive(Clone, Debug)]
pub struct GivenServers {
    /// Where they came from, for messages.
    pub source: PathBuf,
    /// In the shape of a whole `mcp.json`.
    pub content: Tree,
}

impl GivenServers {
    /// Reads the value of `--mcp-config`: a file's path or, as Claude Code also takes it, the JSON itself.
    pub fn read(value: &str) -> Result<Self, Message> {
        let given = if value.trim_start().starts_with('{') {
            let content =
                serde_json::from_str(value).map_err(|error| message!("it is not valid JSON: %{error}", error))?;
            Self { source: "--mcp-config".into(), content }
        } else if Path::new(value).exists() {
            Self { source: value.into(), content: super::read_object(value.as_ref()).map_err(Message::of)? }
        } else {
            return Err(message!("there is no such file"));
        };
        if !section(&given.content).is_some_and(|key| given.content[key].is_object()) {
            return Err(message!("its servers must be inside {\"mcpServers\": {…}}"));
        }
        Ok(given)
    }
}

/// The files that may list a project's servers, relative to `root`, the stronger first.
pub fn of_project(root: &Path, home: &Path) -> &'static [&'static str] {
    if has_own_folder(root, home) { &[".paicli/mcp.json", ".mcp.json"] } else { &[".mcp.json"] }
}

/// The key, as the file spells it, whose servers count.
pub fn section(file: &Tree) -> Option<&String> {
    SECTIONS.iter().find_map(|section| file.keys().find(|key| key.trim().eq_ignore_ascii_case(section)))
}

/// The name and the default in what stands between `${` and `}`.
pub fn variable(inner: &str) -> (&str, Option<&str>) {
    let (name, default) = inner.split_once(":-").map_or((inner, None), |(name, default)| (name, Some(default)));
    (name.trim().trim_start_matches("env:"), default)
}

pub(super) fn mentioned_variables(text: &str) -> impl Iterator<Item = String> {
    text.split("${").skip(1).filter_map(|rest| Some(variable(rest.split_once('}')?.0).0.into()))
}
