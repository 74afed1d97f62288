//! One actor's context: it writes to the ledger and keeps its view in step.

use std::sync::Arc;

use parking_lot::Mutex;

use super::view::View;
use crate::ledger::{Body, Ledger, LedgerError};
use crate::protocol::{Actor, Layer, Message};

pub struct Conversation {
    ledger: Arc<Ledger>,
    actor: Actor,
    view: Mutex<View>,
}

impl Conversation {
    /// An empty context. `reload` fills it with the actor's past.
    pub fn new(ledger: Arc<Ledger>, actor: Actor) -> Self {
        Self { ledger, actor, view: Mutex::default() }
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
        self.ledger.live_entries()?.filter(|entry| entry.actor == self.actor).for_each(|entry| view.apply(entry));
        *self.view.lock() = view;
        Ok(())
    }

    pub fn record(&self, body: Body) -> Result<(), LedgerError> {
        let mut view = self.view.lock();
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
}
