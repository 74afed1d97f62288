//! Recorded and live cases, run through the real engine, and bad cases that become new ones.

mod badcase;
mod case;
mod driver;
mod judge;
mod outcome;
mod runs;
mod scratch;
mod script;
mod search;
mod stored;
mod suite;
mod turn;

use crate::commands::{CommandError, Context};
use crate::protocol::Report;

// The subcommands for evaluation: `paicli eval` and `paicli badcase`.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Run the golden cases, with recorded replies or with the configured model
    Eval(suite::Options),
    /// Label conversations that went wrong, and turn them into cases
    #[command(subcommand)]
    Badcase(badcase::Command),
}

impl Command {
    /// Performs the subcommand. If a case fails, that is in the report and is not an error.
    pub async fn run(self, cx: &Context<'_>) -> Result<Report, CommandError> {
        match self {
            Self::Eval(options) => suite::run(options, cx).await,
            Self::Badcase(command) => command.run(cx.project),
        }
    }
}
