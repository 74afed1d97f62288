//! One entry of the memory file. The Java PaiCLI shares that file, so an entry keeps its own JSON,
//! and all that we add is strings in `metadata`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::protocol::FactId;
use crate::text::estimate_tokens;
use crate::workspace::file_hash;

/// The `kind` of all that we save. Rows that the Java program wrote may have another.
pub const FACT_TYPE: &str = "FACT";
const HALF_LIFE_DAYS: f64 = 90.0;
/// A fact whose strength has decayed below this is archived.
const FADED: f64 = 0.2;

// Where a fact is visible: in one project, or everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Project,
    Global,
}

// What backs a fact: the user's words, files, or only the model's inference.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    User,
    Code,
    Inferred,
}

/// Whether a fact still holds. Only an active one is recalled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Active,
    /// `memory verify` found it false.
    NeedsUpdate,
    Archived,
}

/// The content hash of each file that a fact rests on. Paths are relative to its project, if it has one.
pub type Files = BTreeMap<String, String>;

/// One item of long-term memory. Its fields are read from `json`, which is what gets saved.
#[derive(Clone, Debug)]
pub struct Fact {
    pub json: Box<RawValue>,
    /// Empty, as `content` is, for a row that is no fact. Such a row is kept, and never shown.
    pub id: FactId,
    pub content: String,
    pub kind: String,
    pub saved: Option<Timestamp>,
    /// `None` for a global fact.
    pub project: Option<PathBuf>,
    pub source: Source,
    pub status: Status,
    pub files: Files,
    /// It is archived because another fact took its place.
    pub is_replaced: bool,
    confidence: f64,
    last_used: Option<Timestamp>,
}

impl Source {
    /// The word that stands for it in the memory file.
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Code => "code",
            Self::Inferred => "inferred",
        }
    }

    fn confidence(self) -> f64 {
        match self {
            Self::User => 1.0,
            Self::Code => 0.8,
            Self::Inferred => 0.6,
        }
    }
}

impl Status {
    /// The word that stands for it in the memory file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::NeedsUpdate => "needs_update",
            Self::Archived => "archived",
        }
    }
}

impl Fact {
    /// An active fact, dated now. Without a `project`, it is global.
    pub fn new(id: &FactId, content: &str, project: Option<&Path>, source: Source, files: &Files) -> Self {
        let metadata = match project {
            Some(project) => json!({"scope": "project", "project": project.to_string_lossy()}),
            None => json!({"scope": "global"}),
        };
        let mut fact = Self::from_value(&json!({
            "id": id,
            "content": content,
            "type": FACT_TYPE,
            "timestamp": now(),
            "metadata": metadata,
            "tokenCount": estimate_tokens(content),
        }));
        fact.set_source(source);
        fact.set_files(files);
        fact
    }

    /// Reads a row of the memory file. A field that is missing or invalid gets its default.
    pub fn from_json(json: Box<RawValue>) -> Self {
        let row: Value = serde_json::from_str(json.get()).unwrap_or_default();
        let field = |name: &str| row[name].as_str().unwrap_or_default();
        let metadata = |name: &str| row["metadata"][name].as_str().unwrap_or_default().trim();
        // What another program saved, the user asked it to save.
        let source = [Source::Code, Source::Inferred].into_iter().find(|source| source.name() == metadata("source"));
        let source = source.unwrap_or(Source::User);
        let status =
            [Status::NeedsUpdate, Status::Archived].into_iter().find(|known| known.name() == metadata("status"));
        let confidence = metadata("confidence").parse().ok().filter(|confidence| (0.0..=1.0).contains(confidence));
        Self {
            id: field("id").into(),
            content: field("content").into(),
            kind: Some(field("type")).filter(|kind| !kind.is_empty()).unwrap_or(FACT_TYPE).to_uppercase(),
            saved: field("timestamp").parse().ok(),
            project: metadata("scope").eq_ignore_ascii_case("project").then(|| metadata("project").into()),
            source,
            status: status.unwrap_or(Status::Active),
            files: serde_json::from_str(metadata("files")).unwrap_or_default(),
            is_replaced: status == Some(Status::Archived) && !metadata("replacedBy").is_empty(),
            confidence: confidence.unwrap_or(source.confidence()),
            last_used: metadata("lastUsed").parse().ok(),
            json,
        }
    }

