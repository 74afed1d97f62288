//! Choosing how a task is worked on.

use std::sync::Arc;

use super::CommandError;
use super::Effect;
use crate::agent::Session;

#[derive(Debug, clap::Subcommand)]
pub enum Slash {}

impl Slash {
    pub async fn run(self, _session: &Arc<Session>) -> Result<Effect, CommandError> {
        match self {}
    }
}
