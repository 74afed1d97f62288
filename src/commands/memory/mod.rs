//! Commands for the context and for remembered facts.

mod clear;
mod context;
mod facts;

use std::sync::Arc;

use facts::MemoryAction;
pub use facts::offer_verification;

use super::{CommandError, Context, Effect};
use crate::engine::Session;
use crate::i18n::for_user;
use crate::memory::FactError;
use crate::prompt::template;
use crate::protocol::{Mode, Op, Report, Submission};

// The `memory` command.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List, search, add and check remembered facts
    Memory {
        #[command(subcommand)]
        action: Option<MemoryAction>,
        /// Print one JSON array
        #[arg(long, global = true)]
        json: bool,
    },
}

// The slash commands for the context, and `/save` and `/init`.
#[derive(Debug, clap::Subcommand)]
pub enum Slash {
    /// Summarise all but the last three turns
    Compact {
        /// Check that the goal is the same before and after
        #[arg(long)]
        verify: bool,
        /// What the summary should focus on
        text: Vec<String>,
    },
    /// Show what fills the model's window
    Context {
        /// List each entry too
        #[arg(long)]
        entries: bool,
        /// Print the entries as one JSON array
        #[arg(long)]
        json: bool,
    },
    /// Remember a fact
    Save {
        /// For every project, not only this one
        #[arg(long)]
        global: bool,
        /// Save it although it looks like a secret
        #[arg(long)]
        force: bool,
        #[arg(required = true, value_name = "FACT")]
        text: Vec<String>,
    },
    /// Write a PAI.md from the project
    Init,
}

impl Command {
    /// Runs the action. With none, it lists the facts that are visible here.
    pub async fn run(self, cx: &Context<'_>) -> Result<Report, CommandError> {
        let Self::Memory { action, json } = self;
        super::habits::mention_python_memory(cx.project, cx.client);
        action.unwrap_or(MemoryAction::List { all: false }).run(json, cx).await
    }
}

impl Slash {
    /// Returns the command's report, or for `/init` the request for a turn.
    pub async fn run(self, session: &Arc<Session>) -> Result<Effect, CommandError> {
        let report = match self {
            Self::Compact { verify, text } => context::compact(session, &text.join(" "), verify).await?,
            Self::Context { entries, json } => context::show(session, entries, json).await?,
            Self::Save { global, force, text } => {
                let cx = Context::of(session);
                MemoryAction::Add { fact: text, global, force, file: Vec::new() }.run(false, &cx).await?
            }
            Self::Init => {
                let context = Some(session.project.prompts.render(template!("memory/init"), &[]));
                return Ok(Effect::Request(Op::Submit(Submission {
                    context,
                    mode: Some(Mode::React),
                    ..Submission::new("/init")
                })));
            }
        };
        Ok(Effect::Report(report))
    }
}

impl From<FactError> for CommandError {
    fn from(error: FactError) -> Self {
        match error {
            FactError::Empty | FactError::TooLarge => Self::Usage(for_user(&error)),
            _ => Self::new(error),
        }
    }
}
