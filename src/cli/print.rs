//! `-p`: one turn, with the answer on stdout and all else on stderr.

use std::io::{IsTerminal, Read};

use serde::Serialize;

use super::args::OutputFormat;
use super::output::{self, block_text, out, say};
use super::signals::Signals;
use crate::agent::{Engine, Launch};
use crate::protocol::{
    CommandRun, EventKind, Evidence, Exit, Level, Op, Spend, Status, Submission, TurnSummary, Usage,
};
use crate::text::{decode, last_line};

const LARGEST_PIPED_INPUT: u64 = 10 << 20;

/// What `--output-format json` prints.
#[derive(Serialize)]
struct Printed {
    result: String,
    status: Status,
    session_id: String,
    steps: u32,
    changed_files: Vec<String>,
    /// The commands that ran after the last change to a file.
    checks: Vec<CommandRun>,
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

pub async fn run(launch: Launch, text: String, format: OutputFormat) -> Exit {
    let op = match (piped_input(), Op::from_input(&text)) {
        (Err(message), _) => return output::fail(Exit::Usage, &message),
        (Ok(None), _) if text.trim().is_empty() => {
            return output::fail(
                Exit::Usage,
                "-p needs a task. Give it as text, as in paicli -p \"fix the test\", or pipe it in.",
            );
        }
        (Ok(None), command @ Op::Command(_)) => command,
        (Ok(Some(piped)), Op::Command(line)) => Op::Command(format!("{line}\n\n{piped}")),
        (Ok(piped), _) => Op::Submit(Submission { piped, ..Submission::new(text) }),
    };
    let mut signals = Signals::listen();
    let mut engine = Engine::start(launch);
    engine.send(op);

    let (mut session_id, mut total, mut turn, mut reported) = (String::new(), Spend::default(), None, String::new());
    let mut exit = Exit::Success;
    loop {
        let event = tokio::select! {
            Some(event) = engine.events.recv() => event,
            _ = signals.next() => {
                if std::mem::replace(&mut exit, Exit::Interrupted) == Exit::Interrupted {
                    return exit;
                }
                engine.send(Op::Shutdown);
                continue;
            }
        };
        if format == OutputFormat::Jsonl && !matches!(event.kind, EventKind::Idle | EventKind::Closed) {
            out(&(serde_json::to_string(&event).unwrap_or_default() + "\n"));
        }
        output::progress(&event);
        match event.kind {
            EventKind::Closed => break,
            EventKind::Idle => engine.send(Op::Shutdown),
            EventKind::StartFailed { .. } => return Exit::Usage,
            EventKind::State(state) => (session_id, total) = (state.session_id, state.total),
            EventKind::TurnEnded(summary) => turn = Some(summary),
            EventKind::Notice { level: Level::Error, .. } if exit == Exit::Success => exit = Exit::Failure,
            EventKind::Report(report) => {
                reported.extend(report.blocks.iter().map(block_text));
                exit = if report.failed { Exit::Failure } else { exit };
            }
            _ => {}
        }
    }
    let is_command = turn.is_none();
    let turn = turn.unwrap_or_else(|| TurnSummary {
        status: match exit {
            Exit::Success => Status::Completed,
            Exit::Interrupted => Status::Interrupted,
            _ => Status::Failed,
        },
        result: reported.trim_end().into(),
        steps: 0,
        changed_files: Vec::new(),
        evidence: Evidence::default(),
        spend: Spend::default(),
        duration_ms: 0,
    });
    let is_answer = is_command || matches!(turn.status, Status::Completed | Status::Limit);
    if !is_answer {
        output::err(&format!("{}{}", if turn.status == Status::Failed { "error: " } else { "" }, turn.result));
    }
    let last_line = if is_command { None } else { last_line(&turn) };
    match format {
        OutputFormat::Text if is_answer && !turn.result.is_empty() => say(turn.result.trim_end()),
        OutputFormat::Text | OutputFormat::Jsonl => {}
        OutputFormat::Json => {
            let printed = Printed {
                result: turn.result,
                status: turn.status,
                session_id,
                steps: turn.steps,
                changed_files: turn.changed_files.into_iter().map(|file| file.path).collect(),
                checks: turn.evidence.checks,
                usage: turn.spend.usage,
                cost: cost(&turn.spend),
                conversation_usage: total.usage,
                conversation_cost: cost(&total),
                duration_ms: turn.duration_ms,
            };
            out(&(serde_json::to_string(&printed).unwrap_or_default() + "\n"));
        }
    }
    if let Some(line) = last_line {
        output::err(&line);
    }
    turn.status.into()
}

fn piped_input() -> Result<Option<String>, String> {
    let stdin = std::io::stdin();
    if stdin.is_terminal() {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    stdin
        .take(LARGEST_PIPED_INPUT + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| format!("Can't read the piped input: {error}."))?;
    if bytes.len() as u64 > LARGEST_PIPED_INPUT {
        let limit = LARGEST_PIPED_INPUT >> 20;
        return Err(format!(
            "The piped input is over the limit of {limit} MiB. Save it in the workspace, and name the file."
        ));
    }
    Ok(Some(decode(&bytes).into_owned()).filter(|text| !text.trim().is_empty()))
}
