//! One live connection, over either transport.

use std::collections::HashSet;
use std::error::Error;
use std::fmt;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, ClientRequest, GetPromptRequestParams,
    Implementation, ListResourceTemplatesRequest, ListResourcesRequest, PaginatedRequestParams, PromptMessage,
    ProtocolVersion, ReadResourceRequestParams, ResourceContents, ServerCapabilities, SubscriptionFilter,
};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientServiceExt, NotificationContext, RoleClient, RunningService,
};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransport, StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{DynamicTransportError, Transport};
use rmcp::{ClientHandler, ServiceError};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::file::Object;
use super::handshake::{HandshakeStyle, Watched};
use super::launch::{HttpTransport, Launch, Remote};
use super::oauth;
use super::process::{Process, Stderr};
use super::sse::SseTransport;
use crate::config::{Config, is_loopback};
use crate::i18n::{Message, message};
use crate::text::{Secrets, one_line};

const MAX_PAGES: usize = 1000;
const MAX_ITEMS: usize = 5000;
/// How long a server that is only suspected of the older transport has to name its endpoint.
const SSE_PROBE_TIME: Duration = Duration::from_secs(3);
const CLOSING_TIME: Duration = Duration::from_millis(500);

/// Why a request to an MCP server failed: it answered with an error, or there is no connection.
#[derive(Debug, thiserror::Error)]
pub enum McpError {
    /// The server is there, and said no.
    Answered(Message),
    Lost(Message),
}

impl fmt::Display for McpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Answered(inner) => Message::of(inner),
            Self::Lost(inner) => Message::of(inner),
        };
        message.fmt(f)
    }
}

/// Why a connection could not be opened.
pub struct ConnectFailure {
    pub reason: Message,
    /// `None` if trying again can't help.
    pub next: Option<HandshakeStyle>,
}

impl ConnectFailure {
    fn wants_login(remote: Option<&Remote>) -> Self {
        if let Some(remote) = remote.filter(|remote| !remote.has_authorization_header()) {
            let reason = message!(
                "it needs a login (HTTP 401); run `paicli mcp login %{name}`, or put a token in its headers",
                name = remote.name
            );
            return Self { reason, next: None };
        }
        Self { reason: message!("it wants authorization (HTTP 401); put a token in its headers"), next: None }
    }
}

/// A resource, or a template for the addresses of many.
#[derive(Deserialize)]
pub struct Resource {
    #[serde(alias = "uriTemplate")]
    pub uri: String,
    pub name: Option<String>,
    pub description: Option<String>,
}

struct Handler {
    lists_changed: Notify,
}

impl ClientHandler for Handler {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.lists_changed.notify_one();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.lists_changed.notify_one();
    }

    fn get_info(&self) -> ClientConfig {
        let mut info =
            ClientConfig::new(ClientCapabilities::default(), Implementation::new("paicli", env!("CARGO_PKG_VERSION")));
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info
    }
}

/// An open connection to one MCP server, after its handshake.
pub struct Connection {
    service: RunningService<RoleClient, Handler>,
    /// Fires when the transport has gone.
    pub(super) closed: CancellationToken,
}

impl Connection {
    /// Starts or contacts the server, and does the handshake. A process that it starts is left in `process`, so that
    /// the caller can end it whatever happens.
    pub(super) async fn open(
        launch: &Launch,
        style: HandshakeStyle,
        config: &Config,
        secrets: &Secrets,
        stderr: &Stderr,
        process: &mut Option<Process>,
    ) -> Result<Self, ConnectFailure> {
        let hopeless = |reason| ConnectFailure { reason, next: None };
        match launch {
            Launch::Stdio(program) => {
                if !program.cwd.is_dir() {
                    return Err(hopeless(message!("its cwd, %{cwd}, is not a folder", cwd = program.cwd.display())));
                }
                let (started, output, input) = Process::spawn(program, config, stderr).map_err(|error| {
                    let command = one_line(&program.command, 200);
                    hopeless(match error.kind() {
                        std::io::ErrorKind::NotFound => message!("the command %{command} was not found", command),
                        _ => message!("the command %{command} can't be run: %{error}", command, error),
                    })
                })?;
                *process = Some(started);
                Self::greet(AsyncRwTransport::new(output, input), style, None).await
            }
            Launch::Http(remote) => {
                let client = http_client(&remote.url).build().map_err(|error| hopeless(Message::of(error)))?;
                match Box::pin(oauth::restore(remote, config, secrets)).await {
                    Ok(Some(login)) => Self::over_http(AuthClient::new(client, login), remote, style).await,
                    Ok(None) => Self::over_http(client, remote, style).await,
                    Err(error) => {
                        let reason = message!("its saved login can't be used: %{error}", error);
                        Err(ConnectFailure { reason, next: Some(style) })
                    }
                }
            }
        }
    }

