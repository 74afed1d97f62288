//! The engine as a front end sees it: requests in, events out. One task routes each request as it comes, and
//! another performs those that have to wait their turn.

mod perform;
mod start;
#[cfg(test)]
mod tests;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use parking_lot::Mutex;
pub use start::Launch;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio_util::sync::CancellationToken;

use crate::commands::{self, CommandError};
use crate::engine::{Inbox, Next, Order, Session};
use crate::i18n::{for_user, tr};
use crate::protocol::{Client, Event, EventKind, Level, Op, OpResult, Request, RequestId};

/// A front end's two queues to one conversation at a time. Dropping `requests` shuts the engine down.
pub struct EngineHandle {
    pub requests: UnboundedSender<Request>,
    pub events: UnboundedReceiver<Event>,
    last_id: RequestId,
}

/// What the two tasks share.
struct Dispatcher {
    client: Client,
    inbox: Arc<Inbox>,
    /// `None` until the settings have been read.
    session: Mutex<Option<Arc<Session>>>,
    closing: CancellationToken,
}

impl EngineHandle {
    /// Starts an engine, and returns at once. Settings are read in the background, and requests wait for that.
    pub fn start(launch: Launch) -> Self {
        let (client, events) = Client::new(launch.interactive);
        let (requests, incoming) = mpsc::unbounded_channel();
        let inbox = Arc::new(Inbox::new(client.clone()));
        let dispatcher =
            Arc::new(Dispatcher { client, inbox, session: Mutex::default(), closing: CancellationToken::new() });
        tokio::spawn(dispatcher.clone().route(incoming));
        tokio::spawn(async move {
            let client = &dispatcher.client;
            match AssertUnwindSafe(dispatcher.serve(launch)).catch_unwind().await {
                Ok(Ok(())) => {}
                Ok(Err(error)) => client.emit(EventKind::StartFailed { message: for_user(&error) }),
                Err(_) => client.notice(Level::Error, tr!("PaiCLI hit a bug of its own. Resume with `paicli -c`.")),
            }
            dispatcher.inbox.clear();
            let session = dispatcher.session.lock().take();
            if let Some(session) = session {
                tokio::join!(session.project.mcp.leave(client), session.controls.shell.shutdown());
                crate::engine::hooks::close(&session).await;
            }
            client.emit(EventKind::Closed);
        });
        Self { requests, events, last_id: RequestId::default() }
    }

    /// Sends `op` under a new id. An engine that has closed ignores it.
    pub fn send(&mut self, op: Op) -> RequestId {
        let id = self.last_id.advance();
        let _ = self.requests.send(Request { id, op });
        id
    }
}

impl Dispatcher {
    /// Acts at once on what can't wait, and puts the rest in the inbox.
    async fn route(self: Arc<Self>, mut incoming: UnboundedReceiver<Request>) {
        while !self.closing.is_cancelled()
            && let Some(Request { id, op }) = incoming.recv().await
        {
            let session = self.session.lock().clone();
            match (op, session) {
                (Op::Shutdown, _) => self.closing.cancel(),
                (Op::Answer { id, answer }, _) => self.client.answer(id, answer),
                (Op::Withdraw(id), _) => self.inbox.withdraw(id),
                (Op::Interrupt, _) => self.inbox.interrupt(),
                (Op::Background, Some(session)) => session.controls.shell.send_to_background(),
                (Op::WarmUp, session) => {
                    if let Some(provider) = session.and_then(|session| session.controls.models.current().ok()) {
                        provider.warm_up();
                    }
                }
                (Op::SetApproval(mode), Some(session)) => {
                    session.controls.policy.set_mode(mode);
                    tokio::spawn(async move { session.announce().await });
                }
                (op, _) => {
                    let order = match &op {
                        Op::Command(line) => commands::order_of(line),
                        Op::Submit(_) | Op::Shell(_) | Op::Open(_) => Order::Strict,
                        _ => Order::MayBeOvertaken,
                    };
                    self.inbox.push(Request { id, op }, order);
                    continue;
                }
            }
            self.client.emit(EventKind::OpEnded { id, result: OpResult::Done });
        }
        self.closing.cancel();
        self.inbox.interrupt();
    }

    async fn serve(&self, launch: Launch) -> Result<(), CommandError> {
        let Some(started) = self.closing.run_until_cancelled(self.start(launch)).await else { return Ok(()) };
        // A demo's scratch folder lasts as long as its value.
        let Some((mut session, _demo)) = started? else { return Ok(()) };
        while let Some(next) = self.closing.run_until_cancelled(self.inbox.next()).await {
            let Next::Perform(Request { id, op }, cancel) = next else {
                self.client.emit(EventKind::Idle);
                continue;
            };
            match &op {
                Op::Steer(text) => self.client.emit(EventKind::Steered { id, text: text.clone() }),
                _ => self.client.emit(EventKind::OpStarted { id }),
            }
            let result = self.perform(op, &mut session, &cancel).await.unwrap_or_else(|error| {
                self.client.notice(Level::Error, &error);
                OpResult::Failed { message: for_user(&error) }
            });
            self.client.emit(EventKind::OpEnded { id, result });
            session.announce().await;
        }
        Ok(())
    }
}
