//! A history that any models may have written, made fit for one of them.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::protocol::{Api, AssistantMessage, Author, CallId, Content, Message, Part};
use crate::text::{Secrets, head};
use crate::workspace::content_hash;

/// OpenAI's chat completions take no longer ids, and its Responses and Anthropic none over 64 bytes.
const MAX_CALL_ID_BYTES: usize = 40;
const MAX_OWN_CALL_ID_BYTES: usize = 64;

/// The model that a request goes to.
pub struct Recipient<'a> {
    pub author: &'a Author,
    pub secrets: &'a Secrets,
    /// The `seal_hash` of each part that its server has refused to take back.
    pub refused_seals: &'a HashSet<u64>,
}

/// A hash that tells one sealed part from another, or `None` for a part with no seal.
pub fn seal_hash(part: &Part) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    (&part.seal.as_ref()?.fields, part.body()).hash(&mut hasher);
    Some(hasher.finish())
}

impl Recipient<'_> {
    /// Returns the history with only the seals, reasoning and call ids that this model accepts. Each message depends
    /// only on those before it, so a longer history starts with the same bytes.
    pub fn prepare(&self, history: &[Arc<Message>]) -> Vec<Arc<Message>> {
        let mut ids = CallIds::default();
        let mut prepared = Vec::with_capacity(history.len());
        for message in history {
            let changed = match &**message {
                Message::Assistant(reply) => Some(Message::Assistant(self.reply(reply, &mut ids))),
                Message::Tool { call_id, text, images } => match ids.of_result(call_id) {
                    Some(id) if id != *call_id => {
                        Some(Message::Tool { call_id: id, text: text.clone(), images: images.clone() })
                    }
                    _ => None,
                },
                Message::System(_) | Message::User { .. } => None,
            };
            prepared.push(changed.map_or_else(|| message.clone(), Arc::new));
        }
        prepared
    }

    fn reply(&self, reply: &AssistantMessage, ids: &mut CallIds) -> AssistantMessage {
        // Version 1 of the ledger names no author, and knew only chat completions.
        let is_own = reply.author.as_ref().map_or(self.author.api == Api::Chat, |author| author == self.author);
        let mut parts = Vec::new();
        for part in &reply.parts {
            if is_own && let Some(part) = self.as_written(part) {
                parts.push(part);
            } else if !matches!(part.content, Content::Reasoning { .. }) {
                parts.push(part.content.clone().into());
            }
        }
        let mut reply = AssistantMessage { author: reply.author.clone(), parts };
        ids.open.clear();
        for call in reply.calls_mut() {
            call.id = ids.of_call(&call.id, is_own, self.author.api);
        }
        reply
    }

    /// The part as its author wrote it, or `None` if its seal can't be made valid again.
    fn as_written(&self, part: &Part) -> Option<Part> {
        if !self.refused_seals.is_empty() && self.refused_seals.contains(&seal_hash(part).unwrap_or_default()) {
            return None;
        }
        let mut part = part.clone();
        let Some(seal) = &mut part.seal else { return Some(part) };
        let masked = std::mem::take(&mut seal.masked);
        if masked.is_empty() {
            return Some(part);
        }
        let mut fingerprints = masked.iter();
        let mut is_whole = true;
        part.visit_strings(&mut |text| match self.secrets.unmask(text, &mut fingerprints) {
            Some(whole) => *text = whole,
            None => is_whole = false,
        });
        is_whole.then_some(part)
    }
}

/// Gives each call an id that the wire accepts and that no earlier call of the request has.
#[derive(Default)]
struct CallIds {
    used: HashSet<CallId>,
    /// For each stored id of the latest reply, the ids that its calls were given.
    open: HashMap<CallId, VecDeque<CallId>>,
}

impl CallIds {
    fn of_call(&mut self, stored: &CallId, is_own: bool, api: Api) -> CallId {
        let is_plain = stored.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        let is_valid = match (is_own, api) {
            (true, Api::Chat) => true,
            (true, _) => is_plain && stored.len() <= MAX_OWN_CALL_ID_BYTES,
            (false, _) => is_plain && stored.len() <= MAX_CALL_ID_BYTES,
        };
        let mut id = stored.clone();
        let mut is_usable = is_valid && !stored.is_empty();
        while !is_usable || self.used.contains(&id) {
            id = format!("call_{}", head(&content_hash(format!("{} {id}", self.used.len()).as_bytes()), 16)).into();
            is_usable = true;
        }
        self.used.insert(id.clone());
        self.open.entry(stored.clone()).or_default().push_back(id.clone());
        id
    }

    fn of_result(&mut self, stored: &CallId) -> Option<CallId> {
        self.open.get_mut(stored)?.pop_front()
    }
}
