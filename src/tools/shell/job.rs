//! `job`: reading, waiting for and stopping a command in the background.
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use tokio::time::{Instant, timeout};

use super::process::{Process, State};
use super::{Jobs, LIVE_INTERVAL, Shell, stop};
use crate::i18n::{Message, message};
use crate::platform::Member;
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{Outcome, ToolKind, ToolSpec};
use crate::text::one_line;
use crate::tools::{Call, CallContext, Output, TimeLimit, Tool, ToolError, parse_arguments, spec_of};

const MAX_WAIT_SECONDS: f64 = 3600.0;
/// How long a look at a silent job waits for news, so that polling does not burn requests.
const WAIT_FOR_NEWS: Duration = Duration::from_secs(2);
/// A new job gets this long to fail or to say that it is up.
const WAIT_AT_START: Duration = Duration::from_millis(500);

/// The processes' names and ids, on one line of limited length.
pub fn names(members: &[Member]) -> String {
    let names: Vec<_> = members.iter().map(|member| format!("{} (pid {})", member.name, member.pid)).collect();
    one_line(&names.join(", "), 200)
}

/// Makes `process` a job, and reports how it has started.
pub async fn begin(jobs: &Jobs, process: Arc<Process>, cx: &CallContext) -> Output {
    let id = jobs.add(process.clone());
    wait_for_news(&process, WAIT_AT_START, cx).await;
    if cx.cancel.is_cancelled() {
        stop(&process).await;
    }
    Output { waiting: false, ..report(jobs, id, &process) }
}

async fn wait_for_news(process: &Process, longest: Duration, cx: &CallContext) {
    let deadline = Instant::now() + longest;
    // Even with news it waits once, since more lines or the exit often follow at once.
    while timeout(LIVE_INTERVAL, process.ended()).await.is_err() {
        if process.capture.lock().has_unread() || cx.cancel.is_cancelled() || Instant::now() >= deadline {
            return;
        }
    }
}

fn report(jobs: &Jobs, id: u32, process: &Process) -> Output {
    let state = process.state();
    if let State::Ended(_) = state {
        jobs.mark_told(id);
    }
    let mut output = process.capture.lock().read();
    if output.text.is_empty() {
        output = output.headed(message!("(No new output.)"), Outcome::Ok);
    }
    match state {
        State::Ended(_) if process.stop.is_cancelled() => {
            output.headed(message!("Job %{id} is stopped.", id), Outcome::Ok)
        }
        State::Ended(code) => {
            let outcome = if code == 0 { Outcome::Ok } else { Outcome::Error };
            output.headed(message!("Job %{id} has ended. Exit code %{code}", id, code), outcome)
        }
        _ => Output { waiting: true, ..output.headed(message!("Job %{id} is running.", id), Outcome::Ok) },
    }
}

#[derive(Deserialize, JsonSchema)]
struct Args {
    #[serde(deserialize_with = "job_number")]
    #[schemars(with = "u32")]
    id: u32,
    action: Option<JobAction>,
    /// Seconds to wait for its end
    wait: Option<f64>,
}

/// Models also write `"job 1"` and `"#1"`.
fn job_number<'de, D: Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
    let written = serde_json::Value::deserialize(from)?.to_string();
    written
        .trim_matches(|c: char| !c.is_ascii_digit())
        .parse()
        .map_err(|_| serde::de::Error::custom("not a job's number"))
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum JobAction {
    Output,
    Stop,
}

/// The tool that reads a job's new output, waits for its end, or stops it.
pub struct Job(pub Arc<Shell>);

struct JobCall {
    shell: Arc<Shell>,
    id: u32,
    action: JobAction,
    wait: Option<Duration>,
}

impl Tool for Job {
    fn kind(&self) -> ToolKind {
        ToolKind::Job
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/job"), prompts)
    }

    fn prepare(&self, arguments: &str, _cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let Args { id, action, wait } = parse_arguments(arguments)?;
        let wait =
            wait.filter(|seconds| *seconds > 0.0).map(|seconds| Duration::from_secs_f64(seconds.min(MAX_WAIT_SECONDS)));
        Ok(Box::new(JobCall { shell: self.0.clone(), id, action: action.unwrap_or(JobAction::Output), wait }))
    }
}

#[async_trait]
impl Call for JobCall {
    fn summary(&self) -> Message {
        match self.action {
            JobAction::Output => message!("output of %{id}", id = self.id),
            JobAction::Stop => message!("stop %{number}", number = self.id),
        }
    }

    fn access(&self) -> Access {
        Access::Free
    }

    fn time_limit(&self) -> TimeLimit {
        if self.wait.is_some() { TimeLimit::None } else { TimeLimit::Batch }
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let process = self.shell.jobs.get(self.id)?;
        match self.action {
            JobAction::Output => match self.wait {
                Some(wait) => {
                    cx.cancel.run_until_cancelled(timeout(wait, process.ended())).await;
                }
                None => wait_for_news(&process, WAIT_FOR_NEWS, cx).await,
            },
            JobAction::Stop if cx.read_only => {
                return Err(ToolError::new(message!("Your role may only read, so it can't stop a job.")));
            }
            JobAction::Stop if process.has_ended() => {}
            JobAction::Stop => stop(&process).await,
        }
        Ok(report(&self.shell.jobs, self.id, &process))
    }
}
