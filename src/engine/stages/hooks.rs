//! The user's hooks for the events that are no tool calls.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use tokio_util::sync::CancellationToken;

use crate::config::hook::{HookAnswer, HookEvent, Occasion, Transition};
use crate::engine::agent::Agent;
use crate::engine::session::Session;
use crate::engine::turn::Turn;
use crate::hooks::{Batch, Caller};
use crate::i18n::{Message, message, tr, translate};
use crate::ledger::{Body, LedgerError, Topic};
use crate::prompt::template;
use crate::protocol::{CallId, Level};
use crate::text::one_line;
use crate::tools::pipeline::hooks::{fire, remark};

/// How often hooks may send one role back to work in a turn.
const MAX_CONTINUATIONS: u32 = 8;

async fn prepare(session: &Session, occasion: Occasion<'_>) -> Option<Batch> {
    let caller = Caller { ledger: session.ledger(), policy: &session.controls.policy, client: &session.client };
    session.project.hooks.prepare(occasion, None, caller).await
}

/// Runs the end hooks of `previous`, if there was one, and starts the start hooks of the `session` that replaces it.
pub async fn switch(previous: Option<&Session>, session: &Session) {
    session.project.hooks.scripts.open();
    let why = match previous {
        _ if session.ledger().tally().turn > 0 => Transition::Resume,
        Some(_) => Transition::Clear,
        None => Transition::Process,
    };
    if let Some(previous) = previous
        && let Some(batch) = prepare(previous, Occasion::Closed(why)).await
    {
        batch.run(&CancellationToken::new()).await;
    }
    start(session, why).await;
}

/// Runs the hooks for a start in the background. The next prompt waits for them, and brings their text to the model.
pub async fn start(session: &Session, why: Transition) {
    if let Some(batch) = prepare(session, Occasion::Opened(why)).await {
        let mut context = session.hook_context.clone().lock_owned().await;
        tokio::spawn(async move { context.extend(batch.run(&CancellationToken::new()).await.context) });
    }
}

/// Runs the hooks for the conversation's end, when PaiCLI is about to exit.
pub async fn close(session: &Session) {
    if let Some(batch) = prepare(session, Occasion::Closed(Transition::Process)).await {
        batch.run(&CancellationToken::new()).await;
    }
    session.project.hooks.close().await;
}

/// Ends the turn's watch over its background hooks. What the model has not heard of them goes with the next prompt.
pub async fn finish_turn(session: &Session, turn: &Turn) {
    turn.state.background_hooks.finish().await;
    let notes = turn.state.background_hooks.take_notes();
    // It is still locked only if the turn was interrupted while the start hooks ran, and then it has no notes.
    if let Ok(mut waiting) = session.hook_context.try_lock() {
        waiting.extend(notes);
    }
}

/// Tells the hooks if no turn follows the one that has just ended.
pub fn watch_for_idleness(session: &Arc<Session>) {
    if !session.client.is_interactive() || !session.project.hooks.has(HookEvent::Notification) {
        return;
    }
    let turn = session.ledger().tally().turn;
    let idle_time = session.project.config.settings.limits.idle();
    let session = Arc::downgrade(session);
    tokio::spawn(async move {
        tokio::time::sleep(idle_time).await;
        if let Some(session) = session.upgrade().filter(|session| session.ledger().tally().turn == turn)
            && let Some(batch) = prepare(&session, Occasion::WaitsForInput).await
        {
            drop(batch.run_in_background());
        }
    });
}

/// The refusal, if a hook objects to the compaction that the user has asked for.
pub async fn refusal_to_compact(session: &Session, focus: &str) -> Option<String> {
    let batch = prepare(session, Occasion::BeforeCompaction { focus: Some(focus) }).await?;
    let refusal = batch.run(&CancellationToken::new()).await.refusal()?;
    Some(tr!(
        "A hook blocked the compaction: %{reason}",
        reason = Message::looked_up(&session.project.secrets.mask(&refusal))
    ))
}

