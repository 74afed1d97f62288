//! The one way that a call runs: parse, guard, approve, snapshot, run, bound the output, record.

mod approve;
mod duplicates;
mod execute;
mod protect;
mod record;

use std::path::PathBuf;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use tokio_util::sync::CancellationToken;

use super::{Call, CallContext, FileEdit, Output, Requested, ToolError, ToolSet};
use crate::ledger::{Body, LedgerError, ToolResult};
use crate::policy::Access;
use crate::protocol::{EventKind, ToolCall};
use crate::text::one_line;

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
    summary: String,
    access: Option<Access>,
    may_write_anywhere: bool,
    clearance: approve::Clearance,
    /// For the start of the result.
    preface: String,
    /// The call, while it may still run; otherwise its result.
    state: Result<Box<dyn Call>, Output>,
}

impl Slot {
    fn parse(Requested { call, rejection, unknown }: Requested, tools: &ToolSet, cx: &CallContext) -> Self {
        let cx = CallContext { call_id: call.id.clone(), cancel: cx.cancel.child_token(), ..cx.clone() };
        let state = match rejection {
            Some(why) => Err(ToolError::new(why)),
            None => tools.get(&call.name).and_then(|entry| entry.tool.prepare(&call.arguments, &cx)),
        };
        let summary = state
            .as_ref()
            .map(|call| one_line(&cx.services.config.secrets.mask(&call.summary()), 300))
            .unwrap_or_default();
        let access = state.as_ref().ok().map(|call| call.access());
        let may_write_anywhere = access.as_ref().is_some_and(|access| cx.services.policy.may_write_anywhere(access));
        let (clearance, preface) = Default::default();
        let state = state.map_err(Output::from);
        let mut slot = Self { call, cx, summary, access, may_write_anywhere, clearance, preface, state };
        if !unknown.is_empty() {
            slot.answer_unknown_arguments(&unknown, tools);
        }
        slot
    }

    /// An argument that we don't have may have been meant to make a write harmless, so only a read goes ahead.
    fn answer_unknown_arguments(&mut self, unknown: &[String], tools: &ToolSet) {
        let unknown = one_line(&unknown.join("`, `"), 300);
        let name = &self.call.name;
        if self.may_write() {
            let schema = tools.find(name).map(|entry| entry.spec.parameters.to_string()).unwrap_or_default();
            let why =
                format!("Not run: {name} has no argument `{unknown}`. Call again with an object that fits {schema}");
            self.state = Err(ToolError::new(why).into());
        } else {
            self.preface = format!("[Ignored: {name} has no argument `{unknown}`.]\n");
        }
    }

    /// Whether it is going to run, and may then change anything.
    fn may_write(&self) -> bool {
        let Ok(call) = &self.state else { return false };
        self.may_write_anywhere || call.stores_data() || matches!(self.access, Some(Access::Write(_)))
    }

    /// What it touches, if it is going to run.
    fn footprint(&self) -> Option<&Access> {
        self.access.as_ref().filter(|_| self.state.is_ok())
    }
}

/// The earlier calls that `slots[at]` has to wait for.
fn blockers(slots: &[Slot], at: usize) -> Vec<usize> {
    let later = &slots[at];
    let conflicts = |earlier: &Slot| match (earlier.footprint(), later.footprint()) {
        (None, _) | (_, None) => false,
        (Some(Access::Write(a)), Some(Access::Write(b) | Access::Read(b)))
        | (Some(Access::Read(a)), Some(Access::Write(b))) => a.starts_with(b) || b.starts_with(a),
        // A command that only reads may still read the file being written.
        (Some(Access::Write(_)), Some(Access::Command { .. }))
        | (Some(Access::Command { .. }), Some(Access::Write(_))) => true,
        // A rule that is pinned in a reply holds for the calls after it.
        _ => earlier.may_write_anywhere || later.may_write_anywhere || earlier.call.name == "pin_rule",
    };
    (0..at).filter(|earlier| conflicts(&slots[*earlier])).collect()
}

/// Runs the calls of one reply. Each gets a result, recorded in call order, also when cancelled.
pub async fn run(calls: Vec<Requested>, tools: &ToolSet, cx: &CallContext) -> Result<Vec<Finished>, LedgerError> {
    let mut slots: Vec<_> = calls.into_iter().map(|call| Slot::parse(call, tools, cx)).collect();
    duplicates::skip(&mut slots);
    approve::decide(&mut slots, tools, cx).await;

    let clock = execute::BatchClock::new(&slots, cx);
    let waits: Vec<_> = (0..slots.len()).map(|at| blockers(&slots, at)).collect();
    let done: Vec<_> = slots.iter().map(|_| CancellationToken::new()).collect();
    let (done, clock) = (&done, &clock);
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

    let (mut finished, mut recorded) = (Vec::new(), Ok(()));
    while let Some(call) = running.next().await {
        recorded = recorded.and_then(|()| cx.conversation.record(Body::ToolResult(call.result.clone().into())));
        finished.push(call);
    }
    recorded.map(|()| finished)
}

async fn finish(slot: Slot, clock: &execute::BatchClock) -> Finished {
    let Slot { call, cx, summary, access, may_write_anywhere, clearance, preface, state } = slot;
    let (mut output, changed, took) = match state {
        Ok(prepared) => execute::run(prepared, may_write_anywhere, &call.name, &summary, &cx, clock).await,
        Err(output) => (output, Vec::new(), Duration::ZERO),
    };
    output.text.insert_str(0, &preface);
    record::bound(&mut output, &cx);
    if may_write_anywhere {
        record::name_changed_files(&mut output, &changed, &cx);
    }
    let result = ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        summary,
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
    cx.client.emit(EventKind::ToolFinished(result.report()));
    Finished { call, access, result, edit: output.edit, changed, waiting: output.waiting, ends_loop: output.ends_loop }
}
