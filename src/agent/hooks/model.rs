//! Tells the user what the model in use can't do.

use std::collections::HashSet;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::Hook;
use crate::agent::{Agent, TurnError};
use crate::protocol::Level;

#[derive(Default)]
struct Model {
    /// Each thing is said once in a conversation.
    said: Mutex<HashSet<String>>,
}

pub fn hook() -> Box<dyn Hook> {
    Box::<Model>::default()
}

#[async_trait]
impl Hook for Model {
    async fn before_request(&self, agent: &Agent) -> Result<(), TurnError> {
        let (provider, model) = (&agent.provider, agent.provider.model());
        let most_tools = provider.connection().and_then(|connection| connection.traits.most_tools);
        let offered = agent.offered_tools().await.specs().len();
        let warning = if !provider.capabilities().await.tools {
            format!(
                "{model} declares no tools, so it can only chat: it reads, changes and runs nothing. /model switches."
            )
        } else if let Some(most) = most_tools.filter(|most| offered > most.get() as usize) {
            format!(
                "{model} takes {most} tools at most, so the last MCP tools are left out. Disable a server to choose."
            )
        } else {
            return Ok(());
        };
        if self.said.lock().insert(warning.clone()) {
            agent.client.notice(Level::Warning, warning);
        }
        Ok(())
    }
}
