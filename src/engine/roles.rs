//! What each role is given: its prompt, its tools and its model.

use std::sync::Arc;

use super::agent::Agent;
use super::session::Session;
use super::turn::Turn;
use crate::config::ConfigError;
use crate::config::claude::tools::model_meant_by;
use crate::context::Conversation;
use crate::prompt::{Template, template};
use crate::protocol::{Actor, Mode, Role, ToolKind};
use crate::provider::Provider;
use crate::skills::AgentFile;
use crate::tools::ToolSet;

/// The model that the settings give this role, or else the conversation's.
pub fn model(session: &Session, role: Role) -> Result<Arc<dyn Provider>, ConfigError> {
    match session.project.config.settings.team.model(role) {
        Some(name) => session.controls.models.named(name),
        None => session.controls.models.current(),
    }
}

/// The model that a skill or an agent file names, unless that leaves the choice to the conversation.
pub fn model_named_in_file(session: &Session, written: Option<&str>) -> Result<Option<Arc<dyn Provider>>, ConfigError> {
    let Some(written) = written else { return Ok(None) };
    let models = &session.controls.models;
    let meant = model_meant_by(written, models.current()?.model(), &session.project.config);
    meant.map(|name| models.named(&name)).transpose()
}

/// A sub-agent as its file describes it. One that may write has a worker's tools, as far as the file names them.
pub fn agent_of_file(delegate: Agent, file: Arc<AgentFile>) -> Agent {
    let built_in = delegate.session.controls.built_in_tools(delegate.project());
    let role = if may_write(&file, built_in) { Role::Worker } else { Role::Delegate };
    // Pinning a rule needs the user's words, which a sub-agent does not have.
    let tools = built_in.filtered(|kind| kind != ToolKind::Rule && (kind == ToolKind::Web || may_use(role, kind)));
    // The web is out of reach for a role that is held to reading, so one with no shell is only left without writers.
    let read_only = role == Role::Delegate && built_in.kinds_of(|name| file.may_use(name)).contains(&ToolKind::Execute);
    Agent { mode_layer: template!("modes/agent"), tools, read_only, agent_file: Some(file), ..delegate }
}

/// Whether an agent file gets a tool that can change things, of `tools` or from a server.
pub fn may_write(file: &AgentFile, tools: &ToolSet) -> bool {
    file.may_write(&tools.kinds_of(|name| file.may_use(name)))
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
        continuations: Arc::default(),
        agent_file: None,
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
