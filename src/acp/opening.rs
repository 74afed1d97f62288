//! Starting, loading and listing sessions.

use std::path::PathBuf;
use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use serde_json::{Map, Value, json};
use tokio::sync::mpsc;

use super::Server;
use super::rpc::{Responder, error, invalid_params};
use super::session::{Command, Session};
use crate::commands::onboarding::{self, Onboarded};
use crate::config::server_files::GivenServers;
use crate::config::{Config, ConfigError, Flags};
use crate::dispatch::{EngineHandle, Launch};
use crate::i18n::{for_user, tr};
use crate::ledger;
use crate::protocol::{Answer, Client, Event, EventKind, Op, Resume};

const MAX_OPEN_SESSIONS: usize = 100;
const SESSIONS_PER_PAGE: usize = 100;

/// A request for a session.
pub struct Opening {
    pub cwd: PathBuf,
    pub mcp_servers: Vec<acp::McpServer>,
    pub resume: Resume,
    pub history: History,
}

/// Whether the client is sent what was said before.
#[derive(Clone, Copy, PartialEq)]
pub enum History {
    Replay,
    Skip,
}

impl Server {
    /// Opens a session, and serves it until it closes.
    pub(super) async fn open(self: Arc<Self>, opening: Opening, responder: Responder) {
        let history = opening.history;
        let is_new = opening.resume == Resume::New;
        let (mut session, early) = match self.start(opening).await {
            Ok(started) => started,
            Err(error) => return responder.fail(error),
        };
        let (sender, commands) = mpsc::unbounded_channel();
        self.sessions.lock().insert(session.id().into(), sender);
        // The history comes before the answer, and all else after it, when the client knows the session.
        let (past, news): (Vec<_>, Vec<_>) =
            early.into_iter().partition(|event| matches!(event.kind, EventKind::Replay { .. }));
        if history == History::Replay {
            for event in past {
                session.follow(event);
            }
        }
        let (modes, options) = session.switches();
        if is_new {
            responder
                .succeed(&acp::NewSessionResponse::new(session.id().to_string()).modes(modes).config_options(options));
        } else {
            // The answer to `session/resume` has the same fields.
            responder.succeed(&acp::LoadSessionResponse::new().modes(modes).config_options(options));
        }
        for event in news {
            session.follow(event);
        }
        session.serve(commands, &self.closing).await;
        self.sessions.lock().retain(|_, session| !session.is_closed());
    }

    /// Also returns the events that came while the engine started.
    async fn start(&self, opening: Opening) -> Result<(Session, Vec<Event>), acp::Error> {
        if self.sessions.lock().len() >= MAX_OPEN_SESSIONS {
            let message = tr!("%{limit} sessions are open, which is the limit. Close one.", limit = MAX_OPEN_SESSIONS);
            return Err(error(acp::ErrorCode::InvalidRequest, message));
        }
        let mut flags = self.flags_for(Some(opening.cwd))?;
        flags.mcp_config.push(given_servers(opening.mcp_servers));
        // No question can be put before there is a session, so set-up and trust are left to the terminal.
        let (client, mut warnings) = Client::new(false);
        let configured = onboarding::configure(&self.runtime, flags.clone(), true, &client).await;
        let Onboarded::Ready(project) = configured.map_err(unusable)? else { return Err(acp::Error::auth_required()) };
        require_model(&project.config)?;
        if let Resume::Id(id) = &opening.resume {
            let found = ledger::find(&project.config, id);
            let id = found.map_err(|cause| error(acp::ErrorCode::ResourceNotFound, for_user(&cause)))?.id;
            let open = self.sessions.lock().get(id.as_str()).cloned();
            // A conversation has one writer, so a client that loads it again gives up the first.
            if let Some(open) = open {
                let _ = open.send(Command::Close(None));
                open.closed().await;
            }
        }
        let mut early: Vec<_> = std::iter::from_fn(|| warnings.try_recv().ok()).collect();
        let mut engine = EngineHandle::start(Launch {
            runtime: self.runtime.clone(),
            flags,
            resume: opening.resume,
            interactive: true,
            project: Some(project.clone()),
            ..Launch::default()
        });
        let mut failure = tr!("PaiCLI is shutting down.").to_string();
        let mut is_closing = false;
        loop {
            let event = tokio::select! {
                biased;
                event = engine.events.recv() => event,
                () = self.closing.cancelled(), if !is_closing => {
                    is_closing = true;
                    engine.send(Op::Shutdown);
                    continue;
                }
            };
            let Some(event) = event.filter(|event| event.kind != EventKind::Closed) else {
                return Err(error(acp::ErrorCode::InternalError, failure));
            };
            match event.kind {
                EventKind::State(state) => return Ok((Session::new(engine, project, self.peer.clone(), state), early)),
                EventKind::StartFailed { message } => failure = message,
                EventKind::Question { id, .. } => drop(engine.send(Op::Answer { id, answer: Answer::Dismissed })),
                _ => early.push(event),
            }
        }
    }

