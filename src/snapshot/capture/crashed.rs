//! Taking the second snapshot of calls that a crash cut short.

use std::fs::File;
use std::path::PathBuf;
use std::time::SystemTime;

use jiff::Timestamp;
use tokio::task::JoinHandle;

use super::activity;
use super::call::{BEAT, CallFile, GRACE, OpenCall};
use crate::config::Config;
use crate::i18n::Message;
use crate::snapshot::change::{Change, UnsavedReason};
use crate::snapshot::disk::Disk;
use crate::snapshot::error::{At, Result, SnapshotError};
use crate::snapshot::files::{self, Stat};
use crate::snapshot::scan::{Moment, Scanner};
use crate::snapshot::store::{Call, Gap, Line, Store, remove};

/// Keeps a call's file as new as the process. After a crash, that time tells the call's changes
/// from those that the user has made since.
pub struct Heartbeat(JoinHandle<()>);

impl Heartbeat {
    /// Starts a task that updates the times of these files until this is dropped.
    pub fn start(files: Vec<PathBuf>) -> Self {
        Self(tokio::spawn(async move {
            loop {
                tokio::time::sleep(BEAT).await;
                for file in &files {
                    // Windows sets the times only of a file that is open for writing.
                    let file = File::options().write(true).open(file);
                    let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
                }
            }
        }))
    }
}

impl Drop for Heartbeat {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// The calls that were left open by turns that no longer run.
pub fn crashed_calls(store: &Store) -> Result<Vec<CallFile>> {
    Ok(CallFile::all(store)?.into_iter().filter(|call| !store.is_running(&call.turn) && call.path.exists()).collect())
}

/// Records the changes of the calls that a crash cut short. The caller holds the lock for restores.
pub fn record_crashed_calls(config: &Config, store: &Store) -> Result<()> {
    for file in crashed_calls(store)? {
        let record = store.reopen_turn(&file.turn)?;
        match work_of(&file, config, store) {
            Ok(calls) => calls.into_iter().try_for_each(|call| {
                record.append(&Line::Call(call.clone())).and_then(|()| activity::announce(store, &call.changes))
            })?,
            Err(error) => record.append(&Line::Gap(Gap::Failed(Message::of(error))))?,
        }
        remove(&file.path)?;
    }
    Ok(())
}

fn work_of(file: &CallFile, config: &Config, store: &Store) -> Result<Vec<Call>> {
    let stopped = Stat::of(&file.path).at(&file.path)?.modified;
    let call = OpenCall::load(store, file).ok_or_else(|| SnapshotError::Damaged(file.path.clone()))?;
    let added = || call.opening.added.as_ref().map(|folder| folder.as_path().into());
    let scan = |tree| Scanner::starting_from(tree, added()).scan(config, store, Moment::MidTurn);
    let now = call.tree.clone().map(scan).transpose()?;
    let disk = Disk::new(config, store);
    let seen = call.differences(&disk, now.as_deref())?;
    let ended = Timestamp::from_nanosecond(stopped.max(files::nanoseconds(call.opening.started)).into());
    let mut calls = call.own_work(store, &disk, seen, ended.unwrap_or(call.opening.started))?;
    // A folder's time follows its entries, and undo removes one only when it is empty.
    let is_late = |change: &Change| disk.changed_at(&change.path).is_some_and(|changed| changed > stopped + GRACE);
    for change in calls.iter_mut().flat_map(|call| &mut call.changes) {
        if !change.after.is_folder() && is_late(change) {
            *change = Change::unsaved(change.path.clone(), UnsavedReason::AfterCrash);
        }
    }
    Ok(calls)
}
