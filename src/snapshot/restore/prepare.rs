//! From the turns that the user chose to the steps that take them back.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::plan::{self, Plan, Surroundings};
use super::{Outcome, Selection, only_copy};
use crate::protocol::SessionId;
use crate::snapshot::change::{Change, RelPath, State, by_path};
use crate::snapshot::disk::Disk;
use crate::snapshot::error::{Result, SnapshotError};
use crate::snapshot::git::{self, GitChange, GitConflict, GitFolder, GitRefusal, GitStep, GitTrace};
use crate::snapshot::history::changes_of;
use crate::snapshot::store::{Extent, Parts, Turn, Undo};
use crate::snapshot::{Shared, Snapshots};

/// How many paths an undo keeps for the model.
const MAX_RECORDED_PATHS: usize = 20;

/// All that a restore is going to do.
pub struct Prepared {
    pub steps: Vec<Change>,
    pub git: Option<GitChange>,
    /// What will be on file once it is done.
    pub record: Undo,
    pub outcome: Outcome,
}

impl Snapshots {
    /// The turns of the last undo, the newest first, if it left work in git and they are the latest turns.
    pub fn turns_left_in_git(&self, session: Option<&SessionId>) -> Result<Vec<Turn>> {
        let history = self.history()?;
        let disk = self.0.disk();
        let (Some(undo), Some(git)) = (history.last_undo(session), disk.git()) else { return Ok(Vec::new()) };
        let latest = self.last_turns(session, 1)?.pop();
        let is_overtaken = latest.is_some_and(|latest| undo.turns.iter().all(|key| *key < latest.key));
        if is_overtaken || !undo.extent.uses_up_turns() || undo.parts == Parts::Conversation {
            return Ok(Vec::new());
        }
        let turns: Vec<_> = self.0.read_turns(&undo.turns)?.into_iter().map(|turn| history.rest_of(turn)).collect();
        let traces = GitChange::of_steps(&git_steps(&turns)).map(|change| git::traces(&git, &disk.blobs, &change));
        let is_left = traces.iter().flatten().any(|trace| *trace != GitTrace::Stash);
        Ok(if is_left { turns } else { Vec::new() })
    }
}

impl Shared {
    pub(super) fn prepare_undo(&self, selection: &Selection, disk: &Disk) -> Result<Prepared> {
        let history = self.history()?;
        let is_git_only = selection.extent == Extent::Git;
        if selection.turns.iter().any(|key| history.undo_of(key).is_some() != is_git_only) {
            return Err(SnapshotError::Overtaken);
        }
        if let Some(key) = selection.turns.iter().find(|key| self.store.is_running(key)) {
            return Err(SnapshotError::Running { session: key.session.clone(), turn: key.number });
        }
        let whole = self.read_turns(if selection.parts == Parts::Conversation { &[] } else { &selection.turns })?;
        let turns: Vec<_> = whole.iter().cloned().map(|turn| history.rest_of(turn)).collect();
        let oldest = whole.iter().map(|turn| turn.key.started).min();
        let since = history.turns.iter().take_while(|key| oldest.is_some_and(|oldest| key.started >= oldest));
        let since = self.read_turns(&since.cloned().collect::<Vec<_>>())?;

        let mut extent = selection.extent.clone();
        let changes = match &mut extent {
            Extent::Whole | Extent::OneTurn => changes_of(&turns),
            Extent::Paths(paths) => changes_at(paths, changes_of(&turns), disk)?,
            Extent::Git => Vec::new(),
        };
        let around = Surroundings {
            only_copies: only_copy::find(disk, &whole, &since),
            changed_since: since.iter().flat_map(Turn::changes).map(|change| &change.path).collect(),
        };
        let plan = plan::reverse(disk, &changes, &around)?;
        let mut outcome = self.describe(&plan, disk);
        for turn in &turns {
            outcome.gaps.extend(turn.gaps.iter().map(|gap| (turn.key.number, gap.clone())));
        }

        let mut git_change = None;
        let mut position = None;
        if let Some(git) = disk.git() {
            position = git.position();
            if let Some(now) = &position
                && !changes.is_empty()
            {
                let later = git_steps(&since);
                for turn in turns.iter().filter(|turn| turn.changes().next().is_some()) {
                    for conflict in git::conflicts(turn, &later, now) {
                        if !outcome.git_conflicts.contains(&conflict) {
                            outcome.git_conflicts.push(conflict);
                        }
                    }
                }
            }
            git_change = prepare_git(&git, disk, &git_steps(&turns), selection.with_git, &mut outcome)?;
        } else if selection.with_git && GitChange::of_steps(&git_steps(&turns)).is_some() {
            return Err(GitRefusal::Unreadable.into());
        }
        let paths = outcome.files.iter().flat_map(|file| &file.paths).map(RelPath::to_string);
        let record = Undo {
            time: Timestamp::now(),
            turns: selection.turns.clone(),
            parts: selection.parts,
            paths: paths.chain(outcome.generated.iter().cloned()).take(MAX_RECORDED_PATHS).collect(),
            extent,
            position: git_change.as_ref().map(|change| change.after.clone()).or(position),
            git: git_change.clone(),
            is_redone: false,
        };
        Ok(Prepared { steps: plan.steps, git: git_change, record, outcome })
    }

