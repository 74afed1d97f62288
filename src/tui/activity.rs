//! What is under way: the running tools, a plan's checklist, and the line that says so.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::view::{Row, Size, Span, clock, plan, spinner, style, todo, tool, wrap};
use crate::i18n::{count, tr};
use crate::protocol::{Actor, CallId, CallInfo, TaskId, TaskProgress, TaskState, Todo, ToolKind};
use crate::text::{one_line, tail};

const OUTPUT_LINES: usize = 5;
const KEPT_OUTPUT_CHARS: usize = 4000;

struct Call {
    actor: Actor,
    id: CallId,
    name: String,
    kind: ToolKind,
    summary: String,
    output: String,
    started: Instant,
}

struct Stopwatch {
    started: Instant,
    took: Option<Duration>,
}

/// A request that failed and will be made again.
pub struct Retry {
    pub attempt: u32,
    pub attempts: u32,
    pub reason: String,
    pub wait: Duration,
    pub since: Instant,
}

/// The work in progress, which is drawn above the composer.
#[derive(Default)]
pub struct Activity {
    /// When the engine took on its current work.
    pub busy_since: Option<Instant>,
    /// A word for what the turn is doing.
    pub phase: &'static str,
    /// The engine's own words for slow work, which come before the phase.
    pub progress: String,
    pub retry: Option<Retry>,
    /// The model's checklist, which stays in view while any of it is open.
    pub todos: Vec<Todo>,
    calls: Vec<Call>,
    tasks: Vec<TaskProgress>,
    stopwatches: HashMap<TaskId, Stopwatch>,
}

impl Activity {
    /// Whether the engine is at work on a turn or a command.
    pub fn is_busy(&self) -> bool {
        self.busy_since.is_some()
    }

    /// Marks the engine as busy. If it already was, its clock keeps running.
    pub fn begin(&mut self) {
        self.busy_since.get_or_insert_with(Instant::now);
        self.phase = tr!("Working");
    }

    /// Shows the call as running, until `call_finished`.
    pub fn call_started(&mut self, actor: Actor, CallInfo { call_id: id, name, kind, summary, .. }: CallInfo) {
        self.calls.push(Call { actor, id, name, kind, summary, output: String::new(), started: Instant::now() });
    }

    /// Whether a shell command is running, the model's or the user's.
    pub fn is_running_command(&self) -> bool {
        self.calls.iter().any(|call| matches!(call.kind, ToolKind::Execute | ToolKind::UserCommand))
    }

    /// Adds to a running call's live output, of which only the end is kept.
    pub fn call_printed(&mut self, actor: &Actor, id: &CallId, text: &str) {
        if let Some(call) = self.calls.iter_mut().find(|call| call.id == *id && call.actor == *actor) {
            call.output += text;
            if call.output.len() > KEPT_OUTPUT_CHARS * 8 {
                call.output = tail(&call.output, KEPT_OUTPUT_CHARS).into();
            }
        }
    }

    /// Stops showing the call.
    pub fn call_finished(&mut self, actor: &Actor, id: &CallId) {
        self.calls.retain(|call| call.id != *id || call.actor != *actor);
    }

    /// Replaces the plan's checklist, and starts or stops each task's stopwatch as its state changes.
    pub fn set_tasks(&mut self, tasks: Vec<TaskProgress>) {
        for TaskProgress { task, state } in &tasks {
            match (state, self.stopwatches.get_mut(&task.id)) {
                (TaskState::Waiting, _) => drop(self.stopwatches.remove(&task.id)),
                (TaskState::Running | TaskState::Reviewing, None | Some(Stopwatch { took: Some(_), .. })) => {
                    self.stopwatches.insert(task.id.clone(), Stopwatch { started: Instant::now(), took: None });
                }
                (TaskState::Done | TaskState::Failed, Some(watch)) => {
                    watch.took.get_or_insert(watch.started.elapsed());
                }
                _ => {}
            }
        }
        self.tasks = tasks;
    }

    /// Forgets the turn, and returns its checklist for the transcript.
    pub fn end_turn(&mut self, width: usize) -> Vec<Row> {
        self.calls.clear();
        self.retry = None;
        for progress in self.tasks.iter_mut().filter(|progress| is_active(progress)) {
            progress.state = TaskState::Waiting;
        }
        // The report of a finished plan lists its tasks.
        if self.tasks.iter().all(|progress| progress.state == TaskState::Done) {
            self.tasks.clear();
        }
        let rows = self.tasks.iter().map(|progress| self.task_row(progress, width)).collect();
        self.tasks.clear();
        self.stopwatches.clear();
        rows
    }

