//! `execute_command`.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Shell, check_length, job};
use crate::policy::Access;
use crate::process::Confinement;
use crate::prompt::{Prompts, template};
use crate::protocol::{EventKind, Level, Outcome, Preview, ToolKind, ToolSpec};
use crate::tools::{
    Call, CallContext, Drafts, Output, Target, TimeLimit, Tool, ToolError, parse_arguments, spec_of, with_arguments,
};

const MAX_TIMEOUT: Duration = Duration::from_hours(1);

#[derive(Deserialize, JsonSchema)]
struct Args {
    command: String,
    /// Folder to run in; default: the workspace
    cwd: Option<String>,
    /// Seconds, up to 3600
    timeout: Option<f64>,
    /// For servers and watchers; returns a job id
    background: Option<bool>,
    /// Only after a sandbox denial; asks the user
    unsandboxed: Option<bool>,
}

pub struct ExecuteCommand(pub Arc<Shell>);

/// A command that the settings ask for, and not a model. `pipeline::run_own` runs it.
pub struct OwnCommand<'a> {
    pub command: &'a str,
    pub limit: Duration,
    /// The name of the setting that gives `limit`.
    pub setting: &'static str,
}

impl OwnCommand<'_> {
    pub fn into_call(self, shell: &Arc<Shell>, cx: &CallContext) -> Box<dyn Call> {
        Box::new(Execution {
            shell: shell.clone(),
            command: self.command.into(),
            folder: Target { path: cx.workspace().root().into(), shown: ".".into(), correction: String::new() },
            limit: TimeLimit::Setting(self.limit, self.setting),
            background: false,
            confinement: Confinement::Workspace,
        })
    }
}

struct Execution {
    shell: Arc<Shell>,
    command: String,
    folder: Target,
    limit: TimeLimit,
    background: bool,
    confinement: Confinement,
}

impl Tool for ExecuteCommand {
    fn kind(&self) -> ToolKind {
        ToolKind::Execute
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/execute_command"), prompts)
    }

    fn lean_spec(&self, prompts: &Prompts) -> Option<ToolSpec> {
        Some(with_arguments(self.spec(prompts), &["command"], &[]))
    }

    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let Args { command, cwd, timeout, background, unsandboxed } = parse_arguments(arguments)?;
        if command.trim().is_empty() {
            return Err(ToolError::new("The command is empty. Call again with one."));
        }
        check_length(&command)?;
        let folder = cx.target(cwd.as_deref().unwrap_or_default())?;
        let usual = cx.config.settings.limits.command();
        let most = MAX_TIMEOUT.max(usual).as_secs_f64();
        let asked = timeout.filter(|seconds| *seconds > 0.0).map(|seconds| seconds.ceil().min(most));
        let confinement = match unsandboxed {
            Some(true) => Confinement::None,
            _ if cx.policy.only_reads(&command, &folder.path) => Confinement::Reading,
            _ => Confinement::Workspace,
        };
        let background = background == Some(true);
        let limit =
            if background { TimeLimit::Batch } else { TimeLimit::Own(asked.map_or(usual, Duration::from_secs_f64)) };
        Ok(Box::new(Execution { shell: self.0.clone(), command, folder, limit, background, confinement }))
    }
}

#[async_trait]
impl Call for Execution {
    fn summary(&self) -> String {
        match self.folder.shown.as_str() {
            "." => self.command.clone(),
            folder => format!("{} (in {folder})", self.command),
        }
    }

    fn access(&self) -> Access {
        Access::Command {
            command: self.command.clone(),
            folder: self.folder.path.clone(),
            unsandboxed: self.confinement == Confinement::None,
        }
    }

    fn preview(&self, _cx: &CallContext, _drafts: &mut Drafts) -> Result<Preview, ToolError> {
        Ok(Preview::Command(self.command.clone()))
    }

    fn time_limit(&self) -> TimeLimit {
        self.limit
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let shell = &self.shell;
        if let Some(warning) = shell.sandbox.warning() {
            cx.client.notice(Level::Warning, warning);
        }
        if self.background {
            shell.jobs.check_room()?;
        }
        if !self.folder.path.is_dir() {
            return Err(ToolError::new(format!("Not run: the cwd {} is no folder.", self.folder.shown)));
        }
        let process = shell.start(&self.command, &self.folder.path, self.confinement, cx.output_chars())?;
        let live =
            |text: &str| cx.client.emit(EventKind::ToolOutput { call_id: cx.call_id.clone(), text: text.into() });
        let mut output = if self.background {
            job::begin(&shell.jobs, process, cx).await
        } else {
            shell.follow(process, &cx.cancel, &live).await
        };
        if self.confinement == Confinement::Workspace
            && shell.sandbox.may_have_denied(&output.text, output.outcome == Outcome::Error)
        {
            output.text += "\n";
            output.text +=
                &cx.prompts.render(template!("notes/sandboxed"), &[("limits", &shell.sandbox.limits_in_words())]);
        }
        output.text.insert_str(0, &self.folder.correction);
        Ok(output)
    }
}
