//! Commands for skills, MCP servers and the browser.

mod browser;
mod browser_login;
mod login;
mod prompts;
mod server_reports;
mod servers;
mod setup;
mod skills;

use std::sync::Arc;

pub use login::ask_for_inputs;
pub use setup::describe_files;

use super::{CommandError, Context, Effect};
use crate::engine::Project;
use crate::engine::Session;
use crate::protocol::{CommandInfo, Report};

// The commands that list skills, hooks and agent files, and manage MCP servers.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List the skills, and those rejected with the reason
    Skills {
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
    /// List the hooks, where each is from, and what is not supported
    Hooks {
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
    /// List the agent files that the model can delegate to
    Agents {
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show, add, remove, restart or disable MCP servers
    Mcp {
        #[command(subcommand)]
        action: Option<servers::McpAction>,
        /// Print the list as one JSON array
        #[arg(long, global = true)]
        json: bool,
    },
}

impl Command {
    /// Runs the command. `mcp` with no action lists the servers.
    pub async fn run(self, cx: &Context<'_>) -> Result<Report, CommandError> {
        match self {
            Self::Skills { json } => Ok(skills::list(cx.project, json)),
            Self::Hooks { json } => Ok(setup::hooks(cx, json)),
            Self::Agents { json } => Ok(setup::agents(cx, json)),
            Self::Mcp { action, json } => action.unwrap_or(servers::McpAction::List).run(json, cx).await,
        }
    }
}

// The slash commands `/skill` and `/browser`.
#[derive(Debug, clap::Subcommand)]
pub enum Slash {
    /// Run a skill: /skill NAME [words]; with no name, list them
    Skill { text: Option<String> },
    /// Give the model a browser: a clean one, or your own Chrome
    Browser(browser::Browser),
}

impl Slash {
    /// Returns the command's report, or the request for a turn that runs the skill.
    pub async fn run(self, session: &Arc<Session>) -> Result<Effect, CommandError> {
        let cx = Context::of(session);
        match self {
            Self::Skill { text } => skills::slash(&text.unwrap_or_default(), session),
            Self::Browser(browser) => browser.run(&cx).await.map(Effect::Report),
        }
    }
}

/// The slash commands that skills and MCP prompts add.
pub fn added_commands(project: &Project) -> Vec<CommandInfo> {
    skills::commands(project).into_iter().chain(prompts::commands(project)).collect()
}

/// Runs the slash command of a skill or an MCP prompt. Returns `None` if none has this name.
pub async fn run_added(name: &str, arguments: &str, session: &Arc<Session>) -> Option<Result<Effect, CommandError>> {
    if session.project.skills.scan().has(name) {
        return Some(skills::run(name, arguments, &session.project));
    }
    prompts::run(name, arguments, session).await
}
