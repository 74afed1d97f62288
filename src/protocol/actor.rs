//! Who an event or a ledger entry belongs to.

use super::TaskId;
use serde::{Deserialize, Serialize};

/// Who speaks to the model. `Main` is the agent that the user talks to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Main,
    Planner,
    Worker,
    Reviewer,
    Delegate,
}

/// One context of a conversation: the main one, or that of a role on a task.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Actor {
    #[serde(default)]
    pub role: Role,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
}

impl Actor {
    pub fn is_main(&self) -> bool {
        self.role == Role::Main
    }

    /// The start of a line of its output, such as `[worker t1] `. Empty for the main context.
    pub fn tag(&self) -> String {
        let role = super::shown_name(&self.role);
        match &self.task {
            _ if self.is_main() => String::new(),
            Some(task) => format!("[{role} {task}] "),
            None => format!("[{role}] "),
        }
    }
}
