//! The agent that the user talks to.

use std::sync::Arc;

use super::agent::Agent;
use super::controls::Controls;
use super::delegate::Delegate;
use super::project::Project;
use super::session::Session;
use super::turn::Turn;
use crate::config::ConfigError;
use crate::prompt::template;
use crate::protocol::Profile;
use crate::tools::ask_user::AskUser;
use crate::tools::todo::TodoList;
use crate::tools::{Tool, ToolSet};

impl Agent {
    /// The agent of the main context, with the current model and all tools. It fails if no model is set up.
    pub fn main(session: &Arc<Session>, turn: &Arc<Turn>) -> Result<Self, ConfigError> {
        Ok(Self {
            session: session.clone(),
            turn: turn.clone(),
            conversation: session.main.clone(),
            client: session.client.clone(),
            provider: session.controls.models.current()?,
            mode_layer: template!("modes/react"),
            tools: own_tools(&session.project, &session.controls, Delegate::new(session, turn)),
            read_only: false,
            steering_seen: Arc::default(),
            continuations: Arc::default(),
            agent_file: None,
        })
    }
}

/// The tools that the main context would be offered, for a listing outside any turn.
pub fn main_tools(project: &Project, controls: &Controls, profile: Profile) -> ToolSet {
    let own = own_tools(project, controls, Delegate::idle(project));
    own.for_profile(profile, &project.prompts).followed_by(controls.mcp_tools.on_offer())
}

fn own_tools(project: &Project, controls: &Controls, delegate: Delegate) -> ToolSet {
    let more: [Arc<dyn Tool>; _] = [Arc::new(delegate), Arc::new(AskUser), Arc::new(TodoList)];
    controls.built_in_tools(project).clone().followed_by(ToolSet::new(more, &project.prompts))
}
