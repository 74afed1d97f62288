//! The record of an undo: which turns it took back, and what it changed on disk to do so.
//!
//! An undo counts from the moment that its file exists, and a redo from the moment that it is renamed.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Area, Store, TurnKey, first_line, json_line};
use crate::snapshot::change::{Change, RelPath};
use crate::snapshot::error::{At, Result, SnapshotError};
use crate::snapshot::files;
use crate::snapshot::git::{GitChange, Position};

/// What an undo takes back.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parts {
    Both,
    Files,
    Conversation,
}

/// How much of its turns an undo takes back. All but `Whole` keep the conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    #[default]
    Whole,
    /// All of one turn, though later ones stay.
    OneTurn,
    /// These files and folders. The rest can still be undone.
    Paths(Vec<RelPath>),
    /// What git holds of turns whose files are undone already.
    Git,
}

impl Extent {
    /// Whether the turns count as undone after an undo of this extent.
    pub fn uses_up_turns(&self) -> bool {
        matches!(self, Self::Whole | Self::OneTurn)
    }
}

/// The record of one undo. It is the first line of its file, and the second line has the changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Undo {
    pub time: Timestamp,
    /// The newest first.
    pub turns: Vec<TurnKey>,
    pub parts: Parts,
    /// The first few paths that it changed.
    pub paths: Vec<String>,
    #[serde(default)]
    pub extent: Extent,
    /// What it did to git.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git: Option<GitChange>,
    /// Where git stood afterwards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position: Option<Position>,
    #[serde(skip)]
    pub is_redone: bool,
}

impl Undo {
    /// Its time in nanoseconds, with the ending `undone` or `redone`.
    pub fn file_name(&self) -> String {
        format!("{:020}.{}", files::nanoseconds(self.time), if self.is_redone { "redone" } else { "undone" })
    }

    /// Whether it concerns this turn, and has not been redone.
    pub fn holds_for(&self, turn: &TurnKey) -> bool {
        !self.is_redone && self.turns.iter().any(|key| key.is_same_turn(turn))
    }

    /// The same record as it is after a redo.
    pub fn redone(&self) -> Self {
        Self { is_redone: true, ..self.clone() }
    }
}

impl Store {
    pub fn undo_file(&self, undo: &Undo) -> PathBuf {
        self.area(Area::Undos).join(undo.file_name())
    }

    /// All undos, the oldest first. One that can't be read is skipped.
    pub fn undos(&self) -> Result<Vec<Undo>> {
        let read = |name: String| {
            let mut line = Vec::new();
            BufReader::new(File::open(self.area(Area::Undos).join(&name)).ok()?).read_until(b'\n', &mut line).ok()?;
            Some(Undo { is_redone: name.ends_with(".redone"), ..first_line(&line)? })
        };
        Ok(self.names(Area::Undos)?.into_iter().filter_map(read).collect())
    }

    /// Reads what an undo changed on disk, which a redo reverses.
    pub fn undo_changes(&self, undo: &Undo) -> Result<Vec<Change>> {
        let path = self.undo_file(undo);
        let bytes = fs::read(&path).at(&path)?;
        bytes.split(|byte| *byte == b'\n').nth(1).and_then(first_line).ok_or(SnapshotError::Damaged(path))
    }

    /// Writes the undo's file, from which moment the undo counts.
    pub fn record_undo(&self, undo: &Undo, changes: &[Change]) -> Result<()> {
        let path = self.undo_file(undo);
        self.write(&path, &[json_line(undo).at(&path)?, json_line(&changes).at(&path)?].concat())
    }

    /// Renames the undo's file, from which moment it counts as redone.
    pub fn record_redo(&self, undo: &Undo) -> Result<()> {
        let path = self.undo_file(undo);
        fs::rename(&path, self.undo_file(&undo.redone())).at(&path)
    }
}
