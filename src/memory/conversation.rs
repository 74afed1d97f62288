//! One actor's context: it writes to the ledger and keeps its view in step.

use std::sync::Arc;

use parking_lot::Mutex;

use super::view::View;
use crate::ledger::{Body, Ledger, LedgerError, MemoryRecord};
use crate::protocol::{Actor, Layer, Message, PinnedRule};

pub struct Conversation {
    ledger: Arc<Ledger>,
    actor: Actor,
    view: Mutex<View>,
    rules: Mutex<Vec<PinnedRule>>,
}

impl Conversation {
    /// An empty context. `reload` fills it with the actor's past.
    pub fn new(ledger: Arc<Ledger>, actor: Actor) -> Self {
        Self { ledger, actor, view: Mutex::default(), rules: Mutex::default() }
    }

    pub fn ledger(&self) -> &Arc<Ledger> {
        &self.ledger
    }

    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    /// Builds the view again from the file, as after a resume or an undo.
    pub fn reload(&self) -> Result<(), LedgerError> {
        let mut view = View::default();
        let undone = self.ledger.tally().undone;
        self.rules.lock().clear();
        for entry in self.ledger.entries()? {
            self.follow_rules(&entry.body);
            if entry.actor == self.actor && !undone.contains(&entry.turn) {
                view.apply(entry);
            }
        }
        *self.view.lock() = view;
        Ok(())
    }

    pub fn record(&self, body: Body) -> Result<(), LedgerError> {
        let mut view = self.view.lock();
        self.follow_rules(&body);
        view.apply(self.ledger.append(&self.actor, body)?);
        Ok(())
    }

    /// What the next request sends.
    pub fn messages(&self) -> Vec<Arc<Message>> {
        self.view.lock().messages()
    }

    /// The layers as the model last saw them. `None` when a system prompt has to be rendered.
    pub fn layers(&self) -> Option<Vec<Layer>> {
        self.view.lock().layers.clone()
    }

    /// The hash that a file had when this context last read or wrote it.
    pub fn seen_hash(&self, path: &str) -> Option<String> {
        self.view.lock().seen.get(path).cloned()
    }

    /// The size of the context.
    pub fn tokens(&self) -> u64 {
        self.view.lock().tokens
    }

    /// What the user typed here, oldest first.
    pub fn user_words(&self) -> Vec<String> {
        self.view.lock().user_words.clone()
    }

    /// The rules in force, oldest first. An undo lifts none.
    pub fn pinned_rules(&self) -> Vec<PinnedRule> {
        self.rules.lock().clone()
    }

    /// Lifts the rule at this index of `pinned_rules`, and returns it. The model is told.
    pub fn lift_rule(&self, index: usize) -> Result<Option<PinnedRule>, LedgerError> {
        let Some(rule) = self.pinned_rules().into_iter().nth(index) else { return Ok(None) };
        self.record(Body::Memory { record: MemoryRecord::RuleLifted { rule: rule.clone() } })?;
        Ok(Some(rule))
    }

    fn follow_rules(&self, body: &Body) {
        match body {
            Body::Memory { record: MemoryRecord::RulePinned { rule } } => self.rules.lock().push(rule.clone()),
            Body::Memory { record: MemoryRecord::RuleLifted { rule } } => self.rules.lock().retain(|kept| kept != rule),
            _ => {}
        }
    }
}
