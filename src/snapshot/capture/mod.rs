//! The snapshots before and after each writing call of a turn.

pub mod activity;
mod call;
mod crashed;
mod jobs;
mod mentions;
mod neighbours;
mod recorder;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crashed::Heartbeat;
pub use crashed::{crashed_calls, record_crashed_calls};
pub use jobs::{JobHistory, JobSource, RunningJob};
use parking_lot::Mutex;
use recorder::{PendingCall, Recorder};
use tokio::sync::OwnedMutexGuard;
use tokio::task::AbortHandle;
use tokio::time::{Instant, timeout};

use super::change::RelPath;
use super::history::TurnDiffs;

use super::error::{Result, SnapshotError};
use super::files::{self, Stat};
use super::scan::{IGNORE_FILE, Moment};
use super::store::{EDIT_LOCK_PATIENCE, Gap, Lock, TurnKey};
use super::{Shared, blocking, diffs};
use crate::i18n::{Message, message, tr};
use crate::protocol::{ApprovalMode, ChangedFile, Client, FileDiff, TaskId};

/// The first scan of a workspace lets the first request go ahead of it.
const FIRST_SCAN_DELAY: Duration = Duration::from_millis(15);
/// A later scan in advance is worth its cost only if the model takes its time.
const LATER_SCAN_DELAY: Duration = Duration::from_millis(300);
const SILENT_WAIT: Duration = Duration::from_millis(700);

const EDIT_LOCK_RETRY: Duration = Duration::from_millis(2);

/// While it lives, no other file tool and no undo writes in the workspace, in this process or another.
pub struct EditLock {
    _among_processes: Option<Lock>,
    _in_process: OwnedMutexGuard<()>,
}

/// What a call may change.
#[derive(Clone, Debug)]
pub enum Scope {
    /// One resolved path, ignored or not.
    File(PathBuf),
    /// With the text of the command, if the call is one.
    Workspace(String),
}

/// What one call changed.
#[derive(Default)]
pub struct CallChanges {
    /// Absolute.
    pub files: Vec<PathBuf>,
    /// The first few changes, unless the call was a file tool's, which shows its own.
    pub shown: TurnDiffs,
}

/// The snapshots of one running turn. Each writing call runs between `before` and `after`.
pub struct TurnSnapshot {
    recorder: Arc<Recorder>,
    warm_up: AbortHandle,
    captures: AtomicU64,
    /// Kept here, so that `finish` can close those whose caller was interrupted.
    open: Mutex<BTreeMap<u64, Captured>>,
}

/// The state before one call.
pub struct Capture(u64);

enum Captured {
    Saved {
        pending: Box<PendingCall>,
        _heartbeat: Heartbeat,
    },
    /// A file that could not be saved, as it was.
    Watched(PathBuf, Option<Stat>),
}

impl TurnSnapshot {
    pub(super) fn start(shared: Arc<Shared>, key: TurnKey, prompt: &str, jobs: JobSource, client: Client) -> Self {
        if let Some(gap) = shared.permanent_gap() {
            shared.tell_once(&gap, &client);
        }
        let recorder = Arc::new(Recorder::start(shared, key, prompt, jobs, client));
        let warm_up = tokio::spawn(warm_up(recorder.clone())).abort_handle();
        Self { recorder, warm_up, captures: 0.into(), open: Mutex::default() }
    }

    /// Waits for the lock on edits. A file tool takes it before its first snapshot and keeps it until after its second,
    /// so that all between is its own work.
    pub async fn lock_edits(&self) -> Result<EditLock> {
        let shared = &self.recorder.shared;
        let _in_process = shared.editing.clone().lock_owned().await;
        let deadline = Instant::now() + EDIT_LOCK_PATIENCE;
        loop {
            match shared.store.lock_edits(Duration::ZERO) {
                Err(SnapshotError::Busy) if Instant::now() < deadline => tokio::time::sleep(EDIT_LOCK_RETRY).await,
                Err(SnapshotError::Busy) => return Err(SnapshotError::Busy),
                // A store that can't be used stops no edit. The snapshot reports it.
                lock => return Ok(EditLock { _among_processes: lock.ok(), _in_process }),
            }
        }
    }

