//! The `team` settings: the model of each role.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::protocol::Role;

/// A role's model decides where the code is sent, so an untrusted project sets none.
pub const HARMLESS: &[&str] = &[];

/// Each is `MODEL`, `PROVIDER` or `PROVIDER/MODEL`. A role without one uses the conversation's model.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Team {
    planner: Option<String>,
    worker: Option<String>,
    reviewer: Option<String>,
    delegate: Option<String>,
}

impl Team {
    /// The model that is set for `role`, or `None` if it uses the conversation's model.
    pub fn model(&self, role: Role) -> Option<&str> {
        let name = match role {
            Role::Main => &None,
            Role::Planner => &self.planner,
            Role::Worker => &self.worker,
            Role::Reviewer => &self.reviewer,
            Role::Delegate => &self.delegate,
        };
        name.as_deref().map(str::trim).filter(|name| !name.is_empty())
    }
}
