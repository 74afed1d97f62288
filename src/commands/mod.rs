//! Subcommands and slash commands. Each group has `Command`s, which work as both, and `Slash`es,
//! which need an open conversation.

pub mod attempt;
mod code;
mod conversation;
mod copy;
pub mod demo;
mod extensions;
pub mod grammar;
mod habits;
mod help;
mod jobs;
mod memory;
mod models;
mod modes;
pub mod onboarding;
mod safety;
mod sessions;
mod shell;
mod slash;
mod spellings;
mod transcript;
mod undo;

use std::sync::Arc;

pub use memory::offer_verification;
pub use models::set_model;
pub use modes::set_mode;
pub use safety::set_approval;
pub use sessions::{choose_conversation, offer_fork};
pub use shell::run_user_command;
pub use slash::{list, order_of, run_slash};
pub use spellings::{chinese_names, read_input, read_typed_line, standard_spelling};
use tokio_util::sync::CancellationToken;

use crate::config::ConfigError;
use crate::engine::Project;
use crate::engine::{Controls, Session, TurnError};
use crate::i18n::{for_user, tr};
use crate::ledger::LedgerError;
use crate::protocol::{Client, Op, Report};

// The commands that work both as subcommands and as slash commands.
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

/// What a command works with, as a subcommand or inside a conversation.
pub struct Context<'a> {
    pub project: &'a Arc<Project>,
    pub controls: &'a Controls,
    /// For progress, notices and, in a conversation, questions.
    pub client: &'a Client,
    /// `None` for a subcommand.
    pub session: Option<&'a Arc<Session>>,
}

impl<'a> Context<'a> {
    fn of(session: &'a Arc<Session>) -> Self {
        Self { project: &session.project, controls: &session.controls, client: &session.client, session: Some(session) }
    }
}

/// What the engine does after a slash command.
pub enum Effect {
    None,
    Report(Report),
    /// The command stands for this typed request.
    Request(Op),
}

/// Why a command failed. A subcommand exits with 1, unless the variant says otherwise.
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
    /// The user closed the list of conversations, which is a failure only if none is open yet.
    #[error("{}", tr!("No conversation was chosen."))]
    NothingChosen,
    #[error("{0}")]
    Failed(String),
}

impl CommandError {
    /// A `Failed` error with this message, in the user's language.
    pub fn new(message: impl std::fmt::Display) -> Self {
        Self::Failed(for_user(message))
    }
}

impl Command {
    /// Runs the command, and returns what it prints. In a conversation, Esc drops the future at any await. Only undo
    /// and redo run to their end.
    pub async fn run(self, cx: &Context<'_>) -> Result<Report, CommandError> {
        match self {
            Self::Undo(command) => command.run(cx, &CancellationToken::new()).await,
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
