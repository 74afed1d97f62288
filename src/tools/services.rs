//! The services that tools and the engine share for the life of the process. None loads anything
//! before it is needed.

use std::sync::Arc;

use super::Registry;
use super::shell::Shell;
use crate::code::CodeIndex;
use crate::config::{Config, ConfigError};
use crate::mcp::Mcp;
use crate::memory::Memory;
use crate::policy::Policy;
use crate::prompt::{LayerInput, Prompts, Template};
use crate::protocol::{ApprovalMode, Layer, Profile};
use crate::provider::Models;
use crate::skills::Skills;
use crate::snapshot::Snapshots;

pub struct Services {
    pub config: Arc<Config>,
    pub prompts: Prompts,
    pub models: Models,
    pub policy: Policy,
    pub shell: Shell,
    pub snapshots: Snapshots,
    pub memory: Memory,
    pub mcp: Mcp,
    pub skills: Skills,
    pub code: CodeIndex,
    pub registry: Registry,
}

impl Services {
    pub fn new(config: Config) -> Result<Arc<Self>, ConfigError> {
        let config = Arc::new(config);
        Ok(Arc::new(Self {
            prompts: Prompts::new(&config),
            models: Models::new(config.clone()),
            policy: Policy::new(config.clone())?,
            shell: Shell::new(config.clone()),
            snapshots: Snapshots::new(config.clone()),
            memory: Memory::new(config.clone()),
            mcp: Mcp::new(config.clone()),
            skills: Skills::new(config.clone()),
            code: CodeIndex::new(config.clone()),
            registry: Registry::default(),
            config,
        }))
    }

    /// The nine layers as they would be rendered now.
    pub fn layers(
        &self,
        role: Template,
        read_only: bool,
        context_window: u64,
        profile: Profile,
        overview: &str,
    ) -> Vec<Layer> {
        let limits = &self.config.settings.limits;
        let limits = format!(
            "{} A command is stopped after {} s unless you give a timeout, and its output is cut to {} characters.",
            self.shell.sandbox.in_words(),
            limits.command().as_secs(),
            limits.output_chars(),
        );
        self.prompts.for_profile(profile).layers(&LayerInput {
            overview,
            limits: &limits,
            role,
            approval: if read_only { ApprovalMode::ReadOnly } else { self.policy.mode() },
            workspace: self.config.workspace.root(),
            instructions: &self.memory.instructions(context_window),
            skills: &self.skills.index(context_window, profile),
        })
    }
}
