//! Working out what to write, before anything is written.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::merge::merge;
use crate::i18n::message;
use crate::snapshot::change::{Change, RelPath, State, UnsavedReason, by_path};
use crate::snapshot::disk::Disk;
use crate::snapshot::error::Result;
use crate::snapshot::files::{self, FileId};
use crate::snapshot::store::BlobId;

/// For a folder that has to be made again, and whose own mode is not known.
const USUAL_FOLDER: State = State::Folder { mode: 0o755 };
/// How many files of the user's `--force` saves and removes to make way for one file.
const MAX_CLEARED_PATHS: usize = 10_000;

/// Why a path can't be taken back without `--force`.
#[derive(Clone, Debug, PartialEq)]
pub enum Conflict {
    Edited,
    Deleted,
    /// It is a folder outside the workspace, and is not there now.
    FolderGone,
    InTheWay,
    InDoubt,
    Lost,
    /// It may be the only copy of this path, or of a file from outside the workspace. `--force` leaves it.
    OnlyCopy(Option<RelPath>),
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Edited => message!("it was changed since, and the changes can't be merged").fmt(f),
            Self::Deleted => message!("it was deleted since").fmt(f),
            Self::FolderGone => message!("the folder is gone; if it was moved or unmounted, bring it back").fmt(f),
            Self::InTheWay => message!("newer files are in the way").fmt(f),
            Self::InDoubt => UnsavedReason::OtherCommand.fmt(f),
            Self::Lost => UnsavedReason::Lost.fmt(f),
            Self::OnlyCopy(Some(lost)) => {
                message!("it may be the only copy of %{lost}, which was not saved, so even --force keeps it", lost)
                    .fmt(f)
            }
            Self::OnlyCopy(None) => {
                message!("it was moved in from elsewhere and may be the only copy, so even --force keeps it").fmt(f)
            }
        }
    }
}

/// What a restore is to write, and what it leaves. The steps override every conflict, so they may run only if there is
/// none or the user says so.
#[derive(Default)]
pub struct Plan {
    /// From what is on disk to what should be, a folder before its entries.
    pub steps: Vec<Change>,
    pub conflicts: BTreeMap<RelPath, Conflict>,
    pub left: BTreeMap<RelPath, UnsavedReason>,
    pub merged: BTreeSet<RelPath>,
}

/// What a restore has to look out for, beside the paths that it takes back.
#[derive(Default)]
pub struct Surroundings<'a> {
    /// The files to keep, each with what it may be a copy of.
    pub only_copies: BTreeMap<RelPath, Option<RelPath>>,
    /// The paths that turns have changed since, which may be hard links to those that are taken back.
    pub changed_since: BTreeSet<&'a RelPath>,
}

/// Takes these changes back, oldest first, and keeps what has been done since.
pub fn reverse(disk: &Disk, changes: &[Change], around: &Surroundings) -> Result<Plan> {
    let mut planner = Planner { disk, overrides: true, steps: BTreeMap::new(), plan: Plan::default() };
    let paths = by_path(changes);
    let misspelt = found_only_by_ignoring_case(disk, paths.keys());
    planner.plan.conflicts.extend(folders_gone(&paths).into_iter().map(|folder| (folder, Conflict::FolderGone)));
    for (path, chain) in paths {
        let now = if misspelt.contains(&path) { State::Absent } else { disk.look(&path)? };
        let mut goal = chain.iter().rev().try_fold(now, |state, change| planner.revert(state, change))?;
        if goal != now && goal.blob().is_some_and(|blob| disk.blobs.read(blob).is_err()) {
            planner.plan.conflicts.insert(path.clone(), Conflict::Lost);
            goal = planner.leave(&path, UnsavedReason::Lost, now);
        }
        if let Some(lost) = around.only_copies.get(&path)
            && now.blob().is_some_and(|blob| goal.blob() != Some(blob))
        {
            planner.plan.conflicts.insert(path.clone(), Conflict::OnlyCopy(lost.clone()));
            goal = planner.leave(&path, UnsavedReason::OnlyCopy, now);
        }
        let in_place = chain.iter().all(|change| change.in_place) && disk.is_hard_linked(&path);
        planner.steps.insert(path.clone(), Change { in_place, ..Change::new(path, now, goal) });
    }
    planner.part_links_that_differ(
        changes.iter().map(|change| &change.path).chain(around.changed_since.iter().copied()).collect(),
    )?;
    planner.finish()
}

/// The missing folders above changed paths outside the workspace, other than those that the changes made or removed.
/// Their files would pass for deleted, and the turn would be used up with nothing taken back.
fn folders_gone(paths: &BTreeMap<RelPath, Vec<Change>>) -> BTreeSet<RelPath> {
    let is_restorable = |chain: &[Change]| chain.iter().any(|change| change.why_unsaved().is_none());
    let outside = paths.iter().filter(|(path, chain)| path.as_path().is_absolute() && is_restorable(chain));
    let gone = outside.filter_map(|(path, _)| path.parents().into_iter().find(|folder| !folder.as_path().exists()));
    gone.filter(|folder| !paths.contains_key(folder)).collect()
}

