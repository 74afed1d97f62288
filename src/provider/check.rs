//! Small real requests that show whether a connection works.

use std::num::NonZeroU64;
use std::sync::Arc;

use serde_json::json;

use super::error::{Cause, Failure};
use super::openai::OpenAi;
use super::{Models, Provider, ProviderError, Request, advice};
use crate::config::{Connection, Origin, Sourced};
use crate::prompt::{Prompts, template};
use crate::protocol::{Message, ToolSpec};

const GREETING_TOKENS: Option<NonZeroU64> = NonZeroU64::new(16);
const ECHO_TOOL: &str = "echo";

/// The connection that answers: this one, or the same key at another of its vendor's endpoints.
/// A key for an address of the user's own is tried nowhere else.
pub async fn find_working(models: &Models, connection: &Connection) -> Result<Connection, ProviderError> {
    let Err(failure) = greet(models, connection).await else { return Ok(connection.clone()) };
    let is_misplaced = connection.vendor.local || matches!(failure.cause, Cause::Key | Cause::Balance);
    if is_misplaced && connection.endpoint().is_some() {
        for endpoint in connection.other_endpoints() {
            let address = Sourced { value: endpoint.url.clone(), origin: Origin::BuiltIn };
            let model = Some(connection.model.clone()).filter(|model| model.origin != Origin::BuiltIn);
            if let Ok(other) = models.config.assemble(&connection.vendor, Some(address), connection.key.clone(), model)
                && greet(models, &other).await.is_ok()
            {
                return Ok(other);
            }
        }
    }
    Err(advice::explain(&failure, connection))
}

async fn greet(models: &Models, connection: &Connection) -> Result<(), Failure> {
    let mut connection = connection.clone();
    connection.traits.max_output_tokens = GREETING_TOKENS;
    let provider = OpenAi::new(&models.config, &models.clients, connection)
        .map_err(|error| Cause::Rejected.with(error.to_string()))?;
    let messages = [Arc::new(Message::user(Prompts::new(&models.config).render(template!("doctor/greeting"), &[])))];
    provider.attempt(Request { messages: &messages, tools: &[] }, &mut |_| {}).await.map(drop)
}

/// Whether the model answers a plain request for a tool call with one.
pub async fn calls_tools(provider: &dyn Provider, prompts: &Prompts) -> Result<bool, ProviderError> {
    let tools = [ToolSpec {
        name: ECHO_TOOL.into(),
        description: prompts.render(template!("doctor/echo"), &[]),
        parameters: json!({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}),
    }];
    let messages = [Arc::new(Message::user(prompts.render(template!("doctor/call"), &[])))];
    Ok(provider.complete(Request { messages: &messages, tools: &tools }).await?.message.has_calls())
}
