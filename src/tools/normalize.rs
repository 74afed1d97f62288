//! Turning a call as a model sent it into one in our own names, before any guard looks at it.

use serde_json::{Map, Value};

use super::{ToolSet, aliases, unquote};
use crate::i18n::{Message, message};
use crate::protocol::{CallId, ToolCall, ToolKind};
use crate::text::one_line;

/// No call means to wait this many seconds under another agent's name for the shell. They count milliseconds.
const MIN_TIMEOUT_MILLIS: f64 = 1000.0;

type Arguments = Map<String, Value>;

/// A call of a reply, as it goes into the history and the pipeline.
pub struct Requested {
    /// Its arguments are always a JSON object, since some servers fail for good on a history with anything else.
    pub call: ToolCall,
    /// With this, the call is answered and never parsed.
    pub rejection: Option<Message>,
    /// The arguments that the tool does not have.
    pub unknown: Vec<String>,
}

impl Requested {
    /// Translates the call's tool name and arguments into ours. A call that is already in our names keeps its bytes,
    /// which a server may have cached.
    pub fn new(sent: &ToolCall, tools: &ToolSet) -> Self {
        let written = if sent.arguments.trim().is_empty() { "{}" } else { &sent.arguments };
        let call = ToolCall { id: sent.id.clone(), name: sent.name.clone(), arguments: written.into() };
        let mut requested = Self { call, rejection: None, unknown: Vec::new() };
        match serde_json::from_str::<Arguments>(written) {
            Ok(arguments) => requested.rejection = requested.rename(arguments, tools).err(),
            Err(error) => {
                requested.call.arguments = "{}".into();
                requested.rejection = Some(message!(
                    "Bad arguments: they are not a valid JSON object (%{error}). Call again. You sent: %{written}",
                    error = one_line(&error.to_string(), 200),
                    written = one_line(written, 200)
                ));
            }
        }
        requested
    }

    fn rename(&mut self, sent: Arguments, tools: &ToolSet) -> Result<(), Message> {
        let mut arguments = sent.clone();
        let name = editor_command(&self.call.name, &mut arguments).unwrap_or(&self.call.name);
        let Some(entry) = tools.meant_by(name) else { return Ok(()) };
        let is_foreign = !aliases::is_same_name(name.trim_start_matches("functions."), &entry.spec.name);
        self.call.name.clone_from(&entry.spec.name);
        // Judging the arguments of an MCP tool is its server's job.
        if entry.tool.kind() == ToolKind::Mcp {
            return Ok(());
        }
        let schema = &entry.spec.parameters;
        rename_arguments(&mut arguments, schema)?;
        convert_values(&mut arguments, schema, is_foreign);
        self.unknown = unknown_arguments(&arguments, schema);
        if arguments != sent {
            self.call.arguments = Value::from(arguments).to_string();
        }
        Ok(())
    }
}

/// The editor tool that several agents share picks its action by `command`.
fn editor_command(name: &str, arguments: &mut Arguments) -> Option<&'static str> {
    if !["str_replace_editor", "str_replace_based_edit_tool"].contains(&name) {
        return None;
    }
    let ours = match arguments.get("command")?.as_str()? {
        "view" => "read_file",
        "create" => "write_file",
        "str_replace" => "edit_file",
        _ => return None,
    };
    arguments.shift_remove("command");
    Some(ours)
}

/// Also renames inside lists of objects, and drops remarks. Fails if one argument is given two different values.
fn rename_arguments(arguments: &mut Arguments, schema: &Value) -> Result<(), Message> {
    let Some(known) = schema["properties"].as_object() else { return Ok(()) };
    let sent = std::mem::take(arguments);
    for (written, mut value) in sent.clone() {
        let ours = match known.get_key_value(&written) {
            Some((name, _)) => Some(name),
            None => known.keys().find(|name| aliases::means_argument(&written, name)),
        };
        let is_remark = !known.contains_key(&written) && aliases::is_remark(&written);
        let Some(name) = ours.filter(|name| !(is_remark && sent.contains_key(*name))) else {
            if !is_remark {
                arguments.insert(written, value);
            }
            continue;
        };
        let items = &known[name]["items"];
        if items["properties"].is_object() {
            value = as_list(value);
            for item in value.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
                rename_arguments(item, items)?;
            }
        }
        match arguments.get(name) {
            Some(_) if value.is_null() => {}
            Some(other) if !other.is_null() && *other != value => {
                return Err(message!(
                    "Bad arguments: `%{name}` is given twice, under two names. Call again with one.",
                    name
                ));
            }
            _ => drop(arguments.insert(name.clone(), value)),
        }
    }
    Ok(())
}

