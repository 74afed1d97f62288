//! The events of a Responses stream.

use serde_json::Value;

use super::{ITEM, PHASE};
use crate::i18n::message;
use crate::protocol::{CallId, Content, ToolCall, Usage};
use crate::provider::Sink;
use crate::provider::error::{Cause, Failure};
use crate::provider::wire::draft::{Draft, EventReader};
use crate::provider::wire::text_of;

/// The `EventReader` for Responses. It has one slot for each part of the draft, in the same order.
#[derive(Default)]
pub struct Items(Vec<Slot>);

struct Slot {
    kind: Kind,
    id: String,
    index: Option<u64>,
    has_deltas: bool,
    is_done: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Message,
    Reasoning,
    Call,
}

impl Kind {
    fn of(item: &Value) -> Option<Self> {
        match item["type"].as_str()? {
            "message" => Some(Self::Message),
            "reasoning" => Some(Self::Reasoning),
            "function_call" => Some(Self::Call),
            _ => None,
        }
    }
}

impl EventReader for Items {
    const NAME: &str = "Responses response";

    fn read(&mut self, event: &Value, draft: &mut Draft<'_>, sink: Sink<'_>) -> Result<bool, Failure> {
        // This is the whole reply, from a server that does not stream.
        if event["object"] == "response" {
            return self.end(event, draft, sink).map(|()| true);
        }
        let Some(name) = event["type"].as_str() else { return Ok(false) };
        let item = &event["item"];
        let index = event["output_index"].as_u64();
        match name.trim_start_matches("response.") {
            "output_item.added" => {
                if let Some(kind) = Kind::of(item) {
                    let at = self.open(kind, text_of(&item["id"]), index, draft)?;
                    describe(at, item, draft);
                }
            }
            "output_item.done" => self.complete(item, index, draft, sink)?,
            "output_text.delta" | "refusal.delta" => self.take_delta(Kind::Message, event, draft, sink)?,
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                self.take_delta(Kind::Reasoning, event, draft, sink)?;
            }
            "reasoning_summary_part.added" if event["summary_index"].as_u64() > Some(0) => {
                let at = self.place(Kind::Reasoning, text_of(&event["item_id"]), index, draft)?;
                draft.append(at, "\n\n", sink);
            }
            "function_call_arguments.delta" => self.take_delta(Kind::Call, event, draft, sink)?,
            "completed" | "incomplete" => {
                draft.cut_off = name == "response.incomplete";
                self.end(&event["response"], draft, sink)?;
            }
            "failed" => return Err(draft.failure(&event["response"])),
            _ => {}
        }
        Ok(true)
    }
}

impl Items {
    fn open(&mut self, kind: Kind, id: String, index: Option<u64>, draft: &mut Draft<'_>) -> Result<usize, Failure> {
        let at = draft.open(match kind {
            Kind::Message => Content::Text { text: String::new() },
            Kind::Reasoning => Content::Reasoning { text: String::new() },
            Kind::Call => {
                Content::Call(ToolCall { id: CallId::default(), name: String::new(), arguments: String::new() })
            }
        })?;
        draft.progress.size += id.len();
        self.0.push(Slot { kind, id, index, has_deltas: false, is_done: false });
        Ok(at)
    }

    /// Servers leave out ids or indexes, and some gateways give each event a new id.
    fn place(&mut self, kind: Kind, id: String, index: Option<u64>, draft: &mut Draft<'_>) -> Result<usize, Failure> {
        let is_open = |slot: &Slot| slot.kind == kind && !slot.is_done;
        let by_id = self.0.iter().rposition(|slot| slot.kind == kind && !id.is_empty() && slot.id == id);
        let by_index = || self.0.iter().rposition(|slot| is_open(slot) && index.is_some() && slot.index == index);
        let latest = || self.0.iter().rposition(|slot| is_open(slot) && (index.is_none() || slot.index.is_none()));
        match by_id.or_else(by_index).or_else(latest) {
            Some(at) => Ok(at),
            None => self.open(kind, id, index, draft),
        }
    }

