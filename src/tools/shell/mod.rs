//! Running commands.

mod execute_command;

use std::process::Stdio;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{Output, Tool, ToolError};
use crate::config::Config;
use crate::protocol::Outcome;
use crate::text::decode;

pub fn tools() -> Vec<Arc<dyn Tool>> {
    vec![Arc::new(execute_command::ExecuteCommand)]
}

pub struct Shell {
    config: Arc<Config>,
}

pub struct Run<'a> {
    pub command: &'a str,
    pub sandboxed: bool,
    /// Ends the command, which then returns its output so far.
    pub cancel: &'a CancellationToken,
    /// Gets the output as it comes.
    pub live: &'a (dyn Fn(&str) + Send + Sync),
}

impl Shell {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config }
    }

    /// The outcome is `Ok` only for exit code 0.
    pub async fn run(&self, run: Run<'_>) -> Result<Output, ToolError> {
        let mut command = tokio::process::Command::new("bash");
        command.args(["-c", run.command]).current_dir(self.config.workspace.root()).stdin(Stdio::null());
        command.env_clear().envs(self.config.child_environment()).kill_on_drop(true);
        let Some(ended) = run.cancel.run_until_cancelled(command.output()).await else {
            return Ok(Output::with_outcome(Outcome::Interrupted, ""));
        };
        let ended = ended.map_err(|error| ToolError::new(format!("Can't start bash: {error}")))?;
        let text = format!("{}{}", decode(&ended.stdout), decode(&ended.stderr));
        (run.live)(&text);
        let outcome = if ended.status.success() { Outcome::Ok } else { Outcome::Error };
        Ok(Output::with_outcome(outcome, format!("Exit code {}\n{text}", ended.status.code().unwrap_or(-1))))
    }

    /// Ends every job.
    pub async fn shutdown(&self) {}
}
