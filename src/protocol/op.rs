//! What a client sends to the engine.

use super::{Answer, ApprovalMode, Mode};

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// Starts a turn. It waits its place if the engine is busy.
    Submit(Submission),
    /// A message for the running turn's next tool boundary. If the turn completes first, or none
    /// runs, it starts the next one. An interrupted or failed turn drops it.
    Steer {
        id: u64,
        text: String,
    },
    /// Takes back a steering message that the model has not yet seen.
    Unsteer {
        id: u64,
    },
    /// A slash command, without its slash.
    Command(String),
    /// A `!command`: the user's own, so it asks nothing. The model sees its output later.
    Shell(String),
    Answer {
        id: u64,
        answer: Answer,
    },
    SetApproval(ApprovalMode),
    Interrupt,
    /// Interrupts, stops child processes and ends with `Closed`.
    Shutdown,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Submission {
    /// The user's own words. Each `@path` in them attaches that file.
    pub text: String,
    /// Piped input. It is appended to the words, but attaches nothing.
    pub piped: Option<String>,
    /// Text that goes with them but is not the user's, such as a skill's body.
    pub context: Option<String>,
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
