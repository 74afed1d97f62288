//! Choosing how a task is worked on.

use std::sync::Arc;

use clap::ValueEnum;
use clap::builder::PossibleValue;

use super::{CommandError, Effect};
use crate::engine::Session;
use crate::i18n::tr;
use crate::protocol::{ApprovalMode, Mode, Op, Report, Submission};
use crate::text::input_method::to_half_width;

// The slash commands `/mode`, `/plan`, `/team` and `/until`.
#[derive(Debug, clap::Subcommand)]
pub enum Slash {
    /// Show or set how tasks are worked on: react, plan or team
    Mode {
        #[arg(ignore_case = true)]
        mode: Option<ModeName>,
    },
    /// Plan a task, then run it; alone, switch to plan mode
    Plan { text: Option<String> },
    /// Give a task to a planner, two workers and a reviewer; alone, switch to team mode
    Team { text: Option<String> },
    /// Make each turn continue until this command passes; `off` ends that
    Until { text: Option<String> },
}

/// What `/mode` takes. In the Java PaiCLI, it sets the approval mode too.
#[derive(Clone, Copy, Debug)]
pub enum ModeName {
    Work(Mode),
    Approval(ApprovalMode),
}

impl ValueEnum for ModeName {
    fn value_variants<'a>() -> &'a [Self] {
        &[
            Self::Work(Mode::React),
            Self::Work(Mode::Plan),
            Self::Work(Mode::Team),
            Self::Approval(ApprovalMode::ReadOnly),
            Self::Approval(ApprovalMode::Ask),
            Self::Approval(ApprovalMode::Edits),
            Self::Approval(ApprovalMode::Sandboxed),
            Self::Approval(ApprovalMode::Auto),
        ]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Work(mode) => mode.to_possible_value(),
            Self::Approval(mode) => Some(mode.to_possible_value()?.hide(true)),
        }
    }
}

impl Slash {
    /// Returns the request that sets a mode, or that runs one task in it. `/until` sets its check at once.
    pub async fn run(self, session: &Arc<Session>) -> Result<Effect, CommandError> {
        let (mode, task) = match self {
            Self::Mode { mode: None } => (session.controls.mode(), None),
            Self::Mode { mode: Some(ModeName::Work(mode)) } => (mode, None),
            // The Java PaiCLI's `auto` still asks about some calls, so the habit must not switch approvals off.
            Self::Mode { mode: Some(ModeName::Approval(ApprovalMode::Auto)) } => {
                return Ok(Effect::Report(Report::text(tr!(
                    "Nothing has changed: here, auto is an approval mode. /approval auto runs everything without \
                     asking. /approval sandboxed asks only about what can't be undone. /mode react leaves plan mode."
                ))));
            }
            Self::Mode { mode: Some(ModeName::Approval(mode)) } => return Ok(Effect::Request(Op::SetApproval(mode))),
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
        Some(word) if to_half_width(word).eq_ignore_ascii_case("off") => *check = None,
        Some(command) => *check = Some(command.into()),
        None => {}
    }
    Report::text(match &*check {
        Some(command) => tr!("Each turn now continues until `%{command}` passes. /until off ends that.", command),
        None => tr!("No check is set. After /until COMMAND, each turn continues until COMMAND passes.").into(),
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
