//! Our calls, diffs, plans and reports in the protocol's shapes.

use std::path::Path;

use agent_client_protocol_schema::v1 as acp;

use crate::i18n::for_user;
use crate::protocol::{
    Actor, Block, CallInfo, FileDiff, Hunk, LineKind, TaskProgress, TaskState, Todo, TodoStatus, ToolKind, wire_name,
};
use crate::text::{fenced, one_line};

/// A call's one-line title: the actor's tag, the tool's name and the call's summary.
pub fn title(actor: &Actor, call: &CallInfo) -> String {
    one_line(&format!("{}{} {}", actor.tag(), call.name, call.summary), 300)
}

/// The protocol's closest kind of tool. A kind with no match is `Other`.
pub fn kind(kind: ToolKind) -> acp::ToolKind {
    match kind {
        ToolKind::Read | ToolKind::Skill => acp::ToolKind::Read,
        ToolKind::Search => acp::ToolKind::Search,
        ToolKind::Edit => acp::ToolKind::Edit,
        ToolKind::Execute | ToolKind::Job | ToolKind::UserCommand => acp::ToolKind::Execute,
        ToolKind::Web => acp::ToolKind::Fetch,
        ToolKind::Todo | ToolKind::Delegate => acp::ToolKind::Think,
        _ => acp::ToolKind::Other,
    }
}

/// The call's files, with the first changed line where there is a diff.
pub fn locations(call: &CallInfo, diff: Option<&FileDiff>, workspace: &Path) -> Vec<acp::ToolCallLocation> {
    let first_change = |hunk: &Hunk| {
        let context = hunk.lines.iter().take_while(|(kind, _)| *kind == LineKind::Context).count();
        u32::try_from(hunk.new_start + context).ok()
    };
    let location = |path: &String| {
        let hunk = diff.filter(|diff| diff.path == *path).and_then(|diff| diff.hunks.first());
        acp::ToolCallLocation::new(workspace.join(path)).line(hunk.and_then(first_change))
    };
    call.paths.iter().map(location).collect()
}

/// One diff for each hunk, since events don't carry whole files.
pub fn diff(diff: &FileDiff, workspace: &Path) -> Vec<acp::ToolCallContent> {
    let is_new = diff.is_of_new_file();
    let side = |hunk: &Hunk, other: LineKind| -> String {
        hunk.lines.iter().filter(|(kind, _)| *kind != other).map(|(_, line)| format!("{line}\n")).collect()
    };
    let mut content: Vec<acp::ToolCallContent> = Vec::new();
    for hunk in &diff.hunks {
        let old = (!is_new).then(|| side(hunk, LineKind::Added));
        content.push(acp::Diff::new(workspace.join(&diff.path), side(hunk, LineKind::Removed)).old_text(old).into());
    }
    if !is_new || content.is_empty() {
        content.extend(diff.remark.as_ref().map(|remark| for_user(remark).into()));
    }
    content
}

/// A report's blocks as one Markdown text. Plain text of several lines goes in a code block, to keep its layout.
pub fn markdown(blocks: &[Block]) -> String {
    let row = |cells: &Vec<String>| {
        let cells: Vec<_> = cells.iter().map(|cell| one_line(cell, 400).replace('|', "\\|")).collect();
        format!("| {} |\n", cells.join(" | "))
    };
    let describe = |block: &Block| match block {
        Block::Text(text) if text.trim().contains('\n') => fenced("", text),
        Block::Text(text) | Block::Markdown(text) => text.clone(),
        Block::Json(json) => fenced("json", json),
        Block::Diff(diff) => fenced("diff", &for_user(diff)),
        Block::Table { header, rows } => {
            format!("{}{}|\n{}", row(header), "|---".repeat(header.len()), String::from_iter(rows.iter().map(row)))
        }
    };
    blocks.iter().map(describe).collect::<Vec<_>>().join("\n\n")
}

/// A plan's progress as the protocol's plan. The protocol has no state for a task that failed or was skipped, so its
/// text says that.
pub fn plan(tasks: &[TaskProgress]) -> acp::Plan {
    let entry = |TaskProgress { task, state }: &TaskProgress| match state {
        TaskState::Waiting => entry(&task.description, acp::PlanEntryStatus::Pending),
        TaskState::Running | TaskState::Reviewing => entry(&task.description, acp::PlanEntryStatus::InProgress),
        TaskState::Done => entry(&task.description, acp::PlanEntryStatus::Completed),
        TaskState::Failed | TaskState::Skipped => {
            entry(&format!("({}) {}", wire_name(state), task.description), acp::PlanEntryStatus::Pending)
        }
    };
    acp::Plan::new(tasks.iter().map(entry).collect())
}

/// The model's checklist as the protocol's plan.
pub fn checklist(todos: &[Todo]) -> acp::Plan {
    let status = |todo: &Todo| match todo.status {
        TodoStatus::Pending => acp::PlanEntryStatus::Pending,
        TodoStatus::Doing => acp::PlanEntryStatus::InProgress,
        TodoStatus::Done => acp::PlanEntryStatus::Completed,
    };
    acp::Plan::new(todos.iter().map(|todo| entry(&todo.text, status(todo))).collect())
}

fn entry(text: &str, status: acp::PlanEntryStatus) -> acp::PlanEntry {
    acp::PlanEntry::new(text, acp::PlanEntryPriority::Medium, status)
}
