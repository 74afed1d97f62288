//! A `!command`. It is the user's own work, so it is not confined and no undo takes it back.

use std::time::Instant;

use tokio_util::sync::CancellationToken;

use super::{CommandError, Effect};
use crate::agent::Session;
use crate::ledger::{Body, ToolResult, Topic};
use crate::prompt::template;
use crate::protocol::{EventKind, Outcome, USER_COMMAND};
use crate::text::{head_and_tail, one_line};
use crate::tools::Output;
use crate::tools::shell::Run;

pub async fn run_user_command(
    command: &str,
    session: &Session,
    cancel: &CancellationToken,
) -> Result<Effect, CommandError> {
    let (client, services, started) = (&session.client, &session.services, Instant::now());
    let (call_id, name, summary) =
        (format!("user-{:08x}", fastrand::u32(..)), USER_COMMAND.to_string(), one_line(command, 300));
    client.emit(EventKind::ToolStarted { call_id: call_id.clone(), name: name.clone(), summary: summary.clone() });
    let live = |text: &str| client.emit(EventKind::ToolOutput { call_id: call_id.clone(), text: text.into() });
    let output =
        services.shell.run(Run { command, sandboxed: false, cancel, live: &live }).await.unwrap_or_else(Output::from);
    let result = ToolResult {
        call_id,
        name,
        summary,
        outcome: if cancel.is_cancelled() { Outcome::Interrupted } else { output.outcome },
        text: if output.bounded {
            output.text
        } else {
            head_and_tail(&output.text, services.config.settings.limits.output_chars())
        },
        spill: output.spill,
        duration_ms: started.elapsed().as_millis() as u64,
        ..ToolResult::default()
    };
    client.emit(EventKind::ToolFinished(result.report()));
    let note =
        services.prompts.render(template!("notes/user_command"), &[("command", command), ("output", &result.text)]);
    session.main.record(Body::note(Topic::UserCommand, note))?;
    Ok(Effect::None)
}
