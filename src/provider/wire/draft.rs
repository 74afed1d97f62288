//! Decoding for the wires whose events are typed: a reply grows part by part.

use std::collections::HashSet;

use serde_json::Value;

use super::runaway::{StreamPart, has_run_away};
use super::sse::{self, Event, Events};
use super::think::{self, Split, ThinkBlock};
use super::{Decoder, MAX_CALLS, Progress, too_many_calls, unfinished};
use crate::i18n::message;
use crate::protocol::{AssistantMessage, CallId, Content, Usage};
use crate::provider::classify::classify;
use crate::provider::error::{Cause, Failure};
use crate::provider::{Delta, Reply, Sink};

const MAX_PARTS: usize = 4 * MAX_CALLS;

/// Applies one wire's events to a draft.
pub trait EventReader: Send {
    /// What a response of this wire is called.
    const NAME: &str;

    /// Returns whether the event is one of this wire's.
    fn read(&mut self, event: &Value, draft: &mut Draft<'_>, sink: Sink<'_>) -> Result<bool, Failure>;
}

/// The `Decoder` for Messages and Responses. It splits the stream into events, and `R` interprets them.
pub struct TypedDecoder<'a, R> {
    reader: R,
    events: Events,
    has_events: bool,
    draft: Draft<'a>,
}

/// A reply that is still coming.
#[derive(Default)]
pub struct Draft<'a> {
    vendor: &'a str,
    pub message: AssistantMessage,
    pub progress: Progress,
    pub usage: Usage,
    pub cut_off: bool,
    /// A server that does not parse its model's reasoning leaves it at the start of the first text part.
    think: ThinkBlock,
    first_text: Option<usize>,
    has_shown_text: bool,
    has_shown_reasoning: bool,
}

impl<'a, R: EventReader> TypedDecoder<'a, R> {
    pub fn new(reader: R, vendor: &'a str) -> Self {
        Self { reader, events: Events::default(), has_events: false, draft: Draft { vendor, ..Draft::default() } }
    }

    fn take_event(&mut self, Event { data, is_error }: Event, sink: Sink<'_>) -> Result<(), Failure> {
        if self.draft.progress.is_done || self.draft.progress.has_run_away {
            return Ok(());
        }
        if is_error {
            return Err(classify(self.draft.vendor, None, &data));
        }
        // Heartbeats come as all kinds of text.
        if !data.starts_with('{') {
            return Ok(());
        }
        let unreadable =
            |error: serde_json::Error| Cause::Malformed.with(message!("%{error}, while reading %{data}", error, data));
        let event: Value = serde_json::from_str(&data).map_err(unreadable)?;
        if event["type"] == "error" || event["error"].is_object() || event["success"] == false {
            return Err(self.draft.failure(&event));
        }
        if self.reader.read(&event, &mut self.draft, sink)? {
            self.has_events = true;
        } else {
            self.events.stray = data;
        }
        self.draft.progress.check_size()
    }
}

impl<R: EventReader> Decoder for TypedDecoder<'_, R> {
    fn feed(&mut self, bytes: &[u8], sink: Sink<'_>) -> Result<(), Failure> {
        for event in self.events.feed(bytes)? {
            self.take_event(event, sink)?;
        }
        Ok(())
    }

    fn progress(&self) -> Progress {
        self.draft.progress
    }

    fn finish(mut self: Box<Self>, sink: Sink<'_>) -> Result<Reply, Failure> {
        if let Some(event) = self.events.finish() {
            self.take_event(event, sink)?;
        }
        if self.draft.progress.has_run_away {
            return Ok(Reply { ran_away: true, usage: self.draft.reported_usage(), ..Reply::default() });
        }
        let stray = self.events.stray.trim().to_string();
        if !self.has_events && stray.starts_with('{') && !sse::is_unfinished(&stray) {
            self.take_event(Event { data: stray.clone(), is_error: false }, sink)?;
        }
        if !self.draft.progress.is_finished {
            return Err(unfinished(self.has_events, &stray, R::NAME));
        }
        Ok(self.draft.finish(sink))
    }
}