impl Agent {
    async fn fire(&self, occasion: Occasion<'_>) -> HookAnswer {
        if !self.project().hooks.has(occasion.event()) {
            return HookAnswer::default();
        }
        fire(occasion, &self.call_context().await.for_call(&CallId::default())).await
    }

    async fn note_from_hooks(&self, texts: &[String]) -> Option<Body> {
        if texts.is_empty() {
            return None;
        }
        Some(Body::note(Topic::Attachment, remark(texts, &self.call_context().await)))
    }

    /// Runs the hooks for a message of the user's. Returns the note that goes before it, or else why a hook refuses it.
    pub(in crate::engine) async fn screen_prompt(&self, text: &str) -> Result<Option<Body>, Message> {
        let Some(mut waiting) = self.turn.cancel.run_until_cancelled(self.session.hook_context.lock()).await else {
            return Ok(None);
        };
        let answer = self.fire(Occasion::Prompt(text)).await;
        if let Some(refusal) = answer.refusal() {
            return Err(message!(
                "A hook blocked this message: %{reason}",
                reason = Message::looked_up(&self.project().secrets.mask(&refusal))
            ));
        }
        let texts: Vec<_> = waiting.drain(..).chain(answer.context).collect();
        Ok(self.note_from_hooks(&texts).await)
    }

    /// Whether a hook wants more work after this `answer`. If so, the model has been told why.
    pub async fn is_sent_back(&self, answer: &str) -> Result<bool, LedgerError> {
        let rounds = self.continuations.load(Ordering::Relaxed);
        let agent_name = self.agent_file.as_ref().map(|file| file.name.as_str());
        let said = self
            .fire(Occasion::Answered { actor: self.conversation.actor(), agent_name, answer, again: rounds > 0 })
            .await;
        if let Some(note) = self.note_from_hooks(&said.context).await {
            self.conversation.record(note)?;
        }
        if said.objections.is_empty() || said.halt.is_some() {
            return Ok(false);
        }
        let reasons = self.project().secrets.mask(&said.objections.join("\n")).into_owned();
        let shown = one_line(translate(&reasons), 300);
        if rounds >= MAX_CONTINUATIONS {
            let warning = tr!(
                "A hook still objects after %{limit} more tries, so the work ends here: %{shown}",
                limit = MAX_CONTINUATIONS,
                shown
            );
            self.client.notice(Level::Warning, warning);
            return Ok(false);
        }
        self.continuations.store(rounds + 1, Ordering::Relaxed);
        self.client.notice(Level::Info, tr!("A hook asks for more work: %{shown}", shown));
        self.note(Topic::Reminder, template!("notes/hook_continues"), &[("text", &reasons)])?;
        Ok(true)
    }

    /// Tells the model what the background hooks that have ended did and said.
    pub(super) async fn tell_of_background_hooks(&self) -> Result<(), LedgerError> {
        // Each is told of once, so it goes to a role that can act on it.
        if !self.read_only
            && let Some(note) = self.note_from_hooks(&self.turn.state.background_hooks.take_notes()).await
        {
            self.conversation.record(note)?;
        }
        Ok(())
    }

    /// Whether the hooks let a full context be compacted.
    pub(super) async fn may_compact(&self) -> bool {
        let Some(refusal) = self.fire(Occasion::BeforeCompaction { focus: None }).await.refusal() else { return true };
        self.session.warn_once(tr!(
            "A hook blocked the compaction: %{reason}",
            reason = Message::looked_up(&self.project().secrets.mask(&refusal))
        ));
        false
    }

    /// Gives the main context what the start hooks have to say after a compaction.
    pub(super) async fn restart_after_compaction(&self) -> Result<(), LedgerError> {
        if self.conversation.actor().is_main() {
            let answer = self.fire(Occasion::Opened(Transition::Compaction)).await;
            if let Some(note) = self.note_from_hooks(&answer.context).await {
                self.conversation.record(note)?;
            }
        }
        Ok(())
    }
}
