//! The tools that find files and code.

mod glob;
mod glob_files;
mod grep_code;
mod search_code;

use std::sync::Arc;

use super::{CallContext, Target, Tool, ToolError};
use crate::code::{CodeIndex, Walk};
use crate::i18n::{Message, message};

const MAX_PATTERN_BYTES: usize = 4096;
/// Room in a result for the lines that close it.
const CLOSING_CHARS: usize = 600;

/// `glob_files`, `grep_code` and `search_code`, in the order in which a request lists them.
pub fn tools(index: &Arc<CodeIndex>) -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(glob_files::GlobFiles),
        Arc::new(grep_code::GrepCode),
        Arc::new(search_code::SearchCode(index.clone())),
    ]
}

fn walk(cx: &CallContext) -> Walk<'_> {
    Walk { config: &cx.config, workspace: &cx.workspace, policy: &cx.policy, cancel: &cx.cancel }
}

/// How many characters the findings of one result may take.
fn room(cx: &CallContext) -> usize {
    cx.output_chars().saturating_sub(CLOSING_CHARS)
}

fn check_pattern(pattern: &str) -> Result<(), ToolError> {
    match pattern.len() {
        0 => Err(ToolError::new(message!("The pattern is empty. Say what to look for."))),
        1..=MAX_PATTERN_BYTES => Ok(()),
        _ => Err(ToolError::new(message!(
            "A pattern has at most %{limit} bytes. Use a short part of it.",
            limit = MAX_PATTERN_BYTES
        ))),
    }
}

/// Fails with the reason if a search can't start there.
fn check_start(start: &Target, cx: &CallContext) -> Result<(), ToolError> {
    let unreadable = |error| cx.unreadable(&start.path, &error);
    if start.path.is_dir() {
        return start.path.read_dir().map(drop).map_err(unreadable);
    }
    crate::workspace::open_regular(&start.path).map_err(unreadable)?;
    if cx.policy.holds_secrets(&start.path) {
        return Err(ToolError::new(message!(
            "%{shown} may hold secrets, so searches leave it out.",
            shown = start.shown
        )));
    }
    Ok(())
}

fn left_out() -> Message {
    message!("Ignored and secret files are left out; to search an ignored folder, give it as path.")
}

/// A line to add when a search of the workspace finds nothing, and the repository around it might have more.
fn wider_hint(start: &Target, cx: &CallContext) -> String {
    let workspace = &cx.workspace;
    if start.path != workspace.root() || workspace.top() == workspace.root() {
        return String::new();
    }
    let top = workspace.display(workspace.top());
    format!("\n{}", message!("Only the workspace was searched. For the whole repository, use path=%{top}", top))
}

/// The pattern, and the folder unless it is the whole workspace.
fn summary(pattern: &str, start: &Target) -> Message {
    if start.shown == "." { pattern.into() } else { message!("%{pattern} in %{shown}", pattern, shown = start.shown) }
}
