//! The events of a Messages stream.

use std::collections::HashMap;

use serde_json::Value;

use super::{REDACTED, SIGNATURE};
use crate::i18n::message;
use crate::protocol::{Content, ToolCall};
use crate::provider::Sink;
use crate::provider::error::{Cause, Failure};
use crate::provider::wire::draft::{Draft, EventReader};
use crate::provider::wire::text_of;

/// The `EventReader` for Messages, which tracks the content blocks of one reply.
#[derive(Default)]
pub struct Blocks {
    /// For each block's index, its place in the draft.
    places: HashMap<Option<u64>, usize>,
    /// The input that a call's block started with. It counts unless deltas follow.
    starting_inputs: HashMap<usize, String>,
    /// The input that was neither read from the cache nor written to it.
    uncached_tokens: u64,
}

impl EventReader for Blocks {
    const NAME: &str = "Messages response";

    fn read(&mut self, event: &Value, draft: &mut Draft<'_>, sink: Sink<'_>) -> Result<bool, Failure> {
        let index = event["index"].as_u64();
        match event["type"].as_str() {
            Some("message_start") => self.take_usage(&event["message"]["usage"], draft),
            Some("content_block_start") => self.start(index, &event["content_block"], draft, sink)?,
            Some("content_block_delta") => self.take_delta(index, &event["delta"], draft, sink)?,
            Some("message_delta") => {
                self.take_usage(&event["usage"], draft);
                if let Some(reason) = event["delta"]["stop_reason"].as_str() {
                    self.stop(reason, draft, sink)?;
                }
            }
            Some("message_stop") => {
                self.stop("", draft, sink)?;
                draft.progress.is_done = true;
            }
            // This is the whole reply, from a server that does not stream.
            Some("message") => {
                for block in event["content"].as_array().into_iter().flatten() {
                    self.start(None, block, draft, sink)?;
                }
                self.take_usage(&event["usage"], draft);
                self.stop(event["stop_reason"].as_str().unwrap_or_default(), draft, sink)?;
            }
            Some(_) => {}
            None => return Ok(false),
        }
        Ok(true)
    }
}

impl Blocks {
    fn start(
        &mut self,
        index: Option<u64>,
        block: &Value,
        draft: &mut Draft<'_>,
        sink: Sink<'_>,
    ) -> Result<(), Failure> {
        let field = |name: &str| text_of(&block[name]);
        let at = match block["type"].as_str().unwrap_or_default() {
            "text" => {
                let at = draft.open(Content::Text { text: String::new() })?;
                draft.append(at, &field("text"), sink);
                at
            }
            "thinking" => {
                let at = draft.open(Content::Reasoning { text: String::new() })?;
                draft.seal(at, SIGNATURE, field("signature").into());
                draft.append(at, &field("thinking"), sink);
                at
            }
            "redacted_thinking" => {
                let at = draft.open(Content::Reasoning { text: String::new() })?;
                draft.seal(at, REDACTED, field("data").into());
                at
            }
            "tool_use" => {
                let at = draft.open(Content::Call(ToolCall {
                    id: field("id").into(),
                    name: field("name"),
                    arguments: String::new(),
                }))?;
                draft.progress.size += field("input").len();
                self.starting_inputs.insert(at, field("input"));
                at
            }
            _ => {
                self.places.remove(&index);
                return Ok(());
            }
        };
        self.places.insert(index, at);
        Ok(())
    }

    fn take_delta(
        &mut self,
        index: Option<u64>,
        delta: &Value,
        draft: &mut Draft<'_>,
        sink: Sink<'_>,
    ) -> Result<(), Failure> {
        let kind = delta["type"].as_str().unwrap_or_default();
        // Some servers start a text block with its first delta.
        if kind == "text_delta" && !self.places.contains_key(&index) {
            self.places.insert(index, draft.open(Content::Text { text: String::new() })?);
        }
        let Some(&at) = self.places.get(&index) else { return Ok(()) };
        match kind {
            "text_delta" => draft.append(at, &text_of(&delta["text"]), sink),
            "thinking_delta" => draft.append(at, &text_of(&delta["thinking"]), sink),
            "input_json_delta" => draft.append(at, &text_of(&delta["partial_json"]), sink),
            "signature_delta" => {
                let earlier = draft.message.parts[at].sealed(SIGNATURE).map(text_of).unwrap_or_default();
                draft.seal(at, SIGNATURE, (earlier + &text_of(&delta["signature"])).into());
            }
            _ => {}
        }
        Ok(())
    }

    fn stop(&mut self, reason: &str, draft: &mut Draft<'_>, sink: Sink<'_>) -> Result<(), Failure> {
        let failed = |cause: Cause| Err(cause.with(message!("the reply ended with the reason %{reason}", reason)));
        match reason {
            "max_tokens" => draft.cut_off = true,
            "refusal" | "sensitive" => return failed(Cause::Moderation),
            "model_context_window_exceeded" => return failed(Cause::Overflow(None)),
            "schema_enforcement_failed" => return failed(Cause::Busy),
            _ => {}
        }
        for (at, input) in self.starting_inputs.drain() {
            if draft.message.parts[at].body().is_empty() {
                draft.append(at, &input, sink);
            }
        }
        draft.progress.is_finished = true;
        Ok(())
    }

    /// A later event may leave a count out, or give 0 for one that it does not know.
    fn take_usage(&mut self, usage: &Value, draft: &mut Draft<'_>) {
        let count = |name: &str| usage[name].as_u64().filter(|tokens| *tokens > 0);
        let total = &mut draft.usage;
        let read = count("cache_read_input_tokens");
        let written = count("cache_creation_input_tokens");
        let uncached = if read.or(written).is_some() { usage["input_tokens"].as_u64() } else { count("input_tokens") };
        self.uncached_tokens = uncached.unwrap_or(self.uncached_tokens);
        total.cached_tokens = read.unwrap_or(total.cached_tokens);
        total.cache_write_tokens = written.unwrap_or(total.cache_write_tokens);
        total.output_tokens = count("output_tokens").unwrap_or(total.output_tokens);
        total.input_tokens =
            self.uncached_tokens.saturating_add(total.cached_tokens).saturating_add(total.cache_write_tokens);
    }
}
