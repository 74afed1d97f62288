//! One event's JSON. Any field may be absent or null, and those that vary in type stay loose.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::protocol::Usage;
use crate::provider::wire::text_of;

/// One event of a chat completions stream, or a whole reply from a server that does not stream.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Chunk {
    pub choices: Option<Vec<Choice>>,
    pub usage: Value,
    error: Value,
    /// iFlytek's status.
    code: Value,
    /// MiniMax's status.
    base_resp: Value,
}

/// One of the alternative replies in a chunk. Only the first is read.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    pub delta: Option<Part>,
    /// From a server that does not stream.
    pub message: Option<Part>,
    pub finish_reason: Option<String>,
    pub usage: Value,
    error: Value,
}

/// The content of a choice: text, reasoning and fragments of calls.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Part {
    content: Value,
    refusal: Value,
    reasoning_content: Value,
    reasoning: Value,
    pub reasoning_details: Option<Vec<Map<String, Value>>>,
    pub tool_calls: Option<Vec<CallPart>>,
}

/// A streamed fragment of one tool call.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CallPart {
    pub index: Option<i64>,
    pub id: Value,
    pub function: Option<FunctionPart>,
    pub extra_content: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FunctionPart {
    pub name: Option<String>,
    pub arguments: Value,
}

impl Chunk {
    /// Whether the chunk reports a failure, in any vendor's way.
    pub fn is_error(&self) -> bool {
        let says_something = |error: &Value| match error {
            Value::Object(fields) => fields.values().any(|value| !value.is_null() && value != "" && value != 0),
            other => other.as_str().is_some_and(|text| !text.is_empty()),
        };
        let is_failure = |code: &Value| !matches!(text_of(code).as_str(), "" | "0" | "200");
        says_something(&self.error)
            || self.choices.iter().flatten().any(|choice| says_something(&choice.error))
            || is_failure(&self.code)
            || is_failure(&self.base_resp["status_code"])
    }
}

impl Part {
    /// The answer's text, followed by any refusal.
    pub fn text(&self) -> String {
        let content = match &self.content {
            Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
            other => text_of(other),
        };
        content + self.refusal.as_str().unwrap_or_default()
    }

    /// The reasoning text, from the first field that has any. Some servers send it in several fields at once.
    pub fn reasoning(&self) -> String {
        let plain = [&self.reasoning_content, &self.reasoning].into_iter().filter_map(Value::as_str);
        let details = || self.reasoning_details.iter().flatten().filter_map(|detail| detail.get("text")?.as_str());
        plain.into_iter().find(|text| !text.is_empty()).map_or_else(|| details().collect(), String::from)
    }
}

/// Reads the token counts of a `usage` object. Returns `None` if all are zero or absent.
pub fn usage_of(usage: &Value) -> Option<Usage> {
    let input_tokens = usage["prompt_tokens"].as_u64().unwrap_or(0);
    let output_tokens = usage["completion_tokens"].as_u64().unwrap_or(0);
    let cached =
        [&usage["prompt_tokens_details"]["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
    let cached_tokens = cached.into_iter().filter_map(Value::as_u64).find(|tokens| *tokens > 0).unwrap_or(0);
    let written = usage["prompt_tokens_details"]["cache_write_tokens"].as_u64().unwrap_or(0);
    let cached_tokens = cached_tokens.min(input_tokens);
    let cache_write_tokens = written.min(input_tokens - cached_tokens);
    let usage = Usage { input_tokens, output_tokens, cached_tokens, cache_write_tokens };
    (usage != Usage::default()).then_some(usage)
}
