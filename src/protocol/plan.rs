//! Plans, their review and their progress.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::Mode;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    pub summary: String,
    pub tasks: Vec<Task>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    #[serde(deserialize_with = "id")]
    pub id: String,
    pub description: String,
    /// Ids of the tasks that must finish first.
    #[serde(default, deserialize_with = "ids")]
    pub dependencies: Vec<String>,
}

/// Models and people also number their tasks.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a task's id must be a string or a whole number")]
enum WrittenId {
    Text(String),
    Number(u64),
}

impl WrittenId {
    fn into_text(self) -> String {
        match self {
            Self::Text(text) => text.trim().into(),
            Self::Number(number) => number.to_string(),
        }
    }
}

fn id<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    WrittenId::deserialize(from).map(WrittenId::into_text)
}

fn ids<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Ok(Option::<Vec<WrittenId>>::deserialize(from)?.into_iter().flatten().map(WrittenId::into_text).collect())
}

#[derive(Clone, Debug, PartialEq)]
pub enum PlanDecision {
    Run,
    /// Back to the planner, with the user's remark.
    Revise(String),
    /// The plan as the user saved it in an editor, in JSON. The engine checks it and asks again.
    Edited(String),
    Cancel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    Waiting,
    Running,
    Reviewing,
    Done,
    Failed,
    Skipped,
}

/// One row of the live checklist.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TaskProgress {
    pub task: Task,
    pub state: TaskState,
}

/// A plan's progress as the ledger keeps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum PlanRecord {
    Accepted {
        plan: Plan,
        mode: Mode,
    },
    /// The whole plan from here on, with the finished tasks that it keeps.
    Replanned {
        plan: Plan,
    },
    TaskStarted {
        id: String,
    },
    TaskInReview {
        id: String,
    },
    TaskDone {
        id: String,
        result: String,
    },
    TaskFailed {
        id: String,
        reason: String,
    },
    /// It ran as far as it could, or the user set it aside.
    Ended,
}
