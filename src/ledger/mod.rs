//! The append-only record of a conversation. Everything else is a view of it.

mod catalog;
mod entry;
mod fork;
mod memory_record;
mod reader;
mod recovery;
mod turn_work;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use catalog::{Listing, find, list, list_everywhere};
pub use entry::*;
pub use fork::fork;
use jiff::Timestamp;
pub use memory_record::*;
use parking_lot::Mutex;
pub use reader::read;
pub use turn_work::TurnWork;

use crate::config::Config;
use crate::i18n::message;
use crate::platform::{self, LockKind};
use crate::protocol::{Actor, Mode, Part, PlanRecord, SessionId, Spend};
use crate::text::Secrets;
use crate::workspace::{open_private, write_private};

/// Why a conversation can't be found, opened, read or written.
#[derive(Debug, thiserror::Error)]
pub enum LedgerError {
    Io { path: PathBuf, source: io::Error },
    InUse(SessionId),
    TooNew { path: PathBuf, version: u32 },
    NotFound(String),
    Ambiguous(String),
}

impl fmt::Display for LedgerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Io { path, source } => message!(
                "Can't use the conversation's file %{path}: %{source}. Check the disk's free space and the folder's \
                 permissions.",
                path = path.display(),
                source
            ),
            Self::InUse(id) => message!(
                "Conversation %{id} is open in another PaiCLI. Close that one, or start a new conversation.",
                id
            ),
            Self::TooNew { path, version } => message!(
                "%{path} has format version %{version}, which is newer than this PaiCLI. Upgrade PaiCLI to open it.",
                path = path.display(),
                version
            ),
            Self::NotFound(id) => {
                message!("No conversation has the id \"%{id}\". `paicli sessions` lists them.", id)
            }
            Self::Ambiguous(id) => message!(
                "More than one conversation's id starts with \"%{id}\". Give more of it; `paicli sessions` lists them.",
                id
            ),
        };
        message.fmt(f)
    }
}

/// The running sums of a ledger.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    seq: u64,
    pub turn: u32,
    pub this_turn: Spend,
    pub total: Spend,
    pub undone: BTreeSet<u32>,
    /// The model and the mode of the latest turn.
    pub model: Option<String>,
    pub mode: Option<Mode>,
    /// The folders that the user has added.
    pub folders: Vec<PathBuf>,
    /// The conversations that this one is a copy of, each with the last turn that was copied.
    pub sources: Vec<(SessionId, u32)>,
    /// The latest plan record of each turn that has one.
    pub last_plan: BTreeMap<u32, Arc<PlanRecord>>,
}

impl Tally {
    /// What is recorded between turns belongs to this one, and goes when it is undone.
    fn last_live_turn(&self) -> u32 {
        (1..=self.turn).rev().find(|turn| !self.undone.contains(turn)).unwrap_or(0)
    }

    /// Adds the ledger's next entry to the sums.
    pub fn count(&mut self, entry: &Entry) {
        self.seq = self.seq.max(entry.seq);
        self.turn = self.turn.max(entry.turn);
        match &entry.body {
            Body::TurnStarted { mode, .. } => {
                self.this_turn = Spend::default();
                self.mode = Some(*mode);
            }
            Body::Usage { spend, model, side } => {
                if !side && entry.actor.is_main() {
                    self.model = Some(model.clone());
                }
                self.this_turn.add(spend);
                self.total.add(spend);
            }
            Body::Plan { record } => drop(self.last_plan.insert(entry.turn, Arc::new(record.clone()))),
            Body::FolderAdded { path } => self.folders.push(path.clone()),
            Body::Forked { from } => self.sources.push((from.clone(), self.turn)),
            Body::Undo { turns } => self.undone.extend(turns),
            Body::Redo { turns } => self.undone.retain(|turn| !turns.contains(turn)),
            _ => {}
        }
    }
}

/// The writer of one conversation's file. It locks the file against other writers, and masks secrets in each entry.
pub struct Ledger {
    header: Header,
    path: PathBuf,
    secrets: Secrets,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Locked while open. A new conversation has no file until its first entry.
    file: Option<File>,
    tally: Tally,
    /// Of the turn that this process ran last.
    work: TurnWork,
}

impl Ledger {
    /// A new conversation with a fresh id. Nothing is written until its first entry.
    pub fn create(config: &Config, secrets: &Secrets) -> Self {
        let created = Timestamp::now();
        let id = format!("{}-{:06x}", created.strftime("%Y%m%d-%H%M%S"), fastrand::u32(..1 << 24));
        let path = catalog::folder(config).join(format!("{id}.jsonl"));
        let header =
            Header { version: VERSION, id: id.into(), workspace: config.root().to_string_lossy().into(), created };
        Self { header, path, secrets: secrets.clone(), state: Mutex::default() }
    }

    /// Takes the writer's lock and repairs what a crash left. Also returns what the user should know.
    pub fn open(path: &Path, secrets: &Secrets) -> Result<(Self, Vec<String>), LedgerError> {
        let file = lock(path)?;
        let header = reader::header(path)?;
        let ledger = Self { header, path: path.into(), secrets: secrets.clone(), state: Mutex::default() };
        let notices = ledger.recover(file)?;
        if ledger.header.version < VERSION {
            raise_version(path, ledger.header.version).map_err(failed(path))?;
        }
        Ok((ledger, notices))
    }

    pub fn id(&self) -> &SessionId {
        &self.header.id
    }

    /// Where its file is, or will be after the first entry.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Gives the conversation the title that lists show.
    pub fn rename(&self, title: &str) -> Result<(), LedgerError> {
        let path = catalog::title_file(&self.path);
        write_private(&path, self.secrets.mask(title).as_bytes()).map_err(failed(&path))
    }

