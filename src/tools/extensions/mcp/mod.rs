//! The tools of MCP servers, and which of them a request carries.

pub mod content;
mod remote;
mod search;

use std::sync::Arc;

use remote::Remote;
use search::SearchTools;
pub use search::recall_loaded;

use crate::mcp::RemoteTool;
use crate::text::estimate_tokens;
use crate::tools::{Services, Tool, ToolSet};

/// However small they are, more tools than this confuse a model, and some vendors refuse 128.
const MOST_LISTED: usize = 64;

/// Brings the registry up to date with the servers. A change costs the whole cache, so this runs
/// only at the start of a turn and when the model searches.
pub fn offer(services: &Services, context_window: u64) {
    let tools = all_tools(services);
    let set = |tools: &[Arc<RemoteTool>]| {
        ToolSet::new(tools.iter().map(|tool| Arc::new(Remote(tool.clone())) as Arc<dyn Tool>), services)
    };
    let budget = services.config.settings.mcp.tool_tokens(context_window);
    let all_fit = tools.len() <= MOST_LISTED && tools.iter().map(|tool| tokens(tool)).sum::<u64>() <= budget;
    let loaded = services.mcp.loaded.lock().clone();
    let (listed, held): (Vec<_>, Vec<_>) =
        tools.iter().cloned().partition(|tool| all_fit || loaded.contains(&tool.alias));

    let connecting = services.mcp.connecting();
    let search = (!all_fit || !connecting.is_empty()).then(|| {
        let indexed = if all_fit { &[][..] } else { &tools };
        Arc::new(SearchTools::new(indexed, &connecting, context_window)) as Arc<dyn Tool>
    });
    services.registry.set_external(ToolSet::new(search, services).followed_by(set(&listed)).with_unlisted(set(&held)));
}

fn all_tools(services: &Services) -> Vec<Arc<RemoteTool>> {
    services.mcp.servers().iter().flat_map(|server| server.catalog().tools.clone()).collect()
}

fn tokens(tool: &RemoteTool) -> u64 {
    /// The JSON around a tool in a request.
    const WRAPPING: u64 = 20;
    [&tool.alias, &tool.description, &tool.schema.to_string()].map(|text| estimate_tokens(text)).iter().sum::<u64>()
        + WRAPPING
}
