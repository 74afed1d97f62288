//! Changes as people read them.

use std::time::{Duration, Instant};

use super::Shared;
use super::change::{Change, State, by_file, by_path};
use super::store::Blobs;
use crate::protocol::{ChangedFile, FileDiff, LineKind};
use crate::text::{self, Charset, Secrets};

const MAX_DIFFED_BYTES: usize = 4 << 20;
/// The end of a turn waits no longer than this for line counts. Files past it are listed without.
const COUNTING_TIME: Duration = Duration::from_millis(300);

pub fn of_files(shared: &Shared, changes: &[Change]) -> Vec<FileDiff> {
    let (blobs, files) = (shared.blobs(), by_path(changes).into_values().flatten().filter(Change::is_to_a_file));
    files.map(|change| describe(&change, &blobs, &shared.config.secrets)).collect()
}

pub fn line_counts(shared: &Shared, changes: &[Change]) -> Vec<ChangedFile> {
    let (blobs, started) = (shared.blobs(), Instant::now());
    let count = |(path, chain): (_, Vec<Change>)| {
        let counted = chain.iter().filter(|_| started.elapsed() < COUNTING_TIME);
        let diffs: Vec<_> = counted.map(|change| describe(change, &blobs, &shared.config.secrets)).collect();
        let lines = |kind| diffs.iter().map(|diff| diff.count(kind)).sum();
        ChangedFile { path: format!("{path}"), added: lines(LineKind::Added), removed: lines(LineKind::Removed) }
    };
    by_file(changes).into_iter().map(count).collect()
}

pub fn describe(change: &Change, blobs: &Blobs, secrets: &Secrets) -> FileDiff {
    let path = change.path.to_string();
    let mut remarks: Vec<_> = remark(change).into_iter().collect();
    let mut hunks = Vec::new();
    if change.why_unsaved().is_none() && change.before.blob() != change.after.blob() {
        match (text_of(change.before, blobs), text_of(change.after, blobs)) {
            (Ok(before), Ok(after)) => {
                let diff = text::diff(&path, &secrets.mask(&before), &secrets.mask(&after));
                hunks = diff.hunks;
                remarks.extend(diff.remark);
            }
            (Err(why), _) | (_, Err(why)) => remarks.push(why.into()),
        }
    }
    if hunks.is_empty() && remarks.is_empty() {
        remarks.push("only its encoding, or a secret in it, differs".into());
    }
    FileDiff { path, hunks, remark: (!remarks.is_empty()).then(|| remarks.join(", ")), totals: None }
}

fn text_of(state: State, blobs: &Blobs) -> Result<String, &'static str> {
    let Some(blob) = state.blob() else { return Ok(String::new()) };
    let bytes = blobs.read(blob).map_err(|_| "its saved copy is missing")?;
    if bytes.len() > MAX_DIFFED_BYTES {
        return Err("too large to show");
    }
    Ok(Charset::detect(&bytes).ok_or("binary")?.decode(&bytes).into_owned())
}

fn remark(change: &Change) -> Option<String> {
    let noun = |state| match state {
        State::Link { .. } => "symlink",
        State::Folder { .. } => "folder",
        _ => "file",
    };
    Some(match (change.before, change.after) {
        (State::Unsaved(why), _) | (_, State::Unsaved(why)) => format!("can't be shown or restored: {why}"),
        (State::Absent, after) => format!("new {}", noun(after)),
        (before, State::Absent) => format!("deleted {}", noun(before)),
        (State::File { mode: old, .. }, State::File { mode: new, .. })
        | (State::Folder { mode: old }, State::Folder { mode: new }) => {
            return (old != new).then(|| format!("mode {old:o} → {new:o}"));
        }
        (State::Link { .. }, State::Link { .. }) => "symlink".into(),
        (before, after) => format!("{} → {}", noun(before), noun(after)),
    })
}
