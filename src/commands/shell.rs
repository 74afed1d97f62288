//! A `!command`. It is the user's own work, so it is not confined and no undo takes it back.

use std::time::Instant;

use tokio_util::sync::CancellationToken;

use super::{CommandError, Effect};
use crate::engine::Session;
use crate::ledger::{Body, ToolResult, Topic};
use crate::process::Confinement;
use crate::prompt::template;
use crate::protocol::{CallId, CallInfo, EventKind, Outcome, ToolKind};
use crate::text::{head_and_tail, one_line};
use crate::tools::Output;
/// The tool name under which a `!command` is reported.
const NAME: &str = "shell";

/// Runs a `!command` without approval or sandbox, shows it as a call, and gives the model its output in a note.
pub async fn run_user_command(
    command: &str,
    session: &Session,
    cancel: &CancellationToken,
) -> Result<Effect, CommandError> {
    let client = &session.client;
    let project = &session.project;
    let started = Instant::now();
    let call_id = CallId::from(format!("user-{:08x}", fastrand::u32(..)));
    let summary = one_line(command, 300);
    let kind = ToolKind::UserCommand;
    client.emit(EventKind::ToolStarted(CallInfo {
        call_id: call_id.clone(),
        name: NAME.into(),
        kind,
        summary: summary.clone(),
        paths: Vec::new(),
    }));
    let live = |text: &str| client.emit(EventKind::ToolOutput { call_id: call_id.clone(), text: text.into() });
    let output = session
        .controls
        .shell
        .run_outside_turn(command, Confinement::None, cancel, &live)
        .await
        .unwrap_or_else(Output::from);
    let result = ToolResult {
        call_id,
        name: NAME.into(),
        kind: Some(kind),
        summary,
        outcome: if cancel.is_cancelled() { Outcome::Interrupted } else { output.outcome },
        text: if output.bounded {
            output.text
        } else {
            head_and_tail(&output.text, project.config.settings.limits.output_chars())
        },
        spill: output.spill,
        duration_ms: started.elapsed().as_millis() as u64,
        ..ToolResult::default()
    };
    client.emit(EventKind::ToolFinished(result.report()));
    let note =
        project.prompts.render(template!("notes/user_command"), &[("command", command), ("output", &result.text)]);
    session.main.record(Body::note(Topic::UserCommand, note))?;
    Ok(Effect::None)
}
