//! A client of the engine that keeps what happens, instead of showing it.

use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use crate::dispatch::{EngineHandle, Launch};
use crate::i18n::{Message, message};
use crate::protocol::{Answer, Block, EventKind, Op, Question, Spend, TurnSummary};

const STRAGGLERS_WAIT: Duration = Duration::from_secs(2);

/// Runs one engine for a case, an op at a time.
pub struct Driver {
    engine: EngineHandle,
    limit: Duration,
    deadline: Instant,
    stop: CancellationToken,
    pub seen: Seen,
}

/// What the engine's events have reported so far, for judging the case.
#[derive(Default)]
pub struct Seen {
    pub last_turn: Option<TurnSummary>,
    pub steps: u32,
    pub spend: Spend,
    pub results: String,
    pub shown: String,
    /// The last JSON that a command printed.
    pub json: Option<String>,
}

impl Driver {
    /// Starts an engine. All its ops together must end within `limit`.
    pub fn start(launch: Launch, limit: Duration, stop: &CancellationToken) -> Self {
        let deadline = Instant::now() + limit;
        let stop = stop.clone();
        Self { engine: EngineHandle::start(launch), limit, deadline, stop, seen: Seen::default() }
    }

    /// Sends `op`, answers each question with `answer`, and returns when the engine is idle again.
    pub async fn perform(&mut self, op: Op, answer: impl Fn(&Question) -> Answer) -> Result<(), Message> {
        self.engine.send(op);
        loop {
            let event = tokio::select! {
                event = self.engine.events.recv() => event,
                () = sleep_until(self.deadline) => {
                    return Err(message!("it ran over the limit of %{limit} s", limit = self.limit.as_secs()));
                }
                () = self.stop.cancelled() => return Err(message!("it was interrupted")),
            };
            match event.map(|event| event.kind) {
                Some(EventKind::Idle) => return Ok(()),
                Some(EventKind::Question { id, question }) => {
                    self.engine.send(Op::Answer { id, answer: answer(&question) });
                }
                Some(EventKind::StartFailed { message }) => return Err(message.into()),
                None | Some(EventKind::Closed) => return Err(message!("the engine closed early")),
                Some(other) => self.seen.keep(other),
            }
        }
    }

    /// Waits until the engine's child processes and background work have ended.
    pub async fn close(self) -> Seen {
        let Self { engine: EngineHandle { requests, mut events, .. }, mut seen, .. } = self;
        drop(requests);
        while let Some(event) = events.recv().await.filter(|event| event.kind != EventKind::Closed) {
            seen.keep(event.kind);
        }
        // A snapshot that is still being taken holds the queue open, and would write into a removed folder.
        let _ = timeout(STRAGGLERS_WAIT, async { while events.recv().await.is_some() {} }).await;
        seen
    }
}

impl Seen {
    fn keep(&mut self, event: EventKind) {
        match event {
            EventKind::TurnEnded(summary) => {
                self.steps += summary.steps;
                self.spend.add(&summary.spend);
                self.last_turn = Some(summary);
            }
            EventKind::ToolFinished(tool) => self.results += &(tool.text + "\n"),
            EventKind::Notice { text, .. } => self.shown += &(text + "\n"),
            EventKind::Report(report) => {
                for block in report.blocks {
                    self.shown += &match block {
                        Block::Text(text) | Block::Markdown(text) => text,
                        Block::Json(json) => self.json.insert(json).clone(),
                        Block::Table { rows, .. } => rows.iter().map(|row| row.join(" ") + "\n").collect(),
                        Block::Diff(diff) => diff.to_string(),
                    };
                    self.shown.push('\n');
                }
            }
            _ => {}
        }
    }
}
