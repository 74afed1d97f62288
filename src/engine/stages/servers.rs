//! Keeps the MCP servers' tools in step with the conversation.

use futures_util::future::join_all;

use crate::engine::agent::Agent;
use crate::engine::session::Session;
use crate::i18n::tr;
use crate::ledger::{Body, LedgerError, Topic};
use crate::mcp::State;
use crate::mcp::file::Scope;
use crate::prompt::template;
use crate::protocol::Level;
use crate::text::head;
use crate::tools::untrusted;
use crate::tools::web::SearchService;
use crate::workspace::content_hash;

/// Connects in the background, and says if the search service is set up wrongly.
pub fn start(session: &Session) {
    session.project.mcp.join(&session.client);
    session.controls.mcp_tools.recall_loaded(&session.main);
    if let Err(reason) = SearchService::choose(&session.project.config) {
        session.client.notice(Level::Warning, tr!("Web search is off: %{reason}.", reason));
    }
}

/// Gives the model each server's `instructions` once, as data. Together they get a 32nd of the window.
pub async fn pass_on_instructions(agent: &Agent) -> Result<(), LedgerError> {
    let mut servers = agent.project().mcp.servers();
    servers.retain(|server| !server.catalog().instructions.is_empty());
    if servers.is_empty() {
        return Ok(());
    }
    let chars = agent.share(32).await / servers.len();
    let told = agent.conversation.noted(Topic::Attachment);
    for server in servers {
        let catalog = server.catalog();
        let source = format!("MCP server {}", server.entry.name);
        let subject = format!("{source} {}", content_hash(catalog.instructions.as_bytes()));
        if !told.contains(&subject) {
            let marked = untrusted::mark(&agent.project().prompts, &source, head(&catalog.instructions, chars));
            let text = agent.render(template!("notes/server_instructions"), &[("text", &marked)]);
            agent.conversation.record(Body::Note { topic: Topic::Attachment, subject: Some(subject), text })?;
        }
    }
    Ok(())
}

/// Offers the tools of the servers that have connected.
pub async fn offer_tools(agent: &Agent) {
    let mut awaited = agent.project().mcp.servers();
    // A user can send another message in a moment, so only servers that were named for this very run are waited for.
    if agent.client.is_interactive() {
        awaited.retain(|server| server.entry.scope == Scope::Run);
    }
    join_all(awaited.iter().map(|server| server.settle())).await;
    for server in awaited.iter().filter(|server| server.state() == State::Connecting) {
        let name = &server.entry.name;
        agent.client.notice(Level::Warning, tr!("MCP server %{name} is still connecting. Going on without it.", name));
    }
    agent.session.controls.mcp_tools.refresh(agent.provider.capabilities().await.context_window);
}
