//! What may run, what must ask, and what is refused.

mod command;
mod flags;
mod judge;
mod outside;
mod paths;
mod permissions;
mod protected;
mod reasons;
mod rules;
mod sandboxed;
mod verdict;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use command::MAX_COMMAND_BYTES;
use parking_lot::Mutex;
use paths::PathGuard;
pub use protected::{Protected, ProtectedFiles, Restoration};
pub use reasons::{Denial, Grounds, Reason};
pub use rules::{Rule, RuleStore, StoreError};
pub use verdict::{Always, Ask, Verdict};

use crate::config::{Config, ConfigError};
use crate::i18n::Message;
use crate::protocol::{ApprovalMode, PinnedRule};
use crate::text::Secrets;
use crate::workspace::Workspace;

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
        /// Where it starts.
        folder: PathBuf,
        reach: Reach,
    },
    /// A web or MCP call. `rule` is what "always" would allow: a host, or a tool's name.
    External {
        rule: String,
        /// `rule` is a host, so the user's rules about hosts apply to it.
        is_host: bool,
        may_write: bool,
    },
    /// Needs the user's approval for this reason, even in `auto`.
    Consent(Reason),
    /// Changes long-term memory. With a reason it asks in every mode, `read-only` too.
    Memory {
        asks_because: Option<Reason>,
    },
}

/// How far a command asks to reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// The workspace is closed to its writes, as for a planner's command.
    Closed,
    Sandbox,
    /// The outside network too, which the mode `sandboxed` otherwise cuts off.
    Network,
    Unsandboxed,
}

/// The guards of one conversation: they give a verdict on a call, and run nothing.
pub struct Policy {
    config: Arc<Config>,
    workspace: Workspace,
    mode: Mutex<ApprovalMode>,
    pinned: Mutex<Vec<PinnedRule>>,
    protected: Mutex<Arc<Protected>>,
    /// The allow rules of the skill that the user started this turn with.
    grants: Mutex<Vec<crate::config::permission::Permission>>,
    paths: PathGuard,
    /// Why commands can no longer be undone, once the snapshots have found that out.
    snapshot_gap: Mutex<Option<Message>>,
    /// The folders that the user has declined to add, and is not asked about again.
    declined_folders: Mutex<Vec<PathBuf>>,
    /// The rules that "always" has saved.
    pub saved: Arc<RuleStore>,
    /// Held by each call that may change a protected file, so that none puts back another's work.
    pub protected_files: Arc<tokio::sync::Mutex<ProtectedFiles>>,
}

impl Policy {
    /// Fails if a protected pattern of the flags or the settings can't be used.
    pub fn new(config: Arc<Config>, workspace: Workspace, secrets: Secrets) -> Result<Self, ConfigError> {
        protected::check_patterns(&config, &workspace)?;
        let saved = RuleStore::new(&config).into();
        let protected_files = ProtectedFiles::new(config.clone(), workspace.clone(), secrets);
        Ok(Self::sharing(config, workspace, saved, Arc::new(protected_files.into())))
    }

    #[cfg(test)]
    fn of(config: Config) -> Self {
        let workspace = config.open_workspace().unwrap();
        Self::new(config.into(), workspace, Secrets::default()).unwrap()
    }

    /// Guards with a mode and pinned rules of their own. The saved rules and the protected files' copies are shared.
    pub fn for_conversation(&self) -> Self {
        Self::sharing(self.config.clone(), self.workspace.clone(), self.saved.clone(), self.protected_files.clone())
    }

    fn sharing(
        config: Arc<Config>,
        workspace: Workspace,
        saved: Arc<RuleStore>,
        protected_files: Arc<tokio::sync::Mutex<ProtectedFiles>>,
    ) -> Self {
        Self {
            mode: Mutex::new(config.approval()),
            pinned: Mutex::default(),
            grants: Mutex::default(),
            protected: Mutex::new(Protected::new(&config, &workspace, &[]).into()),
            paths: PathGuard::new(config.clone(), workspace.clone()),
            snapshot_gap: Mutex::default(),
            declined_folders: Mutex::default(),
            saved,
            protected_files,
            config,
            workspace,
        }
    }

    pub fn mode(&self) -> ApprovalMode {
        *self.mode.lock()
    }

    pub fn set_mode(&self, mode: ApprovalMode) {
        *self.mode.lock() = mode;
    }

    /// Replaces all of the conversation's pinned rules.
    pub fn set_pinned(&self, rules: Vec<PinnedRule>) {
        *self.protected.lock() = Protected::new(&self.config, &self.workspace, &rules).into();
        *self.pinned.lock() = rules;
    }

    /// The protected paths. They are worked out again if the workspace's folders have changed.
    pub fn protected(&self) -> Arc<Protected> {
        let mut protected = self.protected.lock();
        if !protected.covers(&self.workspace) {
            *protected = Protected::new(&self.config, &self.workspace, &self.pinned.lock()).into();
        }
        protected.clone()
    }

    /// What stays protected from a call that the user has let break the `waived` rules.
    pub fn protected_but_for(&self, waived: &[PinnedRule]) -> Arc<Protected> {
        if waived.is_empty() {
            return self.protected();
        }
        let mut rules = self.pinned.lock().clone();
        rules.retain(|rule| !waived.contains(rule));
        Protected::new(&self.config, &self.workspace, &rules).into()
    }

    /// Lets the file tools read a skill's folder, wherever it is.
    pub fn open_for_reading(&self, folder: &Path) {
        self.paths.open_for_reading(folder);
    }

    /// Whether a file is one that searches must leave out, such as `.env` or a private key.
    pub fn is_secret(&self, path: &Path) -> bool {
        self.paths.is_secret(path)
    }

    /// As `is_secret`, but it also finds a private key by its content, so it opens the file.
    pub fn holds_secrets(&self, path: &Path) -> bool {
        self.paths.holds_secrets(path)
    }

    /// What a sandboxed command that starts in the workspace's root does.
    pub fn command_in_root(&self, command: &str) -> Access {
        Access::Command { command: command.into(), folder: self.paths.root().into(), reach: Reach::Sandbox }
    }

    /// Whether every part of a command that starts in `folder` is proven to change nothing.
    pub fn only_reads(&self, command: &str, folder: &Path) -> bool {
        !command::analyse(command, folder, &self.paths).may_write()
    }

    /// The words of each program that a command starts, as far as they can be told.
    pub fn programs_of(&self, command: &str) -> Vec<Vec<String>> {
        let invocations = command::analyse(command, self.paths.root(), &self.paths).invocations;
        invocations.into_iter().map(|words| words.into_iter().map(|word| word.text).collect()).collect()
    }

    /// Whether the call may change any file of the workspace.
    pub fn may_write_anywhere(&self, access: &Access) -> bool {
        match access {
            Access::Command { reach: Reach::Closed, .. } => false,
            Access::Command { reach: Reach::Unsandboxed, .. } => true,
            Access::Command { command, folder, .. } => !self.only_reads(command, folder),
            Access::External { may_write, .. } => *may_write,
            _ => false,
        }
    }

    /// Does what the user's "always" to this question stands for. Rules are lifted in the ledger, and not here.
    pub fn remember(&self, ask: &Ask) -> Result<(), StoreError> {
        match &ask.always {
            Some(Always::Save(rules)) => self.saved.add(rules)?,
            Some(Always::AllowEdits) => {
                let mut mode = self.mode.lock();
                *mode = ApprovalMode::Edits.max(*mode);
            }
            Some(Always::Lift(_)) | None => {}
        }
        Ok(())
    }
}
