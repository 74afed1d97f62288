//! The `safety` settings: rules, protected paths and the sandbox.

use schemars::JsonSchema;
use serde::Deserialize;

/// These only tighten the guards.
pub const HARMLESS: &[&str] = &["safety.deny", "safety.denyExternal", "safety.protect"];

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Safety {
    /// Leading words of commands that run without asking.
    pub allow: Vec<String>,
    /// Leading words of commands that never run.
    pub deny: Vec<String>,
    /// Hosts and MCP tools that are used without asking. `*` stands for any text.
    pub allow_external: Vec<String>,
    /// Hosts and MCP tools that are never used.
    pub deny_external: Vec<String>,
    /// Globs of paths that change only with the user's explicit yes.
    pub protect: Vec<String>,
    /// Folders outside the workspace that may be read.
    pub readable: Vec<String>,
    /// More folders that a sandboxed command may write to.
    pub writable: Vec<String>,
    /// `false` cuts sandboxed commands off from the network.
    pub network: Option<bool>,
}
