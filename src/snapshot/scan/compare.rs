//! What changed between two scans.

use std::collections::HashSet;

use super::tree::{Entry, differing, find};
use crate::snapshot::change::{Change, RelPath, State, UnsavedReason};
use crate::snapshot::files::Kind;

/// The changes from one tree to another, with paths relative to their root.
pub fn changes(old: &Entry, new: &Entry) -> Vec<Change> {
    let mut comparison = Comparison::default();
    comparison.note_departures(old, Some(new));
    comparison.compare(RelPath::default(), Some(old), Some(new));
    comparison.changes
}

#[derive(Default)]
struct Comparison {
    changes: Vec<Change>,
    /// What was not saved and has left its place. Deleting it where it turns up would leave no copy at all.
    departed: HashSet<(u64, u64, i64)>,
}

impl Comparison {
    fn note_departures(&mut self, old: &Entry, new: Option<&Entry>) {
        if old.state().why_unsaved().is_some() && new.is_none_or(|new| new.stat.inode != old.stat.inode) {
            self.departed.insert(old.stat.identity());
        }
        for (_, old, new) in differing(old.children(), new.map_or(&[], Entry::children)) {
            if let Some(old) = old {
                self.note_departures(old, new);
            }
        }
    }

    /// A `.git` folder is noted without its size and time, so it is known by what it holds.
    fn has_arrived(&self, new: &Entry) -> bool {
        self.departed.contains(&new.stat.identity())
            || (self.departed.contains(&(new.stat.inode, 0, 0)) && find(new.children(), b"HEAD").is_some())
    }

    fn compare(&mut self, path: RelPath, old: Option<&Entry>, new: Option<&Entry>) {
        let [before, mut after] = [old, new].map(|entry| entry.map_or(State::Absent, Entry::state));
        if new.is_some_and(|new| self.has_arrived(new)) {
            after = State::Unsaved(UnsavedReason::Moved);
        }
        let change = Change::new(path, before, after);
        match (old.zip(new), change.why_unsaved()) {
            (Some((old, new)), Some(why)) if old.stat.kind == new.stat.kind => {
                self.compare_unsaved(change, why, old, new)
            }
            (both, _) => {
                let inside = |entry: Option<_>, state: State| if state.is_folder() { entry } else { None };
                self.compare_children(&change.path, inside(old, before), inside(new, after));
                let in_place = both.is_some_and(|(old, new)| old.stat.inode == new.stat.inode);
                // The same content in another file matters if that is a hard link, which only the disk can tell.
                let is_replaced = !in_place && matches!(after, State::File { .. });
                if before != after || change.why_unsaved().is_some() || is_replaced {
                    self.changes.push(Change { in_place, ..change });
                }
            }
        }
    }

    /// Without the content, only the stat can say whether it changed.
    fn compare_unsaved(&mut self, change: Change, why: UnsavedReason, old: &Entry, new: &Entry) {
        let (was, is) = (old.stat, new.stat);
        if old.folder().is_some() && new.folder().is_some() {
            self.compare_children(&change.path, Some(old), Some(new));
        } else if is.kind != Kind::Folder {
            if (was.identity(), was.mode) != (is.identity(), is.mode) {
                self.changes.push(change);
            }
        } else if why == UnsavedReason::Unreadable && was.mode != is.mode {
            let [before, after] = [was, is].map(|stat| State::Folder { mode: stat.mode });
            self.changes.extend([Change::new(change.path.clone(), before, after), Change::unsaved(change.path, why)]);
        } else if was.identity() != is.identity() {
            self.changes.push(Change::unsaved(change.path, why));
        }
    }

    fn compare_children(&mut self, path: &RelPath, old: Option<&Entry>, new: Option<&Entry>) {
        for (name, old, new) in differing(old.map_or(&[], Entry::children), new.map_or(&[], Entry::children)) {
            self.compare(path.join(name), old, new);
        }
    }
}
