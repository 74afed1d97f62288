//! Where features join the loop, so that the loop knows none of them.

mod context;
mod diagnostics;
mod extensions;
mod model;
mod plan;
mod undo;

use std::sync::Arc;

use async_trait::async_trait;

use super::{Agent, Session, TurnError};
use crate::provider::Overflow;
use crate::tools::pipeline::Finished;

/// Each conversation has its own set. Esc drops a hook's future at any await.
#[async_trait]
pub trait Hook: Send + Sync {
    /// A conversation was started or resumed. The first request waits for this.
    async fn session_opened(&self, _session: &Arc<Session>) -> Result<(), TurnError> {
        Ok(())
    }

    /// For the main context only, before the user's `text` is recorded.
    async fn turn_starting(&self, _agent: &Agent, _text: &str) -> Result<(), TurnError> {
        Ok(())
    }

    async fn before_request(&self, _agent: &Agent) -> Result<(), TurnError> {
        Ok(())
    }

    /// Returns whether it made room, so that the request is worth sending again.
    async fn context_overflowed(&self, _agent: &Agent, _overflow: Overflow) -> Result<bool, TurnError> {
        Ok(false)
    }

    /// The results of a reply's calls have been recorded.
    async fn after_calls(&self, _agent: &Agent, _calls: &[Finished]) -> Result<(), TurnError> {
        Ok(())
    }

    /// PaiCLI is about to exit.
    async fn closing(&self, _session: &Session) {}
}

pub fn all() -> Vec<Box<dyn Hook>> {
    vec![plan::hook(), undo::hook(), model::hook(), extensions::hook(), context::hook(), diagnostics::hook()]
}
