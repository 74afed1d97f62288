//! One actor's context: it writes to the ledger and keeps its view in step.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::breakdown::ContextBreakdown;
use super::compaction::{CompactionFailures, Preparation, threshold};
use super::rules::{MAX_ADDED_TOKENS, MAX_CONSTRAINT_CHARS, RuleError, Rules, constraints_note};
use super::view::{Constraints, Item, Kind, View};
use crate::ledger::{Body, Constraint, Entry, Ledger, LedgerError, MemoryRecord, SeenFile, Topic};
use crate::prompt::{Prompts, system_text};
use crate::protocol::{Actor, Layer, Message, Outcome, PinnedRule, Todo, ToolSpec};
use crate::provider::Provider;
use crate::text::estimate_tokens;

/// What one actor's model sees. Every change to it is an entry in the ledger.
pub struct Conversation {
    /// The context that the user talks to, unless this is it.
    main: Option<Arc<Conversation>>,
    ledger: Arc<Ledger>,
    actor: Actor,
    pub(super) view: Mutex<View>,
    kept_across_undo: Mutex<KeptAcrossUndo>,
    has_read_external: AtomicBool,
    pub(super) compaction_failures: Mutex<CompactionFailures>,
    /// The summary that is being written ahead of the threshold.
    pub(super) preparation: Mutex<Option<Preparation>>,
}

/// What an undo does not take back.
#[derive(Default)]
struct KeptAcrossUndo {
    rules: Rules,
    /// By model.
    windows: HashMap<String, u64>,
}

impl KeptAcrossUndo {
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
    /// The context that the user talks to, empty as yet. `reload` fills it with its past.
    pub fn main(ledger: Arc<Ledger>) -> Self {
        Self {
            main: None,
            ledger,
            actor: Actor::default(),
            view: Mutex::default(),
            kept_across_undo: Mutex::default(),
            has_read_external: false.into(),
            compaction_failures: Mutex::default(),
            preparation: Mutex::default(),
        }
    }

    /// An empty context for a role that works beside `main`.
    pub fn beside(main: &Arc<Self>, actor: Actor) -> Self {
        Self { main: Some(main.clone()), actor, ..Self::main(main.ledger.clone()) }
    }

    /// An empty context of the same actor, for work in the background to record its cost in.
    pub(super) fn detached(&self) -> Self {
        Self { actor: self.actor.clone(), ..Self::main(self.ledger.clone()) }
    }

    /// The context that holds the user's words and rules.
    pub fn main_context(&self) -> &Self {
        self.main.as_deref().unwrap_or(self)
    }

    pub fn ledger(&self) -> &Arc<Ledger> {
        &self.ledger
    }

    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    /// Builds the view again from the file, as after a resume or an undo.
    pub fn reload(&self) -> Result<(), LedgerError> {
        *self.preparation.lock() = None;
        let mut view = View::default();
        let mut kept_across_undo = KeptAcrossUndo::default();
        let mut has_read_external = false;
        let undone = self.ledger.tally().undone;
        let mut undone_then = BTreeSet::new();
        for entry in self.ledger.entries()? {
            let entry = entry?;
            kept_across_undo.follow(&entry);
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
            if undone.contains(&turn) && !is_choice_of_rules(&entry.body) {
                continue;
            }
            has_read_external |= is_external(&entry.body);
            if entry.actor == self.actor {
                view.apply(entry);
            }
        }
        *self.kept_across_undo.lock() = kept_across_undo;
        self.has_read_external.store(has_read_external, Ordering::Relaxed);
        let mut current = self.view.lock();
        view.meter.tools = current.meter.tools;
        view.meter.window = current.meter.window;
        *current = view;
        Ok(())
    }

    /// Appends an entry to the ledger, and applies it to the view.
    pub fn record(&self, body: Body) -> Result<(), LedgerError> {
        let mut view = self.view.lock();
        let entry = self.ledger.append(&self.actor, body)?;
        self.kept_across_undo.lock().follow(&entry);
        self.main_context().has_read_external.fetch_or(is_external(&entry.body), Ordering::Relaxed);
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
        self.kept_across_undo.lock().rules.in_force.clone()
    }

    /// The rules that the user has lifted and not pinned again, and the ended constraints that the model can still see.
    pub fn lifted_quotes(&self) -> Vec<String> {
        let mut quotes = self.kept_across_undo.lock().rules.lifted_quotes();
        let view = self.view.lock();
        for ended in &view.constraints.ended {
            let is_in_sight = view.items().iter().any(|item| states(item, ended));
            if is_in_sight && !view.constraints.has(&ended.text) && !quotes.contains(&ended.text) {
                quotes.push(ended.text.clone());
            }
        }
        quotes
    }

    /// The constraints on record, oldest first.
    pub fn constraints(&self) -> Vec<Constraint> {
        self.view.lock().constraints.in_force.clone()
    }

    /// Puts a constraint that the user has typed on record. The next turn tells the model.
    pub fn add_constraint(&self, text: &str) -> Result<(), RuleError> {
        let mut added = self.constraints();
        added.retain(|constraint| constraint.is_added);
        if added.iter().any(|constraint| constraint.text == text) {
            return Ok(());
        }
        let tokens = added.iter().map(Constraints::tokens_of).sum::<u64>() + estimate_tokens(text);
        if !(1..=MAX_CONSTRAINT_CHARS).contains(&text.chars().count()) || tokens > MAX_ADDED_TOKENS {
            return Err(RuleError::BadSize);
        }
        Ok(self.record_step(MemoryRecord::ConstraintAdded { text: text.into() })?)
    }

