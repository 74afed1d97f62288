//! Which tools are on offer. Their order is fixed, since a changed list costs the whole cache.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::{Services, Tool, ToolError, extensions, files, memory, search, shell};
use crate::protocol::ToolSpec;

#[derive(Default)]
pub struct Registry {
    built_in: OnceLock<ToolSet>,
    external: Mutex<ToolSet>,
}

impl Registry {
    /// Replaces the tools that come and go. They are listed after all the others.
    pub fn set_external(&self, tools: ToolSet) {
        *self.external.lock() = tools;
    }

    pub fn external(&self) -> ToolSet {
        self.external.lock().clone()
    }
}

impl Services {
    pub fn built_in_tools(&self) -> &ToolSet {
        self.registry.built_in.get_or_init(|| {
            let groups = [files::tools(), search::tools(), shell::tools(), memory::tools(), extensions::tools(self)];
            ToolSet::new(groups.into_iter().flatten(), self)
        })
    }
}

#[derive(Clone, Default)]
pub struct ToolSet {
    tools: Vec<Arc<dyn Tool>>,
    specs: Vec<ToolSpec>,
    /// Tools that can be called by name, though their schemas are not sent.
    unlisted: Vec<(String, Arc<dyn Tool>)>,
}

impl ToolSet {
    pub fn new(tools: impl IntoIterator<Item = Arc<dyn Tool>>, services: &Services) -> Self {
        let tools: Vec<_> = tools.into_iter().collect();
        Self { specs: tools.iter().map(|tool| tool.spec(&services.prompts)).collect(), tools, unlisted: Vec::new() }
    }

    pub fn followed_by(mut self, more: Self) -> Self {
        self.tools.extend(more.tools);
        self.specs.extend(more.specs);
        self.unlisted.extend(more.unlisted);
        self
    }

    pub fn with_unlisted(mut self, more: Self) -> Self {
        self.unlisted.extend(more.specs.into_iter().map(|spec| spec.name).zip(more.tools));
        self
    }

    pub fn filtered(&self, keep: impl Fn(&str) -> bool) -> Self {
        let pairs = self.tools.iter().cloned().zip(self.specs.iter().cloned());
        let (tools, specs) = pairs.filter(|(_, spec)| keep(&spec.name)).unzip();
        Self { tools, specs, unlisted: self.unlisted.iter().filter(|(name, _)| keep(name)).cloned().collect() }
    }

    pub fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    pub fn get(&self, name: &str) -> Result<&dyn Tool, ToolError> {
        if let Some(at) = self.specs.iter().position(|spec| spec.name == name) {
            return Ok(self.tools[at].as_ref());
        }
        if let Some((_, tool)) = self.unlisted.iter().find(|(known, _)| known == name) {
            return Ok(tool.as_ref());
        }
        let names: Vec<_> = self.specs.iter().map(|spec| spec.name.as_str()).collect();
        let name = crate::text::one_line(name, 100);
        Err(ToolError::new(format!("There is no tool \"{name}\". The tools are: {}.", names.join(", "))))
    }
}
