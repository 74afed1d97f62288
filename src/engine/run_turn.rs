//! One turn, from the user's words to its summary.

use std::sync::Arc;
use std::time::Instant;

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::agent::Agent;
use super::react::Stop;
use super::session::Session;
use super::turn::Turn;
use super::{attachments, stages};
use crate::ledger::{Body, LedgerError, Topic};
use crate::prompt::template;
use crate::protocol::{ChangedFile, EventKind, Mode, Status, Submission, TurnSummary};
use crate::text::head;

/// How much of a prompt names its turn in lists and replays.
const TITLE_CHARS: usize = 4000;

/// Works on the user's words, which the main agent has already recorded, and returns the answer.
pub type Strategy = for<'a> fn(&'a Agent, Mode, &'a str) -> BoxFuture<'a, Result<String, Stop>>;

/// Runs a whole turn, and tells the client how it ended. Without a `strategy`, the main agent runs the loop.
pub async fn run_turn(
    session: &Arc<Session>,
    submission: Submission,
    strategy: Option<Strategy>,
    cancel: CancellationToken,
) -> TurnSummary {
    let started = Instant::now();
    let (config, ledger, client) = (&session.project.config, session.ledger(), &session.client);
    let mode = submission.mode.unwrap_or(session.controls.mode());
    let recorded = session.main.record(Body::TurnStarted { mode, prompt: head(&submission.text, TITLE_CHARS).into() });
    let number = ledger.tally().turn;
    client.emit(EventKind::TurnStarted { turn: number, prompt: submission.text.clone(), mode });
    let (answer, steps, changed_files) = match recorded {
        Err(error) => (Err(error.into()), 0, Vec::new()),
        Ok(()) => {
            let prompt = config.secrets.mask(&submission.text);
            let jobs = session.controls.shell.job_source();
            let snapshot = session.project.snapshots.begin_turn(ledger.id(), number, &prompt, jobs, client.clone());
            let turn = Turn::new(snapshot, config.flags.max_steps, cancel);
            let answer = work(session, &turn, submission, mode, strategy).await;
            session.controls.policy.set_grants(Vec::new());
            stages::hooks::watch_for_idleness(session);
            (answer, turn.steps(), turn.state.snapshot.finish().await)
        }
    };
    let (mut status, result) = match answer {
        Ok(answer) => (Status::Completed, answer),
        Err(Stop::Interrupted) => (Status::Interrupted, "Interrupted.".into()),
        Err(Stop::Limit(report)) => (Status::Limit, format!("{report}\n{}", files_changed(&changed_files))),
        Err(Stop::Error(error)) => (Status::Failed, error.to_string()),
    };
    let mut result = config.secrets.mask(&result).into_owned();
    let end = Body::TurnEnded { status, result: result.clone(), changed_files: changed_files.clone() };
    if let Err(error) = record_end(session, end)
        && status != Status::Failed
    {
        status = Status::Failed;
        result = format!("{result}\n{error}");
    }
    if status == Status::Failed {
        session.inbox.clear();
    }
    tracing::info!(turn = number, ?status, steps, "turn ended");
    let summary = TurnSummary {
        status,
        result,
        steps,
        changed_files,
        evidence: ledger.turn_work().evidence,
        spend: ledger.tally().this_turn,
        duration_ms: started.elapsed().as_millis() as u64,
    };
    client.emit(EventKind::TurnEnded(summary.clone()));
    summary
}

/// A sentence that names the files.
pub fn files_changed(files: &[ChangedFile]) -> String {
    let paths: Vec<_> = files.iter().map(|file| file.path.as_str()).collect();
    format!("Files changed: {}.", if paths.is_empty() { "none".into() } else { paths.join(", ") })
}

fn record_end(session: &Session, end: Body) -> Result<(), LedgerError> {
    if let Body::TurnEnded { status: Status::Interrupted, .. } = end {
        let note = session.project.prompts.render(template!("notes/interrupted"), &[]);
        session.main.record(Body::note(Topic::Interruption, note))?;
    }
    session.main.record(end)
}

async fn work(
    session: &Arc<Session>,
    turn: &Arc<Turn>,
    submission: Submission,
    mode: Mode,
    strategy: Option<Strategy>,
) -> Result<String, Stop> {
    super::outage::return_to_chosen_model(session).await;
    let mut agent = Agent::main(session, turn).map_err(|error| Stop::Error(error.into()))?;
    let attached = attachments::collect(&submission.text, agent.call_context().await).await?;
    let text = match submission.piped {
        Some(piped) if submission.text.is_empty() => piped,
        Some(piped) => format!("{}\n\n{piped}", submission.text),
        None => submission.text,
    };
    let from_hooks = agent.screen_prompt(&text).await.map_err(super::TurnError::Other)?;
    turn.cancel.run_until_cancelled(stages::turn_starting(&agent, &text)).await.transpose()?;
    stages::load_named(&mut agent, &text).await?;
    if let Some(note) = from_hooks {
        session.main.record(note)?;
    }
    for note in attached.notes.into_iter().chain(submission.context.map(|text| Body::note(Topic::Attachment, text))) {
        session.main.record(note)?;
    }
    session.main.record(Body::User { text: text.clone(), images: attached.images })?;
    match strategy {
        Some(strategy) => strategy(&agent, mode, &text).await,
        None => agent.run().await,
    }
}
