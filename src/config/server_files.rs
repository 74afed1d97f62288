//! What trust and `mcp` must agree on about `mcp.json`, so that what is shown is what runs.

use std::path::Path;

use super::project::has_own_folder;
use super::tree::Tree;

/// Ours first, then the spellings of other programs.
pub const SECTIONS: [&str; 3] = ["mcpServers", "mcp_servers", "servers"];

/// Relative to `root`, the stronger first.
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
