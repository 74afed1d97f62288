//! The tools of MCP servers, and which of them a request carries.

pub mod content;
mod remote;
mod search;

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use remote::Remote;
use search::SearchTools;

use crate::config::sections::extensions::Mcp as McpSettings;
use crate::context::Conversation;
use crate::mcp::{Mcp, RemoteTool};
use crate::prompt::Prompts;
use crate::text::estimate_tokens;
use crate::tools::{Tool, ToolSet};

/// However small they are, more tools than this confuse a model, and some vendors refuse 128.
const MAX_LISTED_TOOLS: usize = 64;

/// The MCP tools that one conversation is offered, out of all that the project's servers have.
pub struct McpTools {
    servers: Arc<Mcp>,
    settings: McpSettings,
    prompts: Prompts,
    /// For `search_tools`, which is among the tools on offer and changes them.
    this: Weak<Self>,
    /// The tools that are listed even past the token budget, the latest last.
    loaded: Mutex<Vec<String>>,
    on_offer: Mutex<ToolSet>,
}

impl McpTools {
    /// Nothing is on offer until the first `refresh`.
    pub fn new(servers: Arc<Mcp>, settings: McpSettings, prompts: Prompts) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            servers,
            settings,
            prompts,
            this: this.clone(),
            loaded: Mutex::default(),
            on_offer: Mutex::default(),
        })
    }

    /// The tools as of the last `refresh`. A request lists them after all the others.
    pub fn on_offer(&self) -> ToolSet {
        self.on_offer.lock().clone()
    }

    /// Catches up with the servers. A change costs the whole cache, so this runs only at the start of a turn and
    /// when the model searches.
    pub fn refresh(&self, context_window: u64) {
        let tools = self.all();
        let set = |tools: Vec<Arc<RemoteTool>>| {
            let remote = |tool| Arc::new(Remote { tool, servers: self.servers.clone() }) as Arc<dyn Tool>;
            ToolSet::new(tools.into_iter().map(remote), &self.prompts)
        };
        let budget = self.settings.tool_tokens(context_window);
        let all_fit = tools.len() <= MAX_LISTED_TOOLS && tools.iter().map(|tool| tokens(tool)).sum::<u64>() <= budget;
        let loaded = self.loaded.lock().clone();
        let (listed, held) = tools.iter().cloned().partition(|tool| all_fit || loaded.contains(&tool.alias));
        let connecting = self.servers.connecting();
        let search = (!all_fit || !connecting.is_empty()).then(|| {
            let indexed = if all_fit { &[][..] } else { &tools };
            Arc::new(SearchTools::new(self.this.clone(), indexed, &connecting, context_window)) as Arc<dyn Tool>
        });
        *self.on_offer.lock() = ToolSet::new(search, &self.prompts).followed_by(set(listed)).with_unlisted(set(held));
    }

    /// Loads what a resumed conversation had loaded, so that its cached prefix still holds.
    pub fn recall_loaded(&self, conversation: &Conversation) {
        self.loaded.lock().clear();
        for message in conversation.messages() {
            self.load(search::loaded_by(&message));
        }
    }

    fn load<'a>(&self, aliases: impl IntoIterator<Item = &'a str>) {
        let mut loaded = self.loaded.lock();
        for alias in aliases {
            loaded.retain(|known| known != alias);
            loaded.push(alias.into());
        }
        let excess = loaded.len().saturating_sub(MAX_LISTED_TOOLS);
        loaded.drain(..excess);
    }

    fn all(&self) -> Vec<Arc<RemoteTool>> {
        self.servers.servers().iter().flat_map(|server| server.catalog().tools.clone()).collect()
    }
}

fn tokens(tool: &RemoteTool) -> u64 {
    /// The JSON around a tool in a request.
    const WRAPPING: u64 = 20;
    [&tool.alias, &tool.description, &tool.schema.to_string()].map(|text| estimate_tokens(text)).iter().sum::<u64>()
        + WRAPPING
}
