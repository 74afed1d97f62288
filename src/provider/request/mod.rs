//! The body of a chat request, as one model accepts it.

mod messages;
mod schema;
mod switches;
mod tools;

use std::collections::HashMap;

use messages::{Spelling, Wire};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tools::{ToolList, wire_name};

use super::error::{Cause, Failure};
use super::stream::Details;
use super::{Capabilities, Reply, Request};
use crate::config::sections::providers::{Echo, Traits};
use crate::prompt::{Prompts, template};
use crate::protocol::{Message, Part, Profile};
use crate::text::estimate_tokens;

/// Asked for even when the window looks full, since the estimate may be wrong.
const MIN_TOKEN_LIMIT: u64 = 1024;

/// A local server may sample at 1 unless told otherwise, and a small model then garbles its calls.
const LEAN_TEMPERATURE: f64 = 0.2;

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    #[serde(flatten)]
    switches: Map<String, Value>,
    messages: Vec<Wire<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<&'a RawValue>,
}

pub struct Writer {
    traits: Traits,
    images_note: String,
    left_out_note: String,
    /// The server is one of the user's own.
    is_local: bool,
    tools: Option<ToolList>,
    details: HashMap<String, Details>,
}

impl Writer {
    pub fn new(traits: Traits, is_local: bool, prompts: &Prompts) -> Self {
        Self {
            traits,
            images_note: prompts.render(template!("notes/tool_images"), &[]),
            left_out_note: prompts.render(template!("notes/image_left_out"), &[]),
            is_local,
            tools: None,
            details: HashMap::new(),
        }
    }

    pub fn body(&mut self, model: &str, can: Capabilities, request: Request<'_>) -> serde_json::Result<Vec<u8>> {
        let has_tools = !request.tools.is_empty();
        if has_tools && self.tools.as_ref().is_none_or(|list| list.specs != request.tools) {
            self.tools = Some(ToolList::new(request.tools, &self.traits)?);
        }
        let tools = self.tools.as_ref().filter(|_| has_tools).map(|list| &*list.json);
        let texts = || request.messages.iter().flat_map(|message| texts_of(message)).chain(tools.map(RawValue::get));
        let bytes: usize = texts().map(str::len).sum();
        // Some vendors count the reply that is asked for against the window.
        let token_limit = self.traits.max_output_tokens.map(|most| {
            if most.get().saturating_add(bytes as u64) <= can.context_window {
                return most.get();
            }
            let used: u64 = texts().map(estimate_tokens).sum();
            can.context_window.saturating_sub(used + used / 8).max(MIN_TOKEN_LIMIT).min(most.get())
        });
        let spelling = Spelling {
            traits: &self.traits,
            sees_images: can.images,
            images_note: &self.images_note,
            left_out_note: &self.left_out_note,
            details: &self.details,
        };
        let mut switches = switches::switches(&self.traits, token_limit);
        if self.is_local && can.profile == Profile::Lean {
            switches.entry("temperature").or_insert(LEAN_TEMPERATURE.into());
        }
        let messages = spelling.messages(request.messages);
        let mut body = Vec::with_capacity(bytes + bytes / 8 + 128 * messages.len() + 512);
        serde_json::to_writer(&mut body, &Body { model, stream: true, switches, messages, tools })?;
        Ok(body)
    }

    /// Gives the calls their tools' real names, and keeps what must go back with them.
    pub fn read_back(&mut self, reply: &mut Reply, details: Details, request: Request<'_>) {
        for call in reply.message.calls_mut() {
            if let Some(tool) = request.tools.iter().find(|tool| wire_name(&tool.name, &self.traits) == call.name) {
                call.name.clone_from(&tool.name);
            }
        }
        if let Some(first) =
            reply.message.calls().next().filter(|_| self.traits.echo_reasoning == Echo::Details && !details.is_empty())
        {
            self.details.insert(first.id.clone(), details);
        }
    }

    /// Learns from a server that objects to an optional field. Returns whether requests have changed,
    /// which happens at most once for each field.
    pub fn adapt_to(&mut self, failure: &Failure) -> bool {
        let words = failure.words.to_lowercase();
        let objects_to = |field| failure.cause == Cause::Rejected && words.contains(field);
        if objects_to("stream_options") && self.traits.stream_usage != Some(false) {
            self.traits.stream_usage = Some(false);
            return true;
        }
        if objects_to("reasoning_content") && self.traits.echo_reasoning == Echo::ReasoningContent {
            let is_wanted = ["missing", "passed back", "required"].iter().any(|sign| words.contains(sign));
            self.traits.echo_reasoning = if is_wanted { Echo::NeverEmpty } else { Echo::Never };
            return true;
        }
        false
    }
}

fn texts_of(message: &Message) -> impl Iterator<Item = &str> {
    let (text, parts) = match message {
        Message::System(text) | Message::User { text, .. } | Message::Tool { text, .. } => (text.as_str(), &[][..]),
        Message::Assistant(reply) => ("", reply.parts.as_slice()),
    };
    [text].into_iter().chain(parts.iter().map(Part::body))
}
