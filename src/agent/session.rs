//! An open conversation, between turns as well as during them.

use std::sync::Arc;

use parking_lot::Mutex;

use super::commands::{self, CommandError};
use super::hooks::{self, Hook};
use super::replay;
use super::steering::Steering;
use crate::ledger::{self, Ledger, Listing};
use crate::memory::Conversation;
use crate::protocol::{Actor, Choice, Client, EventKind, Level, Mode, State};
use crate::tools::Services;

/// How many conversations the picker offers.
const PICKER_ROWS: usize = 500;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Resume {
    #[default]
    New,
    Latest,
    Id(String),
    Pick,
}

pub struct Session {
    pub services: Arc<Services>,
    pub main: Arc<Conversation>,
    pub client: Client,
    pub steering: Arc<Steering>,
    pub hooks: Vec<Box<dyn Hook>>,
    mode: Mutex<Mode>,
}

impl Session {
    pub async fn open(
        services: Arc<Services>,
        resume: Resume,
        client: Client,
        steering: Arc<Steering>,
    ) -> Result<Arc<Self>, CommandError> {
        let config = &services.config;
        let (ledger, notices) = match choose(resume, &services, &client).await? {
            Some(listing) => Ledger::open(&listing.path, &config.secrets)?,
            None => (Ledger::create(config), Vec::new()),
        };
        let main = Arc::new(Conversation::new(Arc::new(ledger), Actor::default()));
        main.reload()?;
        if client.is_interactive() && main.ledger().tally().turn > 0 {
            client.emit(EventKind::Replay { events: replay::events(main.ledger().live_entries()?) });
        }
        for notice in notices {
            client.notice(Level::Warning, notice);
        }
        let mode = Mutex::new(config.mode());
        let session = Arc::new(Self { services, main, client, steering, hooks: hooks::all(), mode });
        for hook in &session.hooks {
            hook.session_opened(&session).await?;
        }
        session.announce_commands();
        Ok(session)
    }

    pub fn ledger(&self) -> &Arc<Ledger> {
        self.main.ledger()
    }

    pub fn mode(&self) -> Mode {
        *self.mode.lock()
    }

    pub fn set_mode(&self, mode: Mode) {
        *self.mode.lock() = mode;
    }

    /// Tells the client how things stand.
    pub async fn announce(&self) {
        let Ok(provider) = self.services.models.current() else { return };
        let context_window = provider.capabilities().await.context_window;
        let tally = self.ledger().tally();
        self.client.emit(EventKind::State(State {
            session_id: self.ledger().id().into(),
            workspace: self.services.config.workspace.root().into(),
            provider: provider.name().into(),
            model: provider.model().into(),
            context_window,
            context_tokens: self.main.tokens(),
            mode: self.mode(),
            approval: self.services.policy.mode(),
            turns: tally.turn,
            total: tally.total,
            todos: self.main.todos(),
        }));
    }

    /// Tells a client with a menu which slash commands there are.
    pub fn announce_commands(&self) {
        if self.client.is_interactive() {
            self.client.emit(EventKind::Commands { commands: commands::list(&self.services) });
        }
    }

    /// Ends the child processes.
    pub async fn close(&self) {
        let hooks = futures_util::future::join_all(self.hooks.iter().map(|hook| hook.closing(self)));
        tokio::join!(hooks, self.services.shell.shutdown());
    }
}

/// `None` stands for a new conversation.
async fn choose(resume: Resume, services: &Services, client: &Client) -> Result<Option<Listing>, CommandError> {
    let config = &services.config;
    let listings = if resume == Resume::New { return Ok(None) } else { ledger::list(config) };
    match resume {
        Resume::Id(id) => {
            let found = ledger::find(config, &id)?;
            if !listings.iter().any(|listing| listing.path == found.path) {
                let folder = found.workspace()?;
                return Err(CommandError::new(format!(
                    "Conversation {id} belongs to {folder}. Start there, or give --cwd."
                )));
            }
            Ok(Some(found))
        }
        _ if listings.is_empty() => {
            client.notice(Level::Info, "This folder has no earlier conversation, so a new one starts.");
            Ok(None)
        }
        Resume::Pick if !client.is_interactive() => {
            Err(CommandError::new("--resume needs an id here. `paicli sessions` lists them, and -c takes the latest."))
        }
        Resume::Pick => {
            let choice = |listing: &Listing| Choice {
                label: listing.title(),
                hint: listing.updated_locally(),
                ..Choice::default()
            };
            let choices = listings.iter().take(PICKER_ROWS).map(choice).collect();
            let chosen = client.choose("Resume a conversation", Vec::new(), choices).await;
            let at = chosen.ok_or_else(|| CommandError::new("No conversation was chosen."))?;
            Ok(listings.into_iter().nth(at))
        }
        Resume::New | Resume::Latest => Ok(listings.into_iter().next()),
    }
}
