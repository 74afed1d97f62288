//! One actor's context: it writes to the ledger and keeps its view in step.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;

use super::compaction::Setbacks;
use super::rules::{RuleError, Rules};
use super::view::{Kind, View};
use crate::ledger::{Body, Entry, Ledger, LedgerError, MemoryRecord, SeenFile, Topic};
use crate::protocol::{Actor, Layer, Message, PinnedRule, Todo};

pub struct Conversation {
    ledger: Arc<Ledger>,
    actor: Actor,
    pub(super) view: Mutex<View>,
    standing: Mutex<Standing>,
    pub(super) setbacks: Mutex<Setbacks>,
}

/// What an undo does not take back.
#[derive(Default)]
struct Standing {
    rules: Rules,
    /// By model.
    windows: HashMap<String, u64>,
}

impl Standing {
    fn follow(&mut self, entry: &Entry) {
        match &entry.body {
            Body::Memory { record: MemoryRecord::RulePinned { rule } } => self.rules.pin(rule),
            Body::Memory { record: MemoryRecord::RuleLifted { rule } } => self.rules.lift(rule, entry.seq),
            Body::Memory { record: MemoryRecord::WindowLearned { model, window } } => {
                self.windows.insert(model.clone(), *window);
            }
            _ => {}
        }
    }
}

impl Conversation {
    /// An empty context. `reload` fills it with the actor's past.
    pub fn new(ledger: Arc<Ledger>, actor: Actor) -> Self {
        Self { ledger, actor, view: Mutex::default(), standing: Mutex::default(), setbacks: Mutex::default() }
    }

    pub fn ledger(&self) -> &Arc<Ledger> {
        &self.ledger
    }

    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    /// Builds the view again from the file, as after a resume or an undo.
    pub fn reload(&self) -> Result<(), LedgerError> {
        let (mut view, mut standing) = (View::default(), Standing::default());
        let (undone, mut undone_then) = (self.ledger.tally().undone, BTreeSet::new());
        for entry in self.ledger.entries()? {
            standing.follow(&entry);
            let turn = match &entry.body {
                Body::Undo { turns } => {
                    undone_then.extend(turns.iter().copied());
                    continue;
                }
                Body::Redo { turns } => {
                    undone_then.retain(|turn| !turns.contains(turn));
                    continue;
                }
                // A `/compact` that follows an undo belongs to the last turn that stood at the time.
                Body::Memory { .. } => (0..=entry.turn).rev().find(|turn| !undone_then.contains(turn)).unwrap_or(0),
                _ => entry.turn,
            };
            if entry.actor == self.actor && !undone.contains(&turn) {
                view.apply(entry);
            }
        }
        *self.standing.lock() = standing;
        let mut current = self.view.lock();
        (view.meter.tools, view.meter.window) = (current.meter.tools, current.meter.window);
        *current = view;
        Ok(())
    }

    pub fn record(&self, body: Body) -> Result<(), LedgerError> {
        let mut view = self.view.lock();
        let entry = self.ledger.append(&self.actor, body)?;
        self.standing.lock().follow(&entry);
        view.apply(entry);
        Ok(())
    }

    pub(super) fn record_step(&self, record: MemoryRecord) -> Result<(), LedgerError> {
        self.record(Body::Memory { record })
    }

    /// What the next request sends.
    pub fn messages(&self) -> Vec<Arc<Message>> {
        self.view.lock().messages()
    }

    /// The layers as the model last saw them. `None` when a system prompt has to be rendered.
    pub fn layers(&self) -> Option<Vec<Layer>> {
        self.view.lock().layers.clone()
    }

    /// What this context has been shown of a file, as of its last read or write.
    pub fn seen(&self, path: &str) -> Option<SeenFile> {
        self.view.lock().seen.get(path).cloned()
    }

    /// The description of the project that the system prompt holds.
    pub fn overview(&self) -> String {
        self.view.lock().overview.clone()
    }

    /// The model's checklist.
    pub fn todos(&self) -> Vec<Todo> {
        self.view.lock().todos.clone()
    }

    /// The size of the context.
    pub fn tokens(&self) -> u64 {
        self.view.lock().tokens()
    }

    /// The skills whose bodies are kept in the context, the least recently used first.
    pub fn active_skills(&self) -> Vec<String> {
        self.view.lock().skills.names()
    }

    /// The subjects of the notes on `topic` that the model can still see.
    pub fn noted(&self, topic: Topic) -> Vec<String> {
        self.view.lock().items().iter().filter_map(|item| item.subject(topic)).map(String::from).collect()
    }

    /// Whether the model has replied in this context.
    pub fn has_begun(&self) -> bool {
        self.view.lock().items().iter().any(|item| matches!(item.kind, Kind::Reply | Kind::Summary))
    }

    /// The rules in force, oldest first. An undo lifts none.
    pub fn pinned_rules(&self) -> Vec<PinnedRule> {
        self.standing.lock().rules.in_force.clone()
    }

    /// The quotes of the rules that the user has lifted and not pinned again.
    pub fn lifted_quotes(&self) -> Vec<String> {
        self.standing.lock().rules.lifted_quotes()
    }

    /// Returns the rule as it now holds, with its quote spelled as the user typed it.
    pub fn pin_rule(&self, rule: PinnedRule) -> Result<PinnedRule, RuleError> {
        let quote = {
            let view = self.view.lock();
            self.standing.lock().rules.find_quote(&rule.quote, view.items())?
        };
        let rule = PinnedRule { quote, ..rule };
        if !self.pinned_rules().contains(&rule) {
            self.record_step(MemoryRecord::RulePinned { rule: rule.clone() })?;
        }
        Ok(rule)
    }

    /// Lifts the rule at this index of `pinned_rules`. The next turn tells the model.
    pub fn lift_rule(&self, index: usize) -> Result<(), LedgerError> {
        let rule = self.pinned_rules().into_iter().nth(index);
        rule.map_or(Ok(()), |rule| self.record_step(MemoryRecord::RuleLifted { rule }))
    }

    pub(super) fn learned_window(&self, model: &str) -> Option<u64> {
        self.standing.lock().windows.get(model).copied()
    }
}
