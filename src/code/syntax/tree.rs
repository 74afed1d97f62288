//! Putting tree-sitter's errors into words.

use std::collections::HashMap;

use tree_sitter::Node;

use super::{MAX_PROBLEMS, Problem};
use crate::code::language::descend;
use crate::i18n::message;
use crate::text::one_line;

/// The innermost errors: those around them are only their echo.
pub fn problems(root: Node, text: &str) -> Vec<Problem> {
    let mut found = Vec::new();
    // Where each missing token belongs. Asking a node for its siblings recurses, so its parent notes this.
    let mut gaps = HashMap::new();
    descend(root, |node, _| {
        if !node.has_error() && !node.is_error() || found.len() >= MAX_PROBLEMS {
            return false;
        }
        let mut holds_another = false;
        let mut end_of_code = None;
        for child in node.children(&mut node.walk()) {
            holds_another |= (child.has_error() && child.child_count() > 0) || child.is_missing();
            if child.is_missing() {
                // The parser notices only after any comments, but the place to fix is before them.
                gaps.extend(end_of_code.map(|end| (child.id(), end)));
            }
            if !child.is_extra() {
                end_of_code = Some(child.end_byte());
            }
        }
        if !holds_another {
            let problem = describe(node, gaps.get(&node.id()).copied(), text);
            found.push(Problem { end_line: node.end_position().row + 1, ..problem });
        }
        holds_another
    });
    found
}

fn describe(node: Node, gap: Option<usize>, text: &str) -> Problem {
    if node.is_missing() {
        let what = if node.is_named() { node.kind().replace('_', " ") } else { format!("`{}`", node.kind()) };
        return Problem::at(text, gap.unwrap_or(node.end_byte()), message!("missing %{what}", what));
    }
    if let Some(opener) = unclosed(node) {
        return Problem::at(text, opener.start_byte(), message!("`%{bracket}` is not closed", bracket = opener.kind()));
    }
    // An error can swallow the sound statements before it. The trouble starts at its first loose token.
    let is_long = node.end_position().row > node.start_position().row;
    let loose = node.children(&mut node.walk()).find(|child| is_long && child.child_count() == 0 && !child.is_extra());
    let start = loose.unwrap_or(node).start_byte();
    let rest = text.get(start..node.end_byte()).unwrap_or_default();
    Problem::at(
        text,
        start,
        message!("syntax error at `%{next}`", next = one_line(rest.lines().next().unwrap_or_default(), 40)),
    )
}

/// The last bracket among a node's own tokens that nothing in it closes.
fn unclosed(node: Node) -> Option<Node> {
    let mut open = Vec::new();
    for child in node.children(&mut node.walk()) {
        match child.kind() {
            "(" | "[" | "{" => open.push(child),
            ")" | "]" | "}" => drop(open.pop()),
            _ => {}
        }
    }
    open.pop()
}
