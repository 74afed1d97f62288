//! Why a request to a model failed.

use std::time::Duration;

/// A request that failed for good. Cancellation is no error: the caller drops the call.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ProviderError {
    /// Names the provider and what to do.
    pub(super) message: String,
    pub(super) cause: Cause,
}

/// The request was larger than the model's window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Overflow {
    /// The real window, if the server named it.
    pub window: Option<u64>,
}

impl ProviderError {
    pub fn overflow(&self) -> Option<Overflow> {
        match self.cause {
            Cause::Overflow(window) => Some(Overflow { window }),
            _ => None,
        }
    }
}

/// One attempt that went wrong.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub cause: Cause,
    /// The server's own, where it sent any. They may hold the key.
    pub words: String,
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Network,
    Certificate,
    /// A server error, an overload or a rate limit.
    Busy,
    Key,
    Balance,
    Moderation,
    UnknownModel,
    WrongAddress,
    NoTools,
    Overflow(Option<u64>),
    Rejected,
    Malformed,
    Empty,
    NoFirstByte,
    Stalled,
}

impl Cause {
    pub fn with(self, words: impl Into<String>) -> Failure {
        Failure { cause: self, words: words.into(), retry_after: None }
    }

    pub fn is_worth_retrying(self) -> bool {
        matches!(self, Self::Network | Self::Busy | Self::NoFirstByte | Self::Stalled)
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let words = crate::text::root_cause(&error.without_url());
        let cause = if words.to_lowercase().contains("certificate") { Cause::Certificate } else { Cause::Network };
        cause.with(words)
    }
}
