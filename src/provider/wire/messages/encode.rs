//! The body of a Messages request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::{REDACTED, SIGNATURE};
use crate::config::sections::providers::{Echo, ThinkingSwitch};
use crate::protocol::{Api, AssistantMessage, Content, Image, Message, Part};
use crate::provider::wire::cache::{Json, to_json};
use crate::provider::wire::{Encoded, Optional, Outgoing, wire_name};

const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";
const MIN_THINKING_TOKENS: u64 = 1024;
/// Stands for a message with nothing in it, which servers refuse.
const NOTHING: &str = "(empty)";

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    #[serde(flatten)]
    switches: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Json<'a>>,
    messages: Vec<Turn<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<&'a RawValue>,
}

/// Neighbouring messages of one role, since roles have to alternate.
#[derive(Serialize)]
struct Turn<'a> {
    role: Role,
    content: Vec<Json<'a>>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Role {
    User,
    Assistant,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text { text: Cow<'a, str> },
    Image { source: Source<'a> },
    Thinking { thinking: &'a str, signature: &'a str },
    RedactedThinking { data: &'a str },
    ToolUse { id: &'a str, name: Cow<'a, str>, input: Map<String, Value> },
    ToolResult { tool_use_id: &'a str, content: ResultContent<'a> },
}

#[derive(Serialize)]
#[serde(untagged)]
enum ResultContent<'a> {
    Text(Cow<'a, str>),
    Blocks(Vec<Block<'a>>),
}

#[derive(Serialize)]
struct Source<'a> {
    r#type: &'static str,
    media_type: &'a str,
    data: &'a str,
}

/// Builds the body and headers of a streaming Messages request, with its cache marks.
pub fn encode(outgoing: &Outgoing<'_>) -> serde_json::Result<Encoded> {
    let mut system = Vec::new();
    if let Some(block) = text_block(outgoing.system_text().into()) {
        system.push(to_json(&block)?);
    }
    let mut messages = turns(outgoing)?;
    // A request with no tools, such as for a summary, is not sent again, so writing it to the cache only costs.
    let is_repeated = outgoing.tools.is_some() || messages.len() > 1;
    if is_repeated && outgoing.may_send(Optional::CacheHints) {
        mark_for_cache(&mut system)?;
        // The second mark is where the last request ended. A mark looks back only 20 blocks for a hit.
        for turn in messages.iter_mut().rev().filter(|turn| turn.role == Role::User).take(2) {
            mark_for_cache(&mut turn.content)?;
        }
    }

    let mut headers = Vec::new();
    let mut fields = Map::from_iter([("max_tokens".into(), outgoing.token_limit.into())]);
    if let Some(thinking) = thinking(outgoing) {
        if thinking.get("block_binding").is_some() {
            headers.push(("anthropic-beta", BINDING_BETA));
        }
        fields.insert("thinking".into(), thinking);
    }
    if let Some(effort) = outgoing.effort() {
        fields.insert("output_config".into(), json!({"effort": effort}));
    }
    let mut switches = outgoing.with_extra_body(fields, &["messages", "system"]);
    if switches.contains_key("thinking") && !outgoing.traits.extra_body.contains_key("temperature") {
        switches.shift_remove("temperature");
    }
    let body = Body { model: outgoing.model, stream: true, switches, system, messages, tools: outgoing.tools };
    Ok(Encoded { api: Api::Messages, headers, body: serde_json::to_vec(&body)?.into() })
}

fn thinking(outgoing: &Outgoing<'_>) -> Option<Value> {
    let traits = outgoing.traits;
    let wanted = traits.wants_thinking();
    if !outgoing.may_send(Optional::Thinking) {
        return None;
    }
    if wanted == Some(false) {
        return Some(json!({"type": "disabled"}));
    }
    if traits.thinking_switch == ThinkingSwitch::Toggle && traits.binds_thinking != Some(true) {
        let budget = outgoing.token_limit.unwrap_or_default() / 2;
        // With a budget, a turn that another model began without thinking can't go on with it.
        let began_without = replies(outgoing)
            .next_back()
            .is_some_and(|reply| reply.has_calls() && !reply_blocks(outgoing, reply).iter().any(Block::is_thinking));
        let is_possible = budget >= MIN_THINKING_TOKENS && !began_without;
        return (wanted == Some(true) && is_possible).then(|| json!({"type": "enabled", "budget_tokens": budget}));
    }
    // Clearing old results, a compaction or a new tool changes what a signature covers. This has the server drop
    // such a block, where it would refuse the request.
    let mut thoughts = replies(outgoing).flat_map(|reply| &reply.parts).filter_map(thinking_block);
    let has_signature = thoughts.any(|block| block.is_signed());
    let binds = traits.binds_thinking.unwrap_or(has_signature) && outgoing.may_send(Optional::ThinkingBinding);
    if !binds && wanted.is_none() && traits.thinking_switch != ThinkingSwitch::Adaptive {
        return None;
    }
    let mut thinking = json!({"type": "adaptive"});
    if outgoing.may_send(Optional::ReasoningSummary) {
        thinking["display"] = "summarized".into();
    }
    if binds {
        thinking["block_binding"] = json!({"prefix_mismatch_behavior": "drop_block"});
    }
    Some(thinking)
}

fn replies<'a>(outgoing: &Outgoing<'a>) -> impl DoubleEndedIterator<Item = &'a AssistantMessage> {
    outgoing.messages.iter().filter_map(|message| match &**message {
        Message::Assistant(reply) => Some(reply),
        _ => None,
    })
}

