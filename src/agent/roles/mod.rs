//! Plan-and-Execute, the team and delegation: other users of the one loop.

mod background;
mod board;
mod cast;
mod graph;
mod planner;
mod report;
mod resume;
mod run;
mod schedule;
mod tools;
mod worker;

use std::sync::Arc;

pub use resume::announce_unfinished;

use super::{Agent, Ending, Session, Turn, TurnError};
use crate::ledger::LedgerError;
use crate::prompt::{Template, template};
use crate::protocol::{Mode, Profile};
use crate::tools::todo::TodoList;
use crate::tools::{Services, Tool, ToolSet};

/// Why work ended before its answer.
#[derive(Debug)]
enum Stop {
    Interrupted,
    Limit(String),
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

/// The main context's tools that need the engine or the user. They follow the built-in ones.
pub fn main_tools(session: &Arc<Session>, turn: &Arc<Turn>) -> ToolSet {
    let tools: [Arc<dyn Tool>; 3] =
        [Arc::new(tools::Delegate::new(session, turn)), Arc::new(tools::AskUser), Arc::new(TodoList)];
    ToolSet::new(tools, &session.services)
}

/// The tools of the main context for a listing outside any turn, where they can't be run.
pub fn main_tools_to_list(services: &Services, profile: Profile) -> ToolSet {
    let own: [Arc<dyn Tool>; 3] = [Arc::new(tools::Delegate::idle()), Arc::new(tools::AskUser), Arc::new(TodoList)];
    let built_in = services.built_in_tools().clone().followed_by(ToolSet::new(own, services));
    built_in.for_profile(profile, &services.prompts).followed_by(services.registry.external())
}

/// The mode layer of the first context that a turn in `mode` sends.
pub fn mode_layer(mode: Mode) -> Template {
    match mode {
        Mode::React => template!("modes/react"),
        Mode::Plan | Mode::Team => template!("modes/planner"),
    }
}

/// Works on the user's `request`, which `main` has already recorded.
pub async fn run(mode: Mode, main: &Agent, request: &str) -> Result<Ending, TurnError> {
    let outcome = match resume::offer(main, request).await {
        Ok(Some(unfinished)) => run::carry_on(main, unfinished).await,
        Ok(None) if mode == Mode::React => return main.run().await,
        Ok(None) => run::start(main, mode).await,
        Err(stop) => Err(stop),
    };
    match outcome {
        Ok(answer) => Ok(Ending::Answered(answer)),
        Err(Stop::Interrupted) => Ok(Ending::Interrupted),
        Err(Stop::Limit(report)) => Ok(Ending::Limit(report)),
        Err(Stop::Error(error)) => Err(error),
    }
}
