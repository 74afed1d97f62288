//! The guards' verdicts, and the user's.

use super::{Requested, Slot, blockers};
use crate::policy::{Access, Verdict};
use crate::protocol::{Answer, Approval, ApprovalMode, Decision, Outcome, Question};
use crate::tools::{CallContext, Drafts, Output, ToolSet};

fn refused(why: &str) -> Output {
    Output::with_outcome(Outcome::Refused, format!("Refused: {why}"))
}

fn judge(access: &Access, cx: &CallContext) -> Verdict {
    let policy = &cx.services.policy;
    policy.judge(access, if cx.read_only { ApprovalMode::ReadOnly } else { policy.mode() })
}

/// Leaves only the approved calls able to run.
pub async fn decide(slots: &mut [Slot], tools: &ToolSet, cx: &CallContext) {
    let (mut asked, mut calls, mut drafts) = (Vec::new(), Vec::new(), Drafts::default());
    for at in 0..slots.len() {
        let Some(access) = slots[at].footprint() else { continue };
        match judge(access, cx) {
            Verdict::Allow => {}
            Verdict::Deny(why) => slots[at].state = Err(refused(&why)),
            Verdict::Ask { reason, .. } if !cx.client.is_interactive() => {
                slots[at].state = Err(refused(&format!(
                    "this needs the user's approval ({reason}), and nobody can give it in this run. \
                     Go on without it, and say what is left undone. The user can run again with --approval, or without -p."
                )));
            }
            Verdict::Ask { reason, always } => {
                drafts.waits = !blockers(slots, at, &cx.services.policy).is_empty();
                let slot = &mut slots[at];
                let Ok(call) = &slot.state else { continue };
                match call.preview(&slot.cx, &mut drafts) {
                    Ok(preview) => {
                        asked.push(at);
                        calls.push(Approval {
                            call_id: slot.call.id.clone(),
                            tool: slot.call.name.clone(),
                            preview,
                            reason,
                            always,
                        });
                    }
                    Err(error) => slot.state = Err(error.into()),
                }
            }
        }
    }
    if calls.is_empty() {
        return;
    }
    let mut decisions = match cx.cancel.run_until_cancelled(cx.client.ask(Question::Approval { calls })).await {
        Some(Answer::Decisions(decisions)) => decisions.into_iter(),
        _ => Vec::new().into_iter(),
    };
    for at in asked {
        let slot = &mut slots[at];
        match decisions.next() {
            Some(Decision::Once | Decision::Always) => {}
            Some(Decision::Edited(command)) => edit_command(slot, &command, tools, cx),
            Some(Decision::No { reason: Some(reason) }) => {
                slot.state = Err(refused(&format!("the user said no: {reason}")))
            }
            Some(Decision::No { reason: None }) | None => {
                slot.state = Err(refused("the user said no. Don't try it another way; ask what they would prefer."));
            }
        }
    }
}

/// The user's own version needs no second yes, but the guards still judge it.
fn edit_command(slot: &mut Slot, command: &str, tools: &ToolSet, cx: &CallContext) {
    let mut call = slot.call.clone();
    let mut arguments: serde_json::Map<_, _> = serde_json::from_str(&call.arguments).unwrap_or_default();
    arguments.insert("command".into(), command.into());
    call.arguments = serde_json::Value::from(arguments).to_string();
    *slot = Slot::parse(Requested { call, rejection: None }, tools, cx);
    if let Some(Verdict::Deny(why)) = slot.footprint().map(|access| judge(access, cx)) {
        slot.state = Err(refused(&why));
    }
}
