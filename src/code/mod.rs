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
mod query;
mod rank;
pub mod syntax;
mod walk;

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
use crate::policy::Policy;
use crate::protocol::Client;

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error("The question has no words. Say what the code does, or name a symbol.")]
    NoWords,
    #[error(
        "This workspace is too large to index: the limits are {MAX_FILES} files and {MAX_GIB} GiB. \
         Work in one project's folder, or list what to leave out in .ignore."
    )]
    TooLarge,
    #[error("The index could not be read back. Delete the folder \"index\" in PAICLI_HOME, and search again.")]
    Damaged,
    #[error("The search was stopped. The next one goes on from what was indexed.")]
    Cancelled,
}

impl From<Damaged> for SearchError {
    fn from(_: Damaged) -> Self {
        Self::Damaged
    }
}

#[derive(Debug)]
pub struct Hit {
    /// Relative to the workspace.
    pub path: String,
    pub place: Place,
    pub score: f32,
}

pub struct Search {
    pub question: String,
    pub top: usize,
    /// Told of the progress of indexing.
    pub client: Client,
    pub cancel: CancellationToken,
}

pub struct CodeIndex {
    config: Arc<Config>,
    /// Searches take turns, so that those of one reply don't each build the index.
    turn: Mutex<()>,
}

impl CodeIndex {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config, turn: Mutex::default() }
    }

    /// Blocking. The best hit is first.
    pub fn search(&self, search: &Search, policy: &Policy) -> Result<Vec<Hit>, SearchError> {
        index::words(&search.question).next().ok_or(SearchError::NoWords)?;
        let walk = Walk { config: &self.config, policy, cancel: &search.cancel };
        let attempt =
            |reuse| Ok(rank::rank(&Index::fresh(walk, &search.client, reuse)?, &search.question, search.top)?);
        let _turn = self.turn.lock();
        match attempt(true) {
            Err(SearchError::Damaged) => attempt(false),
            result => result,
        }
    }
}
