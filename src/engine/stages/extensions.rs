//! Keeps skills and MCP servers in step with the conversation.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::Hook;
use crate::engine::{Agent, Session, TurnError};
use crate::ledger::{Body, Topic};
use crate::prompt::template;
use crate::protocol::{Actor, Level, Op, Outcome};
use crate::skills::MANIFEST_FILE;
use crate::tools::web::SearchService;
use crate::tools::{load_skill, mcp};
use crate::tools::pipeline::Finished;

#[derive(Default)]
struct Extensions {
    /// Each context's active skills as of its latest request.
    active: Mutex<HashMap<Actor, Vec<String>>>,
}

pub fn hook() -> Box<dyn Hook> {
    Box::<Extensions>::default()
}

#[async_trait]
impl Hook for Extensions {
    async fn session_opened(&self, session: &Arc<Session>) -> Result<(), TurnError> {
        let project = &session.project;
        project.mcp.start(&session.client);
        mcp::recall_loaded(project, &session.main);
        if let Err(reason) = SearchService::choose(&project.config) {
            session.client.notice(Level::Warning, format!("Web search is off: {reason}."));
        }
        if session.client.is_interactive() {
            let (mut changes, session) = (project.mcp.changes(), Arc::downgrade(session));
            tokio::spawn(async move {
                while let Some(session) = changes.changed().await.ok().and_then(|()| session.upgrade()) {
                    session.announce_commands();
                }
            });
        }
        Ok(())
    }

    async fn turn_starting(&self, agent: &Agent, text: &str) -> Result<(), TurnError> {
        let project = &agent.session.project;
        if !agent.client.is_interactive() {
            for late in project.mcp.settle().await {
                agent
                    .client
                    .notice(Level::Warning, format!("MCP server {late} is still connecting. Going on without it."));
            }
        }
        mcp::offer(project, agent.provider.capabilities().await.context_window);
        run_skill(agent, text).await
    }

    async fn before_request(&self, agent: &Agent) -> Result<(), TurnError> {
        self.active.lock().insert(agent.conversation.actor().clone(), agent.conversation.active_skills());
        Ok(())
    }

    async fn after_calls(&self, agent: &Agent, calls: &[Finished]) -> Result<(), TurnError> {
        let wrote_skill = |call: &Finished| call.changed.iter().any(|path| path.ends_with(MANIFEST_FILE));
        if calls.iter().any(wrote_skill) {
            agent.session.announce_commands();
        }
        let results = calls.iter().map(|call| &call.result);
        let loads = results.filter(|result| result.name == load_skill::NAME && result.outcome == Outcome::Ok);
        let mut were_active = self.active.lock().remove(agent.conversation.actor()).unwrap_or_default();
        were_active.extend(loads.map(|result| result.summary.clone()).filter(|name| !name.contains('/')));
        tell_of_dropped(agent, were_active)
    }

    async fn closing(&self, session: &Session) {
        session.project.mcp.shutdown().await;
    }
}

/// `/NAME words` stays in the ledger as the user typed it, after a note with the skill's body.
async fn run_skill(agent: &Agent, text: &str) -> Result<(), TurnError> {
    let Op::Command(line) = Op::from_input(text) else { return Ok(()) };
    let (name, arguments) = crate::text::first_word(&line);
    let Ok(skill) = agent.session.project.skills.find(name) else { return Ok(()) };
    let body = load_skill::instructions(&skill, Some(arguments), None, &agent.call_context().await)
        .map_err(|error| TurnError::Other(error.to_string()))?;
    let were_active = agent.conversation.active_skills();
    let text = agent.render(template!("notes/skill_run"), &[("skill", &body)]);
    agent.conversation.record(Body::Note { topic: Topic::Skill, subject: Some(skill.manifest.name), text })?;
    tell_of_dropped(agent, were_active)
}

fn tell_of_dropped(agent: &Agent, mut were_active: Vec<String>) -> Result<(), TurnError> {
    let active = agent.conversation.active_skills();
    were_active.retain(|name| !active.contains(name));
    were_active.sort();
    were_active.dedup();
    if were_active.is_empty() {
        return Ok(());
    }
    let note = agent.render(template!("notes/skill_dropped"), &[("names", &were_active.join(", "))]);
    Ok(agent.conversation.record(Body::note(Topic::Skill, note))?)
}
