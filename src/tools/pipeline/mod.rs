//! The one way that a call runs: parse, guard, approve, snapshot, run, bound the output, record.

mod approve;
mod background_hooks;
mod duplicates;
mod execute;
mod folders;
pub mod hooks;
mod protect;
mod record;

use std::path::PathBuf;
use std::time::Duration;

pub use background_hooks::BackgroundHooks;
use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use tokio_util::sync::CancellationToken;

use super::{Call, CallContext, FileEdit, Output, Requested, ToolError, ToolSet};
use crate::audit::Approver;
use crate::config::permission::Stance;
use crate::i18n::{Message, for_user, message};
use crate::ledger::{Body, LedgerError, ToolResult};
use crate::policy::Access;
use crate::protocol::{CallId, CallInfo, EventKind, PinnedRule, ToolCall, ToolKind, ToolReport};
use crate::snapshot::CallChanges;
use crate::text::one_line;

/// How many of the files that a call changed its last event names.
const MAX_REPORTED_PATHS: usize = 200;

/// A call that has its result.
pub struct Finished {
    pub call: ToolCall,
    /// `None` if the arguments could not be read.
    pub access: Option<Access>,
    pub result: ToolResult,
    pub edit: Option<FileEdit>,
    /// The files that the snapshot saw it change.
    pub changed: Vec<PathBuf>,
    pub waiting: bool,
    pub ends_loop: bool,
}

/// A call on its way through the pipeline.
struct Slot {
    call: ToolCall,
    cx: CallContext,
    kind: ToolKind,
    summary: Message,
    access: Option<Access>,
    may_write_anywhere: bool,
    clearance: approve::Clearance,
    /// The pinned rules that the user has let this call break.
    waived_rules: Vec<PinnedRule>,
    /// The settings asked for it, so no front end is told of it as a call.
    is_own: bool,
    /// Whether the user's hooks allow it or want a question, and why.
    hook_stance: Option<(Stance, String)>,
    /// For the start of the result.
    preface: String,
    /// The call, while it may still run; otherwise its result.
    state: Result<Box<dyn Call>, Output>,
}

impl Slot {
    fn parse(Requested { call, rejection, unknown }: Requested, tools: &ToolSet, cx: &CallContext) -> Self {
        let cx = cx.for_call(&call.id);
        let state = match rejection {
            Some(why) => Err(ToolError::new(why)),
            None => tools.get(&call.name).and_then(|entry| entry.tool.prepare(&call.arguments, &cx)),
        };
        let kind = tools.find(&call.name).map(|entry| entry.tool.kind()).unwrap_or_default();
        let mut slot = Self::new(call, kind, state, cx);
        if !unknown.is_empty() {
            slot.answer_unknown_arguments(&unknown, tools);
        }
        slot
    }

    fn new(call: ToolCall, kind: ToolKind, state: Result<Box<dyn Call>, ToolError>, cx: CallContext) -> Self {
        let prepared = state.as_ref().ok();
        let summary = prepared.map(|call| call.summary()).unwrap_or_default();
        let summary = summary.map(|text| one_line(&cx.secrets.mask(text), 300));
        let access = prepared.map(|call| call.access());
        let may_write_anywhere = access.as_ref().is_some_and(|access| cx.policy.may_write_anywhere(access));
        let state = state.map_err(Output::from);
        Self {
            call,
            cx,
            kind,
            summary,
            access,
            may_write_anywhere,
            clearance: approve::Clearance::default(),
            waived_rules: Vec::new(),
            is_own: false,
            hook_stance: None,
            preface: String::new(),
            state,
        }
    }

    fn info(&self) -> CallInfo {
        let paths = match &self.access {
            Some(Access::Read(path) | Access::Write(path)) => vec![self.cx.workspace.display(path)],
            _ => Vec::new(),
        };
        CallInfo {
            call_id: self.call.id.clone(),
            name: self.call.name.clone(),
            kind: self.kind,
            summary: for_user(&self.summary),
            paths,
        }
    }

    /// An argument that we don't have may have been meant to make a write harmless, so only a read goes ahead.
    fn answer_unknown_arguments(&mut self, unknown: &[String], tools: &ToolSet) {
        let unknown = one_line(&unknown.join("`, `"), 300);
        let name = &self.call.name;
        if self.may_write() {
            let schema = tools.find(name).map(|entry| entry.spec.parameters.to_string()).unwrap_or_default();
            let why = message!(
                "Not run: %{name} has no argument `%{unknown}`. Call again with an object that fits %{schema}",
                name,
                unknown,
                schema
            );
            self.state = Err(ToolError::new(why).into());
        } else {
            self.preface = format!("{}\n", message!("[Ignored: %{name} has no argument `%{unknown}`.]", name, unknown));
        }
    }

    /// Whether it is going to run, and may then change anything.
    fn may_write(&self) -> bool {
        let stores = matches!(self.kind, ToolKind::Edit | ToolKind::Memory | ToolKind::Rule);
        self.state.is_ok() && (stores || self.may_write_anywhere)
    }

    /// What it touches, if it is going to run.
    fn footprint(&self) -> Option<&Access> {
        if self.state.is_ok() { self.access.as_ref() } else { None }
    }
}

