//! `paicli acp`: version 1 of the Agent Client Protocol on stdio, for editors.

mod content;
mod opening;
mod options;
mod prompt;
mod questions;
mod rpc;
mod session;
mod updates;

use std::collections::HashMap;
use std::sync::Arc;

use agent_client_protocol_schema::{ProtocolVersion, v1 as acp};
use opening::{History, Opening};
use parking_lot::Mutex;
use rpc::{Incoming, Peer, Responder, parse};
use serde_json::{Value, json};
use session::Command;
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::config::Flags;
use crate::engine::Runtime;
use crate::i18n::tr;
use crate::protocol::{Exit, Resume};
use crate::text::one_line;

/// What the tasks of one connection share.
struct Server {
    runtime: Arc<Runtime>,
    /// Each session starts from these.
    flags: Flags,
    peer: Arc<Peer>,
    /// The open sessions, by id.
    sessions: Mutex<HashMap<String, UnboundedSender<Command>>>,
    /// Fires when the client has gone.
    closing: CancellationToken,
}

/// Serves until the client goes away or `stop` ends, and then stops every process that a session started.
pub async fn run(runtime: Arc<Runtime>, flags: Flags, stop: impl Future) -> Exit {
    let closing = CancellationToken::new();
    let peer = Peer::on_stdout(closing.clone());
    let server = Arc::new(Server { runtime, flags, peer, sessions: Mutex::default(), closing });
    let mut lines = rpc::read_stdin();
    let mut tasks = JoinSet::new();
    let mut stop = std::pin::pin!(stop);
    let exit = loop {
        let line = tokio::select! {
            line = lines.recv() => line,
            () = server.closing.cancelled() => None,
            _ = &mut stop => break Exit::Interrupted,
        };
        let Some(line) = line else { break Exit::Success };
        match server.peer.receive(line) {
            Some(Incoming::Request { method, params, responder }) => {
                if let Err(error) = server.request(&method, params, &responder, &mut tasks) {
                    responder.fail(error);
                }
            }
            Some(Incoming::Notification { method, params }) if method == "session/cancel" => {
                if let Ok(acp::CancelNotification { session_id, .. }) = parse(params) {
                    // A notification gets no answer, so one for an unknown session is dropped.
                    let _ = server.send(&session_id, Command::Cancel);
                }
            }
            _ => {}
        }
        while tasks.try_join_next().is_some() {}
    };
    server.closing.cancel();
    while tasks.join_next().await.is_some() {}
    server.peer.flush().await;
    exit
}

impl Server {
    /// Answers at once, or hands `responder` to the task that will.
    fn request(
        self: &Arc<Self>,
        method: &str,
        params: Value,
        responder: &Responder,
        tasks: &mut JoinSet<()>,
    ) -> Result<(), acp::Error> {
        let responder = responder.clone();
        let mut open = |opening: Opening, responder| drop(tasks.spawn(self.clone().open(opening, responder)));
        match method {
            "initialize" => {
                parse::<acp::InitializeRequest>(params)?;
                responder.succeed(&capabilities());
            }
            "authenticate" => {
                opening::require_model(&self.config_for(None)?)?;
                responder.succeed(&json!({}));
            }
            "session/new" => {
                let acp::NewSessionRequest { cwd, mcp_servers, .. } = parse(params)?;
                open(Opening { cwd, mcp_servers, resume: Resume::New, history: History::Skip }, responder);
            }
            "session/load" => {
                let acp::LoadSessionRequest { cwd, mcp_servers, session_id, .. } = parse(params)?;
                let resume = Resume::Id(session_id.to_string());
                open(Opening { cwd, mcp_servers, resume, history: History::Replay }, responder);
            }
            "session/resume" => {
                let acp::ResumeSessionRequest { cwd, mcp_servers, session_id, .. } = parse(params)?;
                let resume = Resume::Id(session_id.to_string());
                open(Opening { cwd, mcp_servers, resume, history: History::Skip }, responder);
            }
            "session/list" => {
                let request = parse(if params.is_null() { json!({}) } else { params })?;
                let server = self.clone();
                tasks.spawn_blocking(move || match server.list(request) {
                    Ok(page) => responder.succeed(&page),
                    Err(error) => responder.fail(error),
                });
            }
            "session/prompt" => {
                let acp::PromptRequest { session_id, prompt, .. } = parse(params)?;
                self.send(&session_id, Command::Prompt(prompt, responder))?;
            }
            "session/set_mode" => {
                let acp::SetSessionModeRequest { session_id, mode_id, .. } = parse(params)?;
                self.send(&session_id, Command::SetMode(options::switch(&mode_id.0)?, responder))?;
            }
            "session/set_config_option" => {
                let request: acp::SetSessionConfigOptionRequest = parse(params)?;
                self.send(&request.session_id, Command::SetOption(options::op_for(&request)?, responder))?;
            }
            "session/close" => {
                let acp::CloseSessionRequest { session_id, .. } = parse(params)?;
                self.send(&session_id, Command::Close(Some(responder)))?;
            }
            _ => {
                let message = tr!("PaiCLI has no method \"%{method}\".", method = one_line(method, 80));
                return Err(rpc::error(acp::ErrorCode::MethodNotFound, message));
            }
        }
        Ok(())
    }

    fn send(&self, id: &acp::SessionId, command: Command) -> Result<(), acp::Error> {
        if self.sessions.lock().get(&*id.0).is_some_and(|session| session.send(command).is_ok()) {
            return Ok(());
        }
        let message =
            tr!("No open session has the id \"%{id}\". Load it, or start a new one.", id = one_line(&id.0, 80));
        Err(rpc::error(acp::ErrorCode::ResourceNotFound, message))
    }
}

/// A client that asks for another version is offered this one, as the protocol says.
fn capabilities() -> acp::InitializeResponse {
    let sessions = acp::SessionCapabilities::new()
        .list(acp::SessionListCapabilities::new())
        .resume(acp::SessionResumeCapabilities::new())
        .close(acp::SessionCloseCapabilities::new());
    let capabilities = acp::AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(acp::PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(acp::McpCapabilities::new().http(true).sse(true))
        .session_capabilities(sessions);
    let set_up = acp::AuthMethodAgent::new("set-up", tr!("Use the key that PaiCLI has"))
        .description(tr!("Run `paicli` in a terminal to set up a model and its key, then try again."));
    acp::InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .auth_methods(vec![acp::AuthMethod::Agent(set_up)])
        .agent_info(acp::Implementation::new("paicli", env!("CARGO_PKG_VERSION")).title("PaiCLI"))
}
