//! The flags that set up the engine.

use std::path::PathBuf;

use super::sections::providers::Effort;
use crate::protocol::{ApprovalMode, Mode, SandboxMode};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Flags {
    /// How a task is worked on [default: react]
    #[arg(long, global = true, ignore_case = true)]
    pub mode: Option<Mode>,
    /// What runs without asking [default: ask]
    #[arg(long, global = true, ignore_case = true)]
    pub approval: Option<ApprovalMode>,
    /// Whether commands are confined [default: auto]
    #[arg(long, global = true, ignore_case = true)]
    pub sandbox: Option<SandboxMode>,
    /// Paths that change only with your explicit yes; repeatable
    #[arg(long, global = true, value_name = "GLOB")]
    pub protect: Vec<String>,
    /// The vendor, or a provider from config.json
    #[arg(long, global = true, value_name = "NAME")]
    pub provider: Option<String>,
    /// The model's id
    #[arg(short, long, global = true, value_name = "ID")]
    pub model: Option<String>,
    /// How hard the model thinks, where it has such a setting
    #[arg(long, global = true, ignore_case = true, value_name = "LEVEL")]
    pub effort: Option<Effort>,
    /// The workspace [default: the current folder]
    #[arg(long, global = true, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// A further folder, with the workspace's rights, guards and undo; repeatable
    #[arg(long, global = true, value_name = "DIR")]
    pub add_dir: Vec<PathBuf>,
    /// End a turn after this many model requests [default: no limit]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_steps: Option<u32>,
}
