//! What lives as long as a start folder is in use.

use std::sync::Arc;

use super::runtime::Runtime;
use crate::code::CodeIndex;
use crate::config::{Config, ConfigError, Loaded, Trust};
use crate::hooks::Hooks;
use crate::instructions::Instructions;
use crate::mcp::Mcp;
use crate::memory::Memory;
use crate::policy::Policy;
use crate::process::Sandbox;
use crate::prompt::{LayerInput, Prompts, Template};
use crate::protocol::{ApprovalMode, Layer, Profile};
use crate::skills::Skills;
use crate::snapshot::Snapshots;
use crate::text::Secrets;
use crate::tools::files::SharedFiles;
use crate::workspace::Workspace;

/// What the conversations in one folder share. None of it loads anything before it is needed.
pub struct Project {
    pub runtime: Arc<Runtime>,
    pub config: Arc<Config>,
    /// What the user had answered about the project's own settings when `config` was read.
    pub trust: Trust,
    /// What was skipped while `config` was read.
    pub config_warnings: Vec<String>,
    pub workspace: Workspace,
    /// The runtime's.
    pub secrets: Secrets,
    pub prompts: Prompts,
    pub instructions: Instructions,
    pub skills: Skills,
    pub hooks: Arc<Hooks>,
    pub snapshots: Snapshots,
    pub memory: Arc<Memory>,
    pub mcp: Arc<Mcp>,
    pub code: Arc<CodeIndex>,
    pub sandbox: Arc<Sandbox>,
    pub files: Arc<SharedFiles>,
    /// The guards as the settings alone make them. Each conversation gets a copy with its own mode and rules.
    pub base_policy: Policy,
}

/// What the system prompt depends on beside the project.
pub struct PromptChoice<'a> {
    /// The text of the mode layer.
    pub role: Template,
    pub approval: ApprovalMode,
    pub window: u64,
    pub profile: Profile,
    pub overview: &'a str,
}

impl Project {
    /// Opens the workspace, and sets up the project's services. The keys of its settings are masked from here on.
    pub fn open(runtime: Arc<Runtime>, loaded: Loaded) -> Result<Arc<Self>, ConfigError> {
        let Loaded { config, trust, warnings } = loaded;
        let config = Arc::new(config);
        let workspace = config.open_workspace()?;
        let secrets = runtime.secrets.clone();
        secrets.add(config.keys());
        Ok(Arc::new(Self {
            prompts: Prompts::new(&config),
            instructions: Instructions::new(config.clone(), workspace.clone()),
            skills: Skills::new(config.clone(), workspace.clone()),
            hooks: Hooks::new(config.clone(), workspace.clone(), secrets.clone()),
            snapshots: Snapshots::new(config.clone(), workspace.clone(), secrets.clone()),
            memory: Memory::new(config.clone(), workspace.clone(), secrets.clone(), runtime.memory_writer.clone())
                .into(),
            mcp: Mcp::new(config.clone(), secrets.clone()).into(),
            code: CodeIndex::new(config.clone(), workspace.clone()).into(),
            sandbox: Sandbox::new(config.clone(), workspace.clone()).into(),
            files: Arc::default(),
            base_policy: Policy::new(config.clone(), workspace.clone(), secrets.clone())?,
            workspace,
            secrets,
            config,
            trust,
            config_warnings: warnings,
            runtime,
        }))
    }

    /// The nine layers as they would be rendered now.
    pub fn layers(&self, choice: &PromptChoice) -> Vec<Layer> {
        let limits = &self.config.settings.limits;
        let added = self.workspace.added_folders();
        let added: String =
            added.iter().map(|folder| format!("\nAdded to the workspace: {}", folder.display())).collect();
        let limits = format!(
            "{} A command is stopped after {} s unless you give a timeout, and its output is cut to {} \
             characters.{added}",
            self.sandbox.in_words(choice.approval == ApprovalMode::Sandboxed),
            limits.command().as_secs(),
            limits.output_chars(),
        );
        let mut layers = self.prompts.for_profile(choice.profile).layers(&LayerInput {
            role: choice.role,
            approval: choice.approval,
            workspace: self.config.root(),
            overview: choice.overview,
            limits: &limits,
            instructions: &self.instructions.of_project(choice.window),
            skills: &self.skills.index(choice.window, choice.profile),
        });
        if let (Some(closing), Some(more)) = (layers.last_mut(), &self.config.flags.append_system_prompt) {
            closing.text = format!("{}\n\n{more}", closing.text).trim().into();
        }
        layers
    }
}
