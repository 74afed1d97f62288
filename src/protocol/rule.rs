//! A rule of the user's that the guards enforce.

use serde::{Deserialize, Serialize};

/// A constraint that the guards enforce, as protected paths and denied commands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PinnedRule {
    /// The user's own words.
    pub quote: String,
    /// Globs, relative to the workspace.
    pub protect_paths: Vec<String>,
    /// Leading words of commands, such as `git push`.
    pub deny_commands: Vec<String>,
}
