//! The loop: ask the model, run its calls, and ask again.

use super::agent::Agent;
use super::repeats::{RepeatDetector, Repetition};
use super::request::Step;
use super::stages;
use super::turn::TurnError;
use crate::i18n::{Message, message, tr};
use crate::ledger::{LedgerError, Topic};
use crate::prompt::template;
use crate::protocol::Level;
use crate::tools::pipeline;

/// Why work ended before its answer.
#[derive(Debug)]
pub enum Stop {
    Interrupted,
    /// It ran out of steps or went in circles. The text says so, and what was done.
    Limit(Message),
    Error(TurnError),
}

impl From<TurnError> for Stop {
    fn from(error: TurnError) -> Self {
        Self::Error(error)
    }
}

impl From<LedgerError> for Stop {
    fn from(error: LedgerError) -> Self {
        Self::Error(error.into())
    }
}

/// The second chances that the model has had. Each kind of useless reply gets one.
#[derive(Default)]
struct Retries {
    after_empty_reply: bool,
    after_runaway: bool,
    after_call_in_text: bool,
}

impl Agent {
    /// Works until the model answers in words, and returns those.
    pub async fn run(&self) -> Result<String, Stop> {
        // The model may change on the way, when it runs out of quota.
        self.clone().run_steps().await
    }

    async fn run_steps(mut self) -> Result<String, Stop> {
        let mut repeats = RepeatDetector::default();
        let mut retries = Retries::default();
        let policy = self.session.controls.policy.clone();
        let mut approval = policy.mode();
        loop {
            if self.turn.cancel.is_cancelled() {
                return Err(Stop::Interrupted);
            }
            if !self.turn.take_step() {
                let why = message!("it reached the limit of %{steps} steps (--max-steps)", steps = self.turn.steps());
                return Err(Stop::Limit(repeats.report(&why)));
            }
            self.take_steering().await?;
            if approval != policy.mode() {
                approval = policy.mode();
                self.sync_layers().await?;
            }
            let step = self.request().await?.ok_or(Stop::Interrupted)?;
            if step.calls.is_empty() {
                if self.asks_again(&step, &mut retries)? || self.is_sent_back(&step.reply.text()).await? {
                    continue;
                }
                if step.reply.cut_off {
                    self.client
                        .notice(Level::Warning, tr!("The token limit cut this answer off. Ask the model to go on."));
                }
                return Ok(step.reply.text().into());
            }
            (retries.after_empty_reply, retries.after_runaway) = (false, false);
            let active_skills = self.conversation.active_skills();
            let finished = pipeline::run(step.calls, &step.tools, &self.call_context().await).await?;
            if !self.turn.cancel.is_cancelled() {
                stages::after_calls(&self, &finished, active_skills).await?;
            }
            if finished.iter().any(|call| call.ends_loop) {
                return Ok(step.reply.text().into());
            }
            match repeats.watch(&finished) {
                Repetition::None => {}
                Repetition::Remind => self.note(Topic::Reminder, template!("notes/repeating"), &[])?,
                Repetition::Stop => {
                    return Err(Stop::Limit(
                        repeats.report(&message!("the model kept repeating a call with the same result")),
                    ));
                }
            }
        }
    }

    /// Whether a reply with no calls is not yet the answer. If so, the model has been told why.
    fn asks_again(&self, step: &Step, retries: &mut Retries) -> Result<bool, TurnError> {
        if step.reply.ran_away {
            if std::mem::replace(&mut retries.after_runaway, true) {
                let message =
                    message!("The model kept repeating itself, twice. Reword the task, or switch with /model.");
                return Err(TurnError::Other(message));
            }
            let warning = tr!("The model kept repeating itself, so its reply was dropped. Trying once more.");
            self.client.notice(Level::Warning, warning);
            self.note(Topic::Reminder, template!("notes/ran_away"), &[])?;
            return Ok(true);
        }
        if step.reply.limit_was_raised {
            return Ok(true);
        }
        if step.reply.text().trim().is_empty() {
            if std::mem::replace(&mut retries.after_empty_reply, true) {
                let cause = if step.reply.cut_off {
                    message!("The token limit cut it off; the provider's maxOutputTokens in config.json raises it")
                } else {
                    message!("It sent nothing")
                };
                let message =
                    message!("The model gave no answer, twice. %{cause}. Try again, or switch with /model.", cause);
                return Err(TurnError::Other(message));
            }
            // Some servers drop a call to an unknown tool without a word, so the note names the real ones.
            let names: Vec<_> = step.tools.specs().iter().map(|spec| spec.name.as_str()).collect();
            self.note(Topic::Reminder, template!("notes/empty_reply"), &[("tools", &names.join(", "))])?;
            return Ok(true);
        }
        (retries.after_empty_reply, retries.after_runaway) = (false, false);
        if step.has_doubtful_call
            && self.turn.has_steps_left()
            && !std::mem::replace(&mut retries.after_call_in_text, true)
        {
            self.note(Topic::Reminder, template!("notes/call_in_text"), &[])?;
            return Ok(true);
        }
        Ok(self.conversation.actor().is_main() && self.remind_of_checks()?)
    }

    /// The reason, if `stop` is this role's own failure. What stops the whole turn is passed on.
    pub fn own_failure(&self, stop: Stop) -> Result<Message, Stop> {
        match stop {
            _ if self.turn.cancel.is_cancelled() => Err(Stop::Interrupted),
            Stop::Limit(report) if self.turn.has_steps_left() => Ok(report),
            Stop::Error(error @ (TurnError::Provider(_) | TurnError::Other(_))) => Ok(Message::of(error)),
            stop => Err(stop),
        }
    }
}
