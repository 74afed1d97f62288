//! Running commands, in a way that never hangs and leaves nothing behind.

mod capture;
mod decoder;
mod execute_command;
mod frames;
mod job;
mod jobs;
mod process;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use capture::Capture;
pub use execute_command::OwnCommand;
pub use jobs::{JobState, Jobs};
use process::{Process, State};
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{Output, Tool, ToolError};
use crate::config::Config;
use crate::i18n::{Message, message};
use crate::platform::Program;
use crate::policy::MAX_COMMAND_BYTES;
use crate::process::{Confinement, Sandbox};
use crate::protocol::{Client, CommandRun, Outcome};
use crate::snapshot::{JobSource, RunningJob};
use crate::text::Secrets;

const LIVE_INTERVAL: Duration = Duration::from_millis(50);
/// A process that is stuck in the kernel outlasts even a KILL.
const MAX_STOP_WAIT: Duration = Duration::from_millis(1500);

/// Nothing may wait for a person, or hold its output back.
const UNATTENDED: &[(&str, &str)] = &[
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("SYSTEMD_PAGER", "cat"),
    ("AWS_PAGER", ""),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    // Git then takes the message that it proposes, and gives up if that is empty.
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("PYTHONUNBUFFERED", "1"),
    ("NO_COLOR", "1"),
    ("TERM", "dumb"),
];

/// A downloaded repository's own settings could make `git status` run a program.
const GIT_ONLY_READS: &str = "'core.fsmonitor=false' 'safe.bareRepository=explicit'";

/// `execute_command` and `job`, in the order in which a request lists them.
pub fn tools(shell: &Arc<Shell>) -> Vec<Arc<dyn Tool>> {
    vec![Arc::new(execute_command::ExecuteCommand(shell.clone())), Arc::new(job::Job(shell.clone()))]
}

/// Starts one conversation's commands, and keeps those that go on as jobs.
pub struct Shell {
    config: Arc<Config>,
    secrets: Secrets,
    sandbox: Arc<Sandbox>,
    pub jobs: Jobs,
    /// Fires when the user sends the running commands to the background.
    backgrounding: Notify,
}

impl Shell {
    pub fn new(config: Arc<Config>, secrets: Secrets, sandbox: Arc<Sandbox>) -> Self {
        Self { config, secrets, sandbox, jobs: Jobs::default(), backgrounding: Notify::new() }
    }

    /// Sets the client that is told when a job starts or ends. Only the first call has an effect.
    pub fn report_to(&self, client: &Client) {
        self.jobs.client.get_or_init(|| client.clone());
    }

    /// Makes a job of each command that is being waited for.
    pub fn send_to_background(&self) {
        self.backgrounding.notify_waiters();
    }

    /// Runs a command that belongs to no turn, such as one that the user typed, so nothing records it. `live` gets
    /// the output as it comes.
    pub async fn run_outside_turn(
        &self,
        command: &str,
        confinement: Confinement,
        cancel: &CancellationToken,
        live: &(dyn Fn(&str) + Send + Sync),
    ) -> Result<Output, ToolError> {
        let root = self.config.root();
        let limits = &self.config.settings.limits;
        let process = self.start(command, root, confinement, false, limits.output_chars())?;
        Ok(self.follow(process, true, cancel, live).await)
    }

    /// Lets a snapshot see the jobs, whose writes are not those of the command that runs beside them.
    pub fn job_source(self: &Arc<Self>) -> JobSource {
        let shell = self.clone();
        Box::new(move || {
            let describe = |(id, job): (u32, Arc<Process>)| RunningJob {
                id,
                command: job.command.clone(),
                processes: (job.members)().iter().map(|member| member.pid).collect(),
            };
            shell.jobs.running().into_iter().map(describe).collect()
        })
    }

    /// Ends every job.
    pub async fn shutdown(&self) {
        futures_util::future::join_all(self.jobs.running().iter().map(|(_, process)| stop(process))).await;
    }

    fn start(
        &self,
        command: &str,
        folder: &Path,
        confinement: Confinement,
        isolated: bool,
        output_chars: usize,
    ) -> Result<Arc<Process>, ToolError> {
        check_length(command)?;
        let failed = |error| {
            ToolError::new(message!("Can't start bash in %{folder}: %{error}", folder = folder.display(), error))
        };
        let bash = Program {
            limits: self.sandbox.limits(command, confinement, isolated).map_err(failed)?,
            ..Program::bash(command, self.environment(folder, confinement), folder).map_err(failed)?
        };
        Process::start(bash, command, Capture::new(self.config.clone(), self.secrets.clone(), output_chars))
            .map_err(failed)
    }

