//! Searching code.

use super::CommandError;
use super::Context;
use crate::protocol::Report;

#[derive(Debug, clap::Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self, _cx: &Context<'_>) -> Result<Report, CommandError> {
        match self {}
    }
}
