//! What a user has chosen or started in a conversation.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::project::Project;
use crate::policy::Policy;
use crate::protocol::Mode;
use crate::provider::Models;
use crate::tools::mcp::McpTools;
use crate::tools::shell::Shell;
use crate::tools::{Tool, ToolSet, files, load_skill, memory, search, shell, web};

/// A conversation's model, modes, jobs and tools. `/clear` and `/resume` hand them on to the next conversation,
/// and a subcommand gets fresh ones.
pub struct Controls {
    pub models: Models,
    /// The guards, with the approval mode and the pinned rules.
    pub policy: Arc<Policy>,
    /// Starts commands, and keeps the jobs.
    pub shell: Arc<Shell>,
    pub mcp_tools: Arc<McpTools>,
    /// The command that has to pass before a turn is done.
    pub until: Mutex<Option<String>>,
    mode: Mutex<Mode>,
    built_in_tools: OnceLock<ToolSet>,
}

impl Controls {
    /// The controls as the project's settings and flags start them.
    pub fn new(project: &Project) -> Arc<Self> {
        let config = &project.config;
        Arc::new(Self {
            models: Models::new(config.clone(), project.secrets.clone(), project.runtime.http.clone()),
            policy: project.base_policy.for_conversation().into(),
            shell: Shell::new(config.clone(), project.secrets.clone(), project.sandbox.clone()).into(),
            mcp_tools: McpTools::new(project.mcp.clone(), config.settings.mcp.clone(), project.prompts.clone()),
            until: Mutex::new(config.flags.until.clone()),
            mode: Mutex::new(config.mode()),
            built_in_tools: OnceLock::new(),
        })
    }

    pub fn mode(&self) -> Mode {
        *self.mode.lock()
    }

    pub fn set_mode(&self, mode: Mode) {
        *self.mode.lock() = mode;
    }

    /// The tools that need nothing of the engine, in the order in which a request lists them.
    pub fn built_in_tools(&self, project: &Project) -> &ToolSet {
        self.built_in_tools.get_or_init(|| {
            let groups: [Vec<Arc<dyn Tool>>; _] = [
                files::tools(),
                search::tools(&project.code),
                shell::tools(&self.shell),
                memory::tools(&project.memory),
                vec![Arc::new(load_skill::LoadSkill(project.skills.clone()))],
                web::tools(&project.config),
            ];
            ToolSet::new(groups.into_iter().flatten(), &project.prompts)
        })
    }
}
