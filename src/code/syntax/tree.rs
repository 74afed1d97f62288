//! Putting tree-sitter's errors into words.

use tree_sitter::Node;

use super::{MOST_PROBLEMS, Problem};
use crate::code::language::descend;
use crate::text::one_line;

/// The innermost errors: those around them are only their echo.
pub fn problems(root: Node, text: &str) -> Vec<Problem> {
    let mut found = Vec::new();
    descend(root, |node, _| {
        if !node.has_error() && !node.is_error() || found.len() >= MOST_PROBLEMS {
            return false;
        }
        let holds_another = node
            .children(&mut node.walk())
            .any(|child| child.has_error() && child.child_count() > 0 || child.is_missing());
        if !holds_another {
            found.push(Problem { end_line: node.end_position().row + 1, ..describe(node, text) });
        }
        holds_another
    });
    found
}

fn describe(node: Node, text: &str) -> Problem {
    if node.is_missing() {
        let what = if node.is_named() { node.kind().replace('_', " ") } else { format!("`{}`", node.kind()) };
        // The parser notices only after any comments, but the place to mend is before them.
        let code = std::iter::successors(node.prev_sibling(), Node::prev_sibling).find(|before| !before.is_extra());
        return Problem::at(text, code.unwrap_or(node).end_byte(), format!("missing {what}"));
    }
    if let Some(opener) = unclosed(node) {
        return Problem::at(text, opener.start_byte(), format!("`{}` is not closed", opener.kind()));
    }
    // An error can swallow the sound statements before it. The trouble starts at its first loose token.
    let is_long = node.end_position().row > node.start_position().row;
    let loose = node.children(&mut node.walk()).find(|child| is_long && child.child_count() == 0 && !child.is_extra());
    let start = loose.unwrap_or(node).start_byte();
    let rest = text.get(start..node.end_byte()).unwrap_or_default();
    Problem::at(text, start, format!("syntax error at `{}`", one_line(rest.lines().next().unwrap_or_default(), 40)))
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
