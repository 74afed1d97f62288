//! Whether a plan can be run.

use std::collections::HashSet;
use std::fmt;

use crate::i18n::message;
use crate::protocol::{Plan, Task, TaskId};
use crate::text::one_line;

const MAX_TASKS: usize = 50;
const MAX_ID_CHARS: usize = 64;
const MAX_TEXT_CHARS: usize = 8000;

/// Why a plan can't be run.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PlanError {
    Empty,
    TooMany(usize),
    BadId(String),
    Repeated(String),
    Undescribed(String),
    TooLong,
    Unknown { task: TaskId, missing: String },
    Cycle(Vec<TaskId>),
    Taken(TaskId),
}

impl fmt::Display for PlanError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Empty => message!("the plan is empty: it has no tasks to run"),
            Self::TooMany(number) => message!(
                "the plan has %{number} tasks, and the limit is %{limit}; merge the small ones",
                number,
                limit = MAX_TASKS
            ),
            Self::BadId(id) => {
                message!("the id \"%{id}\" can't be used; give each task a short one, such as t1", id)
            }
            Self::Repeated(id) => message!("the id \"%{id}\" is repeated; give each task its own", id),
            Self::Undescribed(id) => message!("task \"%{id}\" has no description", id),
            Self::TooLong => message!(
                "a description or the summary is over the limit of %{limit} characters",
                limit = MAX_TEXT_CHARS
            ),
            Self::Unknown { task, missing } => message!(
                "task \"%{task}\" has the unknown dependency \"%{missing}\"; no task has that id",
                task,
                missing
            ),
            Self::Cycle(cycle) => message!("the dependencies form a cycle: %{cycle}", cycle = cycle.join(" → ")),
            Self::Taken(id) => {
                message!("the id \"%{id}\" belongs to a finished task; give the new task a new id", id)
            }
        };
        message.fmt(f)
    }
}

/// The plan to run: the `finished` tasks, which `plan` may list or leave out, and then its new ones.
pub fn complete(plan: Plan, finished: &[Task]) -> Result<Plan, PlanError> {
    if plan.tasks.len() > MAX_TASKS + finished.len() {
        return Err(PlanError::TooMany(plan.tasks.len()));
    }
    let is_long = |text: &str| text.chars().count() > MAX_TEXT_CHARS;
    if is_long(&plan.summary) || plan.tasks.iter().any(|task| is_long(&task.description)) {
        return Err(PlanError::TooLong);
    }
    let mut tasks = finished.to_vec();
    for task in plan.tasks {
        match finished.iter().find(|done| done.id == task.id) {
            Some(done) if done.description.trim() == task.description.trim() => {}
            Some(_) => return Err(PlanError::Taken(task.id)),
            None => tasks.push(task),
        }
    }
    if tasks.len() == finished.len() {
        return Err(PlanError::Empty);
    }
    check_names(&tasks)?;
    if let Some(ids) = cycle(&tasks) {
        return Err(PlanError::Cycle(ids));
    }
    Ok(Plan { summary: plan.summary, tasks })
}

fn check_names(tasks: &[Task]) -> Result<(), PlanError> {
    let mut ids = HashSet::new();
    for Task { id, description, .. } in tasks {
        let shown = one_line(id, MAX_ID_CHARS);
        if id.is_empty() || shown != id.as_str() {
            return Err(PlanError::BadId(shown));
        }
        if !ids.insert(id) {
            return Err(PlanError::Repeated(shown));
        }
        if description.trim().is_empty() {
            return Err(PlanError::Undescribed(shown));
        }
    }
    for task in tasks {
        if let Some(missing) = task.dependencies.iter().find(|id| !ids.contains(id)) {
            return Err(PlanError::Unknown { task: task.id.clone(), missing: one_line(missing, MAX_ID_CHARS) });
        }
    }
    Ok(())
}

/// Takes away the tasks that could run. Each one left waits for another, so a walk among them must loop.
fn cycle(tasks: &[Task]) -> Option<Vec<TaskId>> {
    fn waits_for<'a>(task: &Task, left: &[&'a Task]) -> Option<&'a Task> {
        left.iter().copied().find(|other| task.dependencies.contains(&other.id))
    }
    let mut left: Vec<_> = tasks.iter().collect();
    while let Some(free) = left.iter().position(|task| waits_for(task, &left).is_none()) {
        left.remove(free);
    }
    let mut walk = Vec::new();
    let mut task = *left.first()?;
    while !walk.contains(&task.id) {
        walk.push(task.id.clone());
        task = waits_for(task, &left)?;
    }
    Some(walk.into_iter().skip_while(|id| *id != task.id).chain([task.id.clone()]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `"a b:a c:a,b"` is three tasks and their dependencies.
    fn plan(tasks: &str) -> Plan {
        let task = |written: &str| {
            let (id, dependencies) = written.split_once(':').unwrap_or((written, ""));
            let dependencies = dependencies.split_terminator(',').map(TaskId::from).collect();
            Task { id: id.into(), description: format!("do {id}"), dependencies }
        };
        Plan { summary: "work".into(), tasks: tasks.split_whitespace().map(task).collect() }
    }

    #[test]
    fn a_cycle_is_named_without_the_tasks_that_only_lead_to_it() {
        let named = |tasks| complete(plan(tasks), &[]).unwrap_err().to_string();
        assert_eq!(named("x:a ok a:b,ok b:c c:a"), "the dependencies form a cycle: a → b → c → a");
        assert_eq!(named("a:a"), "the dependencies form a cycle: a → a");
    }

    #[test]
    fn a_task_may_come_before_its_dependency() {
        assert_eq!(complete(plan("c:a,b b:a a"), &[]), Ok(plan("c:a,b b:a a")));
    }

    #[test]
    fn finished_tasks_are_kept_whether_listed_or_not() {
        let finished = plan("a").tasks;
        assert_eq!(complete(plan("b:a"), &finished), Ok(plan("a b:a")));
        assert_eq!(complete(plan("b:a a"), &finished), Ok(plan("a b:a")));
        assert_eq!(complete(plan("a"), &finished), Err(PlanError::Empty));
        let mut reused = plan("a");
        reused.tasks[0].description = "something else".into();
        assert_eq!(complete(reused, &finished), Err(PlanError::Taken("a".into())));
    }

    #[test]
    fn sizes_and_ids_are_bounded() {
        let many: String = (0..51).map(|number| format!("t{number} ")).collect();
        assert_eq!(complete(plan(&many), &[]), Err(PlanError::TooMany(51)));
        assert!(matches!(complete(plan("a\u{1b}[2J"), &[]), Err(PlanError::BadId(_))));
        assert!(matches!(complete(plan(&"x".repeat(65)), &[]), Err(PlanError::BadId(_))));
        assert_eq!(complete(Plan { summary: "长".repeat(8001), ..plan("a") }, &[]), Err(PlanError::TooLong));
    }
}
