//! Changes as people read them.

use std::time::{Duration, Instant};

use super::Shared;
use super::change::{Change, State, by_file, by_path};
use super::history::TurnDiffs;
use super::review::Review;
use super::store::Blobs;
use crate::i18n::{Message, message};
use crate::protocol::{ChangedFile, FileDiff, LineKind};
use crate::text::{self, Charset};

const MAX_DIFFED_BYTES: usize = 4 << 20;
/// The end of a turn waits no longer than this for line counts. Files past it are listed without.
const COUNTING_TIME: Duration = Duration::from_millis(300);

/// How many of the files that a command changed are shown when it ends.
const MAX_SHOWN_FILES: usize = 10;

/// The diffs of the changed files, sorted by path and with secrets masked.
pub fn of_files(shared: &Shared, changes: &[Change]) -> Vec<FileDiff> {
    let blobs = shared.blobs();
    let files = by_path(changes).into_values().flatten().filter(Change::is_to_a_file);
    files.map(|change| describe(&change, &blobs, shared)).collect()
}

/// The first few diffs of what one command changed, shortened.
pub fn of_command(shared: &Shared, changes: &[Change]) -> TurnDiffs {
    let blobs = shared.blobs();
    let review = Review::of(by_path(changes).into_values().flatten().filter(Change::is_to_a_file), &blobs);
    let started = Instant::now();
    let mut diffs = Vec::new();
    for item in review.items.iter().take(MAX_SHOWN_FILES) {
        diffs.push(text::shortened(item.describe(&blobs, shared)));
        if started.elapsed() > COUNTING_TIME {
            break;
        }
    }
    TurnDiffs { more: review.items.len() - diffs.len(), diffs, ignored: Vec::new() }
}

/// Each changed file with its added and removed lines. The counts are zero once `COUNTING_TIME` has passed.
pub fn line_counts(shared: &Shared, changes: &[Change]) -> Vec<ChangedFile> {
    let blobs = shared.blobs();
    let started = Instant::now();
    let mut files = Vec::new();
    for (path, chain) in by_file(changes) {
        let mut file = ChangedFile { path: path.shown(&shared.workspace), added: 0, removed: 0 };
        if started.elapsed() < COUNTING_TIME {
            for change in &chain {
                let diff = describe(change, &blobs, shared);
                file.added += diff.count(LineKind::Added);
                file.removed += diff.count(LineKind::Removed);
            }
        }
        files.push(file);
    }
    files
}

pub(super) fn describe(change: &Change, blobs: &Blobs, shared: &Shared) -> FileDiff {
    let path = change.path.shown(&shared.workspace);
    let mut remarks: Vec<_> = remark(change).into_iter().collect();
    let mut hunks = Vec::new();
    let mut totals = None;
    if change.why_unsaved().is_none() && change.before.blob() != change.after.blob() {
        match (text_of(change.before, blobs), text_of(change.after, blobs)) {
            (Ok(before), Ok(after)) => {
                let diff = text::diff(&path, &shared.secrets.mask(&before), &shared.secrets.mask(&after));
                hunks = diff.hunks;
                totals = diff.totals;
                remarks.extend(diff.remark);
            }
            (Err(why), _) | (_, Err(why)) => remarks.push(why),
        }
    }
    if hunks.is_empty() && remarks.is_empty() {
        remarks.push(message!("only its encoding, or a secret in it, differs"));
    }
    FileDiff { path, hunks, remark: (!remarks.is_empty()).then(|| Message::list(&remarks)), totals }
}

/// The text of a saved state, or why it can't be shown.
pub fn text_of(state: State, blobs: &Blobs) -> Result<String, Message> {
    let Some(blob) = state.blob() else { return Ok(String::new()) };
    let bytes = blobs.read(blob).map_err(|_| message!("its saved copy is missing"))?;
    if bytes.len() > MAX_DIFFED_BYTES {
        return Err(message!("too large to show"));
    }
    Ok(Charset::detect(&bytes).ok_or_else(|| message!("binary"))?.decode(&bytes).into_owned())
}

fn remark(change: &Change) -> Option<Message> {
    let noun = |state| match state {
        State::Link { .. } => message!("symlink"),
        State::Folder { .. } => message!("folder"),
        _ => message!("file"),
    };
    Some(match (change.before, change.after) {
        (State::Unsaved(why), _) | (_, State::Unsaved(why)) => message!("can't be shown or restored: %{why}", why),
        (State::Absent, after) => message!("new %{noun}", noun = noun(after)),
        (before, State::Absent) => message!("deleted %{noun}", noun = noun(before)),
        (State::File { mode: old, .. }, State::File { mode: new, .. })
        | (State::Folder { mode: old }, State::Folder { mode: new }) => {
            return (old != new)
                .then(|| message!("mode %{old} → %{new}", old = format!("{:o}", old), new = format!("{:o}", new)));
        }
        (State::Link { .. }, State::Link { .. }) => message!("symlink"),
        (before, after) => Message::join([noun(before), noun(after)], " → "),
    })
}
