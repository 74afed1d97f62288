//! What a server offers, under names that every vendor accepts.

use std::collections::BTreeMap;
use std::sync::Arc;

use rmcp::model::{ListPromptsRequest, ListToolsRequest, Prompt};
use serde_json::{Value, json};

use super::connection::{Connection, McpError};
use super::schema;
use super::schema::UnusableTool;
use crate::i18n::tr;
use crate::text::{head, one_line};
use crate::workspace::content_hash;

const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 2048;
/// In a name that has to be shortened, the room for the server's part and for the hash.
const SERVER_CHARS: usize = 20;
const HASH_CHARS: usize = 8;

/// The tools, prompts and instructions that one server offers.
#[derive(Default)]
pub struct Catalog {
    /// In order of name, so that a server that shuffles its list costs no cache.
    pub tools: Vec<Arc<RemoteTool>>,
    pub prompts: Vec<Prompt>,
    /// The tools that can't be offered, each with its reason.
    pub skipped: Vec<String>,
    /// What the server says about the use of its tools.
    pub instructions: String,
}

/// A tool of an MCP server, as it is offered to the model.
pub struct RemoteTool {
    pub server: String,
    /// As the server knows it.
    pub name: String,
    /// As the model knows it.
    pub alias: String,
    pub description: String,
    pub schema: Value,
    pub read_only: bool,
    pub action: RemoteAction,
}

/// What using a `RemoteTool` does: call the server's own tool, or list or read the server's resources.
#[derive(Clone, Copy, PartialEq)]
pub enum RemoteAction {
    Call,
    ListResources,
    ReadResource,
}

impl Catalog {
    pub(super) async fn read(server: &str, connection: &Connection) -> Result<Self, McpError> {
        let offered = connection.capabilities();
        // Some servers have tools without declaring them.
        let listed = match connection.list("tools", |page| ListToolsRequest::with_param(page).into()).await {
            Err(McpError::Answered(_)) if offered.tools.is_none() => Vec::new(),
            listed => listed?,
        };
        let prompts = match offered.prompts {
            Some(_) => connection.list("prompts", |page| ListPromptsRequest::with_param(page).into()).await,
            None => Ok(Vec::new()),
        };
        let prompts = prompts.into_iter().flatten().filter_map(|item| serde_json::from_value(item).ok()).collect();

        let mut tools = BTreeMap::new();
        let mut skipped = Vec::new();
        for item in &listed {
            match RemoteTool::listed(server, item) {
                Ok(tool) => drop(tools.entry(tool.alias.clone()).or_insert(tool)),
                Err(reason) => {
                    skipped.push(tr!(
                        "the tool %{item} (%{reason})",
                        item = one_line(item["name"].as_str().unwrap_or("?"), 80),
                        reason
                    ));
                }
            }
        }
        for tool in offered.resources.iter().flat_map(|_| RemoteTool::for_resources(server)) {
            tools.entry(tool.alias.clone()).or_insert(tool);
        }
        let instructions = head(connection.instructions().trim(), MAX_DESCRIPTION_CHARS).into();
        Ok(Self { tools: tools.into_values().map(Arc::new).collect(), prompts, skipped, instructions })
    }
}

impl RemoteTool {
    fn new(server: &str, name: &str, schema: Value, action: RemoteAction) -> Self {
        let alias = alias(server, name);
        let read_only = action != RemoteAction::Call;
        Self { server: server.into(), name: name.into(), alias, description: String::new(), schema, read_only, action }
    }

    fn listed(server: &str, item: &Value) -> Result<Self, UnusableTool> {
        let name = item["name"].as_str().filter(|name| !name.is_empty()).ok_or(UnusableTool::NoName)?;
        let mut tool = Self::new(server, name, schema::checked(&item["inputSchema"])?, RemoteAction::Call);
        let description = item["description"].as_str().or(item["title"].as_str()).unwrap_or_default();
        tool.description = head(description.trim(), MAX_DESCRIPTION_CHARS).into();
        if !tool.alias.ends_with(name) {
            tool.description = format!("{}: {}", one_line(name, 200), tool.description);
        }
        tool.read_only = item["annotations"]["readOnlyHint"] == true;
        Ok(tool)
    }

    fn for_resources(server: &str) -> [Self; 2] {
        let by_uri = json!({"type": "object", "properties": {"uri": {"type": "string"}}, "required": ["uri"]});
        [
            Self::new(
                server,
                "list_resources",
                json!({"type": "object", "properties": {}}),
                RemoteAction::ListResources,
            ),
            Self::new(server, "read_resource", by_uri, RemoteAction::ReadResource),
        ]
    }
}

/// `mcp__SERVER__TOOL`. One that had to be changed ends in a hash of the real names, so it depends on
/// no other tool, and a saved rule keeps its meaning.
fn alias(server: &str, tool: &str) -> String {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let plain = format!("mcp__{server}__{tool}");
    let is_ambiguous = server.contains("__") || server.ends_with('_');
    if plain.len() <= MAX_NAME_CHARS && plain.chars().all(is_safe) && !is_ambiguous {
        return plain;
    }
    let safe = |name: &str, separators: &[char]| {
        let words = name.split(|c| !is_safe(c) || separators.contains(&c)).filter(|word| !word.is_empty());
        words.collect::<Vec<_>>().join("_")
    };
    let start = format!("mcp__{}__{}", head(&safe(server, &['_']), SERVER_CHARS), safe(tool, &[]));
    let hash = content_hash(json!([server, tool]).to_string().as_bytes());
    let start = head(&start, MAX_NAME_CHARS - HASH_CHARS - 1);
    format!("{start}{}{}", if start.ends_with('_') { "" } else { "_" }, head(&hash, HASH_CHARS))
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn aliases_are_valid_and_never_shared() {
        let valid = regex::Regex::new("^mcp__[A-Za-z0-9_-]{1,59}$").unwrap();
        let mut random = fastrand::Rng::with_seed(45);
        let mut seen = HashMap::new();
        let parts = ["a", "_", "__", ".", "查", "询", " ", "-", "a_very_long_part_of_a_name"];
        for _ in 0..3000 {
            let mut name = || (0..random.usize(1..5)).map(|_| parts[random.usize(..parts.len())]).collect::<String>();
            let names = (name(), name());
            let alias = alias(&names.0, &names.1);
            assert!(valid.is_match(&alias), "{alias}");
            assert_eq!(seen.entry(alias).or_insert(names.clone()), &names);
        }
        assert_eq!(alias("git-hub", "list_issues"), "mcp__git-hub__list_issues");
    }
}
