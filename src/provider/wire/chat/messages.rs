//! Messages as they go on the wire.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use super::{DETAILS, EXTRA_CONTENT};
use crate::config::sections::providers::Echo;
use crate::protocol::{AssistantMessage, Content, Image, Message, Part};
use crate::provider::wire::cache::{Json, to_json};
use crate::provider::wire::think::inside_block;
use crate::provider::wire::{Outgoing, data_url, wire_name};

/// What Gemini takes in place of a signature on a call that another model made.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

/// One message in the JSON form of chat completions.
#[derive(Default, Serialize)]
struct ChatMessage<'a> {
    role: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<ChatContent<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ChatCall<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ChatContent<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<ContentPart<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ContentPart<'a> {
    Text { text: &'a str },
    ImageUrl { image_url: ImageUrl<'a> },
}

#[derive(Serialize)]
struct ImageUrl<'a> {
    #[serde(serialize_with = "data_url")]
    url: &'a Image,
}

#[derive(Serialize)]
struct ChatCall<'a> {
    id: &'a str,
    r#type: &'static str,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Cow<'a, Value>>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: Cow<'a, str>,
    arguments: &'a str,
}

/// Converts a request's history to chat messages. The images of tool results follow in a user message.
pub fn encode<'a>(outgoing: &Outgoing<'a>) -> serde_json::Result<Vec<Json<'a>>> {
    let mut messages = Vec::with_capacity(outgoing.messages.len());
    let mut from_tools: Vec<&Image> = Vec::new();
    for (at, message) in outgoing.messages.iter().enumerate() {
        messages.extend(outgoing.cache[at].get_or_encode(|| vec![encode_message(outgoing, message)])?);
        if let Message::Tool { images, .. } = &**message {
            from_tools.extend(outgoing.visible(images));
        }
        // Only a user may send images, and nothing may come between a reply's results.
        if !from_tools.is_empty() && outgoing.ends_results(at) {
            messages.push(to_json(&image_message(outgoing.images_note, from_tools.drain(..)))?);
        }
    }
    Ok(messages)
}

fn encode_message<'a>(outgoing: &Outgoing<'a>, message: &'a Message) -> ChatMessage<'a> {
    match message {
        Message::System(text) => text_message("system", text.into()),
        Message::User { text, images } if !outgoing.visible(images).is_empty() => image_message(text, images),
        Message::User { text, images } => text_message("user", outgoing.text_beside(text, images)),
        Message::Assistant(reply) => encode_reply(outgoing, reply),
        Message::Tool { call_id, text, images } => {
            ChatMessage { tool_call_id: Some(call_id), ..text_message("tool", outgoing.text_beside(text, images)) }
        }
    }
}

fn encode_reply<'a>(outgoing: &Outgoing<'a>, reply: &'a AssistantMessage) -> ChatMessage<'a> {
    let mut message = ChatMessage { role: "assistant", tool_calls: calls(outgoing, reply), ..ChatMessage::default() };
    let mut text = reply.text();
    let thought = reply.parts.iter().find(|part| matches!(part.content, Content::Reasoning { .. }));
    let stored = thought.map_or("", Part::body);
    let block = inside_block(stored);
    let reasoning = Some(block.unwrap_or(stored)).filter(|reasoning| !reasoning.is_empty());
    message.reasoning_details = thought.and_then(|part| part.sealed(DETAILS));
    match outgoing.traits.echo_reasoning {
        Echo::Never => message.reasoning_details = None,
        Echo::ReasoningContent | Echo::Reasoning if block.is_some() => text = format!("{stored}{text}").into(),
        Echo::ReasoningContent => message.reasoning_content = reasoning,
        Echo::Always => message.reasoning_content = reasoning.or(Some("")),
        Echo::NeverEmpty => message.reasoning_content = reasoning.or(Some(" ")),
        Echo::Details if message.reasoning_details.is_some() => {}
        Echo::Reasoning | Echo::Details => message.reasoning = reasoning,
    }
    if !reply.has_calls() || !text.trim().is_empty() {
        message.content = Some(ChatContent::Text(text));
    }
    message
}

fn calls<'a>(outgoing: &Outgoing<'a>, reply: &'a AssistantMessage) -> Vec<ChatCall<'a>> {
    let mut calls = Vec::new();
    for part in &reply.parts {
        let Content::Call(call) = &part.content else { continue };
        let mut extra_content = part.sealed(EXTRA_CONTENT).map(Cow::Borrowed);
        // Gemini signs only the first call of a reply.
        if outgoing.traits.signs_calls && calls.is_empty() && extra_content.is_none() {
            extra_content = Some(Cow::Owned(json!({"google": {"thought_signature": NO_SIGNATURE}})));
        }
        let function = Function { name: wire_name(&call.name, outgoing.traits), arguments: &call.arguments };
        calls.push(ChatCall { id: &call.id, r#type: "function", function, extra_content });
    }
    calls
}

fn text_message<'a>(role: &'static str, text: Cow<'a, str>) -> ChatMessage<'a> {
    // Some vendors reject empty text.
    let text = if text.is_empty() { " ".into() } else { text };
    ChatMessage { role, content: Some(ChatContent::Text(text)), ..ChatMessage::default() }
}

fn image_message<'a>(text: &'a str, images: impl IntoIterator<Item = &'a Image>) -> ChatMessage<'a> {
    let words = (!text.trim().is_empty()).then_some(ContentPart::Text { text });
    let images = images.into_iter().map(|url| ContentPart::ImageUrl { image_url: ImageUrl { url } });
    let content = Some(ChatContent::Parts(words.into_iter().chain(images).collect()));
    ChatMessage { role: "user", content, ..ChatMessage::default() }
}
