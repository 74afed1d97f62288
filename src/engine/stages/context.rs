//! Keeps the context within the window, and brings in what is remembered.

use crate::context::{Cause, SideRequests, constraints_note, rules_note};
use crate::engine::agent::Agent;
use crate::engine::turn::TurnError;
use crate::i18n::message;
use crate::ledger::{Body, Topic};
use crate::tools::ToolSet;

use crate::policy::Access;
use crate::prompt::template;
use crate::protocol::{Level, Outcome};
use crate::provider::Overflow;
use crate::tools::pipeline::Finished;

/// No model has a window this small, so a server that names one means something else.
const MIN_WINDOW_TOKENS: u64 = 1000;
/// A small request that is refused, as for a large image, must not leave a window too small to work in.
const MIN_GUESSED_TOKENS: u64 = 8000;
/// A context that ends with its turn gets no summary ahead of time until the turn has more steps than this.
const SHORT_TURN_STEPS: u32 = 5;

/// Appends what the model should know before the user's `text`: changed rules, and the facts that bear on it.
pub async fn recall(agent: &Agent, text: &str) -> Result<(), TurnError> {
    tell_of_lifted_rules(agent)?;
    agent.conversation.tell_of_added_constraints(&agent.project().prompts)?;
    Ok(agent.project().memory.recall(&agent.conversation, text, &side(agent)).await?)
}

/// Compacts the context if the next request, with `tools`, would reach the threshold, and gets ready when that is near.
pub async fn fit(agent: &Agent, tools: &ToolSet) -> Result<(), TurnError> {
    agent.project().instructions.show_warnings(&agent.client);
    agent.project().memory.show_warnings(&agent.client);
    tell_role_of_rules(agent)?;
    if agent.conversation.measure(tools.specs(), agent.window().await) {
        compact(agent, Cause::Full).await?;
    }
    let outlasts_turn = agent.client.is_interactive() && agent.conversation.actor().is_main();
    // A script has no reply for a request that it did not foresee.
    if (outlasts_turn || agent.turn.steps() > SHORT_TURN_STEPS) && !agent.provider.is_scripted() {
        agent.project().memory.prepare_summary(&agent.conversation, &side(agent), agent.provider.clone()).await;
    }
    Ok(())
}

/// Compacts the context after the server found a request too large. Returns whether it is worth sending again.
pub async fn make_room(agent: &Agent, overflow: Overflow) -> Result<bool, TurnError> {
    let conversation = &agent.conversation;
    let model = agent.provider.model();
    let refused = conversation.tokens();
    let named = overflow.window.filter(|window| *window >= MIN_WINDOW_TOKENS);
    let learned = match named {
        Some(window) => conversation.learn_window(model, window)?,
        None => false,
    };
    // A named window that explains the refusal is all that we need; otherwise our count is too low.
    let keep = if named.is_some_and(|window| window < refused) { 100 } else { 50 };
    if compact(agent, Cause::Overflow { keep }).await? {
        if named.is_none() {
            conversation.learn_window(model, refused.max(MIN_GUESSED_TOKENS))?;
        }
        return Ok(true);
    }
    if !learned {
        let advice = conversation.breakdown(agent.window().await, Vec::new).advice();
        agent.client.notice(Level::Warning, message!("Nothing more can be compacted. %{advice}", advice));
    }
    // A new window trims the system prompt, which may be enough.
    Ok(learned)
}

/// Appends the instructions of the folders that the calls touched for the first time.
pub async fn enter_folders(agent: &Agent, calls: &[Finished]) -> Result<(), TurnError> {
    const MAX_CHANGED_FILES: usize = 20;
    let project = agent.project();
    let mut paths = Vec::new();
    for call in calls.iter().filter(|call| call.result.outcome == Outcome::Ok) {
        if let Some(Access::Read(path) | Access::Write(path)) = &call.access {
            paths.push(path.clone());
        }
        paths.extend(call.changed.iter().take(MAX_CHANGED_FILES).cloned());
    }
    let known = agent.conversation.noted(Topic::Instructions);
    for (folder, text) in project.instructions.of_folders_above(&paths, &known, agent.window().await) {
        let text = agent.render(template!("memory/folder"), &[("path", &folder), ("text", &text)]);
        agent.conversation.record(Body::Note { topic: Topic::Instructions, subject: Some(folder), text })?;
    }
    Ok(())
}

fn side(agent: &Agent) -> SideRequests<'_> {
    let project = &agent.session.project;
    SideRequests::new(&*agent.provider, &project.prompts, &project.secrets, &agent.client, Some(&agent.conversation))
}

/// Returns whether the context is smaller now.
async fn compact(agent: &Agent, cause: Cause<'_>) -> Result<bool, TurnError> {
    if !agent.may_compact().await {
        return Ok(false);
    }
    let shrunk = agent.session.project.memory.compact(&agent.conversation, &side(agent), cause).await?;
    if shrunk.is_some() {
        agent.restart_after_compaction().await?;
    }
    Ok(shrunk.inspect(|shrunk| agent.client.notice(Level::Info, shrunk)).is_some())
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
    let main = &agent.session.main;
    let prompts = &agent.project().prompts;
    let notes = [rules_note(&main.pinned_rules(), prompts), constraints_note(&main.constraints(), prompts)];
    for text in notes.into_iter().flatten() {
        agent.conversation.record(Body::note(Topic::Rule, text))?;
    }
    Ok(())
}
