//! One session: the client's requests go to an engine, and the engine's events go back.

use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::questions::{self, Form};
use super::rpc::{Peer, Responder, error};
use super::updates::Updates;
use super::{options, prompt};
use crate::dispatch::EngineHandle;
use crate::engine::Project;
use crate::i18n::tr;
use crate::protocol::{
    Actor, Answer, ApprovalMode, Event, EventKind, Level, Op, OpResult, Question, QuestionId, RequestId, State, Status,
};

/// What the client asks of an open session.
pub enum Command {
    Prompt(Vec<acp::ContentBlock>, Responder),
    SetMode(ApprovalMode, Responder),
    SetOption(Op, Responder),
    Cancel,
    Close(Option<Responder>),
}

/// A request of the client's that the engine has.
struct Pending {
    id: RequestId,
    responder: Responder,
    is_prompt: bool,
    is_cancelled: bool,
    reached_limit: bool,
    result: Option<OpResult>,
}

/// A question of the engine's that the client has.
struct Asking {
    id: QuestionId,
    form: Form,
    reply: oneshot::Receiver<Value>,
}

/// One of the editor's sessions: its engine, and the requests and the question that still await an answer.
pub struct Session {
    engine: EngineHandle,
    project: Arc<Project>,
    peer: Arc<Peer>,
    updates: Updates,
    state: State,
    pending: Vec<Pending>,
    running: Option<RequestId>,
    asking: Option<Asking>,
}

impl Session {
    pub fn new(engine: EngineHandle, project: Arc<Project>, peer: Arc<Peer>, state: State) -> Self {
        let updates = Updates::new(peer.clone(), &state);
        Self { engine, project, peer, updates, state, pending: Vec::new(), running: None, asking: None }
    }

    pub fn id(&self) -> &str {
        &self.updates.session_id.0
    }

    /// The current modes and options, for the editor's menus.
    pub fn switches(&self) -> (acp::SessionModeState, Vec<acp::SessionConfigOption>) {
        (options::modes(self.state.approval), options::all(&self.state, &self.project.config))
    }

    /// Passes the client's commands to the engine, and its events back. Returns when the engine has closed and its
    /// processes have ended.
    pub async fn serve(mut self, mut commands: mpsc::UnboundedReceiver<Command>, closing: &CancellationToken) {
        let mut closers = Vec::new();
        let mut is_closing = false;
        loop {
            tokio::select! {
                event = self.engine.events.recv() => match event {
                    Some(event) if event.kind != EventKind::Closed => self.follow(event),
                    _ => break,
                },
                Some(command) = commands.recv() => self.handle_command(command, &mut closers),
                reply = next_reply(&mut self.asking) => self.take_reply(reply),
                () = closing.cancelled(), if !is_closing => {
                    is_closing = true;
                    self.handle_command(Command::Close(None), &mut closers);
                }
            }
        }
        commands.close();
        while let Ok(command) = commands.try_recv() {
            self.handle_command(command, &mut closers);
        }
        for pending in &mut self.pending {
            pending
                .result
                .get_or_insert(OpResult::Failed { message: tr!("The session has closed. Load it again.").into() });
        }
        self.answer_ended();
        for closer in closers {
            closer.succeed(&json!({}));
        }
    }

    fn handle_command(&mut self, command: Command, closers: &mut Vec<Responder>) {
        match command {
            Command::Prompt(blocks, responder) => match prompt::op_for(blocks, &self.project) {
                Ok(op) => self.submit(op, responder, true),
                Err(error) => responder.fail(error),
            },
            Command::SetMode(approval, responder) => {
                self.set_approval(approval);
                responder.succeed(&json!({}));
            }
            Command::SetOption(Op::SetApproval(approval), responder) => {
                self.set_approval(approval);
                responder.succeed(&acp::SetSessionConfigOptionResponse::new(self.switches().1));
            }
            Command::SetOption(op, responder) => self.submit(op, responder, false),
            Command::Cancel => self.interrupt(Op::Interrupt),
            Command::Close(responder) => {
                closers.extend(responder);
                self.interrupt(Op::Shutdown);
            }
        }
    }

    fn submit(&mut self, op: Op, responder: Responder, is_prompt: bool) {
        let id = self.engine.send(op);
        self.pending.push(Pending {
            id,
            responder,
            is_prompt,
            is_cancelled: false,
            reached_limit: false,
            result: None,
        });
    }

    /// The engine follows at once, also during a turn.
    fn set_approval(&mut self, approval: ApprovalMode) {
        self.engine.send(Op::SetApproval(approval));
        self.set_state(State { approval, ..self.state.clone() });
    }

