//! The names that models have learned from other agents, and ours for them.

/// A tool of other agents' that one of ours stands in for.
pub struct ToolAlias {
    pub ours: &'static str,
    theirs: &'static [&'static str],
}

/// Letter case, `_` and `-` don't count in any of these tables.
const TOOLS: &[ToolAlias] = &[
    ToolAlias {
        ours: "execute_command",
        theirs: &[
            "bash",
            "shell",
            "sh",
            "terminal",
            "exec",
            "exec_command",
            "execute_bash",
            "shell_command",
            "run_command",
            "run_shell_command",
            "run_terminal_cmd",
            "run_in_terminal",
        ],
    },
    ToolAlias { ours: "read_file", theirs: &["read", "view", "view_file"] },
    ToolAlias { ours: "write_file", theirs: &["write", "create_file", "write_to_file"] },
    ToolAlias {
        ours: "edit_file",
        theirs: &[
            "edit",
            "multi_edit",
            "str_replace",
            "replace",
            "search_replace",
            "replace_string_in_file",
            "str_replace_file",
        ],
    },
    ToolAlias { ours: "list_dir", theirs: &["ls", "list", "list_directory", "list_files"] },
    ToolAlias { ours: "glob_files", theirs: &["glob", "find_files"] },
    ToolAlias { ours: "grep_code", theirs: &["grep", "rg", "grep_search", "grep_files", "search_file_content"] },
    ToolAlias { ours: "search_code", theirs: &["codebase_search", "semantic_search"] },
    ToolAlias { ours: "todo", theirs: &["todo_write", "write_todos", "update_plan", "set_todo_list"] },
    ToolAlias { ours: "web_fetch", theirs: &["fetch", "fetch_url"] },
    ToolAlias { ours: "web_search", theirs: &["search_web"] },
    ToolAlias { ours: "delegate", theirs: &["task", "agent"] },
    ToolAlias { ours: "load_skill", theirs: &["skill"] },
    ToolAlias { ours: "ask_user", theirs: &["ask_followup_question"] },
];

/// Each of our arguments with its other names. One counts only for a tool that has ours and lacks the other.
const ARGUMENTS: &[(&str, &[&str])] = &[
    (
        "path",
        &["file_path", "file_name", "absolute_path", "target_file", "dir_path", "directory", "dir", "target_directory"],
    ),
    ("content", &["contents", "file_text", "file_content", "text"]),
    ("old_text", &["old_string", "old_str", "old"]),
    ("new_text", &["new_string", "new_str", "new"]),
    ("replace_all", &["allow_multiple"]),
    ("command", &["cmd"]),
    ("cwd", &["workdir", "working_dir", "working_directory", "directory", "dir_path", "dir"]),
    ("background", &["run_in_background", "is_background"]),
    ("unsandboxed", &["dangerously_disable_sandbox"]),
    ("timeout", &["timeout_seconds"]),
    ("offset", &["start_line", "line_offset"]),
    ("limit", &["n_lines", "num_lines"]),
    ("pattern", &["query", "glob_pattern"]),
    ("glob", &["include", "include_pattern", "file_pattern"]),
    ("regex", &["is_regexp", "is_regex"]),
    ("context_lines", &["context", "-C", "-A", "-B"]),
    ("items", &["todos", "plan", "todo_list"]),
    ("text", &["content", "step", "title", "task", "description"]),
    ("task", &["prompt"]),
    ("agent", &["subagent_type"]),
    ("name", &["skill"]),
    ("dependencies", &["depends_on", "deps"]),
];

/// Arguments that only talk about a call, or ask for what we do anyway.
const REMARKS: &[&str] = &[
    "description",
    "explanation",
    "justification",
    "reason",
    "reasoning",
    "thought",
    "comment",
    "purpose",
    "summary",
    "intent",
    "instruction",
    "active_form",
    "-n",
];

/// Whether two names are equal apart from letter case, `_` and `-`.
pub fn is_same_name(a: &str, b: &str) -> bool {
    let letters = |name: &str| name.replace(['_', '-'], "").to_ascii_lowercase();
    letters(a) == letters(b)
}

fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|known| is_same_name(known, name))
}

/// Our tool for a name that another agent uses, if there is one.
pub fn tool_named(name: &str) -> Option<&'static ToolAlias> {
    TOOLS.iter().find(|alias| is_among(name, alias.theirs))
}

/// Whether `written` is our argument `ours` in another spelling, or another agent's name for it.
pub fn means_argument(written: &str, ours: &str) -> bool {
    is_same_name(written, ours) || ARGUMENTS.iter().any(|(name, theirs)| *name == ours && is_among(written, theirs))
}

/// Whether an argument of this name is only a comment on the call, and so can be dropped.
pub fn is_remark(name: &str) -> bool {
    is_among(name, REMARKS)
}
