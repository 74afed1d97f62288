//! Why a request to a model failed.

use std::fmt::{self, Display};
use std::time::Duration;

use jiff::Timestamp;

use crate::i18n::Message;

/// A server that has timed out is left alone for this long, since each further try takes minutes.
const REST_AFTER_TIMEOUT: Duration = Duration::from_secs(5 * 60);

/// A request that failed for good. Cancellation is no error: the caller drops the call.
#[derive(Debug, thiserror::Error)]
pub struct ProviderError {
    /// Names the provider and what to do.
    pub(super) message: Message,
    pub(super) cause: Cause,
    /// When the server said that it would take requests again.
    pub(super) resets_at: Option<Timestamp>,
}

/// The model can't be used for now, though another might.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outage {
    pub kind: OutageKind,
    /// When it is worth trying again, if that is known.
    pub until: Option<Timestamp>,
}

/// Why a model can't be used for now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OutageKind {
    SpentQuota,
    EmptyBalance,
    /// It is unreachable, failing or rate-limited, and the retries are spent.
    Down,
}

/// The request was larger than the model's window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Overflow {
    /// The real window, if the server named it.
    pub window: Option<u64>,
}

impl Display for ProviderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message.fmt(f)
    }
}

impl ProviderError {
    /// The outage that this error shows, or `None` if it is of a kind that calls for no fallback model.
    pub fn outage(&self) -> Option<Outage> {
        let (kind, until) = match self.cause {
            Cause::Quota => (OutageKind::SpentQuota, self.resets_at),
            Cause::Balance => (OutageKind::EmptyBalance, None),
            Cause::Network | Cause::Busy => (OutageKind::Down, self.resets_at),
            Cause::NoFirstByte | Cause::Stalled => {
                (OutageKind::Down, Timestamp::now().checked_add(REST_AFTER_TIMEOUT).ok())
            }
            _ => return None,
        };
        Some(Outage { kind, until })
    }
    /// `Some` if the request failed because it was larger than the model's window.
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
    pub words: Message,
    pub retry_after: Option<Duration>,
    pub resets_at: Option<Timestamp>,
}

/// The kind of a failure, which decides whether to retry and what advice to give.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Network,
    Certificate,
    /// A server error, an overload or a rate limit.
    Busy,
    Key,
    /// The account has no money, which no wait will change.
    Balance,
    /// An allowance for some hours or days is used up.
    Quota,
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
    /// A failure of this cause, described by `words`, with no time to wait.
    pub fn with(self, words: impl Display) -> Failure {
        Failure { cause: self, words: Message::of(words), retry_after: None, resets_at: None }
    }

    /// Whether the same request may succeed after a short wait.
    pub fn is_worth_retrying(self) -> bool {
        matches!(self, Self::Network | Self::Busy | Self::NoFirstByte | Self::Stalled)
    }
}

impl Failure {
    /// When the server will take requests again, by the time that it named or the wait that it asked for.
    pub fn available_at(&self) -> Option<Timestamp> {
        self.resets_at.or_else(|| Timestamp::now().checked_add(self.retry_after?).ok())
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let words = crate::text::root_cause(&error.without_url());
        let cause = if words.to_lowercase().contains("certificate") { Cause::Certificate } else { Cause::Network };
        cause.with(words)
    }
}
