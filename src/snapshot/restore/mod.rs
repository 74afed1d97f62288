//! Undo and redo.

mod apply;
mod merge;
mod only_copy;
mod outcome;
mod plan;
mod prepare;

use std::sync::Arc;

pub use outcome::{Outcome, RestoredFile};
use prepare::Prepared;

use super::capture::{crashed_calls, record_crashed_calls};
use super::disk::Disk;
use super::error::Result;
use super::store::{EDIT_LOCK_PATIENCE, Extent, Lock, Parts, TurnKey, Undo};
use super::{Shared, Snapshots};
use crate::i18n::tr;
use crate::text::one_line;

/// How many paths a notice names.
const MAX_NAMED_PATHS: usize = 20;

/// What an undo is to take back.
#[derive(Clone)]
pub struct Selection {
    /// The newest first.
    pub turns: Vec<TurnKey>,
    pub parts: Parts,
    pub extent: Extent,
    pub with_git: bool,
}

/// An undo or a redo, to be previewed or performed.
#[derive(Clone)]
pub enum RestoreAction {
    Undo(Selection),
    Redo(Box<Undo>),
}

/// Which conflicts a restore may override.
#[derive(Clone)]
pub enum Force {
    None,
    /// Those of a preview that the user has agreed to, as long as the files are as they were then.
    Shown(Arc<Outcome>),
    All,
}

impl Snapshots {
    /// Whether a crash has left something to fix. It takes no lock and is cheap.
    pub fn needs_recovery(&self) -> bool {
        let store = &self.0.store;
        store.restoring_file().exists() || crashed_calls(store).is_ok_and(|calls| !calls.is_empty())
    }

    /// Repairs what a crash left, and returns what the user should know.
    pub fn recover(&self) -> Result<Option<String>> {
        if !self.0.store.exists()? || !self.needs_recovery() {
            return Ok(None);
        }
        self.0.lock_and_recover().map(|(_locks, notice)| notice)
    }

    /// What `perform` would do. It changes nothing in the workspace.
    pub fn preview(&self, action: &RestoreAction) -> Result<Outcome> {
        let _locks = self.0.lock_and_recover()?;
        Ok(self.0.prepare(action, &self.0.disk())?.outcome)
    }

    /// Does the undo or redo. It changes nothing at all if there is a conflict that `force` does not cover.
    pub fn perform(&self, action: &RestoreAction, force: &Force) -> Result<Outcome> {
        let _locks = self.0.lock_and_recover()?;
        let store = &self.0.store;
        let disk = self.0.disk();
        let Prepared { steps, git, record, mut outcome } = self.0.prepare(action, &disk)?;
        let is_forced = match force {
            Force::None => false,
            Force::Shown(shown) => outcome.overrides_the_same_as(shown),
            Force::All => true,
        };
        if outcome.needs_force() && !is_forced {
            return Ok(outcome);
        }
        apply::apply(store, &disk, &steps, git, &record, || match action {
            RestoreAction::Undo(_) => store.record_undo(&record, &steps),
            RestoreAction::Redo(undo) => store.record_redo(undo),
        })?;
        outcome.is_done = true;
        Ok(outcome)
    }
}

impl Shared {
    /// Becomes the one process that may restore or edit, and first repairs what a crash left.
    fn lock_and_recover(&self) -> Result<([Lock; 3], Option<String>)> {
        self.store.create()?;
        let locks = [self.store.share()?, self.store.lock_for_restore()?, self.store.lock_edits(EDIT_LOCK_PATIENCE)?];
        let notice = apply::roll_back_unfinished(&self.store, &self.disk())?.map(|plan| {
            let left = plan.left.iter().take(MAX_NAMED_PATHS);
            let left = left
                .map(|(path, why)| tr!("\n  %{path} is left: %{why}", path = one_line(&path.to_string(), 200), why));
            tr!(
                "An undo or redo was cut short, so it was rolled back. You can run it again.%{left}",
                left = String::from_iter(left)
            )
        });
        record_crashed_calls(&self.config, &self.store)?;
        Ok((locks, notice))
    }

    fn prepare(&self, action: &RestoreAction, disk: &Disk) -> Result<Prepared> {
        match action {
            RestoreAction::Undo(selection) => self.prepare_undo(selection, disk),
            RestoreAction::Redo(undo) => self.prepare_redo(undo, disk),
        }
    }
}
