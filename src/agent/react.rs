//! The loop: ask the model, run its calls, and ask again.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::repeats::{Repeats, Rut};
use super::{Session, Turn, TurnError, roles};
use crate::ledger::{Body, LedgerError, Topic};
use crate::memory::Conversation;
use crate::prompt::{Template, template};
use crate::protocol::{Client, EventKind, Level, ToolCall};
use crate::provider::{Delta, Provider, Reply, Request};
use crate::text::one_line;
use crate::tools::pipeline::{self, Requested};
use crate::tools::{CallContext, ToolSet};

/// How often one request may overflow the window and be made smaller.
const OVERFLOW_RETRIES: u32 = 2;

/// One role at work in a turn.
#[derive(Clone)]
pub struct Agent {
    pub session: Arc<Session>,
    pub turn: Arc<Turn>,
    pub conversation: Arc<Conversation>,
    pub client: Client,
    pub provider: Arc<dyn Provider>,
    pub mode_layer: Template,
    pub tools: ToolSet,
    /// It can't write, and is offered no MCP tools.
    pub read_only: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// The text of the last reply.
    Answered(String),
    Interrupted,
    /// Why it stopped, and what was done.
    Limit(String),
}

impl Agent {
    pub fn main(session: &Arc<Session>, turn: &Arc<Turn>) -> Result<Self, TurnError> {
        Ok(Self {
            session: session.clone(),
            turn: turn.clone(),
            conversation: session.main.clone(),
            client: session.client.clone(),
            provider: session.services.models.current()?,
            mode_layer: template!("modes/react"),
            tools: session.services.built_in_tools().clone().followed_by(roles::main_tools(session, turn)),
            read_only: false,
        })
    }

    pub async fn run(&self) -> Result<Ending, TurnError> {
        let (mut repeats, mut was_empty) = (Repeats::default(), false);
        let mut approval = self.session.services.policy.mode();
        loop {
            if self.turn.cancel.is_cancelled() {
                return Ok(Ending::Interrupted);
            }
            if let Some(most) = self.steps_used_up() {
                return Ok(Ending::Limit(
                    repeats.report(&format!("it reached the limit of {most} steps (--max-steps)")),
                ));
            }
            if approval != self.session.services.policy.mode() {
                approval = self.session.services.policy.mode();
                self.sync_layers().await?;
            }
            let Some((reply, tools)) = self.request().await? else { return Ok(Ending::Interrupted) };
            if reply.calls.is_empty() && reply.text.trim().is_empty() {
                if std::mem::replace(&mut was_empty, true) {
                    let cause = if reply.cut_off { "The token limit cut it off" } else { "It sent nothing" };
                    return Err(TurnError::Other(format!(
                        "The model gave no answer, twice. {cause}. Try again, or switch with /model."
                    )));
                }
                self.note(Topic::Reminder, template!("notes/empty_reply"))?;
                continue;
            }
            was_empty = false;
            if reply.calls.is_empty() {
                if reply.cut_off {
                    self.client.notice(Level::Warning, "The token limit cut this answer off. Ask the model to go on.");
                }
                return Ok(Ending::Answered(reply.text));
            }

            let finished = pipeline::run(self.checked_calls(&reply), &tools, &self.call_context().await).await?;
            for hook in &self.session.hooks {
                self.turn.cancel.run_until_cancelled(hook.after_calls(self, &finished)).await.transpose()?;
            }
            if finished.iter().any(|call| call.ends_loop) {
                return Ok(Ending::Answered(reply.text));
            }
            match repeats.watch(&finished) {
                Rut::None => {}
                Rut::Forming => self.note(Topic::Reminder, template!("notes/repeating"))?,
                Rut::Stuck => {
                    return Ok(Ending::Limit(repeats.report("the model kept repeating a call with the same result")));
                }
            }
            self.take_steering()?;
        }
    }

