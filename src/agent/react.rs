//! The loop: ask the model, run its calls, and ask again.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::repeats::{RepeatDetector, Repetition};
use super::{Session, Turn, TurnError, overview, roles};
use crate::ledger::{Body, LedgerError, Topic};
use crate::memory::Conversation;
use crate::prompt::{Template, template};
use crate::protocol::{Client, EventKind, Level};
use crate::provider::text_calls::{self, Found, MarkupFilter};
use crate::provider::{Delta, Provider, Reply, Request};
use crate::tools::{CallContext, Requested, ToolSet, call_from_text, pipeline};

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

/// A reply that is in the ledger, with its calls in our own names.
struct Step {
    reply: Reply,
    calls: Vec<Requested>,
    tools: ToolSet,
    /// Its text holds a call that may have been meant, and can't be run.
    has_doubtful_call: bool,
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
        let mut repeats = RepeatDetector::default();
        let (mut was_empty, mut ran_away, mut asked_about_call) = (false, false, false);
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
            let Some(Step { reply, calls, tools, has_doubtful_call }) = self.request().await? else {
                return Ok(Ending::Interrupted);
            };
            if reply.ran_away {
                if std::mem::replace(&mut ran_away, true) {
                    let message = "The model kept repeating itself, twice. Reword the task, or switch with /model.";
                    return Err(TurnError::Other(message.into()));
                }
                self.client.notice(
                    Level::Warning,
                    "The model kept repeating itself, so its reply was dropped. Trying once more.",
                );
                self.note(Topic::Reminder, template!("notes/ran_away"))?;
                continue;
            }
            ran_away = false;
            if calls.is_empty() && reply.text.trim().is_empty() {
                if std::mem::replace(&mut was_empty, true) {
                    let cause = if reply.cut_off { "The token limit cut it off" } else { "It sent nothing" };
                    return Err(TurnError::Other(format!(
                        "The model gave no answer, twice. {cause}. Try again, or switch with /model."
                    )));
                }
                // Some servers drop a call to an unknown tool without a word, so the note names the real ones.
                let names: Vec<_> = tools.specs().iter().map(|spec| spec.name.as_str()).collect();
                let text = self.render(template!("notes/empty_reply"), &[("tools", &names.join(", "))]);
                self.conversation.record(Body::note(Topic::Reminder, text))?;
                continue;
            }
            was_empty = false;
            if calls.is_empty() {
                if has_doubtful_call && self.has_steps_left() && !std::mem::replace(&mut asked_about_call, true) {
                    self.note(Topic::Reminder, template!("notes/call_in_text"))?;
                    continue;
                }
                if self.conversation.actor().is_main() && self.remind_of_checks()? {
                    continue;
                }
                if reply.cut_off {
                    self.client.notice(Level::Warning, "The token limit cut this answer off. Ask the model to go on.");
                }
                return Ok(Ending::Answered(reply.text));
            }

