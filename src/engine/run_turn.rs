//! One turn, from the user's words to its summary.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::agent::Agent;
use super::attempts::Attempts;
use super::react::Stop;
use super::session::Session;
use super::turn::{Turn, TurnError};
use super::until::{Ending, changed_tests};
use super::{attachments, stages};
use crate::i18n::{Message, for_user, message, tr};
use crate::ledger::{Body, LedgerError, Topic};
use crate::prompt::template;
use crate::protocol::{
    ChangedFile, EventKind, Evidence, Level, Mode, Spend, Status, Submission, TurnSummary, UntilReport,
};
use crate::text::head;

/// How much of a prompt names its turn in lists and replays.
const TITLE_CHARS: usize = 4000;

/// Works on the user's words, which the main agent has already recorded, and returns the answer.
pub type Strategy = for<'a> fn(&'a Agent, Mode, &'a str) -> BoxFuture<'a, Result<Message, Stop>>;

/// What a turn is asked to do. Each attempt starts from it.
struct Task {
    submission: Submission,
    mode: Mode,
    strategy: Option<Strategy>,
    /// The command of `--until`.
    check: Option<String>,
}

/// The steps of all attempts, and the files that the last one changed.
#[derive(Default)]
struct Totals {
    steps: u32,
    changed_files: Vec<ChangedFile>,
    /// Of the attempts that were discarded.
    earlier_spend: Spend,
}

/// Runs a whole turn, and tells the client how it ended. Without a `strategy`, the main agent runs the loop.
pub async fn run_turn(
    session: &Arc<Session>,
    submission: Submission,
    strategy: Option<Strategy>,
    cancel: CancellationToken,
) -> TurnSummary {
    let started = Instant::now();
    let config = &session.project.config;
    let ledger = session.ledger();
    let client = &session.client;
    let mode = submission.mode.unwrap_or(session.controls.mode());
    let check = session.controls.until.lock().clone();
    let allowed_attempts = if check.is_some() { config.flags.attempts.unwrap_or(1) } else { 1 };
    let task = Task { submission, mode, strategy, check };
    let mut attempts = Attempts::start(session, allowed_attempts).await;
    let mut totals = Totals::default();
    let answer = run_attempts(session, &task, &mut attempts, &mut totals, cancel).await;
    session.controls.policy.set_grants(Vec::new());
    stages::hooks::watch_for_idleness(session);
    let Totals { steps, changed_files, earlier_spend: mut spend } = totals;
    let (mut status, result) = match answer {
        Ok(answer) => (Status::Completed, answer),
        Err(Stop::Interrupted) => (Status::Interrupted, message!("Interrupted.")),
        Err(Stop::Limit(report)) => (Status::Limit, Message::join([report, files_changed(&changed_files)], "\n")),
        Err(Stop::Error(error)) => (Status::Failed, Message::of(error)),
    };
    let until = task.check.map(|check| report_check(session, &check, status, &attempts, &changed_files));
    let mut result = result.map(|text| session.project.secrets.mask(text).into());
    let end = Body::TurnEnded { status, result: result.to_string(), changed_files: changed_files.clone() };
    if let Err(error) = record_end(session, end)
        && status != Status::Failed
    {
        status = Status::Failed;
        result = Message::join([result, Message::of(error)], "\n");
    }
    if status == Status::Failed {
        session.inbox.clear();
    }
    tracing::info!(turn = ledger.tally().turn, ?status, steps, "turn ended");
    spend.add(&ledger.tally().this_turn);
    let summary = TurnSummary {
        status,
        result: for_user(result),
        steps,
        changed_files,
        evidence: Evidence { until, ..ledger.turn_work().evidence },
        spend,
        duration_ms: started.elapsed().as_millis() as u64,
    };
    client.emit(EventKind::TurnEnded(summary.clone()));
    summary
}