    /// The checklist, the running calls with their latest output, any retry, and the status line.
    pub fn draw(&self, size: Size) -> Vec<Row> {
        let mut rows = self.checklist(size);
        let is_listed = |call: &Call| self.tasks.iter().any(|listed| call.actor.task.as_ref() == Some(&listed.task.id));
        let calls: Vec<_> = self.calls.iter().filter(|call| !is_listed(call)).collect();
        let room = size.height.saturating_sub(rows.len()).max(2);
        let printing = calls.iter().filter(|call| !call.output.is_empty()).count();
        let lines = room.saturating_sub(calls.len()).checked_div(printing).unwrap_or(0).min(OUTPUT_LINES);
        for call in calls.iter().take(room) {
            rows.push(tool::running(&call.actor, &call.name, &call.summary, call.started.elapsed(), size.width));
            rows.extend(tool::last_lines(&call.output, lines, size.width));
        }
        if calls.len() > room {
            rows.push(style::dim(tr!("  and %{calls}", calls = count(calls.len() - room, "more call"))).into());
        }
        rows.extend(self.retry.iter().flat_map(|retry| retry.rows(size.width)));
        rows.extend(self.status(rows.is_empty()).map(|row| wrap::fit(row, size.width)));
        if self.tasks.is_empty() && Todo::count_done(&self.todos) < self.todos.len() {
            rows.splice(..0, todo::rows(&self.todos, size.height.max(4), size.width));
        }
        rows
    }

    fn status(&self, is_alone: bool) -> Option<Row> {
        let Some(time) = self.busy_since.map(|since| since.elapsed()) else {
            return (!self.progress.is_empty()).then(|| style::dim(format!("  {}", self.progress)).into());
        };
        let doing = if self.progress.is_empty() { self.phase } else { &self.progress };
        let (mark, doing) =
            if is_alone { (spinner(time), style::plain(doing)) } else { (style::spaces(2), style::dim(doing)) };
        Some(vec![mark, doing, style::dim(tr!(" · %{clock} · Esc stops", clock = clock(time)))].into())
    }

    /// A list that is too long shows the tasks at work first, and then those to come.
    fn checklist(&self, size: Size) -> Vec<Row> {
        let mut shown: Vec<_> = self.tasks.iter().enumerate().collect();
        shown.sort_by_key(|(_, progress)| (!is_active(progress), progress.state == TaskState::Done));
        shown.truncate(size.height.max(4));
        shown.sort_by_key(|(at, _)| *at);
        let mut rows: Vec<_> = shown.iter().map(|(_, progress)| self.task_row(progress, size.width)).collect();
        if shown.len() < self.tasks.len() {
            let done = self.tasks.iter().filter(|progress| progress.state == TaskState::Done).count();
            rows.push(
                style::dim(tr!("  %{done} of %{tasks} done", done, tasks = count(self.tasks.len(), "task"))).into(),
            );
        }
        rows
    }

    fn task_row(&self, progress: &TaskProgress, width: usize) -> Row {
        let id = &progress.task.id;
        let call = self.calls.iter().rfind(|call| call.actor.task.as_ref() == Some(id));
        let doing = call.map(|call| format!("{} {}", tool::verb(&call.name), call.summary));
        let time = self.stopwatches.get(id).map(|watch| watch.took.unwrap_or_else(|| watch.started.elapsed()));
        plan::checklist_row(progress, doing, time, width)
    }
}

impl Retry {
    fn rows(&self, width: usize) -> Vec<Row> {
        let when = match self.wait.saturating_sub(self.since.elapsed()) {
            Duration::ZERO => String::new(),
            left => tr!(" in %{clock}", clock = clock(left + Duration::from_millis(999))),
        };
        let reason = one_line(self.reason.trim_end_matches(['.', '。']), width * 2);
        let text = tr!(
            "%{reason}. Retrying%{when}, attempt %{attempt} of %{attempts}.",
            reason,
            when,
            attempt = self.attempt,
            attempts = self.attempts
        );
        wrap::hang(Span::styled("! ", style::WARNING), &[Span::styled(text, style::WARNING)], width, wrap::Break::Words)
    }
}

fn is_active(progress: &TaskProgress) -> bool {
    matches!(progress.state, TaskState::Running | TaskState::Reviewing)
}
