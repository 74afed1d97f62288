//! `--until`: the model's answer counts only when the user's check passes.

use super::agent::Agent;
use super::react::Stop;
use super::turn::TurnError;
use crate::code::checks::is_test_path;
use crate::i18n::{Message, OtherLines, message, tr, translate_result};
use crate::ledger::Topic;
use crate::prompt::template;
use crate::protocol::{ChangedFile, Level, Mode, Outcome};
use crate::text::{head_and_tail, one_line};
use crate::tools::pipeline;
use crate::tools::shell::OwnCommand;

const MAX_FAILED_CHECKS: u32 = 5;
const MAX_OUTPUT_CHARS: usize = 6000;
const MAX_OUTPUT_CHARS_ON_SCREEN: usize = 600;

/// How work that nothing stopped has ended.
pub enum Ending {
    Answered(Message),
    CheckFailed(FailedAttempt),
}

/// An attempt that did not get the check to pass.
pub struct FailedAttempt {
    /// Why it ended, as a sentence.
    pub why: Message,
    /// What the check printed last.
    pub output: Message,
    /// False if the user has said no to the work itself.
    pub may_retry: bool,
}

impl FailedAttempt {
    /// The reason and the check's output, for the user.
    pub fn report(&self) -> Message {
        message!("%{why}\n%{output}", why = self.why, output = for_screen(&self.output))
    }
}

fn for_screen(output: &Message) -> Message {
    output.map(|text| head_and_tail(text, MAX_OUTPUT_CHARS_ON_SCREEN))
}

impl Agent {
    /// Runs `command` after each `answer`, and sends the model back to work while it fails.
    pub(super) async fn work_until(
        &self,
        command: &str,
        mode: Mode,
        mut answer: Result<Message, Stop>,
    ) -> Result<Ending, Stop> {
        let ledger = self.session.ledger();
        let tally = ledger.tally();
        // After a plan that was cancelled, the main agent must not do the work instead.
        let may_work = mode == Mode::React || tally.last_plan.contains_key(&tally.turn);
        let shown = one_line(&self.project().secrets.mask(command), 200);
        let mut changes_at_last_check = None;
        let mut failed_checks = 0;
        loop {
            // A model that goes in circles may have done the work before it began to.
            let (text, is_stuck) = match answer {
                Ok(text) => (text, false),
                Err(Stop::Limit(report)) if self.turn.has_steps_left() => (report, true),
                Err(Stop::Error(TurnError::Other(report))) => (report, true),
                Err(stop) => return Err(stop),
            };
            let is_unchanged = changes_at_last_check == Some(ledger.turn_work().changes);
            let failure = self.failure_of(command, &shown).await?;
            changes_at_last_check = Some(ledger.turn_work().changes);
            let Some(output) = failure else {
                let text = self.fit_answer(text).await?;
                if changes_at_last_check == Some(ledger.turn_work().changes) {
                    return Ok(Ending::Answered(text));
                }
                // The model changed files while it reworded its answer, so the pass no longer counts.
                answer = Ok(text);
                continue;
            };
            failed_checks += 1;
            let why = if is_stuck {
                message!("`%{shown}` fails, and the model got no further. %{text}", shown, text)
            } else if !may_work {
                message!("`%{shown}` fails, and no plan was run.", shown)
            } else if is_unchanged {
                message!("`%{shown}` failed twice in a row, with no change between the two.", shown)
            } else if failed_checks == MAX_FAILED_CHECKS {
                message!("`%{shown}` failed %{limit} times.", shown, limit = MAX_FAILED_CHECKS)
            } else {
                let on_screen = for_screen(&output);
                self.client.notice(
                    Level::Warning,
                    tr!("`%{shown}` failed, so the work goes on. %{on_screen}", shown, on_screen),
                );
                self.note(
                    Topic::Diagnostics,
                    template!("notes/until_failed"),
                    &[("command", command), ("output", output.english())],
                )?;
                answer = self.run().await.map(Message::from);
                continue;
            };
            return Ok(Ending::CheckFailed(FailedAttempt { why, output, may_retry: may_work }));
        }
    }

    /// Runs the check, and returns its output unless it passes.
    async fn failure_of(&self, command: &str, shown: &str) -> Result<Option<Message>, Stop> {
        let _progress = self.client.progress(tr!("Checking: %{shown}", shown));
        let cx = self.call_context().await;
        let limit = self.project().config.settings.code.check_limit();
        let call =
            OwnCommand { command, limit, setting: "code.checkSeconds" }.into_call(&self.session.controls.shell, &cx);
        let result =
            pipeline::run_own(call, "check", message!("the user gave it as the check of --until"), &cx).await?;
        let exit_code = result.command.and_then(|run| run.exit_code);
        if result.outcome == Outcome::Ok && exit_code == Some(0) {
            return Ok(None);
        }
        if self.turn.cancel.is_cancelled() {
            return Err(Stop::Interrupted);
        }
        let output = head_and_tail(result.text.trim_end(), MAX_OUTPUT_CHARS.min(cx.output_chars()));
        Ok(Some(Message::from_both(output.clone(), || translate_result(&output, OtherLines::Foreign).into())))
    }
}

/// The changed files that may have made `command` easier to pass: tests, and the files that it names.
pub fn changed_tests(command: &str, files: &[ChangedFile]) -> Vec<String> {
    let words = command.split(|c: char| c.is_whitespace() || ";&|<>()'\"".contains(c));
    let words: Vec<_> = words.map(|word| word.trim_start_matches("./")).collect();
    let is_script = |path: &str| words.contains(&path) && (words.first() == Some(&path) || path.ends_with(".sh"));
    files.iter().map(|file| file.path.clone()).filter(|path| is_test_path(path) || is_script(path)).collect()
}