fn turns<'a>(outgoing: &Outgoing<'a>) -> serde_json::Result<Vec<Turn<'a>>> {
    let mut turns: Vec<Turn<'a>> = Vec::new();
    for (at, message) in outgoing.messages.iter().enumerate() {
        let role = match &**message {
            Message::System(_) => continue,
            Message::Assistant(_) => Role::Assistant,
            Message::User { .. } | Message::Tool { .. } => Role::User,
        };
        if turns.is_empty() && role == Role::Assistant {
            turns.push(Turn { role: Role::User, content: vec![to_json(&Block::Text { text: NOTHING.into() })?] });
        }
        let mut turn = turns.pop_if(|last| last.role == role).unwrap_or(Turn { role, content: Vec::new() });
        turn.content.extend(outgoing.cache[at].get_or_encode(|| message_blocks(outgoing, message))?);
        turns.push(turn);
    }
    Ok(turns)
}

fn message_blocks<'a>(outgoing: &Outgoing<'a>, message: &'a Message) -> Vec<Block<'a>> {
    let blocks = match message {
        Message::System(_) => Vec::new(),
        Message::User { text, images } => text_and_images(outgoing, text, images),
        Message::Assistant(reply) => reply_blocks(outgoing, reply),
        Message::Tool { call_id, text, images } => {
            let content = match outgoing.visible(images) {
                [] => ResultContent::Text(outgoing.text_beside(text, images)),
                _ => ResultContent::Blocks(text_and_images(outgoing, text, images)),
            };
            vec![Block::ToolResult { tool_use_id: call_id, content }]
        }
    };
    if blocks.is_empty() { vec![Block::Text { text: NOTHING.into() }] } else { blocks }
}

fn reply_blocks<'a>(outgoing: &Outgoing<'a>, reply: &'a AssistantMessage) -> Vec<Block<'a>> {
    let mut blocks = Vec::new();
    for part in &reply.parts {
        blocks.extend(match &part.content {
            Content::Text { text } => text_block(text.into()),
            Content::Reasoning { .. } => thinking_block(part),
            Content::Call(call) => Some(Block::ToolUse {
                id: &call.id,
                name: wire_name(&call.name, outgoing.traits),
                input: serde_json::from_str(&call.arguments).unwrap_or_default(),
            }),
        });
    }
    // These vendors want a thinking block with every call, also with one that another model made.
    if reply.has_calls() && !blocks.iter().any(Block::is_thinking) {
        match outgoing.traits.echo_reasoning {
            Echo::Always => blocks.insert(0, Block::Thinking { thinking: "", signature: "" }),
            Echo::NeverEmpty => blocks.insert(0, Block::Thinking { thinking: " ", signature: "" }),
            _ => {}
        }
    }
    blocks
}

fn thinking_block(part: &Part) -> Option<Block<'_>> {
    let Content::Reasoning { text: thinking } = &part.content else { return None };
    if let Some(data) = part.sealed(REDACTED) {
        return Some(Block::RedactedThinking { data: data.as_str()? });
    }
    Some(Block::Thinking { thinking, signature: part.sealed(SIGNATURE)?.as_str()? })
}

fn text_and_images<'a>(outgoing: &Outgoing<'a>, text: &'a str, images: &'a [Image]) -> Vec<Block<'a>> {
    let image = |image: &'a Image| Block::Image {
        source: Source { r#type: "base64", media_type: &image.mime, data: &image.base64 },
    };
    text_block(outgoing.text_beside(text, images))
        .into_iter()
        .chain(outgoing.visible(images).iter().map(image))
        .collect()
}

/// Servers refuse a block of nothing but white space.
fn text_block(text: Cow<'_, str>) -> Option<Block<'_>> {
    (!text.trim().is_empty()).then_some(Block::Text { text })
}

fn mark_for_cache(blocks: &mut [Json<'_>]) -> serde_json::Result<()> {
    if let Some(last) = blocks.last_mut() {
        let mut fields: Map<String, Value> = serde_json::from_str(last.get())?;
        fields.insert("cache_control".into(), json!({"type": "ephemeral"}));
        *last = to_json(&fields)?;
    }
    Ok(())
}

impl Block<'_> {
    fn is_thinking(&self) -> bool {
        matches!(self, Self::Thinking { .. } | Self::RedactedThinking { .. })
    }

    fn is_signed(&self) -> bool {
        self.is_thinking() && !matches!(self, Self::Thinking { signature: "", .. })
    }
}
