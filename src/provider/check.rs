//! Small real requests that show whether a connection works.

use std::num::NonZeroU64;
use std::sync::Arc;

use serde_json::json;

use super::error::{Cause, Failure};
use super::remote::RemoteModel;
use super::{Models, Provider, ProviderError, Request, advice};
use crate::config::sections::providers::Endpoint;
use crate::config::{Connection, Origin, Sourced};
use crate::i18n::tr;
use crate::prompt::{Prompts, template};
use crate::protocol::{Api, Message, ToolSpec};

const GREETING_TOKENS: Option<NonZeroU64> = NonZeroU64::new(16);
const ECHO_TOOL: &str = "echo";

/// The connection that answers: this one, or the same key at another of its vendor's endpoints.
/// A key for an address of the user's own is tried nowhere else.
pub async fn find_working(models: &Models, connection: &Connection) -> Result<Connection, ProviderError> {
    let Err(failure) = greet(models, connection).await else { return Ok(connection.clone()) };
    let is_misplaced = connection.vendor.local || matches!(failure.cause, Cause::Key | Cause::Balance);
    if is_misplaced && connection.endpoint().is_some() {
        for endpoint in connection.other_endpoints() {
            if let Some(other) = working_at(models, connection, endpoint).await {
                return Ok(other);
            }
        }
    }
    Err(explain(&failure, connection))
}

/// Whether this connection answers. No other address is tried.
pub async fn greets(models: &Models, connection: &Connection) -> Result<(), ProviderError> {
    greet(models, connection).await.map_err(|failure| explain(&failure, connection))
}

fn explain(failure: &Failure, connection: &Connection) -> ProviderError {
    let model = if connection.model.value.is_empty() { tr!("the server's own") } else { &connection.model.value };
    advice::explain(failure, connection, model, advice::Occasion::ConnectionCheck)
}

/// The same key at the same host, but billed the other way: by a plan instead of each request, or the reverse.
pub async fn billed_otherwise(models: &Models, connection: &Connection) -> Option<Connection> {
    let here = connection.endpoint()?;
    // A key with a prefix of its own works in one place.
    if here.key_prefix.is_some() {
        return None;
    }
    let is_counterpart = |other: &&Endpoint| {
        other.is_plan() != here.is_plan()
            && other.key_prefix.is_none()
            && connection.base_url.value.has_same_host(&other.url)
    };
    working_at(models, connection, connection.other_endpoints().find(is_counterpart)?).await
}

async fn working_at(models: &Models, connection: &Connection, endpoint: &Endpoint) -> Option<Connection> {
    let url = match &endpoint.messages_url {
        Some(url) if connection.api == Api::Messages => url,
        _ => &endpoint.url,
    };
    let address = Sourced { value: url.clone(), origin: Origin::BuiltIn };
    let model = Some(connection.model.clone()).filter(|model| model.origin != Origin::BuiltIn);
    let other = models.config.assemble(&connection.vendor, Some(address), connection.key.clone(), model).ok()?;
    greet(models, &other).await.is_ok().then_some(other)
}

async fn greet(models: &Models, connection: &Connection) -> Result<(), Failure> {
    let mut connection = connection.clone();
    connection.traits.max_output_tokens = GREETING_TOKENS;
    connection.own_traits.max_output_tokens = GREETING_TOKENS;
    let provider = RemoteModel::new(&models.config, &models.secrets, &models.clients, connection)
        .map_err(|error| Cause::Rejected.with(crate::i18n::Message::of(error)))?;
    let messages = [Arc::new(Message::user(Prompts::new(&models.config).render(template!("doctor/greeting"), &[])))];
    provider.attempt(Request { messages: &messages, tools: &[] }, &mut |_| {}).await.map(drop)
}

/// Whether the model answers a plain request for a tool call with one. Its result is then sent back, since that is
/// the request in which a server checks signatures, reasoning and ids.
pub async fn calls_tools(provider: &dyn Provider, prompts: &Prompts) -> Result<bool, ProviderError> {
    let tools = [ToolSpec {
        name: ECHO_TOOL.into(),
        description: prompts.render(template!("doctor/echo"), &[]),
        parameters: json!({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}),
    }];
    let mut messages = vec![Arc::new(Message::user(prompts.render(template!("doctor/call"), &[])))];
    let mut reply = provider.complete(Request { messages: &messages, tools: &tools }).await?.message;
    let mut results = Vec::new();
    for call in reply.calls_mut() {
        if serde_json::from_str::<serde_json::Map<_, _>>(&call.arguments).is_err() {
            call.arguments = "{}".into();
        }
        results.push(Message::Tool { call_id: call.id.clone(), text: call.arguments.clone(), images: Vec::new() });
    }
    if results.is_empty() {
        return Ok(false);
    }
    messages.extend([Message::Assistant(reply)].into_iter().chain(results).map(Arc::new));
    provider.complete(Request { messages: &messages, tools: &tools }).await?;
    Ok(true)
}
