//! The order of work: which task starts when, and when the planner is asked again.

use async_trait::async_trait;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;

use super::board::Board;
use crate::engine::Stop;
use crate::protocol::{Plan, PlanRecord, Task};

const MAX_REPLANS: u32 = 2;

/// How a task ended: with its result, or with the reason for its failure.
pub enum TaskEnd {
    Done(String),
    Failed(String),
}

/// Does the work that the scheduler orders: running a task, recording progress and replanning.
#[async_trait]
pub trait TaskRunner: Sync {
    fn board(&self) -> &Mutex<Board>;
    /// Stores the record and applies it to the board.
    fn log(&self, record: PlanRecord) -> Result<(), Stop>;
    async fn work(&self, task: &Task) -> Result<TaskEnd, Stop>;
    /// `None` if there is no other way to go.
    async fn replan(&self) -> Result<Option<Plan>, Stop>;
}

/// Runs the plan as far as it goes, `width` tasks at a time. After a `Stop` it can be resumed.
pub async fn execute(runner: &impl TaskRunner, width: usize) -> Result<(), Stop> {
    loop {
        run_what_can_run(runner, width).await?;
        let is_over = {
            let board = runner.board().lock();
            board.is_done() || board.replans >= MAX_REPLANS
        };
        match if is_over { None } else { runner.replan().await? } {
            Some(plan) => runner.log(PlanRecord::Replanned { plan })?,
            None => return runner.log(PlanRecord::Ended),
        }
    }
}

/// After a stop nothing new starts, but the running tasks are awaited, so that each call gets its result.
async fn run_what_can_run(runner: &impl TaskRunner, width: usize) -> Result<(), Stop> {
    let mut running = FuturesUnordered::new();
    let mut outcome = Ok(());
    loop {
        while outcome.is_ok() && running.len() < width {
            let Some(task) = runner.board().lock().next() else { break };
            outcome = runner.log(PlanRecord::TaskStarted { id: task.id.clone() });
            running.extend(outcome.is_ok().then(|| finish(runner, task)));
        }
        let Some(ended) = running.next().await else { return outcome };
        outcome = outcome.and(ended);
    }
}

