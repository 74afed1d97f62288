//! Calling one tool of a server.

use std::sync::Arc;

use async_trait::async_trait;
use rmcp::model::ContentBlock;
use serde_json::Value;

use super::content::{self, Content};
use crate::i18n::{Message, message};
use crate::mcp::file::Object;
use crate::mcp::{Connection, Mcp, McpError, RemoteAction, RemoteTool};
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{Outcome, Preview, ToolKind, ToolSpec};
use crate::text::one_line;
use crate::tools::untrusted;
use crate::tools::{Call, CallContext, Drafts, Output, Tool, ToolError, blocking, unquote};

/// A tool of an MCP server, wrapped so that its calls take the pipeline.
pub struct Remote {
    pub tool: Arc<RemoteTool>,
    pub servers: Arc<Mcp>,
}

struct RemoteCall {
    servers: Arc<Mcp>,
    tool: Arc<RemoteTool>,
    /// Always an object.
    arguments: Value,
}

impl Tool for Remote {
    fn kind(&self) -> ToolKind {
        ToolKind::Mcp
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        let tool = &self.tool;
        let values = [("server", tool.server.as_str())];
        let description = match tool.action {
            RemoteAction::Call => untrusted::defuse(&tool.description),
            RemoteAction::ListResources => prompts.render(template!("tools/list_resources"), &values),
            RemoteAction::ReadResource => prompts.render(template!("tools/read_resource"), &values),
        };
        ToolSpec { name: tool.alias.clone(), description, parameters: tool.schema.clone() }
    }

    fn prepare(&self, arguments: &str, _cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let schema = &self.tool.schema;
        let explain = |cause| {
            ToolError::new(message!(
                "Bad arguments: %{cause}. Call again with an object that fits %{schema}",
                cause,
                schema
            ))
        };
        let mut arguments: Object = serde_json::from_str(arguments).map_err(|error| explain(Message::of(error)))?;
        // Models write null for an argument that they mean to leave out.
        arguments.retain(|name, value| {
            !value.is_null() || schema["properties"][name]["type"].as_str().is_none_or(|kind| kind == "null")
        });
        let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        if let Some(missing) = required.find(|name| !arguments.contains_key(*name)) {
            return Err(explain(message!("`%{missing}` is missing", missing)));
        }
        let mut arguments = Value::from(arguments);
        unquote(&mut arguments, schema);
        Ok(Box::new(RemoteCall { servers: self.servers.clone(), tool: self.tool.clone(), arguments }))
    }
}

#[async_trait]
impl Call for RemoteCall {
    fn summary(&self) -> Message {
        self.arguments
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| format!("{name}={value}"))
            .collect::<Vec<_>>()
            .join(" ")
            .into()
    }

    fn access(&self) -> Access {
        Access::External { rule: self.tool.alias.clone(), is_host: false, may_write: !self.tool.read_only }
    }

    fn preview(&self, _cx: &CallContext, _drafts: &mut Drafts) -> Result<Preview, ToolError> {
        let RemoteTool { server, name, .. } = &*self.tool;
        Ok(Preview::Text(format!("{server}: {name} {:#}", self.arguments)))
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let name = one_line(&self.tool.server, 60);
        let server = self.servers.server(&self.tool.server);
        let server =
            server.ok_or_else(|| ToolError::new(message!("The MCP server %{name} has been removed.", name)))?;
        let exchange = async {
            let connection = server.connection().await.map_err(|error| {
                ToolError::new(message!(
                    "The MCP server %{name} is not running: %{error}. The user can look with /mcp.",
                    name,
                    error
                ))
            })?;
            match self.ask(&connection).await {
                Ok(answer) => Ok(answer),
                Err(McpError::Answered(error)) => Ok((vec![ContentBlock::text(error.english())], Outcome::Error)),
                Err(McpError::Lost(cause)) => Err(ToolError::new(message!(
                    "The MCP server %{name} stopped during the call (%{cause}), and is being restarted. \
                     The call may have taken effect: check before you repeat it.",
                    name,
                    cause
                ))),
            }
        };
        let Some((blocks, outcome)) = cx.cancel.run_until_cancelled(exchange).await.transpose()? else {
            return Ok(Output::default());
        };
        let capabilities = cx.capabilities;
        let Content { text, images } = blocking(move || Ok(Content::of(blocks, Some(&capabilities)))).await?;
        let text = if text.trim().is_empty() { "(no output)" } else { &text };
        let marked = untrusted::mark(&cx.prompts, &format!("MCP server {name}"), text);
        let text = if outcome == Outcome::Error {
            message!("Error: the call failed.\n%{marked}", marked)
        } else {
            marked.into()
        };
        Ok(Output { images, ..Output::with_outcome(outcome, text) })
    }
}

impl RemoteCall {
    async fn ask(&self, connection: &Connection) -> Result<(Vec<ContentBlock>, Outcome), McpError> {
        let blocks = match self.tool.action {
            RemoteAction::Call => {
                let result =
                    connection.call(&self.tool.name, self.arguments.as_object().cloned().unwrap_or_default()).await?;
                let outcome = if result.is_error == Some(true) { Outcome::Error } else { Outcome::default() };
                return Ok((content::of_result(result), outcome));
            }
            RemoteAction::ListResources => vec![ContentBlock::text(content::resource_list(connection).await?)],
            RemoteAction::ReadResource => {
                content::resource(connection, self.arguments["uri"].as_str().unwrap_or_default()).await?
            }
        };
        Ok((blocks, Outcome::default()))
    }
}
