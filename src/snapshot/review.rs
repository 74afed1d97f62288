//! Putting changes in the order that people review them: moves as moves, and caches out of the way.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, Instant};

use super::Shared;
use super::change::{Change, RelPath, State, UnsavedReason};
use super::diffs::{describe, text_of};
use super::store::Blobs;
use crate::i18n::{Message, message};
use crate::protocol::FileDiff;
use crate::workspace::Workspace;

/// With more deleted or new files than this, only those of the same name are compared by their lines.
const MAX_COMPARED_FILES: usize = 32;
/// Past this, a file that was moved and changed shows as deleted and new.
const COMPARING_TIME: Duration = Duration::from_secs(1);
/// More ignored files than this in one folder are named by the folder.
const MAX_NAMED_IN_FOLDER: usize = 3;

/// A change to one path, or the move of a file.
pub struct Item {
    pub change: Change,
    pub moved_from: Option<RelPath>,
}

/// A set of changes in the order that people review them, with moves found and ignored paths set apart.
pub struct Review {
    /// Files come first, then folders, and then what can't be shown.
    pub items: Vec<Item>,
    /// The paths that are ignored, or that tools made in their own folders.
    pub ignored: Vec<RelPath>,
}

impl Item {
    pub(super) fn describe(&self, blobs: &Blobs, shared: &Shared) -> FileDiff {
        let Some(from) = &self.moved_from else { return describe(&self.change, blobs, shared) };
        let from = from.shown(&shared.workspace);
        let moved = message!("moved from %{from}", from);
        if self.change.is_void() {
            return FileDiff {
                path: self.change.path.shown(&shared.workspace),
                remark: Some(moved),
                ..FileDiff::default()
            };
        }
        let diff = describe(&self.change, blobs, shared);
        let remarks: Vec<_> = std::iter::once(moved).chain(diff.remark).collect();
        FileDiff { remark: Some(Message::list(remarks)), ..diff }
    }
}

impl Review {
    /// Arranges changes, which must come sorted by path.
    pub fn of(changes: impl IntoIterator<Item = Change>, blobs: &Blobs) -> Self {
        let mut shown = Vec::new();
        let mut ignored = Vec::new();
        for change in changes {
            let comes_or_goes = change.before == State::Absent || change.after == State::Absent;
            let is_generated = change.path.generated_folder().is_some()
                && (comes_or_goes || change.path.name().ends_with(".pyc") || is_in_cache(&change.path));
            if change.why_unsaved() == Some(UnsavedReason::Ignored) || is_generated {
                ignored.push(change.path);
            } else {
                shown.push(change);
            }
        }
        let mut items = with_moves(shown, blobs);
        items.sort_by_key(|Item { change, .. }| {
            let has_no_content = change.before.blob().is_none() && change.after.blob().is_none();
            (change.why_unsaved().is_some(), has_no_content)
        });
        Self { items, ignored }
    }

    /// The ignored paths in few words, the folders first.
    pub fn ignored_names(&self, workspace: &Workspace) -> Vec<String> {
        let (folders, single) = fold(&self.ignored, workspace);
        folders.into_iter().chain(single.iter().map(|path| path.shown(workspace))).collect()
    }
}

fn is_in_cache(path: &RelPath) -> bool {
    path.generated_folder().is_some_and(|folder| folder.name().contains("cache"))
}

/// Splits ignored paths into the folders that stand for many, and the rest.
pub fn fold(paths: &[RelPath], workspace: &Workspace) -> (Vec<String>, BTreeSet<RelPath>) {
    let mut folders = BTreeSet::new();
    let mut by_top_folder: BTreeMap<Option<RelPath>, Vec<&RelPath>> = BTreeMap::new();
    for path in paths {
        if let Some(folder) = path.generated_folder() {
            folders.insert(folder);
        } else {
            // Outside the workspace, the first parents are `/` and the like, which say nothing.
            let mut parents = path.parents();
            let top = if path.as_path().is_absolute() { parents.pop() } else { parents.into_iter().nth(1) };
            by_top_folder.entry(top).or_default().push(path);
        }
    }
    let mut single = BTreeSet::new();
    for (top, paths) in by_top_folder {
        if let Some(top) = top
            && paths.len() > MAX_NAMED_IN_FOLDER
        {
            folders.insert(top);
        } else {
            single.extend(paths.into_iter().cloned());
        }
    }
    (folders.iter().map(|folder| format!("{}/", folder.shown(workspace))).collect(), single)
}

