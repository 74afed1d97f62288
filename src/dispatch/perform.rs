//! Performing one request that has waited its turn.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::Dispatcher;
use crate::commands::{self, CommandError, Effect};
use crate::engine::{Session, run_turn};
use crate::i18n::tr;
use crate::ledger::LedgerError;
use crate::plan;
use crate::protocol::{EventKind, Level, Op, OpResult, Status, Submission};
use crate::text::input_method::SLASHES;

impl Dispatcher {
    /// Performs one request to its end. A slash command may stand for a typed request, which is then performed in its
    /// place.
    pub(super) async fn perform(
        &self,
        mut op: Op,
        session: &mut Arc<Session>,
        cancel: &CancellationToken,
    ) -> Result<OpResult, CommandError> {
        if let Op::Submit(submission) = &op
            && let Some(line) = self.command_meant_by(submission, session)
        {
            op = Op::Command(line);
        }
        loop {
            let effect = match op {
                Op::Submit(submission) => return Ok(submit(session, submission, cancel).await),
                Op::Steer(text) => Effect::Request(Op::Submit(Submission::new(text))),
                Op::Command(line) => commands::run_slash(&line, session, cancel).await?,
                Op::Shell(command) => commands::run_user_command(&command, session, cancel).await?,
                Op::SetMode(mode) => Effect::Report(commands::set_mode(session, mode)),
                Op::SetModel { model, save } => Effect::Report(commands::set_model(session, &model, save).await?),
                Op::SetApproval(mode) => Effect::Report(commands::set_approval(session, mode)),
                Op::Open(resume) => {
                    let opening = self.open(session.project.clone(), session.controls.clone(), resume);
                    match self.closing.run_until_cancelled(opening).await {
                        Some(Err(CommandError::Ledger(LedgerError::InUse(id)))) if id == *session.ledger().id() => {
                            self.client.notice(Level::Info, tr!("You are in that conversation already."));
                        }
                        Some(Err(CommandError::NothingChosen)) => return Ok(OpResult::Cancelled),
                        Some(opened) => *session = opened?,
                        None => {}
                    }
                    Effect::None
                }
                Op::Shutdown => {
                    self.closing.cancel();
                    Effect::None
                }
                Op::Answer { .. } | Op::Withdraw(_) | Op::Interrupt | Op::Background | Op::WarmUp => Effect::None,
            };
            match effect {
                Effect::Request(next) => op = next,
                Effect::None if cancel.is_cancelled() => return Ok(OpResult::Cancelled),
                Effect::None => return Ok(OpResult::Done),
                Effect::Report(report) => {
                    let result = if report.failed {
                        OpResult::Failed { message: tr!("See its report.").into() }
                    } else {
                        OpResult::Done
                    };
                    self.client.emit(EventKind::Report(report));
                    return Ok(result);
                }
            }
        }
    }

    /// The command of a skill or a file that a task names after an input method's slash. Only a front end with a user
    /// is told of such commands, and so finds them itself.
    fn command_meant_by(&self, submission: &Submission, session: &Session) -> Option<String> {
        // A front end that sends `/health is down` as a task means it as one.
        let has_other_slash = submission.text.trim_start().starts_with(|c: char| !c.is_ascii() && SLASHES.contains(&c));
        if self.client.is_interactive() || submission.mode.is_some() || !has_other_slash {
            return None;
        }
        let Op::Command(line) = commands::read_input(&submission.text, &commands::list(&session.project)) else {
            return None;
        };
        Some(match &submission.piped {
            Some(piped) => format!("{line}\n\n{piped}"),
            None => line,
        })
    }
}

async fn submit(session: &Arc<Session>, submission: Submission, cancel: &CancellationToken) -> OpResult {
    let strategy = plan::strategy(session, submission.mode.unwrap_or(session.controls.mode()));
    let summary = run_turn(session, submission, strategy, cancel.clone()).await;
    if summary.status == Status::Completed {
        cancel.run_until_cancelled(commands::offer_verification(session, !summary.changed_files.is_empty())).await;
    }
    match summary.status {
        Status::Completed => OpResult::Done,
        Status::Interrupted => OpResult::Cancelled,
        Status::Failed | Status::Limit => OpResult::Failed { message: summary.result },
    }
}
