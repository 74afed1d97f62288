//! One request to the model: fitting it to the window, showing the reply as it streams, and recording it.

use super::agent::Agent;
use super::stages;
use super::turn::TurnError;
use crate::ledger::{Body, LedgerError};
use crate::prompt::template;
use crate::protocol::{AssistantMessage, Content, EventKind, Level, Usage};
use crate::provider::text_calls::{self, Found, MarkupFilter};
use crate::provider::{Delta, Reply, Request};
use crate::text::estimate_tokens;
use crate::tools::{Requested, ToolSet, call_from_text};

/// How often one request may overflow the window and be made smaller.
const MAX_OVERFLOW_RETRIES: u32 = 2;

/// A reply that is in the ledger, with its calls in our own names.
pub struct Step {
    pub reply: Reply,
    pub calls: Vec<Requested>,
    /// The tools that it could call.
    pub tools: ToolSet,
    /// Its text holds a call that may have been meant, and can't be run.
    pub has_doubtful_call: bool,
}

/// A reply on its way.
#[derive(Default)]
struct Stream {
    filter: MarkupFilter,
    /// An estimate of what has come. It is `None` while no request is under way.
    output_tokens: Option<u64>,
}

impl Agent {
    /// One recorded reply, or `None` if the user interrupted.
    pub(super) async fn request(&mut self) -> Result<Option<Step>, TurnError> {
        let mut stream = Stream::default();
        let cancel = self.turn.cancel.clone();
        let result = cancel.run_until_cancelled(self.fit_and_stream(&mut stream)).await;
        let filter = stream.filter;
        let Some(result) = result else {
            self.client.emit(EventKind::ReplyEnded);
            // The server bills a request that is broken off, and never reports it.
            let estimate = stream.output_tokens.map(|output_tokens| Usage {
                input_tokens: self.conversation.tokens(),
                output_tokens,
                ..Usage::default()
            });
            if !filter.shown().trim().is_empty() {
                self.conversation.record(Body::Assistant(AssistantMessage::saying(filter.shown())))?;
            }
            if let Some(usage) = estimate {
                self.record_usage(usage, true)?;
            }
            return Ok(None);
        };
        let step = result.map(|(reply, tools)| self.read_reply(reply, tools, &filter));
        self.client.emit(EventKind::ReplyEnded);
        let step = step?;
        let reply = &step.reply;
        if !step.calls.is_empty() || !reply.text().trim().is_empty() {
            self.conversation.record(Body::Assistant(reply.message.clone()))?;
        }
        self.record_usage(reply.usage.unwrap_or_default(), false)?;
        Ok(Some(step))
    }

    /// An estimate is recorded like a side request, since it must not be used to correct our estimates.
    fn record_usage(&self, usage: Usage, is_estimate: bool) -> Result<(), LedgerError> {
        let spend = self.provider.price(usage);
        self.conversation.record(Body::Usage { model: self.provider.model().into(), spend, side: is_estimate })?;
        self.client.emit(EventKind::Usage {
            total: self.session.ledger().tally().total,
            context_tokens: self.session.main.tokens(),
        });
        Ok(())
    }

    async fn fit_and_stream(&mut self, stream: &mut Stream) -> Result<(Reply, ToolSet), TurnError> {
        let mut overflows = 0;
        loop {
            let tools = self.offered_tools().await;
            // The system prompt counts when the context is measured, and a compaction drops it.
            self.ensure_layers().await?;
            stages::before_request(self, &tools).await?;
            self.ensure_layers().await?;
            let messages = self.conversation.messages();
            self.client.emit(EventKind::RequestStarted);
            stream.output_tokens = Some(0);
            let mut sink = |delta| self.show(delta, stream);
            let request = Request { messages: &messages, tools: tools.specs() };
            let error = match self.provider.stream(request, &mut sink).await {
                Ok(reply) => return Ok((reply, tools)),
                Err(error) => error,
            };
            stream.output_tokens = None;
            if error.outage().is_some() {
                self.client.emit(EventKind::ReplyEnded);
                stream.filter = MarkupFilter::default();
            }
            if self.handle_outage(&error).await? {
                continue;
            }
            overflows += 1;
            match error.overflow() {
                Some(overflow) if overflows <= MAX_OVERFLOW_RETRIES && stages::make_room(self, overflow).await? => {}
                _ => return Err(error.into()),
            }
        }
    }

    fn show(&self, delta: Delta, stream: &mut Stream) {
        if let Delta::Text(text) | Delta::Reasoning(text) = &delta {
            *stream.output_tokens.get_or_insert(0) += estimate_tokens(text);
        }
        match delta {
            Delta::Text(text) => self.show_text(stream.filter.push(&text)),
            Delta::Reasoning(text) => self.client.emit(EventKind::ReasoningDelta { text }),
            Delta::Retrying { attempt, attempts, wait, reason } => {
                stream.output_tokens = None;
                self.client.emit(EventKind::Retrying { attempt, attempts, wait_ms: wait.as_millis() as u64, reason });
            }
            Delta::Notice(text) => self.client.notice(Level::Warning, text),
        }
    }

    async fn ensure_layers(&self) -> Result<(), TurnError> {
        if self.conversation.layers().is_none() {
            self.sync_layers().await?;
        }
        Ok(())
    }

    /// Recovers the calls that were written as text, and shows the text that `filter` held back but is no call.
    fn read_reply(&self, mut reply: Reply, tools: ToolSet, filter: &MarkupFilter) -> Step {
        let text = reply.text().into_owned();
        let found = if !reply.message.has_calls() && !tools.specs().is_empty() {
            text_calls::find(&text, |name| tools.meant_by(name).is_some())
        } else {
            Found::Nothing
        };
        let has_doubtful_call = found == Found::Doubtful;
        if let Found::Calls { prose, markup, calls } = found {
            self.show_text(filter.held(markup));
            let calls = calls.into_iter().map(|call| call_from_text(call.name, call.arguments, &tools)).collect();
            let parts = &mut reply.message.parts;
            parts.retain(|part| matches!(part.content, Content::Reasoning { .. }));
            parts.extend(AssistantMessage::new(String::new(), prose.trim_end().into(), calls).parts);
        } else if !reply.ran_away {
            self.show_text(filter.held(""));
        }
        let mut calls: Vec<_> = reply.message.calls().map(|call| Requested::new(call, &tools)).collect();
        for (sent, requested) in reply.message.calls_mut().zip(&calls) {
            sent.clone_from(&requested.call);
        }
        if reply.cut_off {
            for call in &mut calls {
                call.rejection = Some(self.render(template!("notes/cut_off"), &[]).into());
            }
        }
        Step { reply, calls, tools, has_doubtful_call }
    }

    fn show_text(&self, text: &str) {
        if !text.is_empty() {
            self.client.emit(EventKind::TextDelta { text: text.into() });
        }
    }
}
