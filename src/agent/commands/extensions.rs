//! Commands for skills, MCP servers and the browser.

use std::sync::Arc;

use super::CommandError;
use super::Context;
use super::Effect;
use crate::agent::Session;
use crate::protocol::Report;

#[derive(Debug, clap::Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self, _cx: &Context<'_>) -> Result<Report, CommandError> {
        match self {}
    }
}

#[derive(Debug, clap::Subcommand)]
pub enum Slash {}

impl Slash {
    pub async fn run(self, _session: &Arc<Session>) -> Result<Effect, CommandError> {
        match self {}
    }
}

/// The slash commands that skills and MCP prompts add.
pub fn added_commands(_services: &crate::tools::Services) -> Vec<crate::protocol::CommandInfo> {
    Vec::new()
}

/// `None` if no skill or prompt has this name.
pub async fn run_added(_name: &str, _arguments: &str, _session: &Arc<Session>) -> Option<Result<Effect, CommandError>> {
    None
}
