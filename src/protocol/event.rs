//! What the engine tells its clients. `--output-format jsonl` prints these as they are.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::Serialize;

use super::{
    Actor, ApprovalMode, CallId, ChangedFile, Evidence, FileDiff, Mode, OpResult, Outcome, Question, QuestionId,
    Report, RequestId, SessionId, Spend, Status, TaskProgress, Todo, ToolKind,
};
use crate::i18n::{OtherLines, translate_result};

/// One thing that the engine tells its front end, with the actor that it comes from.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Event {
    #[serde(flatten)]
    pub kind: EventKind,
    #[serde(flatten)]
    pub actor: Actor,
}

/// What an event says.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum EventKind {
    /// The engine could not start, for a reason of usage or settings.
    StartFailed {
        message: String,
    },
    /// Sent when a conversation opens, and whenever a part of it may have changed.
    State(State),
    /// The approval mode has changed in mid-turn, by an "always".
    ApprovalChanged {
        approval: ApprovalMode,
    },
    /// A request that had to wait its turn is taken up. A steering message gets `Steered` instead.
    OpStarted {
        id: RequestId,
    },
    /// The last event of each request.
    OpEnded {
        id: RequestId,
        #[serde(flatten)]
        result: OpResult,
    },
    /// The slash commands on offer.
    Commands {
        commands: Vec<CommandInfo>,
    },
    /// The past of a resumed conversation, as the events that showed it.
    Replay {
        events: Vec<Event>,
    },
    TurnStarted {
        turn: u32,
        prompt: String,
        mode: Mode,
    },
    RequestStarted,
    ReasoningDelta {
        text: String,
    },
    TextDelta {
        text: String,
    },
    ReplyEnded,
    Retrying {
        attempt: u32,
        attempts: u32,
        wait_ms: u64,
        reason: String,
    },
    /// A call has been read. It comes before any question about the call.
    ToolRequested(CallInfo),
    /// Nobody could be asked about a call, and these flags would have let it run. Its `ToolFinished` follows.
    FlagNeeded {
        call_id: CallId,
        flags: String,
    },
    ToolStarted(CallInfo),
    /// Live output of a running call.
    ToolOutput {
        call_id: CallId,
        text: String,
    },
    /// Every call gets one, also a call that never started.
    ToolFinished(ToolReport),
    Question {
        id: QuestionId,
        question: Question,
    },
    /// The question is answered or no longer matters.
    QuestionClosed {
        id: QuestionId,
    },
    /// A steering message has left the queue and reached the model.
    Steered {
        id: RequestId,
        text: String,
    },
    Usage {
        total: Spend,
        context_tokens: u64,
    },
    /// The whole checklist, sent at each change.
    PlanProgress {
        tasks: Vec<TaskProgress>,
    },
    Notice {
        level: Level,
        text: String,
    },
    /// What slow work is under way; empty when it ends.
    Progress {
        text: String,
    },
    Report(Report),
    /// A job has started or ended.
    Jobs {
        running: usize,
    },
    /// Text for the user's clipboard.
    Copy {
        text: String,
    },
    /// Text to put back in the composer.
    Draft {
        text: String,
    },
    TurnEnded(TurnSummary),
    /// Nothing is running or waiting.
    Idle,
    /// The engine has shut down. No event follows.
    Closed,
}

/// How serious a notice is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Warning,
    Error,
}

/// The open conversation's model, modes and totals, for a front end to show.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct State {
    pub session_id: SessionId,
    pub workspace: PathBuf,
    pub provider: String,
    pub model: String,
    /// How requests are paid for, such as `coding plan`, if the vendor has more than one way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub billing: Option<String>,
    /// The replies are a script's, as in the demo, so there is nothing worth keeping or resuming.
    #[serde(skip)]
    pub is_scripted: bool,
    pub context_window: u64,
    pub context_tokens: u64,
    pub mode: Mode,
    pub approval: ApprovalMode,
    pub turns: u32,
    pub total: Spend,
    /// The main context's checklist.
    pub todos: Vec<Todo>,
}

/// A slash command for menus and help: its name without the slash, and a short description.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CommandInfo {
    pub name: String,
    pub about: String,
}

/// What every event about a call says of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct CallInfo {
    pub call_id: CallId,
    pub name: String,
    pub kind: ToolKind,
    /// The call in a few words, such as its path or command.
    pub summary: String,
    /// The files that it names, and at its end those that it changed too. Relative, if they are in the workspace.
    pub paths: Vec<String>,
}

/// A call with its result.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ToolReport {
    #[serde(flatten)]
    pub call: CallInfo,
    pub outcome: Outcome,
    /// What the model is told.
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<FileDiff>,
    /// The first few files that a command changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<FileDiff>,
    /// How many more it changed.
    #[serde(skip)]
    pub more_changes: usize,
    /// The file that holds the whole output, when `text` is only its head and tail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spill: Option<PathBuf>,
    /// The whole checklist, if the call replaced it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub todos: Option<Vec<Todo>>,
    pub duration_ms: u64,
}

impl ToolReport {
    /// The result, with our own lines in the user's language.
    pub fn shown(&self) -> Cow<'_, str> {
        match (self.call.kind, self.outcome) {
            // A sub-agent's answer holds no words of ours.
            (ToolKind::Delegate, Outcome::Ok) => self.text.as_str().into(),
            (ToolKind::Execute | ToolKind::Job | ToolKind::UserCommand | ToolKind::Web, _)
            | (ToolKind::Mcp | ToolKind::Skill, _) => translate_result(&self.text, OtherLines::Foreign),
            _ => translate_result(&self.text, OtherLines::MayBeOurs),
        }
    }
}

/// How a turn ended, and what it changed and cost.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TurnSummary {
    pub status: Status,
    /// The answer of a completed turn; otherwise why it ended.
    pub result: String,
    pub steps: u32,
    pub changed_files: Vec<ChangedFile>,
    #[serde(flatten)]
    pub evidence: Evidence,
    pub spend: Spend,
    pub duration_ms: u64,
}
