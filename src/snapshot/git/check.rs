//! Whether git allows an undo.

use std::collections::BTreeMap;
use std::fmt;

use git2::{Oid, Repository};
use jiff::Timestamp;

use super::change::{GitChange, GitStep, Position, short};
use super::folder::is_branch_name;
use super::{GitFolder, Index};
use crate::i18n::{Message, message};
use crate::snapshot::files::{self, Stat};
use crate::snapshot::store::{Blobs, Turn};

const REMOTES: &str = "refs/remotes/";
const SUBMODULE_MODE: u32 = 0o160000;

/// Why git's part can't be taken back or brought back. `--force` does not lift it.
#[derive(Debug, thiserror::Error)]
pub enum GitRefusal {
    Unreadable,
    Moved(Message),
    Interleaved,
    Pushed(String),
    MaybePushed,
    Unfinished(&'static str),
    InUse(String),
    Lost,
}

impl fmt::Display for GitRefusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Unreadable => {
                message!("The git repository is gone, or keeps its refs in a form that PaiCLI can't read")
            }
            Self::Moved(how) => message!("Git has moved since: %{how}", how),
            Self::Interleaved => message!("Git has moved since: someone else used it between the commands"),
            Self::Pushed(remote) => {
                message!("A commit of the turn has been pushed, or came from a remote: it is on %{remote}", remote)
            }
            Self::MaybePushed => {
                message!("A remote branch has moved since, so a commit of the turn may have been pushed")
            }
            Self::Unfinished(operation) => {
                message!("Git is in the middle of a %{operation}, which has to be finished or aborted first", operation)
            }
            Self::InUse(name) => message!("Branch %{name} is checked out in another worktree", name),
            Self::Lost => message!("Git's earlier index, or a commit or file that it needs, is no longer there"),
        };
        message.fmt(f)
    }
}

/// Why the files should not be restored without `--force`.
#[derive(Clone, Debug, PartialEq)]
pub enum GitConflict {
    OtherBranch {
        then: Message,
        now: Message,
    },
    Stashed,
    /// The turn took this entry off the stash, so the files hold its only copy.
    Unstashed(String),
}

impl fmt::Display for GitConflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OtherBranch { then, now } => {
                message!("these changes belong to %{then}, and you are now on %{now}. Switch back first", then, now)
                    .fmt(f)
            }
            Self::Stashed => {
                message!("you have stashed since, perhaps these very changes. `git stash pop` first").fmt(f)
            }
            Self::Unstashed(commit) => message!(
                "the turn took an entry off your stash. `git stash store %{commit}` puts it back first",
                commit
            )
            .fmt(f),
        }
    }
}

/// What the user has done to git since `turn`, given the steps of all turns since it began.
pub fn conflicts(turn: &Turn, since: &[GitStep], now: &Position) -> Vec<GitConflict> {
    let Some(last) = turn.git.last() else { return Vec::new() };
    let then = &last.change.after;
    let later = || since.iter().filter(|step| step.at > last.at).map(|step| &step.change);
    let mut conflicts = Vec::new();
    let turn_switched = later().any(|change| change.after.branch == now.branch && change.before.branch != now.branch);
    if now.branch != then.branch && !turn_switched {
        conflicts.push(GitConflict::OtherBranch { then: then.name(), now: now.name() });
    }
    let turn_stashed = later().any(|change| change.after.stash == now.stash && change.before.stash != now.stash);
    if now.stash.is_some() && now.stash != then.stash && now.stash_entries() >= then.stash_entries() && !turn_stashed {
        conflicts.push(GitConflict::Stashed);
    }
    if let Some(GitChange { before, after, .. }) = GitChange::of_steps(&turn.git)
        && after.stash_entries() < before.stash_entries()
        && now.stash_entries() < before.stash_entries()
        && let Some(stash) = before.stash
    {
        conflicts.push(GitConflict::Unstashed(stash.commit));
    }
    conflicts
}

/// Fails unless `change` can be made without losing anything. For an undo, `steps` are what it reverses.
pub fn check(git: &GitFolder, blobs: &Blobs, change: &GitChange, steps: &[GitStep]) -> Result<(), GitRefusal> {
    if let Some(operation) = git.unfinished_operation() {
        return Err(GitRefusal::Unfinished(operation));
    }
    check_unmoved(git, blobs, change)?;
    if !follow_on(steps, git, blobs) {
        return Err(GitRefusal::Interleaved);
    }
    let elsewhere = git.branches_in_use_elsewhere();
    for name in change.branches.keys().chain(&change.after.branch) {
        if !is_branch_name(name) {
            return Err(GitRefusal::Unreadable);
        }
        if elsewhere.contains(name) {
            return Err(GitRefusal::InUse(name.clone()));
        }
    }
    let repository = Repository::open(&git.own).ok();
    if !has_all_objects(git, blobs, repository.as_ref(), change) {
        return Err(GitRefusal::Lost);
    }
    let Some(first) = steps.first() else { return Ok(()) };
    match repository.and_then(|repository| remote_with_dropped_commit(git, &repository, change).ok()) {
        Some(Some(remote)) => Err(GitRefusal::Pushed(remote)),
        None if !dropped_tips(change).is_empty() && have_remotes_changed(git, first.at) => Err(GitRefusal::MaybePushed),
        _ => Ok(()),
    }
}