/// After `mv readme README`, a file system that ignores case finds the one file under both names.
/// Taking the old name to be there still would delete the new one and restore nothing.
fn found_only_by_ignoring_case<'a>(disk: &Disk, paths: impl Iterator<Item = &'a RelPath>) -> BTreeSet<RelPath> {
    let mut spellings: BTreeMap<String, Vec<&RelPath>> = BTreeMap::new();
    for path in paths {
        spellings.entry(path.to_string().to_lowercase()).or_default().push(path);
    }
    let rivals = spellings.into_values().filter(|alike| alike.len() > 1).flatten();
    rivals.filter(|path| !disk.is_spelt_so(path)).cloned().collect()
}

/// Takes back steps that were only partly made. Whatever they did not write is someone's later work.
pub fn roll_back(disk: &Disk, steps: &[Change]) -> Result<Plan> {
    let mut planner = Planner { disk, overrides: false, steps: BTreeMap::new(), plan: Plan::default() };
    for Change { path, before, after, in_place, .. } in steps {
        let now = disk.look(path)?;
        let is_ours = match now {
            _ if now == *before || now == *after => true,
            State::Absent => before.is_folder() != after.is_folder(),
            State::Folder { .. } => before.is_folder() || after.is_folder(),
            State::File { .. } => *in_place,
            _ => false,
        };
        let goal = if is_ours { *before } else { planner.leave(path, UnsavedReason::Edited, now) };
        planner.steps.insert(path.clone(), Change { in_place: *in_place, ..Change::new(path.clone(), now, goal) });
    }
    planner.finish()
}

struct Planner<'a> {
    disk: &'a Disk<'a>,
    /// Whether later work that is in the way may be removed.
    overrides: bool,
    /// Every path that has been looked at, also if it is to stay as it is.
    steps: BTreeMap<RelPath, Change>,
    plan: Plan,
}

