//! The `web` and `mcp` settings.

use std::num::NonZeroU32;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::seconds;

pub const HARMLESS: &[&str] = &["web.fetchSeconds", "mcp.startSeconds", "mcp.toolTokens"];

// The settings for fetching pages and searching the web.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Web {
    pub allow_private: AllowPrivate,
    fetch_seconds: Option<NonZeroU32>,
    pub search_provider: Option<String>,
    /// Replaces the search service's own address.
    pub search_url: Option<String>,
}

/// The private addresses that `web_fetch` may reach without asking.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "true, false or a list of hosts")]
pub enum AllowPrivate {
    All(bool),
    /// Each is `host` or `host:port`.
    Hosts(Vec<String>),
}

impl Default for AllowPrivate {
    fn default() -> Self {
        Self::All(false)
    }
}

impl Web {
    /// The time limit for one fetch or web search.
    pub fn fetch_time(&self) -> Duration {
        seconds(self.fetch_seconds, 30)
    }
}

// The settings that hold for all MCP servers.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Mcp {
    start_seconds: Option<NonZeroU32>,
    tool_tokens: Option<u64>,
    pub chrome_path: Option<String>,
}

impl Mcp {
    /// The time limit for a server to start. It is long, because a first `npx` run downloads its server.
    pub fn start_time(&self) -> Duration {
        seconds(self.start_seconds, 60)
    }

    /// What all MCP schemas together may cost before they are loaded on demand.
    pub fn tool_tokens(&self, context_window: u64) -> u64 {
        self.tool_tokens.unwrap_or((context_window / 10).min(10_000))
    }
}
