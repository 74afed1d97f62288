//! One task: a worker does it and, in a team, a reviewer judges it.

use std::sync::Arc;

use super::report;
use super::run::Run;
use super::schedule::{TaskEnd, TaskRunner};
use super::submit::{self, Review};
use crate::engine::{Agent, Stop, roles};
use crate::i18n::{message, tr};
use crate::ledger::{Body, ToolResult, Topic};
use crate::prompt::template;
use crate::protocol::{Actor, Level, Outcome, PlanRecord, Role, Task, TaskState, ToolKind};
use crate::provider::Provider;
use crate::text::{head_and_tail, one_line, tail};

/// How often a reviewer's feedback goes back to the worker.
const MAX_REWORKS: u32 = 2;
const MAX_COMMANDS: usize = 20;

/// A call that a task's worker made.
struct WorkerCall {
    turn: u32,
    result: ToolResult,
}

impl Run<'_> {
    /// Has a worker do the task. In a team, a reviewer judges it, and can send it back `MAX_REWORKS` times.
    pub async fn do_task(&self, task: &Task) -> Result<TaskEnd, Stop> {
        let (fail_task, failure) = submit::fail_task();
        let worker = self.role(Role::Worker, task, &self.worker_model).await?.with_tool(fail_task);
        self.assign(&worker, task).await?;
        let mut reworks = 0;
        loop {
            let result = worker.run().await?;
            if let Some(reason) = failure.take().pop() {
                return Ok(TaskEnd::Failed(reason));
            }
            let is_last =
                self.board.lock().rows.iter().all(|row| row.task.id == task.id || row.state == TaskState::Done);
            if is_last && worker.remind_of_checks()? {
                continue;
            }
            let Some(model) = &self.reviewer_model else { return Ok(TaskEnd::Done(result)) };
            let Review { approved, feedback } = self.judge(task, &result, model).await?;
            if approved {
                return Ok(TaskEnd::Done(result));
            }
            if reworks == MAX_REWORKS {
                return Ok(TaskEnd::Failed(
                    message!("The reviewer did not approve it: %{feedback}", feedback).to_string(),
                ));
            }
            reworks += 1;
            let notice =
                tr!("The reviewer sent %{id} back: %{feedback}", id = task.id, feedback = one_line(&feedback, 300));
            worker.client.notice(Level::Info, notice);
            self.log(PlanRecord::TaskStarted { id: task.id.clone() })?;
            worker.brief(template!("plan/rework"), &[("feedback", &feedback), ("task", &task.description)])?;
        }
    }

    async fn role(&self, role: Role, task: &Task, model: &Arc<dyn Provider>) -> Result<Agent, Stop> {
        let actor = Actor { role, task: Some(task.id.clone()) };
        let agent = roles::agent(&self.main.session, &self.main.turn, actor, model.clone(), &self.main.tools);
        self.introduce(&agent).await?;
        Ok(agent)
    }

    /// What all workers share comes first, so that they also share the prompt cache.
    async fn assign(&self, worker: &Agent, task: &Task) -> Result<(), Stop> {
        let room = worker.share(4).await;
        let board = self.board.lock().clone();
        let note = |text, values: &[(&str, &str)]| {
            worker.conversation.record(Body::note(Topic::Plan, worker.render(text, values)))
        };
        let tasks: Vec<_> = board.rows.iter().map(|row| row.task.clone()).collect();
        note(template!("plan/outline"), &[("summary", &board.summary), ("tasks", &report::outline(&tasks, room))])?;
        let needed: Vec<_> = board.rows.iter().filter(|row| task.dependencies.contains(&row.task.id)).collect();
        if !needed.is_empty() {
            let results = needed
                .iter()
                .map(|row| format!("[{}]\n{}", row.task.id, head_and_tail(&row.outcome, room / needed.len())));
            note(template!("plan/results"), &[("results", &results.collect::<Vec<_>>().join("\n"))])?;
        }
        if board.row(&task.id).is_some_and(|row| row.starts > 1) {
            let made = self.calls_of(task)?;
            let calls: Vec<_> = made.iter().map(|made| heading(&made.result)).collect();
            note(template!("plan/tried"), &[("calls", tail(&or_none(calls.join("\n")), room / 2))])?;
        }
        Ok(worker.brief(template!("plan/task"), &[("id", &task.id), ("task", &task.description)])?)
    }

    /// Each round has a new reviewer, who sees what happened and not how the worker got there.
    async fn judge(&self, task: &Task, result: &str, model: &Arc<dyn Provider>) -> Result<Review, Stop> {
        self.log(PlanRecord::TaskInReview { id: task.id.clone() })?;
        let (submit_review, reviews) = submit::submit_review();
        let reviewer = self.role(Role::Reviewer, task, model).await?.with_tool(submit_review);
        let made = self.calls_of(task)?;
        let room = reviewer.share(8).await;
        let values = [
            ("id", task.id.as_str()),
            ("task", &task.description),
            ("result", &head_and_tail(result, room)),
            ("diff", &or_none(self.diff_of(task, &made, 4 * room).await)),
            ("commands", &or_none(commands(&made, 2 * room))),
        ];
        reviewer.brief(template!("plan/review"), &values)?;
        let answer = reviewer.run().await?;
        let strictest = reviews.take().into_iter().min_by_key(|review| review.approved);
        Ok(strictest.unwrap_or(Review { approved: false, feedback: answer }))
    }

    /// This turn's snapshot knows nothing of a turn that was cut short, so those edits come from the ledger.
    async fn diff_of(&self, task: &Task, made: &[WorkerCall], room: usize) -> String {
        let turn = self.main.session.ledger().tally().turn;
        let earlier = made.iter().filter(|made| made.turn < turn).filter_map(|made| made.result.diff.clone());
        let mut diffs: Vec<_> = earlier.collect();
        diffs.extend(self.main.turn.state.snapshot.task_diffs(&task.id).await);
        let policy = &self.main.session.controls.policy;
        let workspace = &self.main.session.project.workspace;
        let texts = diffs.iter().map(|diff| match policy.is_secret(&workspace.root().join(&diff.path)) {
            true => format!("# {}: changed; it holds secrets, so its lines are not shown\n", diff.path),
            false => diff.to_string(),
        });
        head_and_tail(&texts.collect::<String>(), room)
    }

    fn calls_of(&self, task: &Task) -> Result<Vec<WorkerCall>, Stop> {
        let worker = Actor { role: Role::Worker, task: Some(task.id.clone()) };
        let mut calls = Vec::new();
        for entry in self.main.session.ledger().live_entries()? {
            let entry = entry?;
            if entry.turn >= self.first_turn
                && entry.actor == worker
                && let Body::ToolResult(result) = entry.body
            {
                calls.push(WorkerCall { turn: entry.turn, result: *result });
            }
        }
        Ok(calls)
    }
}

fn heading(result: &ToolResult) -> String {
    let ending = match result.outcome {
        Outcome::Ok => "ok",
        Outcome::Error => "failed",
        Outcome::Refused => "refused",
        Outcome::TimedOut => "timed out",
        Outcome::Interrupted => "interrupted, effects unknown",
    };
    format!("{} {} ({ending})", result.name, result.summary)
}

/// The latest commands, each with its share of `room`.
fn commands(made: &[WorkerCall], room: usize) -> String {
    let ran = made
        .iter()
        .map(|made| &made.result)
        .filter(|result| matches!(result.kind(), ToolKind::Execute | ToolKind::Job));
    let latest: Vec<_> = ran.rev().take(MAX_COMMANDS).collect();
    let show =
        |result: &&ToolResult| format!("{}\n{}\n", heading(result), head_and_tail(&result.text, room / latest.len()));
    latest.iter().rev().map(show).collect()
}

fn or_none(text: String) -> String {
    if text.is_empty() { "(none)".into() } else { text }
}
