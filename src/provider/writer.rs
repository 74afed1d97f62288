//! Writing the requests to one model, and learning from what its server objects to.

use std::collections::HashSet;
use std::num::NonZeroU64;

use serde_json::value::RawValue;

use super::error::{Cause, Failure};
use super::history::{History, Recipient, seal_hash};
use super::wire::{self, Encoded, Optional, Outgoing, ToolList, wire_name};
use super::{Capabilities, Reply, Request};
use crate::config::sections::providers::{Echo, Traits};
use crate::config::{Config, Connection};
use crate::prompt::{Prompts, template};
use crate::protocol::{Api, Author, Message, Part, Profile};
use crate::text::{Secrets, estimate_tokens, head};
use crate::workspace::content_hash;

/// Asked for even when the window looks full, since the estimate may be wrong.
const MIN_TOKEN_LIMIT: u64 = 1024;
/// Messages needs a limit, and this is sent where nothing gives one.
const USUAL_TOKEN_LIMIT: u64 = 16_384;
/// The limits that a preset's is raised to, when a model needs all of it to think.
const RAISED_TOKEN_LIMITS: [u64; 2] = [64_000, 128_000];
/// A local server may sample at 1 unless told otherwise, and a small model then garbles its calls.
const LEAN_TEMPERATURE: f64 = 0.2;

/// The words by which a rejection names an optional field, in the order in which the fields are given up.
const OBJECTIONS: [(Optional, &[&str]); 7] = [
    (Optional::StreamUsage, &["stream_options"]),
    (Optional::CacheHints, &["cache_control", "prompt_cache_key"]),
    (Optional::ThinkingBinding, &["block_binding", "anthropic-beta", "beta flag"]),
    (Optional::ReasoningSummary, &["reasoning.summary", "reasoning summar", "display"]),
    (Optional::EncryptedReasoning, &["encrypted content is not supported", "'include'", "reasoning.encrypted_content"]),
    (Optional::Effort, &["effort", "output_config", "does not support thinking"]),
    (Optional::Thinking, &["adaptive", "thinking.type", "thinking: extra", "does not support thinking"]),
];
/// The words by which a rejection says that a seal is not valid here.
const BROKEN_SEAL_SIGNS: [&str; 5] =
    ["signature", "different conversation", "cannot be modified", "encrypted_content", "encrypted content"];

/// Encodes the requests to one model, and remembers which of their fields its server has refused.
pub struct Writer {
    provider: String,
    api: Api,
    traits: Traits,
    /// The user has not named the wire.
    may_change_api: bool,
    /// The token limit is not the user's, and no server has objected to it.
    may_raise_limit: bool,
    /// The server is one of the user's own.
    is_local: bool,
    cache_key: String,
    images_note: String,
    left_out_note: String,
    secrets: Secrets,
    tools: Option<ToolList>,
    history: History,
    /// What `history` was encoded for. A server may say only later whether its model sees images.
    sees_images: bool,
    refused: HashSet<Optional>,
    refused_seals: HashSet<u64>,
}

impl Writer {
    pub fn new(config: &Config, secrets: &Secrets, connection: &Connection) -> Self {
        let prompts = Prompts::new(config);
        let mut traits = connection.traits.clone();
        if connection.api == Api::Messages {
            traits.max_output_tokens = traits.max_output_tokens.or(NonZeroU64::new(USUAL_TOKEN_LIMIT));
        }
        Self {
            provider: connection.vendor.name.clone(),
            api: connection.api,
            traits,
            may_change_api: connection.own_traits.api.is_none(),
            may_raise_limit: connection.own_traits.max_output_tokens.is_none(),
            is_local: connection.is_local(),
            // A workspace's conversations start alike, and this key also outlasts a resume and a compaction.
            cache_key: head(&content_hash(config.workspace_key().as_bytes()), 32).into(),
            images_note: prompts.render(template!("notes/tool_images"), &[]),
            left_out_note: prompts.render(template!("notes/image_left_out"), &[]),
            secrets: secrets.clone(),
            tools: None,
            history: History::default(),
            sees_images: false,
            refused: HashSet::new(),
            refused_seals: HashSet::new(),
        }
    }