    fn steps_used_up(&self) -> Option<u32> {
        let most = self.session.services.config.flags.max_steps;
        let take_one = |steps: u32| most.is_none_or(|most| steps < most).then_some(steps + 1);
        self.turn.steps.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take_one).err()
    }

    /// Every tool that the next request offers.
    pub async fn offered_tools(&self) -> ToolSet {
        if !self.provider.capabilities().await.tools {
            return ToolSet::default();
        }
        let external = if self.read_only { ToolSet::default() } else { self.session.services.registry.external() };
        self.tools.clone().followed_by(external)
    }

    /// One recorded reply and the tools that it could call, or `None` if the user interrupted.
    async fn request(&self) -> Result<Option<(Reply, ToolSet)>, TurnError> {
        let mut shown = String::new();
        let Some(result) = self.turn.cancel.run_until_cancelled(self.fit_and_stream(&mut shown)).await else {
            self.client.emit(EventKind::ReplyEnded);
            if !shown.trim().is_empty() {
                self.conversation.record(Body::Assistant {
                    text: shown,
                    reasoning: String::new(),
                    calls: Vec::new(),
                })?;
            }
            return Ok(None);
        };
        self.client.emit(EventKind::ReplyEnded);
        let (reply, tools) = result?;
        if !reply.calls.is_empty() || !reply.text.trim().is_empty() {
            let calls = self.checked_calls(&reply).into_iter().map(|requested| requested.call).collect();
            self.conversation.record(Body::Assistant {
                text: reply.text.clone(),
                reasoning: reply.reasoning.clone(),
                calls,
            })?;
        }
        let spend = self.provider.price(reply.usage.unwrap_or_default());
        self.conversation.record(Body::Usage { model: self.provider.model().into(), spend, side: false })?;
        self.client.emit(EventKind::Usage {
            total: self.session.ledger().tally().total,
            context_tokens: self.session.main.tokens(),
        });
        Ok(Some((reply, tools)))
    }

    async fn fit_and_stream(&self, shown: &mut String) -> Result<(Reply, ToolSet), TurnError> {
        let mut overflows = 0;
        loop {
            // The hooks measure the system prompt, and one that compacts drops it.
            self.ensure_layers().await?;
            for hook in &self.session.hooks {
                hook.before_request(self).await?;
            }
            self.ensure_layers().await?;
            let tools = self.offered_tools().await;
            let messages = self.conversation.messages();
            self.client.emit(EventKind::RequestStarted);
            let mut sink = |delta| {
                if let Delta::Text(text) = &delta {
                    shown.push_str(text);
                }
                self.client.emit(event_of(delta));
            };
            let error =
                match self.provider.stream(Request { messages: &messages, tools: tools.specs() }, &mut sink).await {
                    Ok(reply) => return Ok((reply, tools)),
                    Err(error) => error,
                };
            overflows += 1;
            let mut made_room = false;
            if let Some(overflow) = error.overflow().filter(|_| overflows <= OVERFLOW_RETRIES) {
                for hook in &self.session.hooks {
                    made_room |= hook.context_overflowed(self, overflow).await?;
                }
            }
            if !made_room {
                return Err(error.into());
            }
        }
    }

    /// Some servers fail for good on a history with broken arguments, so only objects are kept.
    fn checked_calls(&self, reply: &Reply) -> Vec<Requested> {
        let check = |call: &ToolCall| {
            let written = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
            let parsed = serde_json::from_str::<serde_json::Map<_, _>>(written);
            let rejection = match &parsed {
                _ if reply.cut_off => Some(self.render(template!("notes/cut_off"), &[])),
                Ok(_) => None,
                Err(error) => Some(format!(
                    "Bad arguments: they are not a valid JSON object ({}). Call again. You sent: {}",
                    one_line(&error.to_string(), 200),
                    one_line(written, 200)
                )),
            };
            let arguments = if parsed.is_ok() { written } else { "{}" }.to_string();
            Requested { call: ToolCall { id: call.id.clone(), name: call.name.clone(), arguments }, rejection }
        };
        reply.calls.iter().map(check).collect()
    }

    fn take_steering(&self) -> Result<(), LedgerError> {
        if !self.conversation.actor().is_main() {
            return Ok(());
        }
        self.session.steering.take_all().into_iter().try_for_each(|(id, text)| {
            self.client.emit(EventKind::Steered { id, text: text.clone() });
            self.conversation.record(Body::User { text, images: Vec::new() })
        })
    }

    pub fn render(&self, text: Template, values: &[(&str, &str)]) -> String {
        self.session.services.prompts.render(text, values)
    }

    fn note(&self, topic: Topic, text: Template) -> Result<(), LedgerError> {
        self.conversation.record(Body::note(topic, self.render(text, &[])))
    }

    /// The model's window, or the smaller one that an overflow showed.
    pub async fn window(&self) -> u64 {
        self.session.services.memory.window(&self.conversation, &*self.provider).await
    }

    async fn ensure_layers(&self) -> Result<(), TurnError> {
        if self.conversation.layers().is_none() { self.sync_layers().await } else { Ok(()) }
    }

    /// Renders the system prompt if there is none. Otherwise appends each layer that has changed,
    /// since rewriting the prompt would cost the whole cache.
    pub async fn sync_layers(&self) -> Result<(), TurnError> {
        let services = &self.session.services;
        let layers = services.layers(self.mode_layer, self.read_only, self.window().await);
        let Some(known) = self.conversation.layers() else {
            return Ok(self.conversation.record(Body::System { layers })?);
        };
        for mut layer in layers {
            layer.text = services.config.secrets.mask(&layer.text).into_owned();
            if !known.contains(&layer) {
                let note = services.prompts.render(template!("notes/layer_changed"), &[("text", &layer.text)]);
                self.conversation.record(Body::LayerChanged { layer, note })?;
            }
        }
        Ok(())
    }

    pub async fn call_context(&self) -> CallContext {
        CallContext {
            services: self.session.services.clone(),
            turn: self.turn.state.clone(),
            conversation: self.conversation.clone(),
            client: self.client.clone(),
            capabilities: self.provider.capabilities().await,
            read_only: self.read_only,
            call_id: String::new(),
            cancel: self.turn.cancel.clone(),
            seen_in_reply: Arc::default(),
        }
    }
}

fn event_of(delta: Delta) -> EventKind {
    match delta {
        Delta::Text(text) => EventKind::TextDelta { text },
        Delta::Reasoning(text) => EventKind::ReasoningDelta { text },
        Delta::Retrying { attempt, attempts, wait, reason } => {
            EventKind::Retrying { attempt, attempts, wait_ms: wait.as_millis() as u64, reason }
        }
    }
}
