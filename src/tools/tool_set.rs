//! Which tools are on offer. Their order is fixed, since a changed list costs the whole cache.

use std::sync::Arc;

use super::{Tool, ToolError, aliases};
use crate::i18n::message;
use crate::prompt::Prompts;
use crate::protocol::{Profile, ToolKind, ToolSpec};
use crate::text::one_line;

/// The tools that a model can call, and the specs of those that it is told of.
#[derive(Clone, Default)]
pub struct ToolSet {
    entries: Vec<Arc<Entry>>,
    listed: Vec<ToolSpec>,
}

/// A tool with its full spec.
pub struct Entry {
    pub tool: Arc<dyn Tool>,
    pub spec: ToolSpec,
}

impl ToolSet {
    /// A set in which every tool is listed, in the order given.
    pub fn new(tools: impl IntoIterator<Item = Arc<dyn Tool>>, prompts: &Prompts) -> Self {
        let entry = |tool: Arc<dyn Tool>| Arc::new(Entry { spec: tool.spec(prompts), tool });
        let entries: Vec<_> = tools.into_iter().map(entry).collect();
        Self { listed: entries.iter().map(|entry| entry.spec.clone()).collect(), entries }
    }

    /// Adds the tools of `more` after these.
    pub fn followed_by(mut self, more: Self) -> Self {
        self.entries.extend(more.entries);
        self.listed.extend(more.listed);
        self
    }

    /// Adds tools that can be called by name, though their schemas are not sent.
    pub fn with_unlisted(mut self, more: Self) -> Self {
        self.entries.extend(more.entries);
        self
    }

    /// The tools of the kinds to `keep`.
    pub fn filtered(&self, keep: impl Fn(ToolKind) -> bool) -> Self {
        let mut kept = self.clone();
        kept.entries.retain(|entry| keep(entry.tool.kind()));
        kept.listed.retain(|spec| kept.entries.iter().any(|entry| entry.spec.name == spec.name));
        kept
    }

    /// The tools of the names to `keep`.
    pub fn filtered_by_name(mut self, keep: impl Fn(&str) -> bool) -> Self {
        self.entries.retain(|entry| keep(&entry.spec.name));
        self.listed.retain(|spec| keep(&spec.name));
        self
    }

    /// The kind of each tool whose name is `wanted`.
    pub fn kinds_of(&self, wanted: impl Fn(&str) -> bool) -> Vec<ToolKind> {
        self.entries.iter().filter(|entry| wanted(&entry.spec.name)).map(|entry| entry.tool.kind()).collect()
    }

    /// The same tools, listed as `profile` has them.
    pub fn for_profile(mut self, profile: Profile, prompts: &Prompts) -> Self {
        if profile == Profile::Lean {
            let prompts = prompts.for_profile(profile);
            self.listed = self.entries.iter().filter_map(|entry| entry.tool.lean_spec(&prompts)).collect();
        }
        self
    }

    /// What a request lists.
    pub fn specs(&self) -> &[ToolSpec] {
        &self.listed
    }

    /// The names of the tools that can be called but are not listed.
    pub fn held_back(&self) -> Vec<&str> {
        let names = self.entries.iter().map(|entry| entry.spec.name.as_str());
        names.filter(|name| self.listed.iter().all(|spec| spec.name != *name)).collect()
    }

    /// The tool with exactly this name.
    pub fn find(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().map(Arc::as_ref).find(|entry| entry.spec.name == name)
    }

    /// The tool that a model means by this name, which may be another agent's.
    pub fn meant_by(&self, name: &str) -> Option<&Entry> {
        let bare = name.trim().trim_start_matches("functions.");
        self.find(name).or_else(|| self.find(bare)).or_else(|| {
            let ours = aliases::tool_named(bare).map_or(bare, |alias| alias.ours);
            self.entries.iter().map(Arc::as_ref).find(|entry| aliases::is_same_name(&entry.spec.name, ours))
        })
    }

    /// The tool with exactly this name. If there is none, the error tells the model which tools are listed.
    pub fn get(&self, name: &str) -> Result<&Entry, ToolError> {
        self.find(name).ok_or_else(|| {
            let names: Vec<_> = self.listed.iter().map(|spec| spec.name.as_str()).collect();
            ToolError::new(message!(
                "There is no tool \"%{name}\". The tools are: %{names}.",
                name = one_line(name, 100),
                names = names.join(", ")
            ))
        })
    }
}
