//! From a front end's flags to an open conversation.

use std::sync::Arc;

use tokio::task::spawn_blocking;

use super::Dispatcher;
use crate::commands::demo::Demo;
use crate::commands::onboarding::{self, Onboarded};
use crate::commands::{self, CommandError};
use crate::config::Flags;
use crate::engine::{Controls, Project, Runtime, Session, session_opened};
use crate::ledger::LedgerError;
use crate::plan;
use crate::protocol::{EventKind, Resume};
use crate::provider::Provider;

/// What a front end starts the engine with.
#[derive(Default)]
pub struct Launch {
    pub runtime: Arc<Runtime>,
    pub flags: Flags,
    pub resume: Resume,
    /// Someone is there to answer questions.
    pub interactive: bool,
    /// Used instead of the configured model.
    pub provider: Option<Arc<dyn Provider>>,
    /// An open project to share with other conversations, instead of the one that `flags` name.
    pub project: Option<Arc<Project>>,
    /// Works on a scratch project with scripted replies.
    pub demo: bool,
}

impl Dispatcher {
    /// Loads the project, and opens the first conversation. Returns `None` if the user left during set-up.
    pub(super) async fn start(&self, launch: Launch) -> Result<Option<(Arc<Session>, Option<Demo>)>, CommandError> {
        let Launch { runtime, flags, resume, mut provider, project, demo, .. } = launch;
        let onboarded = match project {
            Some(project) => Onboarded::Ready(project),
            None if demo => Onboarded::Demo,
            None => onboarding::configure(&runtime, flags.clone(), provider.is_none(), &self.client).await?,
        };
        let (project, demo) = match onboarded {
            Onboarded::Quit => return Ok(None),
            Onboarded::Ready(project) => (project, None),
            Onboarded::Demo => {
                let (demo, project) = Demo::prepare(&runtime, flags, &self.client)?;
                provider = Some(Demo::model());
                (project, Some(demo))
            }
        };
        let controls = Controls::new(&project);
        if let Some(provider) = provider {
            controls.models.switch(provider);
        }
        controls.models.current()?;
        controls.shell.report_to(&self.client);
        let session = match self.open(project.clone(), controls.clone(), resume).await {
            Err(CommandError::Ledger(LedgerError::InUse(id))) if self.client.is_interactive() => {
                self.open(project, controls, commands::offer_fork(id, &self.client).await?).await?
            }
            opened => opened?,
        };
        session.announce().await;
        Ok(Some((session, demo)))
    }

    /// Makes the conversation that `resume` names the open one.
    pub(super) async fn open(
        &self,
        project: Arc<Project>,
        controls: Arc<Controls>,
        resume: Resume,
    ) -> Result<Arc<Session>, CommandError> {
        let path = commands::choose_conversation(resume, &project, &self.client).await?;
        let client = self.client.clone();
        let inbox = self.inbox.clone();
        let opening = spawn_blocking(move || Session::open(project, controls, path, client, inbox));
        let session = opening.await.map_err(|crash| CommandError::new(crash.to_string()))??;
        let previous = self.session.lock().replace(session.clone());
        session_opened(&session).await?;
        crate::engine::hooks::switch(previous.as_deref(), &session).await;
        plan::announce_unfinished(&session)?;
        if self.client.is_interactive() {
            announce_commands(&session);
        }
        Ok(session)
    }
}

/// Tells the client which slash commands there are, now and whenever a server or a skill changes them.
fn announce_commands(session: &Arc<Session>) {
    let announce =
        |session: &Session| session.client.emit(EventKind::Commands { commands: commands::list(&session.project) });
    let mut servers = session.project.mcp.changes();
    let mut skills = session.skills_changed.subscribe();
    announce(session);
    let session = Arc::downgrade(session);
    tokio::spawn(async move {
        loop {
            let changed = tokio::select! {
                changed = servers.changed() => changed,
                changed = skills.changed() => changed,
            };
            match (changed, session.upgrade()) {
                (Ok(()), Some(session)) => announce(&session),
                _ => return,
            }
        }
    });
}
