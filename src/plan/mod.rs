//! Plan-and-Execute and the team: a planner, workers and a reviewer, each of which runs the engine's loop.

mod background;
mod board;
mod graph;
mod planner;
mod report;
mod resume;
mod run;
mod schedule;
mod submit;
mod worker;

use futures_util::FutureExt;
pub use resume::announce_unfinished;

use crate::engine::{Agent, Session, Stop, Strategy};
use crate::i18n::Message;
use crate::protocol::Mode;

/// How a turn in `mode` is worked on, if a plan has any part in it: a new one, or one that was cut short.
pub fn strategy(session: &Session, mode: Mode) -> Option<Strategy> {
    let is_needed = mode != Mode::React || resume::has_open_plan(session.ledger());
    is_needed.then_some(|main, mode, request| work(main, mode, request).boxed())
}

async fn work(main: &Agent, mode: Mode, request: &str) -> Result<Message, Stop> {
    let answer = match resume::offer(main, request).await? {
        Some(unfinished) => run::resume(main, unfinished).await?,
        None if mode == Mode::React => return main.run().await.map(Message::from),
        None => run::start(main, mode).await?,
    };
    if main.is_sent_back(answer.english()).await? { main.run().await.map(Message::from) } else { Ok(answer) }
}