/// Fails unless git is where `change` starts.
pub(super) fn check_unmoved(git: &GitFolder, blobs: &Blobs, change: &GitChange) -> Result<(), GitRefusal> {
    let now = git.position().ok_or(GitRefusal::Unreadable)?;
    if now.branch != change.before.branch {
        return Err(GitRefusal::Moved(message!(
            "it is on %{name}, not %{expected}",
            name = now.name(),
            expected = change.before.name()
        )));
    }
    if now.commit != change.before.commit {
        return Err(GitRefusal::Moved(message!(
            "HEAD is at %{commit}",
            commit = now.commit.as_deref().map_or(message!("no commit"), |commit| short(commit).into())
        )));
    }
    let mut tips: BTreeMap<_, _> = change.after.branch.iter().map(|name| (name, &change.after.commit)).collect();
    tips.extend(change.branches.iter().map(|(name, tips)| (name, &tips.before)));
    if let Some((name, _)) = tips.into_iter().find(|(name, tip)| git.tip_of(name) != **tip) {
        return Err(GitRefusal::Moved(message!("branch %{name} has changed", name)));
    }
    if let Some(index) = &change.index {
        let expected = index.before.load(git, blobs).ok_or(GitRefusal::Lost)?;
        if Index::read(git) != Some(expected) {
            return Err(GitRefusal::Moved(message!("what is staged has changed")));
        }
    }
    Ok(())
}

/// Whether each step began where the ones before it ended, so that nobody else's work lies between them.
fn follow_on(steps: &[GitStep], git: &GitFolder, blobs: &Blobs) -> bool {
    let mut head = None;
    let mut index = None;
    let mut tips = BTreeMap::new();
    for change in steps.iter().map(|step| &step.change).filter(|change| !change.is_none()) {
        if head.replace(&change.after).is_some_and(|head| !head.has_same_head(&change.before)) {
            return false;
        }
        for (name, moved) in &change.branches {
            if tips.insert(name, &moved.after).is_some_and(|tip| *tip != moved.before) {
                return false;
            }
        }
        if let Some(staged) = &change.index
            && let Some(last) = index.replace(staged.after)
            && last != staged.before
            && last.load(git, blobs) != staged.before.load(git, blobs)
        {
            return false;
        }
    }
    true
}

/// `git gc` may have removed what nothing refers to any more.
fn has_all_objects(git: &GitFolder, blobs: &Blobs, repository: Option<&Repository>, change: &GitChange) -> bool {
    let objects = repository.and_then(|repository| repository.odb().ok());
    let exists = |id: Result<Oid, git2::Error>| {
        objects.as_ref().is_none_or(|objects| id.is_ok_and(|id| id.is_zero() || objects.exists(id)))
    };
    if let Some(index) = &change.index {
        let (Some(now), Some(goal)) = (index.before.load(git, blobs), index.after.load(git, blobs)) else {
            return false;
        };
        // A partial clone lacks most of its objects on purpose.
        let staged = goal.paths_that_differ(&now).into_iter().filter_map(|path| goal.get(path));
        if !is_partial_clone(git)
            && !staged.filter(|file| file.mode != SUBMODULE_MODE).all(|file| exists(Oid::from_bytes(&file.id)))
        {
            return false;
        }
    }
    kept_tips(change).into_iter().all(|commit| exists(Oid::from_str(commit)))
}

fn is_partial_clone(git: &GitFolder) -> bool {
    let names = files::names_in(&git.common.join("objects/pack"), usize::MAX).unwrap_or_default();
    names.iter().any(|name| name.ends_with(b".promisor"))
}

fn kept_tips(change: &GitChange) -> Vec<&String> {
    change.branches.values().flat_map(|tips| &tips.after).chain(&change.after.commit).collect()
}

fn dropped_tips(change: &GitChange) -> Vec<&String> {
    let mut tips: Vec<_> = change.branches.values().flat_map(|tips| &tips.before).collect();
    if change.before.branch.is_none() {
        tips.extend(&change.before.commit);
    }
    let kept = kept_tips(change);
    tips.retain(|tip| !kept.contains(tip));
    tips
}

/// How many commits lead to one of `tips` and to none of `without`.
pub(super) fn count_commits(
    repository: &Repository,
    tips: &[&String],
    without: &[&String],
) -> Result<usize, git2::Error> {
    let mut walk = repository.revwalk()?;
    for tip in tips {
        walk.push(Oid::from_str(tip)?)?;
    }
    for tip in without {
        walk.hide(Oid::from_str(tip)?)?;
    }
    walk.try_fold(0, |count, commit| commit.map(|_| count + 1))
}

fn remote_with_dropped_commit(
    git: &GitFolder,
    repository: &Repository,
    change: &GitChange,
) -> Result<Option<String>, git2::Error> {
    let tips = dropped_tips(change);
    if tips.is_empty() {
        return Ok(None);
    }
    let kept = kept_tips(change);
    let dropped = count_commits(repository, &tips, &kept)?;
    let is_on = |remotes: Vec<&String>| {
        count_commits(repository, &tips, &[kept.clone(), remotes].concat()).map(|private| private < dropped)
    };
    let remotes = git.refs(REMOTES);
    if is_on(remotes.values().collect())? {
        for (name, commit) in &remotes {
            if is_on(vec![commit])? {
                return Ok(Some(name.clone()));
            }
        }
    }
    Ok(None)
}

/// For a repository whose history can't be read. A push writes the remote branch's ref.
fn have_remotes_changed(git: &GitFolder, since: Timestamp) -> bool {
    let mut files = git.loose_refs(REMOTES).into_iter().map(|(_, file)| file).chain([git.common.join("packed-refs")]);
    !git.refs(REMOTES).is_empty()
        && files.any(|file| Stat::of(&file).is_ok_and(|stat| stat.modified >= files::nanoseconds(since)))
}
