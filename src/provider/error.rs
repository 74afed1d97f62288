//! Why a request to a model failed.

use std::time::Duration;

#[derive(Debug, thiserror::Error)]
pub enum ProviderError {
    #[error("{message}")]
    Transient { message: String, retry_after: Option<Duration> },
    #[error("{0}")]
    BadRequest(String),
    #[error("{message}")]
    Overflow { message: String, window: Option<u64> },
}

/// The request was larger than the model's window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Overflow {
    /// The real window, if the server named it.
    pub window: Option<u64>,
}

impl ProviderError {
    pub fn overflow(&self) -> Option<Overflow> {
        match self {
            Self::Overflow { window, .. } => Some(Overflow { window: *window }),
            _ => None,
        }
    }
}