    /// Saves what the call may change. Calls of parallel tasks can overlap.
    pub async fn before(&self, scope: Scope) -> Capture {
        let opened = match (self.recorder.failure(), scope.clone()) {
            (Some(failure), _) => Err(Message::of(failure)),
            (None, Scope::File(file)) => {
                self.scan_before_new_rules(&file).await;
                let other_names = self.other_names(&file).await;
                self.run(move |recorder| recorder.open_edit(&file, other_names)).await.map_err(Message::of)
            }
            (None, Scope::Workspace(command)) => self.open_command(command).await.map_err(Message::of),
        };
        let captured = match (opened.map_err(|failure| self.recorder.add_gap(Gap::Failed(failure))), scope) {
            (Ok(mut pending), _) => {
                let files = pending.begin();
                Some(Captured::Saved { _heartbeat: Heartbeat::start(files), pending: pending.into() })
            }
            (Err(()), Scope::File(file)) => Some(Captured::Watched(file.clone(), Stat::of(&file).ok())),
            (Err(()), Scope::Workspace(_)) => None,
        };
        let id = self.captures.fetch_add(1, Ordering::Relaxed);
        self.open.lock().extend(captured.map(|captured| (id, captured)));
        Capture(id)
    }

    /// Why the turn's commands can't all be undone, if they can't.
    pub fn gap(&self) -> Option<Message> {
        self.recorder.gap()
    }

    /// Records what the call changed, as the work of `task`.
    pub async fn after(&self, capture: Capture, task: Option<&TaskId>) -> CallChanges {
        let captured = self.open.lock().remove(&capture.0);
        let task = task.cloned();
        match captured {
            Some(Captured::Saved { pending, _heartbeat }) => self
                .run(move |recorder| Ok(recorder.close(*pending, task)))
                .await
                .unwrap_or_else(|crash| self.failed(&crash)),
            Some(Captured::Watched(file, before)) if Stat::of(&file).ok() != before => {
                if let Some(path) = self.recorder.inside(&file) {
                    self.recorder.note_lost(path, task);
                }
                CallChanges { files: vec![file], ..CallChanges::default() }
            }
            _ => CallChanges::default(),
        }
    }

    /// What the calls of one task have changed so far.
    pub async fn task_diffs(&self, task: &TaskId) -> Vec<FileDiff> {
        let changes = self.recorder.changes(Some(task));
        self.run(move |recorder| Ok(diffs::of_files(&recorder.shared, &changes))).await.unwrap_or_default()
    }

    /// Closes the calls that are still open, ends the turn's record, and lists the files that the turn changed.
    pub async fn finish(&self) -> Vec<ChangedFile> {
        self.warm_up.abort();
        let unclosed: Vec<_> = self.open.lock().keys().copied().collect();
        for id in unclosed {
            self.after(Capture(id), None).await;
        }
        let changes = self.recorder.changes(None);
        let sum_up = move |recorder: &Recorder, changes: &[_]| {
            let Shared { store, scanner, .. } = &*recorder.shared;
            // A scan that is still running is not waited for, and the cache is no loss.
            if let Some(mut scanner) = scanner.try_lock() {
                let _ = scanner.save(store);
            }
            Ok(diffs::line_counts(&recorder.shared, changes))
        };
        let files = if changes.is_empty() && !self.recorder.has_scanned() {
            Vec::new()
        } else {
            self.run(move |recorder| sum_up(recorder, &changes)).await.unwrap_or_else(|crash| self.failed(&crash))
        };
        self.recorder.end();
        files
    }

    /// What is ignored is settled by the turn's first scan, so that must see the rules that the turn began with.
    async fn scan_before_new_rules(&self, file: &Path) {
        if file.ends_with(IGNORE_FILE)
            && self.recorder.shared.permanent_gap().is_none()
            && self.recorder.claim_first_scan()
        {
            self.warm_up.abort();
            let _ =
                timeout(self.patience(), with_progress(scan_ahead(self.recorder.clone()), &self.recorder.client)).await;
        }
    }

