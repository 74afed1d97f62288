//! Undo and redo.

mod apply;
mod merge;
mod plan;

use jiff::Timestamp;
pub use plan::Conflict;
use plan::Plan;

use super::capture::{crashed_calls, record_crashed_calls};
use super::change::{Change, UnsavedReason};
use super::disk::Disk;
use super::error::{Result, SnapshotError};
use super::store::{EDIT_LOCK_PATIENCE, Gap, Lock, Parts, TurnKey, Undo};
use super::{Shared, Snapshots, diffs};
use crate::protocol::LineKind;
use crate::text::one_line;

/// How many paths a notice names, and an undo keeps for the model.
const NAMED_PATHS: usize = 20;

#[derive(Clone)]
pub enum RestoreAction {
    /// The newest turn first.
    Undo(Vec<TurnKey>, Parts),
    Redo(Undo),
}

/// What a restore did, or would do.
#[derive(Default)]
pub struct Outcome {
    pub is_done: bool,
    pub files: Vec<RestoredFile>,
    pub conflicts: Vec<(String, Conflict)>,
    /// What stays as it is, though the turns changed it.
    pub left: Vec<(String, UnsavedReason)>,
    /// By turn number.
    pub gaps: Vec<(u32, Gap)>,
}

pub struct RestoredFile {
    pub path: String,
    pub added: usize,
    pub removed: usize,
    pub remark: Option<String>,
}

impl Outcome {
    pub fn needs_force(&self) -> bool {
        !self.conflicts.is_empty() || self.gaps.iter().any(|(_, gap)| matches!(gap, Gap::Failed(_)))
    }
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
        self.0.take_charge().map(|(_locks, notice)| notice)
    }

    /// Changes nothing in the workspace.
    pub fn preview(&self, action: &RestoreAction) -> Result<Outcome> {
        let _charge = self.0.take_charge()?;
        self.0.prepare(action, &self.0.disk()).map(|(_, outcome)| outcome)
    }

    /// Without `force`, it changes nothing at all if anything stands in its way.
    pub fn perform(&self, action: &RestoreAction, force: bool) -> Result<Outcome> {
        let (_charge, store, disk) = (self.0.take_charge()?, &self.0.store, self.0.disk());
        let (steps, outcome) = self.0.prepare(action, &disk)?;
        if outcome.needs_force() && !force {
            return Ok(outcome);
        }
        match action {
            RestoreAction::Undo(turns, parts) => {
                let paths = outcome.files.iter().take(NAMED_PATHS).map(|file| file.path.clone()).collect();
                let (time, turns) = (Timestamp::now(), turns.clone());
                let undo = Undo { time, turns, parts: *parts, paths, is_redone: false };
                apply::apply(store, &disk, &steps, &undo, || store.record_undo(&undo, &steps))?;
            }
            RestoreAction::Redo(undo) => {
                apply::apply(store, &disk, &steps, &undo.redone(), || store.record_redo(undo))?
            }
        }
        Ok(Outcome { is_done: true, ..outcome })
    }
}

impl Shared {
    /// Becomes the one process that may restore, and first repairs what a crash left.
    fn take_charge(&self) -> Result<([Lock; 3], Option<String>)> {
        self.store.create()?;
        let locks = [self.store.share()?, self.store.lock_for_restore()?, self.store.lock_edits(EDIT_LOCK_PATIENCE)?];
        let notice = apply::roll_back_unfinished(&self.store, &self.disk())?.map(|plan| {
            let left = plan.left.iter().take(NAMED_PATHS);
            let left = left.map(|(path, why)| format!("\n  {} is left: {why}", one_line(&path.to_string(), 200)));
            format!(
                "An undo or redo was cut short, so it was rolled back. You can run it again.{}",
                String::from_iter(left)
            )
        });
        record_crashed_calls(&self.config, &self.store)?;
        Ok((locks, notice))
    }

    fn prepare(&self, action: &RestoreAction, disk: &Disk) -> Result<(Vec<Change>, Outcome)> {
        let (history, mut gaps) = (self.history()?, Vec::new());
        let changes = match action {
            RestoreAction::Redo(undo) if !self.store.undo_file(undo).exists() => return Err(SnapshotError::Overtaken),
            RestoreAction::Redo(undo) => self.store.undo_changes(undo)?,
            RestoreAction::Undo(keys, parts) => {
                if keys.iter().any(|key| history.undo_of(key).is_some()) {
                    return Err(SnapshotError::Overtaken);
                }
                if let Some(key) = keys.iter().find(|key| self.store.is_running(key)) {
                    return Err(SnapshotError::Running { session: key.session.clone(), turn: key.number });
                }
                let turns = self.read_turns(if *parts == Parts::Conversation { &[] } else { keys })?;
                gaps.extend(turns.iter().flat_map(|turn| turn.gaps.iter().map(|gap| (turn.key.number, gap.clone()))));
                super::history::changes_of(&turns)
            }
        };
        let plan = plan::reverse(disk, &changes)?;
        let outcome = Outcome { gaps, ..self.describe(&plan, disk) };
        Ok((plan.steps, outcome))
    }

    fn describe(&self, plan: &Plan, disk: &Disk) -> Outcome {
        let file = |step: &Change| {
            let diff = diffs::describe(step, &disk.blobs, &self.config.secrets);
            let (added, removed) = (diff.count(LineKind::Added), diff.count(LineKind::Removed));
            let is_merged = plan.merged.contains(&step.path) && !plan.conflicts.contains_key(&step.path);
            let remarks: Vec<_> = diff.remark.into_iter().chain(is_merged.then(|| "later edits kept".into())).collect();
            RestoredFile { path: diff.path, added, removed, remark: (!remarks.is_empty()).then(|| remarks.join(", ")) }
        };
        Outcome {
            files: plan.steps.iter().filter(|step| step.before != step.after).map(file).collect(),
            conflicts: plan.conflicts.iter().map(|(path, conflict)| (path.to_string(), *conflict)).collect(),
            left: plan.left.iter().map(|(path, why)| (path.to_string(), *why)).collect(),
            ..Outcome::default()
        }
    }
}
