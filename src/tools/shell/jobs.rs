//! The commands that go on in the background.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::process::{Process, State};
use crate::i18n::{Message, message};
use crate::protocol::{Client, EventKind, Level};
use crate::text::one_line;
use crate::tools::ToolError;

const MAX_RUNNING_JOBS: usize = 16;
const MAX_REMEMBERED_JOBS: usize = 64;
const LAST_LINES: usize = 15;

/// One front end's jobs, by their numbers.
#[derive(Clone, Default)]
pub struct Jobs {
    entries: Arc<Mutex<BTreeMap<u32, JobEntry>>>,
    /// It is told when a job starts or ends.
    pub(super) client: Arc<OnceLock<Client>>,
}

struct JobEntry {
    process: Arc<Process>,
    /// The model knows that it has ended.
    is_told: bool,
}

/// A job's state and latest output at one moment.
pub struct JobStatus {
    pub id: u32,
    pub command: String,
    pub state: JobState,
    pub last_lines: String,
}

/// Whether a job still runs, was stopped by us, or ended by itself with an exit code.
#[derive(Clone, Copy, PartialEq)]
pub enum JobState {
    Running,
    Stopped,
    Ended(i32),
}

impl JobStatus {
    fn of(id: u32, process: &Process) -> Self {
        let state = match process.state() {
            State::Ended(_) if process.stop.is_cancelled() => JobState::Stopped,
            State::Ended(code) => JobState::Ended(code),
            State::Running | State::Lingering(..) => JobState::Running,
        };
        Self { id, command: process.command.clone(), state, last_lines: process.capture.lock().last_lines(LAST_LINES) }
    }

    /// One sentence on the job's state.
    pub fn headline(&self) -> Message {
        let id = self.id;
        let command = one_line(&self.command, 60);
        match self.state {
            JobState::Running => message!("Job %{id} (%{command}) is running.", id, command),
            JobState::Stopped => message!("Job %{id} (%{command}) was stopped.", id, command),
            JobState::Ended(code) => {
                message!("Job %{id} (%{command}) has ended with exit code %{code}.", id, command, code)
            }
        }
    }
}

impl Jobs {
    pub(super) fn add(&self, process: Arc<Process>) -> u32 {
        let mut entries = self.entries.lock();
        let id = entries.keys().next_back().map_or(1, |last| last + 1);
        if entries.len() >= MAX_REMEMBERED_JOBS
            && let Some((&oldest, _)) = entries.iter().find(|(_, job)| job.process.has_ended())
        {
            entries.remove(&oldest);
        }
        entries.insert(id, JobEntry { process: process.clone(), is_told: false });
        drop(entries);
        tokio::spawn(self.clone().announce(id, process));
        id
    }

    async fn announce(self, id: u32, process: Arc<Process>) {
        let Some(client) = self.client.get() else { return };
        client.emit(EventKind::Jobs { running: self.running().len() });
        process.ended().await;
        client.emit(EventKind::Jobs { running: self.running().len() });
        let job = JobStatus::of(id, &process);
        if let JobState::Ended(code) = job.state {
            client.notice(if code == 0 { Level::Info } else { Level::Warning }, job.headline());
        }
    }

    pub(super) fn running(&self) -> Vec<(u32, Arc<Process>)> {
        let entries = self.entries.lock();
        entries.iter().filter(|(_, job)| !job.process.has_ended()).map(|(id, job)| (*id, job.process.clone())).collect()
    }

    /// Every job that is remembered, running or not, the oldest first.
    pub fn all(&self) -> Vec<JobStatus> {
        self.entries.lock().iter().map(|(id, job)| JobStatus::of(*id, &job.process)).collect()
    }

    /// The jobs that have ended without the model's knowing. Each is given once.
    pub fn take_news(&self) -> Vec<JobStatus> {
        let mut news = Vec::new();
        for (id, job) in self.entries.lock().iter_mut().filter(|(_, job)| !job.is_told && job.process.has_ended()) {
            job.is_told = true;
            news.push(JobStatus::of(*id, &job.process));
        }
        news
    }

    pub(super) fn mark_told(&self, id: u32) {
        if let Some(job) = self.entries.lock().get_mut(&id) {
            job.is_told = true;
        }
    }

    /// Stops a job for the user, and returns its status afterwards.
    pub async fn stop(&self, id: u32) -> Result<JobStatus, ToolError> {
        let process = self.get(id)?;
        if !process.has_ended() {
            super::stop(&process).await;
        }
        Ok(JobStatus::of(id, &process))
    }

    /// The status of one job. If there is no such job, the error lists those that run.
    pub fn status(&self, id: u32) -> Result<JobStatus, ToolError> {
        Ok(JobStatus::of(id, &*self.get(id)?))
    }

    pub(super) fn check_room(&self) -> Result<(), ToolError> {
        if self.running().len() < MAX_RUNNING_JOBS {
            return Ok(());
        }
        Err(ToolError::new(message!(
            "At most %{limit} jobs run at once. Stop one with job. %{listing}",
            limit = MAX_RUNNING_JOBS,
            listing = self.listing()
        )))
    }

    pub(super) fn get(&self, id: u32) -> Result<Arc<Process>, ToolError> {
        let process = self.entries.lock().get(&id).map(|job| job.process.clone());
        process
            .ok_or_else(|| ToolError::new(message!("There is no job %{id}. %{listing}", id, listing = self.listing())))
    }

    fn listing(&self) -> Message {
        let running: Vec<_> =
            self.running().iter().map(|(id, job)| format!("{id} ({})", one_line(&job.command, 60))).collect();
        if running.is_empty() {
            message!("No job is running.")
        } else {
            message!("Running: %{running}.", running = running.join(", "))
        }
    }
}
