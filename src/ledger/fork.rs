//! Copying a conversation, so that it can go on in two ways.

use std::path::{Path, PathBuf};

use super::{Body, Entry, Ledger, LedgerError, Tally, append_line, catalog, failed, read};
use crate::config::Config;
use crate::protocol::Actor;
use crate::text::Secrets;

/// Copies the ledger at `source` under a new id, up to the end of `last_turn` or of all its turns. A turn that is
/// still running in another PaiCLI is left out. It blocks, and returns the copy's path.
pub fn fork(source: &Path, last_turn: Option<u32>, config: &Config, secrets: &Secrets) -> Result<PathBuf, LedgerError> {
    let mut whole = Tally::default();
    let mut unfinished = None;
    for entry in read(source)? {
        let entry = entry?;
        whole.count(&entry);
        match entry.body {
            Body::TurnStarted { .. } => unfinished = Some(entry.turn),
            Body::TurnEnded { .. } => unfinished = None,
            _ => {}
        }
    }
    let is_left_out = |entry: &Entry| {
        entry.seq > whole.seq || Some(entry.turn) == unfinished || last_turn.is_some_and(|last| entry.turn > last)
    };
    let copy = Ledger::create(config, secrets);
    let mut state = copy.state.lock();
    let mut file = copy.start_file()?;
    for entry in read(source)? {
        let entry = entry?;
        if is_left_out(&entry) {
            break;
        }
        let line = serde_json::to_string(&entry).map_err(std::io::Error::from);
        line.and_then(|line| append_line(&mut file, line)).map_err(failed(&copy.path))?;
        state.tally.count(&entry);
    }
    state.file = Some(file);
    // An undo or a redo that came after the cut still counts.
    let undone: Vec<_> = whole.undone.range(..=state.tally.turn).copied().collect();
    let redone: Vec<_> = state.tally.undone.difference(&whole.undone).copied().collect();
    drop(state);
    if !undone.is_empty() {
        copy.append(&Actor::default(), Body::Undo { turns: undone })?;
    }
    if !redone.is_empty() {
        copy.append(&Actor::default(), Body::Redo { turns: redone })?;
    }
    copy.append(&Actor::default(), Body::Forked { from: catalog::id_of(source) })?;
    Ok(copy.path)
}
