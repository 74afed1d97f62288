//! What each role is given: its prompt, its tools and its model.

use std::sync::Arc;

use super::Stop;
use crate::agent::{Agent, Ending, Session, Turn, TurnError};
use crate::ledger::{Body, LedgerError};
use crate::memory::Conversation;
use crate::prompt::{Template, template};
use crate::protocol::{Actor, Role};
use crate::provider::Provider;
use crate::tools::{Tool, ToolSet};

const LOOKING: &[&str] = &["read_file", "list_dir", "glob_files", "grep_code", "search_code", "load_skill"];

/// The model that the settings give this role, or else the conversation's.
pub fn model(session: &Session, role: Role) -> Result<Arc<dyn Provider>, TurnError> {
    let services = &session.services;
    Ok(match services.config.settings.team.model(role) {
        Some(name) => services.models.named(name)?,
        None => services.models.current()?,
    })
}

/// A role with an empty context. Only a worker can write: the pipeline holds the others to `read_only`.
pub fn agent(session: &Arc<Session>, turn: &Arc<Turn>, actor: Actor, provider: Arc<dyn Provider>) -> Agent {
    let built_in = session.services.built_in_tools();
    let looking_and = |more: &[&str]| built_in.filtered(|name| LOOKING.contains(&name) || more.contains(&name));
    let shared = || super::main_tools(session, turn);
    let (mode_layer, tools) = match actor.role {
        Role::Planner => (
            template!("modes/planner"),
            looking_and(&["execute_command", "pin_rule"]).followed_by(shared().filtered(|name| name != "todo")),
        ),
        Role::Reviewer => (template!("modes/reviewer"), looking_and(&[])),
        Role::Delegate => (template!("modes/delegate"), looking_and(&["execute_command"])),
        Role::Main | Role::Worker => {
            (template!("modes/worker"), built_in.clone().followed_by(shared().filtered(|name| name == "ask_user")))
        }
    };
    let read_only = actor.role != Role::Worker;
    Agent {
        session: session.clone(),
        turn: turn.clone(),
        client: session.client.as_actor(actor.clone()),
        conversation: Arc::new(Conversation::new(session.ledger().clone(), actor)),
        provider,
        mode_layer,
        tools,
        read_only,
    }
}

impl Agent {
    pub(super) fn with_tool(&self, tool: impl Tool + 'static) -> Self {
        let more = ToolSet::new([Arc::new(tool) as Arc<dyn Tool>], &self.session.services);
        Self { tools: self.tools.clone().followed_by(more), ..self.clone() }
    }

    pub(super) fn brief(&self, text: Template, values: &[(&str, &str)]) -> Result<(), LedgerError> {
        self.conversation.record(Body::Brief { text: self.render(text, values) })
    }

    /// How many characters fill at most one `part`th of the window, were each a token.
    pub(super) async fn share(&self, part: u64) -> usize {
        (self.window().await.min(200_000) / part) as usize
    }

    pub(super) async fn answer(&self) -> Result<String, Stop> {
        match self.run().await? {
            Ending::Answered(text) => Ok(text),
            Ending::Interrupted => Err(Stop::Interrupted),
            Ending::Limit(report) => Err(Stop::Limit(report)),
        }
    }

    /// The reason, if `stop` is this role's own failure. What stops the whole turn is passed on.
    pub(super) fn own_failure(&self, stop: Stop) -> Result<String, Stop> {
        match stop {
            _ if self.turn.cancel.is_cancelled() => Err(Stop::Interrupted),
            Stop::Limit(report) if self.has_steps_left() => Ok(report),
            Stop::Error(error @ (TurnError::Provider(_) | TurnError::Other(_))) => Ok(error.to_string()),
            stop => Err(stop),
        }
    }
}
