//! Decoding a streamed reply, as servers really send it.

use serde_json::{Map, Value};

use super::DETAILS;
use super::calls::Calls;
use super::chunk::{Choice, Chunk, Part, usage_of};
use crate::i18n::message;
use crate::protocol::{AssistantMessage, Content};
use crate::provider::classify::classify;
use crate::provider::error::{Cause, Failure};
use crate::provider::wire::runaway::{StreamPart, has_run_away};
use crate::provider::wire::sse::{self, Event, Events};
use crate::provider::wire::think::{self, Split, ThinkBlock};
use crate::provider::wire::{Decoder, Progress, unfinished};
use crate::provider::{Delta, Reply, Sink};
/// iFlytek reports a failure as text that starts like this.
const FAILURE_AS_TEXT: &str = "Xunfei request failed";

/// The `Decoder` for chat completions.
#[derive(Default)]
pub struct ChatDecoder<'a> {
    vendor: &'a str,
    events: Events,
    think: ThinkBlock,
    calls: Calls,
    reasoning: String,
    text: String,
    reply: Reply,
    /// OpenRouter's `reasoning_details`, which may be signed and must go back as they came.
    details: Vec<Map<String, Value>>,
    has_chunks: bool,
    progress: Progress,
}

impl Decoder for ChatDecoder<'_> {
    fn progress(&self) -> Progress {
        self.progress
    }

    fn feed(&mut self, bytes: &[u8], sink: Sink<'_>) -> Result<(), Failure> {
        for event in self.events.feed(bytes)? {
            self.take_event(event, sink)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, sink: Sink<'_>) -> Result<Reply, Failure> {
        if self.progress.has_run_away {
            return Ok(Reply { ran_away: true, usage: self.reply.usage, ..Reply::default() });
        }
        if let Some(event) = self.events.finish() {
            self.take_event(event, sink)?;
        }
        let stray = std::mem::take(&mut self.events.stray).trim().to_string();
        if !self.has_chunks && stray.starts_with('{') && !sse::is_unfinished(&stray) {
            self.take_event(Event { data: stray.clone(), is_error: false }, sink)?;
        }
        if !self.progress.is_finished && !self.progress.is_done {
            return Err(unfinished(self.has_chunks, &stray, "chat completion"));
        }
        let rest = self.think.finish();
        self.show(rest, sink);

        if self.reasoning.is_empty() {
            self.reasoning = self.think.original;
        }
        if let Some((reasoning, answer)) = think::split_at_lone_close(&self.text) {
            self.reasoning.push_str(reasoning);
            self.text = answer.into();
        }
        if !self.progress.is_finished && self.progress.size == 0 {
            return Err(Cause::Empty.with(message!("the stream ended with nothing in it")));
        }
        let mut message = AssistantMessage::new(String::new(), self.text, Vec::new());
        if !self.reasoning.is_empty() || !self.details.is_empty() {
            message.parts.insert(0, Content::Reasoning { text: self.reasoning }.into());
        }
        if !self.details.is_empty() {
            message.parts[0].seal_with(DETAILS, self.details.into());
        }
        message.parts.extend(self.calls.finish());
        Ok(Reply { message, ..self.reply })
    }
}

impl<'a> ChatDecoder<'a> {
    pub fn new(vendor: &'a str) -> Self {
        Self { vendor, ..Self::default() }
    }

    fn take_event(&mut self, Event { data, is_error }: Event, sink: Sink<'_>) -> Result<(), Failure> {
        self.progress.is_done |= data == "[DONE]";
        if self.progress.is_done || self.progress.has_run_away {
            return Ok(());
        }
        if is_error || data.starts_with(FAILURE_AS_TEXT) {
            return Err(classify(self.vendor, None, &data));
        }
        // Heartbeats come as all kinds of text.
        if !data.starts_with('{') {
            return Ok(());
        }
        let unreadable =
            |error: serde_json::Error| Cause::Malformed.with(message!("%{error}, while reading %{data}", error, data));
        let chunk: Chunk = serde_json::from_str(&data).map_err(unreadable)?;
        if chunk.is_error() {
            return Err(classify(self.vendor, None, &data));
        }
        self.reply.usage = usage_of(&chunk.usage).or(self.reply.usage);
        let Some(choices) = chunk.choices else {
            self.events.stray = data;
            return Ok(());
        };
        self.has_chunks = true;
        if let Some(choice) = choices.into_iter().next() {
            self.take_choice(choice, sink)?;
        }
        Ok(())
    }

