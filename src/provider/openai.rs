//! The OpenAI-compatible chat protocol, which every vendor speaks.

use std::sync::OnceLock;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::error::{Cause, Failure};
use super::exchange::exchange;
use super::history::Recipient;
use super::http::{Http, HttpClients};
use super::probe::{self, Facts, Probe};
use super::request::Writer;
use super::shown::Shown;
use super::{Capabilities, Delta, ImageLimits, Provider, ProviderError, Reply, Request, Sink, advice, retry};
use crate::config::sections::providers::Currency;
use crate::config::{Config, ConfigError, Connection, MIN_WINDOW_TOKENS};
use crate::prompt::Prompts;
use crate::protocol::{Api, Author, Profile, Spend, Usage};
use crate::text::{MASK, Secrets};

/// For a model that nobody knows. A server that has less says so when it overflows.
pub const ASSUMED_WINDOW: u64 = 128_000;
/// Sent to a local server that lists no model.
const UNNAMED_MODEL: &str = "default";

pub struct OpenAi {
    connection: Connection,
    http: Http,
    probe: Option<Probe>,
    writer: Mutex<Writer>,
    secrets: Secrets,
    /// The server's own choice, when the settings name no model.
    listed_model: OnceLock<String>,
    /// What an overflow error has said. It can only lower the window.
    named_window: Mutex<Option<u64>>,
}

impl OpenAi {
    pub fn new(config: &Config, clients: &HttpClients, connection: Connection) -> Result<Self, ConfigError> {
        let http = Http::new(&connection, clients)?;
        Ok(Self {
            probe: Probe::new(&connection, &http),
            writer: Mutex::new(Writer::new(connection.traits.clone(), connection.is_local(), &Prompts::new(config))),
            secrets: config.secrets.clone(),
            listed_model: OnceLock::new(),
            named_window: Mutex::default(),
            http,
            connection,
        })
    }

    /// One attempt. The words of its failure hold no key.
    pub(super) async fn attempt(&self, request: Request<'_>, sink: Sink<'_>) -> Result<Reply, Failure> {
        let capabilities = self.capabilities().await;
        let author = Author { provider: self.name().into(), model: self.model().into(), api: Api::Chat };
        let messages = Recipient { author: &author, secrets: &self.secrets }.prepare(request.messages);
        let request = Request { messages: &messages, ..request };
        loop {
            let body = self.writer.lock().body(self.model(), capabilities, request);
            let body = body.map_err(|error| Cause::Rejected.with(error.to_string()))?;
            match exchange(&self.connection, &self.http, body, sink).await {
                Ok((mut reply, details)) => {
                    self.writer.lock().read_back(&mut reply, details, request);
                    reply.message.author = Some(author);
                    self.probe.iter().for_each(Probe::ask_again_if_provisional);
                    return unless_silent_overflow(reply, capabilities.context_window);
                }
                Err(failure) if self.writer.lock().adapt_to(&failure) => {}
                Err(failure) => {
                    if let Cause::Overflow(Some(window @ MIN_WINDOW_TOKENS..)) = failure.cause {
                        *self.named_window.lock() = Some(window);
                    }
                    return Err(Failure { words: self.mask(&failure.words), ..failure });
                }
            }
        }
    }

    fn key(&self) -> Option<&str> {
        self.connection.key.as_ref().map(|key| key.value.as_str())
    }

    /// A key typed during set-up is not among the settings' secrets yet, and a short one never is.
    fn mask(&self, words: &str) -> String {
        let words = self.secrets.mask(words);
        self.key().filter(|key| key.len() > 3).map_or_else(|| words.to_string(), |key| words.replace(key, MASK))
    }
}

/// Some servers answer a full window with nothing instead of an error.
fn unless_silent_overflow(reply: Reply, window: u64) -> Result<Reply, Failure> {
    let input = reply.usage.map_or(0, |usage| usage.input_tokens);
    let is_empty = !reply.ran_away && reply.message.parts.is_empty();
    if is_empty && input >= window - window / 100 {
        return Err(Cause::Overflow(None).with(format!("it read {input} tokens and wrote nothing")));
    }
    Ok(reply)
}

