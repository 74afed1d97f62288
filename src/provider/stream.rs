//! Decoding a streamed reply.

use serde_json::Value;

use super::{Delta, Reply, Sink};
use crate::protocol::{ToolCall, Usage};

#[derive(Default)]
pub struct Decoder {
    pending: Vec<u8>,
    pub reply: Reply,
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8], sink: Sink<'_>) {
        self.pending.extend(bytes);
        while let Some(end) = memchr::memchr(b'\n', &self.pending) {
            let line: Vec<u8> = self.pending.drain(..=end).collect();
            if let Some(Ok(chunk)) = line.strip_prefix(b"data:").map(serde_json::from_slice::<Value>) {
                self.take(&chunk, sink);
            }
        }
    }

    fn take(&mut self, chunk: &Value, sink: Sink<'_>) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
        let number = |value: &Value| value.as_u64().unwrap_or_default();
        let (choice, usage) = (&chunk["choices"][0], &chunk["usage"]);
        if let Some(piece) = choice["delta"]["reasoning_content"].as_str() {
            self.reply.reasoning.push_str(piece);
            sink(Delta::Reasoning(piece.into()));
        }
        if let Some(piece) = choice["delta"]["content"].as_str() {
            self.reply.text.push_str(piece);
            sink(Delta::Text(piece.into()));
        }
        for call in choice["delta"]["tool_calls"].as_array().into_iter().flatten() {
            let (id, name) = (text(&call["id"]), text(&call["function"]["name"]));
            if !id.is_empty() {
                self.reply.calls.push(ToolCall { id, name, arguments: String::new() });
            }
            if let Some(last) = self.reply.calls.last_mut() {
                last.arguments += &text(&call["function"]["arguments"]);
            }
        }
        self.reply.cut_off |= choice["finish_reason"] == "length";
        if usage.is_object() {
            self.reply.usage = Some(Usage {
                input_tokens: number(&usage["prompt_tokens"]),
                output_tokens: number(&usage["completion_tokens"]),
                cached_tokens: number(&usage["prompt_tokens_details"]["cached_tokens"]),
            });
        }
    }
}
