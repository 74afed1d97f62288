//! Keeps skills in step with the conversation.

use crate::engine::agent::Agent;
use crate::engine::turn::TurnError;
use crate::ledger::{Body, Topic};
use crate::prompt::template;
use crate::protocol::{Op, Outcome, ToolKind};
use crate::skills::MANIFEST_FILE;
use crate::tools::load_skill;
use crate::tools::pipeline::Finished;

/// `/NAME words` stays in the ledger as the user typed it, after a note with the skill's body.
pub async fn load_named(agent: &Agent, text: &str) -> Result<(), TurnError> {
    let Op::Command(line) = Op::from_input(text) else { return Ok(()) };
    let (name, arguments) = crate::text::first_word(&line);
    let Ok(skill) = agent.project().skills.find(name) else { return Ok(()) };
    let body = load_skill::instructions(&skill, Some(arguments), None, &agent.call_context().await)
        .map_err(|error| TurnError::Other(error.to_string()))?;
    let were_active = agent.conversation.active_skills();
    let text = agent.render(template!("notes/skill_run"), &[("skill", &body)]);
    agent.conversation.record(Body::Note { topic: Topic::Skill, subject: Some(skill.manifest.name), text })?;
    tell_of_dropped(agent, were_active)
}

/// Notices a skill that the calls wrote, and those that their loads pushed out.
pub fn follow_calls(agent: &Agent, calls: &[Finished], mut were_active: Vec<String>) -> Result<(), TurnError> {
    for Finished { result, changed, .. } in calls {
        if changed.iter().any(|path| path.ends_with(MANIFEST_FILE)) {
            agent.session.skills_changed.send_replace(());
        }
        if result.kind() == ToolKind::Skill && result.outcome == Outcome::Ok && !result.summary.contains('/') {
            were_active.push(result.summary.clone());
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
