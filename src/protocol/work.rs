//! What a turn did, as the ledger has it, and what the model means to do next.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A command that ran in the foreground.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandRun {
    pub command: String,
    /// `None` if it was stopped, by its time limit or by the user.
    pub exit_code: Option<i32>,
}

/// What backs a turn's claim to be done.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Evidence {
    pub used_tools: bool,
    #[serde(skip)]
    pub changed_files: bool,
    /// A command went on as a job, so it is in no `checks`.
    #[serde(skip)]
    pub started_job: bool,
    /// The commands that ran after the last change to a file, in order.
    pub checks: Vec<CommandRun>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<UntilReport>,
}

/// How a turn fared against the check of `--until`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct UntilReport {
    pub command: String,
    pub passed: bool,
    pub attempts: u32,
    /// The ids of the attempts that were rolled back, for `paicli attempt`.
    pub discarded: Vec<String>,
    /// The changed files that are tests, or that the command names.
    pub changed_tests: Vec<String>,
}

impl Evidence {
    /// Whether the user should look before they rely on the turn.
    pub fn is_doubtful(&self) -> bool {
        self.changed_files && self.checks.last().is_none_or(|last| last.exit_code != Some(0))
    }
}

// One item of the model's checklist. A doc comment would go into the tool's schema.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Todo {
    pub text: String,
    pub status: TodoStatus,
}

// How far an item of the checklist has got. The aliases are other spellings that a model may send.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    #[serde(alias = "todo", alias = "not_started", alias = "not-started")]
    Pending,
    #[serde(alias = "in_progress", alias = "in-progress")]
    Doing,
    #[serde(alias = "completed")]
    Done,
}

impl Todo {
    /// The list as plain lines, such as `[x] Add the flag`.
    pub fn lines(items: &[Self]) -> String {
        let line = |item: &Self| match item.status {
            TodoStatus::Pending => format!("[ ] {}", item.text),
            TodoStatus::Doing => format!("[>] {}", item.text),
            TodoStatus::Done => format!("[x] {}", item.text),
        };
        items.iter().map(line).collect::<Vec<_>>().join("\n")
    }

    pub fn count_done(items: &[Self]) -> usize {
        items.iter().filter(|item| item.status == TodoStatus::Done).count()
    }
}
