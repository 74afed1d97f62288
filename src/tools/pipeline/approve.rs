//! The guards' verdicts, and the user's.

use std::collections::VecDeque;
use std::fmt::Display;

use super::{Slot, blockers};
use crate::audit::Approver;
use crate::context::describe_rule;
use crate::i18n::{Message, for_user, message, tr};
use crate::policy::{Access, Ask, Denial, Reach, Reason, Verdict};
use crate::prompt::template;
use crate::protocol::{Answer, Approval, ApprovalMode, Decision, EventKind, Level, Outcome, Preview, Question};
use crate::text::MASK;
use crate::tools::{CallContext, Drafts, Output, Requested, ToolError, ToolSet, blocking};

/// Who let a call run or refused it, and why.
#[derive(Default)]
pub struct Clearance {
    pub approver: Approver,
    pub reason: String,
}

impl Slot {
    fn clear(&mut self, approver: Approver, reason: impl Display) {
        self.clearance = Clearance { approver, reason: reason.to_string() };
    }

    pub(super) fn refuse(&mut self, approver: Approver, why: impl Display) {
        if !self.cx.client.is_interactive()
            && !self.cx.read_only
            && !self.is_restricted_by_hook()
            && let Some(flags) = self.access.as_ref().and_then(|access| self.cx.policy.flags_to_allow(access))
        {
            let flags = self.cx.secrets.mask(flags.translated()).into();
            self.cx.client.emit(EventKind::FlagNeeded { call_id: self.call.id.clone(), flags });
        }
        self.clear(approver, &why);
        self.state = Err(Output::with_outcome(Outcome::Refused, message!("Refused: %{why}", why)));
    }

    fn refuse_for_rule(&mut self, reason: &Reason) {
        self.refuse(Approver::Policy, message!("%{reason}. Don't try it another way.", reason));
    }

    /// `None` if the call is not going to run anyway.
    pub(super) fn verdict(&self) -> Option<Verdict> {
        let access = self.footprint()?;
        let policy = &self.cx.policy;
        // The file tools check this against the file's own text.
        if self.may_write_anywhere && self.call.arguments.contains(MASK) {
            return Some(Verdict::Deny(Denial::WritesMask));
        }
        let mode = if self.cx.read_only { ApprovalMode::ReadOnly } else { policy.mode() };
        let verdict = self.apply_hook_stance(policy.judge(access, mode), access);
        if !matches!(verdict, Verdict::Deny(_)) && !self.is_own && policy.needs_whole_repository(access) {
            return Some(Verdict::Deny(Denial::NeedsRepository { flag: policy.flag_to_add(self.cx.workspace.top()) }));
        }
        Some(if self.cx.client.is_interactive() { policy.asking_about_pinned_paths(verdict, access) } else { verdict })
    }

    /// After a change of mode, a call that waited for an answer may need none.
    fn is_allowed_now(&mut self) -> bool {
        let Some(Verdict::Allow(grounds)) = self.verdict() else { return false };
        self.clear(Approver::None, grounds);
        true
    }

    /// An earlier call of the reply may have pinned a rule, or made a link that a command would follow.
    pub(super) fn judge_again(&mut self) {
        match self.verdict() {
            Some(Verdict::Deny(denial)) => self.refuse(Approver::Policy, denial),
            Some(Verdict::Ask(ask)) if ask.broken_rules.iter().any(|rule| !self.waived_rules.contains(rule)) => {
                self.refuse_for_rule(&ask.reason)
            }
            Some(Verdict::Ask(Ask { reason, .. })) if self.clearance.approver != Approver::Hitl => {
                let why = message!(
                    "after the calls before it, this needs the user's approval (%{reason}). Call it again.",
                    reason
                );
                self.refuse(Approver::Policy, why);
            }
            _ => {}
        }
    }
}

