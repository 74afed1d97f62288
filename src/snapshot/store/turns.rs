//! The record of a turn: a file of JSON lines, locked while the turn runs.

use std::fmt;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Area, Store, in_folder, json_line};
use crate::i18n::{Message, message};
use crate::platform::{self, LockKind};
use crate::protocol::{SessionId, TaskId};
use crate::snapshot::change::{Change, RelPath};
use crate::snapshot::error::{At, Result, found};
use crate::snapshot::files;
use crate::snapshot::git::GitStep;
use crate::workspace::open_private;

/// Identifies a turn among all conversations of a workspace. Keys sort by their start time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TurnKey {
    pub started: Timestamp,
    /// As in the conversation's ledger.
    pub number: u32,
    pub session: SessionId,
}

impl TurnKey {
    /// Compares without the start time, since the ledger and the record each have their own time for a turn.
    pub fn is_same_turn(&self, other: &Self) -> bool {
        self.number == other.number && self.session == other.session
    }

    /// Whether the turn belongs to this conversation. `None` stands for any conversation.
    pub fn is_of(&self, session: Option<&SessionId>) -> bool {
        session.is_none_or(|id| *id == self.session)
    }

    /// The key as a part of a file name: `NANOSECONDS_NUMBER_SESSION`.
    pub fn file_stem(&self) -> String {
        format!("{}_{}_{}", files::nanoseconds(self.started), self.number, self.session)
    }

    /// The reverse of `file_stem`.
    pub fn from_file_stem(stem: &str) -> Option<Self> {
        let (started, rest) = stem.split_once('_')?;
        let (number, session) = rest.split_once('_')?;
        let started = Timestamp::from_nanosecond(started.parse::<i64>().ok()?.into()).ok()?;
        Some(Self { started, number: number.parse().ok()?, session: session.into() })
    }
}

/// One line of a turn's record.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    Prompt(String),
    Call(Call),
    Gap(Gap),
    Git(GitStep),
}

/// The changes that one call made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    /// Orders the calls of parallel tasks, which end in another order than they write.
    pub at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    pub changes: Vec<Change>,
}

/// A part of a turn whose changes are not known, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    /// Commands ran with no snapshot around them, by a rule that the user was told of.
    Uncovered(Message),
    Failed(Message),
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Uncovered(why) => message!(
                "%{why} Only files that tools edit are saved, so undo can't restore what commands change.",
                why
            )
            .fmt(f),
            Self::Failed(why) => {
                message!("The snapshot failed, so this turn can't be fully undone. %{why}", why).fmt(f)
            }
        }
    }
}

/// A turn's record in memory: its prompt, its changes to files and git, and its gaps.
#[derive(Clone, Debug)]
pub struct Turn {
    pub key: TurnKey,
    pub prompt: String,
    calls: Vec<Call>,
    pub gaps: Vec<Gap>,
    /// Oldest first.
    pub git: Vec<GitStep>,
}

impl Turn {
    pub fn new(key: TurnKey) -> Self {
        Self { key, prompt: String::new(), calls: Vec::new(), gaps: Vec::new(), git: Vec::new() }
    }

    /// Takes in one line of the record. Calls are kept in order of time, and a repeated gap is dropped.
    pub fn add(&mut self, line: Line) {
        match line {
            Line::Prompt(prompt) => self.prompt = prompt,
            Line::Call(call) => self.calls.insert(self.calls.partition_point(|earlier| earlier.at <= call.at), call),
            Line::Gap(gap) if self.gaps.contains(&gap) => {}
            Line::Gap(gap) => self.gaps.push(gap),
            Line::Git(step) => self.git.push(step),
        }
    }

    /// Leaves out the changes at these paths and below them.
    pub fn forget(&mut self, paths: &[RelPath]) {
        for call in &mut self.calls {
            call.changes.retain(|change| !change.path.is_within_any(paths));
        }
    }

    /// Oldest first.
    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    /// The changes of all its calls, oldest first.
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.calls.iter().flat_map(|call| &call.changes)
    }
}

/// The open file of a turn's record.
pub struct TurnRecord {
    path: PathBuf,
    file: File,
}

impl TurnRecord {
    pub fn append(&self, line: &Line) -> Result<()> {
        json_line(line).and_then(|line| (&self.file).write_all(&line)).at(&self.path)
    }

    /// Appends a line, or else cuts the record's end off: a record that can't say what it lacks must not pass for
    /// whole. Cutting works on a full disk too.
    pub fn append_or_spoil(&self, line: &Line) {
        if self.append(line).is_err() {
            let _ = self
                .file
                .metadata()
                .and_then(|metadata| platform::truncate(&self.file, metadata.len().saturating_sub(2)));
        }
    }

    /// Says that the turn has ended.
    pub fn release(&self) {
        let _ = platform::unlock(&self.file);
    }
}

impl Store {
    pub fn turn_file(&self, key: &TurnKey) -> PathBuf {
        self.area(Area::Turns).join(key.file_stem() + ".jsonl")
    }

    /// Creates a turn's record with its prompt, and the store if need be. The record is locked until its release.
    pub fn start_turn(&self, key: &TurnKey, prompt: &str) -> Result<TurnRecord> {
        self.create()?;
        let path = self.turn_file(key);
        let file = in_folder(&path, || files::create_private(&path)).at(&path)?;
        platform::lock(&file).at(&path)?;
        let record = TurnRecord { path, file };
        record.append(&Line::Prompt(prompt.into()))?;
        Ok(record)
    }

    /// Opens the record of a turn that crashed, without the line that the crash may have torn.
    pub fn reopen_turn(&self, key: &TurnKey) -> Result<TurnRecord> {
        let path = self.turn_file(key);
        let file = open_private(&path).at(&path)?;
        let whole = memchr::memrchr(b'\n', &fs::read(&path).at(&path)?).map_or(0, |at| at + 1);
        platform::truncate(&file, whole as u64).at(&path)?;
        Ok(TurnRecord { path, file })
    }

    /// Whether any process still holds the lock on the turn's record.
    pub fn is_running(&self, key: &TurnKey) -> bool {
        File::open(self.turn_file(key))
            .is_ok_and(|file| matches!(platform::try_lock(&file, LockKind::Shared), Err(TryLockError::WouldBlock)))
    }

    /// The keys of all recorded turns, the newest first.
    pub fn turn_keys(&self) -> Result<Vec<TurnKey>> {
        let names = self.names(Area::Turns)?;
        let mut keys: Vec<_> =
            names.iter().filter_map(|name| TurnKey::from_file_stem(name.strip_suffix(".jsonl")?)).collect();
        keys.sort_by(|a, b| b.cmp(a));
        Ok(keys)
    }

    /// Reads a turn's record. What is missing or damaged becomes a gap.
    pub fn read_turn(&self, key: &TurnKey) -> Result<Turn> {
        let path = self.turn_file(key);
        let mut turn = Turn::new(key.clone());
        let gap = |why| Line::Gap(Gap::Failed(why));
        let bytes = found(fs::read(&path)).at(&path)?.unwrap_or_default();
        if bytes.is_empty() {
            turn.add(gap(message!("It has no snapshot: none could be taken, or it was pruned.")));
        }
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            turn.add(serde_json::from_slice(line).unwrap_or_else(|_| gap(message!("Its record is damaged."))));
        }
        Ok(turn)
    }
}
