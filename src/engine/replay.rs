//! A resumed conversation, as the events that first showed it.

use std::collections::VecDeque;

use crate::i18n::{OtherLines, tr, translate_result, translate_stored};
use crate::ledger::{Body, Entry, LedgerError, TurnWork};
use crate::protocol::{Event, EventKind, Level, Mode, RequestId, Spend, Status, ToolKind, TurnSummary};

const MAX_EVENTS: usize = 1000;

/// The events that show `entries` again. Only the last `MAX_EVENTS` are kept, after a notice that says so.
pub fn events(entries: impl Iterator<Item = Result<Entry, LedgerError>>) -> Result<Vec<Event>, LedgerError> {
    let mut events = VecDeque::new();
    let mut is_cut = false;
    let mut started = jiff::Timestamp::UNIX_EPOCH;
    let mut steps = 0;
    let mut spend = Spend::default();
    let mut awaits_prompt = false;
    let mut has_plan = false;
    let mut work = TurnWork::default();
    for entry in entries {
        let Entry { turn, time, actor, body, .. } = entry?;
        work.follow(&body);
        let mut show = |kind| events.push_back(Event { kind, actor: actor.clone() });
        match body {
            Body::TurnStarted { mode, prompt } => {
                (started, steps, spend, awaits_prompt) = (time, 0, Spend::default(), true);
                has_plan = mode != Mode::React;
                show(EventKind::TurnStarted { turn, prompt, mode });
            }
            Body::User { text, .. } if actor.is_main() && !std::mem::take(&mut awaits_prompt) => {
                show(EventKind::Steered { id: RequestId::NONE, text });
            }
            Body::Assistant(reply) if actor.is_main() && !reply.text().is_empty() => {
                let mut text = reply.text().into_owned();
                // A plan's report is ours, and is kept as a reply that no model wrote.
                if has_plan && reply.author.is_none() {
                    text = translate_result(&text, OtherLines::MayBeOurs).into();
                }
                show(EventKind::TextDelta { text });
                show(EventKind::ReplyEnded);
            }
            Body::ToolResult(result) => {
                let mut report = result.report();
                // Other tools are summed up by a path, a command or the like.
                if matches!(report.call.kind, ToolKind::Todo | ToolKind::Job | ToolKind::Other) {
                    report.call.summary = translate_stored(&result.summary).into();
                }
                show(EventKind::ToolFinished(report));
            }
            Body::Usage { spend: more, side, .. } => {
                spend.add(&more);
                steps += u32::from(!side);
            }
            Body::TurnEnded { status, result, changed_files } => {
                let duration_ms = time.duration_since(started).as_millis().try_into().unwrap_or(0);
                let result = if status == Status::Completed { result } else { work.shown_ending(&result) };
                let evidence = work.evidence.clone();
                show(EventKind::TurnEnded(TurnSummary {
                    status,
                    result,
                    steps,
                    changed_files,
                    evidence,
                    spend,
                    duration_ms,
                }));
            }
            _ => {}
        }
        while events.len() > MAX_EVENTS {
            is_cut = events.pop_front().is_some();
        }
    }
    if is_cut {
        let text = tr!("The start of this conversation is not shown. /export writes all of it.").into();
        events.push_front(Event { kind: EventKind::Notice { level: Level::Info, text }, actor: Default::default() });
    }
    Ok(events.into())
}
