//! Tells the user what the model in use can't do.

use crate::engine::agent::Agent;
use crate::tools::ToolSet;

pub async fn warn_of_limits(agent: &Agent, tools: &ToolSet) {
    let (provider, model) = (&agent.provider, agent.provider.model());
    let max_tools = provider.connection().and_then(|connection| connection.traits.most_tools);
    if !provider.capabilities().await.tools {
        agent.session.warn_once(format!(
            "{model} declares no tools, so it can only chat: it reads, changes and runs nothing. /model switches."
        ));
    } else if let Some(max) = max_tools
        && tools.specs().len() > max.get() as usize
    {
        agent.session.warn_once(format!(
            "{model} takes {max} tools at most, so the last MCP tools are left out. Disable a server to choose."
        ));
    }
}
