//! Keeps the MCP servers' tools in step with the conversation.

use crate::engine::agent::Agent;
use crate::engine::session::Session;
use crate::protocol::Level;
use crate::tools::web::SearchService;

/// Connects in the background, and says if the search service is set up wrongly.
pub fn start(session: &Session) {
    session.project.mcp.join(&session.client);
    session.controls.mcp_tools.recall_loaded(&session.main);
    if let Err(reason) = SearchService::choose(&session.project.config) {
        session.client.notice(Level::Warning, format!("Web search is off: {reason}."));
    }
}

/// Where nobody can send another message in a moment, it waits for the servers first.
pub async fn offer_tools(agent: &Agent) {
    if !agent.client.is_interactive() {
        for late in agent.project().mcp.settle().await {
            agent.client.notice(Level::Warning, format!("MCP server {late} is still connecting. Going on without it."));
        }
    }
    agent.session.controls.mcp_tools.refresh(agent.provider.capabilities().await.context_window);
}
