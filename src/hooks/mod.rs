//! Running the user's hooks. They are the user's own programs, so no sandbox confines them.

mod process;
mod scripts;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use jiff::Timestamp;
use parking_lot::Mutex;
use process::Ending;
pub use scripts::Scripts;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::audit::{self, Approver, Record};
use crate::config::Config;
use crate::config::claude::exchange;
use crate::config::hook::{Hook, HookAnswer, HookContext, HookEvent, Occasion};
use crate::i18n::{Message, for_user, message, tr, translate};
use crate::ledger::Ledger;
use crate::policy::{Access, Policy};
use crate::protocol::{CallId, Client, Level, SessionId};
use crate::text::{Secrets, one_line};
use crate::workspace::Workspace;

/// How long the end of a conversation waits for the hooks that run in the background.
const MAX_CLOSING_WAIT: Duration = Duration::from_millis(1500);

/// The hooks of one workspace.
pub struct Hooks {
    config: Arc<Config>,
    workspace: Workspace,
    secrets: Secrets,
    pub scripts: Scripts,
    background: Mutex<JoinSet<()>>,
}

/// The conversation that an event belongs to.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub ledger: &'a Ledger,
    pub policy: &'a Policy,
    pub client: &'a Client,
}

/// The hooks that are about to run for one event, with their input.
#[derive(Clone)]
pub struct Batch {
    owner: Arc<Hooks>,
    hooks: Vec<Hook>,
    input: Arc<str>,
    session_id: SessionId,
    client: Client,
    /// What stands in for the hooks that are held.
    held: HookAnswer,
}

impl Hooks {
    pub fn new(config: Arc<Config>, workspace: Workspace, secrets: Secrets) -> Arc<Self> {
        let scripts = Scripts::new(config.clone(), workspace.clone(), secrets.clone());
        Arc::new(Self { scripts, config, workspace, secrets, background: Mutex::default() })
    }

    /// Whether any hook is configured for this event.
    pub fn has(&self, event: HookEvent) -> bool {
        self.config.hooks.iter().any(|hook| hook.event == event)
    }

    /// Selects the hooks that match an event, and builds their input. `None` if no hook matches. It asks the user about
    /// each hook whose script has changed.
    pub async fn prepare(
        self: &Arc<Self>,
        occasion: Occasion<'_>,
        access: Option<&Access>,
        caller: Caller<'_>,
    ) -> Option<Batch> {
        let event = occasion.event();
        if !self.has(event) {
            return None;
        }
        let names = exchange::matched_names(&occasion);
        let mut hooks = Vec::<Hook>::new();
        let mut held = HookAnswer::default();
        for hook in self.config.hooks.iter().filter(|hook| hook.event == event) {
            let is_named = hook
                .pattern
                .as_ref()
                .is_none_or(|pattern| names.is_empty() || names.iter().any(|name| pattern.is_match(name)));
            let is_wanted = hook
                .condition
                .as_ref()
                .is_none_or(|rule| access.is_some_and(|access| caller.policy.matches(rule, access)));
            if !is_named || !is_wanted || hooks.iter().any(|known| known.command_line() == hook.command_line()) {
                continue;
            }
            match self.scripts.approve(hook, caller.client).await {
                Ok(()) => hooks.push(hook.clone()),
                // Otherwise changing a guard's script would be a way around it.
                Err(why) if event == HookEvent::PreToolUse => held.objections.push(why.to_string()),
                Err(_) => {}
            }
        }
        if hooks.is_empty() && held.objections.is_empty() {
            return None;
        }
        let session_id = caller.ledger.id().clone();
        let context = HookContext {
            session_id: session_id.clone(),
            ledger: caller.ledger.path().into(),
            approval: caller.policy.mode(),
        };
        let input = exchange::input(&occasion, &context, &self.workspace);
        let input = format!("{}\n", self.secrets.mask(&input.to_string())).into();
        Some(Batch { owner: self.clone(), hooks, input, session_id, client: caller.client.clone(), held })
    }

    /// Gives the background hooks a moment to finish, and ends the rest.
    pub async fn close(&self) {
        let mut running = std::mem::take(&mut *self.background.lock());
        let _ = tokio::time::timeout(MAX_CLOSING_WAIT, async { while running.join_next().await.is_some() {} }).await;
        self.scripts.close();
    }

    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let mut running = self.background.lock();
        while running.try_join_next().is_some() {}
        running.spawn(work);
    }
}

