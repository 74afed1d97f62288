//! Talking to models.

mod error;
mod openai;
mod retry;
mod scripted;
mod stream;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
pub use error::{Overflow, ProviderError};
use parking_lot::Mutex;
pub use scripted::Scripted;

use crate::config::{Config, ConfigError};
use crate::protocol::{Message, Spend, ToolCall, ToolSpec, Usage};

/// Dropping a call's future cancels it.
#[async_trait]
pub trait Provider: Send + Sync {
    fn name(&self) -> &str;
    fn model(&self) -> &str;
    /// Async, since a local server is asked for its window. The answer is kept.
    async fn capabilities(&self) -> Capabilities;
    fn price(&self, usage: Usage) -> Spend;
    async fn stream(&self, request: Request<'_>, sink: Sink<'_>) -> Result<Reply, ProviderError>;

    /// Blocks until the whole reply is there.
    async fn complete(&self, request: Request<'_>) -> Result<Reply, ProviderError> {
        self.stream(request, &mut |_| {}).await
    }
}

pub type Sink<'a> = &'a mut (dyn FnMut(Delta) + Send);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capabilities {
    pub tools: bool,
    pub images: bool,
    pub reasoning: bool,
    pub context_window: u64,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub messages: &'a [Arc<Message>],
    pub tools: &'a [ToolSpec],
}

#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    Text(String),
    Reasoning(String),
    Retrying { attempt: u32, attempts: u32, wait: Duration, reason: String },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub text: String,
    pub reasoning: String,
    /// As they came: the arguments may be cut off or not be JSON.
    pub calls: Vec<ToolCall>,
    /// The token limit ended the reply.
    pub cut_off: bool,
    pub usage: Option<Usage>,
}

/// The model in use. It is set up on first use, so commands that need none need no key.
pub struct Models {
    config: Arc<Config>,
    current: Mutex<Option<Arc<dyn Provider>>>,
}

impl Models {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config, current: Mutex::default() }
    }

    pub fn current(&self) -> Result<Arc<dyn Provider>, ConfigError> {
        let mut current = self.current.lock();
        let provider = match current.take() {
            Some(provider) => provider,
            None => Arc::new(openai::OpenAi::new(&self.config, None)?),
        };
        Ok(current.insert(provider).clone())
    }

    /// Another model beside the current one: `MODEL`, `PROVIDER` or `PROVIDER/MODEL`.
    pub fn named(&self, name: &str) -> Result<Arc<dyn Provider>, ConfigError> {
        Ok(Arc::new(openai::OpenAi::new(&self.config, Some(name))?))
    }

    pub fn switch(&self, provider: Arc<dyn Provider>) {
        *self.current.lock() = Some(provider);
    }
}
