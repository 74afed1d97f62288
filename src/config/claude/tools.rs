//! Our tools and models under Claude Code's names.

use serde_json::{Map, Value, json};

use crate::config::Config;
use crate::config::permission::Wildcard;
use crate::protocol::ToolCall;
use crate::workspace::Workspace;

type Arguments = Map<String, Value>;

/// Our name, and theirs. A hook is told the first of theirs.
const TOOLS: &[(&str, &[&str])] = &[
    ("execute_command", &["Bash"]),
    ("read_file", &["Read"]),
    ("write_file", &["Write"]),
    ("edit_file", &["Edit", "MultiEdit"]),
    ("list_dir", &["LS"]),
    ("glob_files", &["Glob"]),
    ("grep_code", &["Grep"]),
    ("web_fetch", &["WebFetch"]),
    ("web_search", &["WebSearch"]),
    ("delegate", &["Agent", "Task"]),
    ("load_skill", &["Skill"]),
    ("ask_user", &["AskUserQuestion"]),
    ("todo", &["TodoWrite"]),
];

/// A tool of ours, with one that it is of little use without or that does the same job.
const COMPANIONS: &[(&str, &str)] =
    &[("execute_command", "job"), ("glob_files", "list_dir"), ("grep_code", "search_code")];

const MODEL_FAMILIES: [&str; 4] = ["sonnet", "opus", "haiku", "fable"];

/// Every name by which a matcher may mean our tool, starting with the one that a hook is told.
pub fn names_of(ours: &str) -> Vec<&str> {
    let theirs = TOOLS.iter().filter(|(name, _)| *name == ours).flat_map(|(_, theirs)| theirs.iter().copied());
    theirs.chain([ours]).collect()
}

/// The tools that an MCP name means. A server's name alone, as in `mcp__github`, means all of its tools.
pub(super) fn mcp_wildcard(name: &str) -> Wildcard {
    let is_whole_server = name.matches("__").count() == 1 && !name.ends_with('*');
    Wildcard(if is_whole_server { format!("{name}__*") } else { name.into() })
}

/// Our tools for one entry of an agent file's list. Empty if we have none like it.
pub fn tools_meant_by(written: &str) -> Vec<Wildcard> {
    let name = written.split('(').next().unwrap_or_default().trim();
    let name = if ["BashOutput", "KillBash", "KillShell"].contains(&name) { "job" } else { name };
    if name == "*" || name.starts_with("mcp__") {
        return vec![mcp_wildcard(name)];
    }
    let ours = TOOLS.iter().map(|(ours, _)| *ours).chain(COMPANIONS.iter().map(|(_, ours)| *ours));
    let mut ours = ours.filter(|ours| names_of(ours).iter().any(|known| known.eq_ignore_ascii_case(name)));
    let Some(tool) = ours.next() else { return Vec::new() };
    let companions = COMPANIONS.iter().filter(|(main, _)| *main == tool).map(|(_, companion)| *companion);
    [tool].into_iter().chain(companions).map(|name| Wildcard(name.into())).collect()
}

/// The model that a file's `model` means here. `None` keeps the `current` one, as where no Claude model is at hand.
pub fn model_meant_by(written: &str, current: &str, config: &Config) -> Option<String> {
    let name = written.trim().trim_end_matches("[1m]");
    let lower = name.to_lowercase();
    if MODEL_FAMILIES.contains(&lower.as_str()) {
        return config.var(&format!("ANTHROPIC_DEFAULT_{}_MODEL", lower.to_uppercase())).map(String::from);
    }
    let is_out_of_reach = lower.starts_with("claude-") && !current.contains("claude");
    (!is_out_of_reach && !["inherit", "default", "opusplan"].contains(&lower.as_str())).then(|| name.into())
}

