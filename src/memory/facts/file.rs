//! The memory file: read without a lock, changed under the lock that the Java PaiCLI takes too.

use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::de::{Deserializer, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Fact, FactError};
use crate::i18n::{count, tr};
use crate::platform::{self, FileId};
use crate::text::decode;
use crate::workspace::{open_private, read_limited, write_private};

const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_LOCK_WAIT: Duration = Duration::from_secs(30);

/// The file that holds the facts of all projects.
pub struct MemoryFile {
    /// An fcntl lock belongs to the whole process, so our own threads take turns here.
    writer: Arc<Mutex<()>>,
    path: PathBuf,
    /// What the user has yet to be told.
    pub warnings: Mutex<Vec<String>>,
}

/// The file's identity, size and time of change, which differ whenever its content does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp(FileId, u64, Option<SystemTime>);

struct Parsed {
    facts: Vec<Fact>,
    /// The file's bytes and what is wrong with them. `facts` are the entries that are whole.
    damage: Option<(Vec<u8>, serde_json::Error)>,
}

impl MemoryFile {
    /// Names the file under `home`, without opening it. A process must use one `writer` lock for all its values.
    pub fn new(home: &Path, writer: Arc<Mutex<()>>) -> Self {
        Self { writer, path: home.join("memory/long_term_memory.json"), warnings: Mutex::default() }
    }

    /// The file's present stamp, or `None` if there is no file.
    pub fn stamp(&self) -> Option<Stamp> {
        self.path.metadata().ok().map(|file| Stamp(FileId::of(&self.path, &file), file.len(), file.modified().ok()))
    }

    /// Reads every row. A damaged file is copied aside, and rewritten with the entries that are whole.
    pub fn read(&self) -> Result<Vec<Fact>, FactError> {
        match self.parse()? {
            Parsed { facts, damage: None } => Ok(facts),
            // A writer may be halfway, so only what is still damaged under the lock is set aside.
            _ => self.update(|facts| Ok(facts.clone())),
        }
    }

    /// Reads the file afresh under the lock, and writes it if `change` changed anything.
    pub fn update<T>(&self, change: impl FnOnce(&mut Vec<Fact>) -> Result<T, FactError>) -> Result<T, FactError> {
        let _turn = self.writer.lock();
        let _lock = self.lock()?;
        let Parsed { mut facts, damage } = self.parse()?;
        let before = render(&facts);
        if let Some((bytes, error)) = damage {
            let time = Timestamp::now().strftime("%Y%m%d-%H%M%S");
            let aside = self.path.with_extension(format!("json.damaged-{time}-{:04x}", fastrand::u16(..)));
            self.write(&aside, &bytes)?;
            self.write(&self.path, before.as_bytes())?;
            self.warnings.lock().push(tr!(
                "The memory file was damaged (%{error}). It is kept as %{aside}, and %{facts} could be recovered \
                 from it.",
                error,
                aside = aside.display(),
                facts = count(facts.len(), "fact")
            ));
        }
        let result = change(&mut facts)?;
        let after = render(&facts);
        if after.len() as u64 > MAX_FILE_BYTES {
            return Err(
                self.failed(io::Error::other(tr!("it would pass %{number} MiB", number = MAX_FILE_BYTES >> 20)))
            );
        }
        if after != before {
            self.write(&self.path, after.as_bytes())?;
        }
        Ok(result)
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> Result<(), FactError> {
        write_private(path, bytes).map_err(|error| self.failed(error))
    }

    fn failed(&self, source: io::Error) -> FactError {
        FactError::Io { path: self.path.clone(), source }
    }

    fn parse(&self) -> Result<Parsed, FactError> {
        let bytes = match read_limited(&self.path, MAX_FILE_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|error| self.failed(error))?,
        };
        let text = decode(&bytes);
        let mut facts = Vec::new();
        let mut reader = serde_json::Deserializer::from_str(&text);
        let read = reader.deserialize_seq(Rows(&mut facts)).and_then(|()| reader.end());
        let error = if text.trim().is_empty() { None } else { read.err() };
        if error.is_some() {
            salvage(&text, &mut facts);
        }
        drop(text);
        Ok(Parsed { facts, damage: error.map(|error| (bytes, error)) })
    }

    /// Held until the file is closed.
    fn lock(&self) -> Result<File, FactError> {
        let path = self.path.with_extension("json.lock");
        let file = open_private(&path).map_err(|error| self.failed(error))?;
        let started = Instant::now();
        loop {
            match platform::try_lock_like_java(&file) {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) if started.elapsed() < MAX_LOCK_WAIT => {
                    std::thread::sleep(Duration::from_millis(fastrand::u64(2..20)));
                }
                Err(TryLockError::WouldBlock) => return Err(FactError::Locked(path)),
                Err(TryLockError::Error(error)) => return Err(self.failed(error)),
            }
        }
    }
}

/// Adds the whole entries of a damaged file that `facts` lacks, by trying to read one at each opening brace.
fn salvage(mut text: &str, facts: &mut Vec<Fact>) {
    let mut ids: HashSet<_> = facts.iter().map(|fact| fact.id.clone()).collect();
    while let Some(start) = text.find('{') {
        text = text.split_at(start).1;
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
        let is_entry = matches!(values.next(), Some(Ok(row)) if row["id"].is_string() && row["content"].is_string());
        let (row, rest) = text.split_at(if is_entry { values.byte_offset() } else { 1 });
        if let Ok(fact) = RawValue::from_string(row.into()).map(Fact::from_json)
            && ids.insert(fact.id.clone())
        {
            facts.push(fact);
        }
        text = rest;
    }
}

fn render(facts: &[Fact]) -> String {
    let rows: Vec<_> = facts.iter().map(|fact| fact.json.get()).collect();
    if rows.is_empty() { "[]\n".into() } else { format!("[\n  {}\n]\n", rows.join(",\n  ")) }
}

/// Collects rows as they come, so that an error keeps those before it.
struct Rows<'a>(&'a mut Vec<Fact>);

impl<'de> Visitor<'de> for Rows<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an array of entries")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut rows: A) -> Result<(), A::Error> {
        while let Some(row) = rows.next_element()? {
            self.0.push(Fact::from_json(row));
        }
        Ok(())
    }
}
