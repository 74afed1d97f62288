//! What a tool does, so that nothing has to go by its name.

use serde::{Deserialize, Serialize};

/// The kind of a tool and of its calls. Roles get their tools by it, and editors choose a call's icon by it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    Read,
    Search,
    Edit,
    Execute,
    Job,
    Web,
    Mcp,
    Skill,
    Memory,
    Rule,
    Todo,
    Ask,
    Delegate,
    /// A `!command` of the user's.
    UserCommand,
    /// Also a call to a tool that does not exist.
    #[default]
    #[serde(other)]
    Other,
}

impl ToolKind {
    /// The kind of the tool with this name, for a result that was stored before results had a kind.
    pub fn of_stored_name(name: &str) -> Self {
        match name {
            "read_file" | "list_dir" => Self::Read,
            "glob_files" | "grep_code" | "search_code" => Self::Search,
            "write_file" | "edit_file" => Self::Edit,
            "execute_command" => Self::Execute,
            "job" => Self::Job,
            "web_fetch" | "web_search" => Self::Web,
            "load_skill" => Self::Skill,
            "save_memory" => Self::Memory,
            "pin_rule" => Self::Rule,
            "ask_user" => Self::Ask,
            "delegate" => Self::Delegate,
            _ if name.starts_with("mcp__") => Self::Mcp,
            _ => Self::Other,
        }
    }

    /// Whether its results hold what a stranger wrote.
    pub fn is_external(self) -> bool {
        matches!(self, Self::Web | Self::Mcp)
    }
}
