//! Tells the model what its edits broke.

use crate::code::syntax::{Problem, brought_in};
use crate::engine::agent::Agent;
use crate::engine::turn::TurnError;
use crate::ledger::{Body, Topic};
use crate::prompt::template;
use crate::protocol::{Level, Outcome};
use crate::workspace::Workspace;
use std::collections::BTreeMap;

use crate::i18n::{Message, count, message, tr};
use crate::text::{Secrets, head_and_tail, one_line};
use crate::tools::FileEdit;
use crate::tools::pipeline::{self, Finished};
use crate::tools::shell::OwnCommand;

const MAX_PROBLEMS_PER_FILE: usize = 5;
const MAX_FILES: usize = 10;
const CHECK_CHARS: usize = 4000;
const CHECK_CHARS_ON_SCREEN: usize = 600;

/// Reports the syntax errors that the calls' edits brought in, and runs the check command of the settings.
pub async fn check_edits(agent: &Agent, calls: &[Finished]) -> Result<(), TurnError> {
    let edits = net_edits(calls);
    let settings = &agent.project().config.settings.code;
    if edits.is_empty() {
        return Ok(());
    }
    if settings.diagnostics() {
        agent.turn.cancel.run_until_cancelled(report_syntax(agent, edits)).await.transpose()?;
    }
    match settings.check_command() {
        Some(command) => report_check(agent, command).await,
        None => Ok(()),
    }
}

/// One edit for each file, since what a later call of the reply repairs was never broken.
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
    let project = &agent.session.project;
    let workspace = project.workspace.clone();
    let secrets = project.secrets.clone();
    let check = move || edits.iter().filter_map(|edit| errors_of(edit, &workspace, &secrets)).collect::<Vec<_>>();
    // The edits are made, so a check that crashes must not fail the turn.
    let mut files = tokio::task::spawn_blocking(check).await.unwrap_or_default();
    if files.is_empty() {
        return Ok(());
    }
    if files.len() > MAX_FILES {
        let more = count(files.drain(MAX_FILES..).count(), "more file");
        files.push(message!("… and errors in %{more}", more));
    }
    let errors = Message::join(files, "\n");
    agent.client.notice(Level::Warning, tr!("New syntax errors:\n%{errors}", errors));
    let note = project.prompts.render(template!("notes/syntax_errors"), &[("errors", errors.english())]);
    Ok(agent.conversation.record(Body::note(Topic::Diagnostics, note))?)
}

fn errors_of(edit: &FileEdit, workspace: &Workspace, secrets: &Secrets) -> Option<Message> {
    let problems = brought_in(&edit.path, edit.before.as_deref(), &edit.after);
    let path = workspace.display(&edit.path);
    let describe = |Problem { line, column, message, .. }: &Problem| {
        let source = one_line(&secrets.mask(edit.after.lines().nth(line - 1).unwrap_or_default()), 160);
        message.map(|message| {
            let message = one_line(&secrets.mask(message), 200);
            format!("{path}:{line}:{column}: {message}\n    {source}").trim_end().into()
        })
    };
    let mut rows: Vec<_> = problems.iter().take(MAX_PROBLEMS_PER_FILE).map(describe).collect();
    if problems.len() > MAX_PROBLEMS_PER_FILE {
        rows.push(message!("… and %{more} more", more = problems.len() - MAX_PROBLEMS_PER_FILE));
    }
    (!rows.is_empty()).then(|| Message::join(rows, "\n"))
}

async fn report_check(agent: &Agent, command: &str) -> Result<(), TurnError> {
    let project = &agent.session.project;
    let shown = one_line(&project.secrets.mask(command), 200);
    let progress = agent.client.progress(tr!("Checking: %{shown}", shown));
    let cx = agent.call_context().await;
    let check = OwnCommand { command, limit: project.config.settings.code.check_limit(), setting: "code.checkSeconds" };
    let call = check.into_call(&agent.session.controls.shell, &cx);
    let output = pipeline::run_own(call, "check", message!("the settings name it as the check command"), &cx).await?;
    drop(progress);
    if matches!(output.outcome, Outcome::Ok | Outcome::Interrupted) {
        return Ok(());
    }
    let text = project.secrets.mask(output.text.trim_end());
    agent.client.notice(
        Level::Warning,
        tr!("`%{shown}` failed. %{output}", shown, output = head_and_tail(&text, CHECK_CHARS_ON_SCREEN)),
    );
    let text = head_and_tail(&text, CHECK_CHARS.min(cx.output_chars()));
    let note = project.prompts.render(template!("notes/check_failed"), &[("command", &shown), ("output", &text)]);
    Ok(agent.conversation.record(Body::note(Topic::Diagnostics, note))?)
}
