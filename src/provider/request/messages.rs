//! Messages as they go on the wire. They borrow their text, since histories get long.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::tools::wire_name;
use crate::config::sections::providers::{Echo, Traits};
use crate::protocol::{self, AssistantMessage, Image, Message, ToolCall};
use crate::provider::stream::{Details, inside_block};

#[derive(Default, Serialize)]
pub struct Wire<'a> {
    role: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<Content<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a Details>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<WireCall<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text { text: &'a str },
    ImageUrl { image_url: ImageUrl<'a> },
}

#[derive(Serialize)]
struct ImageUrl<'a> {
    #[serde(serialize_with = "data_url")]
    url: &'a Image,
}

fn data_url<S: Serializer>(image: &Image, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&format_args!("data:{};base64,{}", image.mime, image.base64))
}

#[derive(Serialize)]
struct WireCall<'a> {
    id: &'a str,
    r#type: &'static str,
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: Cow<'a, str>,
    arguments: &'a str,
}

/// The rules of one model, applied to a history that any models may have written.
pub struct Spelling<'a> {
    pub traits: &'a Traits,
    pub sees_images: bool,
    /// Goes with the images of tool results.
    pub images_note: &'a str,
    /// Stands for an image that the model can't see.
    pub left_out_note: &'a str,
    /// By the id of a reply's first call.
    pub details: &'a HashMap<String, Details>,
}

impl<'a> Spelling<'a> {
    pub fn messages(&self, history: &'a [Arc<Message>]) -> Vec<Wire<'a>> {
        let mut wire = Vec::with_capacity(history.len());
        let mut from_tools: Vec<&Image> = Vec::new();
        for (at, message) in history.iter().enumerate() {
            wire.push(match &**message {
                Message::System(text) => said("system", Content::Text(text.into())),
                Message::User { text, images } if self.sees_images && !images.is_empty() => pictured(text, images),
                Message::User { text, images } => said("user", self.text_beside(text, images)),
                Message::Assistant(reply) => self.reply(reply),
                Message::Tool { call_id, text, images } => {
                    from_tools.extend(images.iter().filter(|_| self.sees_images));
                    Wire { tool_call_id: Some(call_id), ..said("tool", self.text_beside(text, images)) }
                }
            });
            // Only a user may send images, and nothing may come between a reply's results.
            if !from_tools.is_empty() && !matches!(history.get(at + 1).map(|next| &**next), Some(Message::Tool { .. }))
            {
                wire.push(pictured(self.images_note, from_tools.drain(..)));
            }
        }
        wire
    }

    fn text_beside(&self, text: &'a str, images: &[Image]) -> Content<'a> {
        Content::Text(match text {
            _ if !self.sees_images && !images.is_empty() => format!("{text}\n{}", self.left_out_note).into(),
            // Some vendors reject empty text.
            "" => " ".into(),
            _ => text.into(),
        })
    }

    fn reply(&self, reply: &'a AssistantMessage) -> Wire<'a> {
        let thought = reply.parts.iter().find(|part| matches!(part.content, protocol::Content::Reasoning { .. }));
        let stored = thought.map_or("", protocol::Part::body);
        let call = |call: &'a ToolCall| WireCall {
            id: &call.id,
            r#type: "function",
            function: Function { name: wire_name(&call.name, self.traits), arguments: &call.arguments },
        };
        let mut wire = Wire { role: "assistant", tool_calls: reply.calls().map(call).collect(), ..Wire::default() };
        let mut text = reply.text();
        let block = inside_block(stored);
        let reasoning = Some(block.unwrap_or(stored)).filter(|reasoning| !reasoning.is_empty());
        match self.traits.echo_reasoning {
            Echo::Never => {}
            Echo::ReasoningContent | Echo::Reasoning if block.is_some() => text = format!("{stored}{text}").into(),
            Echo::ReasoningContent => wire.reasoning_content = reasoning,
            Echo::Reasoning => wire.reasoning = reasoning,
            Echo::Always => wire.reasoning_content = reasoning.or(Some("")),
            Echo::NeverEmpty => wire.reasoning_content = reasoning.or(Some(" ")),
            Echo::Details => {
                wire.reasoning_details = reply.calls().next().and_then(|first| self.details.get(&first.id));
                wire.reasoning = reasoning.filter(|_| wire.reasoning_details.is_none());
            }
        }
        wire.content = (!reply.has_calls() || !text.trim().is_empty()).then_some(Content::Text(text));
        wire
    }
}

fn said<'a>(role: &'static str, content: Content<'a>) -> Wire<'a> {
    Wire { role, content: Some(content), ..Wire::default() }
}

fn pictured<'a>(text: &'a str, images: impl IntoIterator<Item = &'a Image>) -> Wire<'a> {
    let words = (!text.trim().is_empty()).then_some(Part::Text { text });
    let images = images.into_iter().map(|url| Part::ImageUrl { image_url: ImageUrl { url } });
    said("user", Content::Parts(words.into_iter().chain(images).collect()))
}