    /// Takes a constraint off the record. The next turn tells the model, and the next summary takes the words out of
    /// their message.
    pub fn remove_constraint(&self, constraint: Constraint) -> Result<(), LedgerError> {
        self.record_step(MemoryRecord::ConstraintRemoved { constraint })
    }

    /// Appends a note for each added constraint that the model can't see.
    pub fn tell_of_added_constraints(&self, prompts: &Prompts) -> Result<(), LedgerError> {
        for added in self.constraints().into_iter().filter(|constraint| constraint.is_added) {
            let is_told = self.view.lock().items().iter().any(|item| states(item, &added));
            if !is_told && let Some(text) = constraints_note([&added], prompts) {
                self.record(Body::Note { topic: Topic::Rule, subject: Some(subject_of(&added)), text })?;
            }
        }
        Ok(())
    }

    /// Pins a rule that quotes the user. Returns the rule as it now holds, with its quote spelled as they typed it.
    pub fn pin_rule(&self, rule: PinnedRule) -> Result<PinnedRule, RuleError> {
        let quote = {
            let view = self.view.lock();
            self.kept_across_undo.lock().rules.find_quote(&rule.quote, &view.users_words())?
        };
        let rule = PinnedRule { quote, ..rule };
        if !self.pinned_rules().contains(&rule) {
            self.record_step(MemoryRecord::RulePinned { rule: rule.clone() })?;
        }
        Ok(rule)
    }

    /// Ends a pinned rule, if it is in force. The next turn tells the model.
    pub fn lift_rule(&self, rule: &PinnedRule) -> Result<(), LedgerError> {
        if !self.pinned_rules().contains(rule) {
            return Ok(());
        }
        self.record_step(MemoryRecord::RuleLifted { rule: rule.clone() })
    }

    /// The user's messages and added constraints, as far as the model still sees them.
    pub fn users_words(&self) -> Vec<String> {
        self.view.lock().users_words().into_iter().map(|(_, text)| text.into()).collect()
    }

    /// The files that the model has read or written.
    pub fn seen_paths(&self) -> Vec<String> {
        self.view.lock().seen.keys().cloned().collect()
    }

    /// Whether any role has read web or MCP content in a turn that is not undone. Replies and summaries may echo it
    /// from then on, so what the model asks for may come from a third party.
    pub fn has_read_external(&self) -> bool {
        self.main_context().has_read_external.load(Ordering::Relaxed)
    }

    /// The model's window, or the smaller one that an overflow showed.
    pub async fn window(&self, provider: &dyn Provider) -> u64 {
        let stated = provider.capabilities().await.context_window;
        let learned = [self, self.main_context()].map(|context| context.learned_window(provider.model()));
        learned.into_iter().flatten().fold(stated, u64::min)
    }

    /// Records that the window of `model` is no larger than this. Returns whether that is news.
    pub fn learn_window(&self, model: &str, window: u64) -> Result<bool, LedgerError> {
        let is_news = self.learned_window(model).is_none_or(|known| window < known);
        if is_news {
            self.record_step(MemoryRecord::WindowLearned { model: model.into(), window })?;
        }
        Ok(is_news)
    }

    /// Sets what the next request holds beside the history. Returns whether it is due for compaction.
    pub fn measure(&self, tools: &[ToolSpec], window: u64) -> bool {
        let mut view = self.view.lock();
        view.meter.tools = estimate_tokens(&serde_json::to_string(tools).unwrap_or_default());
        view.meter.window = Some(window);
        view.tokens() >= threshold(window)
    }

    /// What fills the window. `pending` gives the system prompt of a context that has none yet.
    pub fn breakdown(&self, window: u64, pending: impl FnOnce() -> Vec<Layer>) -> ContextBreakdown {
        let mut view = self.view.lock().clone();
        if view.layers.is_none() {
            view.system_tokens = estimate_tokens(&system_text(&pending()));
        }
        ContextBreakdown::of(&view, window)
    }

    fn learned_window(&self, model: &str) -> Option<u64> {
        self.kept_across_undo.lock().windows.get(model).copied()
    }
}

fn is_external(body: &Body) -> bool {
    matches!(body, Body::ToolResult(result) if result.kind().is_external() && result.outcome != Outcome::Refused)
}

/// What the user decides about their rules is no part of the turn before it, so an undo leaves it.
fn is_choice_of_rules(body: &Body) -> bool {
    use MemoryRecord::{ConstraintAdded, ConstraintRemoved, RuleLifted};
    matches!(body, Body::Memory { record: ConstraintAdded { .. } | ConstraintRemoved { .. } | RuleLifted { .. } })
}

fn subject_of(added: &Constraint) -> String {
    format!("constraint-{}", added.entry)
}

/// Whether the model reads `constraint` in `item`. A summary lists those that had been added by then.
fn states(item: &Item, constraint: &Constraint) -> bool {
    if !constraint.is_added {
        return item.seq == constraint.entry && item.text().contains(&constraint.text);
    }
    match item.subject(Topic::Rule) {
        Some(subject) => subject == subject_of(constraint),
        None => item.kind == Kind::Summary && item.seq > constraint.entry && item.text().contains(&constraint.text),
    }
}