    fn take_delta(&mut self, kind: Kind, event: &Value, draft: &mut Draft<'_>, sink: Sink<'_>) -> Result<(), Failure> {
        let at = self.place(kind, text_of(&event["item_id"]), event["output_index"].as_u64(), draft)?;
        let piece = text_of(&event["delta"]);
        self.0[at].has_deltas |= !piece.is_empty();
        draft.append(at, &piece, sink);
        Ok(())
    }

    /// Takes an item in its final form. Its encrypted content is whole only here.
    fn complete(
        &mut self,
        item: &Value,
        index: Option<u64>,
        draft: &mut Draft<'_>,
        sink: Sink<'_>,
    ) -> Result<(), Failure> {
        let Some(kind) = Kind::of(item) else { return Ok(()) };
        let call_id = text_of(&item["call_id"]);
        let is_this_call = |(at, slot): &(usize, &Slot)| {
            !slot.is_done
                && matches!(&draft.message.parts[*at].content, Content::Call(call) if call.id.as_str() == call_id)
        };
        let at = match self.0.iter().enumerate().find(is_this_call) {
            Some((at, _)) if !call_id.is_empty() => at,
            _ => self.place(kind, text_of(&item["id"]), index, draft)?,
        };
        let slot = &mut self.0[at];
        if std::mem::replace(&mut slot.is_done, true) {
            return Ok(());
        }
        describe(at, item, draft);
        match kind {
            Kind::Call if !item["arguments"].is_null() => {
                let arguments = text_of(&item["arguments"]);
                let streamed = draft.message.parts[at].body_mut();
                draft.progress.size += arguments.len().saturating_sub(streamed.len());
                *streamed = arguments;
            }
            Kind::Message if !slot.has_deltas => draft.append(at, &texts(&item["content"]).concat(), sink),
            Kind::Reasoning => {
                if !slot.has_deltas {
                    draft.append(at, &[texts(&item["summary"]), texts(&item["content"])].concat().join("\n\n"), sink);
                }
                let mut kept = item.as_object().cloned().unwrap_or_default();
                kept.retain(|field, value| !["type", "status"].contains(&field.as_str()) && !value.is_null());
                draft.seal(at, ITEM, kept.into());
            }
            _ => {}
        }
        Ok(())
    }

    fn end(&mut self, response: &Value, draft: &mut Draft<'_>, sink: Sink<'_>) -> Result<(), Failure> {
        // Some servers give their items only here, or only here in their final form.
        if self.0.iter().all(|slot| !slot.is_done) {
            for (item, index) in response["output"].as_array().into_iter().flatten().zip(0..) {
                self.complete(item, Some(index), draft, sink)?;
            }
        }
        match response["incomplete_details"]["reason"].as_str() {
            Some("content_filter") => {
                return Err(Cause::Moderation.with(message!("the reply ended with the reason content_filter")));
            }
            Some(_) => draft.cut_off = true,
            None => {}
        }
        draft.usage = usage_of(&response["usage"]);
        draft.progress.is_finished = true;
        draft.progress.is_done = true;
        Ok(())
    }
}

/// Takes what an item says of itself beside its content.
fn describe(at: usize, item: &Value, draft: &mut Draft<'_>) {
    if item[PHASE].is_string() {
        draft.seal(at, PHASE, item[PHASE].clone());
    }
    if let Content::Call(call) = &mut draft.message.parts[at].content {
        let field = |name| item[name].as_str().filter(|value| !value.is_empty());
        if let Some(id) = field("call_id") {
            draft.progress.size += id.len();
            call.id = id.into();
        }
        if let Some(name) = field("name") {
            draft.progress.size += name.len();
            call.name = name.into();
        }
    }
}

fn texts(parts: &Value) -> Vec<&str> {
    let parts = parts.as_array().into_iter().flatten();
    parts.filter_map(|part| part["text"].as_str().or(part["refusal"].as_str())).collect()
}

fn usage_of(usage: &Value) -> Usage {
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let details = &usage["input_tokens_details"];
    let input_tokens = count(&usage["input_tokens"]);
    let cached_tokens = count(&details["cached_tokens"]).min(input_tokens);
    Usage {
        input_tokens,
        output_tokens: count(&usage["output_tokens"]),
        cached_tokens,
        cache_write_tokens: count(&details["cache_write_tokens"]).min(input_tokens - cached_tokens),
    }
}
