//! Recorded and live cases, run through the real engine, and bad cases that become new ones.

use crate::agent::commands::{CommandError, Context};
use crate::protocol::Report;

#[derive(Debug, clap::Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self, _cx: &Context<'_>) -> Result<Report, CommandError> {
        match self {}
    }
}
