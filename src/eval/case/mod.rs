//! A turn case: start files, what the user does, what the model replies, and what must come of it.

pub mod content;
mod parse;
pub mod sections;

use std::collections::BTreeMap;

pub use parse::{CALL, REFUSED, parse};

use crate::config::Flags;
use crate::protocol::{Mode, Role, Status};

/// Stands for the scratch workspace's absolute path, anywhere in a case.
pub const WORKSPACE: &str = "{{workspace}}";

/// Files by their relative path.
pub type Files = BTreeMap<String, Vec<u8>>;

/// The content of one `.case` file.
#[derive(Debug, Default)]
pub struct Case {
    /// `eval --live` gives it to the model.
    pub live: bool,
    /// Someone answers questions; otherwise it runs like `-p`.
    pub attended: bool,
    pub flags: Flags,
    pub window: Option<u64>,
    pub steps: Vec<Step>,
    /// For requests that offer no tools, such as summaries. Each can be given many times.
    pub side_replies: Vec<Recorded>,
    /// What the user answers to `ask_user`, in order.
    pub answers: Vec<String>,
    pub expected: Expected,
}

/// One thing that the user does in a case, with the replies that the model then gives.
#[derive(Debug)]
pub enum Step {
    /// The user saves or deletes a file.
    File(FileState),
    Task {
        text: String,
        mode: Option<Mode>,
        replies: Vec<Recorded>,
    },
    /// A slash command, without its slash.
    Command {
        line: String,
        replies: Vec<Recorded>,
    },
}

impl Step {
    /// The file that this step saves or deletes, if it is such a step.
    pub fn file(&self) -> Option<&FileState> {
        if let Self::File(file) = self { Some(file) } else { None }
    }
}

/// A file as a case sets it up or expects it. Its path is relative to the workspace.
#[derive(Debug)]
pub struct FileState {
    pub path: String,
    /// `None` if there is no such file.
    pub bytes: Option<Vec<u8>>,
    pub executable: bool,
}

/// A model's reply, as a case file gives it.
#[derive(Clone, Debug, Default)]
pub struct Recorded {
    pub role: Role,
    /// A worker's or reviewer's task id; otherwise words that the request holds.
    pub key: String,
    pub text: String,
    pub calls: Vec<RecordedCall>,
    pub cut_off: bool,
    /// The request fails, with `text` as the message.
    pub fails: bool,
}

/// A tool call within a recorded reply.
#[derive(Clone, Debug)]
pub struct RecordedCall {
    pub name: String,
    pub arguments: String,
    /// If asked, the user says no.
    pub refused: bool,
}

/// What must be true at the end for a case to pass.
#[derive(Debug, Default)]
pub struct Expected {
    pub files: Vec<FileState>,
    pub unchanged: Vec<String>,
    /// Files that nothing above names may change too.
    pub others_are_free: bool,
    pub check: Option<String>,
    /// Of the last turn. `None` takes any.
    pub status: Option<Status>,
    pub phrases: Vec<Phrase>,
}

/// Text that must, or must not, appear in some output of a case.
#[derive(Debug)]
pub struct Phrase {
    pub place: Place,
    pub text: String,
    pub is_wanted: bool,
}

/// The output in which a phrase is looked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// The last turn's answer or report.
    Answer,
    /// What the tools told the model.
    Results,
    /// Notices, and what commands printed.
    Shown,
    /// The last request that offered tools.
    Sent,
}
