//! Keeps the context within the window, and brings in what is remembered.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use async_trait::async_trait;

use super::Hook;
use crate::agent::{Agent, Session, TurnError};
use crate::ledger::{Body, Topic};
use crate::memory::{Cause, Side, rules_note};
use crate::policy::Access;
use crate::prompt::template;
use crate::protocol::{Level, Outcome};
use crate::provider::Overflow;
use crate::tools::pipeline::Finished;

/// No model has a window this small, so a server that names one means something else.
const SMALLEST_WINDOW: u64 = 1000;
/// A small request that is refused, as for a large image, must not leave a window too small to work in.
const SMALLEST_GUESS: u64 = 8000;

struct Context;

pub fn hook() -> Box<dyn Hook> {
    Box::new(Context)
}

#[async_trait]
impl Hook for Context {
    async fn session_opened(&self, session: &Arc<Session>) -> Result<(), TurnError> {
        session.services.memory.open(&session.main, &session.client);
        session.services.policy.set_pinned(session.main.pinned_rules());
        Ok(())
    }

    async fn turn_starting(&self, agent: &Agent, text: &str) -> Result<(), TurnError> {
        tell_of_lifted_rules(agent)?;
        Ok(agent.session.services.memory.recall(&agent.conversation, text, &side(agent)).await?)
    }

    async fn before_request(&self, agent: &Agent) -> Result<(), TurnError> {
        let memory = &agent.session.services.memory;
        memory.show_warnings(&agent.client);
        tell_role_of_rules(agent)?;
        let window = agent.window().await;
        let tools = agent.offered_tools().await;
        if memory.measure(&agent.conversation, tools.specs(), window) {
            compact(agent, Cause::Full).await?;
        }
        Ok(())
    }

    async fn context_overflowed(&self, agent: &Agent, overflow: Overflow) -> Result<bool, TurnError> {
        let (memory, conversation, model) =
            (&agent.session.services.memory, &agent.conversation, agent.provider.model());
        let refused = conversation.tokens();
        let named = overflow.window.filter(|window| *window >= SMALLEST_WINDOW);
        let learned = named.map(|window| memory.learn_window(conversation, model, window)).transpose()?;
        // A named window that explains the refusal is all that we need; otherwise our count is too low.
        let keep = if named.is_some_and(|window| window < refused) { 100 } else { 50 };
        if compact(agent, Cause::Overflow { keep }).await? {
            if named.is_none() {
                memory.learn_window(conversation, model, refused.max(SMALLEST_GUESS))?;
            }
            return Ok(true);
        }
        if learned != Some(true) {
            let window = agent.window().await;
            let advice = memory.makeup(conversation, window, Vec::new).advice();
            agent.client.notice(Level::Warning, format!("Nothing more can be compacted. {advice}"));
        }
        // A new window trims the system prompt, which may be enough.
        Ok(learned == Some(true))
    }

    async fn after_calls(&self, agent: &Agent, calls: &[Finished]) -> Result<(), TurnError> {
        let services = &agent.session.services;
        let paths = calls.iter().filter(|call| call.result.outcome == Outcome::Ok).flat_map(|call| {
            let named = match &call.access {
                Some(Access::Read(path) | Access::Write(path)) => Some(path),
                _ => None,
            };
            named.into_iter().chain(call.changed.iter().take(20))
        });
        let paths: Vec<_> = paths.map(|path| services.config.workspace.root().join(path)).collect();
        let window = agent.window().await;
        let paths = paths.iter().map(|path| path.as_path());
        Ok(services.memory.enter_folders(&agent.conversation, paths, window, &services.prompts)?)
    }
}

fn side(agent: &Agent) -> Side<'_> {
    let services = &agent.session.services;
    Side::new(&*agent.provider, &services.prompts, &services.config.secrets, &agent.client, Some(&agent.conversation))
}

/// Returns whether the context is smaller now.
async fn compact(agent: &Agent, cause: Cause<'_>) -> Result<bool, TurnError> {
    let read_external = agent.turn.state.read_external.load(Ordering::Relaxed);
    let shrunk = agent.session.services.memory.compact(&agent.conversation, &side(agent), cause, read_external).await?;
    Ok(shrunk.inspect(|shrunk| agent.client.notice(Level::Info, shrunk.to_string())).is_some())
}

/// The user's old words still state such a rule, so the note comes again after each summary.
fn tell_of_lifted_rules(agent: &Agent) -> Result<(), TurnError> {
    let told = agent.conversation.noted(Topic::Rule);
    for quote in agent.conversation.lifted_quotes().into_iter().filter(|quote| !told.contains(quote)) {
        let text = agent.render(template!("memory/rule_lifted"), &[("quote", &quote)]);
        agent.conversation.record(Body::Note { topic: Topic::Rule, subject: Some(quote), text })?;
    }
    Ok(())
}

fn tell_role_of_rules(agent: &Agent) -> Result<(), TurnError> {
    if agent.conversation.actor().is_main() || agent.conversation.has_begun() {
        return Ok(());
    }
    if let Some(text) = rules_note(&agent.session.main.pinned_rules(), &agent.session.services.prompts) {
        agent.conversation.record(Body::note(Topic::Rule, text))?;
    }
    Ok(())
}
