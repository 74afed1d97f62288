//! The body of a Responses request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::{ITEM, PHASE};
use crate::protocol::{Api, AssistantMessage, Content, Image, Message, Part};
use crate::provider::wire::cache::{Json, to_json};
use crate::provider::wire::{Encoded, Optional, Outgoing, data_url, wire_name};

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    #[serde(flatten)]
    switches: Map<String, Value>,
    #[serde(skip_serializing_if = "String::is_empty")]
    instructions: String,
    input: Vec<Json<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<&'a RawValue>,
}

/// Only reasoning keeps its id. One on another item would tie that to reasoning that may have to be left out.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'static str,
        content: Vec<ItemContent<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a Value>,
    },
    FunctionCall {
        call_id: &'a str,
        name: Cow<'a, str>,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: Cow<'a, str>,
    },
    Reasoning(Map<String, Value>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ItemContent<'a> {
    InputText {
        text: Cow<'a, str>,
    },
    InputImage {
        #[serde(serialize_with = "data_url")]
        image_url: &'a Image,
        detail: &'static str,
    },
    OutputText {
        text: &'a str,
    },
}

/// Builds the body of a streaming Responses request that stores nothing on the server.
pub fn encode(outgoing: &Outgoing<'_>) -> serde_json::Result<Encoded> {
    let mut fields = Map::from_iter([("store".into(), false.into())]);
    if let Some(limit) = outgoing.token_limit {
        fields.insert("max_output_tokens".into(), limit.into());
    }
    if outgoing.may_send(Optional::CacheHints) {
        fields.insert("prompt_cache_key".into(), outgoing.cache_key.into());
    }
    if outgoing.may_send(Optional::EncryptedReasoning) {
        fields.insert("include".into(), json!(["reasoning.encrypted_content"]));
    }
    let reasoning = reasoning(outgoing);
    if !reasoning.is_empty() {
        fields.insert("reasoning".into(), reasoning.into());
    }
    let body = Body {
        model: outgoing.model,
        stream: true,
        switches: outgoing.with_extra_body(fields, &["input", "instructions"]),
        instructions: outgoing.system_text(),
        input: items(outgoing)?,
        tools: outgoing.tools,
    };
    Ok(Encoded { api: Api::Responses, headers: Vec::new(), body: serde_json::to_vec(&body)?.into() })
}

fn reasoning(outgoing: &Outgoing<'_>) -> Map<String, Value> {
    let mut reasoning = Map::new();
    if outgoing.traits.wants_thinking() == Some(false) && outgoing.may_send(Optional::Effort) {
        reasoning.insert("effort".into(), "none".into());
        return reasoning;
    }
    if let Some(effort) = outgoing.effort() {
        reasoning.insert("effort".into(), json!(effort));
    }
    if (outgoing.traits.reasoning || !reasoning.is_empty()) && outgoing.may_send(Optional::ReasoningSummary) {
        reasoning.insert("summary".into(), "auto".into());
    }
    reasoning
}

fn items<'a>(outgoing: &Outgoing<'a>) -> serde_json::Result<Vec<Json<'a>>> {
    let mut items = Vec::with_capacity(outgoing.messages.len());
    let mut from_tools: Vec<&Image> = Vec::new();
    for (at, message) in outgoing.messages.iter().enumerate() {
        items.extend(outgoing.cache[at].get_or_encode(|| message_items(outgoing, message))?);
        if let Message::Tool { images, .. } = &**message {
            from_tools.extend(outgoing.visible(images));
        }
        // Not every server takes images in a call's output.
        if !from_tools.is_empty() && outgoing.ends_results(at) {
            items.push(to_json(&user_item(outgoing.images_note.into(), from_tools.drain(..)))?);
        }
    }
    Ok(items)
}

fn message_items<'a>(outgoing: &Outgoing<'a>, message: &'a Message) -> Vec<Item<'a>> {
    match message {
        Message::System(_) => Vec::new(),
        Message::User { text, images } => vec![user_item(outgoing.text_beside(text, images), outgoing.visible(images))],
        Message::Assistant(reply) => reply_items(outgoing, reply),
        Message::Tool { call_id, text, images } => {
            vec![Item::FunctionCallOutput { call_id, output: outgoing.text_beside(text, images) }]
        }
    }
}

fn user_item<'a>(text: Cow<'a, str>, images: impl IntoIterator<Item = &'a Image>) -> Item<'a> {
    let mut content = vec![ItemContent::InputText { text }];
    content.extend(images.into_iter().map(|image_url| ItemContent::InputImage { image_url, detail: "auto" }));
    Item::Message { role: "user", content, phase: None }
}

fn reply_items<'a>(outgoing: &Outgoing<'a>, reply: &'a AssistantMessage) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    for part in &reply.parts {
        items.extend(match &part.content {
            Content::Text { text } => Some(Item::Message {
                role: "assistant",
                content: vec![ItemContent::OutputText { text }],
                phase: part.sealed(PHASE),
            }),
            Content::Reasoning { .. } => reasoning_item(part),
            Content::Call(call) => Some(Item::FunctionCall {
                call_id: &call.id,
                name: wire_name(&call.name, outgoing.traits),
                arguments: &call.arguments,
            }),
        });
    }
    // Reasoning that led to nothing is refused.
    while let Some(Item::Reasoning(_)) = items.last() {
        items.pop();
    }
    items
}

/// The server has stored nothing, so an item goes back only if it holds its own content.
fn reasoning_item(part: &Part) -> Option<Item<'static>> {
    let mut item = part.sealed(ITEM)?.as_object()?.clone();
    let is_encrypted = item.get("encrypted_content").and_then(Value::as_str).is_some_and(|data| !data.is_empty());
    let is_readable = item.get("content").and_then(Value::as_array).is_some_and(|content| !content.is_empty());
    if !is_encrypted {
        item.shift_remove("id");
    }
    item.entry("summary").or_insert(json!([]));
    (is_encrypted || is_readable).then_some(Item::Reasoning(item))
}
