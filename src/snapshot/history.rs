//! The turns of a workspace, which of them are undone, and what they changed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::change::{Change, RelPath, State, by_file, by_path};
use super::error::{At, Result, SnapshotError, found};
use super::review::Review;
use super::store::{Extent, Parts, Turn, TurnKey, Undo};
use super::{Shared, Snapshots};
use crate::ledger::{self, Body, Ledger, Tally};
use crate::protocol::{Actor, FileDiff, SessionId};
use crate::workspace::read_limited;

/// The recorded turns and undos of a workspace, in all its conversations.
pub struct History {
    /// The newest first.
    pub turns: Vec<TurnKey>,
    /// The oldest first.
    pub undos: Vec<Undo>,
}

/// A plain file before a turn and after it. `None` means that there was no such file.
pub struct TurnFile {
    /// Relative to the workspace.
    pub path: PathBuf,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
}

/// Changes, ready to be shown.
#[derive(Default)]
pub struct TurnDiffs {
    pub diffs: Vec<FileDiff>,
    /// How many were left out.
    pub more: usize,
    /// The ignored and generated files that changed, or the folders that hold them.
    pub ignored: Vec<String>,
}

impl History {
    /// The undo that has taken this turn back.
    pub fn undo_of(&self, turn: &TurnKey) -> Option<&Undo> {
        self.undos.iter().find(|undo| undo.extent.uses_up_turns() && undo.holds_for(turn))
    }

    /// The turn without the parts that have been taken back by themselves.
    pub(super) fn rest_of(&self, mut turn: Turn) -> Turn {
        let key = turn.key.clone();
        for undo in self.undos.iter().filter(|undo| undo.holds_for(&key)) {
            if let Extent::Paths(paths) = &undo.extent {
                turn.forget(paths);
            }
            if undo.git.is_some() {
                turn.git.clear();
            }
        }
        turn
    }

    /// The one that a redo would take back, in one conversation or in all.
    pub fn last_undo(&self, session: Option<&SessionId>) -> Option<&Undo> {
        self.undos.iter().rfind(|undo| !undo.is_redone && undo.turns.iter().all(|key| key.is_of(session)))
    }
}

impl Turn {
    /// The files that differ after the turn, sorted. Folders and build output are left out.
    pub fn changed_files(&self) -> Vec<RelPath> {
        by_file(self.changes()).into_keys().collect()
    }
}

/// The changes of these turns in the order that they were made, also where turns overlapped.
pub(super) fn changes_of(turns: &[Turn]) -> Vec<Change> {
    let mut calls: Vec<_> = turns.iter().rev().flat_map(Turn::calls).collect();
    calls.sort_by_key(|call| call.at);
    calls.into_iter().flat_map(|call| call.changes.iter().cloned()).collect()
}

impl Shared {
    pub(super) fn history(&self) -> Result<History> {
        self.store.exists()?;
        Ok(History { turns: self.store.turn_keys()?, undos: self.store.undos()? })
    }

    pub(super) fn read_turns(&self, keys: &[TurnKey]) -> Result<Vec<Turn>> {
        keys.iter().map(|key| self.store.read_turn(key)).collect()
    }
}

impl Snapshots {
    /// Reads which turns and undos are on record. It fails on a store of a newer format.
    pub fn history(&self) -> Result<History> {
        self.0.history()
    }

    /// At most the last `wanted` turns that are not undone, the newest first. The ledgers are asked
    /// too, so that a turn which could not be recorded is never passed over for an older one.
    pub fn last_turns(&self, session: Option<&SessionId>, wanted: usize) -> Result<Vec<Turn>> {
        let history = self.history()?;
        let is_wanted = |key: &TurnKey| key.is_of(session) && history.undo_of(key).is_none();
        let mut keys: Vec<_> = history.turns.iter().filter(|key| is_wanted(key)).take(wanted).cloned().collect();
        let oldest = keys.last().map(|key| key.started);
        let ledgers =
            ledger::list(&self.0.config).into_iter().filter(|listing| session.is_none_or(|id| *id == listing.id));
        for (at, listing) in ledgers.enumerate() {
            if at > 0 && oldest.is_none_or(|oldest| listing.updated < oldest) {
                break;
            }
            let is_recorded = |key: &TurnKey| history.turns.iter().any(|recorded| recorded.is_same_turn(key));
            keys.extend(live_turns_in(&listing)?.into_iter().filter(|key| is_wanted(key) && !is_recorded(key)));
        }
        // Within a conversation the numbers are sure, whatever the clock has done.
        keys.sort_by(|a, b| if session.is_some() { b.number.cmp(&a.number) } else { b.cmp(a) });
        keys.truncate(wanted);
        Ok(self.0.read_turns(&keys)?.into_iter().map(|turn| history.rest_of(turn)).collect())
    }

    /// Reads a turn's whole record, also the parts that are undone. What is missing becomes a gap.
    pub fn read_turn(&self, key: &TurnKey) -> Result<Turn> {
        self.0.store.read_turn(key)
    }