/// Judges each call, and asks the user where the policy says so. Only the approved calls are left able to run.
pub async fn decide(slots: &mut [Slot], tools: &ToolSet, cx: &CallContext) {
    let mut open = VecDeque::new();
    let mut drafts = Drafts::default();
    for at in 0..slots.len() {
        let Some(verdict) = slots[at].verdict() else { continue };
        match verdict {
            Verdict::Allow(grounds) => {
                slots[at].clear(if grounds.is_users_rule() { Approver::Policy } else { Approver::None }, grounds)
            }
            Verdict::Deny(denial) => slots[at].refuse(Approver::Policy, denial),
            Verdict::Ask(ask) if !cx.client.is_interactive() && !ask.broken_rules.is_empty() => {
                slots[at].refuse_for_rule(&ask.reason)
            }
            Verdict::Ask(ask) if !cx.client.is_interactive() => refuse_unattended(&mut slots[at], &ask.reason),
            Verdict::Ask(ask) => {
                drafts.waits = !blockers(slots, at).is_empty();
                let slot = &mut slots[at];
                match preview(slot, &mut drafts).await {
                    Ok(preview) => {
                        let access = slot.access.as_ref();
                        let approval = Approval {
                            call_id: slot.call.id.clone(),
                            tool: slot.call.name.clone(),
                            preview,
                            reason: for_user(with_folder(&ask.reason, slot)),
                            always: ask.always.as_ref().map(for_user),
                            offers_sandbox: access.is_some_and(|access| cx.policy.sandbox_would_allow(access)),
                            lifts_rules: !ask.broken_rules.is_empty(),
                            leaves_sandbox: matches!(access, Some(Access::Command { reach: Reach::Unsandboxed, .. })),
                        };
                        open.push_back((at, ask, approval));
                    }
                    Err(error) => slot.state = Err(without_file_text(error, slot).into()),
                }
            }
        }
    }
    // A front end answers up to the user's first no. What is still worth asking about then gets a new question.
    while !open.is_empty() {
        let calls = open.iter().map(|(.., approval)| approval.clone()).collect();
        let decisions = match cx.cancel.run_until_cancelled(cx.client.ask(Question::Approval { calls })).await {
            Some(Answer::Decisions(decisions)) if !decisions.is_empty() => decisions.into_iter().map(Some).collect(),
            _ => vec![None; open.len()],
        };
        for decision in decisions {
            let Some((at, ask, _)) = open.pop_front() else { break };
            if slots[at].state.is_err() {
                continue;
            }
            let stops_later_writes = matches!(decision, Some(Decision::No { .. })) && slots[at].may_write();
            let has_switched = decision == Some(Decision::Sandboxed);
            follow(&mut slots[at], decision, &ask, tools, cx);
            if has_switched {
                open.retain(|(at, ..)| !slots[*at].is_allowed_now());
            }
            if stops_later_writes {
                for later in slots[at + 1..].iter_mut().filter(|later| later.may_write()) {
                    later.refuse(
                        Approver::Hitl,
                        message!("it was skipped, since the user said no to an earlier call of this reply."),
                    );
                }
            }
        }
        open.retain(|(at, ..)| slots[*at].state.is_ok());
    }
}

/// A preview reads and compares whole files, so it is made off the async threads.
async fn preview(slot: &mut Slot, drafts: &mut Drafts) -> Result<Preview, ToolError> {
    let call =
        std::mem::replace(&mut slot.state, Err(Output::default())).map_err(|output| ToolError::new(output.text))?;
    let cx = slot.cx.clone();
    let mut lent = std::mem::take(drafts);
    let (preview, call, lent) = blocking(move || Ok((call.preview(&cx, &mut lent), call, lent))).await?;
    (slot.state, *drafts) = (Ok(call), lent);
    preview
}

/// The preview is the command alone, since the user may edit it. So its folder goes with the reason.
fn with_folder(reason: &Reason, slot: &Slot) -> Message {
    match &slot.access {
        Some(Access::Command { folder, .. }) if folder != slot.cx.workspace.root() => {
            message!("it runs in %{folder}/; %{reason}", folder = slot.cx.workspace.display(folder), reason)
        }
        _ => Message::of(reason),
    }
}

fn refuse_unattended(slot: &mut Slot, reason: &Reason) {
    let policy = &slot.cx.policy;
    let auto_allows = !slot.is_restricted_by_hook()
        && slot.access.as_ref().is_some_and(|access| policy.judge(access, ApprovalMode::Auto).is_allowed());
    let way = if auto_allows { message!("with --approval, or without -p") } else { message!("without -p") };
    let why = message!(
        "this needs the user's approval (%{reason}), and nobody can give it in this run. \
         Go on without it, and say what is left undone. The user can run again %{way}.",
        reason,
        way
    );
    slot.refuse(Approver::Policy, why);
}

