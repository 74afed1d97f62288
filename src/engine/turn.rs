//! What lives as long as a turn.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::config::ConfigError;
use crate::i18n::Message;
use crate::ledger::{Body, LedgerError};
use crate::provider::ProviderError;
use crate::snapshot::TurnSnapshot;
use crate::tools::TurnState;
use crate::tools::pipeline::BackgroundHooks;

/// Why a turn failed.
#[derive(Debug, thiserror::Error)]
pub enum TurnError {
    Provider(#[from] ProviderError),
    Ledger(#[from] LedgerError),
    Config(#[from] ConfigError),
    Other(Message),
}

impl fmt::Display for TurnError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Provider(inner) => Message::of(inner),
            Self::Ledger(inner) => Message::of(inner),
            Self::Config(inner) => Message::of(inner),
            Self::Other(inner) => Message::of(inner),
        };
        message.fmt(f)
    }
}

/// What all roles share while they work on one message of the user's.
pub struct Turn {
    /// The part that tool calls see.
    pub state: Arc<TurnState>,
    pub cancel: CancellationToken,
    /// The description of the project for each context that begins in this turn.
    pub overview: OnceCell<String>,
    pub reminded_of_checks: AtomicBool,
    /// The user's steering messages with their attachments, for the roles that have yet to see them.
    pub steering: Mutex<Vec<Body>>,
    steps: AtomicU32,
    max_steps: Option<u32>,
}

impl Turn {
    /// A turn with no steps yet. `max_steps` limits the requests of all roles together; `None` is no limit.
    pub fn new(snapshot: TurnSnapshot, max_steps: Option<u32>, cancel: CancellationToken) -> Arc<Self> {
        Arc::new(Self {
            state: Arc::new(TurnState { snapshot, background_hooks: BackgroundHooks::default() }),
            cancel,
            overview: OnceCell::new(),
            reminded_of_checks: false.into(),
            steering: Mutex::default(),
            steps: 0.into(),
            max_steps,
        })
    }

    /// Takes over the step count and the steering messages of the attempt before.
    pub fn continue_from(&self, earlier: &Self) {
        self.steps.store(earlier.steps(), Ordering::Relaxed);
        self.steering.lock().clone_from(&earlier.steering.lock());
    }

    /// Model requests so far, by all roles.
    pub fn steps(&self) -> u32 {
        self.steps.load(Ordering::Relaxed)
    }

    /// Whether `--max-steps` allows another request.
    pub fn has_steps_left(&self) -> bool {
        self.max_steps.is_none_or(|max| self.steps() < max)
    }

    /// Counts one request. Returns false, and counts nothing, if none is left.
    pub fn take_step(&self) -> bool {
        let next = |steps: u32| self.max_steps.is_none_or(|max| steps < max).then_some(steps + 1);
        self.steps.fetch_update(Ordering::Relaxed, Ordering::Relaxed, next).is_ok()
    }
}
