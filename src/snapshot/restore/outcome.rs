//! What a restore did, or would do.

use super::plan::{Conflict, Plan};
use crate::i18n::{Message, message};
use crate::protocol::LineKind;
use crate::snapshot::Shared;
use crate::snapshot::change::{Change, RelPath, UnsavedReason};
use crate::snapshot::git::{GitConflict, GitTrace};
use crate::snapshot::review::{Item, Review, fold};
use crate::snapshot::store::{Blobs, Gap};

/// What a restore did, or would do if `is_done` is false.
#[derive(Default)]
pub struct Outcome {
    pub is_done: bool,
    pub files: Vec<RestoredFile>,
    /// The folders of caches and the like in which files are restored too.
    pub generated: Vec<String>,
    pub conflicts: Vec<(String, Conflict)>,
    pub git_conflicts: Vec<GitConflict>,
    /// What stays as it is, though the turns changed it.
    pub left: Vec<(String, UnsavedReason)>,
    /// The folders in which ignored files stay as they are.
    pub left_folders: Vec<String>,
    /// What git holds of the turns, and goes on holding.
    pub git_left: Vec<GitTrace>,
    /// What is taken back in git.
    pub git_undone: Vec<GitTrace>,
    pub changes_git: bool,
    /// By turn number.
    pub gaps: Vec<(u32, Gap)>,
    /// The steps that override a conflict, with what is on disk now.
    overrides: Vec<Change>,
}

/// One file that a restore changes, with its counts of added and removed lines.
pub struct RestoredFile {
    pub path: String,
    /// Both ends of a move, or else the one path.
    pub paths: Vec<RelPath>,
    pub added: usize,
    pub removed: usize,
    pub remark: Option<Message>,
}

impl Outcome {
    pub(super) fn of(plan: &Plan, blobs: &Blobs, shared: &Shared) -> Self {
        let workspace = &shared.workspace;
        let review = Review::of(plan.steps.iter().filter(|step| step.before != step.after).cloned(), blobs);
        let file = |item: &Item| {
            let path = &item.change.path;
            let diff = item.describe(blobs, shared);
            let mut remarks = Vec::from_iter(diff.remark.clone());
            if plan.merged.contains(path) && !plan.conflicts.contains_key(path) {
                remarks.push(message!("later edits kept"));
            }
            RestoredFile {
                paths: item.moved_from.iter().chain([path]).cloned().collect(),
                added: diff.count(LineKind::Added),
                removed: diff.count(LineKind::Removed),
                remark: (!remarks.is_empty()).then(|| Message::list(&remarks)),
                path: diff.path,
            }
        };
        let may_fold = |path: &RelPath, why: UnsavedReason| {
            why == UnsavedReason::Ignored || (why == UnsavedReason::HoldsOthers && path.generated_folder().is_some())
        };
        let ignored = plan.left.iter().filter(|(path, why)| may_fold(path, **why));
        let (left_folders, single) = fold(&ignored.map(|(path, _)| path.clone()).collect::<Vec<_>>(), workspace);
        let left = plan.left.iter().filter(|(path, why)| !may_fold(path, **why) || single.contains(path));
        let is_override = |step: &&Change| {
            step.path.parents().iter().chain([&step.path]).any(|path| plan.conflicts.contains_key(path))
        };
        Self {
            files: review.items.iter().map(file).collect(),
            generated: review.ignored_names(workspace),
            conflicts: plan
                .conflicts
                .iter()
                .map(|(path, conflict)| (path.shown(workspace), conflict.clone()))
                .collect(),
            left: left.map(|(path, why)| (path.shown(workspace), *why)).collect(),
            left_folders,
            overrides: plan.steps.iter().filter(is_override).cloned().collect(),
            ..Self::default()
        }
    }

    /// Whether a conflict or a failed snapshot stops the restore unless it is forced.
    pub fn needs_force(&self) -> bool {
        !self.conflicts.is_empty()
            || !self.git_conflicts.is_empty()
            || self.gaps.iter().any(|(_, gap)| matches!(gap, Gap::Failed(_)))
    }

    /// Whether it would override just what `shown` would, down to the bytes.
    pub(super) fn overrides_the_same_as(&self, shown: &Self) -> bool {
        self.overrides == shown.overrides
            && self.conflicts == shown.conflicts
            && self.git_conflicts == shown.git_conflicts
    }
}