            let finished = pipeline::run(calls, &tools, &self.call_context().await).await?;
            for hook in &self.session.hooks {
                self.turn.cancel.run_until_cancelled(hook.after_calls(self, &finished)).await.transpose()?;
            }
            if finished.iter().any(|call| call.ends_loop) {
                return Ok(Ending::Answered(reply.text));
            }
            match repeats.watch(&finished) {
                Repetition::None => {}
                Repetition::Remind => self.note(Topic::Reminder, template!("notes/repeating"))?,
                Repetition::Stop => {
                    return Ok(Ending::Limit(repeats.report("the model kept repeating a call with the same result")));
                }
            }
            self.take_steering()?;
        }
    }

    /// Whether `--max-steps` allows another request.
    pub fn has_steps_left(&self) -> bool {
        let steps = self.turn.steps.load(Ordering::Relaxed);
        self.session.services.config.flags.max_steps.is_none_or(|max| steps < max)
    }

    fn steps_used_up(&self) -> Option<u32> {
        let most = self.session.services.config.flags.max_steps;
        let take_one = |steps: u32| most.is_none_or(|most| steps < most).then_some(steps + 1);
        self.turn.steps.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take_one).err()
    }

    /// Every tool that the next request offers.
    pub async fn offered_tools(&self) -> ToolSet {
        let capabilities = self.provider.capabilities().await;
        if !capabilities.tools {
            return ToolSet::default();
        }
        let external = if self.read_only { ToolSet::default() } else { self.session.services.registry.external() };
        self.tools.clone().for_profile(capabilities.profile, &self.session.services.prompts).followed_by(external)
    }

    /// One recorded reply, or `None` if the user interrupted.
    async fn request(&self) -> Result<Option<Step>, TurnError> {
        let mut filter = MarkupFilter::default();
        let Some(result) = self.turn.cancel.run_until_cancelled(self.fit_and_stream(&mut filter)).await else {
            self.client.emit(EventKind::ReplyEnded);
            if !filter.shown().trim().is_empty() {
                let text = filter.shown().into();
                self.conversation.record(Body::Assistant { text, reasoning: String::new(), calls: Vec::new() })?;
            }
            return Ok(None);
        };
        let step = result.map(|(reply, tools)| self.read_reply(reply, tools, &filter));
        self.client.emit(EventKind::ReplyEnded);
        let step = step?;
        let reply = &step.reply;
        if !step.calls.is_empty() || !reply.text.trim().is_empty() {
            let calls = step.calls.iter().map(|requested| requested.call.clone()).collect();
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
        Ok(Some(step))
    }

    async fn fit_and_stream(&self, filter: &mut MarkupFilter) -> Result<(Reply, ToolSet), TurnError> {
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
            let mut sink = |delta| match delta {
                Delta::Text(text) => self.show_text(filter.push(&text)),
                Delta::Reasoning(text) => self.client.emit(EventKind::ReasoningDelta { text }),
                Delta::Retrying { attempt, attempts, wait, reason } => {
                    self.client.emit(EventKind::Retrying {
                        attempt,
                        attempts,
                        wait_ms: wait.as_millis() as u64,
                        reason,
                    });
                }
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

    /// Recovers the calls that were written as text, and shows the text that `filter` held back but is no call.
    fn read_reply(&self, mut reply: Reply, tools: ToolSet, filter: &MarkupFilter) -> Step {
        let found = if reply.calls.is_empty() && !tools.specs().is_empty() {
            text_calls::find(&reply.text, |name| tools.meant_by(name).is_some())
        } else {
            Found::Nothing
        };
        let has_doubtful_call = found == Found::Doubtful;
        if let Found::Calls { prose, markup, calls } = found {
            self.show_text(filter.held(markup));
            reply.calls = calls.into_iter().map(|call| call_from_text(call.name, call.arguments, &tools)).collect();
            reply.text = prose.trim_end().into();
        } else if !reply.ran_away {
            self.show_text(filter.held(""));
        }
        let mut calls: Vec<_> = reply.calls.iter().map(|call| Requested::new(call, &tools)).collect();
        if reply.cut_off {
            for call in &mut calls {
                call.rejection = Some(self.render(template!("notes/cut_off"), &[]));
            }
        }
        Step { reply, calls, tools, has_doubtful_call }
    }

    fn show_text(&self, text: &str) {
        if !text.is_empty() {
            self.client.emit(EventKind::TextDelta { text: text.into() });
        }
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
        let (known, profile) = (self.conversation.layers(), self.provider.capabilities().await.profile);
        let describe = || overview::describe(services.config.workspace.root(), profile);
        let overview = match known {
            Some(_) => self.conversation.overview(),
            // The roles of a turn share one, so that they share the prompt cache too.
            None if !self.conversation.has_begun() => self.turn.overview.get_or_init(describe).await.clone(),
            None => describe().await,
        };
        let layers = services.layers(self.mode_layer, self.read_only, self.window().await, profile, &overview);
        let Some(known) = known else {
            return Ok(self.conversation.record(Body::System { layers, overview })?);
        };
        for mut layer in layers {
            layer.text = services.config.secrets.mask(&layer.text).into_owned();
            if !known.contains(&layer) {
                let text = if layer.text.is_empty() { &format!("({}: none)", layer.name) } else { &layer.text };
                let note = services.prompts.render(template!("notes/layer_changed"), &[("text", text)]);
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
