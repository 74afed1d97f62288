//! What the engine's events do to the screen.

use std::time::{Duration, Instant};

use super::{App, Effect, GUARD, OpenDialog};
use crate::i18n::tr;
use crate::protocol::{
    Actor, Event, EventKind, Exit, Level, Outcome, Question, QuestionId, Report, Role, State, Status, ToolKind,
    TurnSummary,
};
use crate::tui::activity::Retry;
use crate::tui::background::Job;
use crate::tui::transcript::TextKind;
use crate::tui::view::footer;
use crate::tui::{dialog, markdown, report};

impl App {
    /// Applies one event from the engine.
    pub fn event(&mut self, Event { kind, actor }: Event) {
        let speaks_to_user = matches!(actor.role, Role::Main | Role::Planner);
        if matches!(kind, EventKind::ReasoningDelta { .. } | EventKind::TextDelta { .. } | EventKind::ReplyEnded) {
            self.activity.retry = None;
        }
        match kind {
            EventKind::StartFailed { message } => {
                self.transcript.notice(Level::Error, &message);
                self.exit = Some(Exit::Usage);
            }
            EventKind::Closed if self.in_turn && !self.is_leaving => self.exit = Some(Exit::Failure),
            EventKind::Closed => self.exit = self.exit.or(Some(Exit::Success)),
            EventKind::State(state) => self.set_state(state),
            EventKind::ApprovalChanged { approval } => {
                if let Some(state) = &mut self.state {
                    state.approval = approval;
                }
            }
            EventKind::OpStarted { id } => {
                self.running = Some(id);
                self.activity.begin();
                if let Some(text) = self.unqueue(id) {
                    self.transcript.user(&text);
                }
            }
            EventKind::OpEnded { id, .. } => {
                self.running.take_if(|running| *running == id);
                // It never started, as after a turn that failed.
                if let Some(text) = self.unqueue(id) {
                    self.composer.editor.prepend(&text);
                }
            }
            EventKind::Commands { commands } => self.composer.set_commands(commands),
            EventKind::Replay { events } => {
                for event in events {
                    self.replay(event);
                }
            }
            EventKind::TurnStarted { .. } => {
                self.in_turn = true;
                self.activity.begin();
                if let Some(state) = &mut self.state {
                    state.turns = state.turns.max(1);
                }
            }
            EventKind::RequestStarted => {
                self.activity.phase = if actor.role == Role::Planner { tr!("Planning") } else { tr!("Working") };
            }
            EventKind::ReasoningDelta { text } if speaks_to_user => {
                self.activity.phase = tr!("Thinking");
                self.transcript.stream(TextKind::Reasoning, &text);
            }
            EventKind::TextDelta { text } if speaks_to_user => {
                self.activity.phase = tr!("Working");
                self.transcript.stream(TextKind::Answer, &text);
            }
            EventKind::ReplyEnded if speaks_to_user => self.transcript.end_stream(),
            EventKind::ReasoningDelta { .. } | EventKind::TextDelta { .. } | EventKind::ReplyEnded => {}
            EventKind::Retrying { attempt, attempts, wait_ms, reason } => {
                let wait = Duration::from_millis(wait_ms);
                self.activity.retry = Some(Retry { attempt, attempts, reason, wait, since: Instant::now() });
            }
            EventKind::ToolRequested(_) | EventKind::FlagNeeded { .. } => {}
            EventKind::ToolStarted(call) => self.activity.call_started(actor, call),
            EventKind::ToolOutput { call_id, text } => self.activity.call_printed(&actor, &call_id, &text),
            EventKind::ToolFinished(report) => {
                self.activity.call_finished(&actor, &report.call.call_id);
                if let Some(todos) = &report.todos {
                    self.activity.todos.clone_from(todos);
                }
                // The dialog has left the question and its answer in the transcript.
                if !(self.in_turn && report.call.kind == ToolKind::Ask && report.outcome == Outcome::Ok) {
                    self.transcript.tool(report, &actor);
                }
            }
            EventKind::Question { id, question } => self.ask(id, question, &actor),
            EventKind::QuestionClosed { id } => drop(self.asking.take_if(|asking| asking.id == id)),
            EventKind::Steered { id, text } => {
                self.unqueue(id);
                self.transcript.user(&text);
            }
            EventKind::Usage { total, context_tokens } => {
                if let Some(state) = &mut self.state {
                    (state.total, state.context_tokens) = (total, context_tokens);
                }
            }
            EventKind::PlanProgress { tasks } => self.activity.set_tasks(tasks),
            EventKind::Notice { level, text } => self.transcript.notice(level, &text),
            EventKind::Progress { text } => self.activity.progress = text,
            EventKind::Report(report) => self.report(report),
            EventKind::Draft { text } => {
                self.has_untouched_draft = self.composer.editor.is_empty();
                self.composer.editor.prepend(&text);
            }
            EventKind::Jobs { running } => self.running_jobs = running,
            EventKind::Copy { text } => self.effects.push(Effect::Copy(text)),
            EventKind::TurnEnded(summary) => self.end_turn(&summary),
            EventKind::Idle => {
                self.activity.busy_since = None;
                self.activity.progress.clear();
            }
        }
    }

