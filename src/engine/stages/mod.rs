//! What happens around the loop: when a conversation opens, when a turn starts, before a request and after calls.
//! Each feature has a file, so that the loop knows none of them.

mod context;
mod diagnostics;
mod guards;
pub mod hooks;
mod jobs;
mod model;
mod servers;
mod skills;
mod undo;

pub use context::make_room;
pub use skills::load_named;

use super::agent::Agent;
use super::session::Session;
use super::turn::TurnError;
use crate::tools::ToolSet;
use crate::tools::pipeline::Finished;

/// Prepares a conversation that was started or resumed. The first request waits for this.
pub async fn session_opened(session: &Session) -> Result<(), TurnError> {
    undo::recover(session).await?;
    servers::start(session);
    model::tell_of_earlier_choices(session);
    session.project.memory.warm_up(&session.client);
    Ok(())
}

/// Brings the main context up to date, before the user's `text` is recorded. Esc drops it at any await.
pub async fn turn_starting(agent: &Agent, text: &str) -> Result<(), TurnError> {
    undo::catch_up(&agent.session).await?;
    undo::tell_of_restored_files(&agent.session)?;
    servers::offer_tools(agent).await;
    servers::pass_on_instructions(agent).await?;

    context::recall(agent, text).await?;
    Ok(agent.sync_layers().await?)
}

/// Appends pending notes, and fits the context for a request that will offer `tools`. Esc drops it at any await.
pub async fn before_request(agent: &Agent, tools: &ToolSet) -> Result<(), TurnError> {
    guards::record_folders_and_warn(&agent.session)?;
    jobs::tell_of_ended(agent)?;
    agent.tell_of_background_hooks().await?;
    model::warn_of_limits(agent, tools).await;
    context::fit(agent, tools).await
}

/// Follows up on a reply's calls, once their results are recorded: skills, folder instructions and diagnostics.
/// `active_skills` are those from before the calls.
pub async fn after_calls(agent: &Agent, calls: &[Finished], active_skills: Vec<String>) -> Result<(), TurnError> {
    skills::follow_calls(agent, calls, active_skills).await?;
    context::enter_folders(agent, calls).await?;
    diagnostics::check_edits(agent, calls).await
}
