//! What a hook reads on its input, and what its exit code and output mean.

use serde_json::{Value, json};

use super::tools;
use crate::config::hook::{HookAnswer, HookContext, HookEvent, Occasion, Transition};
use crate::config::merge;
use crate::config::permission::Stance;
use crate::i18n::{message, tr};
use crate::protocol::{Actor, ApprovalMode, ToolCall, wire_name};
use crate::text::head_and_tail;
use crate::workspace::Workspace;

/// The variable that names the workspace to a hook.
pub const WORKSPACE_VARIABLE: &str = "CLAUDE_PROJECT_DIR";
const BLOCKING_EXIT_CODE: i32 = 2;
const MAX_TEXT_CHARS: usize = 10_000;

/// The names that a matcher is tried on. Empty if the event has no matchers.
pub fn matched_names(occasion: &Occasion) -> Vec<String> {
    match *occasion {
        Occasion::BeforeCall(call) | Occasion::BeforeApproval(call) | Occasion::AfterCall { call, .. } => {
            tools::names_of(&call.name).into_iter().map(String::from).collect()
        }
        Occasion::Prompt(_) => Vec::new(),
        Occasion::Answered { actor, .. } if actor.is_main() => Vec::new(),
        Occasion::Answered { actor, agent_name, .. } => vec![agent_type(actor, agent_name)],
        Occasion::Opened(Transition::Process) => vec!["startup".into()],
        Occasion::Closed(Transition::Process) => vec!["other".into()],
        Occasion::Opened(why) | Occasion::Closed(why) => vec![transition(why).into()],
        Occasion::BeforeCompaction { focus } => vec![if focus.is_some() { "manual" } else { "auto" }.into()],
        Occasion::WaitsForApproval { .. } => vec!["permission_prompt".into()],
        Occasion::WaitsForInput => vec!["idle_prompt".into()],
    }
}

fn transition(why: Transition) -> &'static str {
    match why {
        Transition::Process => "other",
        Transition::Resume => "resume",
        Transition::Clear => "clear",
        Transition::Compaction => "compact",
    }
}

fn agent_type(actor: &Actor, name: Option<&str>) -> String {
    name.map_or_else(|| wire_name(&actor.role), String::from)
}

/// The JSON object for a hook's standard input.
pub fn input(occasion: &Occasion, context: &HookContext, workspace: &Workspace) -> Value {
    let mode = match context.approval {
        ApprovalMode::ReadOnly => "plan",
        ApprovalMode::Ask => "default",
        ApprovalMode::Auto => "bypassPermissions",
        _ => "acceptEdits",
    };
    let mut input = json!({
        "session_id": context.session_id,
        "transcript_path": context.ledger.to_string_lossy(),
        "cwd": workspace.root().to_string_lossy(),
        "hook_event_name": occasion.event(),
        "permission_mode": mode,
    });
    let name = matched_names(occasion).into_iter().next();
    let of_call = |call: &ToolCall| {
        let input = tools::input_of(call, workspace);
        json!({"tool_name": name, "tool_input": input, "tool_use_id": call.id})
    };
    let particulars = match *occasion {
        Occasion::BeforeCall(call) | Occasion::BeforeApproval(call) => of_call(call),
        Occasion::AfterCall { call, result, failed } => {
            let mut fields = of_call(call);
            if failed {
                fields["error"] = result.into();
            } else {
                fields["tool_response"] = response(call, &fields["tool_input"], result);
            }
            fields
        }
        Occasion::Prompt(prompt) => json!({"prompt": prompt}),
        Occasion::Answered { actor, answer, again, .. } => {
            let mut fields = json!({"stop_hook_active": again, "last_assistant_message": answer});
            if !actor.is_main() {
                fields["agent_type"] = name.into();
                fields["agent_id"] = actor.task.as_deref().unwrap_or_default().into();
            }
            fields
        }
        Occasion::Opened(_) => json!({"source": name}),
        Occasion::Closed(_) => json!({"reason": name}),
        Occasion::BeforeCompaction { focus } => {
            json!({"trigger": name, "custom_instructions": focus.unwrap_or_default()})
        }
        Occasion::WaitsForApproval { tool } => {
            let message = format!("PaiCLI needs your permission to use {}", tools::names_of(tool)[0]);
            json!({"notification_type": name, "message": message})
        }
        Occasion::WaitsForInput => json!({"notification_type": name, "message": "PaiCLI is waiting for your input"}),
    };
    if let (Some(input), Some(particulars)) = (input.as_object_mut(), particulars.as_object()) {
        merge(input, particulars);
    }
    input
}

