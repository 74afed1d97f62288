//! Plan-and-Execute, the team and delegation: other users of the one loop.

use std::sync::Arc;

use super::{Agent, Ending, Session, Turn, TurnError};
use crate::protocol::Mode;
use crate::tools::ToolSet;

/// The main context's tools that need the engine or the user. They follow the built-in ones.
pub fn main_tools(_session: &Arc<Session>, _turn: &Arc<Turn>) -> ToolSet {
    ToolSet::default()
}

/// Works on the user's `request`, which `main` has already recorded.
pub async fn run(_mode: Mode, main: &Agent, _request: &str) -> Result<Ending, TurnError> {
    main.run().await
}

/// What `main_tools` offers, for a listing outside any turn.
pub fn main_tool_specs(_services: &crate::tools::Services) -> Vec<crate::protocol::ToolSpec> {
    Vec::new()
}

/// The mode layer of the first context that a turn in `mode` sends.
pub fn mode_layer(_mode: Mode) -> crate::prompt::Template {
    crate::prompt::template!("modes/react")
}
