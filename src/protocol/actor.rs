//! Who an event or a ledger entry belongs to.

use serde::{Deserialize, Serialize};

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
    pub task: Option<String>,
}

impl Actor {
    pub fn is_main(&self) -> bool {
        self.role == Role::Main
    }
}