async fn finish(runner: &impl TaskRunner, task: Task) -> Result<(), Stop> {
    runner.log(match runner.work(&task).await? {
        TaskEnd::Done(result) => PlanRecord::TaskDone { id: task.id, result },
        TaskEnd::Failed(reason) => PlanRecord::TaskFailed { id: task.id, reason },
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::plan::graph;
    use crate::protocol::TaskId;
    use crate::protocol::{Mode, TaskState};

    /// Works at random, and keeps its own account, apart from the board, of what has happened.
    struct RandomRunner {
        width: usize,
        board: Mutex<Board>,
        seen: Mutex<Seen>,
    }

    #[derive(Default)]
    struct Seen {
        random: fastrand::Rng,
        records: Vec<PlanRecord>,
        plan: Vec<Task>,
        running: HashSet<TaskId>,
        done: HashSet<TaskId>,
        /// Since the latest plan.
        failed: HashSet<TaskId>,
        replans: u32,
        stopped: bool,
    }

    impl Seen {
        fn could_start(&self) -> usize {
            let is_new =
                |task: &&Task| [&self.running, &self.done, &self.failed].iter().all(|ids| !ids.contains(&task.id));
            self.plan
                .iter()
                .filter(is_new)
                .filter(|task| task.dependencies.iter().all(|id| self.done.contains(id)))
                .count()
        }

        /// Keeps the finished tasks, and draws the rest anew, some with ids that were used before.
        fn draw_plan(&mut self) -> Plan {
            let finished: Vec<_> = self.plan.iter().filter(|task| self.done.contains(&task.id)).cloned().collect();
            let mut tasks = finished.clone();
            let ids = (0..).map(|number| TaskId::from(format!("t{number}"))).filter(|id| !self.done.contains(id));
            let density = self.random.f32() * 0.6;
            for id in ids.take(self.random.usize(1..14)) {
                let mut dependencies = Vec::new();
                for earlier in &tasks {
                    if self.random.f32() < density {
                        dependencies.push(earlier.id.clone());
                    }
                }
                tasks.push(Task { description: format!("do {id}"), id, dependencies });
            }
            self.random.shuffle(&mut tasks);
            let plan = graph::complete(Plan { summary: String::new(), tasks }, &finished).unwrap();
            (self.plan, self.failed) = (plan.tasks.clone(), HashSet::new());
            plan
        }
    }

    #[async_trait]
    impl TaskRunner for RandomRunner {
        fn board(&self) -> &Mutex<Board> {
            &self.board
        }

        fn log(&self, record: PlanRecord) -> Result<(), Stop> {
            let mut seen = self.seen.lock();
            if let PlanRecord::TaskStarted { id } = &record {
                let task = seen.plan.iter().find(|task| task.id == *id).unwrap();
                assert!(task.dependencies.iter().all(|id| seen.done.contains(id)), "{id} starts early");
                assert!(!seen.done.contains(id) && !seen.failed.contains(id), "{id} starts again");
                assert!(seen.running.insert(id.clone()), "{id} runs twice at once");
                assert!(seen.running.len() <= self.width && !seen.stopped);
            }
            seen.records.push(record.clone());
            self.board.lock().apply(record);
            Ok(())
        }

        async fn work(&self, task: &Task) -> Result<TaskEnd, Stop> {
            let pauses = self.seen.lock().random.usize(..6);
            for _ in 0..pauses {
                tokio::task::yield_now().await;
            }
            let mut seen = self.seen.lock();
            assert!(seen.stopped || seen.running.len() == self.width || seen.could_start() == 0, "a task starts late");
            seen.running.remove(&task.id);
            match seen.random.usize(..20) {
                0 => {
                    seen.stopped = true;
                    Err(Stop::Interrupted)
                }
                1..4 => {
                    seen.failed.insert(task.id.clone());
                    Ok(TaskEnd::Failed("no luck".into()))
                }
                _ => {
                    seen.done.insert(task.id.clone());
                    Ok(TaskEnd::Done("fine".into()))
                }
            }
        }

        async fn replan(&self) -> Result<Option<Plan>, Stop> {
            let mut seen = self.seen.lock();
            assert!(!seen.stopped && !seen.failed.is_empty() && seen.running.is_empty());
            seen.replans += 1;
            Ok((seen.random.usize(..6) > 0).then(|| seen.draw_plan()))
        }
    }

    #[tokio::test]
    async fn no_task_starts_early_late_or_twice_over_random_graphs_failures_and_stops() {
        let mut resumed = 0;
        let mut gave_up = 0;
        for seed in 0..2000 {
            let mut seen = Seen { random: fastrand::Rng::with_seed(seed), ..Seen::default() };
            let plan = seen.draw_plan();
            let width = seen.random.usize(1..=4);
            let runner = RandomRunner { width, board: Mutex::default(), seen: Mutex::new(seen) };
            runner.log(PlanRecord::Accepted { plan, mode: Mode::Plan }).unwrap();
            while execute(&runner, width).await.is_err() {
                let mut seen = runner.seen.lock();
                let mut board = Board::default();
                for record in &seen.records {
                    board.apply(record.clone());
                }
                board.pause();
                (*runner.board.lock(), seen.stopped) = (board, false);
                resumed += 1;
            }
            let seen = runner.seen.lock();
            let board = runner.board.lock();
            assert!(seen.replans <= MAX_REPLANS && seen.could_start() == 0, "seed {seed}");
            for row in &board.rows {
                let expected = match (seen.done.contains(&row.task.id), seen.failed.contains(&row.task.id)) {
                    (true, _) => TaskState::Done,
                    (_, true) => TaskState::Failed,
                    _ => TaskState::Skipped,
                };
                assert_eq!(row.state, expected, "seed {seed}");
            }
            gave_up += usize::from(!board.is_done());
        }
        assert!(resumed > 100 && gave_up > 100, "{resumed} resumed, {gave_up} gave up");
    }
}
