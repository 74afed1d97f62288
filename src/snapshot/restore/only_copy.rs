//! Finding the files that may be all that is left of something that no snapshot holds, such as an ignored file.
//!
//! After `gzip data.db` of an ignored file, undo can't bring `data.db` back, so it must not remove `data.db.gz`.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::snapshot::change::{Change, RelPath, State, UnsavedReason};
use crate::snapshot::disk::Disk;
use crate::snapshot::store::Turn;

/// A file with one of these endings is made to hold other files.
const CONTAINERS: &[&str] = &[
    "7z", "age", "backup", "bak", "bz2", "dump", "enc", "gpg", "gz", "lz4", "old", "orig", "rar", "tar", "tgz", "xz",
    "zip", "zst",
];
/// Commands delete such files in passing, so that alone casts no doubt on what else they make.
const TEMPORARY_ENDINGS: &[&str] = &["class", "lock", "log", "o", "pid", "pyc", "swp", "tmp"];
/// How many losses are compared with each new file.
const MAX_LOSSES: usize = 200;

/// The paths that `turns` wrote and undo has to keep, each with the path that it may be a copy of. That is `None`
/// for a file that was moved in from a place with no snapshot. `since` are all the turns from the first of those on.
pub fn find(disk: &Disk, turns: &[Turn], since: &[Turn]) -> BTreeMap<RelPath, Option<RelPath>> {
    let mut losses = Vec::new();
    for call in since.iter().flat_map(Turn::calls) {
        let lost: Vec<_> = call.changes.iter().filter(|change| is_loss(change)).collect();
        let moves = call.changes.iter().filter(|change| change.after == State::Unsaved(UnsavedReason::Moved)).count();
        // A call that moved as many unsaved files as it removed has lost none.
        if lost.len() > moves {
            // What was deleted and is there again has not been lost.
            let stays_lost = |change: &&Change| change.after != State::Absent || disk.metadata(&change.path).is_none();
            losses.extend(lost.into_iter().filter(stays_lost).take(MAX_LOSSES).map(|change| (call.at, change)));
        }
    }
    let mut calls: Vec<_> = turns.iter().flat_map(Turn::calls).collect();
    calls.sort_by_key(|call| call.at);
    let mut kept = BTreeMap::new();
    let mut kept_contents = HashMap::new();
    let mut restorable = HashSet::new();
    for call in calls {
        restorable.extend(call.changes.iter().filter_map(|change| change.before.blob()));
        for change in &call.changes {
            let State::File { blob, .. } = change.after else { continue };
            // A copy stays one when it is moved on.
            let source = if let Some(source) = kept_contents.get(&blob) {
                Option::clone(source)
            } else if restorable.contains(&blob) || change.path.generated_folder().is_some() {
                continue;
            } else if change.moved_in {
                None
            } else {
                let mut later = losses.iter().filter(|(at, _)| *at >= call.at);
                let Some((_, lost)) = later.find(|(at, lost)| may_hold(change, lost, *at == call.at)) else { continue };
                Some(lost.path.clone())
            };
            if !blob.is_empty() {
                kept_contents.insert(blob, source.clone());
                kept.insert(change.path.clone(), source);
            }
        }
    }
    kept
}

/// Whether content that was never saved was deleted or overwritten.
fn is_loss(change: &Change) -> bool {
    use UnsavedReason::{Git, Ignored, NoRoom, TooLarge, Unreadable};
    matches!(change.before, State::Unsaved(Ignored | TooLarge | NoRoom | Unreadable | Git))
        && change.path.generated_folder().is_none()
}

/// Whether `written` may hold the content of `lost`, going by its name, its ending, its folder, or its being made by
/// the same call.
fn may_hold(written: &Change, lost: &Change, is_same_call: bool) -> bool {
    if written.path == lost.path {
        return false;
    }
    let is_new = written.before == State::Absent;
    let is_container = has_ending(&written.path, CONTAINERS);
    let is_namesake = written.path.name().contains(&*lost.path.name());
    if lost.after != State::Absent {
        let has_same_stem = written.path.as_path().file_stem() == lost.path.as_path().file_stem();
        return is_new && (is_namesake || (is_container && has_same_stem));
    }
    let is_in_namesake = written.path.parents().iter().any(|folder| {
        !lost.path.as_path().starts_with(folder.as_path())
            && (folder.name().contains(&*lost.path.name()) || folder.name().contains("backup"))
    });
    is_namesake
        || is_container
        || (is_new && (is_in_namesake || (is_same_call && !has_ending(&lost.path, TEMPORARY_ENDINGS))))
}

fn has_ending(path: &RelPath, endings: &[&str]) -> bool {
    path.as_path().extension().is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}
