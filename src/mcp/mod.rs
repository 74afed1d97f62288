//! Connections to MCP servers.

use std::sync::Arc;

use crate::config::Config;

pub struct Mcp {
    config: Arc<Config>,
}

impl Mcp {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config }
    }
}