    /// The past only goes to the transcript.
    fn replay(&mut self, event: Event) {
        match &event.kind {
            EventKind::TurnStarted { prompt, .. } => self.transcript.user(prompt),
            EventKind::TurnEnded(summary) => self.show_end(summary),
            _ => self.event(event),
        }
    }

    fn set_state(&mut self, state: State) {
        self.effects.push(Effect::Run(Job::FindBranch(state.workspace.clone())));
        self.activity.todos.clone_from(&state.todos);
        if self.state.replace(state).is_none() {
            self.list_files_if_wanted();
            for text in std::mem::take(&mut self.not_yet_remembered) {
                self.remember(&text);
            }
        }
    }

    fn ask(&mut self, id: QuestionId, question: Question, actor: &Actor) {
        let one_key_acts = matches!(question, Question::Approval { .. } | Question::Plan { .. })
            || (self.in_turn && matches!(question, Question::Choice { .. }));
        let is_typing = !self.composer.editor.is_empty() && self.time_since_key() < Duration::from_secs(1);
        let guarded_until = Instant::now() + if one_key_acts || is_typing { GUARD } else { Duration::ZERO };
        self.asking =
            Some(OpenDialog { id, dialog: dialog::open(question, actor), guarded_until, extent: Default::default() });
        let may_be_away = self.has_focus != Some(true) || self.time_since_key() >= self.long_time();
        if self.in_turn && may_be_away {
            self.effects.push(Effect::Notify(tr!("PaiCLI needs your answer")));
        }
    }

    fn report(&mut self, Report { mut blocks, .. }: Report) {
        if self.running.is_some() && self.running == self.help_request {
            blocks.push(report::keys());
        }
        self.transcript.add_indented(|width| report::rows(&blocks, width));
    }

    fn end_turn(&mut self, summary: &TurnSummary) {
        self.in_turn = false;
        self.show_end(summary);

        if summary.status != Status::Interrupted && Duration::from_millis(summary.duration_ms) >= self.long_time() {
            self.effects.push(Effect::Notify(tr!("PaiCLI has finished")));
        }
        // The next turn may start from the queue, with no idle moment in between.
        self.activity.busy_since = self.activity.busy_since.map(|_| Instant::now());
    }

    fn show_end(&mut self, summary: &TurnSummary) {
        let width = self.transcript.width;
        self.transcript.add(self.activity.end_turn(width));
        if summary.status != Status::Completed {
            let (cause, details) = summary.result.split_once('\n').unwrap_or((&summary.result, ""));
            self.transcript.end_stream();
            self.transcript.notice(if summary.status == Status::Failed { Level::Error } else { Level::Warning }, cause);
            self.transcript.add_indented(|width| markdown::rows(details, width));
        }
        self.transcript.add(footer::turn_end(summary, width));
    }

    fn time_since_key(&self) -> Duration {
        self.last_key.as_ref().map_or(Duration::MAX, |(_, at)| at.elapsed())
    }

    fn long_time(&self) -> Duration {
        Duration::from_secs(self.settings.notify_after_seconds)
    }
}
