//! What git holds of a turn's work, in words.

use std::fmt;

use git2::{Repository, Tree};

use super::change::{GitChange, short};
use super::check::count_commits;
use super::{GitFolder, Index};
use crate::i18n::{Message, count, message};
use crate::snapshot::files;
use crate::snapshot::store::Blobs;

const MAX_NAMED_PATHS: usize = 5;

/// One thing that a turn has left in git.
#[derive(Clone, Debug, PartialEq)]
pub enum GitTrace {
    Staged(Vec<String>),
    /// The index differs, but not by changes that wait for a commit.
    Index,
    Commits {
        count: usize,
        on: Message,
    },
    Moved {
        on: Message,
        from: String,
        to: String,
    },
    NewBranch(String),
    DeletedBranch(String),
    Switched {
        from: Message,
        to: Message,
    },
    /// `--git` leaves this one.
    Stash,
}

impl fmt::Display for GitTrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Staged(paths) => {
                let named = Message::list(paths.iter().take(MAX_NAMED_PATHS));
                match paths.len().saturating_sub(MAX_NAMED_PATHS) {
                    0 => message!("staged changes to %{named}", named).fmt(f),
                    more => message!("staged changes to %{named} and %{more}", named, more = count(more, "more file"))
                        .fmt(f),
                }
            }
            Self::Index => message!("a change to what is staged").fmt(f),
            Self::Commits { count: commits, on } => {
                message!("%{commits} on %{on}", commits = count(*commits, "commit"), on).fmt(f)
            }
            Self::Moved { on, from, to } => {
                message!("the move of %{on} from commit %{from} to %{to}", on, from, to).fmt(f)
            }
            Self::NewBranch(name) => message!("the new branch %{name}", name).fmt(f),
            Self::DeletedBranch(name) => message!("the deletion of branch %{name}", name).fmt(f),
            Self::Switched { from, to } => message!("the switch from %{from} to %{to}", from, to).fmt(f),
            Self::Stash => message!("a change to the stash, which undo never touches").fmt(f),
        }
    }
}

/// The parts of a turn's `change` that git still holds.
pub fn traces(git: &GitFolder, blobs: &Blobs, change: &GitChange) -> Vec<GitTrace> {
    let Some(now) = git.position() else { return Vec::new() };
    let repository = Repository::open(&git.own).ok();
    let GitChange { before, after, .. } = change;
    let mut traces = Vec::new();
    let moved = |on: Message, from: Option<&String>, to: &String| {
        let counted = |tips: &[&String], without: &[&String]| count_commits(repository.as_ref()?, tips, without).ok();
        let old = Vec::from_iter(from);
        match (counted(&[to], &old), counted(&old, &[to])) {
            (Some(count), Some(0)) => GitTrace::Commits { count, on },
            _ => GitTrace::Moved { on, from: from.map_or("none", |from| short(from)).into(), to: short(to).into() },
        }
    };
    for (name, tips) in change.branches.iter().filter(|(name, tips)| git.tip_of(name) != tips.before) {
        let Some(tip) = &tips.after else {
            traces.push(GitTrace::DeletedBranch(name.clone()));
            continue;
        };
        if tips.before.is_none() && before.branch.as_ref() != Some(name) {
            traces.push(GitTrace::NewBranch(name.clone()));
        }
        let base = tips.before.as_ref().or(before.commit.as_ref());
        if base != Some(tip) {
            traces.push(moved(message!("branch %{name}", name), base, tip));
        }
    }
    if now.branch == after.branch && before.name() != after.name() && now.name() != before.name() {
        traces.push(GitTrace::Switched { from: before.name(), to: after.name() });
    }
    let head = repository.as_ref().and_then(|repository| repository.head().ok()?.peel_to_tree().ok());
    match staged_paths(git, blobs, change, head.as_ref()) {
        Some((_, staged)) if !staged.is_empty() => traces.insert(0, GitTrace::Staged(staged)),
        Some((false, _)) => {}
        Some((true, _)) if !traces.is_empty() => {}
        _ => traces.insert(0, GitTrace::Index),
    }
    if before.stash != after.stash && now.stash != before.stash {
        traces.push(GitTrace::Stash);
    }
    traces
}

/// Whether the index still has any of the change, and the paths of that which differ from `head`.
fn staged_paths(
    git: &GitFolder,
    blobs: &Blobs,
    change: &GitChange,
    head: Option<&Tree>,
) -> Option<(bool, Vec<String>)> {
    let Some(index) = &change.index else { return Some((false, Vec::new())) };
    let before = index.before.load(git, blobs)?;
    let after = index.after.load(git, blobs)?;
    let now = Index::read(git)?;
    let mut paths = before.paths_that_differ(&after);
    paths.retain(|path| now.get(path) != before.get(path));
    let is_changed = !paths.is_empty();
    match head {
        Some(head) => paths.retain(|path| {
            let committed = head.get_path(files::path_of(path)).ok();
            let committed = committed.map(|entry| (entry.id().as_bytes().to_vec(), entry.filemode() as u32));
            committed != now.get(path).map(|staged| (staged.id.clone(), staged.mode))
        }),
        None if change.before.commit != change.after.commit => paths.clear(),
        None => {}
    }
    Some((is_changed, paths.into_iter().map(|path| String::from_utf8_lossy(path).into()).collect()))
}