fn response(call: &ToolCall, input: &Value, result: &str) -> Value {
    match call.name.as_str() {
        // Our shell keeps both streams in one, after a line with the exit code.
        "execute_command" => {
            json!({"stdout": result.split_once('\n').unwrap_or_default().1, "stderr": "", "interrupted": false})
        }
        "write_file" | "edit_file" => json!({"filePath": input["file_path"], "success": true}),
        "read_file" => json!({"type": "text", "file": {"filePath": input["file_path"], "content": result}}),
        _ => json!([{"type": "text", "text": result}]),
    }
}

/// Whether a hook that ends with this code has failed, rather than answered.
pub fn is_failure(exit_code: i32) -> bool {
    ![0, BLOCKING_EXIT_CODE].contains(&exit_code)
}

/// What a hook that has ended by itself means.
pub fn answer(event: HookEvent, exit_code: i32, stdout: &str, stderr: &str) -> HookAnswer {
    let (stdout, stderr) = (stdout.trim_start_matches('\u{feff}').trim(), stderr.trim());
    let mut answer = HookAnswer::default();
    match serde_json::from_str::<Value>(stdout) {
        Ok(output) if output.is_object() => read_json(event, &output, &mut answer),
        _ if exit_code != 0 || stdout.is_empty() => {}
        _ if matches!(event, HookEvent::SessionStart | HookEvent::UserPromptSubmit) => {
            answer.context.push(capped(stdout))
        }
        _ if stdout.starts_with('{') => {
            answer.messages.push(tr!("Its output is not valid JSON, and was ignored.").into())
        }
        _ => {}
    }
    if exit_code == BLOCKING_EXIT_CODE {
        let reason = if stderr.is_empty() { message!("It gave no reason.").to_string() } else { capped(stderr) };
        match event {
            HookEvent::PermissionRequest | HookEvent::Notification => {}
            HookEvent::SessionStart | HookEvent::SessionEnd => answer.messages.push(reason),
            _ if stderr.is_empty() && !answer.objections.is_empty() => {}
            _ => answer.objections.push(reason),
        }
    }
    answer
}

fn read_json(event: HookEvent, output: &Value, answer: &mut HookAnswer) {
    let text = |value: &Value| value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(capped);
    let reason = |value: &Value| text(value).unwrap_or_else(|| message!("It gave no reason.").to_string());
    let specific = &output["hookSpecificOutput"];
    if output["continue"] == false {
        answer.halt = Some(reason(&output["stopReason"]));
    }
    answer.messages.extend(text(&output["systemMessage"]));
    answer.context.extend(text(&specific["additionalContext"]));
    let (decision, why, new_input) = match event {
        HookEvent::PermissionRequest => {
            let decision = &specific["decision"];
            (&decision["behavior"], &decision["message"], &decision["updatedInput"])
        }
        HookEvent::PreToolUse if specific["permissionDecision"].is_string() => {
            (&specific["permissionDecision"], &specific["permissionDecisionReason"], &specific["updatedInput"])
        }
        _ => (&output["decision"], &output["reason"], &specific["updatedInput"]),
    };
    answer.new_input = new_input.as_object().cloned();
    match decision.as_str() {
        Some("deny" | "block") => answer.objections.push(reason(why)),
        // A call can't be put off until a later run, so the user decides now.
        Some("ask" | "defer") => answer.stance = Some((Stance::Ask, reason(why))),
        Some("allow" | "approve") => answer.stance = Some((Stance::Allow, reason(why))),
        _ => {}
    }
}

fn capped(text: &str) -> String {
    head_and_tail(text, MAX_TEXT_CHARS)
}