fn with_moves(changes: Vec<Change>, blobs: &Blobs) -> Vec<Item> {
    let sources = find_moves(&changes, blobs);
    let moved: BTreeSet<_> = sources.values().collect();
    let mut items = Vec::new();
    for (at, change) in changes.iter().enumerate().filter(|(at, _)| !moved.contains(at)) {
        items.push(match sources.get(&at).map(|source| &changes[*source]) {
            Some(source) => Item {
                change: Change::new(change.path.clone(), source.before, change.after),
                moved_from: Some(source.path.clone()),
            },
            None => Item { change: change.clone(), moved_from: None },
        });
    }
    items
}

/// For the place of each new file that was moved, the place of the deleted one.
fn find_moves(changes: &[Change], blobs: &Blobs) -> HashMap<usize, usize> {
    let places = |wanted: fn(&Change) -> bool| (0..changes.len()).filter(move |at| wanted(&changes[*at]));
    let mut deleted: BTreeSet<_> =
        places(|change| change.after == State::Absent && change.before.blob().is_some()).collect();
    let mut created: Vec<_> =
        places(|change| change.before == State::Absent && change.after.blob().is_some()).collect();
    let mut sources = HashMap::new();
    // The same content under the same name is the surest sign, and then the same content.
    for by_name in [true, false] {
        let key = |at: usize, state: State| {
            (state.blob(), matches!(state, State::Link { .. }), by_name.then(|| changes[at].path.name()))
        };
        let mut by_key: HashMap<_, Vec<usize>> = HashMap::new();
        for at in deleted.iter().rev() {
            by_key.entry(key(*at, changes[*at].before)).or_default().push(*at);
        }
        for at in std::mem::take(&mut created) {
            let is_telling = by_name || !changes[at].after.is_empty_file();
            match by_key.get_mut(&key(at, changes[at].after)).and_then(Vec::pop) {
                Some(source) if is_telling => {
                    deleted.remove(&source);
                    sources.insert(at, source);
                }
                _ => created.push(at),
            }
        }
    }
    let compares_all = deleted.len().max(created.len()) <= MAX_COMPARED_FILES;
    let started = Instant::now();
    for at in created {
        let mut best = None;
        for source in deleted.iter().copied() {
            if started.elapsed() > COMPARING_TIME {
                return sources;
            }
            if compares_all || changes[source].path.name() == changes[at].path.name() {
                let shared = shared_percent(changes[source].before, changes[at].after, blobs);
                best = best.max(shared.filter(|percent| *percent >= 50).map(|percent| (percent, source)));
            }
        }
        if let Some((_, source)) = best {
            deleted.remove(&source);
            sources.insert(at, source);
        }
    }
    sources
}

/// How much of the longer text is in lines that both have.
fn shared_percent(old: State, new: State, blobs: &Blobs) -> Option<usize> {
    let old = text_of(old, blobs).ok()?;
    let new = text_of(new, blobs).ok()?;
    let mut unmatched: HashMap<&str, usize> = HashMap::new();
    for line in old.split_inclusive('\n') {
        *unmatched.entry(line).or_default() += 1;
    }
    let mut shared = 0;
    for line in new.split_inclusive('\n') {
        if let Some(left @ 1..) = unmatched.get_mut(line) {
            *left -= 1;
            shared += line.len();
        }
    }
    (shared * 100).checked_div(old.len().max(new.len()))
}
