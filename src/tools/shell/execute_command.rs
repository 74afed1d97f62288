//! `execute_command`.

use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Run;
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{EventKind, Preview, ToolSpec};
use crate::tools::{Call, CallContext, Drafts, Output, TimeLimit, Tool, ToolError, parse_arguments, spec_of};

#[derive(Deserialize, JsonSchema)]
struct Args {
    command: String,
    /// Seconds
    timeout: Option<u32>,
}

pub struct ExecuteCommand;

struct Execution {
    command: String,
    limit: Duration,
}

impl Tool for ExecuteCommand {
    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/execute_command"), prompts)
    }

    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let Args { command, timeout } = parse_arguments(arguments)?;
        let limit =
            timeout.map_or(cx.services.config.settings.limits.command(), |seconds| Duration::from_secs(seconds.into()));
        Ok(Box::new(Execution { command, limit }))
    }
}

#[async_trait]
impl Call for Execution {
    fn summary(&self) -> String {
        self.command.clone()
    }

    fn access(&self) -> Access {
        Access::Command { command: self.command.clone(), unsandboxed: false }
    }

    fn preview(&self, _cx: &CallContext, _drafts: &mut Drafts) -> Result<Preview, ToolError> {
        Ok(Preview::Command(self.command.clone()))
    }

    fn time_limit(&self) -> TimeLimit {
        TimeLimit::Own(self.limit)
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let live =
            |text: &str| cx.client.emit(EventKind::ToolOutput { call_id: cx.call_id.clone(), text: text.into() });
        cx.services.shell.run(Run { command: &self.command, sandboxed: true, cancel: &cx.cancel, live: &live }).await
    }
}
