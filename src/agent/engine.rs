//! The two queues. One task routes ops at once; another works through them in order.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio_util::sync::CancellationToken;

use super::commands::{self, CommandError, Effect};
use super::demo::Demo;
use super::onboarding::{self, Onboarded};
use super::steering::Steering;
use super::{Resume, Session, turn};
use crate::config::{Environment, Flags};
use crate::ledger::LedgerError;
use crate::protocol::{Client, Event, EventKind, Level, Op, Submission};
use crate::provider::Provider;
use crate::tools::Services;

#[derive(Default)]
pub struct Launch {
    pub flags: Flags,
    pub environment: Environment,
    pub resume: Resume,
    /// Someone is there to answer questions.
    pub interactive: bool,
    /// Used instead of the configured model.
    pub provider: Option<Arc<dyn Provider>>,
    /// Works on a scratch project with scripted replies.
    pub demo: bool,
}

pub struct Engine {
    pub ops: UnboundedSender<Op>,
    pub events: UnboundedReceiver<Event>,
}

/// An op that waits its turn, with the token that the next `Interrupt` fires.
type Work = (Op, CancellationToken);

struct Shared {
    client: Client,
    steering: Arc<Steering>,
    session: Mutex<Option<Arc<Session>>>,
    closing: CancellationToken,
}

impl Engine {
    /// Returns at once. Settings are read in the background, and ops wait for that.
    pub fn start(launch: Launch) -> Self {
        let (client, events) = Client::new(launch.interactive);
        let (ops, incoming) = mpsc::unbounded_channel();
        let (queue, queued) = mpsc::unbounded_channel();
        let shared = Arc::new(Shared {
            client,
            steering: Arc::default(),
            session: Mutex::default(),
            closing: CancellationToken::new(),
        });
        tokio::spawn(route(incoming, queue, shared.clone()));
        tokio::spawn(async move {
            match AssertUnwindSafe(serve(launch, queued, &shared)).catch_unwind().await {
                Ok(Ok(())) => {}
                Ok(Err(error)) => shared.client.emit(EventKind::StartFailed { message: error.to_string() }),
                Err(_) => shared.client.notice(Level::Error, "PaiCLI hit a bug of its own. Carry on with `paicli -c`."),
            }
            let session = shared.session.lock().take();
            if let Some(session) = session {
                session.close().await;
            }
            shared.client.emit(EventKind::Closed);
        });
        Self { ops, events }
    }

    /// An engine that has closed ignores it.
    pub fn send(&self, op: Op) {
        let _ = self.ops.send(op);
    }
}

async fn route(mut incoming: UnboundedReceiver<Op>, queue: UnboundedSender<Work>, shared: Arc<Shared>) {
    let mut interrupt = shared.closing.child_token();
    while let Some(op) = incoming.recv().await {
        let session = shared.session.lock().clone();
        match (op, session) {
            (Op::Shutdown, _) => break,
            (Op::Answer { id, answer }, _) => shared.client.answer(id, answer),
            (Op::Unsteer { id }, _) => drop(shared.steering.take(id)),
            (Op::Interrupt, _) => {
                shared.steering.take_all();
                std::mem::replace(&mut interrupt, shared.closing.child_token()).cancel();
            }
            (Op::SetApproval(mode), Some(session)) => {
                session.services.policy.set_mode(mode);
                tokio::spawn(async move { session.announce().await });
            }
            (op, _) => {
                if let Op::Steer { id, text } = &op {
                    shared.steering.push(*id, text.clone());
                }
                let _ = queue.send((op, interrupt.clone()));
            }
        }
    }
    shared.closing.cancel();
}

async fn serve(launch: Launch, mut queued: UnboundedReceiver<Work>, shared: &Shared) -> Result<(), CommandError> {
    let client = &shared.client;
    let Some((mut session, _demo)) =
        shared.closing.run_until_cancelled(boot(launch, shared)).await.transpose()?.flatten()
    else {
        return Ok(());
    };
    while let Some(Some((op, cancel))) = shared.closing.run_until_cancelled(queued.recv()).await {
        let effect = match op {
            Op::Submit(submission) => Ok(Effect::Submit(submission)),
            Op::Command(line) => commands::run_slash(&line, &session, &cancel).await,
            Op::Shell(command) => commands::run_user_command(&command, &session, &cancel).await,
            Op::Steer { id, .. } => Ok(shared.steering.take(id).map_or(Effect::None, |text| {
                client.emit(EventKind::Steered { id, text: text.clone() });
                Effect::Submit(Submission::new(text))
            })),
            Op::SetApproval(mode) => {
                session.services.policy.set_mode(mode);
                Ok(Effect::None)
            }
            _ => Ok(Effect::None),
        };
        match effect {
            Ok(Effect::None) => {}
            Ok(Effect::Exit) => break,
            Ok(Effect::Report(report)) => client.emit(EventKind::Report(report)),
            Ok(Effect::Submit(submission)) => turn::run(&session, submission, cancel).await,
            Ok(Effect::Open(resume)) => match open(session.services.clone(), resume, shared).await {
                Ok(opened) => session = opened,
                Err(CommandError::Ledger(LedgerError::InUse(id))) if id == session.ledger().id() => {
                    client.notice(Level::Info, "You are in that conversation already.");
                }
                Err(error) => client.notice(Level::Error, error.to_string()),
            },
            Err(error) => client.notice(Level::Error, error.to_string()),
        }
        session.announce().await;
        if queued.is_empty() {
            client.emit(EventKind::Idle);
        }
    }
    Ok(())
}

/// `None` if the user left during set-up. A demo's scratch folder lasts as long as its value.
async fn boot(launch: Launch, shared: &Shared) -> Result<Option<(Arc<Session>, Option<Demo>)>, CommandError> {
    let onboarded = if launch.demo { Onboarded::Demo } else { onboarding::configure(&launch, &shared.client).await? };
    let (services, demo) = match onboarded {
        Onboarded::Quit => return Ok(None),
        Onboarded::Ready(config) => (Services::new(*config)?, None),
        Onboarded::Demo => {
            let (demo, services) = Demo::prepare(launch.flags, launch.environment, &shared.client)?;
            (services, Some(demo))
        }
    };
    if let Some(provider) = launch.provider {
        services.models.switch(provider);
    }
    services.models.current()?;
    let session = open(services, launch.resume, shared).await?;
    session.announce().await;
    Ok(Some((session, demo)))
}

async fn open(services: Arc<Services>, resume: Resume, shared: &Shared) -> Result<Arc<Session>, CommandError> {
    let session = Session::open(services, resume, shared.client.clone(), shared.steering.clone()).await?;
    if let Some(previous) = shared.session.lock().replace(session.clone()) {
        session.set_mode(previous.mode());
    }
    Ok(session)
}