/// Works on the task until an attempt succeeds or none is left, and returns the answer.
async fn run_attempts(
    session: &Arc<Session>,
    task: &Task,
    attempts: &mut Attempts,
    totals: &mut Totals,
    cancel: CancellationToken,
) -> Result<Message, Stop> {
    let ledger = session.ledger();
    let client = &session.client;
    let text = &task.submission.text;
    let mut earlier: Option<Arc<Turn>> = None;
    loop {
        let recorded =
            session.main.record(Body::TurnStarted { mode: task.mode, prompt: head(text, TITLE_CHARS).into() });
        let number = ledger.tally().turn;
        if earlier.is_none() {
            client.emit(EventKind::TurnStarted { turn: number, prompt: text.clone(), mode: task.mode });
        }
        recorded?;
        let snapshot = session.project.snapshots.begin_turn(
            ledger.id(),
            number,
            &session.project.secrets.mask(text),
            session.controls.shell.job_source(),
            client.clone(),
        );
        let turn = Turn::new(snapshot, session.project.config.flags.max_steps, cancel.clone());
        if let Some(earlier) = &earlier {
            turn.continue_from(earlier);
        }
        let ending = work(session, &turn, task, attempts).await;
        stages::hooks::finish_turn(session, &turn).await;
        totals.steps = turn.steps();
        totals.changed_files = turn.state.snapshot.finish().await;
        let failed = match ending? {
            Ending::Answered(answer) => return Ok(answer),
            Ending::CheckFailed(failed) => failed,
        };
        let give_up = |opening: Message| Err(TurnError::Other(Message::join([opening, failed.report()], "")).into());
        if !attempts.has_more() || !failed.may_retry {
            return match attempts.number() {
                1 => give_up(Message::default()),
                all => {
                    give_up(message!("None of the %{all} attempts passed, and the last one's changes are left. ", all))
                }
            };
        }
        if cancel.is_cancelled() {
            return Err(Stop::Interrupted);
        }
        if !turn.has_steps_left() {
            return Err(Stop::Limit(message!(
                "No step is left for another attempt (--max-steps). %{report}",
                report = failed.report()
            )));
        }
        if let Err(obstacle) = attempts.roll_back().await {
            let number = attempts.number();
            return give_up(message!(
                "The attempts end, and attempt %{number} is left as it is, because %{obstacle}. ",
                number,
                obstacle
            ));
        }
        let changed_files = std::mem::take(&mut totals.changed_files);
        let end = Body::TurnEnded {
            status: Status::Failed,
            result: failed.report().to_string(),
            changed_files: changed_files.clone(),
        };
        session.main.record(end)?;
        attempts.discard(&failed, &changed_files).await?;
        totals.earlier_spend.add(&ledger.tally().this_turn);
        earlier = Some(turn);
    }
}

/// Tells the user what they should know before they trust the check's verdict.
fn report_check(
    session: &Session,
    check: &str,
    status: Status,
    attempts: &Attempts,
    changed: &[ChangedFile],
) -> UntilReport {
    let changed_tests = changed_tests(check, changed);
    if !changed_tests.is_empty() {
        let warning = tr!(
            "This turn changed test files, so look them over: %{changed_tests}.",
            changed_tests = changed_tests.join(", ")
        );
        session.client.notice(Level::Warning, warning);
    }
    if let Some(recovery_hint) = attempts.recovery_hint() {
        session.client.notice(Level::Info, recovery_hint);
    }
    UntilReport {
        command: session.project.secrets.mask(check).into(),
        passed: status == Status::Completed,
        attempts: attempts.number(),
        discarded: attempts.discarded.clone(),
        changed_tests,
    }
}

/// A sentence that names the files.
pub fn files_changed(files: &[ChangedFile]) -> Message {
    if files.is_empty() {
        return message!("Files changed: none.");
    }
    message!("Files changed: %{paths}.", paths = Message::list(files.iter().map(|file| &file.path)))
}

fn record_end(session: &Session, end: Body) -> Result<(), LedgerError> {
    if let Body::TurnEnded { status: Status::Interrupted, .. } = end {
        let note = session.project.prompts.render(template!("notes/interrupted"), &[]);
        session.main.record(Body::note(Topic::Interruption, note))?;
    }
    session.main.record(end)
}

async fn work(session: &Arc<Session>, turn: &Arc<Turn>, task: &Task, attempts: &Attempts) -> Result<Ending, Stop> {
    let submission = task.submission.clone();
    super::outage::return_to_chosen_model(session).await;
    let mut agent = Agent::main(session, turn).map_err(|error| Stop::Error(error.into()))?;
    let mut attached = attachments::collect(&submission.text, agent.call_context().await).await?;
    attached.images.extend(attachments::fit_images(submission.images, agent.call_context().await).await?);
    let text = match submission.piped {
        Some(piped) if submission.text.is_empty() => piped,
        Some(piped) => format!("{}\n\n{piped}", submission.text),
        None => submission.text,
    };
    let from_hooks = agent.screen_prompt(&text).await.map_err(TurnError::Other)?;
    turn.cancel.run_until_cancelled(stages::turn_starting(&agent, &text)).await.transpose()?;
    stages::load_named(&mut agent, &text).await?;
    if let Some(note) = from_hooks {
        session.main.record(note)?;
    }
    for note in attached.notes.into_iter().chain(submission.context.map(|text| Body::note(Topic::Attachment, text))) {
        session.main.record(note)?;
    }
    if let Some(check) = &task.check {
        // The check runs anyway, so the model needs no reminder to run one.
        turn.reminded_of_checks.store(true, Ordering::Relaxed);
        agent.note(Topic::Reminder, template!("notes/until"), &[("command", check)])?;
    }
    if let Some(schema) = &session.project.config.flags.output_schema {
        agent.note(Topic::Reminder, template!("notes/answer_schema"), &[("schema", &schema.to_string())])?;
    }
    attempts.introduce()?;
    session.main.record(Body::User { text: text.clone(), images: attached.images })?;
    attempts.repeat_steering(turn)?;
    let answer = match task.strategy {
        Some(strategy) => strategy(&agent, task.mode, &text).await,
        None => agent.run().await.map(Message::from),
    };
    match &task.check {
        Some(check) => agent.work_until(check, task.mode, answer).await,
        None => agent.fit_answer(answer?).await.map(Ending::Answered),
    }
}