    async fn over_http<C>(client: C, remote: &Remote, style: HandshakeStyle) -> Result<Self, ConnectFailure>
    where
        C: StreamableHttpClient<Error = reqwest::Error> + Sync,
    {
        let older = if remote.transport == HttpTransport::Sse {
            SseTransport::open(client, remote).await.map_err(|error| match &error {
                StreamableHttpError::AuthRequired(_) => ConnectFailure::wants_login(Some(remote)),
                _ => ConnectFailure { reason: http_failure(&error), next: Some(style) },
            })?
        } else {
            let settings = StreamableHttpClientTransportConfig::with_uri(remote.url.as_str())
                .custom_headers(remote.headers.clone());
            let newer = StreamableHttpClientTransport::with_client(client.clone(), settings);
            let failure = match Box::pin(Self::greet(newer, style, Some(remote))).await {
                Err(failure) if remote.transport == HttpTransport::Either && style == HandshakeStyle::Initialize => {
                    failure
                }
                opened => return opened,
            };
            match tokio::time::timeout(SSE_PROBE_TIME, SseTransport::open(client, remote)).await {
                Ok(Ok(older)) => older,
                Ok(Err(StreamableHttpError::AuthRequired(_))) => return Err(ConnectFailure::wants_login(Some(remote))),
                _ => return Err(failure),
            }
        };
        Box::pin(Self::greet(older, HandshakeStyle::Initialize, Some(remote))).await
    }

    /// `remote` is `None` for a server on stdio.
    async fn greet(
        transport: impl Transport<RoleClient> + 'static,
        style: HandshakeStyle,
        remote: Option<&Remote>,
    ) -> Result<Self, ConnectFailure> {
        let hurry = remote.is_none() && style == HandshakeStyle::Either;
        let closed = CancellationToken::new();
        let handler = Handler { lists_changed: Notify::new() };
        let greeting = handler.serve_with_lifecycle(Watched::new(transport, hurry, closed.clone()), style.lifecycle());
        let service = greeting.await.map_err(|error| {
            if error.is_authorization_required() {
                return ConnectFailure::wants_login(remote);
            }
            ConnectFailure { reason: greeting_failure(&error), next: Some(HandshakeStyle::after(&error)) }
        })?;
        // A cached resource would hide a change that a tool call has just made.
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(Self { service, closed })
    }

    pub(super) fn capabilities(&self) -> ServerCapabilities {
        self.service.peer_info().map(|info| info.capabilities.clone()).unwrap_or_default()
    }

    pub(super) fn instructions(&self) -> String {
        self.service.peer_info().and_then(|info| info.instructions.clone()).unwrap_or_default()
    }

    pub(super) fn version(&self) -> Option<ProtocolVersion> {
        self.service.peer_info().map(|info| info.protocol_version.clone())
    }

    pub(super) async fn lists_changed(&self) {
        self.service.service().lists_changed.notified().await;
    }

    /// In the current protocol, list changes come only to those who listen. Never returns.
    pub(super) async fn listen(&self) {
        let offered = self.capabilities();
        let mut filter = SubscriptionFilter::default();
        filter.tools_list_changed = offered.tools.and_then(|tools| tools.list_changed).filter(|sends| *sends);
        filter.prompts_list_changed = offered.prompts.and_then(|prompts| prompts.list_changed).filter(|sends| *sends);
        if self.version().is_some_and(|version| !version.has_initialize()) && filter != SubscriptionFilter::default() {
            while let Ok(mut subscription) = self.service.listen(filter.clone()).await {
                while let Ok(Some(_)) = subscription.next().await {
                    self.service.service().lists_changed.notify_one();
                }
                tokio::time::sleep(Duration::from_secs(5)).await;
                self.service.service().lists_changed.notify_one();
            }
        }
        std::future::pending().await
    }

    pub(super) async fn close(&self) {
        self.service.cancellation_token().cancel();
        let _ = tokio::time::timeout(CLOSING_TIME, self.closed.cancelled()).await;
    }

    /// Calls a tool by the server's own name for it. Dropping the future tells the server to cancel.
    pub async fn call(&self, tool: &str, arguments: Object) -> Result<CallToolResult, McpError> {
        self.answer(self.service.call_tool(CallToolRequestParams::new(tool.to_string()).with_arguments(arguments)))
            .await
    }

    /// Fetches the messages of a prompt, with `arguments` filled in by the server.
    pub async fn prompt(&self, name: &str, arguments: Object) -> Result<Vec<PromptMessage>, McpError> {
        let request = GetPromptRequestParams::new(name).with_arguments(arguments);
        Ok(self.answer(self.service.get_prompt(request)).await?.messages)
    }

    /// Reads the resource at `uri`.
    pub async fn read(&self, uri: &str) -> Result<Vec<ResourceContents>, McpError> {
        Ok(self.answer(self.service.read_resource(ReadResourceRequestParams::new(uri))).await?.contents)
    }

