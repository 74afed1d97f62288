//! Finding out which era of the protocol a server speaks.

use std::time::Duration;

use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, ErrorCode, ErrorData, ProtocolVersion, RequestId, ServerJsonRpcMessage,
};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, RoleClient};
use rmcp::transport::Transport;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

/// Some older servers ignore `server/discover`, and rmcp's own ten seconds are more than `-p` waits.
const PROBE_TIME: Duration = Duration::from_secs(2);

/// How a connection is opened: by the current `server/discover`, by the older `initialize`, or by either.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HandshakeStyle {
    /// Probe with `server/discover`, and fall back to `initialize`.
    Either,
    Current,
    Initialize,
}

impl HandshakeStyle {
    /// The same choice in rmcp's terms.
    pub fn lifecycle(self) -> ClientLifecycleMode {
        let preferred_versions = vec![ProtocolVersion::LATEST];
        match self {
            Self::Either => ClientLifecycleMode::Auto {
                preferred_versions,
                legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
            },
            Self::Current => ClientLifecycleMode::Discover { preferred_versions },
            Self::Initialize => ClientLifecycleMode::Initialize,
        }
    }

    /// What to try on a fresh connection when `Either` failed. A server that refused `initialize` was
    /// too slow for the probe; any other may have been upset by it.
    pub fn after(error: &ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::LegacyFallbackFailed { fallback, .. }
                if matches!(**fallback, ClientInitializeError::JsonRpcError(_)) =>
            {
                Self::Current
            }
            _ => Self::Initialize,
        }
    }
}

/// A transport that says when it has closed, and can answer an ignored probe itself.
pub struct Watched<T> {
    inner: T,
    probe: Probe,
    open: Option<DropGuard>,
}

enum Probe {
    Unsent,
    Waiting(RequestId, Instant),
    /// Its answer may still come, and must not be taken for another's.
    GivenUp(RequestId),
    Over,
}

impl<T> Watched<T> {
    /// Wraps `inner`, and cancels `closed` when it ends. With `hurry_probe`, an ignored probe fails after `PROBE_TIME`.
    pub fn new(inner: T, hurry_probe: bool, closed: CancellationToken) -> Self {
        Self { inner, probe: if hurry_probe { Probe::Unsent } else { Probe::Over }, open: Some(closed.drop_guard()) }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Watched<T> {
    type Error = T::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        if let (Probe::Unsent, ClientJsonRpcMessage::Request(sent)) = (&self.probe, &message)
            && matches!(sent.request, ClientRequest::DiscoverRequest(_))
        {
            self.probe = Probe::Waiting(sent.id.clone(), Instant::now() + PROBE_TIME);
        }
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let received = match &self.probe {
                Probe::Waiting(id, deadline) => match timeout_at(*deadline, self.inner.receive()).await {
                    Ok(received) => received,
                    Err(_) => {
                        let silence = ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "no answer", None);
                        let answer = ServerJsonRpcMessage::error(silence, Some(id.clone()));
                        self.probe = Probe::GivenUp(id.clone());
                        return Some(answer);
                    }
                },
                _ => self.inner.receive().await,
            };
            let answered = match &received {
                Some(ServerJsonRpcMessage::Response(response)) => Some(&response.id),
                Some(ServerJsonRpcMessage::Error(error)) => error.id.as_ref(),
                Some(_) => return received,
                None => {
                    self.open = None;
                    return None;
                }
            };
            match &self.probe {
                Probe::GivenUp(id) if answered == Some(id) => continue,
                Probe::Waiting(..) => self.probe = Probe::Over,
                _ => {}
            }
            return received;
        }
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}
