//! Moving git's index, branches and `HEAD`, under git's own lock files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::change::{GitChange, Position, SavedIndex, Transition};
use super::check::check_unmoved;
use super::folder::{BRANCHES, MAX_LIST_BYTES};
use super::{GitFolder, Index};
use crate::snapshot::error::{At, Result, SnapshotError, found};
use crate::snapshot::files;
use crate::snapshot::store::{Blobs, remove};
use crate::workspace::read_limited;

/// Makes the change, if git is still where it starts. `reason` goes into the reflogs.
pub fn apply(git: &GitFolder, blobs: &Blobs, change: &GitChange, reason: &str) -> Result<()> {
    let updates = lock_all(git, blobs, change)?;
    check_unmoved(git, blobs, change)?;
    write(git, change, updates, reason)
}

/// Takes back those parts of the change that have been made.
pub fn roll_back(git: &GitFolder, blobs: &Blobs, change: &GitChange) -> Result<()> {
    let Some(now) = git.position() else { return Ok(()) };
    let mut back = change.reversed();
    back.branches.retain(|name, tips| git.tip_of(name) == tips.before);
    back.index.take_if(|index| index.before.load(git, blobs) != Index::read(git));
    if head_line(&now) != head_line(&back.before) {
        back.after = now.clone();
    }
    back.before = now;
    if back.branches.is_empty() && back.index.is_none() && head_line(&back.before) == head_line(&back.after) {
        return Ok(());
    }
    write(git, &back, lock_all(git, blobs, &back)?, "rolled back")
}

/// A file of git's that is locked, with its new content in the lock file. Dropping it gives the lock up.
struct Update {
    file: PathBuf,
    lock: Option<PathBuf>,
    removes: bool,
}

impl Update {
    /// `content` is asked once the lock is held. `None` removes the file.
    fn lock(file: PathBuf, content: impl FnOnce() -> Result<Option<Vec<u8>>>) -> Result<Self> {
        let lock = file.with_added_extension("lock");
        create_folder_of(&lock).at(&lock)?;
        let mut locked = match File::create_new(&lock) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Err(SnapshotError::GitLocked(lock)),
            created => created.at(&lock)?,
        };
        let mut update = Self { file, lock: Some(lock), removes: true };
        if let Some(bytes) = content()? {
            locked.write_all(&bytes).and_then(|()| locked.sync_data()).at(&update.file)?;
            update.removes = false;
        }
        Ok(update)
    }

    fn commit(mut self) -> Result<()> {
        if self.removes {
            return remove(&self.file);
        }
        if let Some(lock) = &self.lock {
            // Git leaves the empty folder of a branch `a/b` where a branch `a` may have to go.
            let _ = fs::remove_dir(&self.file);
            crate::platform::rename(lock, &self.file).at(&self.file)?;
        }
        self.lock = None;
        Ok(())
    }
}

impl Drop for Update {
    fn drop(&mut self) {
        if let Some(lock) = &self.lock {
            let _ = fs::remove_file(lock);
        }
    }
}

fn lock_all(git: &GitFolder, blobs: &Blobs, change: &GitChange) -> Result<Vec<Update>> {
    let mut updates = Vec::new();
    if let Some(index) = &change.index {
        updates.push(Update::lock(git.index_file(), || match index.after {
            SavedIndex::Blob(blob) => blobs.read(blob).map(Some),
            SavedIndex::Absent => Ok(None),
            SavedIndex::Unknown => Err(super::GitRefusal::Lost.into()),
        })?);
    }
    let deleted = change.branches.iter().filter(|(_, tips)| tips.after.is_none());
    let deleted: Vec<_> = deleted.map(|(name, _)| format!(" {BRANCHES}{name}\n")).collect();
    if !deleted.is_empty() {
        let file = git.common.join("packed-refs");
        updates.push(Update::lock(file.clone(), || without_lines_ending(&file, &deleted))?);
    }
    for (name, tips) in &change.branches {
        let line = tips.after.as_ref().map(|commit| format!("{commit}\n").into_bytes());
        updates.push(Update::lock(git.common.join(BRANCHES).join(name), || Ok(line))?);
    }
    updates.push(Update::lock(git.own.join("HEAD"), || Ok(Some(head_line(&change.after).into_bytes())))?);
    Ok(updates)
}

fn without_lines_ending(file: &Path, ends: &[String]) -> Result<Option<Vec<u8>>> {
    let Some(bytes) = found(read_limited(file, MAX_LIST_BYTES)).at(file)? else { return Ok(None) };
    let lines = bytes.split_inclusive(|byte| *byte == b'\n');
    Ok(Some(lines.filter(|line| !ends.iter().any(|end| line.ends_with(end.as_bytes()))).flatten().copied().collect()))
}

/// The reflogs come first, so that no commit is ever without a name.
fn write(git: &GitFolder, change: &GitChange, updates: Vec<Update>, reason: &str) -> Result<()> {
    let log_of = |branch: &str| git.common.join("logs").join(BRANCHES).join(branch);
    let mut visited = vec![&change.before.commit];
    for (name, tips) in &change.branches {
        if tips.after.is_some() {
            append_to_log(&log_of(name), tips, reason)?;
        } else if tips.before != change.before.commit {
            // A deleted branch loses its own reflog, so that of `HEAD` has to keep its commits.
            visited.push(&tips.before);
        }
    }
    visited.push(&change.after.commit);
    for pair in visited.windows(2).filter(|pair| pair[0] != pair[1]) {
        let moved = Transition { before: pair[0].clone(), after: pair[1].clone() };
        append_to_log(&git.own.join("logs/HEAD"), &moved, reason)?;
    }
    for update in updates {
        update.commit()?;
    }
    for (name, _) in change.branches.iter().filter(|(_, tips)| tips.after.is_none()) {
        remove(&log_of(name))?;
    }
    Ok(())
}

fn append_to_log(log: &Path, moved: &Transition<Option<String>>, reason: &str) -> Result<()> {
    let nothing = "0".repeat(moved.before.as_ref().or(moved.after.as_ref()).map_or(0, String::len));
    let [old, new] = [&moved.before, &moved.after].map(|commit| commit.as_ref().unwrap_or(&nothing));
    let line = format!("{old} {new} PaiCLI <> {} +0000\tpaicli: {reason}\n", Timestamp::now().as_second());
    create_folder_of(log).and_then(|()| files::append(log, line.as_bytes())).at(log)
}

fn create_folder_of(file: &Path) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)
}

fn head_line(position: &Position) -> String {
    match &position.branch {
        Some(branch) => format!("ref: {BRANCHES}{branch}\n"),
        None => format!("{}\n", position.commit.as_deref().unwrap_or_default()),
    }
}
