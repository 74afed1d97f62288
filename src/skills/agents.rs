//! Agent files: a prompt, tools and a model for a sub-agent.

use std::path::PathBuf;

use super::command_files::{MarkdownFile, markdown_files};
use super::manifest::FrontMatter;
use super::{Rejected, Skills, Source};
use crate::config::claude::rules::split_rules;
use crate::config::claude::tools::tools_meant_by;
use crate::config::permission::Wildcard;
use crate::i18n::{Message, tr};
use crate::protocol::ToolKind;
use crate::text::one_line;

/// The keys that have an effect, or that only decorate.
const KNOWN_KEYS: &[&str] = &["name", "description", "tools", "disallowedtools", "model", "color"];

/// One agent file, in our own names.
pub struct AgentFile {
    pub name: String,
    pub description: String,
    pub prompt: String,
    /// As it was written.
    pub model: Option<String>,
    /// `None` stands for all.
    pub tools: Option<Vec<Wildcard>>,
    denied_tools: Vec<Wildcard>,
    only_plans: bool,
    /// The keys and tools that have no effect here.
    pub unsupported: Vec<String>,
    pub source: Source,
    pub path: PathBuf,
}

impl Skills {
    /// The agent files, and those that can't be used. Of several with one name, the first that is found wins.
    pub fn agents(&self) -> (Vec<AgentFile>, Vec<Rejected>) {
        let mut agents = Vec::<AgentFile>::new();
        let mut rejected = Vec::new();
        for file in markdown_files("agents", &self.config) {
            match AgentFile::parse(&file) {
                Ok(agent) if agents.iter().any(|known| known.name == agent.name) => {}
                Ok(agent) => agents.push(agent),
                Err(reason) => {
                    rejected.push(Rejected { name: file.name, source: file.source, folder: file.path, reason })
                }
            }
        }
        (agents, rejected)
    }
}

impl AgentFile {
    fn parse(file: &MarkdownFile) -> Result<Self, Message> {
        let front = FrontMatter::required(file.text.as_ref().map_err(Message::clone)?)?;
        let only_plans = front.get("permissionmode") == Some("plan");
        let mut unsupported = front.keys_other_than(KNOWN_KEYS);
        unsupported.retain(|key| !(only_plans && key == "permissionmode"));
        let mut tools = None;
        if let Some(list) = front.get("tools") {
            let meant = tools.insert(Vec::new());
            for written in split_rules(list) {
                let ours = tools_meant_by(&written);
                if ours.is_empty() {
                    unsupported.push(tr!("the tool %{written}", written = one_line(&written, 60)));
                } else if written.contains('(') {
                    unsupported.push(tr!("the pattern in %{written}", written = one_line(&written, 60)));
                }
                meant.extend(ours);
            }
        }
        let denied = split_rules(front.get("disallowedtools").unwrap_or_default());
        Ok(Self {
            name: front.name_or(file.name.rsplit(':').next().unwrap_or_default())?,
            description: front.description()?,
            model: front.get("model").map(String::from),
            tools,
            denied_tools: denied.iter().flat_map(|written| tools_meant_by(written)).collect(),
            only_plans,
            unsupported,
            source: file.source,
            path: file.path.clone(),
            prompt: front.body,
        })
    }

    /// Whether the file's `tools` allow this tool, and its `disallowedTools` don't deny it.
    pub fn may_use(&self, tool: &str) -> bool {
        let is_among = |patterns: &Vec<Wildcard>| patterns.iter().any(|pattern| pattern.matches(tool));
        self.tools.as_ref().is_none_or(is_among) && !is_among(&self.denied_tools)
    }

    /// Whether it has a tool that can change things. Its calls then take the usual approval. `kinds` are those of the
    /// built-in tools that it may use.
    pub fn may_write(&self, kinds: &[ToolKind]) -> bool {
        let may_edit = kinds.contains(&ToolKind::Edit);
        // Naming no tools and denying both edit tools is the usual way to describe a reader.
        if self.only_plans || (self.tools.is_none() && !may_edit) {
            return false;
        }
        let names_a_server = self.tools.iter().flatten().any(|pattern| pattern.0.starts_with("mcp__"));
        may_edit || kinds.contains(&ToolKind::Execute) || names_a_server
    }
}