#[async_trait]
impl Provider for OpenAi {
    fn name(&self) -> &str {
        &self.connection.vendor.name
    }

    fn model(&self) -> &str {
        match self.connection.model.value.as_str() {
            "" => self.listed_model.get().map_or(UNNAMED_MODEL, String::as_str),
            model => model,
        }
    }

    fn connection(&self) -> Option<&Connection> {
        Some(&self.connection)
    }

    async fn listed_models(&self) -> Vec<String> {
        probe::list_models(&self.http).await
    }

    async fn capabilities(&self) -> Capabilities {
        let facts = match &self.probe {
            Some(probe) => probe.facts().await,
            None => Facts::default(),
        };
        if let Some(model) = facts.model {
            self.listed_model.get_or_init(|| model);
        }
        let (traits, usual) = (&self.connection.traits, ImageLimits::default());
        let window = traits.context_window.map(u64::from).or(facts.window).unwrap_or(ASSUMED_WINDOW);
        Capabilities {
            tools: traits.tools.or(facts.tools).unwrap_or(true),
            images: traits.images.or(facts.images).unwrap_or(false),
            reasoning: traits.reasoning,
            context_window: self.named_window.lock().map_or(window, |named| named.min(window)),
            profile: traits.profile.unwrap_or(Profile::for_window(window)),
            image_limits: ImageLimits {
                side: traits.image_side.map_or(usual.side, u32::from),
                bytes: traits.image_bytes.map_or(usual.bytes, u32::from),
            },
        }
    }

    fn price(&self, usage: Usage) -> Spend {
        let free = Spend { usage, ..Spend::default() };
        // A server that reports no usage still charges for it.
        let Some(price) = self.connection.traits.price.filter(|_| usage != Usage::default()) else {
            return Spend { unpriced: !self.connection.vendor.local, ..free };
        };
        let fresh = usage.input_tokens.saturating_sub(usage.cached_tokens);
        let rates = [
            (fresh, price.input),
            (usage.cached_tokens, price.cached.unwrap_or(price.input)),
            (usage.output_tokens, price.output),
        ];
        let amount = rates.iter().map(|(tokens, rate)| *tokens as f64 * rate).sum::<f64>() / 1e6;
        match price.currency {
            Currency::Usd => Spend { usd: amount, ..free },
            Currency::Cny => Spend { cny: amount, ..free },
        }
    }

    async fn stream(&self, request: Request<'_>, sink: Sink<'_>) -> Result<Reply, ProviderError> {
        let key = Secrets::new(self.key().map(String::from));
        let (mut text, mut reasoning) = (Shown::new(&key), Shown::new(&key));
        let mut emit = |delta| match delta {
            Delta::Text(ref piece) | Delta::Reasoning(ref piece) if piece.is_empty() => {}
            delta => sink(delta),
        };
        let mut attempt = 1;
        loop {
            let mut show = |delta| match delta {
                Delta::Text(piece) => {
                    emit(Delta::Reasoning(reasoning.finish()));
                    emit(Delta::Text(text.push(&piece)));
                }
                Delta::Reasoning(piece) => emit(Delta::Reasoning(reasoning.push(&piece))),
                other => emit(other),
            };
            let failure = match self.attempt(request, &mut show).await {
                Ok(reply) => {
                    emit(Delta::Reasoning(reasoning.finish()));
                    emit(Delta::Text(text.finish()));
                    return Ok(reply);
                }
                Err(failure) => failure,
            };
            let reason = advice::shorten(&failure.words);
            tracing::warn!(provider = self.name(), attempt, cause = ?failure.cause, "{reason}");
            if !failure.cause.is_worth_retrying() || attempt == retry::ATTEMPTS {
                return Err(advice::explain(&failure, &self.connection));
            }
            let wait = retry::wait_after(attempt, failure.retry_after);
            attempt += 1;
            emit(Delta::Retrying { attempt, attempts: retry::ATTEMPTS, wait, reason });
            tokio::time::sleep(wait).await;
            text.start_again();
            reasoning.start_again();
        }
    }
}