    /// Lists the server's resources, and then its resource templates if it has any.
    pub async fn resources(&self) -> Result<Vec<Resource>, McpError> {
        let plain = self.list("resources", |page| ListResourcesRequest::with_param(page).into());
        let templates = self.list("resourceTemplates", |page| ListResourceTemplatesRequest::with_param(page).into());
        let items = plain.await?.into_iter().chain(templates.await.unwrap_or_default());
        Ok(items.filter_map(|item| serde_json::from_value(item).ok()).collect())
    }

    /// Every page's items, untyped: with rmcp's typed lists, one bad item would lose them all.
    pub(super) async fn list(
        &self,
        key: &str,
        request: fn(PaginatedRequestParams) -> ClientRequest,
    ) -> Result<Vec<Value>, McpError> {
        let mut items = Vec::new();
        let mut cursor = None::<String>;
        let mut seen_cursors = HashSet::new();
        let mut seen_items = HashSet::new();
        for _ in 0..MAX_PAGES {
            let asked = PaginatedRequestParams::default().with_cursor(cursor.clone());
            // An empty cursor is a cursor, but some servers mean the end by it. They refuse it, or start again.
            let page = match self.answer(self.service.send_request(request(asked))).await {
                Err(McpError::Answered(_)) if cursor.as_deref() == Some("") => return Ok(items),
                page => page?,
            };
            let mut page = serde_json::to_value(page).unwrap_or_default();
            let listed = page.get_mut(key).and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
            items.extend(listed.into_iter().filter(|item| seen_items.insert(item.to_string())));
            let next = page["nextCursor"].as_str().map(String::from);
            if items.len() > MAX_ITEMS {
                break;
            }
            if next.is_none() || !seen_cursors.insert(next.clone()) {
                return Ok(items);
            }
            cursor = next;
        }
        Err(McpError::Answered(message!(
            "its list of %{key} is over the limit of %{limit} items or %{pages} pages",
            key,
            limit = MAX_ITEMS,
            pages = MAX_PAGES
        )))
    }

    /// A request that can't be sent closes the connection, so that a new one is made.
    async fn answer<T>(&self, request: impl Future<Output = Result<T, ServiceError>>) -> Result<T, McpError> {
        let answer = tokio::select! {
            biased;
            answer = Box::pin(request) => answer,
            () = self.closed.cancelled() => Err(ServiceError::TransportClosed),
        };
        let lost = match answer {
            Ok(answer) => return Ok(answer),
            Err(ServiceError::TransportClosed) => message!("the connection closed"),
            Err(ServiceError::TransportSend(error)) => transport_failure(&error),
            Err(ServiceError::McpError(error)) => {
                return Err(McpError::Answered(message!(
                    "%{message} (code %{code})",
                    message = one_line(&error.message, 2000),
                    code = error.code.0
                )));
            }
            Err(other) => return Err(McpError::Answered(one_line(&other.to_string(), 500).into())),
        };
        self.closed.cancel();
        Err(McpError::Lost(lost))
    }
}

/// The client for a server at `url`. No proxy is asked for one on this machine.
pub(super) fn http_client(url: &url::Url) -> reqwest::ClientBuilder {
    let client = reqwest::Client::builder().redirect(same_origin_redirects());
    if is_loopback(url) { client.no_proxy() } else { client }
}

/// The headers hold keys, so they follow no redirect to another host.
fn same_origin_redirects() -> reqwest::redirect::Policy {
    reqwest::redirect::Policy::custom(|attempt| match attempt.previous() {
        earlier @ [first, ..] if earlier.len() < 5 && first.origin() == attempt.url().origin() => attempt.follow(),
        _ => attempt.stop(),
    })
}

fn greeting_failure(error: &ClientInitializeError) -> Message {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => greeting_failure(fallback),
        ClientInitializeError::TransportError { error, .. } => transport_failure(error),
        ClientInitializeError::ConnectionClosed(_) => message!("the connection closed"),
        other => one_line(&other.to_string(), 300).into(),
    }
}

fn transport_failure(error: &DynamicTransportError) -> Message {
    match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(error) => http_failure(error),
        None => one_line(&crate::text::root_cause(&*error.error), 300).into(),
    }
}

fn http_failure(error: &StreamableHttpError<reqwest::Error>) -> Message {
    let outer: &(dyn Error + 'static) = match error {
        // Its own text would quote the address, whose query may hold a key.
        StreamableHttpError::Client(error) if error.is_status() => {
            return format!("HTTP {}", error.status().unwrap_or_default()).into();
        }
        StreamableHttpError::AuthRequired(_) => {
            return message!("it needs a login (HTTP 401), which `paicli mcp login` makes");
        }
        StreamableHttpError::UnexpectedServerResponse(why) => {
            return message!("unexpected server response: %{why}", why = Message::looked_up(why))
                .map(|text| one_line(text, 300));
        }
        StreamableHttpError::Client(error) => error,
        other => other,
    };
    one_line(&crate::text::root_cause(outer), 300).into()
}