    /// A copy of the running sums. It reads no file.
    pub fn tally(&self) -> Tally {
        self.state.lock().tally.clone()
    }

    /// What the current turn has changed and run so far.
    pub fn turn_work(&self) -> TurnWork {
        self.state.lock().work.clone()
    }

    /// Writes one entry, and returns it as it was stored, with secrets masked. It blocks.
    pub fn append(&self, actor: &Actor, body: Body) -> Result<Entry, LedgerError> {
        let mut state = self.state.lock();
        let turn = match body {
            Body::TurnStarted { .. } => state.tally.turn.saturating_add(1),
            _ => state.tally.last_live_turn(),
        };
        let seq = state.tally.seq.saturating_add(1);
        let entry = Entry { seq, turn, time: Timestamp::now(), actor: actor.clone(), body };
        let (entry, line) = self.masked(entry).map_err(|error| failed(&self.path)(error.into()))?;
        let file = match state.file.take() {
            Some(file) => file,
            None => self.start_file()?,
        };
        append_line(state.file.insert(file), line).map_err(failed(&self.path))?;
        state.tally.count(&entry);
        state.work.follow(&entry.body);
        Ok(entry)
    }

    /// Every entry, read from the file one at a time.
    pub fn entries(&self) -> Result<impl Iterator<Item = Result<Entry, LedgerError>> + use<>, LedgerError> {
        let started = self.state.lock().file.is_some();
        Ok(started.then(|| read(&self.path)).transpose()?.into_iter().flatten())
    }

    /// As `entries`, without the turns that are undone.
    pub fn live_entries(&self) -> Result<impl Iterator<Item = Result<Entry, LedgerError>> + use<>, LedgerError> {
        let undone = self.tally().undone;
        Ok(self.entries()?.filter(move |entry| !entry.as_ref().is_ok_and(|entry| undone.contains(&entry.turn))))
    }

    fn masked(&self, mut entry: Entry) -> serde_json::Result<(Entry, String)> {
        let line = serde_json::to_string(&entry)?;
        if let Cow::Borrowed(_) = self.secrets.mask(&line) {
            return Ok((entry, line));
        }
        if let Body::Assistant(reply) = &mut entry.body {
            for part in &mut reply.parts {
                mask_sealed_part(part, &self.secrets);
            }
        }
        // Only strings are masked: a key of digits could also match a number.
        let mut value = serde_json::to_value(&entry)?;
        mask_strings(&mut value, &self.secrets);
        let line = value.to_string();
        Ok((serde_json::from_value(value)?, line))
    }

    fn start_file(&self) -> Result<File, LedgerError> {
        let mut file = lock(&self.path)?;
        let header = serde_json::to_string(&self.header).map_err(io::Error::from);
        header.and_then(|line| append_line(&mut file, line)).map_err(failed(&self.path))?;
        Ok(file)
    }
}

/// A signature covers the part's bytes, so its masks are recorded in a way that can be reversed for its author.
fn mask_sealed_part(part: &mut Part, secrets: &Secrets) {
    if part.seal.is_none() {
        return;
    }
    let mut fingerprints = Vec::new();
    part.visit_strings(&mut |text| *text = secrets.mask_reversibly(text, &mut fingerprints));
    if let Some(seal) = &mut part.seal {
        seal.masked = fingerprints;
    }
}

/// An older PaiCLI would skip the new entries as damage, so the header has to stop it. Only one digit changes.
fn raise_version(path: &Path, old: u32) -> io::Result<()> {
    let mut file = File::options().read(true).write(true).open(path)?;
    let mut header = Vec::new();
    io::BufReader::new(&file).read_until(b'\n', &mut header)?;
    let field = memchr::memmem::find(&header, b"\"version\"").unwrap_or(header.len());
    let Some(digit) = header[field..].iter().position(|byte| char::from(*byte).to_digit(10) == Some(old)) else {
        return Ok(());
    };
    file.seek(io::SeekFrom::Start((field + digit) as u64))?;
    file.write_all(VERSION.to_string().as_bytes())
}

fn mask_strings(value: &mut serde_json::Value, secrets: &Secrets) {
    match value {
        serde_json::Value::String(text) => *text = secrets.mask(text).into_owned(),
        serde_json::Value::Array(items) => {
            for item in items.iter_mut() {
                mask_strings(item, secrets);
            }
        }
        serde_json::Value::Object(fields) => {
            let texts = fields.iter_mut().filter(|(name, _)| !["type", "role", "time"].contains(&name.as_str()));
            for (_, field) in texts {
                mask_strings(field, secrets);
            }
        }
        _ => {}
    }
}

fn failed(path: &Path) -> impl Fn(io::Error) -> LedgerError {
    move |source| LedgerError::Io { path: path.into(), source }
}

fn lock(path: &Path) -> Result<File, LedgerError> {
    let file = open_private(path).map_err(failed(path))?;
    match platform::try_lock(&file, LockKind::Exclusive) {
        Ok(()) => Ok(file),
        Err(std::fs::TryLockError::WouldBlock) => Err(LedgerError::InUse(catalog::id_of(path))),
        Err(std::fs::TryLockError::Error(error)) => Err(failed(path)(error)),
    }
}

/// A write that fails halfway is taken back, so that the next line is not glued to a fragment.
fn append_line(file: &mut File, mut line: String) -> io::Result<()> {
    line.push('\n');
    let length = file.metadata()?.len();
    file.write_all(line.as_bytes()).inspect_err(|_| drop(platform::truncate(file, length)))
}
