//! `search_tools`: loading schemas on demand.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::McpTools;
use crate::mcp::RemoteTool;

use crate::i18n::{count, message};
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{Message, ToolKind, ToolSpec};
use crate::text::words::terms;
use crate::text::{estimate_tokens, head, one_line};
use crate::tools::untrusted;
use crate::tools::{Call, CallContext, Output, Tool, ToolError, blocking, parse_arguments, spec_of};

/// How many tools one search loads by keywords, and by name.
const MAX_FOUND_TOOLS: usize = 6;
const MAX_NAMED_TOOLS: usize = 16;
const MAX_QUERY_CHARS: usize = 2000;
/// Starts the result of a search, whose further lines are `- NAME: …`.
const LOADED: &str = "Loaded, and ready to call:";

#[derive(Deserialize, JsonSchema)]
struct Args {
    query: String,
}

/// The tool that finds MCP tools by name or keyword, and adds their schemas to later requests.
pub struct SearchTools {
    tools: Weak<McpTools>,
    /// A line for each server.
    index: String,
}

struct Search {
    tools: Arc<McpTools>,
    query: String,
}

impl SearchTools {
    /// Builds the index of `tools` that the description shows. Each server gets an equal share of the index for the
    /// names of its tools.
    pub fn new(owner: Weak<McpTools>, tools: &[Arc<RemoteTool>], connecting: &[String], context_window: u64) -> Self {
        let servers: Vec<_> = tools.chunk_by(|a, b| a.server == b.server).collect();
        let share = (context_window / 25).min(1200) / servers.len().max(1) as u64;
        let line = |tools: &&[Arc<RemoteTool>]| {
            let mut spent = 10;
            let fits = |name: &String| {
                spent += estimate_tokens(name) + 1;
                spent <= share
            };
            let mut names: Vec<_> = tools.iter().map(|tool| one_line(&tool.name, 80)).take_while(fits).collect();
            names.extend((names.len() < tools.len()).then(|| "…".into()));
            format!("{} ({}): {}", one_line(&tools[0].server, 60), count(tools.len(), "tool"), names.join(", "))
        };
        let waiting = connecting.iter().map(|name| format!("{}: connecting", one_line(name, 60)));
        Self {
            tools: owner,
            index: untrusted::defuse(&servers.iter().map(line).chain(waiting).collect::<Vec<_>>().join("\n")),
        }
    }
}

impl Tool for SearchTools {
    fn kind(&self) -> ToolKind {
        ToolKind::Other
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        let description = template!("tools/search_tools");
        ToolSpec {
            description: prompts.render(description, &[("servers", &self.index)]),
            ..spec_of::<Args>(description, prompts)
        }
    }

    fn prepare(&self, arguments: &str, _cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let tools =
            self.tools.upgrade().ok_or_else(|| ToolError::new(message!("The conversation has been closed.")))?;
        Ok(Box::new(Search { tools, query: head(&parse_arguments::<Args>(arguments)?.query, MAX_QUERY_CHARS).into() }))
    }
}

#[async_trait]
impl Call for Search {
    fn summary(&self) -> crate::i18n::Message {
        self.query.clone().into()
    }

    fn access(&self) -> Access {
        Access::Free
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let Self { tools, query } = *self;
        let Some(connecting) = cx.cancel.run_until_cancelled(tools.servers.settle()).await else {
            return Ok(Output::default());
        };
        let all = tools.all();
        let found = blocking(move || Ok(best(&query, &all))).await?;
        tools.load(found.iter().map(|tool| tool.alias.as_str()));
        tools.refresh(cx.capabilities.context_window);
        let mut text = if found.is_empty() {
            message!("No tool matches. Try other words, in English too, or a server's name.").to_string()
        } else {
            let lines: Vec<_> =
                found.iter().map(|tool| format!("- {}: {}", tool.alias, one_line(&tool.description, 100))).collect();
            format!("{LOADED}\n{}", untrusted::mark(&cx.prompts, "MCP servers", &lines.join("\n")))
        };
        if !connecting.is_empty() {
            text += &format!("\nStill connecting: {}.", connecting.join(", "));
        }
        Ok(Output::text(text))
    }
}

/// The tools that the query names; failing that, those with its rarest words, best in their names.
fn best(query: &str, tools: &[Arc<RemoteTool>]) -> Vec<Arc<RemoteTool>> {
    let words: Vec<_> = query.split([' ', ',', '，', '\n', '"']).filter(|word| !word.is_empty()).collect();
    let is_named = |tool: &RemoteTool, word: &str| tool.alias == word || tool.name == word;
    if words.iter().all(|word| tools.iter().any(|tool| is_named(tool, word))) {
        let named = tools.iter().filter(|tool| words.iter().any(|word| is_named(tool, word)));
        return named.take(MAX_NAMED_TOOLS).cloned().collect();
    }
    let set = |text: &str| terms(text).into_iter().collect::<HashSet<_>>();
    let texts: Vec<_> =
        tools.iter().map(|tool| (set(&format!("{} {}", tool.server, tool.name)), set(&tool.description))).collect();
    let rarity = |term: String| {
        let holders = texts.iter().filter(|(name, about)| name.contains(&term) || about.contains(&term)).count();
        (term, (1.0 + tools.len() as f64 / holders.max(1) as f64).ln())
    };
    let wanted: HashMap<_, _> = set(query).into_iter().map(rarity).collect();
    let mut scored: Vec<_> = (tools.iter().zip(&texts))
        .map(|(tool, (name, about))| {
            let weight = |term| f64::from(2 * u8::from(name.contains(term)) + u8::from(about.contains(term)));
            let by_name = if words.iter().any(|word| is_named(tool, word)) { 1000 } else { 0 };
            (wanted.iter().map(|(term, rarity)| (weight(term) * rarity * 10.0) as u64).sum::<u64>() + by_name, tool)
        })
        .filter(|(score, _)| *score > 0)
        .collect();
    scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    scored.into_iter().take(MAX_FOUND_TOOLS).map(|(_, tool)| tool.clone()).collect()
}

/// The tools that a message says were loaded, if it is the result of a search.
pub fn loaded_by(message: &Message) -> Vec<&str> {
    match message {
        Message::Tool { text, .. } if text.starts_with(LOADED) => {
            text.lines().filter_map(|line| Some(line.strip_prefix("- ")?.split_once(':')?.0)).collect()
        }
        _ => Vec::new(),
    }
}
