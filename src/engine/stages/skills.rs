//! Keeps skills in step with the conversation.

use std::path::Path;

use crate::config::claude::placeholders::{Piece, Values};
use crate::engine::agent::Agent;
use crate::engine::roles;
use crate::engine::turn::TurnError;
use crate::i18n::{Message, message, tr};
use crate::ledger::{Body, Topic};
use crate::prompt::template;
use crate::protocol::{CallId, Level, Outcome, ToolCall, ToolKind};
use crate::skills::{MANIFEST_FILE, Skill};
use crate::text::first_word;
use crate::tools::pipeline::{self, Finished};
use crate::tools::shell::without_exit_line;
use crate::tools::{Requested, load_skill};

const MAX_INLINE_COMMANDS: usize = 30;

/// Loads the skill that `text` names, if it starts with one. `/NAME words` stays in the ledger as the user typed it,
/// after a note with the skill's body. The skill may give the turn its model and some allow rules.
pub async fn load_named(agent: &mut Agent, text: &str) -> Result<(), TurnError> {
    let Some((name, arguments)) = text.trim().strip_prefix('/').map(first_word) else { return Ok(()) };
    let Ok(skill) = agent.project().skills.find(name) else { return Ok(()) };
    let cx = agent.call_context().await;
    let without_arguments = load_skill::values(&skill, &cx);
    match skill.grants(|rule| without_arguments.fill(rule), &cx.config, &cx.workspace) {
        Ok(rules) => cx.policy.set_grants(rules),
        Err(needed) => {
            agent.session.warn_once(tr!("The allowed-tools of /%{name} apply only after %{needed}.", name, needed))
        }
    }
    if let Some(provider) = roles::model_named_in_file(&agent.session, skill.manifest.model.as_deref())? {
        agent.provider = provider;
    }
    let values = Values { arguments: Some(arguments), ..without_arguments };
    let mut body = String::new();
    let mut commands = 0;
    for piece in values.pieces(&skill.manifest.body) {
        match piece {
            Piece::Text(text) => body += &text,
            Piece::Command(command) if commands >= MAX_INLINE_COMMANDS => {
                body += &format!("[`{command}` was not run.]")
            }
            Piece::Command(command) => {
                commands += 1;
                body += &run_inline(agent, &command).await?;
            }
        }
    }
    let body =
        load_skill::instructions(&skill, &body, None, &cx).map_err(|error| TurnError::Other(Message::of(error)))?;
    let were_active = agent.conversation.active_skills();
    let text = agent.render(template!("notes/skill_run"), &[("skill", &body)]);
    agent.conversation.record(Body::Note { topic: Topic::Skill, subject: Some(skill.manifest.name), text })?;
    tell_of_dropped(agent, were_active)
}

/// Runs a skill's command as if the model had called it, and returns the text that stands for it.
async fn run_inline(agent: &Agent, command: &str) -> Result<String, TurnError> {
    let arguments = serde_json::json!({"command": command}).to_string();
    let call = ToolCall { id: CallId::random(), name: "execute_command".into(), arguments };
    let finished =
        pipeline::run(vec![Requested::new(&call, &agent.tools)], &agent.tools, &agent.call_context().await).await?;
    let Some(Finished { result, .. }) = finished.into_iter().next() else { return Ok(String::new()) };
    if result.outcome == Outcome::Ok {
        return Ok(without_exit_line(&result.text));
    }
    if result.outcome == Outcome::Refused {
        agent
            .client
            .notice(Level::Warning, message!("The inline command `%{summary}` was not run.", summary = result.summary));
    }
    Ok(format!("[`{command}`: {}]", result.text))
}

/// Gives the model the output of the inline commands of a skill that it has loaded.
async fn run_inline_commands(agent: &Agent, skill: &Skill) -> Result<(), TurnError> {
    let cx = agent.call_context().await;
    let mut outputs = Vec::new();
    for piece in load_skill::values(skill, &cx).pieces(&skill.manifest.body) {
        // A model gives no arguments, so it runs a command that needs them itself.
        if let Piece::Command(command) = piece
            && !command.contains("$ARGUMENTS")
            && outputs.len() < MAX_INLINE_COMMANDS
        {
            outputs.push(format!("$ {command}\n{}", run_inline(agent, &command).await?));
        }
    }
    if !outputs.is_empty() {
        agent.note(Topic::Attachment, template!("notes/skill_commands"), &[("outputs", &outputs.join("\n"))])?;
    }
    Ok(())
}

/// Notices a skill that the calls wrote, and those that they loaded or pushed out.
pub async fn follow_calls(agent: &Agent, calls: &[Finished], mut were_active: Vec<String>) -> Result<(), TurnError> {
    let is_command_file =
        |path: &Path| path.extension() == Some("md".as_ref()) && path.iter().any(|part| part == "commands");
    for Finished { result, changed, .. } in calls {
        if changed.iter().any(|path| path.ends_with(MANIFEST_FILE) || is_command_file(path)) {
            agent.session.skills_changed.send_replace(());
        }
        if result.kind() == ToolKind::Skill && result.outcome == Outcome::Ok && !result.summary.contains('/') {
            were_active.push(result.summary.clone());
            if let Ok(skill) = agent.project().skills.find(&result.summary) {
                run_inline_commands(agent, &skill).await?;
            }
        }
    }
    tell_of_dropped(agent, were_active)
}

fn tell_of_dropped(agent: &Agent, mut were_active: Vec<String>) -> Result<(), TurnError> {
    let active = agent.conversation.active_skills();
    were_active.retain(|name| !active.contains(name));
    were_active.sort();
    were_active.dedup();
    if !were_active.is_empty() {
        agent.note(Topic::Skill, template!("notes/skill_dropped"), &[("names", &were_active.join(", "))])?;
    }
    Ok(())
}
