//! Writing a plan's steps: all of them, or in the end none.
//!
//! The steps are in a journal before the first is made. A restore that fails or is killed before
//! its record exists is rolled back from that journal.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::plan::{self, Plan};
use crate::platform;
use crate::snapshot::capture::activity;
use crate::snapshot::change::{Change, OWNER_MAY_WORK, State};
use crate::snapshot::disk::Disk;
use crate::snapshot::error::{At, Result, SnapshotError, found};
use crate::snapshot::files;
use crate::snapshot::git::{self, GitChange, GitRefusal};
use crate::snapshot::store::{Area, Store, Undo, first_line, json_line, remove};

#[derive(Serialize, Deserialize)]
struct Journal {
    /// The restore is complete once the folder of undos has a file of this name.
    record: String,
    /// Names its temporary files.
    id: u32,
    steps: Vec<Change>,
    /// Made after the steps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    git: Option<GitChange>,
}

/// Makes the steps and the change to git, then has `commit` write the file of `record`.
pub fn apply(
    store: &Store,
    disk: &Disk,
    steps: &[Change],
    git: Option<GitChange>,
    record: &Undo,
    commit: impl Fn() -> Result<()>,
) -> Result<()> {
    let journal = Journal { record: record.file_name(), id: fastrand::u32(..), steps: steps.to_vec(), git };
    let file = store.restoring_file();
    store.write(&file, &json_line(&journal).at(&file)?)?;
    let write_all = || {
        activity::announce(store, steps)?;
        journal.write(disk, steps)?;
        if let Some(change) = &journal.git {
            let git = disk.git().ok_or(GitRefusal::Unreadable)?;
            git::apply(&git, &disk.blobs, change, if record.is_redone { "redo" } else { "undo" })?;
        }
        commit()
    };
    match write_all() {
        Ok(()) => remove(&file),
        Err(cause) => Err(match journal.roll_back(store, disk) {
            Ok(_) => SnapshotError::RolledBack(cause.into()),
            Err(_) => SnapshotError::Halfway(cause.into()),
        }),
    }
}

/// Rolls back a restore that was cut short, and returns what it did. `None` if there was none.
pub fn roll_back_unfinished(store: &Store, disk: &Disk) -> Result<Option<Plan>> {
    let file = store.restoring_file();
    let Some(bytes) = found(fs::read(&file)).at(&file)? else { return Ok(None) };
    let journal: Journal = first_line(&bytes).ok_or_else(|| SnapshotError::Damaged(file.clone()))?;
    if store.area(Area::Undos).join(&journal.record).exists() {
        return remove(&file).map(|()| None);
    }
    journal.roll_back(store, disk).map(Some)
}

impl Journal {
    fn roll_back(&self, store: &Store, disk: &Disk) -> Result<Plan> {
        for step in &self.steps {
            let _ = platform::remove_file(&self.temp_beside(&disk.locate(&step.path)));
        }
        let plan = plan::roll_back(disk, &self.steps)?;
        let _ = activity::announce(store, &self.steps.iter().map(Change::reversed).collect::<Vec<_>>());
        self.write(disk, &plan.steps)?;
        if let Some((change, git)) = self.git.as_ref().zip(disk.git()) {
            git::roll_back(&git, &disk.blobs, change)?;
        }
        remove(&store.restoring_file()).map(|()| plan)
    }

    fn write(&self, disk: &Disk, steps: &[Change]) -> Result<()> {
        let located = || steps.iter().map(|step| (disk.locate(&step.path), step));
        for (path, step) in located() {
            if let State::Folder { mode } = step.before {
                files::set_mode(&path, mode | OWNER_MAY_WORK).at(&path)?;
            }
        }
        for (path, step) in located().rev() {
            match (step.before, step.after) {
                (State::Absent, _) | (State::Folder { .. }, State::Folder { .. }) => {}
                (State::Folder { .. }, _) => fs::remove_dir(&path).at(&path)?,
                (_, State::Absent | State::Folder { .. }) => remove(&path)?,
                _ => {}
            }
        }
        located().try_for_each(|(path, step)| self.put(disk, &path, step))?;
        for (path, step) in located().rev() {
            if let State::Folder { mode } = step.after {
                files::set_mode(&path, mode).at(&path)?;
            }
        }
        Ok(())
    }

    fn put(&self, disk: &Disk, path: &Path, step: &Change) -> Result<()> {
        let temp = self.temp_beside(path);
        match (step.before, step.after) {
            (before, State::Folder { .. }) if !before.is_folder() => fs::create_dir(path),
            (State::File { blob: old, .. }, State::File { blob, mode })
                if old == blob && (step.in_place || !disk.is_hard_linked(&step.path)) =>
            {
                files::set_mode(path, mode)
            }
            (State::File { .. }, State::File { blob, mode }) if step.in_place => {
                overwrite(path, &disk.blobs.read(blob)?, mode)
            }
            (_, State::File { blob, mode }) => files::create_like(&temp, &disk.blobs.read(blob)?, mode, path)
                .and_then(|()| platform::rename(&temp, path)),
            (_, State::Link { blob }) => {
                files::create_link(&temp, &disk.blobs.read(blob)?).and_then(|()| platform::rename(&temp, path))
            }
            _ => Ok(()),
        }
        .at(path)
    }

    fn temp_beside(&self, path: &Path) -> PathBuf {
        path.with_file_name(format!(".paicli-restore-{:08x}", self.id))
    }
}

/// Keeps the file's other hard links.
fn overwrite(path: &Path, bytes: &[u8], mode: u32) -> std::io::Result<()> {
    files::set_mode(path, mode | 0o200)?;
    let mut file = platform::open_to_overwrite(path)?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    files::set_mode(path, mode)
}