    fn environment(&self, folder: &Path, confinement: Confinement) -> BTreeMap<OsString, OsString> {
        let mut environment = BTreeMap::from_iter(self.config.child_environment());
        environment.extend(UNATTENDED.iter().map(|(name, value)| (name.into(), value.into())));
        environment.insert("PWD".into(), folder.into());
        // With CDPATH, `cd src` could lead somewhere that the guards did not judge.
        environment.remove(OsStr::new("CDPATH"));
        if confinement == Confinement::Reading {
            let inherited = self.config.environment.get("GIT_CONFIG_PARAMETERS").unwrap_or_default();
            environment.insert("GIT_CONFIG_PARAMETERS".into(), format!("{inherited} {GIT_ONLY_READS}").trim().into());
        }
        environment
    }

    /// Shows the output until the shell exits. What it leaves running becomes a job, and if it `may_become_job`,
    /// so does the command itself when the user asks for that.
    async fn follow(
        &self,
        process: Arc<Process>,
        may_become_job: bool,
        cancel: &CancellationToken,
        live: &(dyn Fn(&str) + Send + Sync),
    ) -> Output {
        let stop_if_dropped = process.stop.clone().drop_guard();
        let show = || {
            let text = process.capture.lock().take_live();
            if !text.is_empty() {
                live(&text);
            }
        };
        let exit = async {
            while timeout(LIVE_INTERVAL, process.shell_exited()).await.is_err() {
                show();
            }
        };
        let finished = tokio::select! {
            finished = cancel.run_until_cancelled(exit) => finished.is_some(),
            () = self.backgrounding.notified(), if may_become_job => {
                stop_if_dropped.disarm();
                let output = process.capture.lock().read();
                let id = self.jobs.add(process.clone());
                let heading = message!("The user sent the command to the background, as job %{id}.", id);
                return output.headed(heading, Outcome::Ok);
            }
        };
        if !finished {
            stop(&process).await;
        }
        show();
        let state = process.state();
        let output = process.capture.lock().read();
        let command = process.command.clone();
        let (code, heading) = match state {
            State::Ended(code) if finished => (code, describe_exit(code)),
            State::Lingering(code, left) if finished => {
                stop_if_dropped.disarm();
                let id = self.jobs.add(process);
                let left = job::names(&left);
                (
                    code,
                    message!(
                        "Exit code %{code}. Still running in the background, as job %{id}: %{left}.",
                        code,
                        id,
                        left
                    ),
                )
            }
            _ => {
                return Output {
                    outcome: Outcome::Interrupted,
                    command: Some(CommandRun { command, exit_code: None }),
                    ..output
                };
            }
        };
        let outcome = if code == 0 { Outcome::Ok } else { Outcome::Error };
        Output { command: Some(CommandRun { command, exit_code: Some(code) }), ..output.headed(heading, outcome) }
    }
}

/// A crash prints nothing, so the signal that a shell's code stands for is named.
fn describe_exit(code: i32) -> Message {
    match code {
        134 => message!("Exit code 134 (SIGABRT)"),
        137 => message!("Exit code 137 (SIGKILL, perhaps for lack of memory)"),
        139 => message!("Exit code 139 (SIGSEGV)"),
        _ => message!("Exit code %{code}", code),
    }
}

/// The result of a command that succeeded, without the line that only says so.
pub fn without_exit_line(result: &str) -> String {
    let exit_line = describe_exit(0);
    let mut lines: Vec<_> = result.lines().collect();
    // What a hook adds may come before it.
    if let Some(at) = lines.iter().position(|line| *line == exit_line.english()) {
        lines.remove(at);
    }
    lines.join("\n").trim().into()
}

fn check_length(command: &str) -> Result<(), ToolError> {
    if command.len() > MAX_COMMAND_BYTES || command.contains('\0') {
        return Err(ToolError::new(message!(
            "A command has at most %{limit} bytes and no NUL. Put long text in a file with write_file.",
            limit = MAX_COMMAND_BYTES
        )));
    }
    Ok(())
}

async fn stop(process: &Process) {
    process.stop.cancel();
    if timeout(MAX_STOP_WAIT, process.ended()).await.is_err() {
        tracing::warn!("a killed command has not ended yet");
    }
}
