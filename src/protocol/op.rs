//! What a client sends to the engine.

use serde::Serialize;

use super::{Answer, ApprovalMode, Mode, QuestionId};

/// Names a request. The front end chooses it, and the events that answer the request carry it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct RequestId(u64);

impl RequestId {
    /// For an event of a replay, which answers no request.
    pub const NONE: Self = Self(0);

    /// Moves on to the next id, and returns it.
    pub fn advance(&mut self) -> Self {
        self.0 += 1;
        *self
    }
}

/// What a front end sends to the engine. Each request ends with one `OpEnded` event of the same id.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub id: RequestId,
    pub op: Op,
}

/// How a request ended.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub enum OpResult {
    Done,
    Failed {
        message: String,
    },
    /// It was interrupted, withdrawn, or dropped while it waited.
    Cancelled,
}

/// Which conversation to open.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Resume {
    #[default]
    New,
    Latest,
    Id(String),
    /// The user picks one from a list.
    Pick,
    /// A copy of another conversation under a new id, up to the end of `last_turn` if that is given.
    Fork {
        of: Box<Resume>,
        last_turn: Option<u32>,
    },
}

/// Which model to switch to.
#[derive(Clone, Debug, PartialEq)]
pub enum ModelChoice {
    /// As a user writes it: `MODEL`, `PROVIDER` or `PROVIDER/MODEL`.
    Named(String),
    Exact {
        provider: String,
        model: String,
    },
}

/// What a request asks for.
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// Starts a turn. It waits its place if the engine is busy.
    Submit(Submission),
    /// A message for the running turn's next tool boundary. If the turn completes first, or none
    /// runs, it starts the next one. An interrupted or failed turn drops it, like all that waits.
    Steer(String),
    /// Takes back a request that still waits.
    Withdraw(RequestId),
    /// A slash command, without its slash.
    Command(String),
    /// A `!command`: the user's own, so it asks nothing. The model sees its output later.
    Shell(String),
    Answer {
        id: QuestionId,
        answer: Answer,
    },
    /// It acts at once, also during a turn.
    SetApproval(ApprovalMode),
    SetMode(Mode),
    /// With `save`, PaiCLI also starts with that model from now on.
    SetModel {
        model: ModelChoice,
        save: bool,
    },
    /// Leaves this conversation for another. The model, the modes and the jobs stay.
    Open(Resume),
    /// Makes a job of each command that is running, so that the turn goes on. It acts at once.
    Background,
    /// The user is typing, so the connection to the model is worth opening.
    WarmUp,
    /// Cancels what is under way, and drops all that waits.
    Interrupt,
    /// Interrupts, stops child processes and ends with `Closed`.
    Shutdown,
}

/// The message that starts a turn, with all that comes with it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Submission {
    /// The user's own words. Each `@path` in them attaches that file.
    pub text: String,
    /// Piped input. It is appended to the words, but attaches nothing.
    pub piped: Option<String>,
    /// Text that goes with them but is not the user's, such as a skill's body.
    pub context: Option<String>,
    /// The bytes of images that come from no file, as one that is pasted in an editor.
    pub images: Vec<Vec<u8>>,
    /// For this turn only.
    pub mode: Option<Mode>,
}

impl Submission {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl Op {
    /// What a typed line asks for. A path such as `/etc/hosts` at its start is no command.
    pub fn from_input(input: &str) -> Self {
        let is_name = |word: &str| word.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c));
        let line = input.trim();
        match (line.strip_prefix('/'), line.strip_prefix('!')) {
            (Some(command), _) if command.split(char::is_whitespace).next().is_some_and(is_name) => {
                Self::Command(command.into())
            }
            (_, Some(command)) if !command.trim().is_empty() => Self::Shell(command.trim().into()),
            _ => Self::Submit(Submission::new(input)),
        }
    }
}
