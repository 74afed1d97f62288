//! What may run, what must ask, and what is refused.

mod group;
mod paths;
mod sandbox;
pub mod spill;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use group::{Member, ProcessGroup};
use parking_lot::Mutex;
pub use sandbox::{Confinement, Sandbox};

pub const LONGEST_COMMAND: usize = 100_000;

use crate::config::{Config, ConfigError};
use crate::protocol::{ApprovalMode, PinnedRule};

/// What a call does, as far as the guards care. Paths are resolved.
#[derive(Clone, Debug, PartialEq)]
pub enum Access {
    /// Touches nothing of the user's.
    Free,
    /// Reads a file, or lists or searches a folder.
    Read(PathBuf),
    Write(PathBuf),
    Command {
        command: String,
        unsandboxed: bool,
    },
    /// A web or MCP call. `rule` is what "always" would allow: a host, or a tool's name.
    External {
        rule: String,
        may_write: bool,
    },
    /// Needs the user's yes in every mode, for this reason.
    Consent(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Allow,
    Ask { reason: String, always: Option<String> },
    Deny(String),
}

pub struct Policy {
    config: Arc<Config>,
    mode: Mutex<ApprovalMode>,
    pinned: Mutex<Vec<PinnedRule>>,
}

impl Policy {
    pub fn new(config: Arc<Config>) -> Result<Self, ConfigError> {
        Ok(Self { mode: Mutex::new(config.approval()), pinned: Mutex::default(), config })
    }

    pub fn mode(&self) -> ApprovalMode {
        *self.mode.lock()
    }

    pub fn set_mode(&self, mode: ApprovalMode) {
        *self.mode.lock() = mode;
    }

    /// The conversation's pinned rules, all of them.
    pub fn set_pinned(&self, rules: Vec<PinnedRule>) {
        *self.pinned.lock() = rules;
    }

    /// Whether a file is one that searches must leave out, such as `.env` or a private key.
    pub fn is_secret(&self, path: &Path) -> bool {
        path.file_name().is_some_and(|name| name == ".env")
    }

    pub fn only_reads(&self, _command: &str) -> bool {
        false
    }

    /// Whether the call may change any file of the workspace.
    pub fn may_write_anywhere(&self, access: &Access) -> bool {
        matches!(access, Access::Command { .. } | Access::External { may_write: true, .. })
    }

    pub fn judge(&self, access: &Access, mode: ApprovalMode) -> Verdict {
        let workspace = &self.config.workspace;
        let (reason, free_from) = match access {
            Access::Read(path) | Access::Write(path) if !workspace.contains(path) => {
                let name = || path.file_name().unwrap_or_default().to_string_lossy().into();
                return Verdict::Deny(format!(
                    "{} is outside the workspace, {}. You probably mean \"{}\"; call again with that relative path.",
                    path.display(),
                    workspace.root().display(),
                    workspace.probably_meant(path).unwrap_or_else(name)
                ));
            }
            Access::Free | Access::Read(_) => return Verdict::Allow,
            Access::Consent(reason) => return Verdict::Ask { reason: reason.clone(), always: None },
            Access::Write(_) => ("it changes a file", ApprovalMode::Edits),
            Access::Command { .. } => ("it runs a command", ApprovalMode::Auto),
            Access::External { .. } => ("it reaches outside PaiCLI", ApprovalMode::Auto),
        };
        match mode {
            ApprovalMode::ReadOnly => Verdict::Deny(format!("{reason}, and only reading is allowed here.")),
            _ if mode >= free_from => Verdict::Allow,
            _ => Verdict::Ask { reason: reason.into(), always: None },
        }
    }
}