    /// One page of the conversations of a folder or of all folders, the latest first. It blocks.
    pub(super) fn list(&self, request: acp::ListSessionsRequest) -> Result<acp::ListSessionsResponse, acp::Error> {
        let start = request.cursor.map_or(Ok(0), |cursor| cursor.parse::<usize>());
        let start = start.map_err(|_| invalid_params(tr!("That cursor is not one of ours. Leave it out.")))?;
        let config = self.config_for(request.cwd.clone())?;
        let listings = if request.cwd.is_some() { ledger::list(&config) } else { ledger::list_everywhere(&config) };
        let describe = |listing: &ledger::Listing| {
            let cwd = request.cwd.clone().or_else(|| listing.workspace().ok().map(PathBuf::from))?;
            Some(
                acp::SessionInfo::new(listing.id.to_string(), cwd)
                    .title(listing.title())
                    .updated_at(listing.updated.to_string()),
            )
        };
        let page = listings.iter().skip(start).take(SESSIONS_PER_PAGE).filter_map(describe).collect();
        let end = start.saturating_add(SESSIONS_PER_PAGE);
        Ok(acp::ListSessionsResponse::new(page).next_cursor((end < listings.len()).then(|| end.to_string())))
    }

    /// Without a folder, the settings are those of the folder that we were started in.
    pub(super) fn config_for(&self, cwd: Option<PathBuf>) -> Result<Config, acp::Error> {
        Ok(self.runtime.load_config(self.flags_for(cwd)?).map_err(unusable)?.config)
    }

    fn flags_for(&self, cwd: Option<PathBuf>) -> Result<Flags, acp::Error> {
        if cwd.as_ref().is_some_and(|cwd| !cwd.is_absolute() || !cwd.is_dir()) {
            return Err(invalid_params(tr!("cwd must be the absolute path of an existing folder.")));
        }
        Ok(Flags { cwd: cwd.or(self.flags.cwd.clone()), ..self.flags.clone() })
    }
}

/// Fails, saying how to set one, unless the settings give a model and its key.
pub fn require_model(config: &Config) -> Result<(), acp::Error> {
    config.connection().map(drop).map_err(|cause| error(acp::ErrorCode::AuthRequired, for_user(&cause)))
}

fn unusable(cause: ConfigError) -> acp::Error {
    error(acp::ErrorCode::InternalError, for_user(&cause))
}

/// The client's servers, as `mcp.json` would have them.
fn given_servers(servers: Vec<acp::McpServer>) -> GivenServers {
    let headers =
        |list: Vec<acp::HttpHeader>| -> Value { list.into_iter().map(|header| (header.name, header.value)).collect() };
    let mut entries = Map::new();
    for server in servers {
        let (name, entry) = match server {
            acp::McpServer::Stdio(server) => {
                let env: Value = server.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
                (server.name, json!({"command": server.command.to_string_lossy(), "args": server.args, "env": env}))
            }
            acp::McpServer::Http(server) => {
                (server.name, json!({"url": server.url, "headers": headers(server.headers)}))
            }
            acp::McpServer::Sse(server) => {
                (server.name, json!({"type": "sse", "url": server.url, "headers": headers(server.headers)}))
            }
            _ => continue,
        };
        entries.insert(name, entry);
    }
    GivenServers { source: tr!("the editor").into(), content: Map::from_iter([("mcpServers".into(), entries.into())]) }
}
