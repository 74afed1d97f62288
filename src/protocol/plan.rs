//! Plans, their review and their progress.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    pub summary: String,
    pub tasks: Vec<Task>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    pub id: String,
    pub description: String,
    /// Ids of the tasks that must finish first.
    #[serde(default)]
    pub dependencies: Vec<String>,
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
    Accepted { plan: Plan },
}
