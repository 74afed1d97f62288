//! Plans, their review and their progress.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Mode, TaskId};

// The tasks that a planner proposes. A doc comment would go into the tool's schema.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    pub summary: String,
    pub tasks: Vec<Task>,
}

// One task of a plan. A doc comment would go into the tool's schema.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    #[serde(deserialize_with = "id")]
    #[schemars(with = "String")]
    pub id: TaskId,
    pub description: String,
    /// Ids of the tasks that must finish first.
    #[serde(default, deserialize_with = "ids")]
    #[schemars(with = "Vec<String>")]
    pub dependencies: Vec<TaskId>,
}

/// Models and people also number their tasks.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a task's id must be a string or a whole number")]
enum WrittenId {
    Text(String),
    Number(u64),
}

impl WrittenId {
    fn into_id(self) -> TaskId {
        match self {
            Self::Text(text) => text.trim().into(),
            Self::Number(number) => number.to_string().into(),
        }
    }
}

fn id<'de, D: Deserializer<'de>>(from: D) -> Result<TaskId, D::Error> {
    WrittenId::deserialize(from).map(WrittenId::into_id)
}

fn ids<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<TaskId>, D::Error> {
    Ok(Option::<Vec<WrittenId>>::deserialize(from)?.into_iter().flatten().map(WrittenId::into_id).collect())
}

/// The user's answer to a proposed plan.
#[derive(Clone, Debug, PartialEq)]
pub enum PlanDecision {
    Run,
    /// Back to the planner, with the user's remark.
    Revise(String),
    /// The plan as the user saved it in an editor, in JSON. The engine checks it and asks again.
    Edited(String),
    Cancel,
}

/// How far a plan's task has got. It is `Skipped` if the plan ended while it was still waiting.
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
        id: TaskId,
    },
    TaskInReview {
        id: TaskId,
    },
    TaskDone {
        id: TaskId,
        result: String,
    },
    TaskFailed {
        id: TaskId,
        reason: String,
    },
    /// It ran as far as it could, or the user set it aside.
    Ended,
}
