//! A conversation's turns, as the words, replies and answers that would play them again.

use std::collections::HashMap;

use crate::ledger::{Body, Entry, Tally, ToolResult, Topic};
use crate::prompt::template;
use crate::protocol::{Actor, Mode, Outcome, PlanRecord, Role, Status, ToolCall, ToolKind};
use crate::text::head;

/// One recorded turn: the user's words, every role's replies, and how it ended.
#[derive(Default)]
pub struct RecordedTurn {
    pub number: u32,
    pub mode: Mode,
    pub words: Vec<String>,
    pub replies: Vec<Reply>,
    pub status: Option<Status>,
    pub result: String,
    /// The first line of each sub-agent's task.
    delegate_tasks: HashMap<Actor, String>,
}

/// One recorded reply of a model, with its calls.
pub struct Reply {
    actor: Actor,
    pub text: String,
    pub calls: Vec<Call>,
    pub cut_off: bool,
}

/// A recorded tool call, and how a replay must treat it.
pub struct Call {
    pub call: ToolCall,
    /// As its result gives it.
    pub kind: ToolKind,
    /// It handed in a plan that has not been seen to be accepted.
    is_open_plan: bool,
    /// It must not run in a replay either.
    pub refused: bool,
    /// What the user answered, if it is a question.
    pub answer: Option<String>,
}

/// The turns up to `last`, by default the latest. Of those that were undone, only `last` is kept.
pub fn turns(entries: impl Iterator<Item = Entry>, last: Option<u32>) -> Vec<RecordedTurn> {
    let mut turns = Vec::<RecordedTurn>::new();
    let mut tally = Tally::default();
    for entry in entries {
        match (&entry.body, turns.last_mut()) {
            (Body::TurnStarted { .. }, _) if last.is_some_and(|last| entry.turn > last) => break,
            (Body::TurnStarted { mode, .. }, _) => {
                turns.retain(|turn| !tally.undone.contains(&turn.number));
                turns.push(RecordedTurn { number: entry.turn, mode: *mode, ..RecordedTurn::default() });
            }
            (Body::Undo { .. } | Body::Redo { .. }, _) => tally.count(&entry),
            (_, Some(turn)) => turn.follow(entry),
            _ => {}
        }
    }
    turns.retain(|turn| !turn.words.is_empty());
    turns
}

impl RecordedTurn {
    fn follow(&mut self, Entry { actor, body, .. }: Entry) {
        match body {
            Body::User { text, .. } if actor.is_main() => self.words.push(text),
            Body::Brief { text } if actor.role == Role::Delegate => {
                self.delegate_tasks
                    .insert(actor, head(text.trim().lines().next().unwrap_or_default(), 200).trim().into());
            }
            // After a role has spoken, the main context only keeps PaiCLI's own report.
            Body::Assistant { .. }
                if actor.is_main() && self.replies.first().is_some_and(|first| !first.actor.is_main()) => {}
            Body::Assistant(reply) => {
                let calls = reply
                    .calls()
                    .cloned()
                    .map(|call| Call { call, kind: ToolKind::Other, is_open_plan: false, refused: false, answer: None })
                    .collect();
                self.replies.push(Reply { actor, text: reply.text().into(), calls, cut_off: false });
            }
            // A replay gets no such reminder, so the answer that earned it would end the turn early.
            Body::Note { subject: Some(subject), topic: Topic::Reminder, .. }
                if subject == Topic::UNCHECKED_SUBJECT =>
            {
                if let Some(at) = self.replies.iter().rposition(|reply| reply.actor == actor) {
                    self.replies.remove(at);
                }
            }
            Body::ToolResult(result) => {
                if let Some(reply) = self.replies.iter_mut().rfind(|reply| reply.actor == actor) {
                    reply.note(&result);
                }
            }
            Body::Plan { record: PlanRecord::Accepted { plan, .. } | PlanRecord::Replanned { plan } } => {
                let calls = self.replies.iter_mut().flat_map(|reply| &mut reply.calls);
                // The user may have edited the plan, so it is recorded as it was run.
                if let Some(submitted) = calls.rev().find(|made| made.is_open_plan) {
                    submitted.call.arguments = serde_json::json!(plan).to_string();
                    submitted.is_open_plan = false;
                    submitted.refused = false;
                }
            }
            Body::TurnEnded { status, result, .. } => (self.status, self.result) = (Some(status), result),
            _ => {}
        }
    }

    /// The calls of all the turn's replies, in order.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.replies.iter().flat_map(|reply| &reply.calls)
    }

    /// Whose reply it is, as its heading says it.
    pub fn speaker(&self, reply: &Reply) -> String {
        let key = self
            .delegate_tasks
            .get(&reply.actor)
            .map(String::as_str)
            .or(reply.actor.task.as_deref())
            .unwrap_or_default();
        match reply.actor.role {
            Role::Main => String::new(),
            role => format!("{} {key}", crate::protocol::wire_name(&role)),
        }
    }
}

impl Reply {
    fn note(&mut self, result: &ToolResult) {
        self.cut_off |=
            result.outcome == Outcome::Error && result.text.contains(template!("notes/cut_off").built_in.trim());
        let Some(made) = self.calls.iter_mut().find(|made| made.call.id == result.call_id) else { return };
        made.kind = result.kind();
        // The one tool of no other kind that a planner has is the one that takes its plan.
        made.is_open_plan =
            self.actor.role == Role::Planner && made.kind == ToolKind::Other && result.outcome == Outcome::Ok;
        // A case uses no network, and a plan counts as refused until it is seen to be accepted.
        made.refused = matches!(result.outcome, Outcome::Refused | Outcome::Interrupted)
            || result.kind() == ToolKind::Web
            || made.is_open_plan;
        if result.kind() == ToolKind::Ask && result.outcome == Outcome::Ok {
            made.answer = result.text.split_once(": ").map(|(_, answer)| answer.into());
        }
    }
}

impl Call {
    /// The argument of this name, if it is there and is a string.
    pub fn argument(&self, name: &str) -> Option<String> {
        Some(serde_json::from_str::<serde_json::Value>(&self.call.arguments).ok()?[name].as_str()?.into())
    }
}
