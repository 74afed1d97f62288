//! A history that any models may have written, made fit for one of them.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::wire::CachedJson;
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

/// The history of the last request, as its model was sent it. The next request usually only adds to it.
#[derive(Default)]
pub struct History {
    author: Option<Author>,
    /// The messages as the conversation holds them. One never changes inside its `Arc`, so its address identifies it.
    stored: Vec<Arc<Message>>,
    /// Those messages with only the seals, reasoning and call ids that the model accepts.
    pub messages: Vec<Arc<Message>>,
    /// The JSON of each of `messages`, which the wire fills in.
    pub cache: Vec<CachedJson>,
    ids: CallIds,
}

impl History {
    /// Brings the history up to `stored`, and starts anew unless that only adds to it. Each message depends only on
    /// those before it, so a longer history starts with the same bytes.
    pub fn update(&mut self, stored: &[Arc<Message>], recipient: &Recipient<'_>) {
        let has_only_grown = self.stored.len() <= stored.len()
            && self.stored.iter().zip(stored).all(|(known, message)| Arc::ptr_eq(known, message));
        if !has_only_grown || self.author.as_ref() != Some(recipient.author) {
            *self = Self { author: Some(recipient.author.clone()), ..Self::default() };
        }
        for message in &stored[self.stored.len()..] {
            self.stored.push(message.clone());
            self.messages.push(recipient.fit(message, &mut self.ids));
            self.cache.push(CachedJson::default());
        }
    }
}

impl Recipient<'_> {
    /// A message that needs no change is shared.
    fn fit(&self, message: &Arc<Message>, ids: &mut CallIds) -> Arc<Message> {
        match &**message {
            Message::Assistant(reply) => match self.reply(reply, ids) {
                Cow::Owned(changed) => Arc::new(Message::Assistant(changed)),
                Cow::Borrowed(_) => message.clone(),
            },
            Message::Tool { call_id, text, images } => match ids.of_result(call_id) {
                Some(given) if given != *call_id => {
                    Arc::new(Message::Tool { call_id: given, text: text.clone(), images: images.clone() })
                }
                _ => message.clone(),
            },
            Message::System(_) | Message::User { .. } => message.clone(),
        }
    }

    fn reply<'a>(&self, reply: &'a AssistantMessage, ids: &mut CallIds) -> Cow<'a, AssistantMessage> {
        // Version 1 of the ledger names no author, and knew only chat completions.
        let is_own = reply.author.as_ref().map_or(self.author.api == Api::Chat, |author| author == self.author);
        let mut fitted = Cow::Borrowed(reply);
        if !reply.parts.iter().all(|part| self.takes_as_stored(part, is_own)) {
            fitted.to_mut().parts = self.parts(reply, is_own);
        }
        ids.open.clear();
        for call in reply.calls() {
            ids.add_call(&call.id, is_own, self.author.api);
        }
        if ids.open.iter().any(|(stored, given)| stored != given) {
            for (call, (_, given)) in fitted.to_mut().calls_mut().zip(&ids.open) {
                call.id.clone_from(given);
            }
        }
        fitted
    }

    fn takes_as_stored(&self, part: &Part, is_own: bool) -> bool {
        match &part.seal {
            Some(seal) => is_own && seal.masked.is_empty() && !self.has_refused(part),
            None => is_own || !matches!(part.content, Content::Reasoning { .. }),
        }
    }

    fn has_refused(&self, part: &Part) -> bool {
        !self.refused_seals.is_empty() && seal_hash(part).is_some_and(|hash| self.refused_seals.contains(&hash))
    }

    fn parts(&self, reply: &AssistantMessage, is_own: bool) -> Vec<Part> {
        let mut parts = Vec::new();
        for part in &reply.parts {
            if is_own && let Some(part) = self.as_written(part) {
                parts.push(part);
            } else if !matches!(part.content, Content::Reasoning { .. }) {
                parts.push(part.content.clone().into());
            }
        }
        parts
    }

    /// The part as its author wrote it, or `None` if its seal can't be made valid again.
    fn as_written(&self, part: &Part) -> Option<Part> {
        if self.has_refused(part) {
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
    /// The stored id and the given one of each call of the latest reply that has no result yet.
    open: Vec<(CallId, CallId)>,
}

impl CallIds {
    fn add_call(&mut self, stored: &CallId, is_own: bool, api: Api) {
        let is_plain = stored.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        let is_valid = match (is_own, api) {
            (true, Api::Chat) => true,
            (true, _) => is_plain && stored.len() <= MAX_OWN_CALL_ID_BYTES,
            (false, _) => is_plain && stored.len() <= MAX_CALL_ID_BYTES,
        };
        let mut id = stored.clone();
        let mut is_usable = is_valid && !stored.is_empty();
        while !is_usable || !self.used.insert(id.clone()) {
            let hash = content_hash(format!("{} {id}", self.used.len()).as_bytes());
            id = format!("call_{}", head(&hash, 16)).into();
            is_usable = true;
        }
        self.open.push((stored.clone(), id));
    }

    fn of_result(&mut self, stored: &CallId) -> Option<CallId> {
        let at = self.open.iter().position(|(id, _)| id == stored)?;
        Some(self.open.remove(at).1)
    }
}
