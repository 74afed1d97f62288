//! A turn's last line, which every front end words alike.

use super::{one_line, tail};
use crate::i18n::{Message, tr};
use crate::protocol::{CommandRun, Evidence, Status, TurnSummary};

const MAX_NAMED_COMMANDS: usize = 3;
const MAX_COMMAND_COLUMNS: usize = 60;

/// The line that closes a turn: what ran after the last change and how it ended, or that nothing did. A turn that broke
/// off before it used a tool claims nothing, so it has no such line.
pub fn last_line(turn: &TurnSummary) -> Option<String> {
    (turn.evidence.used_tools || turn.status == Status::Completed).then(|| describe_evidence(&turn.evidence))
}

fn describe_evidence(evidence: &Evidence) -> String {
    let (earlier, latest) = evidence.checks.split_at(evidence.checks.len().saturating_sub(MAX_NAMED_COMMANDS));
    let mut named: Vec<_> = latest.iter().map(describe_run).collect();
    if !earlier.is_empty() {
        let failed = earlier.iter().filter(|run| run.exit_code != Some(0)).count();
        named.insert(0, tr!("%{number} earlier, of which %{failed} failed", number = earlier.len(), failed));
    }
    match (evidence.used_tools, evidence.changed_files, named.is_empty()) {
        (false, ..) => tr!("No tool was used.").into(),
        (true, false, true) if evidence.started_job => tr!("No file changed. Started a background job.").into(),
        (true, false, true) => tr!("No file changed, and no command ran.").into(),
        (true, false, false) => tr!("No file changed. Ran: %{named}.", named = Message::clauses(&named)),
        (true, true, true) => tr!("Not checked: nothing ran after the last change.").into(),
        (true, true, false) => tr!("Ran after the last change: %{named}.", named = Message::clauses(&named)),
    }
}

fn describe_run(run: &CommandRun) -> String {
    let mut command = one_line(&run.command, MAX_COMMAND_COLUMNS);
    // In a chain of commands, the check is usually the last, and the exit code is its own.
    if command.ends_with('…') {
        let half = MAX_COMMAND_COLUMNS / 2;
        command = one_line(&run.command, half) + &one_line(tail(run.command.trim_end(), half), MAX_COMMAND_COLUMNS);
    }
    match run.exit_code {
        Some(0) => tr!("`%{command}` (exit 0)", command),
        Some(code) => tr!("`%{command}` (failed, exit %{code})", command, code),
        None => tr!("`%{command}` (stopped)", command),
    }
}