/// The call's arguments as Claude Code's tool has them, with absolute paths. Any that it lacks keep our name.
pub fn input_of(call: &ToolCall, workspace: &Workspace) -> Arguments {
    let mut input: Arguments = serde_json::from_str(&call.arguments).unwrap_or_default();
    if call.name.starts_with("mcp__") {
        return input;
    }
    input.retain(|_, value| !value.is_null());
    if call.name == "list_dir" {
        input.entry("path").or_insert(".".into());
    }
    // The same resolution as the tools', so that a hook judges the file that would be touched.
    for key in ["path", "cwd"] {
        if let Some(Value::String(path)) = input.get_mut(key)
            && let Some(resolved) = workspace.without_stray_spaces(path).or_else(|| workspace.resolve(path).ok())
        {
            *path = resolved.to_string_lossy().into();
        }
    }
    match call.name.as_str() {
        "read_file" | "write_file" => rename(&mut input, &[("path", "file_path")]),
        "edit_file" => edit_input(&mut input),
        "execute_command" => {
            rename(&mut input, &[("background", "run_in_background"), ("unsandboxed", "dangerouslyDisableSandbox")]);
            if let Some(seconds) = input.get("timeout").and_then(Value::as_f64) {
                input.insert("timeout".into(), ((seconds * 1000.0) as u64).into());
            }
        }
        "delegate" => {
            rename(&mut input, &[("task", "prompt"), ("agent", "subagent_type")]);
            input.entry("subagent_type").or_insert("general-purpose".into());
        }
        "load_skill" => rename(&mut input, &[("name", "skill")]),
        "todo" => {
            let todo = |item: &Value| {
                let status = match item["status"].as_str() {
                    Some("doing") => "in_progress",
                    Some("done") => "completed",
                    _ => "pending",
                };
                json!({"content": item["text"], "status": status})
            };
            let items = input.shift_remove("items").unwrap_or_default();
            input.insert("todos".into(), items.as_array().into_iter().flatten().map(todo).collect());
        }
        "ask_user" => {
            let options = input.shift_remove("options").unwrap_or_default();
            let options: Vec<_> =
                options.as_array().into_iter().flatten().map(|label| json!({"label": label})).collect();
            let question = input.shift_remove("question");
            input.insert("questions".into(), json!([{"question": question, "options": options}]));
        }
        _ => {}
    }
    input
}

/// Several edits also come joined as one, so that a script that knows only `new_string` sees all the new text.
fn edit_input(input: &mut Arguments) {
    let texts = [("old_text", "old_string"), ("new_text", "new_string")];
    rename(input, &[("path", "file_path")]);
    rename(input, &texts);
    let Some(Value::Array(edits)) = input.get_mut("edits") else { return };
    for edit in edits.iter_mut().filter_map(Value::as_object_mut) {
        rename(edit, &texts);
    }
    let edits = edits.clone();
    for (_, key) in texts {
        let pieces = input.get(key).into_iter().chain(edits.iter().map(|edit| &edit[key]));
        let joined = pieces.filter_map(Value::as_str).collect::<Vec<_>>().join("\n");
        input.insert(key.into(), joined.into());
    }
}

/// The call with a hook's `input` in place of its arguments, as a model that knows Claude Code would send it.
pub fn rewritten(call: &ToolCall, mut input: Arguments) -> ToolCall {
    if call.name == "edit_file" && input.get("edits").and_then(Value::as_array).is_some_and(|edits| !edits.is_empty()) {
        input.retain(|key, _| !["old_string", "new_string"].contains(&key.as_str()));
    }
    let name = names_of(&call.name).first().map_or_else(|| call.name.clone(), ToString::to_string);
    ToolCall { name, arguments: Value::from(input).to_string(), ..call.clone() }
}

fn rename(arguments: &mut Arguments, pairs: &[(&str, &str)]) {
    for (ours, theirs) in pairs {
        if let Some(value) = arguments.shift_remove(*ours) {
            arguments.insert(theirs.to_string(), value);
        }
    }
}