    /// What these turns, the newest first, changed together, with at most `limit` diffs.
    pub fn diffs(&self, turns: &[Turn], limit: usize) -> TurnDiffs {
        let blobs = self.0.blobs();
        let review = Review::of(by_path(&changes_of(turns)).into_values().flatten(), &blobs);
        let shown = review.items.iter().take(limit).map(|item| item.describe(&blobs, &self.0));
        TurnDiffs {
            diffs: shown.collect(),
            more: review.items.len().saturating_sub(limit),
            ignored: review.ignored_names(&self.0.workspace),
        }
    }

    /// Records in a ledger the undos and redos that it has not heard of. Returns whether there were any.
    pub fn catch_up(&self, ledger: &Ledger) -> Result<bool> {
        let undos = self.0.store.undos()?;
        let numbers = |is_redone: bool| -> BTreeSet<u32> {
            let undos = undos.iter().filter(|undo| undo.parts != Parts::Files && undo.is_redone == is_redone);
            undos.flat_map(|undo| &undo.turns).filter(|key| key.session == *ledger.id()).map(|key| key.number).collect()
        };
        let undone = numbers(false);
        let redone = numbers(true);
        let known = ledger.tally().undone;
        let leaving: Vec<_> = undone.difference(&known).copied().collect();
        let returning: Vec<_> = redone.difference(&undone).filter(|turn| known.contains(turn)).copied().collect();
        let has_news = !leaving.is_empty() || !returning.is_empty();
        if !returning.is_empty() {
            ledger.append(&Actor::default(), Body::Redo { turns: returning })?;
        }
        if !leaving.is_empty() {
            ledger.append(&Actor::default(), Body::Undo { turns: leaving })?;
        }
        Ok(has_news)
    }

    /// The undos, redone or not, that took back a conversation's files and left its turns in it. A fork keeps the turns
    /// that it has copied, whatever happens to them in the original.
    pub fn undos_of_files(&self, ledger: &Ledger) -> Result<Vec<Undo>> {
        let Tally { sources, undone, .. } = ledger.tally();
        let is_copied = |key: &TurnKey| {
            !undone.contains(&key.number) && sources.iter().any(|(id, last)| key.session == *id && key.number <= *last)
        };
        let mut undos = self.0.store.undos()?;
        undos.retain(|undo| match undo.parts {
            Parts::Files => undo.turns.iter().any(|key| key.session == *ledger.id() || is_copied(key)),
            Parts::Both => undo.turns.iter().any(is_copied),
            Parts::Conversation => false,
        });
        Ok(undos)
    }

    /// The plain files that a turn changed, also if it has been undone since.
    pub fn turn_files(&self, session: &SessionId, turn: u32) -> Result<Vec<TurnFile>> {
        let turn = self.read_turn(&self.recorded(session, turn)?)?;
        let mut files = Vec::new();
        for (path, chain) in by_path(turn.changes().filter(|change| change.why_unsaved().is_none())) {
            let ends = [chain.first().map(|first| first.before), chain.last().map(|last| last.after)];
            let [before, after] = ends.map(|state| self.bytes_of(state.unwrap_or(State::Absent)));
            files.push(TurnFile { path: path.as_path().into(), before: before?, after: after? });
        }
        files.retain(|file| file.before != file.after);
        Ok(files)
    }

    /// A file as it was when a turn began: before the first change that any turn has made to it since.
    pub fn file_before(&self, session: &SessionId, turn: u32, path: &Path) -> Result<Option<Vec<u8>>> {
        let key = self.recorded(session, turn)?;
        let Some(path) = RelPath::new(path) else { return Ok(None) };
        for later in self.0.store.turn_keys()?.iter().rev().filter(|later| **later >= key) {
            if let Some(change) = self.read_turn(later)?.changes().find(|change| change.path == path) {
                return self.bytes_of(change.before);
            }
        }
        let file = path.under(self.0.config.root());
        let config = &self.0.config;
        found(read_limited(&file, config.settings.snapshots.max_file_bytes())).at(&file)
    }

    fn recorded(&self, session: &SessionId, turn: u32) -> Result<TurnKey> {
        let key = self.history()?.turns.into_iter().find(|key| key.session == *session && key.number == turn);
        key.ok_or_else(|| SnapshotError::NoSnapshot { session: session.clone(), turn })
    }

    fn bytes_of(&self, state: State) -> Result<Option<Vec<u8>>> {
        if let State::File { blob, .. } = state { self.0.blobs().read(blob).map(Some) } else { Ok(None) }
    }
}

/// A ledger that can't be opened has none, but one that fails halfway would give a wrong count.
fn live_turns_in(listing: &ledger::Listing) -> Result<Vec<TurnKey>> {
    let mut tally = Tally::default();
    let mut keys = Vec::new();
    for entry in ledger::read(&listing.path).into_iter().flatten() {
        let entry = entry?;
        tally.count(&entry);
        if let Body::Forked { .. } = entry.body {
            keys.clear();
        }
        if let Body::TurnStarted { .. } = entry.body {
            keys.push(TurnKey { started: entry.time, number: entry.turn, session: listing.id.clone() });
        }
    }
    keys.retain(|key| !tally.undone.contains(&key.number));
    Ok(keys)
}