    /// Encodes a request, with all the changes that earlier rejections have led to.
    pub fn encode(&mut self, model: &str, can: Capabilities, request: Request<'_>) -> serde_json::Result<Encoded> {
        if self.sees_images != can.images {
            self.sees_images = can.images;
            self.history = History::default();
        }
        let mut tools = None;
        if !request.tools.is_empty() {
            if self.tools.as_ref().is_none_or(|list| list.specs != request.tools) {
                self.tools = Some(ToolList::new(request.tools, &self.traits, self.api)?);
            }
            tools = self.tools.as_ref().map(|list| &*list.json);
        }
        let author = self.author(model, self.api);
        let recipient = Recipient { author: &author, secrets: &self.secrets, refused_seals: &self.refused_seals };
        self.history.update(request.messages, &recipient);
        wire::of(self.api).encode(&Outgoing {
            model,
            traits: &self.traits,
            messages: &self.history.messages,
            cache: &self.history.cache,
            tools,
            token_limit: self.token_limit(can.context_window, request, tools),
            temperature: (self.is_local && can.profile == Profile::Lean).then_some(LEAN_TEMPERATURE),
            cache_key: &self.cache_key,
            sees_images: can.images,
            images_note: &self.images_note,
            left_out_note: &self.left_out_note,
            refused: &self.refused,
        })
    }

    /// Names the reply's author, and gives its calls their tools' real names.
    pub fn read_back(&self, reply: &mut Reply, model: &str, api: Api, request: Request<'_>) {
        reply.message.author = Some(self.author(model, api));
        for call in reply.message.calls_mut() {
            if let Some(tool) = request.tools.iter().find(|tool| wire_name(&tool.name, &self.traits) == call.name) {
                call.name.clone_from(&tool.name);
            }
        }
    }

    /// Asks for no longer replies than the server says that the model can write.
    pub fn keep_limit_within(&mut self, max_tokens: u64) {
        if self.may_raise_limit && self.traits.max_output_tokens.is_some_and(|limit| limit.get() > max_tokens) {
            self.traits.max_output_tokens = NonZeroU64::new(max_tokens);
            self.may_raise_limit = false;
        }
    }

    /// Raises the token limit for replies by one step. Returns the new limit, or `None` if it can't be raised.
    pub fn raise_limit(&mut self, window: u64) -> Option<u64> {
        let limit = self.traits.max_output_tokens?.get();
        if !self.may_raise_limit || limit >= window / 2 {
            return None;
        }
        let raised = RAISED_TOKEN_LIMITS.into_iter().find(|raised| *raised > limit)?;
        self.traits.max_output_tokens = NonZeroU64::new(raised);
        Some(raised)
    }

    /// Whether an effort is set but no longer sent, because the server refused it.
    pub fn has_dropped_effort(&self) -> bool {
        self.traits.accepted_effort().is_some() && self.refused.contains(&Optional::Effort)
    }

    /// Makes one change that may answer the server's objection. Returns false when none is left to try.
    pub fn adapt_to(&mut self, failure: &Failure, request: Request<'_>) -> bool {
        let words = failure.words.english().to_lowercase();
        // The change may be to how messages are spelled.
        self.history = History::default();
        if matches!(failure.cause, Cause::Rejected | Cause::Balance) && self.lower_limit(&words) {
            return true;
        }
        if failure.cause != Cause::Rejected {
            return false;
        }
        if self.api == Api::Chat && self.adapt_chat(&words) {
            return true;
        }
        if words.contains("schema") && !self.traits.strict_schemas {
            self.traits.strict_schemas = true;
            self.tools = None;
            return true;
        }
        let is_about_a_seal = BROKEN_SEAL_SIGNS.iter().any(|sign| words.contains(sign));
        if is_about_a_seal && self.refuse_seals(request) {
            return true;
        }
        OBJECTIONS
            .iter()
            .any(|(field, signs)| signs.iter().any(|sign| words.contains(sign)) && self.refused.insert(*field))
    }

    fn adapt_chat(&mut self, words: &str) -> bool {
        let traits = &mut self.traits;
        if words.contains("reasoning_content") && traits.echo_reasoning == Echo::ReasoningContent {
            let is_wanted = ["missing", "passed back", "required"].iter().any(|sign| words.contains(sign));
            traits.echo_reasoning = if is_wanted { Echo::NeverEmpty } else { Echo::Never };
            return true;
        }
        if words.contains("thought_signature") && !traits.signs_calls {
            traits.signs_calls = true;
            return true;
        }
        // OpenAI's models take tools here only with an effort of none, and those that lack it need Responses.
        let refuses_tools = words.contains("tools with reasoning_effort");
        let effort_is_none = traits.extra_body.get("reasoning_effort").is_some_and(|effort| effort == "none");
        if refuses_tools && !effort_is_none && !traits.always_thinks {
            traits.extra_body.insert("reasoning_effort".into(), "none".into());
            self.refused.insert(Optional::Effort);
            return true;
        }
        if self.may_change_api && (refuses_tools || (effort_is_none && words.contains("reasoning_effort"))) {
            traits.extra_body.shift_remove("reasoning_effort");
            self.refused.remove(&Optional::Effort);
            self.api = Api::Responses;
            self.tools = None;
            return true;
        }
        false
    }

