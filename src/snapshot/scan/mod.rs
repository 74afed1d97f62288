//! Snapshots of the whole workspace, for calls that may change anything in it.

mod cache;
mod compare;
mod filters;
mod project;
mod rules;
mod tree;
mod walk;

use std::path::PathBuf;
use std::sync::Arc;

pub use cache::Cache;
pub use compare::changes;
use rayon::{ThreadPool, ThreadPoolBuilder};
use rules::Compiled;
pub use rules::IGNORE_FILE;
use walk::{RescanOptions, Walk};

use super::error::{Result, SnapshotError};
use super::files::Stat;
use super::git::GitFolder;
use super::store::Store;
use crate::config::Config;

/// More threads than this only queue for the same locks in the kernel.
const MAX_THREADS: usize = 8;
/// A walk goes as deep into the stack as the tree does.
const STACK_BYTES: usize = 16 << 20;

/// Where in a turn a scan is taken.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    /// As at a turn's start, but only to make the next scan quick. The process may end in the middle of it.
    Ahead,
    TurnStart,
    /// What was saved earlier in the turn stays saved, whatever has happened to the ignore rules.
    MidTurn,
}

/// Scans one folder again and again, each time from its last tree. The caller holds the store's shared lock for each of
/// its methods.
#[derive(Default)]
pub struct Scanner {
    /// The added folder that it scans, or `None` for the workspace.
    added: Option<PathBuf>,
    cache: Option<Arc<Cache>>,
    is_saved: bool,
    compiled: Compiled,
    threads: Option<ThreadPool>,
    /// The limit that an earlier scan ran into.
    too_many_files: Option<usize>,
}

impl Scanner {
    /// Starts from a stored tree, and not from the latest.
    pub fn starting_from(cache: Arc<Cache>, added: Option<PathBuf>) -> Self {
        Self { added, cache: Some(cache), ..Self::default() }
    }

    /// A scanner for a folder that the user added, and not for the workspace.
    pub fn of_added(folder: PathBuf) -> Self {
        Self { added: Some(folder), ..Self::default() }
    }

    /// Loads the latest stored scan, unless it holds a valid one. Returns whether there is an earlier scan to start
    /// from.
    pub fn load(&mut self, store: &Store) -> bool {
        if !self.cache.as_ref().is_some_and(|cache| cache.is_valid(store)) {
            self.cache = Cache::latest(store, self.added.as_deref()).map(Arc::new);
            self.is_saved = true;
        }
        self.cache.is_some()
    }

    /// Walks the folder, saves the files that have changed, and returns the new tree. It blocks.
    pub fn scan(&mut self, config: &Config, store: &Store, moment: Moment) -> Result<Arc<Cache>> {
        if let Some(limit) = self.too_many_files {
            return Err(SnapshotError::TooManyFiles(limit));
        }
        self.load(store);
        let added = self.added.as_deref();
        let root = added.unwrap_or(config.root());
        let repository = GitFolder::find(root);
        let last_index = self.cache.as_ref().and_then(|cache| cache.index);
        let index = match moment {
            Moment::Ahead | Moment::TurnStart => repository.as_ref().and_then(|git| Stat::of(&git.index_file()).ok()),
            Moment::MidTurn => last_index,
        };
        let options = RescanOptions {
            keeps_saved: moment == Moment::MidTurn,
            index_changed: index != last_index,
            is_ahead: moment == Moment::Ahead,
        };
        let threads = match self.threads.take() {
            Some(threads) => threads,
            None => start_threads()?,
        };
        let walk = Walk::new(config, store, &self.compiled, repository.as_ref(), options);
        let old = self.cache.clone();
        let walked = self.threads.insert(threads).install(|| walk.run(root, old.as_ref().map(|cache| &cache.tree)));
        if let Err(SnapshotError::TooManyFiles(limit)) = walked {
            self.too_many_files = Some(limit);
        }
        let tree = walked?;
        let cache = match old {
            Some(old) if old.tree.is_same(&tree) && index == last_index => return Ok(old),
            Some(old) => {
                self.is_saved = false;
                old.updated(store, added, tree, index)?
            }
            None => Cache::create(store, added, tree, index)?,
        };
        Ok(self.cache.insert(Arc::new(cache)).clone())
    }

    /// Lets the next process start from the last scan.
    pub fn save(&mut self, store: &Store) -> Result<()> {
        match &self.cache {
            Some(cache) if !std::mem::replace(&mut self.is_saved, true) && cache.is_valid(store) => {
                cache.save_as_latest(store, self.added.as_deref())
            }
            _ => Ok(()),
        }
    }
}

/// A pool of its own, so that a scan never queues behind other work.
fn start_threads() -> Result<ThreadPool> {
    let count = std::thread::available_parallelism().map_or(2, |cores| cores.get().min(MAX_THREADS));
    let builder = ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES);
    builder
        .thread_name(|at| format!("snapshot-{at}"))
        .build()
        .map_err(|error| SnapshotError::Stopped(error.to_string()))
}
