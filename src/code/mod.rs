//! Understanding source code: search, outlines and syntax.

#[cfg(feature = "bench")]
pub mod bench;
pub mod checks;
mod chunks;
mod definitions;
mod glossary;
pub mod grep;
mod index;
mod language;
mod outline;
mod paths;
mod patterns;
mod query;
mod rank;
pub mod syntax;
mod vue;
mod walk;

use std::fmt;
use std::sync::Arc;

pub use chunks::Place;
pub use index::searchable_text;
use index::{Damaged, Index, MAX_FILES, MAX_GIB};
pub use outline::outline;
use parking_lot::Mutex;
pub use paths::is_test_path;
use tokio_util::sync::CancellationToken;
pub use walk::Walk;

use crate::config::Config;
use crate::i18n::message;
use crate::policy::Policy;
use crate::protocol::Client;
use crate::workspace::Workspace;

/// Why a search of the code index gave no result.
#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    NoWords,
    TooLarge,
    Damaged,
    Cancelled,
}

impl fmt::Display for SearchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::NoWords => message!("The question has no words. Say what the code does, or name a symbol."),
            Self::TooLarge => message!(
                "This workspace is too large to index: the limits are %{files} files and %{size} GiB. \
         Work in one project's folder, or list what to leave out in .ignore.",
                files = MAX_FILES,
                size = MAX_GIB
            ),
            Self::Damaged => message!(
                "The index could not be read back. Delete the folder \"index\" in PAICLI_HOME, and search again."
            ),
            Self::Cancelled => message!("The search was stopped. The next one goes on from what was indexed."),
        };
        message.fmt(f)
    }
}

impl From<Damaged> for SearchError {
    fn from(_: Damaged) -> Self {
        Self::Damaged
    }
}

/// One chunk that a search found, with its score.
#[derive(Debug)]
pub struct Hit {
    /// As tools show it: relative to the workspace, or absolute in an added folder outside the repository.
    pub path: String,
    pub place: Place,
    pub score: f32,
}

/// The result of a search of the code index.
pub struct Found {
    /// The best is first.
    pub hits: Vec<Hit>,
    /// The folders that were too large to index beside the workspace, as tools show them.
    pub left_out: Vec<String>,
}

/// A question for the code index. `top` is the most hits that it returns.
pub struct Search {
    pub question: String,
    pub top: usize,
    /// Told of the progress of indexing.
    pub client: Client,
    pub cancel: CancellationToken,
}

/// The search index of one workspace. It is kept on disk, and brought up to date by each search.
pub struct CodeIndex {
    config: Arc<Config>,
    workspace: Workspace,
    /// Searches take turns, so that those of one reply don't each build the index.
    turn: Mutex<()>,
}

impl CodeIndex {
    pub fn new(config: Arc<Config>, workspace: Workspace) -> Self {
        Self { config, workspace, turn: Mutex::default() }
    }

    /// Searches the workspace, the repository around it and the added folders. Blocking.
    pub fn search(&self, search: &Search, policy: &Policy) -> Result<Found, SearchError> {
        index::words(&search.question).next().ok_or(SearchError::NoWords)?;
        let walk = Walk { config: &self.config, workspace: &self.workspace, policy, cancel: &search.cancel };
        let _turn = self.turn.lock();
        let index::Scan { files, left_out } = index::scan(walk)?;
        let attempt =
            |reuse| Ok(rank::rank(&Index::fresh(walk, &files, &search.client, reuse)?, &search.question, search.top)?);
        let hits = match attempt(true) {
            Err(SearchError::Damaged) => attempt(false)?,
            result => result?,
        };
        Ok(Found { hits, left_out })
    }
}
