//! Short-term memory: the part of the ledger that the model sees.

mod constraints;
mod entities;
mod item;
mod meter;

mod skills;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub use constraints::Constraints;
pub use entities::Entities;
pub use item::{Item, Kind, message_tokens, note};
pub use meter::Meter;

use skills::ActiveSkills;

use super::excerpt::ends_and_rules;
use crate::ledger::{Body, Cut, Entry, MemoryRecord, SeenFile, ToolResult, Topic};
use crate::prompt::system_text;
use crate::protocol::{Layer, Message, Todo};

/// No window comes near these. They bound the memory that a ledger with no compactions takes.
const MAX_TOKENS: u64 = 3_000_000;
const MAX_ITEMS: usize = 40_000;
/// What is left of an old message of the user's past those bounds.
const SHED_MESSAGE_TOKENS: u64 = 100;
/// How many folders' instructions outlive a summary. Another comes again when its folder is touched.
const LASTING_FOLDERS: usize = 3;

/// What one role's model sees, computed by applying the ledger's entries in order.
#[derive(Clone, Default)]
pub struct View {
    system: Option<Arc<Message>>,
    pub system_tokens: u64,
    items: Vec<Item>,
    item_tokens: u64,
    /// The tokens of a reply whose usage has not come yet: they were no part of its request.
    unbilled: u64,
    /// The items up to this exchange have outlived a summary.
    pub summarised_through: u64,
    pub layers: Option<Vec<Layer>>,
    /// The description of the project inside `layers`.
    pub overview: String,
    /// What the model has been shown of each file, by its path.
    pub seen: HashMap<String, SeenFile>,
    pub todos: Vec<Todo>,
    pub constraints: Constraints,
    pub entities: Entities,
    pub skills: ActiveSkills,
    pub meter: Meter,
}

impl View {
    /// Applies the next entry. This is the one place where entries become messages.
    pub fn apply(&mut self, entry: Entry) {
        let Entry { seq, turn, time, body, .. } = entry;
        let item = |kind, message| Item {
            seq,
            exchange: seq,
            turn,
            time,
            kind,
            tokens: message_tokens(&message),
            message: Arc::new(message),
        };
        match body {
            Body::System { layers, overview } => {
                self.overview = overview;
                let system = Message::System(system_text(&layers));
                self.system_tokens = message_tokens(&system);
                self.system = Some(Arc::new(system));
                self.layers = Some(layers);
            }
            Body::LayerChanged { layer, note: text } => {
                if let Some(old) = self.layers.iter_mut().flatten().find(|old| old.name == layer.name) {
                    *old = layer;
                }
                self.push(item(Kind::LayerNote, note(&text)));
            }
            Body::User { text, images } => {
                self.push(item(Kind::User { quoted: false }, Message::User { text, images }))
            }
            Body::Brief { text } => self.push(item(Kind::Brief, Message::user(text))),
            Body::Note { topic, subject, text } => {
                if let (Topic::Skill, Some(name)) = (topic, &subject) {
                    self.skills.activate(name, seq);
                }
                self.push(item(Kind::Note { topic, subject }, note(&text)));
            }
            Body::Assistant(reply) => {
                let calls: Vec<_> = reply.calls().cloned().collect();
                // Each call is answered at once, so the pairs are valid whatever the ledger has lost.
                let stand_in = |call| item(Kind::Result { recorded: false }, result_message(ToolResult::unknown(call)));
                let stand_ins: Vec<_> = calls.iter().map(stand_in).collect();
                self.entities.note_reply(&reply.text(), calls);
                let before = self.item_tokens;
                self.push(item(Kind::Reply, Message::Assistant(reply)));
                for stand_in in stand_ins {
                    self.push(stand_in);
                }
                self.unbilled = self.item_tokens - before;
            }
            Body::ToolResult(mut result) => {
                self.entities.note_result(&result);
                self.skills.note_result(&result, seq);

                if let Some(file) = result.seen.take() {
                    let earlier = self.seen.remove(&file.path);
                    self.seen.insert(file.path.clone(), file.joined_with(earlier.as_ref()));
                }
                if let Some(todos) = result.todos.take() {
                    self.todos = todos;
                }
                self.answer(item(Kind::Result { recorded: true }, result_message(*result)));
            }
            Body::Usage { spend, side: false, .. } => {
                let sent = self.estimate().saturating_sub(std::mem::take(&mut self.unbilled));
                self.meter.observe(spend.usage.input_tokens, sent);
            }
            Body::TurnEnded { changed_files, .. } => {
                for file in &changed_files {
                    self.entities.note_changed(&file.path);
                }
            }
            Body::Memory { record: MemoryRecord::Blanked { through, stub } } => self.blank(through, &stub),
            Body::Memory { record: MemoryRecord::Summarised { through, summary } } => {
                self.fold(through, Some(Item { exchange: through, ..item(Kind::Summary, note(&summary)) }));
            }
            Body::Memory { record: MemoryRecord::Shortened { cuts } } => self.shorten(&cuts),
            Body::Memory { record: MemoryRecord::WindowLearned { .. } } => self.layers = None,
            Body::Memory { record } => self.constraints.follow(&record, seq),
            _ => {}
        }
        if self.item_tokens > MAX_TOKENS || self.items.len() > MAX_ITEMS {
            self.shed();
        }
    }