/// The earlier calls that `slots[at]` has to wait for.
fn blockers(slots: &[Slot], at: usize) -> Vec<usize> {
    let later = &slots[at];
    let conflicts = |earlier: &Slot| match (earlier.footprint(), later.footprint()) {
        (None, _) | (_, None) => false,
        // A hook after one write may change the file of the next.
        (Some(Access::Write(_)), Some(Access::Write(_))) if !later.cx.config.hooks.is_empty() => true,
        (Some(Access::Write(a)), Some(Access::Write(b) | Access::Read(b)))
        | (Some(Access::Read(a)), Some(Access::Write(b))) => a.starts_with(b) || b.starts_with(a),
        // A command that only reads may still read the file being written.
        (Some(Access::Write(_)), Some(Access::Command { .. }))
        | (Some(Access::Command { .. }), Some(Access::Write(_))) => true,
        // A rule that is pinned in a reply holds for the calls after it.
        _ => earlier.may_write_anywhere || later.may_write_anywhere || earlier.kind == ToolKind::Rule,
    };
    (0..at).filter(|earlier| conflicts(&slots[*earlier])).collect()
}

/// Runs the calls of one reply. Each gets a result, recorded in call order, also when cancelled.
pub async fn run(calls: Vec<Requested>, tools: &ToolSet, cx: &CallContext) -> Result<Vec<Finished>, LedgerError> {
    let mut slots: Vec<_> = calls.into_iter().map(|call| Slot::parse(call, tools, cx)).collect();
    for slot in &slots {
        cx.client.emit(EventKind::ToolRequested(slot.info()));
    }
    duplicates::skip(&mut slots);
    hooks::before_calls(&mut slots, tools, cx).await;
    folders::offer_for_writes(&slots, cx).await;
    approve::decide(&mut slots, tools, cx).await;

    let clock = execute::BatchClock::new(&slots, cx);
    let waits: Vec<_> = (0..slots.len()).map(|at| blockers(&slots, at)).collect();
    let done: Vec<_> = slots.iter().map(|_| CancellationToken::new()).collect();
    let done = &done;
    let clock = &clock;
    let mut running = FuturesOrdered::new();
    for (at, (mut slot, waits)) in slots.into_iter().zip(waits).enumerate() {
        running.push_back(async move {
            for earlier in &waits {
                done[*earlier].cancelled().await;
            }
            if !waits.is_empty() {
                slot.judge_again();
            }
            let finished = finish(slot, clock).await;
            done[at].cancel();
            finished
        });
    }

    let mut finished = Vec::new();
    let mut recorded = Ok(());
    while let Some(call) = running.next().await {
        recorded = recorded.and_then(|()| cx.conversation.record(Body::ToolResult(call.result.clone().into())));
        finished.push(call);
    }
    recorded.map(|()| finished)
}

/// Runs a command that the settings ask for, under `name`. It needs no approval, for the `reason` that the audit
/// log gives. Like any other it has the sandbox, the protected paths, a snapshot and an audit record.
pub async fn run_own(
    command: Box<dyn Call>,
    name: &str,
    reason: Message,
    cx: &CallContext,
) -> Result<ToolResult, LedgerError> {
    let arguments = serde_json::json!({"command": command.summary()}).to_string();
    let call = ToolCall { id: CallId::random(), name: name.into(), arguments };
    let cx = cx.for_call(&call.id);
    let mut slot = Slot::new(call, ToolKind::Execute, Ok(command), cx.clone());
    slot.is_own = true;
    slot.may_write_anywhere = true;
    slot.clearance = approve::Clearance { approver: Approver::Policy, reason: reason.to_string() };
    let mut result = finish(slot, &execute::BatchClock::new(&[], &cx)).await.result;
    result.effect.get_or_insert_default().is_check = result.command.is_some();
    // No call in the history has this id, so the model never sees the result.
    cx.conversation.record(Body::ToolResult(result.clone().into()))?;
    Ok(result)
}

async fn finish(slot: Slot, clock: &execute::BatchClock) -> Finished {
    let mut info = slot.info();
    let Slot {
        call,
        cx,
        kind,
        summary,
        access,
        may_write_anywhere,
        clearance,
        waived_rules,
        is_own,
        preface,
        state,
        ..
    } = slot;
    let is_hooked = state.is_ok() && !is_own;
    let (mut output, CallChanges { files: mut changed, shown }, took) = match state {
        Ok(prepared) => {
            let started = (!is_own).then(|| EventKind::ToolStarted(info.clone()));
            execute::run(prepared, may_write_anywhere, &waived_rules, started, &cx, clock).await
        }
        Err(output) => (output, CallChanges::default(), Duration::ZERO),
    };
    folders::offer_after_denial(&mut output, &cx).await;
    record::bound(&mut output, &cx);
    if may_write_anywhere {
        record::name_changed_files(&mut output, &changed, &cx);
    }
    if is_hooked {
        hooks::after_call(&call, access.as_ref(), &mut output, &mut changed, &cx).await;
    }
    output.text.insert_str(0, &cx.secrets.mask(&preface));
    let result = ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        kind: Some(kind),
        summary: summary.to_string(),
        outcome: output.outcome,
        text: output.text,
        images: output.images,
        diff: output.diff,
        spill: output.spill,
        seen: output.seen,
        effect: record::effect(&changed, output.command.as_ref(), &cx),
        command: output.command,
        todos: output.todos,
        duration_ms: took.as_millis() as u64,
    };
    record::audit(&call, access.as_ref(), clearance, &result, &cx);
    if !is_own {
        info.paths.extend(changed.iter().take(MAX_REPORTED_PATHS).map(|path| cx.workspace.display(path)));
        info.paths.dedup();
        cx.client.emit(EventKind::ToolFinished(ToolReport {
            call: info,
            changes: shown.diffs,
            more_changes: shown.more,
            ..result.report()
        }));
    }
    Finished { call, access, result, edit: output.edit, changed, waiting: output.waiting, ends_loop: output.ends_loop }
}
