//! Listing, showing and exporting conversations.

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
