//! A plan in words, for the user and for the roles.

use super::board::{Board, TaskEntry};
use crate::i18n::{Message, count, message};
use crate::protocol::{Plan, Task, TaskId, TaskState};
use crate::text::{head_and_tail, one_line};

const MAX_RESULT_CHARS: usize = 2000;
const TITLE_COLUMNS: usize = 200;

/// A line for each task, in about `room` characters.
pub fn outline(tasks: &[Task], room: usize) -> String {
    let line = |task: &Task| format!("- {}: {}", label(task), one_line(&task.description, room / tasks.len()));
    tasks.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn label(task: &Task) -> String {
    match task.dependencies.as_slice() {
        [] => task.id.to_string(),
        needed => format!("{} (after {})", task.id, needed.join(", ")),
    }
}

/// Each task with its result or failure, for replanning. The texts are cut to shares of `room` characters.
pub fn for_planner(board: &Board, room: usize) -> String {
    let each = room / board.rows.len().max(1);
    let line = |row: &TaskEntry| {
        let state = match row.state {
            TaskState::Done => format!("Finished: {}", head_and_tail(&row.outcome, each / 2)),
            TaskState::Failed => format!("Failed: {}", head_and_tail(&row.outcome, each.max(MAX_RESULT_CHARS))),
            _ => "Not started.".into(),
        };
        format!("- {}: {}\n  {state}", label(&row.task), one_line(&row.task.description, each))
    };
    board.rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// The turn's answer after the user cancelled `plan`, with an outline of it.
pub fn cancelled(plan: &Plan) -> Message {
    message!(
        "The plan was cancelled, and nothing was changed. It was:\n\n%{outline}",
        outline = outline(&plan.tasks, 4 * MAX_RESULT_CHARS)
    )
}

/// The progress in a few words, such as "2 of 5 tasks done".
pub fn tally(board: &Board) -> Message {
    message!("%{number} of %{tasks} done", number = board.finished().len(), tasks = count(board.rows.len(), "task"))
}

/// What was and was not done, in Markdown.
pub fn outcome(board: &Board, replan_failure: Option<&Message>) -> Message {
    let (done, undone): (Vec<_>, Vec<_>) = board.rows.iter().partition(|row| row.state == TaskState::Done);
    let lists = [
        (message!("Done:"), done),
        (message!("Not done:"), undone),
        (message!("Not done, and taken out by replanning:"), Vec::from_iter(&board.replaced)),
    ];
    let tally = tally(board);
    let opening = if board.is_done() {
        message!("The plan is finished: %{tally}. %{title}", tally, title = board.summary.trim())
    } else {
        message!("The plan is not finished: %{tally}. %{title}", tally, title = board.summary.trim())
    };
    let mut parts = vec![opening.map(|text| text.trim_end().into())];
    for (title, rows) in lists.iter().filter(|(_, rows)| !rows.is_empty()) {
        parts.push(title.clone());
        parts.extend(rows.iter().map(|row| item(row, board)));
    }
    parts.extend(replan_failure.map(|why| why.map(|text| head_and_tail(text, MAX_RESULT_CHARS))));
    Message::join(parts, "\n\n")
}

fn item(row: &TaskEntry, board: &Board) -> Message {
    let is_undone = |id: &&TaskId| board.row(id).is_none_or(|row| row.state != TaskState::Done);
    let outcome = head_and_tail(row.outcome.trim(), MAX_RESULT_CHARS);
    let detail = match row.state {
        TaskState::Done => outcome.into(),
        TaskState::Failed => {
            message!("Failed: %{outcome}", outcome = Message::stored(&outcome))
        }
        TaskState::Skipped => {
            let missing: Vec<_> = row.task.dependencies.iter().filter(is_undone).map(TaskId::as_str).collect();
            message!("Skipped: it needs %{missing}.", missing = missing.join(", "))
        }
        _ if row.starts > 0 => message!("Cut short."),
        _ => message!("Not started."),
    };
    detail.map(|detail| {
        let lines: String = detail.lines().map(|line| format!("\n{}", format!("  {line}").trim_end())).collect();
        format!("- {}: {}\n{lines}", row.task.id, one_line(&row.task.description, TITLE_COLUMNS))
    })
}
