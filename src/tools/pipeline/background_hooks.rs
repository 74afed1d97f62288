//! Hooks that a turn starts and does not wait for. What they change while the turn lasts belongs to it.

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::{hooks, protect};
use crate::hooks::Batch;
use crate::policy::Access;
use crate::snapshot::{Capture, Scope};
use crate::tools::{CallContext, Output, ToolError};

/// The background hooks of one turn.
#[derive(Default)]
pub struct BackgroundHooks {
    /// One task for each batch, which holds its snapshot open.
    observers: Mutex<JoinSet<()>>,
    turn_ended: CancellationToken,
    /// How many calls wait for the protected files.
    waiting_calls: watch::Sender<usize>,
    notes: Mutex<Vec<String>>,
}

/// While it lives, the background hooks let go of the protected files.
pub(super) struct Precedence<'a>(&'a watch::Sender<usize>);

impl Drop for Precedence<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|waiting| *waiting -= 1);
    }
}

impl BackgroundHooks {
    /// Takes what the hooks that have ended have for the model.
    pub fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut *self.notes.lock())
    }

    /// Records what the hooks have changed so far. Those that still run go on, outside any turn.
    pub async fn finish(&self) {
        self.turn_ended.cancel();
        let mut observers = std::mem::take(&mut *self.observers.lock());
        while observers.join_next().await.is_some() {}
    }

    pub(super) fn take_precedence(&self) -> Precedence<'_> {
        self.waiting_calls.send_modify(|waiting| *waiting += 1);
        Precedence(&self.waiting_calls)
    }
}

/// Takes the first snapshot, starts the hooks, and returns.
pub(super) async fn start(batch: Batch, cx: &CallContext) {
    let preparing = async {
        let watch = protect::begin(&Access::Free, true, &[], cx).await?;
        Ok::<_, ToolError>((watch, cx.turn.snapshot.before(Scope::Workspace(String::new())).await))
    };
    let state = &cx.turn.background_hooks;
    match cx.cancel.run_until_cancelled(preparing).await {
        Some(Ok((watch, capture))) => drop(state.observers.lock().spawn(observe(batch, watch, capture, cx.clone()))),
        Some(Err(error)) => state.notes.lock().push(Output::from(error).text),
        None => {}
    }
}

async fn observe(batch: Batch, watch: Option<protect::Watch>, capture: Capture, cx: CallContext) {
    let state = &cx.turn.background_hooks;
    let over = CancellationToken::new();
    let mut output = Output::default();
    let running = async {
        let answer = state.turn_ended.run_until_cancelled(batch.run_in_background()).await;
        over.cancel();
        answer.and_then(Result::ok).unwrap_or_default()
    };
    let (answer, ()) = tokio::join!(running, guard_protected_files(watch, &over, &mut output, &cx));
    let changes = cx.turn.snapshot.after(capture, cx.conversation.actor().task.as_ref()).await;
    let mut notes = answer.context;
    notes.extend(hooks::describe_effects(&changes.files, &output, &cx));
    state.notes.lock().extend(notes);
}

/// A call must not wait for a background hook, so this lets go whenever one needs the files. The call guards them then.
async fn guard_protected_files(
    mut watch: Option<protect::Watch>,
    over: &CancellationToken,
    output: &mut Output,
    cx: &CallContext,
) {
    let mut waiting_calls = cx.turn.background_hooks.waiting_calls.subscribe();
    while let Some(held) = watch.take() {
        over.run_until_cancelled(waiting_calls.wait_for(|waiting| *waiting > 0)).await;
        held.end(output, cx).await;
        if let Some(Ok(again)) =
            over.run_until_cancelled(protect::begin_without_precedence(&Access::Free, true, &[], cx)).await
        {
            watch = again;
        }
    }
}
