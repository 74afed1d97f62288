//! Telling a command's changes from those that other calls made while it ran.
//!
//! Every writer in the workspace appends what it changed to one file. A command notes that file's
//! length when it starts, and what follows there is not its own work. A line with the time comes before each list of
//! changes, for the commands of other workspaces.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};

use jiff::Timestamp;

use crate::snapshot::change::{Change, RelPath, UnsavedReason};
use crate::snapshot::error::{At, Result, found};
use crate::snapshot::files::{self, Stat};
use crate::snapshot::store::Store;
use crate::workspace::open_private;

/// The activity file's length in bytes, to be given to `since` later.
pub fn position(store: &Store) -> u64 {
    store.activity_file().metadata().map_or(0, |metadata| metadata.len())
}

/// Appends changes to the activity file, so that running commands don't take them for their own.
pub fn announce(store: &Store, changes: &[Change]) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    let file = store.activity_file();
    // The newline comes first, so that a line torn by a crash spoils no other.
    let mut line = format!("\n\"{}\"\n", Timestamp::now()).into_bytes();
    serde_json::to_writer(&mut line, changes).at(&file)?;
    open_private(&file).and_then(|mut file| file.write_all(&line)).at(&file)
}

/// The changes that were announced after `position`, by path and oldest first.
pub fn since(store: &Store, position: u64) -> Result<BTreeMap<RelPath, Vec<Change>>> {
    let path = store.activity_file();
    let mut bytes = Vec::new();
    if let Some(mut file) = found(File::open(&path)).at(&path)? {
        file.seek(SeekFrom::Start(position)).and_then(|_| file.read_to_end(&mut bytes)).at(&path)?;
    }
    let lines = bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Vec<Change>>(line).ok());
    let mut by_path: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for change in lines.flatten() {
        by_path.entry(change.path.clone()).or_default().push(change);
    }
    Ok(by_path)
}

/// The changes that were announced after `time`, oldest first.
pub fn after(store: &Store, time: Timestamp) -> Result<Vec<Change>> {
    let path = store.activity_file();
    // Some file systems keep times in whole seconds, or in twos.
    if !Stat::of(&path).is_ok_and(|stat| stat.modified >= files::nanoseconds(time) - 2 * files::SECOND) {
        return Ok(Vec::new());
    }
    let mut changes = Vec::new();
    let mut is_later = false;
    for line in std::fs::read(&path).at(&path)?.split(|byte| *byte == b'\n') {
        if let Ok(announced) = serde_json::from_slice::<Timestamp>(line) {
            is_later = announced >= time;
        } else if is_later {
            changes.extend(serde_json::from_slice::<Vec<Change>>(line).unwrap_or_default());
        }
    }
    Ok(changes)
}

/// What is left of a change that a command saw, once the others' changes to that path are taken out:
/// the part before theirs, and the part after.
pub fn subtract(seen: Change, mut others: &[Change]) -> (Option<Change>, Option<Change>) {
    // Some were made before the command's first scan, or after its second.
    if let Some(at) = others.iter().rposition(|other| other.after == seen.before && other.why_unsaved().is_none()) {
        others = &others[at + 1..];
    }
    if others.last().is_some_and(|last| last.after != seen.after)
        && let Some(at) = others.iter().position(|other| other.before == seen.after)
    {
        others = &others[..at];
    }
    let (Some(first), Some(last)) = (others.first(), others.last()) else { return (None, Some(seen)) };
    if seen.why_unsaved().is_some() {
        return (None, None);
    }
    let part = |before, after| (before != after).then(|| Change { before, after, ..seen.clone() });
    let late = part(last.after, seen.after).or_else(|| {
        others
            .iter()
            .any(|other| other.in_doubt)
            .then(|| Change::unsaved(seen.path.clone(), UnsavedReason::OtherCommand))
    });
    (part(seen.before, first.before), late)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::change::State;

    fn change((before, after): (u32, u32)) -> Change {
        Change::new(RelPath::default(), State::Folder { mode: before }, State::Folder { mode: after })
    }

    #[test]
    fn a_command_keeps_only_the_steps_that_nobody_else_took() {
        let cases = [
            (vec![], None, Some((1, 4))),
            (vec![(1, 4)], None, None),
            (vec![(1, 2), (2, 4)], None, None),
            (vec![(2, 3)], Some((1, 2)), Some((3, 4))),
            (vec![(0, 1)], None, Some((1, 4))),
            (vec![(4, 5)], None, Some((1, 4))),
            (vec![(0, 1), (1, 2), (4, 5)], None, Some((2, 4))),
        ];
        for (others, early, late) in cases {
            let changes: Vec<_> = others.iter().copied().map(change).collect();
            assert_eq!(subtract(change((1, 4)), &changes), (early.map(change), late.map(change)), "{others:?}");
        }
    }
}