    fn take_choice(&mut self, choice: Choice, sink: Sink<'_>) -> Result<(), Failure> {
        self.reply.usage = usage_of(&choice.usage).or(self.reply.usage);
        // After deltas, a whole message only repeats them.
        let whole = if self.progress.size == 0 && choice.delta.is_none() { choice.message } else { None };
        self.progress.is_finished |= whole.is_some();
        let part = choice.delta.or(whole).unwrap_or_default();
        let text = part.text();
        let reason = choice.finish_reason.unwrap_or_default().to_lowercase();
        if reason == "error_finish" || text.starts_with(FAILURE_AS_TEXT) {
            return Err(classify(self.vendor, None, &text));
        }
        self.take_part(part, &text, sink)?;
        let failed = |cause: Cause| Err(cause.with(message!("the reply ended with the reason %{reason}", reason)));
        match reason.as_str() {
            "" | "null" => return Ok(()),
            "length" | "max_tokens" => self.reply.cut_off = true,
            "model_context_window_exceeded" => return failed(Cause::Overflow(None)),
            "network_error" | "insufficient_system_resource" | "error" | "abort" => return failed(Cause::Busy),
            "sensitive" | "content_filter" => return failed(Cause::Moderation),
            "repetition_truncation" => return failed(Cause::Malformed),
            _ => {}
        }
        self.progress.is_finished = true;
        Ok(())
    }

    fn take_part(&mut self, part: Part, text: &str, sink: Sink<'_>) -> Result<(), Failure> {
        let reasoning = part.reasoning();
        self.progress.size += reasoning.len() + text.len();
        if !reasoning.is_empty() {
            self.reasoning.push_str(&reasoning);
            self.progress.has_run_away |= has_run_away(&self.reasoning, reasoning.len(), StreamPart::Reasoning);
            sink(Delta::Reasoning(reasoning));
        }
        let split = self.think.push(text);
        self.show(split, sink);
        for call in part.tool_calls.into_iter().flatten() {
            let added = self.calls.push(call)?;
            self.progress.size += added;
            self.progress.has_run_away |= self.calls.have_run_away(added);
        }
        for detail in part.reasoning_details.into_iter().flatten() {
            self.take_detail(detail);
        }
        self.progress.check_size()
    }

    /// Text and summaries come in fragments, and the last one brings the signature.
    fn take_detail(&mut self, detail: Map<String, Value>) {
        self.progress.size += 1 + detail.values().filter_map(Value::as_str).map(str::len).sum::<usize>();
        let continues = |last: &&mut Map<String, Value>| {
            !detail.contains_key("data") && ["type", "index"].iter().all(|key| last.get(*key) == detail.get(*key))
        };
        let Some(last) = self.details.last_mut().filter(continues) else { return self.details.push(detail) };
        for (key, value) in detail {
            match (last.get_mut(&key), value) {
                (Some(Value::String(text)), Value::String(more)) if key == "text" || key == "summary" => *text += &more,
                (Some(_), value) if value.is_null() || value == "" => {}
                (_, value) => drop(last.insert(key, value)),
            }
        }
    }

    fn show(&mut self, Split { reasoning, text }: Split, sink: Sink<'_>) {
        if !reasoning.is_empty() {
            self.progress.has_run_away |= has_run_away(&self.think.original, reasoning.len(), StreamPart::Reasoning);
            sink(Delta::Reasoning(reasoning));
        }
        if !text.is_empty() {
            self.text.push_str(&text);
            self.progress.has_run_away |= has_run_away(&self.text, text.len(), StreamPart::Answer);
            sink(Delta::Text(text));
        }
    }
}
