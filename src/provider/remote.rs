//! A model behind an HTTP server, on any wire: retries, masking and prices.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::error::{Cause, Failure};
use super::exchange::exchange;
use super::http::{Http, HttpClients};
use super::probe::{self, Facts, Probe};
use super::shown::Shown;
use super::wire::Encoded;
use super::writer::Writer;
use super::{Capabilities, Delta, ImageLimits, Provider, ProviderError, Reply, Request, Sink, advice, retry};
use crate::config::sections::providers::{Currency, Price};
use crate::config::{Config, ConfigError, Connection, MIN_WINDOW_TOKENS};
use crate::i18n::{Message, message, tr};
use crate::protocol::{Api, Profile, Spend, Usage};
use crate::text::{MASK, Secrets};

/// The window, in tokens, of a model that nobody knows. A server that has less says so when it overflows.
pub const ASSUMED_WINDOW: u64 = 128_000;
/// Sent to a local server that lists no model.
const UNNAMED_MODEL: &str = "default";
/// A connection that was used this recently is taken to be open still.
const WARM_TIME: Duration = Duration::from_secs(45);

/// The `Provider` for a model behind an HTTP server, on any wire.
pub struct RemoteModel {
    connection: Connection,
    http: Http,
    probe: Option<Probe>,
    writer: Mutex<Writer>,
    secrets: Secrets,
    /// The server's own choice, when the settings name no model.
    listed_model: OnceLock<String>,
    /// What an overflow error has said. It can only lower the window.
    named_window: Mutex<Option<u64>>,
    last_used: Mutex<Option<Instant>>,
}

impl RemoteModel {
    /// Sets the model up without contacting its server. It fails if a configured header is not valid.
    pub fn new(
        config: &Config,
        secrets: &Secrets,
        clients: &HttpClients,
        connection: Connection,
    ) -> Result<Self, ConfigError> {
        let http = Http::new(&connection, clients)?;
        Ok(Self {
            probe: Probe::new(config, &connection, &http),
            writer: Mutex::new(Writer::new(config, secrets, &connection)),
            last_used: Mutex::default(),
            secrets: secrets.clone(),
            listed_model: OnceLock::new(),
            named_window: Mutex::default(),
            http,
            connection,
        })
    }

    /// One attempt. The words of its failure hold no key.
    pub(super) async fn attempt(&self, request: Request<'_>, sink: Sink<'_>) -> Result<Reply, Failure> {
        let capabilities = self.capabilities().await;
        let mut sent = self.encode(capabilities, request)?;
        loop {
            let result = exchange(&self.connection, &self.http, sent.clone(), sink).await;
            *self.last_used.lock() = Some(Instant::now());
            let failure = match result {
                Ok(reply) => return self.take_reply(reply, sent.api, capabilities, request, sink),
                Err(failure) => failure,
            };
            if let Some(changed) = self.adapted(&failure, &sent, capabilities, request, sink)? {
                sent = changed;
                continue;
            }
            if let Cause::Overflow(Some(window @ MIN_WINDOW_TOKENS..)) = failure.cause {
                *self.named_window.lock() = Some(window);
            }
            return Err(Failure { words: failure.words.map(|words| self.mask(words)), ..failure });
        }
    }

    /// The failure in the user's terms.
    pub(super) fn explain(&self, failure: &Failure) -> ProviderError {
        advice::explain(failure, &self.connection, self.model(), advice::Occasion::Conversation)
    }

    fn encode(&self, capabilities: Capabilities, request: Request<'_>) -> Result<Encoded, Failure> {
        let encoded = self.writer.lock().encode(self.model(), capabilities, request);
        encoded.map_err(|error| Cause::Rejected.with(Message::of(error)))
    }

