//! How far a plan has got: a pure fold of its records, so that a resumed plan is the same as a live one.

use crate::protocol::{Mode, Plan, PlanRecord, Task, TaskId, TaskProgress, TaskState};

/// A plan's tasks, with the state of each.
#[derive(Clone, Debug, Default)]
pub struct Board {
    pub mode: Mode,
    pub summary: String,
    pub rows: Vec<TaskEntry>,
    /// Unfinished tasks that a later plan took out.
    pub replaced: Vec<TaskEntry>,
    pub replans: u32,
}

/// One task on the board, with its state and its result.
#[derive(Clone, Debug)]
pub struct TaskEntry {
    pub task: Task,
    pub state: TaskState,
    /// The result of a finished task, or why it failed.
    pub outcome: String,
    /// How often a worker has started on this id.
    pub starts: u32,
}

impl Board {
    /// Takes the plan's next record. `Accepted` starts the board afresh.
    pub fn apply(&mut self, record: PlanRecord) {
        match record {
            PlanRecord::Accepted { plan, mode } => {
                *self = Self { mode, ..Self::default() };
                self.adopt(plan);
            }
            PlanRecord::Replanned { plan } => {
                self.replans += 1;
                self.adopt(plan);
            }
            PlanRecord::TaskStarted { id } => self.set(&id, TaskState::Running, String::new()),
            PlanRecord::TaskInReview { id } => self.set(&id, TaskState::Reviewing, String::new()),
            PlanRecord::TaskDone { id, result } => self.set(&id, TaskState::Done, result),
            PlanRecord::TaskFailed { id, reason } => self.set(&id, TaskState::Failed, reason),
            PlanRecord::Ended => self.turn(&[TaskState::Waiting], TaskState::Skipped),
        }
    }

    fn adopt(&mut self, plan: Plan) {
        let mut old = std::mem::take(&mut self.rows);
        for task in plan.tasks {
            let earlier = old.extract_if(.., |row| row.task.id == task.id).next();
            let starts = earlier.as_ref().map_or(0, |row| row.starts);
            match earlier {
                Some(row) if row.state == TaskState::Done => self.rows.push(row),
                earlier => {
                    self.replaced.extend(earlier.filter(|row| row.task.description != task.description));
                    self.replaced.retain(|row| row.task.description != task.description);
                    self.rows.push(TaskEntry { task, state: TaskState::Waiting, outcome: String::new(), starts });
                }
            }
        }
        old.retain(|gone| self.rows.iter().all(|row| row.task.description != gone.task.description));
        self.replaced.extend(old);
        self.summary = plan.summary;
    }

    fn set(&mut self, id: &TaskId, state: TaskState, outcome: String) {
        if let Some(row) = self.rows.iter_mut().find(|row| row.task.id == *id) {
            row.starts += u32::from(state == TaskState::Running);
            (row.state, row.outcome) = (state, outcome);
        }
    }

    fn turn(&mut self, from: &[TaskState], to: TaskState) {
        for row in self.rows.iter_mut().filter(|row| from.contains(&row.state)) {
            row.state = to;
        }
    }

    /// Sets the tasks that are running or in review back to waiting, so that they start again on a resume.
    pub fn pause(&mut self) {
        self.turn(&[TaskState::Running, TaskState::Reviewing], TaskState::Waiting);
    }

    /// The entry of the current plan's task with this id.
    pub fn row(&self, id: &TaskId) -> Option<&TaskEntry> {
        self.rows.iter().find(|row| row.task.id == *id)
    }

    /// The first waiting task whose dependencies are all done.
    pub fn next(&self) -> Option<Task> {
        let is_done = |id: &TaskId| self.row(id).is_some_and(|row| row.state == TaskState::Done);
        let is_ready = |row: &&TaskEntry| row.state == TaskState::Waiting && row.task.dependencies.iter().all(is_done);
        self.rows.iter().find(is_ready).map(|row| row.task.clone())
    }

    /// The tasks that are done. Failed and skipped ones are not among them.
    pub fn finished(&self) -> Vec<Task> {
        self.rows.iter().filter(|row| row.state == TaskState::Done).map(|row| row.task.clone()).collect()
    }

    /// Whether every task is done, with none failed or skipped.
    pub fn is_done(&self) -> bool {
        self.rows.iter().all(|row| row.state == TaskState::Done)
    }

    /// The tasks with their states, for a front end's checklist.
    pub fn progress(&self) -> Vec<TaskProgress> {
        self.rows.iter().map(|row| TaskProgress { task: row.task.clone(), state: row.state }).collect()
    }
}