    /// Only an edit of a hard-linked file waits for the scan that finds its other names.
    async fn other_names(&self, file: &Path) -> Vec<RelPath> {
        let is_linked = file.symlink_metadata().is_ok_and(|metadata| files::has_other_names(file, &metadata));
        if !is_linked || self.recorder.shared.permanent_gap().is_some() || self.recorder.has_stopped_scanning() {
            return Vec::new();
        }
        let Some(path) = self.recorder.inside(file) else { return Vec::new() };
        self.warm_up.abort();
        let scan = self.run(move |recorder| recorder.other_names(&path));
        match timeout(self.patience(), with_progress(scan, &self.recorder.client)).await {
            Ok(Ok(names)) => names,
            _ => Vec::new(),
        }
    }

    /// Work that crashed has not found that nothing changed, so the turn gets a gap, which undo reports.
    fn failed<T: Default>(&self, crash: &SnapshotError) -> T {
        self.recorder.add_gap(Gap::Failed(Message::of(crash)));
        T::default()
    }

    fn patience(&self) -> Duration {
        self.recorder.shared.config.settings.snapshots.wait()
    }

    /// The scan must begin after this call, or it would take what the user has just saved for the command's work.
    async fn open_command(&self, command: String) -> Result<PendingCall> {
        self.warm_up.abort();
        if let Some(gap) = self.recorder.shared.permanent_gap() {
            self.recorder.add_gap(gap);
        }
        if !self.recorder.has_stopped_scanning() {
            let patience = self.patience();
            let scan = self.run({
                let command = command.clone();
                move |recorder| recorder.open_command(command, true)
            });
            let why = match timeout(patience, with_progress(scan, &self.recorder.client)).await {
                Ok(Err(error @ SnapshotError::TooManyFiles(_))) => Message::of(error),
                Ok(opened) => return opened,
                Err(_) => message!(
                    "Saving this folder took over %{limit} s (snapshots.waitSeconds).",
                    limit = patience.as_secs()
                ),
            };
            self.recorder.add_gap(Gap::Uncovered(why));
        }
        self.run(move |recorder| recorder.open_command(command, false)).await
    }

    async fn run<T: Send + 'static>(&self, work: impl FnOnce(&Recorder) -> Result<T> + Send + 'static) -> Result<T> {
        let recorder = self.recorder.clone();
        blocking(move || work(&recorder)).await
    }
}

/// Does the slow part of the next scan while the model thinks. What fails here fails again, in view, if it matters.
async fn warm_up(recorder: Arc<Recorder>) -> Result<()> {
    if recorder.failure().is_some() {
        return Ok(());
    }
    let shared = &recorder.shared;
    let loader = recorder.clone();
    let expects_commands = shared.permanent_gap().is_none() && shared.config.approval() != ApprovalMode::ReadOnly;
    let has_cache = blocking(move || {
        let _lock = loader.share()?;
        Ok(expects_commands && loader.shared.scanner.lock().load(&loader.shared.store))
    });
    let delay = if has_cache.await? { LATER_SCAN_DELAY } else { FIRST_SCAN_DELAY };
    if !expects_commands {
        return Ok(());
    }
    tokio::time::sleep(delay).await;
    scan_ahead(recorder).await
}

async fn scan_ahead(recorder: Arc<Recorder>) -> Result<()> {
    blocking(move || {
        let Shared { config, store, scanner, .. } = &*recorder.shared;
        let _lock = recorder.share()?;
        let mut scanner = scanner.lock();
        scanner.scan(config, store, Moment::Ahead)?;
        scanner.save(store)
    })
    .await
}

async fn with_progress<T>(work: impl Future<Output = T>, client: &Client) -> T {
    let mut work = std::pin::pin!(work);
    if let Ok(result) = timeout(SILENT_WAIT, &mut work).await {
        return result;
    }
    let _progress = client.progress(tr!("Saving the workspace, so that this can be undone…"));
    work.await
}