    pub fn messages(&self) -> Vec<Arc<Message>> {
        self.system.iter().chain(self.items.iter().map(|item| &item.message)).cloned().collect()
    }

    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// The items that a summary up to the exchange `through` is written from: the last summary, and what came after it.
    pub fn items_to_summarise(&self, through: u64) -> impl Iterator<Item = &Item> {
        let old = self.items.iter().filter(move |item| item.exchange <= through);
        old.filter(move |item| item.exchange > self.summarised_through || item.kind == Kind::Summary)
    }

    /// The size of the next request, corrected by the provider's counts.
    pub fn tokens(&self) -> u64 {
        self.meter.tokens(self.estimate())
    }

    fn estimate(&self) -> u64 {
        self.system_tokens + self.item_tokens
    }

    /// The user's messages and the constraints that they added, each with its entry, oldest first.
    pub fn users_words(&self) -> Vec<(u64, &str)> {
        let messages = self.items.iter().filter(|item| item.is_users()).map(|item| (item.seq, item.text()));
        let added = self.constraints.in_force.iter().filter(|constraint| constraint.is_added);
        let mut words: Vec<_> = messages.chain(added.map(|added| (added.entry, added.text.as_str()))).collect();
        words.sort_by_key(|(entry, _)| *entry);
        words
    }

    /// The last `count` replies with all that follows them, as far as they came after the last summary.
    pub fn latest_steps(&self, count: usize) -> &[Item] {
        let replies = self.items.iter().enumerate().rev().filter(|(_, item)| item.kind == Kind::Reply);
        &self.items[replies.take(count).last().map_or(self.items.len(), |(at, _)| at)..]
    }

    /// The view after it has grown by `tokens`, if the work goes on as in its latest `steps`.
    pub fn projected(&self, tokens: u64, steps: usize) -> Self {
        let mut future = self.clone();
        let latest = self.latest_steps(steps);
        let (Some(first), Some(last)) = (latest.first(), latest.last()) else { return future };
        let span = self.items.iter().map(|item| item.seq).max().unwrap_or(0);
        for round in 1..=(MAX_ITEMS / latest.len()) as u32 {
            for item in latest {
                if item.kind == Kind::Reply && future.item_tokens >= self.item_tokens + tokens {
                    return future;
                }
                let shift = span.saturating_mul(round.into());
                future.push(Item {
                    seq: item.seq.saturating_add(shift),
                    exchange: item.exchange.saturating_add(shift),
                    turn: item.turn.saturating_add(last.turn.saturating_sub(first.turn).saturating_mul(round)),
                    ..item.clone()
                });
            }
        }
        future
    }

    /// The entries that no summary replaces: the user's words, briefs, the active skills, and the
    /// instructions of the latest folders.
    pub fn lasting(&self) -> HashSet<u64> {
        let stays =
            |item: &&Item| item.is_users() || item.kind == Kind::Brief || self.skills.held_by(item.seq).is_some();
        let folders = self.items.iter().rev().filter(|item| item.subject(Topic::Instructions).is_some());
        self.items.iter().filter(stays).chain(folders.take(LASTING_FOLDERS)).map(|item| item.seq).collect()
    }

    fn push(&mut self, item: Item) {
        self.unbilled = 0;
        self.item_tokens += item.tokens;
        self.items.push(item);
    }