    fn interrupt(&mut self, op: Op) {
        for pending in &mut self.pending {
            pending.is_cancelled = true;
        }
        self.engine.send(op);
    }

    /// Acts on one event of the engine's.
    pub fn follow(&mut self, event: Event) {
        let running = self.pending.iter_mut().find(|pending| Some(pending.id) == self.running);
        match event.kind {
            EventKind::OpStarted { id } => self.running = Some(id),
            EventKind::OpEnded { id, result } => {
                self.running.take_if(|running| *running == id);
                if let Some(pending) = self.pending.iter_mut().find(|pending| pending.id == id) {
                    pending.result = Some(result);
                }
            }
            // The state follows the end of a request, and the client should have it before the answer.
            EventKind::State(state) => {
                self.updates.usage(&state.total, state.context_tokens, Some(state.context_window));
                self.set_state(state);
                self.answer_ended();
            }
            EventKind::Idle => self.answer_ended(),
            EventKind::ApprovalChanged { approval } => self.set_state(State { approval, ..self.state.clone() }),
            EventKind::Question { id, question } => self.ask(id, question, &event.actor),
            EventKind::QuestionClosed { id } => {
                if let Some(asking) = self.asking.take_if(|asking| asking.id == id) {
                    asking.form.close(&self.updates, false);
                }
            }
            // The editor's own control shows how the change of an option went.
            EventKind::Report(_) | EventKind::Notice { level: Level::Error, .. }
                if running.as_ref().is_some_and(|running| !running.is_prompt) => {}
            _ => {
                if let (EventKind::TurnEnded(summary), Some(running)) = (&event.kind, running) {
                    running.reached_limit = summary.status == Status::Limit;
                }
                self.updates.show(event);
            }
        }
    }

    fn set_state(&mut self, state: State) {
        let old = std::mem::replace(&mut self.state, state);
        let new = &self.state;
        if old.approval != new.approval {
            self.updates
                .send(acp::SessionUpdate::CurrentModeUpdate(acp::CurrentModeUpdate::new(new.approval.to_string())));
        }
        if (old.approval, old.mode, &old.provider, &old.model) != (new.approval, new.mode, &new.provider, &new.model) {
            self.updates.send(acp::SessionUpdate::ConfigOptionUpdate(acp::ConfigOptionUpdate::new(self.switches().1)));
        }
    }

    fn answer_ended(&mut self) {
        let ended: Vec<_> = self.pending.extract_if(.., |pending| pending.result.is_some()).collect();
        for Pending { responder, is_prompt, is_cancelled, reached_limit, result, .. } in ended {
            let reason = match result {
                _ if is_prompt && is_cancelled => acp::StopReason::Cancelled,
                _ if reached_limit => acp::StopReason::MaxTurnRequests,
                Some(OpResult::Failed { message }) => {
                    responder.fail(error(acp::ErrorCode::InternalError, message));
                    continue;
                }
                Some(OpResult::Cancelled) => acp::StopReason::Cancelled,
                _ => acp::StopReason::EndTurn,
            };
            if is_prompt {
                responder.succeed(&acp::PromptResponse::new(reason));
            } else {
                responder.succeed(&acp::SetSessionConfigOptionResponse::new(self.switches().1));
            }
        }
    }

    fn ask(&mut self, id: QuestionId, question: Question, actor: &Actor) {
        match questions::form(question, actor, &mut self.updates) {
            Some((form, request)) => {
                let reply = self.peer.ask("session/request_permission", &request);
                self.asking = Some(Asking { id, form, reply });
            }
            None => drop(self.engine.send(Op::Answer { id, answer: Answer::Dismissed })),
        }
    }

    /// An error, or an option that was not offered, counts as a no.
    fn take_reply(&mut self, reply: Value) {
        let Some(Asking { id, form, .. }) = self.asking.take() else { return };
        let outcome = serde_json::from_value(reply).map(|reply: acp::RequestPermissionResponse| reply.outcome);
        let answer = match outcome {
            Ok(acp::RequestPermissionOutcome::Selected(selected)) => form.answer(&selected.option_id),
            Ok(acp::RequestPermissionOutcome::Cancelled) => {
                form.close(&self.updates, false);
                return self.interrupt(Op::Interrupt);
            }
            _ => Answer::Dismissed,
        };
        form.close(&self.updates, answer != Answer::Dismissed);
        self.engine.send(Op::Answer { id, answer });
    }
}

async fn next_reply(asking: &mut Option<Asking>) -> Value {
    match asking {
        Some(asking) => (&mut asking.reply).await.unwrap_or_default(),
        None => std::future::pending().await,
    }
}