impl Batch {
    /// Runs the hooks side by side, and joins their answers.
    pub async fn run(mut self, cancel: &CancellationToken) -> HookAnswer {
        if let Some(background) = self.split_off_background() {
            drop(background.run_in_background());
        }
        self.run_all(cancel).await
    }

    /// Runs the hooks while other work goes on. Their joined answer comes once all have ended, and can decide nothing.
    pub fn run_in_background(self) -> oneshot::Receiver<HookAnswer> {
        let (sender, answer) = oneshot::channel();
        self.owner.clone().spawn(async move {
            drop(sender.send(self.run_all(&CancellationToken::new()).await));
        });
        answer
    }

    /// Takes out the hooks that nothing waits for, if there are any.
    pub fn split_off_background(&mut self) -> Option<Self> {
        let hooks: Vec<_> = self.hooks.extract_if(.., |hook| hook.in_background).collect();
        if hooks.is_empty() {
            return None;
        }
        Some(Self { hooks, held: HookAnswer::default(), ..self.clone() })
    }

    /// Whether running it would do and say nothing.
    pub fn is_empty(&self) -> bool {
        self.hooks.is_empty() && self.held.objections.is_empty()
    }

    async fn run_all(&self, cancel: &CancellationToken) -> HookAnswer {
        let mut joined = self.held.clone();
        for answer in join_all(self.hooks.iter().map(|hook| self.run_one(hook, cancel))).await {
            joined.join(answer);
        }
        joined
    }

    /// A few words for a line of progress.
    pub fn describe(&self) -> String {
        self.hooks.first().map(|hook| tr!("Running %{hook}", hook = self.name_of(hook))).unwrap_or_default()
    }

    fn name_of(&self, hook: &Hook) -> Message {
        message!(
            "the %{event} hook `%{command}`",
            event = hook.event,
            command = one_line(&self.owner.secrets.mask(&hook.command_line()), 100)
        )
    }

    async fn run_one(&self, hook: &Hook, cancel: &CancellationToken) -> HookAnswer {
        let config = &self.owner.config;
        let started = Instant::now();
        let (answer, failure) = match process::run(hook, &self.input, config, cancel).await {
            Ending::Exited { code, stdout, stderr } => {
                let failure = exchange::is_failure(code).then(|| {
                    message!("it failed with exit code %{code}. %{stderr}", code, stderr = one_line(&stderr, 400))
                });
                (exchange::answer(hook.event, code, &stdout, &stderr), failure)
            }
            Ending::Stopped(why) => (HookAnswer::default(), Some(why)),
        };
        let tell = |level, text: String| self.client.notice(level, self.owner.secrets.mask(text.trim_end()));
        if let Some(failure) = &failure
            && !cancel.is_cancelled()
        {
            tell(
                Level::Warning,
                tr!(
                    "Going on without %{hook} of %{source}: %{failure}",
                    hook = self.name_of(hook),
                    source = hook.source,
                    failure
                ),
            );
        }
        for message in &answer.messages {
            tell(Level::Info, tr!("%{event} hook: %{message}", event = hook.event, message = translate(message)));
        }
        if let Some(reason) = &answer.halt {
            tell(
                Level::Warning,
                tr!("Stopped by %{hook}: %{reason}", hook = self.name_of(hook), reason = translate(reason)),
            );
        }
        let (outcome, reason) = match (answer.refusal(), failure) {
            (Some(refusal), _) => (audit::Outcome::Deny, refusal),
            (None, Some(failure)) => (audit::Outcome::Error, failure.to_string()),
            (None, None) => (audit::Outcome::Allow, message!("%{source} names it", source = hook.source).to_string()),
        };
        let record = Record {
            version: audit::VERSION,
            timestamp: Timestamp::now(),
            tool: "hook".into(),
            args: serde_json::json!({"event": hook.event, "command": hook.command_line()}).to_string(),
            outcome,
            reason,
            approver: Approver::Policy,
            duration_ms: started.elapsed().as_millis() as u64,
            session_id: self.session_id.clone(),
            call_id: CallId::default(),
            summary: format!("{}: {}", hook.event, hook.command_line()),
        };
        if let Err(error) = audit::append(&self.owner.config, &self.owner.secrets, record) {
            tell(Level::Warning, for_user(error));
        }
        answer
    }
}