    /// A result whose call is not in the latest reply is left out.
    fn answer(&mut self, result: Item) {
        let Some(reply) = self.items.iter().rposition(|item| item.kind == Kind::Reply) else { return };
        let answers = |waiting: &&mut Item| match (&*waiting.message, &*result.message) {
            (Message::Tool { call_id: asked, .. }, Message::Tool { call_id: answered, .. }) => {
                asked == answered && waiting.kind == Kind::Result { recorded: false }
            }
            _ => false,
        };
        if let Some(stand_in) = self.items[reply..].iter_mut().find(answers) {
            self.item_tokens = self.item_tokens - stand_in.tokens + result.tokens;
            *stand_in = Item { exchange: stand_in.exchange, ..result };
        }
    }

    /// Clears the results up to the exchange `through`, and the body of each skill that is no longer active.
    pub fn blank(&mut self, through: u64, stub: &str) {
        let least = message_tokens(&Message::user(stub));
        for item in &mut self.items {
            if self.skills.held_by(item.seq).is_some() {
                continue;
            }
            let is_retired = self.skills.is_retired(item.seq);
            if item.is_result() && item.tokens > least && (item.exchange <= through || is_retired) {
                item.shorten(stub);
            }
        }
        self.items.retain(|item| item.is_result() || !self.skills.is_retired(item.seq));
        self.recount();
    }

    /// Puts `summary` in place of the exchanges up to `through`, apart from the `lasting` entries. With no new summary,
    /// the old one stays.
    pub fn fold(&mut self, through: u64, summary: Option<Item>) {
        let lasting = self.lasting();
        self.items.retain(|item| match item.kind {
            Kind::Summary => summary.is_none(),
            Kind::LayerNote => false,
            _ if item.subject(Topic::Skill).is_some() => lasting.contains(&item.seq),
            _ => item.exchange > through || lasting.contains(&item.seq),
        });
        // A skill's body that came as a result has lost its call, so it stays as a note.
        for item in self.items.iter_mut().filter(|item| item.exchange <= through && item.is_result()) {
            let subject = self.skills.held_by(item.seq).map(String::from);
            let message = note(item.text());
            item.kind = Kind::Note { topic: Topic::Skill, subject };
            item.tokens = message_tokens(&message);
            item.message = Arc::new(message);
        }
        self.items.splice(..0, summary);

        self.summarised_through = through;
        self.layers = None;
        self.recount();
    }

    pub fn shorten(&mut self, cuts: &[Cut]) {
        let cuts: HashMap<_, _> = cuts.iter().map(|cut| (cut.entry, cut)).collect();

        self.items.retain_mut(|item| {
            let Some(cut) = cuts.get(&item.seq) else { return true };
            item.shorten(&cut.text);
            if let Kind::User { quoted } = &mut item.kind {
                *quoted = cut.quoted;
            }
            !(item.is_users() && cut.text.is_empty())
        });
        self.recount();
    }

    /// Keeps the latest third of what the bounds allow, and the gist of the user's words before it.
    fn shed(&mut self) {
        let mut tokens = 0;
        let too_old = self.items.iter().rev().enumerate().find(|(later, item)| {
            tokens += item.tokens;
            tokens > MAX_TOKENS / 3 || *later > MAX_ITEMS / 3
        });
        let latest = self.items.last().map_or(0, |item| item.exchange);
        let through = too_old.map_or(0, |(_, item)| item.exchange.min(latest.saturating_sub(1)));
        self.fold(through, None);
        let old = self.items.partition_point(|item| item.exchange <= through);
        for item in self.items[..old].iter_mut().filter(|item| item.is_users() && item.tokens > SHED_MESSAGE_TOKENS) {
            item.shorten(&ends_and_rules(item.text(), &self.constraints.of_message(item.seq), SHED_MESSAGE_TOKENS));
        }
        self.items.drain(..old.saturating_sub(MAX_ITEMS / 4));
        self.recount();
    }

    fn recount(&mut self) {
        self.item_tokens = self.items.iter().map(|item| item.tokens).sum();
        self.meter.rewritten();
    }
}

fn result_message(result: ToolResult) -> Message {
    Message::Tool { call_id: result.call_id, text: result.text, images: result.images }
}
