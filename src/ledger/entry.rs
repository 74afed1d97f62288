//! The lines of a ledger.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::MemoryRecord;
use crate::protocol::{Actor, ChangedFile, FileDiff, Image, Layer, Mode, Outcome, PlanRecord, Spend, Status, ToolCall};

pub const VERSION: u32 = 1;

/// The first line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub version: u32,
    pub id: String,
    pub workspace: String,
    pub created: Timestamp,
}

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
    Assistant {
        text: String,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        reasoning: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        calls: Vec<ToolCall>,
    },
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Attachment,
    Diagnostics,
    Instructions,
    Interruption,
    Plan,
    Recall,
    Reminder,
    Rule,
    Skill,
    Undo,
    UserCommand,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolResult {
    pub call_id: String,
    pub name: String,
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
    pub duration_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeenFile {
    /// Relative, if it is in the workspace.
    pub path: String,
    pub hash: String,
}

impl Body {
    pub fn note(topic: Topic, text: impl Into<String>) -> Self {
        Self::Note { topic, subject: None, text: text.into() }
    }
}

impl ToolResult {
    pub fn report(&self) -> crate::protocol::ToolReport {
        crate::protocol::ToolReport {
            call_id: self.call_id.clone(),
            name: self.name.clone(),
            summary: self.summary.clone(),
            outcome: self.outcome,
            text: self.text.clone(),
            diff: self.diff.clone(),
            spill: self.spill.clone(),
            duration_ms: self.duration_ms,
        }
    }
}
