//! A plan as a dependency tree, and its tasks as a checklist.

use std::collections::HashMap;
use std::time::Duration;

use super::wrap::{self, Break};
use super::{Row, Span, clock, spinner, style};
use crate::i18n::tr;
use crate::protocol::{Plan, Task, TaskId, TaskProgress, TaskState};

/// The plan's summary, and its tasks as a tree. Each task hangs under the last listed task that it depends on, and
/// names the others.
pub fn tree(plan: &Plan, width: usize) -> Vec<Row> {
    let places: HashMap<_, _> = plan.tasks.iter().enumerate().map(|(at, task)| (task.id.as_str(), at)).collect();
    let parent = |task: &Task| task.dependencies.iter().filter_map(|id| places.get(id.as_str()).copied()).max();
    let parents: Vec<_> = plan.tasks.iter().map(parent).collect();
    let children = |of: Option<usize>, trunk: &str| {
        let found = (0..parents.len()).rev().filter(|at| parents[*at] == of);
        found.enumerate().map(|(from_end, at)| (at, trunk.to_string(), from_end == 0)).collect::<Vec<_>>()
    };

    let mut rows = wrap::words(style::plain(plan.summary.trim()), width);
    let mut stack = children(None, "");
    while let Some((at, trunk, is_last)) = stack.pop() {
        let task = &plan.tasks[at];
        let (branch, below) = if is_last { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        // A long chain stops moving right, so its tasks name all that they wait for.
        let has_room = crate::text::width(&trunk) + 3 <= width / 3;
        let under = match parents[at] {
            Some(parent) if has_room => Some(&plan.tasks[parent].id),
            _ => None,
        };
        let others: Vec<_> = task.dependencies.iter().filter(|id| Some(*id) != under).map(TaskId::as_str).collect();
        let mut spans = vec![Span::styled(format!("{} ", task.id), style::KEY), style::plain(task.description.trim())];
        if !others.is_empty() {
            spans.push(style::dim(tr!(
                " (%{also}after %{others})",
                also = under.map_or("", |_| tr!("also ")),
                others = others.join(", ")
            )));
        }
        let next_trunk = format!("{trunk}{below}");
        let mut lines = wrap::hang(style::dim(format!("{trunk}{branch}")), &spans, width, Break::Words);
        for line in lines.iter_mut().skip(1) {
            line.spans[0] = style::dim(&next_trunk);
        }
        rows.extend(lines);
        stack.extend(children(Some(at), if has_room { &next_trunk } else { &trunk }));
    }
    rows
}

/// One task's row in the checklist. `doing` is the tool that the task runs now.
pub fn checklist_row(progress: &TaskProgress, doing: Option<String>, time: Option<Duration>, width: usize) -> Row {
    let (mark, state) = match progress.state {
        TaskState::Waiting => (style::dim("○ "), None),
        TaskState::Running => (spinner(time.unwrap_or_default()), doing),
        TaskState::Reviewing => (spinner(time.unwrap_or_default()), Some(tr!("in review").into())),
        TaskState::Done => (Span::styled("✓ ", style::GOOD), None),
        TaskState::Failed => (Span::styled("✗ ", style::BAD), Some(tr!("failed").into())),
        TaskState::Skipped => (style::dim("– "), Some(tr!("skipped").into())),
    };
    let state = state.map(|state| crate::text::one_line(&state, width / 3));
    let after: String = state.into_iter().chain(time.map(clock)).map(|part| format!(" · {part}")).collect();
    let spans = vec![mark, style::bold(format!("{} ", progress.task.id)), style::plain(&progress.task.description)];
    let mut row = wrap::fit(spans.into(), width.saturating_sub(crate::text::width(&after)));
    row.spans.push(style::dim(after));
    row
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::view::texts;

    #[test]
    fn a_diamond_shows_each_task_once_with_all_its_dependencies() {
        let task = |id: &str, after: &[&str]| Task {
            id: id.into(),
            description: "work".into(),
            dependencies: after.iter().map(|id| (*id).into()).collect(),
        };
        let tasks = vec![task("a", &[]), task("b", &["a"]), task("c", &["a"]), task("d", &["b", "c"]), task("e", &[])];
        let expected =
            ["Go", "├─ a work", "│  ├─ b work", "│  └─ c work", "│     └─ d work (also after b)", "└─ e work"];
        assert_eq!(texts(&tree(&Plan { summary: "Go".into(), tasks }, 60)), expected);
    }
}