    fn from_value(row: &Value) -> Self {
        // The row is an element of the file's array, and so is indented one level.
        let indented = format!("{row:#}").replace('\n', "\n  ");
        Self::from_json(RawValue::from_string(indented).unwrap_or_default())
    }

    pub fn scope(&self) -> Scope {
        if self.project.is_some() { Scope::Project } else { Scope::Global }
    }

    /// The word for its scope: `project` or `global`.
    pub fn scope_name(&self) -> &'static str {
        if self.project.is_some() { "project" } else { "global" }
    }

    /// The day it was saved, in the local time zone, or `undated`.
    pub fn date(&self) -> String {
        let day = |time: Timestamp| time.to_zoned_datetime(jiff::tz::TimeZone::system()).date().to_string();
        self.saved.map_or("undated".into(), day)
    }

    /// The full path of one of its `files`.
    pub fn path_of(&self, file: &str) -> PathBuf {
        self.project.clone().unwrap_or_default().join(file)
    }

    /// The files that are no longer as they were when it was saved or verified.
    pub fn changed_files(&self) -> Vec<String> {
        let has_changed =
            |(file, hash): &(&String, &String)| file_hash(&self.path_of(file)).ok().as_ref() != Some(hash);
        self.files.iter().filter(has_changed).map(|(file, _)| file.clone()).collect()
    }

    /// Days since it was saved, recalled or verified. What the user stated never ages.
    pub fn idle_days(&self, now: Timestamp) -> f64 {
        if self.source == Source::User {
            return 0.0;
        }
        let since = self.last_used.max(self.saved);
        since.map_or(0.0, |since| (now.as_second() - since.as_second()).max(0) as f64 / 86_400.0)
    }

    /// Its confidence, halved by each 90 idle days.
    pub fn strength(&self, now: Timestamp) -> f64 {
        self.confidence * 0.5f64.powf(self.idle_days(now) / HALF_LIFE_DAYS)
    }

    /// Whether it has decayed enough to be archived. A fact of the user's never does.
    pub fn has_faded(&self, now: Timestamp) -> bool {
        self.source != Source::User && self.status != Status::Archived && self.strength(now) < FADED
    }

    /// Sets the status, and forgets which fact replaced this one.
    pub fn set_status(&mut self, status: Status) {
        self.set_metadata("status", (status != Status::Active).then(|| status.name().into()));
        self.set_metadata("replacedBy", None);
    }

    /// Archives it as replaced by the fact `id`.
    pub fn archive_in_favour_of(&mut self, id: &FactId) {
        self.set_status(Status::Archived);
        self.set_metadata("replacedBy", Some(id.to_string()));
    }

    /// Sets the source, and resets the confidence to that source's own.
    pub fn set_source(&mut self, source: Source) {
        self.set_metadata("source", Some(source.name().into()));
        self.set_metadata("confidence", Some(format!("{:.1}", source.confidence())));
    }

    pub fn set_files(&mut self, files: &Files) {
        self.set_metadata("files", if files.is_empty() { None } else { serde_json::to_string(files).ok() });
    }

    /// Notes a use now, so that its decay starts again.
    pub fn mark_used(&mut self) {
        self.set_metadata("lastUsed", Some(now()));
    }

    /// Sets the time it was saved to now.
    pub fn redate(&mut self) {
        self.edit(|row| drop(row.insert("timestamp".into(), now().into())));
    }

    fn set_metadata(&mut self, name: &str, value: Option<String>) {
        self.edit(|row| {
            let metadata = row.entry("metadata").or_insert(Value::Null);
            let mut fields = metadata.as_object().cloned().unwrap_or_default();
            match value {
                Some(value) => fields.insert(name.into(), value.into()),
                None => fields.shift_remove(name),
            };
            *metadata = fields.into();
        });
    }

    fn edit(&mut self, change: impl FnOnce(&mut Map<String, Value>)) {
        if let Ok(mut row) = serde_json::from_str(self.json.get()) {
            change(&mut row);
            *self = Self::from_value(&row.into());
        }
    }
}

/// As Java prints an `Instant`.
fn now() -> String {
    format!("{:.6}", Timestamp::now())
}
