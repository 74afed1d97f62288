//! Copying a conversation, so that it can go on in two ways.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Body, Entry, Ledger, LedgerError, Tally, Topic, append_line, catalog, failed, read};
use crate::config::Config;
use crate::prompt::{Prompts, template};
use crate::protocol::Actor;
use crate::text::{Secrets, one_line};

const MAX_NAMED_FILES: usize = 20;

/// Copies the ledger at `source` under a new id, up to the end of `last_turn` or of all its turns. A turn that is
/// still running in another PaiCLI is left out. It blocks, and returns the copy's path.
pub fn fork(
    source: &Path,
    last_turn: Option<u32>,
    config: &Config,
    secrets: &Secrets,
    prompts: &Prompts,
) -> Result<PathBuf, LedgerError> {
    let mut whole = Tally::default();
    let mut unfinished = None;
    let mut later_changes = Vec::new();
    for entry in read(source)? {
        let entry = entry?;
        whole.count(&entry);
        match entry.body {
            Body::TurnStarted { .. } => unfinished = Some(entry.turn),
            Body::TurnEnded { changed_files, .. } => {
                unfinished = None;
                if last_turn.is_some_and(|last| entry.turn > last) {
                    later_changes.push((entry.turn, changed_files));
                }
            }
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
    // The files stay as they are, so they are newer than what the model knows.
    let live = later_changes.iter().filter(|(turn, _)| !whole.undone.contains(turn));
    let files: BTreeSet<_> = live.flat_map(|(_, files)| files).map(|file| one_line(&file.path, 200)).collect();
    if !files.is_empty() {
        let files = Vec::from_iter(files.into_iter().take(MAX_NAMED_FILES)).join(", ");
        let text = prompts.render(template!("notes/files_changed_later"), &[("files", &files)]);
        copy.append(&Actor::default(), Body::note(Topic::Undo, text))?;
    }
    Ok(copy.path)
}
