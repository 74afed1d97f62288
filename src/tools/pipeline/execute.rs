//! Running one approved call between its snapshots and within its time.

use std::pin::pin;

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::{Slot, protect};
use crate::i18n::{Message, message};
use crate::policy::Access;
use crate::protocol::{EventKind, Outcome, PinnedRule};
use crate::snapshot::{CallChanges, Scope};
use crate::tools::{Call, CallContext, Output, TimeLimit, ToolError};
use crate::workspace::resolve_links;

/// How long a cancelled call has to hand in what it has.
const GRACE: Duration = Duration::from_secs(2);

/// Each running call holds open files, and perhaps a process.
const MAX_PARALLEL_CALLS: usize = 16;

/// The time limit that a reply's calls share, and the limit on how many run at once. The clock runs only while a timed
/// call does.
pub struct BatchClock {
    places: Semaphore,
    limit: Duration,
    spent: Mutex<Spent>,
}

struct Spent {
    before: Duration,
    running: usize,
    since: Instant,
}

impl BatchClock {
    /// The shared limit is the setting's, or the longest that one of the calls has for itself.
    pub fn new(slots: &[Slot], cx: &CallContext) -> Self {
        let own = slots.iter().filter_map(|slot| match slot.state.as_ref().ok()?.time_limit() {
            TimeLimit::Own(limit) => Some(limit),
            _ => None,
        });
        let limit = own.fold(cx.config.settings.limits.batch(), Duration::max);
        let spent = Mutex::new(Spent { before: Duration::ZERO, running: 0, since: Instant::now() });
        Self { places: Semaphore::new(MAX_PARALLEL_CALLS), limit, spent }
    }

    /// Starts a timed call, and returns the time that is left.
    fn start(&self) -> Duration {
        let mut spent = self.spent.lock();
        if spent.running == 0 {
            spent.since = Instant::now();
        }
        spent.running += 1;
        self.limit.saturating_sub(spent.before + spent.since.elapsed())
    }

    fn stop(&self) {
        let mut spent = self.spent.lock();
        spent.running -= 1;
        if spent.running == 0 {
            spent.before = spent.before + spent.since.elapsed();
        }
    }
}

/// The result of a call that the user interrupted before it began.
pub fn not_started() -> Output {
    Output::with_outcome(Outcome::Interrupted, message!("Not run: the user interrupted the turn."))
}