    /// The request without what the server objects to, if that is another than the one `sent`.
    fn adapted(
        &self,
        failure: &Failure,
        sent: &Encoded,
        capabilities: Capabilities,
        request: Request<'_>,
        sink: Sink<'_>,
    ) -> Result<Option<Encoded>, Failure> {
        loop {
            // A request that ran beside this one may have made the change already.
            let changed = self.encode(capabilities, request)?;
            if changed != *sent {
                return Ok(Some(changed));
            }
            let mut writer = self.writer.lock();
            let had_dropped_effort = writer.has_dropped_effort();
            if !writer.adapt_to(failure, request) {
                return Ok(None);
            }
            if writer.has_dropped_effort() && !had_dropped_effort {
                sink(Delta::Notice(tr!(
                    "%{model} has refused the effort, so it is no longer sent.",
                    model = self.model()
                )));
            }
        }
    }

    fn take_reply(
        &self,
        mut reply: Reply,
        api: Api,
        capabilities: Capabilities,
        request: Request<'_>,
        sink: Sink<'_>,
    ) -> Result<Reply, Failure> {
        self.writer.lock().read_back(&mut reply, self.model(), api, request);
        if let Some(probe) = &self.probe {
            probe.ask_again_if_provisional();
        }
        let mut reply = unless_silent_overflow(reply, capabilities.context_window)?;
        let has_only_thought = reply.text().trim().is_empty() && !reply.message.has_calls();
        if reply.cut_off
            && has_only_thought
            && let Some(limit) = self.writer.lock().raise_limit(capabilities.context_window)
        {
            reply.limit_was_raised = true;
            let setting = self.connection.setting("maxOutputTokens");
            sink(Delta::Notice(tr!(
                "The model used its whole token limit to think, so the limit is now %{limit}. %{setting} in \
                 config.json sets it.",
                limit,
                setting
            )));
        }
        Ok(reply)
    }

    /// The user's own price, or else the server's, or else the preset's.
    fn rates(&self) -> Option<Price> {
        let told = || self.probe.as_ref()?.known().price;
        self.connection.own_traits.price.or_else(told).or(self.connection.traits.price)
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
        return Err(Cause::Overflow(None).with(message!("it read %{input} tokens and wrote nothing", input)));
    }
    Ok(reply)
}

#[async_trait]
impl Provider for RemoteModel {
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

    fn warm_up(&self) {
        let mut last_used = self.last_used.lock();
        if self.connection.vendor.local || last_used.is_some_and(|used| used.elapsed() < WARM_TIME) {
            return;
        }
        *last_used = Some(Instant::now());
        tokio::spawn(self.http.clone().open_connection());
    }

    async fn capabilities(&self) -> Capabilities {
        let facts = match &self.probe {
            Some(probe) => probe.facts().await,
            None => Facts::default(),
        };
        if let Some(model) = facts.model {
            self.listed_model.get_or_init(|| model);
        }
        if let Some(max_tokens) = facts.max_output_tokens {
            self.writer.lock().keep_limit_within(max_tokens);
        }
        let Connection { traits, own_traits: own, .. } = &self.connection;
        let usual = ImageLimits::default();
        let window = (own.context_window.map(u64::from).or(facts.window))
            .or(traits.context_window.map(u64::from))
            .unwrap_or(ASSUMED_WINDOW);
        Capabilities {
            tools: own.tools.or(facts.tools).or(traits.tools).unwrap_or(true),
            images: own.images.or(facts.images).or(traits.images).unwrap_or(false),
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
        let (Some(price), true) = (self.rates(), usage != Usage::default()) else {
            return Spend { unpriced: !self.connection.vendor.local, ..free };
        };
        let fresh = usage.input_tokens.saturating_sub(usage.cached_tokens).saturating_sub(usage.cache_write_tokens);
        let rates = [
            (fresh, price.input),
            (usage.cached_tokens, price.cached.unwrap_or(price.input)),
            (usage.cache_write_tokens, price.cache_write.unwrap_or(price.input)),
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
        let mut text = Shown::new(&key);
        let mut reasoning = Shown::new(&key);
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
            let reason = advice::shorten(failure.words.translated());
            tracing::warn!(provider = self.name(), attempt, cause = ?failure.cause, "{reason}");
            if !failure.cause.is_worth_retrying() || attempt == retry::ATTEMPTS {
                return Err(self.explain(&failure));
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