impl Planner<'_> {
    fn revert(&mut self, now: State, change: &Change) -> Result<State> {
        let Change { path, before, after, .. } = change;
        if now == *before && before.why_unsaved().is_none() {
            return Ok(now);
        }
        let unsaved = if now == State::Absent { before.why_unsaved() } else { change.why_unsaved() };
        if let Some(why) = unsaved {
            return Ok(self.leave(path, why, now));
        }
        // A job that has written the file since may have put the same content there again.
        let has_changed_again = now != *after || self.plan.left.get(path) == Some(&UnsavedReason::Job);
        if change.beside_job && has_changed_again && !now.is_folder() {
            return Ok(self.leave(path, UnsavedReason::Job, now));
        }
        if change.in_doubt {
            self.plan.conflicts.insert(path.clone(), Conflict::InDoubt);
        }
        let merged = match (now, *after, *before) {
            _ if now == *after || after.why_unsaved().is_some() => Some(*before),
            (State::Folder { .. }, State::Folder { .. }, State::Absent) => Some(State::Absent),
            (State::Folder { .. }, State::Absent, State::Folder { .. }) => Some(now),
            (
                State::File { blob, mode },
                State::File { blob: base, mode: base_mode },
                State::File { blob: old, mode: old_mode },
            ) => {
                let blob = either(base, blob, old)
                    .map_or_else(|| self.merge(path, [base, blob, old]), |blob| Ok(Some(blob)))?;
                blob.zip(either(base_mode, mode, old_mode)).map(|(blob, mode)| State::File { blob, mode })
            }
            _ => None,
        };
        if merged.is_none() && self.plan.left.get(path) == Some(&UnsavedReason::Job) {
            return Ok(now);
        }
        Ok(merged.unwrap_or_else(|| {
            let conflict = if now == State::Absent { Conflict::Deleted } else { Conflict::Edited };
            self.plan.conflicts.insert(path.clone(), conflict);
            now.why_unsaved().map_or(*before, |why| self.leave(path, why, now))
        }))
    }

    /// A write in place reaches all the names of a file, so it is right only if they are all to hold the same.
    fn part_links_that_differ(&mut self, paths: BTreeSet<&RelPath>) -> Result<()> {
        if !self.steps.values().any(|step| step.in_place) {
            return Ok(());
        }
        let mut names: BTreeMap<FileId, BTreeSet<&RelPath>> = BTreeMap::new();
        for path in paths {
            if let Some(file) = self.disk.linked_file(path) {
                names.entry(file).or_default().insert(path);
            }
        }
        for names in names.into_values() {
            let mut goals = Vec::new();
            for name in &names {
                let step = self.step(name)?;
                if step.in_place || step.before == step.after {
                    goals.push(step.after);
                }
            }
            if goals.windows(2).any(|pair| pair[0] != pair[1]) {
                for name in names {
                    self.step(name)?.in_place = false;
                }
            }
        }
        Ok(())
    }

    fn merge(&mut self, path: &RelPath, versions: [BlobId; 3]) -> Result<Option<BlobId>> {
        let [Ok(base), Ok(now), Ok(old)] = versions.map(|blob| self.disk.blobs.read(blob)) else { return Ok(None) };
        let Some(merged) = merge(&base, &now, &old) else { return Ok(None) };
        self.plan.merged.insert(path.clone());
        self.disk.blobs.write(&merged).map(Some)
    }

    fn leave(&mut self, path: &RelPath, why: UnsavedReason, now: State) -> State {
        self.plan.left.insert(path.clone(), why);
        now
    }

    fn step(&mut self, path: &RelPath) -> Result<&mut Change> {
        use std::collections::btree_map::Entry;
        Ok(match self.steps.entry(path.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let now = self.disk.look(path)?;
                new.insert(Change::new(path.clone(), now, now))
            }
        })
    }

    fn give_up(&mut self, path: &RelPath, why: UnsavedReason) -> Result<()> {
        let step = self.step(path)?;
        step.after = step.before;
        self.plan.left.insert(path.clone(), why);
        Ok(())
    }

    fn paths(&self, wanted: impl Fn(&Change) -> bool) -> Vec<RelPath> {
        let changing = self.steps.values().filter(|step| step.before != step.after);
        changing.filter(|step| wanted(step)).map(|step| step.path.clone()).collect()
    }

    fn finish(mut self) -> Result<Plan> {
        for path in self.paths(|step| step.after != State::Absent) {
            self.provide_folders(&path)?;
        }
        for path in self.paths(|step| step.before.is_folder() && !step.after.is_folder()).iter().rev() {
            self.empty_folder(path)?;
        }
        // A folder that its owner may not write is opened for the restore, so it is a step too.
        let changing = self.paths(|_| true);
        let parents: BTreeSet<_> = changing.iter().filter_map(|path| path.parents().pop()).collect();
        let above: BTreeSet<_> = changing.iter().flat_map(RelPath::parents).collect();
        for folder in &above {
            self.step(folder)?;
        }
        let is_needed = |step: &Change| match step.before {
            before if before != step.after => true,
            before if parents.contains(&step.path) => before.is_closed(),
            State::Folder { mode } => above.contains(&step.path) && files::hides_entries(mode),
            _ => false,
        };
        self.plan.steps = self.steps.into_values().filter(is_needed).collect();
        Ok(self.plan)
    }

    /// Makes sure that the folders above a path will be there.
    fn provide_folders(&mut self, path: &RelPath) -> Result<()> {
        for parent in path.parents() {
            let Change { before: now, after: goal, .. } = *self.step(&parent)?;
            match goal {
                State::Folder { .. } => continue,
                State::Absent => {}
                State::Unsaved(why) => return self.give_up(path, why),
                _ if self.plan.left.get(&parent) == Some(&UnsavedReason::OnlyCopy) => {
                    return self.give_up(path, UnsavedReason::OnlyCopy);
                }
                _ if !self.overrides => return self.give_up(path, UnsavedReason::Edited),
                _ => drop(self.plan.conflicts.insert(parent.clone(), Conflict::InTheWay)),
            }
            self.step(&parent)?.after = if now.is_folder() { now } else { USUAL_FOLDER };
        }
        Ok(())
    }

    /// A folder goes only if all in it goes.
    fn empty_folder(&mut self, folder: &RelPath) -> Result<()> {
        let Some(mut staying) = self.disk.entries(folder) else {
            return self.give_up(folder, UnsavedReason::Unreadable);
        };
        staying.retain(|path| self.steps.get(path).is_none_or(|step| step.after != State::Absent));
        if staying.is_empty() {
            return Ok(());
        }
        let holds_only_copy = self
            .plan
            .left
            .iter()
            .any(|(path, why)| *why == UnsavedReason::OnlyCopy && path.as_path().starts_with(folder.as_path()));
        if self.step(folder)?.after == State::Absent || !self.overrides || holds_only_copy {
            return self.give_up(folder, UnsavedReason::HoldsOthers);
        }
        self.plan.conflicts.insert(folder.clone(), Conflict::InTheWay);
        let mut cleared = Vec::new();
        while let Some(path) = staying.pop() {
            let now = self.step(&path)?.before;
            let entries = if now.is_folder() { self.disk.entries(&path) } else { Some(Vec::new()) };
            match entries {
                Some(entries) if now.why_unsaved().is_none() && cleared.len() < MAX_CLEARED_PATHS => {
                    staying.extend(entries);
                }
                _ => return self.give_up(folder, UnsavedReason::HoldsOthers),
            }
            cleared.push(path);
        }
        cleared.iter().try_for_each(|path| self.step(path).map(|step| step.after = State::Absent))
    }
}

/// The side that differs from the base, if only one does.
fn either<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if ours == base { Some(theirs) } else { (theirs == base || theirs == ours).then_some(ours) }
}