/// Runs an approved call, with its snapshot and with the protected files guarded. Emits `started` if the call does
/// start. Returns the output, the files changed and the time taken.
pub async fn run(
    call: Box<dyn Call>,
    may_write_anywhere: bool,
    waived_rules: &[PinnedRule],
    started: Option<EventKind>,
    cx: &CallContext,
    clock: &BatchClock,
) -> (Output, CallChanges, Duration) {
    let not_run = |output| (output, CallChanges::default(), Duration::ZERO);
    let access = call.access();
    let _place = clock.places.acquire().await;
    if cx.cancel.is_cancelled() {
        return not_run(not_started());
    }
    let root = cx.workspace.root();
    if matches!(access, Access::Write(_) | Access::Command { .. }) && !root.is_dir() {
        let why = message!(
            "Not run: the workspace %{root} was moved or deleted. Stop, and tell the user.",
            root = root.display()
        );
        return not_run(ToolError::new(why).into());
    }
    if let Access::Read(path) | Access::Write(path) | Access::Command { folder: path, .. } = &access
        && resolve_links(path).ok().as_ref() != Some(path)
    {
        return not_run(
            ToolError::new(message!("The path now leads through a symlink that was not there before. Call again."))
                .into(),
        );
    }
    if let Some(event) = started {
        cx.client.emit(event);
    }
    let watch = match cx.cancel.run_until_cancelled(protect::begin(&access, may_write_anywhere, waived_rules, cx)).await
    {
        Some(Ok(watch)) => watch,
        Some(Err(error)) => return not_run(error.into()),
        None => return not_run(not_started()),
    };
    let _edit_lock = match &access {
        Access::Write(_) => match cx.cancel.run_until_cancelled(cx.turn.snapshot.lock_edits()).await {
            Some(Ok(lock)) => Some(lock),
            Some(Err(busy)) => return not_run(ToolError::new(message!("Nothing was written. %{busy}", busy)).into()),
            None => return not_run(not_started()),
        },
        _ => None,
    };
    let scope = match &access {
        Access::Write(path) => Some(Scope::File(path.clone())),
        _ if !may_write_anywhere => None,
        Access::Command { command, .. } => Some(Scope::Workspace(command.clone())),
        _ => Some(Scope::Workspace(String::new())),
    };
    let capture = match scope {
        Some(scope) => match cx.cancel.run_until_cancelled(cx.turn.snapshot.before(scope)).await {
            None => return not_run(not_started()),
            capture => capture,
        },
        None => None,
    };
    if may_write_anywhere
        && matches!(access, Access::Command { .. })
        && cx.policy.isolates_commands()
        && let Some(gap) = cx.turn.snapshot.gap()
    {
        cx.policy.note_snapshot_gap(gap);
        if let Some(capture) = capture {
            cx.turn.snapshot.after(capture, None).await;
        }
        let why =
            message!("Not run: commands can't be undone here, so they now need the user's approval. Call it again.");
        return not_run(ToolError::new(why).into());
    }
    let started = Instant::now();
    let mut output = within_limit(call, cx, clock).await;
    let took = started.elapsed();
    if let Some(watch) = watch {
        watch.end(&mut output, cx).await;
    }

    let changed = match capture {
        Some(capture) => cx.turn.snapshot.after(capture, cx.conversation.actor().task.as_ref()).await,
        None => CallChanges::default(),
    };
    (output, changed, took)
}

async fn within_limit(call: Box<dyn Call>, cx: &CallContext, clock: &BatchClock) -> Output {
    let (own, advice) = match call.time_limit() {
        TimeLimit::None => return until_stopped(call, cx, None).await,
        TimeLimit::Setting(limit, name) => {
            return until_stopped(call, cx, Some((limit, message!("The limit is %{name}.", name)))).await;
        }
        TimeLimit::Batch => (Duration::MAX, message!("Ask for less at once.")),
        TimeLimit::Search => (cx.config.settings.limits.search(), message!("Narrow the search to a folder.")),
        TimeLimit::Own(limit) => {
            (limit, message!("If it needs longer, give a larger timeout or run it in the background."))
        }
    };
    let left = clock.start();
    let output = if left.is_zero() {
        let seconds = clock.limit.as_secs();
        Output::with_outcome(
            Outcome::TimedOut,
            message!("Not run: this reply's calls timed out after %{seconds} s. Call it again.", seconds),
        )
    } else {
        until_stopped(call, cx, Some((own.min(left), advice))).await
    };
    clock.stop();
    output
}

async fn until_stopped(call: Box<dyn Call>, cx: &CallContext, limit: Option<(Duration, Message)>) -> Output {
    // A write that was left to finish in the background would escape its snapshot.
    if matches!(call.access(), Access::Write(_)) {
        return call.run(cx).await.unwrap_or_else(Output::from);
    }
    let mut running = pin!(async { call.run(cx).await.unwrap_or_else(Output::from) });
    let is_limited = limit.is_some();
    let (time, advice) = limit.unwrap_or_default();
    let (outcome, why) = tokio::select! {
        biased;
        () = cx.cancel.cancelled() => (Outcome::Interrupted, message!("Interrupted by the user before it finished.")),
        output = &mut running => return output,
        () = tokio::time::sleep(time), if is_limited => {
            let seconds = format!("{:.0}", time.as_secs_f64());
            (Outcome::TimedOut, message!("Timed out after %{seconds} s, and stopped. %{advice}", seconds, advice))
        }
    };
    cx.cancel.cancel();
    let so_far = tokio::time::timeout(GRACE, running).await.unwrap_or_default();
    so_far.headed(why, outcome)
}
