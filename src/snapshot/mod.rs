//! What each turn changed on disk, and taking it back.
//!
//! `capture` looks before and after each writing call, at one file or, through `scan`, at all of them,
//! and records the difference in the `store`. `restore` reverses recorded changes over whatever has
//! happened since. No tree is ever checked out, so a path that no call changed is never written.

mod capture;
mod change;
mod diffs;
mod disk;
mod error;
mod files;
mod git;
mod history;
mod prune;
mod restore;
mod review;
mod scan;
mod store;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use capture::JobHistory;
pub use capture::{CallChanges, Capture, JobSource, RunningJob, Scope, TurnSnapshot};
pub use change::{RelPath, UnsavedReason};
use disk::Disk;
use error::Result;
pub use error::SnapshotError;
pub use git::GitTrace;
use jiff::Timestamp;
use parking_lot::Mutex;
pub use prune::Depth;
pub use restore::{Force, Outcome, RestoreAction, RestoredFile, Selection};
use scan::Scanner;
use store::{Blobs, Store, TurnKey};
pub use store::{Extent, Gap, Parts, Turn, Undo};

use crate::config::Config;
use crate::i18n::message;
use crate::platform::RealPath;
use crate::protocol::{Client, Level, SessionId};
use crate::text::{Secrets, head};
use crate::workspace::Workspace;

/// How much of a prompt is kept, to be put back in the composer.
const PROMPT_CHARS: usize = 100_000;

/// One workspace's snapshots. All but `begin_turn` and `run` may block.
#[derive(Clone)]
pub struct Snapshots(Arc<Shared>);

struct Shared {
    config: Arc<Config>,
    workspace: Workspace,
    secrets: Secrets,
    store: Store,
    scanner: Mutex<Scanner>,
    /// One for each added folder. They are locked after `scanner`.
    added_scanners: Mutex<HashMap<PathBuf, Scanner>>,
    /// The gaps that the user has been told of.
    told: Mutex<Vec<Gap>>,
    job_history: Mutex<JobHistory>,
    /// This process's edits queue here, so that only one at a time has files open and asks for the store's lock.
    editing: Arc<tokio::sync::Mutex<()>>,
}

impl Snapshots {
    pub fn new(config: Arc<Config>, workspace: Workspace, secrets: Secrets) -> Self {
        let store = Store::new(config.data_folder("snapshots"));
        Self(Arc::new(Shared {
            config,
            workspace,
            secrets,
            store,
            scanner: Mutex::default(),
            added_scanners: Mutex::default(),
            told: Mutex::default(),
            job_history: Mutex::default(),
            editing: Arc::default(),
        }))
    }

    /// Where the workspace was before it was renamed, if turns are recorded under that path.
    pub fn former_path(&self) -> Option<PathBuf> {
        self.0.store.former_path(self.0.config.root())
    }

    /// The nearest folder above the workspace that has turns.
    pub fn outer_folder(&self) -> Option<PathBuf> {
        self.0.store.outer_folder(self.0.config.root())
    }

    /// Returns at once; slow work goes on while the model thinks. Trouble is shown through `client`.
    pub fn begin_turn(
        &self,
        session_id: &SessionId,
        turn: u32,
        prompt: &str,
        jobs: JobSource,
        client: Client,
    ) -> TurnSnapshot {
        let key = TurnKey { started: Timestamp::now(), number: turn, session: session_id.clone() };
        TurnSnapshot::start(self.0.clone(), key, head(prompt, PROMPT_CHARS), jobs, client)
    }

    /// Runs `work` off the async threads. It goes on to its end if the future is dropped.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce(&Self) -> Result<T> + Send + 'static) -> Result<T> {
        let snapshots = self.clone();
        blocking(move || work(&snapshots)).await
    }
}

impl Shared {
    fn disk(&self) -> Disk<'_> {
        Disk::new(&self.config, &self.store)
    }

    fn blobs(&self) -> Blobs<'_> {
        self.disk().blobs
    }

    /// Why this workspace is never scanned, if it is no project but a folder that holds everything.
    fn permanent_gap(&self) -> Option<Gap> {
        let root = self.config.root();
        let user_home = self.config.environment.user_home().and_then(|home| home.real_path().ok());
        let what = match root {
            _ if root.parent().is_none() => message!("the root folder"),
            _ if user_home.as_deref() == Some(root) => message!("your home folder"),
            _ if root == self.config.home => message!("PaiCLI's own folder"),
            _ => return None,
        };
        Some(Gap::Uncovered(message!("The workspace is %{what}.", what)))
    }

    fn tell_once(&self, gap: &Gap, client: &Client) {
        let mut told = self.told.lock();
        if !told.contains(gap) {
            told.push(gap.clone());
            client.notice(Level::Warning, gap);
        }
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| SnapshotError::Stopped(error.to_string()))?
}
