//! Tells the model what its edits broke.

use std::collections::BTreeMap;
use std::pin::pin;

use async_trait::async_trait;

use super::Hook;
use crate::agent::{Agent, TurnError};
use crate::code::syntax::{Problem, brought_in};
use crate::config::Config;
use crate::ledger::{Body, Effect, ToolResult, Topic};
use crate::prompt::template;
use crate::protocol::{Level, Outcome};
use crate::snapshot::Scope;
use crate::text::{count, head_and_tail, one_line};
use crate::tools::pipeline::Finished;
use crate::tools::shell::Run;
use crate::tools::{FileEdit, Output};

const MOST_IN_FILE: usize = 5;
const MOST_FILES: usize = 10;
const CHECK_CHARS: usize = 4000;
const CHECK_CHARS_ON_SCREEN: usize = 600;

struct Diagnostics;

pub fn hook() -> Box<dyn Hook> {
    Box::new(Diagnostics)
}

#[async_trait]
impl Hook for Diagnostics {
    async fn after_calls(&self, agent: &Agent, calls: &[Finished]) -> Result<(), TurnError> {
        let (edits, settings) = (net_edits(calls), &agent.session.services.config.settings.code);
        if edits.is_empty() {
            return Ok(());
        }
        if settings.diagnostics() {
            report_syntax(agent, edits).await?;
        }
        match settings.check_command() {
            Some(command) => report_check(agent, command).await,
            None => Ok(()),
        }
    }
}

/// One edit for each file, since what a later call of the reply mends was never broken.
fn net_edits(calls: &[Finished]) -> Vec<FileEdit> {
    let mut edits = BTreeMap::new();
    for edit in calls.iter().filter_map(|call| call.edit.as_ref()) {
        edits.entry(&edit.path).or_insert((edit, edit)).1 = edit;
    }
    let net = |(first, last): (&FileEdit, &FileEdit)| FileEdit {
        path: first.path.clone(),
        before: first.before.clone(),
        after: last.after.clone(),
    };
    edits.into_values().map(net).filter(|edit| edit.before.as_ref() != Some(&edit.after)).collect()
}

async fn report_syntax(agent: &Agent, edits: Vec<FileEdit>) -> Result<(), TurnError> {
    let services = &agent.session.services;
    let config = services.config.clone();
    let check = move || edits.iter().filter_map(|edit| errors_of(edit, &config)).collect::<Vec<_>>();
    // The edits are made, so a check that crashes must not fail the turn.
    let mut files = tokio::task::spawn_blocking(check).await.unwrap_or_default();
    if files.is_empty() {
        return Ok(());
    }
    if files.len() > MOST_FILES {
        let more = count(files.drain(MOST_FILES..).count(), "more file");
        files.push(format!("… and errors in {more}"));
    }
    let errors = files.join("\n");
    agent.client.notice(Level::Warning, format!("New syntax errors:\n{errors}"));
    let note = services.prompts.render(template!("notes/syntax_errors"), &[("errors", &errors)]);
    Ok(agent.conversation.record(Body::note(Topic::Diagnostics, note))?)
}

fn errors_of(edit: &FileEdit, config: &Config) -> Option<String> {
    let problems = brought_in(&edit.path, edit.before.as_deref(), &edit.after);
    let path = config.workspace.display(&edit.path);
    let describe = |Problem { line, column, message, .. }: &Problem| {
        let source = config.secrets.mask(edit.after.lines().nth(line - 1).unwrap_or_default());
        let message = config.secrets.mask(message);
        format!("{path}:{line}:{column}: {}\n    {}", one_line(&message, 200), one_line(&source, 160)).trim_end().into()
    };
    let mut rows: Vec<String> = problems.iter().take(MOST_IN_FILE).map(describe).collect();
    rows.extend((problems.len() > MOST_IN_FILE).then(|| format!("… and {} more", problems.len() - MOST_IN_FILE)));
    (!rows.is_empty()).then(|| rows.join("\n"))
}

async fn report_check(agent: &Agent, command: &str) -> Result<(), TurnError> {
    let services = &agent.session.services;
    let shown = one_line(&services.config.secrets.mask(command), 200);
    let progress = agent.client.progress(format!("Checking: {shown}"));
    // A check may also format or fix, and undo has to take that back too.
    let snapshot = &agent.turn.state.snapshot;
    let capture = snapshot.before(Scope::Workspace).await;
    let output = run_check(agent, command).await;
    snapshot.after(capture, agent.conversation.actor().task.as_deref()).await;
    drop(progress);
    // No call asked for this result, so the model never sees it. It tells the turn's last line what ran.
    let result = ToolResult {
        name: "check".into(),
        summary: shown.clone(),
        outcome: output.outcome,
        command: output.command.clone(),
        effect: Some(Effect { is_check: true, ..Effect::default() }),
        ..ToolResult::default()
    };
    agent.conversation.record(Body::ToolResult(result.into()))?;
    if output.outcome == Outcome::Ok {
        return Ok(());
    }
    let text = services.config.secrets.mask(output.text.trim_end());
    agent.client.notice(Level::Warning, format!("`{shown}` failed. {}", head_and_tail(&text, CHECK_CHARS_ON_SCREEN)));
    let text = head_and_tail(&text, CHECK_CHARS.min(agent.call_context().await.output_chars()));
    let note = services.prompts.render(template!("notes/check_failed"), &[("command", &shown), ("output", &text)]);
    Ok(agent.conversation.record(Body::note(Topic::Diagnostics, note))?)
}

async fn run_check(agent: &Agent, command: &str) -> Output {
    let services = &agent.session.services;
    let (limit, cancel) = (services.config.settings.code.check_limit(), agent.turn.cancel.child_token());
    let mut running = pin!(services.shell.run(Run { command, sandboxed: true, cancel: &cancel, live: &|_| {} }));
    if let Ok(ended) = tokio::time::timeout(limit, &mut running).await {
        return ended.unwrap_or_else(Output::from);
    }
    cancel.cancel();
    let so_far = running.await.unwrap_or_else(Output::from);
    let text = format!("Timed out after {} s (code.checkSeconds).\n{}", limit.as_secs(), so_far.text);
    Output { outcome: Outcome::TimedOut, text, ..so_far }
}
