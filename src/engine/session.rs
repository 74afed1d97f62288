//! What lives as long as a conversation is open.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::controls::Controls;
use super::inbox::Inbox;
use super::main_agent::main_tools;
use super::project::Project;
use super::replay;
use crate::context::Conversation;
use crate::ledger::{Body, Ledger, LedgerError};
use crate::protocol::{Client, EventKind, Level, State};
use crate::provider::Provider;
use crate::tools::ToolSet;

/// An open conversation, between turns as well as during them.
pub struct Session {
    pub project: Arc<Project>,
    pub controls: Arc<Controls>,
    /// The context that the user talks to.
    pub main: Arc<Conversation>,
    pub client: Client,
    pub inbox: Arc<Inbox>,
    /// Fires when a turn has written a skill, and so changed the slash commands.
    pub skills_changed: watch::Sender<()>,
    /// What the hooks of a start have for the model. It is locked while they run.
    pub(super) hook_context: Arc<tokio::sync::Mutex<Vec<String>>>,
    warnings_shown: Mutex<HashSet<String>>,
}

impl Session {
    /// Opens the ledger at `path`, or starts a new one. It blocks, since it reads the whole file.
    pub fn open(
        project: Arc<Project>,
        controls: Arc<Controls>,
        path: Option<PathBuf>,
        client: Client,
        inbox: Arc<Inbox>,
    ) -> Result<Arc<Self>, LedgerError> {
        let (ledger, notices) = match path {
            Some(path) => Ledger::open(&path, &project.secrets)?,
            None => (Ledger::create(&project.config, &project.secrets), Vec::new()),
        };
        let main = Arc::new(Conversation::main(Arc::new(ledger)));
        main.reload()?;
        if client.is_interactive() && main.ledger().tally().turn > 0 {
            client.emit(EventKind::Replay { events: replay::events(main.ledger().live_entries()?)? });
        }
        for notice in notices {
            client.notice(Level::Warning, notice);
        }
        for folder in main.ledger().tally().folders {
            if let Err(error) = project.workspace.add_folder(&folder) {
                client.notice(Level::Warning, error);
            }
        }
        controls.policy.set_pinned(main.pinned_rules());
        Ok(Arc::new(Self {
            project,
            controls,
            main,
            client,
            inbox,
            skills_changed: Default::default(),
            hook_context: Arc::default(),
            warnings_shown: Mutex::default(),
        }))
    }

    pub fn ledger(&self) -> &Arc<Ledger> {
        self.main.ledger()
    }

    /// Writes the added folders to the ledger, so that a resumed conversation has them too.
    pub fn record_folders(&self) -> Result<(), LedgerError> {
        for path in self.project.workspace.added_folders() {
            // A folder from a settings file lasts only as long as that file names it and has consent.
            if self.project.config.claude_folders.contains(&path) {
                continue;
            }
            if !self.ledger().tally().folders.contains(&path) && path.to_str().is_some() {
                self.main.record(Body::FolderAdded { path })?;
            }
        }
        Ok(())
    }

    /// Shows a warning unless this conversation has had it.
    pub fn warn_once(&self, warning: String) {
        if self.warnings_shown.lock().insert(warning.clone()) {
            self.client.notice(Level::Warning, warning);
        }
    }

    /// Counts the tools as the next turn would offer them, and returns the window.
    pub async fn measure(&self, provider: &dyn Provider) -> u64 {
        let capabilities = provider.capabilities().await;
        let tools = if capabilities.tools {
            main_tools(&self.project, &self.controls, capabilities.profile)
        } else {
            ToolSet::default()
        };
        let window = self.main.window(provider).await;
        self.main.measure(tools.specs(), window);
        window
    }

    /// Sends the client a `State` event. It sends none while no model can be used.
    pub async fn announce(&self) {
        let Ok(provider) = self.controls.models.current() else { return };
        let context_window = provider.capabilities().await.context_window;
        let tally = self.ledger().tally();
        if tally.turn > 0 {
            self.measure(&*provider).await;
        }
        self.client.emit(EventKind::State(State {
            session_id: self.ledger().id().clone(),
            workspace: self.project.config.root().into(),
            provider: provider.name().into(),
            model: provider.model().into(),
            billing: provider.connection().and_then(|connection| connection.billing()).map(String::from),
            is_scripted: provider.is_scripted(),
            context_window,
            context_tokens: self.main.tokens(),
            mode: self.controls.mode(),
            approval: self.controls.policy.mode(),
            turns: tally.turn,
            total: tally.total,
            todos: self.main.todos(),
        }));
    }
}
