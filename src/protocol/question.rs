//! What the engine asks of the user, and the answers.

use serde::Serialize;

use super::{Block, CallId, FileDiff, Plan, PlanDecision};

/// What the engine asks the user. Any question can also be answered by `Answer::Dismissed`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Question {
    /// The calls of one reply that need approval. Answered by `Answer::Decisions`: one for each, up to the first no.
    Approval { calls: Vec<Approval> },
    /// Answered by `Answer::Text`: one of the options, or free text.
    Text { prompt: String, options: Vec<String>, hidden: bool },
    /// Answered by `Answer::Choice`. A list whose choices have no keys can be searched.
    Choice { title: String, detail: Vec<Block>, choices: Vec<Choice> },
    /// Answered by `Answer::Plan`.
    Plan { plan: Plan },
}

/// One call that waits for the user's approval.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Approval {
    pub call_id: CallId,
    pub tool: String,
    pub preview: Preview,
    /// Why this call needs approval.
    pub reason: String,
    /// The rule that "always" would save. Without one, "always" is not offered.
    pub always: Option<String>,
    /// The mode `sandboxed` would run it unasked, so a switch to that is offered.
    pub offers_sandbox: bool,
    /// The call breaks pinned rules, and "always" lifts those instead of saving one.
    pub lifts_rules: bool,
    /// The call is a command that would run outside the sandbox. People read that in `reason`.
    #[serde(skip)]
    pub leaves_sandbox: bool,
}

/// What the user is shown of a call before they approve it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Preview {
    Diff(FileDiff),
    Command(String),
    Text(String),
}

/// One item of a list that the user picks from.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Choice {
    pub label: String,
    pub hint: String,
    /// A key that picks this choice at once.
    pub key: Option<char>,
    /// Shown while this choice is selected.
    pub detail: Vec<Block>,
    /// More words that a search finds it by, such as its Chinese names. They are not shown.
    #[serde(skip)]
    pub keywords: String,
}

impl Choice {
    /// A choice that `key` picks at once.
    pub fn keyed(key: char, label: &str) -> Self {
        Self { label: label.into(), key: Some(key), ..Self::default() }
    }

    /// All that a search looks in.
    pub fn searched_text(&self) -> String {
        format!("{} {} {} ", self.label, self.hint, self.keywords)
    }
}

/// The reply to a `Question`. `Dismissed` means that it was closed, or that nobody could answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Decisions(Vec<Decision>),
    Text(String),
    Choice(usize),
    Plan(PlanDecision),
    Dismissed,
}

/// The user's answer about one call that needs approval.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Once,
    Always,
    /// Switch to the mode `sandboxed`, and run it in that.
    Sandboxed,
    No {
        reason: Option<String>,
    },
    /// Run this command instead.
    Edited(String),
}
