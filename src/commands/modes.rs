//! Choosing how a task is worked on.

use std::sync::Arc;

use super::{CommandError, Effect};
use crate::engine::Session;
use crate::i18n::tr;
use crate::protocol::{Mode, Op, Report, Submission};

#[derive(Debug, clap::Subcommand)]
pub enum Slash {
    /// Show or set how tasks are worked on: react, plan or team
    Mode {
        #[arg(ignore_case = true)]
        mode: Option<Mode>,
    },
    /// Plan a task, then run it; alone, switch to plan mode
    Plan { text: Option<String> },
    /// Give a task to a planner, two workers and a reviewer; alone, switch to team mode
    Team { text: Option<String> },
    /// Make each turn go on until this command passes; `off` ends that
    Until { text: Option<String> },
}

impl Slash {
    pub async fn run(self, session: &Arc<Session>) -> Result<Effect, CommandError> {
        let (mode, task) = match self {
            Self::Mode { mode } => (mode.unwrap_or(session.controls.mode()), None),
            Self::Plan { text } => (Mode::Plan, text),
            Self::Team { text } => (Mode::Team, text),
            Self::Until { text } => return Ok(Effect::Report(set_check(session, text))),
        };
        if let Some(task) = task {
            return Ok(Effect::Request(Op::Submit(Submission { mode: Some(mode), ..Submission::new(task) })));
        }
        Ok(Effect::Request(Op::SetMode(mode)))
    }
}

fn set_check(session: &Session, command: Option<String>) -> Report {
    let mut check = session.controls.until.lock();
    match command.as_deref().map(str::trim) {
        Some(word) if word.eq_ignore_ascii_case("off") => *check = None,
        Some(command) => *check = Some(command.into()),
        None => {}
    }
    Report::text(match &*check {
        Some(command) => tr!("Each turn now goes on until `%{command}` passes. /until off ends that.", command),
        None => tr!("No check is set. After /until COMMAND, each turn goes on until COMMAND passes.").into(),
    })
}

/// Sets how the conversation's tasks are worked on, and says what that means.
pub fn set_mode(session: &Session, mode: Mode) -> Report {
    session.controls.set_mode(mode);
    let meaning = match mode {
        Mode::React => tr!("One agent works step by step. /mode plan and /mode team plan first."),
        Mode::Plan => tr!("Each task is planned first, and runs once you agree. /mode react goes back."),
        Mode::Team => {
            tr!("Each task is planned, done by two workers and checked by a reviewer. /mode react goes back.")
        }
    };
    Report::text(tr!("Mode: %{mode}. %{meaning}", mode, meaning))
}