impl Draft<'_> {
    /// The failure that an event reports.
    pub fn failure(&self, event: &Value) -> Failure {
        classify(self.vendor, None, &event.to_string())
    }

    /// Starts a part, and returns its place.
    pub fn open(&mut self, content: Content) -> Result<usize, Failure> {
        let at = self.message.parts.len();
        if at == MAX_PARTS {
            return Err(
                Cause::Malformed.with(message!("it holds more than the limit of %{limit} parts", limit = MAX_PARTS))
            );
        }
        match &content {
            Content::Call(_) if self.message.calls().count() == MAX_CALLS => return Err(too_many_calls()),
            Content::Call(call) => self.progress.size += call.id.len() + call.name.len(),
            Content::Text { .. } if self.first_text.is_none() => self.first_text = Some(at),
            _ => {}
        }
        self.message.parts.push(content.into());
        Ok(at)
    }

    /// Adds to the body of the part at `at`, and shows the piece.
    pub fn append(&mut self, at: usize, piece: &str, sink: Sink<'_>) {
        self.progress.size += piece.len();
        if self.first_text == Some(at) {
            let split = self.think.push(piece);
            self.take_split(at, split, sink);
        } else {
            self.extend(at, piece, sink);
        }
    }

    /// Sets a field of the seal of the part at `at`.
    pub fn seal(&mut self, at: usize, field: &str, value: Value) {
        self.progress.size += super::text_of(&value).len();
        self.message.parts[at].seal_with(field, value);
    }

    fn take_split(&mut self, at: usize, Split { reasoning, text }: Split, sink: Sink<'_>) {
        if !reasoning.is_empty() {
            self.progress.has_run_away |= has_run_away(&self.think.original, reasoning.len(), StreamPart::Reasoning);
            sink(Delta::Reasoning(reasoning));
        }
        self.extend(at, &text, sink);
    }

    fn extend(&mut self, at: usize, piece: &str, sink: Sink<'_>) {
        if piece.is_empty() {
            return;
        }
        let gap = self.message.gap_before(at);
        let part = &mut self.message.parts[at];
        let is_start = part.body().is_empty();
        part.body_mut().push_str(piece);
        let strand = match part.content {
            Content::Text { .. } => {
                let follows_text = std::mem::replace(&mut self.has_shown_text, true);
                sink(Delta::Text(if is_start && follows_text { format!("{gap}{piece}") } else { piece.into() }));
                StreamPart::Answer
            }
            Content::Reasoning { .. } => {
                let follows = std::mem::replace(&mut self.has_shown_reasoning, true);
                sink(Delta::Reasoning(if is_start && follows { format!("\n\n{piece}") } else { piece.into() }));
                StreamPart::Reasoning
            }
            Content::Call(_) => StreamPart::Arguments,
        };
        self.progress.has_run_away |= has_run_away(part.body(), piece.len(), strand);
    }

    fn reported_usage(&self) -> Option<Usage> {
        (self.usage != Usage::default()).then_some(self.usage)
    }

    fn finish(mut self, sink: Sink<'_>) -> Reply {
        if let Some(at) = self.first_text {
            let rest = self.think.finish();
            self.take_split(at, rest, sink);
            let mut reasoning = std::mem::take(&mut self.think.original);
            let text = self.message.parts[at].body_mut();
            if let Some((before, answer)) = think::split_at_lone_close(text) {
                reasoning.push_str(before);
                *text = answer.into();
            }
            if !reasoning.is_empty() {
                self.message.parts.insert(at, Content::Reasoning { text: reasoning }.into());
            }
        }
        self.message.parts.retain(|part| match &part.content {
            Content::Text { text } => !text.is_empty(),
            Content::Reasoning { text } => !text.is_empty() || part.seal.is_some(),
            Content::Call(call) => !call.name.is_empty() || !call.arguments.is_empty(),
        });
        let mut ids = HashSet::new();
        for call in self.message.calls_mut() {
            if call.id.trim().is_empty() || !ids.insert(call.id.clone()) {
                call.id = CallId::random();
            }
        }
        Reply { usage: self.reported_usage(), cut_off: self.cut_off, message: self.message, ..Reply::default() }
    }
}