/// A list of objects also comes inside a string, or as its only item.
fn as_list(value: Value) -> Value {
    let value = value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(value);
    if value.is_object() { vec![value].into() } else { value }
}

/// Converts the arguments whose other name comes with another unit or meaning.
fn convert_values(arguments: &mut Arguments, schema: &Value, is_foreign: bool) {
    let has = |name: &str| schema["properties"].get(name).is_some();
    let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    if has("command")
        && let Some(words) =
            arguments.get("command").and_then(|words| serde_json::from_value::<Vec<String>>(words.clone()).ok())
    {
        let command = match words.as_slice() {
            [script] => Some(script.clone()),
            [shell, flag, script] if ["bash", "sh"].contains(&&**shell) && ["-c", "-lc"].contains(&&**flag) => {
                Some(script.clone())
            }
            _ => shlex::try_join(words.iter().map(String::as_str)).ok(),
        };
        arguments.extend(command.map(|command| ("command".into(), command.into())));
    }
    if has("timeout") {
        let large = arguments.get("timeout").and_then(number).filter(|time| is_foreign && *time >= MIN_TIMEOUT_MILLIS);
        if let Some(millis) = arguments.get("timeout_ms").and_then(number).or(large) {
            arguments.shift_remove("timeout_ms");
            arguments.insert("timeout".into(), (millis / 1000.0).into());
        }
    }
    if has("limit")
        && !arguments.contains_key("limit")
        && let Some(last) = arguments.get("end_line").and_then(number)
    {
        let first = arguments.get("offset").and_then(number).unwrap_or(1.0).max(1.0);
        arguments.shift_remove("end_line");
        arguments.insert("limit".into(), ((last - first + 1.0).max(0.0) as u64).into());
    }
    if has("regex") {
        if is_foreign {
            arguments.entry("regex").or_insert(true.into());
        }
        for name in ["-i", "ignore_case", "ignoreCase", "case_insensitive"] {
            if let Some(ignores_case) = arguments.get(name).and_then(Value::as_bool) {
                arguments.shift_remove(name);
                arguments.insert("case_sensitive".into(), (!ignores_case).into());
            }
        }
        if let Some(mode @ ("content" | "files_with_matches")) = arguments.get("output_mode").and_then(Value::as_str) {
            let files_only = mode != "content";
            arguments.shift_remove("output_mode");
            arguments.insert("files_only".into(), files_only.into());
        }
    }
}

fn unknown_arguments(arguments: &Arguments, schema: &Value) -> Vec<String> {
    let Some(known) = schema["properties"].as_object() else { return Vec::new() };
    let mut unknown = Vec::new();
    for (name, value) in arguments.iter().filter(|(_, value)| !value.is_null()) {
        let Some(inner) = known.get(name) else {
            unknown.push(one_line(name, 60));
            continue;
        };
        for item in value.as_array().into_iter().flatten().filter_map(Value::as_object) {
            unknown.extend(unknown_arguments(item, &inner["items"]));
        }
    }
    unknown.sort();
    unknown.dedup();
    unknown
}

/// A call that was written as text, as a proper one. Its values get the types that the tool's schema gives them.
pub fn call_from_text(name: String, arguments: Arguments, tools: &ToolSet) -> ToolCall {
    let mut arguments = Value::from(arguments);
    if let Some(entry) = tools.meant_by(&name) {
        unquote(&mut arguments, &entry.spec.parameters);
    }
    ToolCall { id: CallId::random(), name, arguments: arguments.to_string() }
}
