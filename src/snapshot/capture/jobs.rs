//! Telling a command's changes from those that background jobs made while it ran.
//!
//! The system does not say who wrote a file, so this goes by evidence: whether a job did anything at all, which files
//! it has open, which files changed while no call ran, and which ones each side speaks of. A file that may be a job's
//! is left and listed, so a wrong guess that way loses nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::activity;
use super::mentions::{Mention, Mentions};
use crate::platform::{self, ProcessId, WorkCounts};
use crate::snapshot::change::{Change, RelPath, UnsavedReason};
use crate::snapshot::scan::{self, Cache};
use crate::snapshot::store::Store;

const MAX_REMEMBERED_PATHS: usize = 10_000;

/// A command that goes on in the background.
pub struct RunningJob {
    pub id: u32,
    pub command: String,
    pub processes: Vec<ProcessId>,
}

/// Lists a conversation's jobs. It may block.
pub type JobSource = Box<dyn Fn() -> Vec<RunningJob> + Send + Sync>;

/// The jobs at one moment, by id.
pub struct JobSample(BTreeMap<u32, JobState>);

struct JobState {
    command: String,
    /// `None` where the system does not tell.
    counts: BTreeMap<ProcessId, Option<WorkCounts>>,
    open_files: Vec<PathBuf>,
}

impl JobSample {
    /// Reads the counters and open files of each running job. It may block.
    pub fn take(source: &JobSource) -> Self {
        let state = |job: RunningJob| JobState {
            counts: job.processes.iter().map(|pid| (*pid, platform::work_counts(*pid))).collect(),
            open_files: job.processes.iter().flat_map(|pid| platform::files_open_for_writing(*pid)).collect(),
            command: job.command,
        };
        Self(source().into_iter().filter(|job| !job.processes.is_empty()).map(|job| (job.id, state(job))).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl JobState {
    fn file_bytes(&self) -> u64 {
        self.counts.values().flatten().map(|counts| counts.file_bytes).sum()
    }
}

/// What has changed between commands while jobs ran.
#[derive(Default)]
pub struct JobHistory {
    /// The last command's second scan, and the length of the activity file then.
    last: Option<(Arc<Cache>, u64)>,
    paths: BTreeSet<RelPath>,
}

impl JobHistory {
    /// Takes in the first scan of a command beside which `jobs` run.
    pub fn command_begins(&mut self, store: &Store, jobs: &JobSample, now: &Cache) {
        if jobs.is_empty() {
            *self = Self::default();
        } else if let Some((last, position)) = self.last.take() {
            let by_calls = activity::since(store, position).unwrap_or_default();
            let paths = scan::changes(&last.tree, &now.tree).into_iter().map(|change| change.path);
            let room = MAX_REMEMBERED_PATHS.saturating_sub(self.paths.len());
            self.paths.extend(paths.filter(|path| !by_calls.contains_key(path)).take(room));
        }
    }

    /// Keeps a command's second scan if jobs still run, to compare the next command's first scan with.
    pub fn command_ends(&mut self, store: &Store, jobs: &JobSample, now: &Arc<Cache>) {
        self.last = (!jobs.is_empty()).then(|| (now.clone(), activity::position(store)));
    }
}

/// What is known of the jobs that ran beside one command.
#[derive(Default)]
pub struct JobEvidence {
    /// The command started a job.
    has_new_job: bool,
    /// An older job did something.
    is_active: bool,
    /// An older job wrote to some file, or ended and may have.
    has_written: bool,
    open_files: BTreeSet<PathBuf>,
    by_jobs: Mentions,
    by_command: Mentions,
    changed_between: BTreeSet<RelPath>,
    /// The same without their digits, for files such as `frame-17.png`.
    shapes_between: BTreeSet<String>,
}

impl JobEvidence {
    /// Compares the jobs before and after `command`, and reads which files each side names.
    pub fn gather(root: &Path, command: &str, before: &JobSample, after: &JobSample, history: &JobHistory) -> Self {
        let mut evidence = Self::default();
        if before.is_empty() && after.is_empty() {
            return evidence;
        }
        evidence.by_command.add_command(command, root);
        let ends_jobs = ["kill", "pkill", "killall"].iter().any(|word| evidence.by_command.has_word(word));
        for (id, old) in &before.0 {
            let new = after.0.get(id);
            if new.is_some_and(|new| new.counts == old.counts && new.counts.values().all(Option::is_some)) {
                continue;
            }
            evidence.is_active = true;
            evidence.has_written |= new.map_or(!ends_jobs, |new| new.file_bytes() > old.file_bytes());
            evidence.by_jobs.add_command(&old.command, root);
            evidence.open_files.extend(new.into_iter().chain([old]).flat_map(|job| job.open_files.iter().cloned()));
        }
        for (_, job) in after.0.iter().filter(|(id, _)| !before.0.contains_key(id)) {
            evidence.has_new_job = true;
            evidence.open_files.extend(job.open_files.iter().cloned());
        }
        evidence.changed_between = history.paths.clone();
        evidence.shapes_between = history.paths.iter().map(shape_of).collect();
        evidence
    }

    /// Turns the changes that may be a job's into ones that are only listed.
    pub fn set_apart(&self, root: &Path, changes: &mut [Change]) {
        if !self.is_active && !self.has_new_job {
            return;
        }
        let is_jobs =
            |change: &Change| self.open_files.contains(&change.path.under(root)) || self.points_to(&change.path);
        let is_unclaimed = |change: &Change| self.by_command.of(&change.path) == Mention::None;
        let is_explained = !self.open_files.is_empty()
            || changes.iter().any(|change| is_jobs(change) || (change.why_unsaved().is_some() && is_unclaimed(change)));
        for change in changes {
            if change.why_unsaved().is_some() || change.before.is_folder() || change.after.is_folder() {
                continue;
            }
            if is_jobs(change) || (self.has_written && !is_explained && is_unclaimed(change)) {
                *change = Change::unsaved(change.path.clone(), UnsavedReason::Job);
            } else {
                change.beside_job = self.has_new_job || (self.has_written && is_unclaimed(change));
            }
        }
    }

    fn points_to(&self, path: &RelPath) -> bool {
        if !self.is_active {
            return false;
        }
        let by_jobs = self.by_jobs.of(path);
        let by_command = self.by_command.of(path);
        if self.by_jobs.redirects_to(path) {
            return true;
        }
        if by_command == Mention::Named {
            // The user's own saves are among the changes between commands.
            return self.changed_between.contains(path) && (self.has_written || by_jobs > Mention::None);
        }
        self.shapes_between.contains(&shape_of(path))
            || by_jobs == Mention::Named
            || (by_jobs > by_command && self.has_written)
    }
}

fn shape_of(path: &RelPath) -> String {
    path.to_string().replace(|c: char| c.is_ascii_digit(), "")
}
