//! The HTTP+SSE transport of 2024-11-05: answers come on one stream, whose first event names the address for requests.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::RoleClient;
use rmcp::transport::Transport;
use rmcp::transport::streamable_http_client::{StreamableHttpClient, StreamableHttpError};

use super::launch::Remote;

type Error = StreamableHttpError<reqwest::Error>;

/// The client side of the older HTTP+SSE transport. rmcp's client does the HTTP, with its limits on sizes.
pub struct SseTransport<C> {
    client: C,
    endpoint: Arc<str>,
    headers: HashMap<HeaderName, HeaderValue>,
    messages: BoxStream<'static, ServerJsonRpcMessage>,
}

impl<C: StreamableHttpClient<Error = reqwest::Error> + Sync> SseTransport<C> {
    /// Opens the stream, and waits until it names the address for requests. That must have the same origin.
    pub async fn open(client: C, remote: &Remote) -> Result<Self, Error> {
        let unexpected = |why: &'static str| Error::UnexpectedServerResponse(why.into());
        let mut events =
            client.get_stream(remote.url.as_str().into(), None, None, None, remote.headers.clone()).await?;
        let written = loop {
            let event =
                events.next().await.and_then(Result::ok).ok_or_else(|| unexpected("its stream named no endpoint"))?;
            if event.event.as_deref() == Some("endpoint") {
                break event.data.unwrap_or_default();
            }
        };
        // The headers hold keys, so they go to no other host.
        let endpoint = remote.url.join(written.trim()).ok().filter(|endpoint| endpoint.origin() == remote.url.origin());
        let endpoint = endpoint.ok_or_else(|| unexpected("its endpoint is on another host"))?.as_str().into();
        let messages = events.take_while(|event| std::future::ready(event.is_ok())).filter_map(|event| {
            std::future::ready(event.ok().and_then(|event| serde_json::from_str(&event.data?).ok()))
        });
        Ok(Self { client, endpoint, headers: remote.headers.clone(), messages: messages.boxed() })
    }
}

impl<C: StreamableHttpClient<Error = reqwest::Error> + Sync> Transport<RoleClient> for SseTransport<C> {
    type Error = Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), Error>> + Send + 'static {
        let client = self.client.clone();
        let endpoint = self.endpoint.clone();
        let headers = self.headers.clone();
        async move {
            match client.post_message(endpoint, message, None, None, headers).await {
                // The answer comes on the stream, so the body of a success means nothing.
                Ok(_) | Err(Error::UnexpectedContentType(_)) => Ok(()),
                Err(error) => Err(error),
            }
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.messages.next().await
    }

    async fn close(&mut self) -> Result<(), Error> {
        self.messages = futures_util::stream::empty().boxed();
        Ok(())
    }
}
