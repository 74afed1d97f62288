//! `-p`: one turn, with the answer on stdout and all else on stderr.

use serde::Serialize;

use super::args::OutputFormat;
use super::output::{self, block_text};
use super::refusals::{Refusal, Refusals};
use super::signals::Signals;
use crate::dispatch::{EngineHandle, Launch};
use crate::i18n::{for_user, tr};
use crate::protocol::{
    CommandRun, EventKind, Evidence, Exit, Op, OpResult, SessionId, Spend, Status, Submission, TurnSummary,
    UntilReport, Usage,
};
use crate::text::{last_line, printable};

/// What `--output-format json` prints.
#[derive(Serialize)]
struct Printed {
    result: String,
    /// The result as a value, if it had to fit a schema.
    #[serde(skip_serializing_if = "Option::is_none")]
    structured_output: Option<serde_json::Value>,
    status: Status,
    session_id: SessionId,
    steps: u32,
    changed_files: Vec<String>,
    /// The commands that ran after the last change to a file.
    checks: Vec<CommandRun>,
    refused: Vec<Refusal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<UntilReport>,
    usage: Usage,
    /// Null when a price is unknown.
    cost: Option<Cost>,
    conversation_usage: Usage,
    conversation_cost: Option<Cost>,
    duration_ms: u64,
}

#[derive(Serialize)]
struct Cost {
    cny: f64,
    usd: f64,
}

fn cost(spend: &Spend) -> Option<Cost> {
    (!spend.unpriced).then_some(Cost { cny: spend.cny, usd: spend.usd })
}

/// Runs `text` and any piped input as one turn or slash command, prints the result and returns the exit code.
pub async fn run(launch: Launch, text: String, format: OutputFormat) -> Exit {
    let op = match (super::piped::read().await, crate::commands::read_input(&text, &[])) {
        (Err(error), _) => return output::fail(Exit::Usage, &for_user(error)),
        (Ok(None), _) if text.trim().is_empty() => {
            return output::fail(
                Exit::Usage,
                tr!("-p needs a task. Give it as text, as in paicli -p \"fix the test\", or pipe it in."),
            );
        }
        (Ok(None), command @ Op::Command(_)) => command,
        (Ok(Some(piped)), Op::Command(line)) => Op::Command(format!("{line}\n\n{piped}")),
        (Ok(piped), _) => Op::Submit(Submission { piped, ..Submission::new(text) }),
    };
    let has_schema = launch.flags.output_schema.is_some();
    let mut signals = Signals::listen();
    let mut engine = EngineHandle::start(launch);
    let request = engine.send(op);
    let mut unwritten = None;
    let mut refusals = Refusals::default();

    let mut session_id = SessionId::default();
    let mut total = Spend::default();
    let mut turn = None;
    let mut reported = String::new();
    let mut has_succeeded = false;
    let mut was_interrupted = false;
    loop {
        let event = tokio::select! {
            Some(event) = engine.events.recv() => event,
            _ = signals.next() => {
                if std::mem::replace(&mut was_interrupted, true) {
                    return Exit::Interrupted;
                }
                engine.send(Op::Shutdown);
                continue;
            }
        };
        let is_plumbing = match event.kind {
            EventKind::OpEnded { id, .. } => id != request,
            EventKind::Idle | EventKind::Closed => true,
            _ => false,
        };
        if format == OutputFormat::Jsonl && !is_plumbing && unwritten.is_none() {
            unwritten = output::try_out(&json_line(&event)).err();
        }
        output::progress(&event);
        refusals.follow(&event.kind);
        match event.kind {
            EventKind::Closed => break,
            EventKind::Idle => drop(engine.send(Op::Shutdown)),
            EventKind::StartFailed { .. } => return Exit::Usage,
            EventKind::State(state) => (session_id, total) = (state.session_id, state.total),
            EventKind::TurnEnded(summary) => turn = Some(summary),
            EventKind::OpEnded { id, result } if id == request => has_succeeded = result == OpResult::Done,
            EventKind::Report(report) => reported.extend(report.blocks.iter().map(block_text)),
            _ => {}
        }
    }
    let is_command = turn.is_none();
    let turn = turn.unwrap_or_else(|| TurnSummary {
        status: match (has_succeeded, was_interrupted) {
            (true, _) => Status::Completed,
            (false, true) => Status::Interrupted,
            (false, false) => Status::Failed,
        },
        result: reported.trim_end().into(),
        steps: 0,
        changed_files: Vec::new(),
        evidence: Evidence::default(),
        spend: Spend::default(),
        duration_ms: 0,
    });
    let is_answer = is_command || turn.status == Status::Completed || (turn.status == Status::Limit && !has_schema);
    let is_json = has_schema && is_answer && !is_command;
    if !is_answer {
        output::err(&output::turn_result(&turn));
    }
    let last_line = if is_command { None } else { last_line(&turn) };
    let closing_line = refusals.closing_line();
    let text = match format {
        OutputFormat::Text if is_json => output::printable_json(&turn.result) + "\n",
        OutputFormat::Text if is_answer && !turn.result.is_empty() => printable(turn.result.trim_end()) + "\n",
        OutputFormat::Text | OutputFormat::Jsonl => String::new(),
        OutputFormat::Json => {
            let printed = Printed {
                structured_output: if is_json { serde_json::from_str(&turn.result).ok() } else { None },
                result: turn.result,
                status: turn.status,
                session_id,
                steps: turn.steps,
                changed_files: turn.changed_files.into_iter().map(|file| file.path).collect(),
                checks: turn.evidence.checks,
                refused: refusals.calls,
                until: turn.evidence.until,
                usage: turn.spend.usage,
                cost: cost(&turn.spend),
                conversation_usage: total.usage,
                conversation_cost: cost(&total),
                duration_ms: turn.duration_ms,
            };
            json_line(&printed)
        }
    };
    let exit =
        unwritten.map_or_else(|| output::deliver(&text, turn.status.into()), |error| output::not_delivered(&error));
    for line in last_line.into_iter().chain(closing_line) {
        output::err(&line);
    }
    exit
}

fn json_line(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default() + "\n"
}
