//! What a client sends to the engine.

use super::{Answer, ApprovalMode, Mode};

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// Starts a turn. It waits its place if the engine is busy.
    Submit(Submission),
    /// A message for the running turn's next tool boundary. If the turn completes first, or none
    /// runs, it starts the next one. An interrupted or failed turn drops it.
    Steer { id: u64, text: String },
    /// Takes back a steering message that the model has not yet seen.
    Unsteer { id: u64 },
    /// A slash command, without its slash.
    Command(String),
    /// A `!command`: the user's own, so it asks nothing. The model sees its output later.
    Shell(String),
    Answer { id: u64, answer: Answer },
    SetApproval(ApprovalMode),
    Interrupt,
    /// Interrupts, stops child processes and closes the event queue.
    Shutdown,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Submission {
    /// The user's own words. Each `@path` in them attaches that file.
    pub text: String,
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
