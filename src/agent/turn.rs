//! One turn, from the user's words to its summary.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Instant;

use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::{Agent, Ending, Session, attachments, roles};
use crate::config::ConfigError;
use crate::ledger::{Body, LedgerError, Topic};
use crate::prompt::template;
use crate::protocol::{ChangedFile, EventKind, Mode, Status, Submission, TurnSummary};
use crate::provider::ProviderError;
use crate::text::head;
use crate::tools::TurnState;

/// How much of a prompt names its turn in lists and replays.
const TITLE_CHARS: usize = 4000;

#[derive(Debug, thiserror::Error)]
pub enum TurnError {
    #[error(transparent)]
    Provider(#[from] ProviderError),
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("{0}")]
    Other(String),
}

pub struct Turn {
    pub state: Arc<TurnState>,
    /// Model requests so far, by all roles.
    pub steps: AtomicU32,
    pub cancel: CancellationToken,
    /// The description of the project for each context that begins in this turn.
    pub overview: OnceCell<String>,
    pub reminded_of_checks: AtomicBool,
}

pub async fn run(session: &Arc<Session>, submission: Submission, cancel: CancellationToken) {
    let started = Instant::now();
    let mode = submission.mode.unwrap_or(session.mode());
    let recorded = session.main.record(Body::TurnStarted { mode, prompt: head(&submission.text, TITLE_CHARS).into() });
    let (ledger, client) = (session.ledger(), &session.client);
    let number = ledger.tally().turn;
    client.emit(EventKind::TurnStarted { turn: number, prompt: submission.text.clone(), mode });

    let (ending, steps, changed_files) = match recorded {
        Err(error) => (Err(error.into()), 0, Vec::new()),
        Ok(()) => {
            let prompt = session.services.config.secrets.mask(&submission.text);
            let snapshot = session.services.snapshots.begin_turn(ledger.id(), number, &prompt, client.clone());
            let state = Arc::new(TurnState { snapshot, read_external: false.into() });
            let turn = Arc::new(Turn {
                state,
                steps: 0.into(),
                cancel,
                overview: OnceCell::new(),
                reminded_of_checks: false.into(),
            });
            let ending = work(session, &turn, submission, mode).await;
            (ending, turn.steps.load(Ordering::Relaxed), turn.state.snapshot.finish().await)
        }
    };
    let (mut status, result) = match ending {
        Ok(Ending::Answered(answer)) => (Status::Completed, answer),
        Ok(Ending::Interrupted) => (Status::Interrupted, "Interrupted.".into()),
        Ok(Ending::Limit(report)) => (Status::Limit, format!("{report}\n{}", files_changed(&changed_files))),
        Err(error) => (Status::Failed, error.to_string()),
    };
    let mut result = session.services.config.secrets.mask(&result).into_owned();
    if let Err(error) =
        record_end(session, Body::TurnEnded { status, result: result.clone(), changed_files: changed_files.clone() })
        && status != Status::Failed
    {
        (status, result) = (Status::Failed, format!("{result}\n{error}"));
    }
    if status == Status::Failed {
        session.steering.take_all();
    }
    tracing::info!(turn = number, ?status, steps, "turn ended");
    let (spend, duration_ms) = (ledger.tally().this_turn, started.elapsed().as_millis() as u64);
    let evidence = ledger.turn_work().evidence;
    client.emit(EventKind::TurnEnded(TurnSummary {
        status,
        result,
        steps,
        changed_files,
        evidence,
        spend,
        duration_ms,
    }));
}

pub fn files_changed(files: &[ChangedFile]) -> String {
    let paths: Vec<_> = files.iter().map(|file| file.path.as_str()).collect();
    format!("Files changed: {}.", if paths.is_empty() { "none".into() } else { paths.join(", ") })
}

fn record_end(session: &Session, end: Body) -> Result<(), LedgerError> {
    if let Body::TurnEnded { status: Status::Interrupted, .. } = end {
        let note = session.services.prompts.render(template!("notes/interrupted"), &[]);
        session.main.record(Body::note(Topic::Interruption, note))?;
    }
    session.main.record(end)
}

async fn work(
    session: &Arc<Session>,
    turn: &Arc<Turn>,
    submission: Submission,
    mode: Mode,
) -> Result<Ending, TurnError> {
    let agent = Agent::main(session, turn)?;
    let attached = attachments::collect(&submission.text, agent.call_context().await).await?;
    let text = match submission.piped {
        Some(piped) if submission.text.is_empty() => piped,
        Some(piped) => format!("{}\n\n{piped}", submission.text),
        None => submission.text,
    };
    let prepare = async {
        for hook in &session.hooks {
            hook.turn_starting(&agent, &text).await?;
        }
        agent.sync_layers().await
    };
    turn.cancel.run_until_cancelled(prepare).await.transpose()?;
    for note in attached.notes.into_iter().chain(submission.context.map(|text| Body::note(Topic::Attachment, text))) {
        session.main.record(note)?;
    }
    session.main.record(Body::User { text: text.clone(), images: attached.images })?;
    roles::run(mode, &agent, &text).await
}
