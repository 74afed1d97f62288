//! A model whose replies are decided by a function, for the demo and for recorded cases.

use std::time::Duration;

use async_trait::async_trait;

use super::error::Cause;
use super::{Capabilities, Delta, Provider, ProviderError, Reply, Request, Sink};
use crate::protocol::{Profile, Spend, Usage};

type Script = Box<dyn Fn(Request<'_>) -> Result<Reply, String> + Send + Sync>;

/// A `Provider` with no server, whose replies come from a function.
pub struct Scripted {
    script: Script,
    pub context_window: u64,
    /// The pause between pieces of text, so that a person can watch it stream.
    pub pace: Duration,
}

impl Scripted {
    /// A model that answers each request with `script`. An error from the script is reported as a rejected request.
    pub fn new(script: impl Fn(Request<'_>) -> Result<Reply, String> + Send + Sync + 'static) -> Self {
        Self { script: Box::new(script), context_window: 128_000, pace: Duration::ZERO }
    }
}

#[async_trait]
impl Provider for Scripted {
    fn name(&self) -> &str {
        "script"
    }

    fn model(&self) -> &str {
        "scripted replies"
    }

    async fn capabilities(&self) -> Capabilities {
        Capabilities {
            tools: true,
            images: false,
            reasoning: false,
            context_window: self.context_window,
            profile: Profile::for_window(self.context_window),
            image_limits: Default::default(),
        }
    }

    fn price(&self, usage: Usage) -> Spend {
        Spend { usage, ..Spend::default() }
    }

    async fn stream(&self, request: Request<'_>, sink: Sink<'_>) -> Result<Reply, ProviderError> {
        let reply = (self.script)(request).map_err(|message| ProviderError {
            message: message.into(),
            cause: Cause::Rejected,
            resets_at: None,
        })?;
        for piece in reply.text().split_inclusive(|c: char| !c.is_ascii_alphanumeric()) {
            sink(Delta::Text(piece.into()));
            if !self.pace.is_zero() {
                tokio::time::sleep(self.pace).await;
            }
        }
        Ok(reply)
    }
}
