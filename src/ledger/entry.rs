//! The lines of a ledger.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::MemoryRecord;
use crate::protocol::{
    Actor, AssistantMessage, CallId, CallInfo, ChangedFile, CommandRun, FileDiff, Image, Layer, Mode, Outcome,
    PlanRecord, SessionId, Spend, Status, Todo, ToolKind, ToolReport,
};

/// Version 2 keeps a reply as ordered parts with their author. `AssistantMessage` reads both forms.
pub const VERSION: u32 = 2;

/// The first line of a ledger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub version: u32,
    pub id: SessionId,
    pub workspace: String,
    pub created: Timestamp,
}

/// One line of a ledger: what happened, when, and in whose context.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Rises by one a line, from 1.
    pub seq: u64,
    /// The turn that was running, or else the last one not undone, or 0. Numbers are never reused.
    pub turn: u32,
    pub time: Timestamp,
    #[serde(flatten)]
    pub actor: Actor,
    #[serde(flatten)]
    pub body: Body,
}

/// What an entry records. Its names in JSON are part of the stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Body {
    TurnStarted {
        mode: Mode,
        prompt: String,
    },
    /// The system prompt from here on.
    System {
        layers: Vec<Layer>,
        /// The description of the project inside the layers. It is kept so that they can be rendered again with it.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        overview: String,
    },
    /// A layer that changed after the system prompt was sent, and the note that told the model.
    LayerChanged {
        layer: Layer,
        note: String,
    },
    /// The user's own words, and nothing else.
    User {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    /// What a role is asked to do. The model reads it as a request, but the user did not write it.
    Brief {
        text: String,
    },
    /// Text of ours for the model.
    Note {
        topic: Topic,
        /// What the note is about, such as a skill's name or a file's path.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        subject: Option<String>,
        text: String,
    },
    Assistant(AssistantMessage),
    ToolResult(Box<ToolResult>),
    /// One request's cost. A side request, such as a summary, says nothing of the context's size.
    Usage {
        model: String,
        spend: Spend,
        side: bool,
    },
    TurnEnded {
        status: Status,
        result: String,
        changed_files: Vec<ChangedFile>,
    },
    /// The user gave this folder the workspace's rights. An undo does not take that back.
    FolderAdded {
        path: PathBuf,
    },
    /// The entries before this one are copies from the conversation with this id, which keeps their snapshots.
    Forked {
        from: SessionId,
    },
    /// These turns leave the conversation.
    Undo {
        turns: Vec<u32>,
    },
    /// These turns come back.
    Redo {
        turns: Vec<u32>,
    },
    Memory {
        record: MemoryRecord,
    },
    Plan {
        record: PlanRecord,
    },
}

/// What kind of note an entry is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Attachment,
    Diagnostics,
    Instructions,
    Interruption,
    Job,
    Plan,
    Recall,
    Reminder,
    Rule,
    Skill,
    Undo,
    UserCommand,
}

/// A call's result as the ledger keeps it. `text` and `images` are what the model is sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolResult {
    pub call_id: CallId,
    pub name: String,
    /// Absent in older entries. `kind()` covers those too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<ToolKind>,
    /// The call in a few words, such as its path or command.
    pub summary: String,
    pub outcome: Outcome,
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<FileDiff>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spill: Option<PathBuf>,
    /// The file that the model has now seen, so that it may replace it, also after a resume.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen: Option<SeenFile>,
    /// The command, if one ran in the foreground.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<CommandRun>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect: Option<Effect>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub todos: Option<Vec<Todo>>,
    pub duration_ms: u64,
}

/// A file that the model has seen, with the hash of its content at that time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeenFile {
    /// Relative, if it is in the workspace.
    pub path: String,
    pub hash: String,
    /// Set if the model was shown only a part of the file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<SeenPart>,
}

/// The lines of a file that were shown uncut.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeenPart {
    /// Each is a first and a last line, counted from 1.
    pub ranges: Vec<(usize, usize)>,
    pub total_lines: usize,
}

/// What a call means for the question whether a turn's work has been checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Effect {
    /// It changed a file that is no cache or build output.
    pub changed_files: bool,
    pub changed_source: bool,
    /// It ran the project's code or a check of it.
    pub is_check: bool,
}

impl SeenFile {
    /// Adds what was seen `earlier`, if that was of the same content.
    pub fn joined_with(mut self, earlier: Option<&Self>) -> Self {
        if let Some(earlier) = earlier.filter(|earlier| earlier.hash == self.hash) {
            match (&mut self.part, &earlier.part) {
                (Some(part), Some(earlier)) => part.ranges.extend(&earlier.ranges),
                _ => self.part = None,
            }
        }
        if let Some(part) = &mut self.part {
            part.ranges.sort_unstable();
            part.ranges.dedup();
        }
        self
    }

    /// The first line that the model has not been shown uncut, if there is one.
    pub fn first_unseen_line(&self) -> Option<usize> {
        let part = self.part.as_ref()?;
        let mut next = 1;
        for (first, last) in &part.ranges {
            if *first <= next {
                next = next.max(last.saturating_add(1));
            }
        }
        (next <= part.total_lines).then_some(next)
    }
}

impl Topic {
    /// The subject of the reminder that a turn's changes have not been checked.
    pub const UNCHECKED_SUBJECT: &str = "unchecked";
    /// The subject of the note that opens a further attempt at the task of the turn before.
    pub const ATTEMPT_SUBJECT: &str = "attempt";
}

impl Body {
    /// A note with no subject.
    pub fn note(topic: Topic, text: impl Into<String>) -> Self {
        Self::Note { topic, subject: None, text: text.into() }
    }
}

impl ToolResult {
    /// The tool's kind. For an older entry that has none, it is inferred from the tool's name.
    pub fn kind(&self) -> ToolKind {
        self.kind.unwrap_or_else(|| ToolKind::of_stored_name(&self.name))
    }

    /// The result as a front end is told of it.
    pub fn report(&self) -> ToolReport {
        ToolReport {
            call: CallInfo {
                call_id: self.call_id.clone(),
                name: self.name.clone(),
                kind: self.kind(),
                summary: self.summary.clone(),
                paths: self.diff.iter().map(|diff| diff.path.clone()).collect(),
            },
            outcome: self.outcome,
            text: self.text.clone(),
            diff: self.diff.clone(),
            changes: Vec::new(),
            more_changes: 0,
            spill: self.spill.clone(),
            todos: self.todos.clone(),
            duration_ms: self.duration_ms,
        }
    }
}
