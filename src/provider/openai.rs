//! The OpenAI-compatible chat protocol.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::stream::Decoder;
use super::{Capabilities, Delta, Provider, ProviderError, Reply, Request, Sink, retry};
use crate::config::{Config, ConfigError};
use crate::protocol::{Message, Spend, Usage};

pub struct OpenAi {
    http: reqwest::Client,
    url: String,
    model: String,
    key: Option<String>,
    window: u64,
}

impl OpenAi {
    pub fn new(config: &Config, model: Option<&str>) -> Result<Self, ConfigError> {
        let model = model.or(config.flags.model.as_deref()).or(config.var("PAICLI_MODEL"));
        let (Some(base), Some(model)) = (config.var("PAICLI_BASE_URL"), model) else {
            return Err(ConfigError::Invalid(
                "No model is set. Set PAICLI_BASE_URL, PAICLI_MODEL and PAICLI_API_KEY.".into(),
            ));
        };
        Ok(Self {
            http: reqwest::Client::builder().build().map_err(|error| ConfigError::Invalid(error.to_string()))?,
            url: format!("{}/chat/completions", base.trim_end_matches('/')),
            model: model.into(),
            key: config.var("PAICLI_API_KEY").map(str::to_string),
            window: config.var("PAICLI_CONTEXT_WINDOW").and_then(|text| text.parse().ok()).unwrap_or(128_000),
        })
    }

    async fn attempt(&self, body: &Value, sink: Sink<'_>) -> Result<Reply, ProviderError> {
        let network =
            |error: reqwest::Error| ProviderError::Transient { message: error.to_string(), retry_after: None };
        let mut post = self.http.post(&self.url).json(body);
        if let Some(key) = &self.key {
            post = post.bearer_auth(key);
        }
        let mut response = post.send().await.map_err(network)?;
        let status = response.status();
        if !status.is_success() {
            let header = response.headers().get("retry-after");
            let retry_after = header.and_then(|value| value.to_str().ok()?.parse().ok()).map(Duration::from_secs);
            let text = response.text().await.unwrap_or_default();
            let error = &serde_json::from_str::<Value>(&text).unwrap_or_default()["error"];
            let message = format!("HTTP {status}: {text}");
            return Err(match status.as_u16() {
                _ if error["type"] == "exceed_context_size_error" => {
                    ProviderError::Overflow { message, window: error["n_ctx"].as_u64() }
                }
                429 | 500.. => ProviderError::Transient { message, retry_after },
                _ => ProviderError::BadRequest(message),
            });
        }
        let mut decoder = Decoder::default();
        while let Some(bytes) = response.chunk().await.map_err(network)? {
            decoder.feed(&bytes, sink);
        }
        Ok(decoder.reply)
    }
}

fn wire(message: &Message) -> Value {
    match message {
        Message::System(text) => json!({"role": "system", "content": text}),
        Message::User { text, .. } => json!({"role": "user", "content": text}),
        Message::Tool { call_id, text, .. } => json!({"role": "tool", "tool_call_id": call_id, "content": text}),
        Message::Assistant { text, calls, .. } if calls.is_empty() => json!({"role": "assistant", "content": text}),
        Message::Assistant { text, calls, .. } => {
            let calls = calls.iter().map(|call| {
                json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}})
            });
            json!({"role": "assistant", "content": text, "tool_calls": calls.collect::<Value>()})
        }
    }
}

#[async_trait]
impl Provider for OpenAi {
    fn name(&self) -> &str {
        "custom"
    }

    fn model(&self) -> &str {
        &self.model
    }

    async fn capabilities(&self) -> Capabilities {
        Capabilities { tools: true, images: false, reasoning: false, context_window: self.window }
    }

    fn price(&self, usage: Usage) -> Spend {
        Spend { usage, unpriced: true, ..Spend::default() }
    }

    async fn stream(&self, request: Request<'_>, sink: Sink<'_>) -> Result<Reply, ProviderError> {
        let messages: Value = request.messages.iter().map(|message| wire(message)).collect();
        let mut body = json!({"model": self.model, "stream": true, "stream_options": {"include_usage": true}, "messages": messages});
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect();
        }
        let mut attempt = 1;
        loop {
            match self.attempt(&body, sink).await {
                Err(ProviderError::Transient { message, retry_after }) if attempt < retry::ATTEMPTS => {
                    let wait = retry::wait_after(attempt, retry_after);
                    attempt += 1;
                    sink(Delta::Retrying { attempt, attempts: retry::ATTEMPTS, wait, reason: message });
                    tokio::time::sleep(wait).await;
                }
                result => return result,
            }
        }
    }
}
