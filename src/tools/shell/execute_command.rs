//! `execute_command`.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Shell, check_length, job};
use crate::i18n::{Message, message};
use crate::policy::{Access, Reach};
use crate::process::{Confinement, Sandbox};
use crate::prompt::{Prompts, template};
use crate::protocol::{EventKind, Level, Outcome, Preview, Role, ToolKind, ToolSpec};
use crate::tools::{
    Call, CallContext, Drafts, Output, Target, TimeLimit, Tool, ToolError, parse_arguments, spec_of, with_arguments,
};

use crate::workspace::resolve_links;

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
    /// Asks the user, if the sandbox has none
    network: Option<bool>,
    /// Only after a sandbox denial; asks the user
    unsandboxed: Option<bool>,
}

/// The tool that runs a bash command, and either waits for it or starts it as a job.
pub struct ExecuteCommand(pub Arc<Shell>);

/// A command that the settings ask for, and not a model. `pipeline::run_own` runs it.
pub struct OwnCommand<'a> {
    pub command: &'a str,
    pub limit: Duration,
    /// The name of the setting that gives `limit`.
    pub setting: &'static str,
}

impl OwnCommand<'_> {
    /// The call that runs the command at the workspace's root, in the sandbox.
    pub fn into_call(self, shell: &Arc<Shell>, cx: &CallContext) -> Box<dyn Call> {
        Box::new(Execution {
            shell: shell.clone(),
            command: self.command.into(),
            folder: Target { path: cx.workspace.root().into(), shown: ".".into(), correction: String::new() },
            limit: TimeLimit::Setting(self.limit, self.setting),
            background: false,
            confinement: Confinement::Workspace,
            reach: Reach::Sandbox,
            was_isolated: false,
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
    reach: Reach,
    /// It was judged in the mode `sandboxed`, so a change of mode since then gives it no network.
    was_isolated: bool,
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
        let Args { command, cwd, timeout, background, network, unsandboxed } = parse_arguments(arguments)?;
        if command.trim().is_empty() {
            return Err(ToolError::new(message!("The command is empty. Call again with one.")));
        }
        check_length(&command)?;
        let folder = cx.target(cwd.as_deref().unwrap_or_default())?;
        let usual = cx.config.settings.limits.command();
        let most = MAX_TIMEOUT.max(usual).as_secs_f64();
        let asked = timeout.filter(|seconds| *seconds > 0.0).map(|seconds| seconds.ceil().min(most));
        let reach = match (unsandboxed, network) {
            (Some(true), _) => Reach::Unsandboxed,
            (_, Some(true)) => Reach::Network,
            _ if cx.read_only && cx.conversation.actor().role == Role::Planner => Reach::Closed,
            _ => Reach::Sandbox,
        };
        let confinement = match reach {
            Reach::Unsandboxed => Confinement::None,
            Reach::Closed => Confinement::Reading,
            _ if cx.policy.only_reads(&command, &folder.path) => Confinement::Reading,
            _ => Confinement::Workspace,
        };
        let background = background == Some(true);
        let limit =
            if background { TimeLimit::Batch } else { TimeLimit::Own(asked.map_or(usual, Duration::from_secs_f64)) };
        let was_isolated = cx.policy.isolates_commands();
        Ok(Box::new(Execution {
            shell: self.0.clone(),
            command,
            folder,
            limit,
            background,
            confinement,
            reach,
            was_isolated,
        }))
    }
}

#[async_trait]
impl Call for Execution {
    fn summary(&self) -> Message {
        match self.folder.shown.as_str() {
            "." => self.command.clone().into(),
            folder => message!("%{command} (in %{folder})", command = self.command, folder),
        }
    }

    fn access(&self) -> Access {
        Access::Command { command: self.command.clone(), folder: self.folder.path.clone(), reach: self.reach }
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
            return Err(ToolError::new(message!("Not run: the cwd %{shown} is no folder.", shown = self.folder.shown)));
        }
        let isolated = self.reach != Reach::Network && (self.was_isolated || cx.policy.isolates_commands());
        let process = shell.start(&self.command, &self.folder.path, self.confinement, isolated, cx.output_chars())?;
        let live =
            |text: &str| cx.client.emit(EventKind::ToolOutput { call_id: cx.call_id.clone(), text: text.into() });
        let mut output = if self.background {
            job::begin(&shell.jobs, process, cx).await
        } else {
            // A check that the settings ask for is of no use without its result.
            let may_become_job = !matches!(self.limit, TimeLimit::Setting(..));
            shell.follow(process, may_become_job, &cx.cancel, &live).await
        };
        let is_confined = self.confinement == Confinement::Workspace;
        let has_failed = output.outcome == Outcome::Error;
        if is_confined && isolated && has_failed && Sandbox::may_lack_network(&output.text) {
            output.text += "\n";
            output.text += &cx.prompts.render(template!("notes/no_network"), &[]);
        } else if is_confined && shell.sandbox.may_have_denied(&output.text, has_failed) {
            let mut written = Sandbox::denied_paths(&output.text);
            // A message may name a file by its bare name, in the folder that the command ran in.
            written.push(".");
            let paths = written.iter().filter_map(|path| resolve_links(&self.folder.path.join(path)).ok());
            output.denied = paths
                .into_iter()
                .find(|path| path.starts_with(cx.workspace.top()) && !cx.policy.folders_to_offer(path).is_empty());
            // Adding the folder is a narrower way out than leaving the sandbox, so only one of them is named.
            if output.denied.is_none() {
                output.text += "\n";
                output.text +=
                    &cx.prompts.render(template!("notes/sandboxed"), &[("limits", &shell.sandbox.limits_in_words())]);
            }
        }
        output.text.insert_str(0, &self.folder.correction);
        Ok(output)
    }
}
