//! The three wire protocols. A wire only encodes a request and decodes its reply.

mod cache;
mod chat;
mod draft;
mod messages;
mod responses;
mod runaway;
mod schema;
mod sse;
#[cfg(test)]
mod tests;
mod think;
mod tools;

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

pub use cache::CachedJson;
use reqwest::Url;
use serde::Serializer;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tokio_util::bytes::Bytes;
pub use tools::{ToolList, wire_name};

use super::error::{Cause, Failure};
use super::{Reply, Sink};
use crate::config::sections::providers::{Effort, Traits};
use crate::config::{BaseUrl, merge};
use crate::i18n::message;
use crate::protocol::{Api, Image, Message};

/// Of text, reasoning and arguments together.
const MAX_REPLY_BYTES: usize = 16 << 20;
const MAX_CALLS: usize = 512;

/// One protocol's spelling of requests and replies.
pub trait Wire: Sync {
    fn url(&self, base: &BaseUrl) -> Url;
    /// One entry of the list of tools.
    fn tool(&self, name: &str, description: &str, parameters: Value) -> Value;
    fn encode(&self, outgoing: &Outgoing<'_>) -> serde_json::Result<Encoded>;
    /// `vendor` says what the codes of an error inside the stream mean.
    fn decoder<'a>(&self, vendor: &'a str) -> Box<dyn Decoder + 'a>;
}

/// Turns the bytes of a response into a reply, and shows it on the way.
pub trait Decoder: Send {
    fn feed(&mut self, bytes: &[u8], sink: Sink<'_>) -> Result<(), Failure>;
    fn progress(&self) -> Progress;
    fn finish(self: Box<Self>, sink: Sink<'_>) -> Result<Reply, Failure>;
}

/// How far a reply has come.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    /// Bytes of content so far.
    pub size: usize,
    /// The reason for its end has come, so only usage can follow.
    pub is_finished: bool,
    /// The stream's last event has come.
    pub is_done: bool,
    /// The reply repeats itself, so the rest is not worth waiting or paying for.
    pub has_run_away: bool,
}

/// All that goes into one request. Its history is already fit for the model.
pub struct Outgoing<'a> {
    pub model: &'a str,
    pub traits: &'a Traits,
    pub messages: &'a [Arc<Message>],
    /// One entry for each message. It holds only what was encoded for this wire, these traits and this `sees_images`.
    pub cache: &'a [CachedJson],
    pub tools: Option<&'a RawValue>,
    pub token_limit: Option<u64>,
    pub temperature: Option<f64>,
    /// The same for requests that start alike, so that they reach the same cache.
    pub cache_key: &'a str,
    pub sees_images: bool,
    /// Goes with the images of tool results.
    pub images_note: &'a str,
    /// Stands for an image that the model can't see.
    pub left_out_note: &'a str,
    pub refused: &'a HashSet<Optional>,
}

/// A request as it is sent.
#[derive(Clone, PartialEq)]
pub struct Encoded {
    pub api: Api,
    pub headers: Vec<(&'static str, &'static str)>,
    pub body: Bytes,
}

/// What a request can do without, if a server objects to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Optional {
    StreamUsage,
    CacheHints,
    ThinkingBinding,
    ReasoningSummary,
    EncryptedReasoning,
    Effort,
    Thinking,
}

/// The implementation of a wire protocol.
pub fn of(api: Api) -> &'static dyn Wire {
    match api {
        Api::Chat => &chat::Chat,
        Api::Messages => &messages::Messages,
        Api::Responses => &responses::Responses,
    }
}

impl<'a> Outgoing<'a> {
    fn may_send(&self, optional: Optional) -> bool {
        !self.refused.contains(&optional)
    }

    fn effort(&self) -> Option<Effort> {
        if self.may_send(Optional::Effort) { self.traits.accepted_effort() } else { None }
    }

    /// Those of `images` that are sent.
    fn visible<'b>(&self, images: &'b [Image]) -> &'b [Image] {
        if self.sees_images { images } else { &[] }
    }

    /// A message's text, with a note for the images that are left out.
    fn text_beside(&self, text: &'a str, images: &[Image]) -> Cow<'a, str> {
        if !self.sees_images && !images.is_empty() {
            return format!("{text}\n{}", self.left_out_note).into();
        }
        text.into()
    }

    /// Whether the message at `at` is the last result of its reply.
    fn ends_results(&self, at: usize) -> bool {
        !matches!(self.messages.get(at + 1).map(|next| &**next), Some(Message::Tool { .. }))
    }

    /// The system prompt, for a wire that keeps it apart from the messages.
    fn system_text(&self) -> String {
        let texts = self.messages.iter().filter_map(|message| match &**message {
            Message::System(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n\n")
    }

    /// Lays the user's own fields over the wire's. They can't replace the conversation itself.
    fn with_extra_body(&self, mut fields: Map<String, Value>, reserved: &[&str]) -> Map<String, Value> {
        if let Some(temperature) = self.temperature {
            fields.insert("temperature".into(), temperature.into());
        }
        merge(&mut fields, &self.traits.extra_body);
        fields.retain(|key, _| {
            !["model", "tools", "stream"].contains(&key.as_str()) && !reserved.contains(&key.as_str())
        });
        fields
    }
}

impl Progress {
    fn check_size(&self) -> Result<(), Failure> {
        if self.size > MAX_REPLY_BYTES {
            return Err(Cause::Malformed
                .with(message!("it is over the limit of %{number} MiB", number = MAX_REPLY_BYTES >> 20)));
        }
        Ok(())
    }
}

fn too_many_calls() -> Failure {
    Cause::Malformed.with(message!("it holds more than the limit of %{limit} tool calls", limit = MAX_CALLS))
}

/// Why a stream that has no ending is no reply. `stray` is what it held beside events.
fn unfinished(has_events: bool, stray: &str, expected: &str) -> Failure {
    if has_events || "data:".starts_with(stray) || "event:".starts_with(stray) || sse::is_unfinished(stray) {
        return Cause::Network.with(message!("the stream ended before the reply did"));
    }
    Cause::Malformed.with(message!("it is no %{expected}: %{stray}", expected, stray))
}

fn data_url<S: Serializer>(image: &Image, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&format_args!("data:{};base64,{}", image.mime, image.base64))
}

/// A string as it is, nothing for null, and JSON for anything else.
fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
