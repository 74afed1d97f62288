//! The audit log: one line for each write, command, web, MCP and memory call.

use std::collections::VecDeque;
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::i18n::message;
use crate::protocol::{CallId, SessionId};
use crate::text::{Secrets, head};
use crate::workspace::open_private;

pub const VERSION: u32 = 1;
/// The ledger has the whole of the arguments.
const MAX_FIELD_CHARS: usize = 2000;

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    Io { path: PathBuf, source: io::Error },
    TooNew { path: PathBuf, version: u64 },
}

impl fmt::Display for AuditError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Io { path, source } => message!(
                "Can't use the audit log %{path}: %{source}. Check the disk's free space and the folder's permissions.",
                path = path.display(),
                source
            ),
            Self::TooNew { path, version } => message!(
                "%{path} has format version %{version}, which is newer than this PaiCLI. Upgrade PaiCLI to read it.",
                path = path.display(),
                version
            ),
        };
        message.fmt(f)
    }
}

/// Whether an audited call was allowed, was denied or failed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Allow,
    Deny,
    Error,
}

/// Who decided whether a call may run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Approver {
    /// The user answered.
    Hitl,
    /// A guard or a rule decided.
    Policy,
    /// The call needed nobody's approval.
    #[default]
    None,
}

/// One line of the audit log. The other PaiCLIs write the same file, with fewer fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    #[serde(default)]
    pub version: u32,
    pub timestamp: Timestamp,
    pub tool: String,
    /// JSON text.
    #[serde(default)]
    pub args: String,
    pub outcome: Outcome,
    #[serde(default)]
    pub reason: String,
    #[serde(default)]
    pub approver: Approver,
    #[serde(default)]
    pub duration_ms: u64,
    #[serde(default)]
    pub session_id: SessionId,
    #[serde(default)]
    pub call_id: CallId,
    /// The call in a few words, such as its path or command.
    #[serde(default)]
    pub summary: String,
}

/// Adds a record to today's log, with secrets masked and long fields cut. It blocks.
pub fn append(config: &Config, secrets: &Secrets, mut record: Record) -> Result<(), AuditError> {
    for text in [&mut record.args, &mut record.reason, &mut record.summary] {
        let masked = secrets.mask(text);
        let kept = head(&masked, MAX_FIELD_CHARS);
        *text = format!("{kept}{}", if kept.len() < masked.len() { "…" } else { "" });
    }
    let path = config.home.join("audit").join(format!("audit-{}.jsonl", ZonedDateTime::now().date()));
    write_line(&path, &record).map_err(|source| AuditError::Io { path, source })
}

/// One write to a file in append mode, so that the lines of several processes never mix.
fn write_line(path: &Path, record: &Record) -> io::Result<()> {
    let mut file = open_private(path)?;
    let mut last = [b'\n'];
    if let Some(end) = file.metadata()?.len().checked_sub(1) {
        crate::platform::read_exact_at(&file, &mut last, end)?;
    }
    let after_torn_line = if last == [b'\n'] { "" } else { "\n" };
    file.write_all(format!("{after_torn_line}{}\n", serde_json::to_string(record)?).as_bytes())
}

/// The last `count` of the records that are `wanted`, oldest first. A damaged line is skipped.
pub fn latest(config: &Config, count: usize, wanted: impl Fn(&Record) -> bool) -> Result<Vec<Record>, AuditError> {
    let files = config.home.join("audit").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = files.filter(|path| path.is_file() && path.extension() == Some("jsonl".as_ref())).collect();
    files.sort();
    let mut records = Vec::new();
    while let Some(path) = files.pop()
        && records.len() < count
    {
        records.splice(..0, last_of(&path, count - records.len(), &wanted)?);
    }
    Ok(records)
}

fn last_of(path: &Path, count: usize, wanted: impl Fn(&Record) -> bool) -> Result<VecDeque<Record>, AuditError> {
    let failed = |source| AuditError::Io { path: path.into(), source };
    let mut records = VecDeque::new();
    for line in BufReader::new(File::open(path).map_err(failed)?).split(b'\n') {
        let line = line.map_err(failed)?;
        let parsed = serde_json::from_str::<serde_json::Map<_, _>>(&crate::text::decode(&line));
        let Ok(mut fields) = parsed else { continue };
        if let Some(version) =
            fields.get("version").and_then(|version| version.as_u64()).filter(|version| *version > VERSION.into())
        {
            return Err(AuditError::TooNew { path: path.into(), version });
        }
        fields.retain(|_, value| !value.is_null());
        records.extend(serde_json::from_value(fields.into()).ok().filter(&wanted));
        if records.len() > count {
            records.pop_front();
        }
    }
    Ok(records)
}