    /// Halves a limit that the model can't write, or that the account's balance does not cover.
    fn lower_limit(&mut self, words: &str) -> bool {
        let names_it =
            ["max_tokens", "max_completion_tokens", "max_output_tokens"].iter().any(|name| words.contains(name));
        let signs = ["range", "too large", "maximum", "at most", "less than", "afford", "范围"];
        let Some(limit) = self.traits.max_output_tokens else { return false };
        if !names_it || !signs.iter().any(|sign| words.contains(sign)) || limit.get() / 2 < MIN_TOKEN_LIMIT {
            return false;
        }
        self.traits.max_output_tokens = NonZeroU64::new(limit.get() / 2);
        self.may_raise_limit = false;
        true
    }

    /// From now on, the replies of `request` go back as if another model had written them.
    fn refuse_seals(&mut self, request: Request<'_>) -> bool {
        let known = self.refused_seals.len();
        for message in request.messages {
            if let Message::Assistant(reply) = &**message {
                self.refused_seals.extend(reply.parts.iter().filter_map(seal_hash));
            }
        }
        self.refused_seals.len() > known
    }

    fn author(&self, model: &str, api: Api) -> Author {
        Author { provider: self.provider.clone(), model: model.into(), api }
    }

    /// Some vendors count the reply that is asked for against the window.
    fn token_limit(&self, window: u64, request: Request<'_>, tools: Option<&RawValue>) -> Option<u64> {
        let limit = self.traits.max_output_tokens?.get();
        let texts = || request.messages.iter().flat_map(|message| texts_of(message)).chain(tools.map(RawValue::get));
        let bytes: usize = texts().map(str::len).sum();
        if limit.saturating_add(bytes as u64) <= window {
            return Some(limit);
        }
        let used: u64 = texts().map(estimate_tokens).sum();
        Some(window.saturating_sub(used + used / 8).max(MIN_TOKEN_LIMIT).min(limit))
    }
}

fn texts_of(message: &Message) -> impl Iterator<Item = &str> {
    let (text, parts) = match message {
        Message::System(text) | Message::User { text, .. } | Message::Tool { text, .. } => (text.as_str(), &[][..]),
        Message::Assistant(reply) => ("", reply.parts.as_slice()),
    };
    [text].into_iter().chain(parts.iter().map(Part::body))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::config::{Environment, Flags};
    use crate::protocol::{AssistantMessage, Image, ToolCall, wire_name};
    use crate::provider::ImageLimits;

    fn writer(api: Api) -> Writer {
        let home = tempfile::tempdir().unwrap();
        let mut environment = Environment::default();
        environment.set("HOME", home.path());
        environment.set("PAICLI_BASE_URL", "http://127.0.0.1:1/v1");
        environment.set("PAICLI_MODEL", "m");
        environment.set("PAICLI_API", wire_name(&api));
        let config = Config::load(Flags { cwd: Some(home.path().into()), ..Flags::default() }, environment).unwrap();
        let connection = config.connection().unwrap();
        // The key depends on the scratch folder.
        Writer { cache_key: String::new(), ..Writer::new(&config, &Secrets::default(), &connection) }
    }

    /// A reply and its result. Call ids repeat, as some servers' do.
    fn step(random: &mut fastrand::Rng, author: Author) -> [Arc<Message>; 2] {
        let id = format!("call_{}", random.u8(..20));
        let call = ToolCall { id: id.as_str().into(), name: "f".into(), arguments: "{}".into() };
        let reasoning = if random.bool() { "想" } else { "" };
        let mut reply = AssistantMessage::new(reasoning.into(), random.u32(..).to_string(), vec![call]);
        reply.author = Some(author);
        let images = vec![Image { mime: "image/png".into(), base64: "AAAA".into() }; random.usize(..2)];
        let result = Message::Tool { call_id: id.into(), text: random.u32(..).to_string(), images };
        [Message::Assistant(reply).into(), result.into()]
    }

    #[test]
    fn a_request_has_the_same_bytes_whatever_was_encoded_before() {
        for api in [Api::Chat, Api::Messages, Api::Responses] {
            let mut random = fastrand::Rng::with_seed(3);
            let mut used = writer(api);
            let mut messages = vec![Arc::new(Message::user("go"))];
            for _ in 0..60 {
                if random.u8(..4) == 0 {
                    messages.truncate(1 + 2 * random.usize(..=messages.len() / 2));
                }
                messages.extend(step(&mut random, used.author("m", api)));
                let can = Capabilities {
                    tools: true,
                    images: random.u8(..5) > 0,
                    reasoning: true,
                    context_window: 100_000,
                    profile: Profile::Full,
                    image_limits: ImageLimits::default(),
                };
                let request = Request { messages: &messages, tools: &[] };
                let model = if random.u8(..5) > 0 { "m" } else { "other" };
                let body = |writer: &mut Writer| writer.encode(model, can, request).unwrap().body;
                assert_eq!(body(&mut used), body(&mut writer(api)));
            }
        }
    }
}