    pub(super) fn prepare_redo(&self, undo: &Undo, disk: &Disk) -> Result<Prepared> {
        if !self.store.undo_file(undo).exists() {
            return Err(SnapshotError::Overtaken);
        }
        let changes = self.store.undo_changes(undo)?;
        let plan = plan::reverse(disk, &changes, &Surroundings::default())?;
        let mut outcome = self.describe(&plan, disk);
        let git = disk.git();
        let git_change = undo.git.as_ref().map(GitChange::reversed);
        if let Some(change) = &git_change {
            let git = git.ok_or(SnapshotError::GitRedo(GitRefusal::Unreadable))?;
            git::check(&git, &disk.blobs, change, &[]).map_err(SnapshotError::GitRedo)?;
            outcome.changes_git = true;
        } else if let Some((then, now)) = undo.position.as_ref().zip(git.and_then(|git| git.position()))
            && then.branch != now.branch
            && !changes.is_empty()
        {
            outcome.git_conflicts.push(GitConflict::OtherBranch { then: then.name(), now: now.name() });
        }
        Ok(Prepared { steps: plan.steps, git: git_change, record: undo.redone(), outcome })
    }

    fn describe(&self, plan: &Plan, disk: &Disk) -> Outcome {
        Outcome::of(plan, &disk.blobs, self)
    }
}

/// Tells `outcome` what git holds of the steps. Returns the change that takes it back, if that is wanted.
fn prepare_git(
    git: &GitFolder,
    disk: &Disk,
    steps: &[GitStep],
    is_wanted: bool,
    outcome: &mut Outcome,
) -> Result<Option<GitChange>> {
    if is_wanted && git.has_reftable() {
        return Err(GitRefusal::Unreadable.into());
    }
    let Some(made) = GitChange::of_steps(steps) else { return Ok(None) };
    let traces = git::traces(git, &disk.blobs, &made);
    if !is_wanted || !made.is_restorable() {
        outcome.git_left = traces;
        return Ok(None);
    }
    let change = made.reversed();
    git::check(git, &disk.blobs, &change, steps)?;
    (outcome.git_left, outcome.git_undone) = traces.into_iter().partition(|trace| *trace == GitTrace::Stash);
    outcome.changes_git = true;
    Ok(Some(change))
}

/// Oldest first.
fn git_steps(turns: &[Turn]) -> Vec<GitStep> {
    let mut steps: Vec<_> = turns.iter().flat_map(|turn| turn.git.iter().cloned()).collect();
    steps.sort_by_key(|step| step.at);
    steps
}

/// The changes at `paths` and below. A file's other hard links can only go back with it, so they join `paths`.
fn changes_at(paths: &mut Vec<RelPath>, mut changes: Vec<Change>, disk: &Disk) -> Result<Vec<Change>> {
    let net = by_path(&changes);
    if let Some(path) =
        paths.iter().find(|path| !net.keys().any(|changed| changed.as_path().starts_with(path.as_path())))
    {
        return Err(SnapshotError::NoSuchChange(path.to_string()));
    }
    let (chosen, others): (Vec<_>, Vec<_>) = net.iter().partition(|(path, _)| path.is_within_any(paths));
    let file_written_in_place = |(path, chain): &(&RelPath, &Vec<Change>)| {
        if chain.iter().all(|change| change.in_place) { disk.linked_file(path) } else { None }
    };
    let linked: BTreeSet<_> = chosen.iter().filter_map(file_written_in_place).collect();
    // A deleted folder that has to come back does so with its own mode.
    let mut folders: BTreeSet<_> = paths.iter().flat_map(RelPath::parents).collect();
    folders.retain(|folder| match net.get(folder).map(Vec::as_slice) {
        Some([change]) => change.before.is_folder() && change.after == State::Absent,
        _ => false,
    });
    if !linked.is_empty() {
        let names =
            others.iter().filter(|other| file_written_in_place(other).is_some_and(|file| linked.contains(&file)));
        paths.extend(names.map(|(path, _)| (*path).clone()));
    }
    changes.retain(|change| change.path.is_within_any(paths) || folders.contains(&change.path));
    Ok(changes)
}
