//! What each role is given: its prompt, its tools and its model.

use std::sync::Arc;

use super::agent::Agent;
use super::session::Session;
use super::turn::Turn;
use crate::config::ConfigError;
use crate::context::Conversation;
use crate::prompt::{Template, template};
use crate::protocol::{Actor, Mode, Role, ToolKind};
use crate::provider::Provider;
use crate::tools::ToolSet;

/// The model that the settings give this role, or else the conversation's.
pub fn model(session: &Session, role: Role) -> Result<Arc<dyn Provider>, ConfigError> {
    match session.project.config.settings.team.model(role) {
        Some(name) => session.controls.models.named(name),
        None => session.controls.models.current(),
    }
}

/// The mode layer of the first context that a turn in `mode` sends.
pub fn mode_layer(mode: Mode) -> Template {
    match mode {
        Mode::React => template!("modes/react"),
        Mode::Plan | Mode::Team => template!("modes/planner"),
    }
}

/// A role with an empty context, and those of the main context's `tools` that it may use.
/// Only a worker can write: the pipeline holds the others to `read_only`.
pub fn agent(
    session: &Arc<Session>,
    turn: &Arc<Turn>,
    actor: Actor,
    provider: Arc<dyn Provider>,
    tools: &ToolSet,
) -> Agent {
    let mode_layer = match actor.role {
        Role::Planner => template!("modes/planner"),
        Role::Reviewer => template!("modes/reviewer"),
        Role::Delegate => template!("modes/delegate"),
        Role::Main | Role::Worker => template!("modes/worker"),
    };
    Agent {
        session: session.clone(),
        turn: turn.clone(),
        client: session.client.as_actor(actor.clone()),
        provider,
        mode_layer,
        tools: tools.filtered(|kind| may_use(actor.role, kind)),
        read_only: actor.role != Role::Worker,
        steering_seen: Arc::default(),
        conversation: Arc::new(Conversation::beside(&session.main, actor)),
    }
}

fn may_use(role: Role, kind: ToolKind) -> bool {
    match kind {
        ToolKind::Read | ToolKind::Search | ToolKind::Skill => true,
        ToolKind::Execute => role != Role::Reviewer,
        ToolKind::Rule | ToolKind::Ask => matches!(role, Role::Planner | Role::Worker),
        ToolKind::Delegate => role == Role::Planner,
        ToolKind::Todo => false,
        _ => role == Role::Worker,
    }
}
