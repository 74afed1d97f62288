//! Subcommands and slash commands. Each group has `Command`s, which work as both, and `Slash`es,
//! which need an open conversation.

mod code;
mod conversation;
mod extensions;
mod memory;
mod models;
mod modes;
mod safety;
mod sessions;
mod shell;
mod slash;
mod undo;

use std::sync::Arc;

pub use shell::run_user_command;
pub use slash::{list, run_slash};

use super::{Resume, Session, TurnError};
use crate::config::ConfigError;
use crate::ledger::LedgerError;
use crate::protocol::{Client, Report, Submission};
use crate::tools::Services;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Undo(undo::Command),
    #[command(flatten)]
    Sessions(sessions::Command),
    #[command(flatten)]
    Conversation(conversation::Command),
    #[command(flatten)]
    Models(models::Command),
    #[command(flatten)]
    Safety(safety::Command),
    #[command(flatten)]
    Memory(memory::Command),
    #[command(flatten)]
    Code(code::Command),
    #[command(flatten)]
    Extensions(extensions::Command),
}

pub struct Context<'a> {
    pub services: &'a Arc<Services>,
    /// For progress, notices and, in a conversation, questions.
    pub client: &'a Client,
    /// `None` for a subcommand.
    pub session: Option<&'a Arc<Session>>,
}

impl<'a> Context<'a> {
    fn of(session: &'a Arc<Session>) -> Self {
        Self { services: &session.services, client: &session.client, session: Some(session) }
    }
}

/// What the engine does after a slash command.
pub enum Effect {
    None,
    Report(Report),
    Submit(Submission),
    Open(Resume),
    Exit,
}

#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    /// Exit code 2.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// Exit code 2.
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error(transparent)]
    Turn(#[from] TurnError),
    #[error("{0}")]
    Failed(String),
}

impl CommandError {
    pub fn new(message: impl Into<String>) -> Self {
        Self::Failed(message.into())
    }
}

impl Command {
    /// Esc drops the future at any await, so do what must not stop halfway without one.
    pub async fn run(self, cx: &Context<'_>) -> Result<Report, CommandError> {
        match self {
            Self::Undo(command) => command.run(cx).await,
            Self::Sessions(command) => command.run(cx).await,
            Self::Conversation(command) => command.run(cx).await,
            Self::Models(command) => command.run(cx).await,
            Self::Safety(command) => command.run(cx).await,
            Self::Memory(command) => command.run(cx).await,
            Self::Code(command) => command.run(cx).await,
            Self::Extensions(command) => command.run(cx).await,
        }
    }
}