/// An edit that misses quotes the nearest lines, which would read a secret file without approval.
fn without_file_text(error: ToolError, slot: &Slot) -> ToolError {
    match &slot.access {
        Some(Access::Write(path)) if slot.cx.policy.holds_secrets(path) => ToolError::new(message!(
            "The change does not apply to this secret file. Call read_file first, which asks the user."
        )),
        _ => error,
    }
}

fn follow(slot: &mut Slot, decision: Option<Decision>, ask: &Ask, tools: &ToolSet, cx: &CallContext) {
    slot.waived_rules.clone_from(&ask.broken_rules);
    match decision {
        Some(Decision::Once) => slot.clear(Approver::Hitl, message!("the user said yes")),
        Some(Decision::Always) if !ask.broken_rules.is_empty() => lift_rules(slot, cx),
        Some(Decision::Always) => {
            slot.clear(Approver::Hitl, message!("the user said always"));
            if let Err(error) = cx.policy.remember(ask) {
                cx.client.notice(Level::Warning, tr!("The rule was not saved. %{error}", error));
            }
            cx.client.emit(EventKind::ApprovalChanged { approval: cx.policy.mode() });
        }
        Some(Decision::Sandboxed) => {
            slot.clear(Approver::Hitl, message!("the user switched to the mode sandboxed"));
            cx.policy.set_mode(ApprovalMode::Sandboxed);
            cx.client.emit(EventKind::ApprovalChanged { approval: cx.policy.mode() });
        }
        Some(Decision::Edited(command)) => edit_command(slot, &command, tools, cx),
        Some(Decision::No { reason: Some(reason) }) => {
            slot.refuse(Approver::Hitl, message!("the user said no: %{reason}", reason))
        }
        None if cx.cancel.is_cancelled() => {
            slot.clear(Approver::Hitl, message!("the user interrupted the turn"));
            slot.state = Err(super::execute::not_started());
        }
        Some(Decision::No { reason: None }) | None => {
            slot.refuse(
                Approver::Hitl,
                message!("the user said no. Don't try it another way; ask what they would prefer."),
            );
        }
    }
}

/// Lifts the rules that the call breaks, and tells the model with the call's result.
fn lift_rules(slot: &mut Slot, cx: &CallContext) {
    slot.clear(Approver::Hitl, message!("the user lifted their rule"));
    let main = cx.conversation.main_context();
    for rule in &slot.waived_rules {
        match main.lift_rule(rule) {
            Ok(()) => {
                cx.client.notice(Level::Info, tr!("Lifted: %{rule}.", rule = describe_rule(rule)));
                slot.preface += &cx.prompts.render(template!("memory/rule_lifted"), &[("quote", &rule.quote)]);
                slot.preface.push('\n');
            }
            Err(error) => cx.client.notice(Level::Warning, tr!("The rule was not lifted. %{error}", error)),
        }
    }
    cx.policy.set_pinned(main.pinned_rules());
}

/// The user's own version needs no second approval, but the guards still judge it.
fn edit_command(slot: &mut Slot, command: &str, tools: &ToolSet, cx: &CallContext) {
    if !matches!(slot.access, Some(Access::Command { .. })) {
        return slot.refuse(Approver::Hitl, message!("the user said no: %{reason}", reason = command));
    }
    let mut call = slot.call.clone();
    let mut arguments: serde_json::Map<_, _> = serde_json::from_str(&call.arguments).unwrap_or_default();
    arguments.insert("command".into(), command.into());
    call.arguments = serde_json::Value::from(arguments).to_string();
    let waived_rules = std::mem::take(&mut slot.waived_rules);
    *slot = Slot { waived_rules, ..Slot::parse(Requested::new(&call, tools), tools, cx) };
    slot.preface = cx.prompts.render(template!("notes/command_edited"), &[("command", command)]) + "\n";
    slot.clear(Approver::Hitl, message!("the user edited the command"));
    slot.judge_again();
}
