//! Talking to models.

mod advice;
pub mod check;
mod classify;
mod error;
mod exchange;
mod history;
mod http;
mod models;
mod probe;
mod remote;
mod reset;
mod retry;
mod scripted;
mod shown;
pub mod text_calls;
mod wire;
mod writer;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
pub use error::{Outage, OutageKind, Overflow, ProviderError};
pub use http::HttpClients;
pub use models::Models;
pub use remote::ASSUMED_WINDOW;
pub use reset::local_time;
pub use scripted::Scripted;

use crate::config::Connection;
use crate::protocol::{AssistantMessage, Message, Profile, Spend, ToolCall, ToolSpec, Usage};

/// A model that answers requests. Dropping a call's future cancels it.
#[async_trait]
pub trait Provider: Send + Sync {
    fn name(&self) -> &str;
    fn model(&self) -> &str;
    /// What the model can do. It is async, since a local server is asked for its window. The answer is kept.
    async fn capabilities(&self) -> Capabilities;
    /// What a request with this usage costs.
    fn price(&self, usage: Usage) -> Spend;
    /// Sends the request, passes the reply's pieces to `sink` as they arrive, and returns the whole reply.
    async fn stream(&self, request: Request<'_>, sink: Sink<'_>) -> Result<Reply, ProviderError>;

    /// The address, key and traits in use, or `None` if no server is behind this provider.
    fn connection(&self) -> Option<&Connection> {
        None
    }

    /// Whether its replies were written beforehand, as in the demo or a recorded case.
    fn is_scripted(&self) -> bool {
        self.connection().is_none()
    }

    /// `PROVIDER/MODEL`, as the user would name it.
    fn full_name(&self) -> String {
        format!("{}/{}", self.name(), self.model())
    }

    /// Opens the connection in the background, so that the next request does not wait for that.
    fn warm_up(&self) {}

    /// The ids that its server offers.
    async fn listed_models(&self) -> Vec<String> {
        Vec::new()
    }

    /// The whole reply, with nothing shown on the way.
    async fn complete(&self, request: Request<'_>) -> Result<Reply, ProviderError> {
        self.stream(request, &mut |_| {}).await
    }
}

/// A callback that receives the pieces of a reply as they arrive.
pub type Sink<'a> = &'a mut (dyn FnMut(Delta) + Send);

/// What a model can do, by the settings and by what its server reports.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capabilities {
    pub tools: bool,
    pub images: bool,
    pub reasoning: bool,
    pub context_window: u64,
    pub profile: Profile,
    pub image_limits: ImageLimits,
}

/// The largest image that is sent to a model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImageLimits {
    /// The longer side, in pixels.
    pub side: u32,
    /// Before base64.
    pub bytes: u32,
}

impl Default for ImageLimits {
    /// Small enough for every built-in vendor, and for the many requests that will repeat the image.
    fn default() -> Self {
        Self { side: 2000, bytes: 2 << 20 }
    }
}

/// One model request: the whole conversation and the tools on offer.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub messages: &'a [Arc<Message>],
    pub tools: &'a [ToolSpec],
}

/// A piece of a streaming reply, or news about its request.
#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    Text(String),
    Reasoning(String),
    Retrying {
        attempt: u32,
        attempts: u32,
        wait: Duration,
        reason: String,
    },
    /// A warning for the user, about a change that the provider has made to its requests.
    Notice(String),
}

/// A model's complete answer to one request, and how it ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// Its calls are as they came: the arguments may be cut off or not be JSON.
    pub message: AssistantMessage,
    /// The token limit ended the reply.
    pub cut_off: bool,
    /// The limit was used up by thinking and has been raised, so the same request may now get an answer.
    pub limit_was_raised: bool,
    /// The reply repeated itself, so it was broken off and its content dropped.
    pub ran_away: bool,
    pub usage: Option<Usage>,
}

impl Reply {
    /// A whole reply that no server wrote.
    pub fn new(text: String, calls: Vec<ToolCall>) -> Self {
        Self { message: AssistantMessage::new(String::new(), text, calls), ..Self::default() }
    }

    pub fn text(&self) -> Cow<'_, str> {
        self.message.text()
    }
}
