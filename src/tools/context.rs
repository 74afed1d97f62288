//! What a call can reach.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::ToolError;
use super::files::SharedFiles;
use super::pipeline::BackgroundHooks;
use crate::config::Config;
use crate::context::Conversation;
use crate::hooks::Hooks;
use crate::i18n::message;
use crate::ledger::SeenFile;
use crate::policy::Policy;
use crate::prompt::Prompts;
use crate::protocol::{CallId, Client};
use crate::provider::Capabilities;
use crate::snapshot::TurnSnapshot;
use crate::text::Secrets;
use crate::workspace::Workspace;

/// The state that every role of one turn shares.
pub struct TurnState {
    pub snapshot: TurnSnapshot,
    pub background_hooks: BackgroundHooks,
}

/// What every call gets. A tool that needs a service, such as the index or the shell, holds that itself.
#[derive(Clone)]
pub struct CallContext {
    pub config: Arc<Config>,
    pub workspace: Workspace,
    pub secrets: Secrets,
    pub prompts: Prompts,
    pub policy: Arc<Policy>,
    pub files: Arc<SharedFiles>,
    pub hooks: Arc<Hooks>,
    pub turn: Arc<TurnState>,
    /// The caller's own context.
    pub conversation: Arc<Conversation>,
    pub client: Client,
    pub capabilities: Capabilities,
    /// The caller can't write by any route, whatever the approval mode.
    pub read_only: bool,
    pub call_id: CallId,
    /// Fires on Esc, and when the call's time is up.
    pub cancel: CancellationToken,
    /// The files seen by calls of this reply, which the ledger may not hold yet.
    pub seen_in_reply: Arc<Mutex<HashMap<String, SeenFile>>>,
}

/// A path that a model named.
#[derive(Clone, Debug)]
pub struct Target {
    /// Resolved.
    pub path: PathBuf,
    /// Relative, if it is in the workspace.
    pub shown: String,
    /// For the start of the result: a line that says the path was corrected, or nothing.
    pub correction: String,
}

impl CallContext {
    /// A copy of this context for one call, which can be cancelled by itself.
    pub fn for_call(&self, call_id: &CallId) -> Self {
        Self { call_id: call_id.clone(), cancel: self.cancel.child_token(), ..self.clone() }
    }

    /// How many characters of one result the model gets.
    pub fn output_chars(&self) -> usize {
        self.config.settings.limits.output_chars().min(self.capabilities.context_window as usize).max(200)
    }

    /// Resolves a path as the model wrote it, and corrects stray spaces. It does not check that access is allowed.
    pub fn target(&self, written: &str) -> Result<Target, ToolError> {
        let workspace = &self.workspace;
        let corrected = workspace.without_stray_spaces(written);
        let path = corrected.clone().map_or_else(|| workspace.resolve(written), Ok).map_err(|error| {
            ToolError::new(message!(
                "The path \"%{path}\" can't be used: %{error}.",
                path = crate::text::one_line(written, 200),
                error
            ))
        })?;
        let shown = workspace.display(&path);
        let correction = corrected.map(|_| {
            format!("{}\n", message!("\"%{written}\" does not exist, so \"%{shown}\" was used.", written, shown))
        });
        Ok(Target { path, shown, correction: correction.unwrap_or_default() })
    }

    /// Explains a failed read, with the path probably meant if nothing is there.
    pub fn unreadable(&self, path: &Path, error: &io::Error) -> ToolError {
        let shown = self.workspace.display(path);
        let root = self.workspace.root().display();
        ToolError::new(match error.kind() {
            io::ErrorKind::NotFound => match self.workspace.probably_meant(path) {
                Some(meant) => {
                    message!(
                        "%{shown} does not exist in %{root}. You probably mean \"%{meant}\"; call again with it.",
                        shown,
                        root,
                        meant
                    )
                }
                None => message!(
                    "%{shown} does not exist in %{root}. Find the right path with glob_files or list_dir.",
                    shown,
                    root
                ),
            },
            io::ErrorKind::IsADirectory => message!("%{shown} is a folder. Use list_dir, or name a file in it.", shown),
            _ => message!("Can't read %{shown}: %{error}.", shown, error),
        })
    }
}
