//! `job`, and the commands that go on in the background.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use tokio::time::{Instant, timeout};

use super::process::{Process, State};
use super::{LIVE_INTERVAL, Shell, headed, stop};
use crate::platform::Member;
use crate::policy::Access;
use crate::prompt::{Prompts, template};
use crate::protocol::{Outcome, ToolKind, ToolSpec};
use crate::text::one_line;
use crate::tools::{Call, CallContext, Output, Tool, ToolError, parse_arguments, spec_of};

const MAX_RUNNING_JOBS: usize = 16;
const MAX_REMEMBERED_JOBS: usize = 64;
/// How long a look at a silent job waits for news, so that polling does not burn requests.
const WAIT_FOR_NEWS: Duration = Duration::from_secs(2);
/// A new job gets this long to fail or to say that it is up.
const WAIT_AT_START: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Jobs(Mutex<BTreeMap<u32, Arc<Process>>>);

impl Jobs {
    pub fn add(&self, process: Arc<Process>) -> u32 {
        let mut jobs = self.0.lock();
        let id = jobs.keys().next_back().map_or(1, |last| last + 1);
        let oldest_ended = jobs.iter().find(|(_, job)| job.has_ended()).map(|(id, _)| *id);
        if let Some(oldest) = oldest_ended
            && jobs.len() >= MAX_REMEMBERED_JOBS
        {
            jobs.remove(&oldest);
        }
        jobs.insert(id, process);
        id
    }

    pub fn running(&self) -> Vec<(u32, Arc<Process>)> {
        self.0.lock().iter().filter(|(_, job)| !job.has_ended()).map(|(id, job)| (*id, job.clone())).collect()
    }

    pub fn check_room(&self) -> Result<(), ToolError> {
        if self.running().len() < MAX_RUNNING_JOBS {
            return Ok(());
        }
        Err(ToolError::new(format!(
            "At most {MAX_RUNNING_JOBS} jobs run at once. Stop one with job. {}",
            self.listing()
        )))
    }

    fn get(&self, id: u32) -> Result<Arc<Process>, ToolError> {
        let job = self.0.lock().get(&id).cloned();
        job.ok_or_else(|| ToolError::new(format!("There is no job {id}. {}", self.listing())))
    }

    fn listing(&self) -> String {
        let running: Vec<_> =
            self.running().iter().map(|(id, job)| format!("{id} ({})", one_line(&job.command, 60))).collect();
        if running.is_empty() { "No job is running.".into() } else { format!("Running: {}.", running.join(", ")) }
    }
}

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
    Output { waiting: false, ..report(id, &process) }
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

fn report(id: u32, process: &Process) -> Output {
    let state = process.state();
    let mut output = process.capture.lock().read();
    if output.text.is_empty() {
        output.text = "(No new output.)".into();
    }
    match state {
        State::Ended(_) if process.stop.is_cancelled() => headed(&format!("Job {id} is stopped."), Outcome::Ok, output),
        State::Ended(code) => {
            let outcome = if code == 0 { Outcome::Ok } else { Outcome::Error };
            headed(&format!("Job {id} has ended. Exit code {code}"), outcome, output)
        }
        _ => Output { waiting: true, ..headed(&format!("Job {id} is running."), Outcome::Ok, output) },
    }
}

#[derive(Deserialize, JsonSchema)]
struct Args {
    #[serde(deserialize_with = "job_number")]
    #[schemars(with = "u32")]
    id: u32,
    action: JobAction,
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

pub struct Job(pub Arc<Shell>);

struct JobCall {
    shell: Arc<Shell>,
    id: u32,
    action: JobAction,
}

impl Tool for Job {
    fn kind(&self) -> ToolKind {
        ToolKind::Job
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/job"), prompts)
    }

    fn prepare(&self, arguments: &str, _cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let Args { id, action } = parse_arguments(arguments)?;
        Ok(Box::new(JobCall { shell: self.0.clone(), id, action }))
    }
}

#[async_trait]
impl Call for JobCall {
    fn summary(&self) -> String {
        match self.action {
            JobAction::Output => format!("output of {}", self.id),
            JobAction::Stop => format!("stop {}", self.id),
        }
    }

    fn access(&self) -> Access {
        Access::Free
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        let process = self.shell.jobs.get(self.id)?;
        match self.action {
            JobAction::Output => wait_for_news(&process, WAIT_FOR_NEWS, cx).await,
            JobAction::Stop if cx.read_only => {
                return Err(ToolError::new("Your role may only read, so it can't stop a job."));
            }
            JobAction::Stop if process.has_ended() => {}
            JobAction::Stop => stop(&process).await,
        }
        Ok(report(self.id, &process))
    }
}
