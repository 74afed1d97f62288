//! What Python refuses and its tree-sitter grammar lets pass, which is mostly wrong indentation.

use tree_sitter::Node;

use super::{MAX_PROBLEMS, Problem};
use crate::code::language::descend;
use crate::i18n::{Message, message};

/// The errors that Python would report in a tree that the grammar accepted.
pub fn problems(root: Node, text: &str) -> Vec<Problem> {
    let mut found = Vec::new();
    descend(root, |node, _| {
        let problem = match node.kind() {
            "module" => misaligned(node, Some(""), text),
            "block" if statements(node).is_empty() => {
                Some(Problem::at(text, node.start_byte(), message!("expected an indented block")))
            }
            "block" => misaligned(node, None, text),
            "try_statement" if !statements(node).iter().any(|part| part.kind().ends_with("_clause")) => {
                Some(Problem::at(text, node.start_byte(), message!("`try` has no `except` or `finally`")))
            }
            "if_statement" | "try_statement" | "for_statement" | "while_statement" => stray_clause(node, text),
            "assignment" | "augmented_assignment" => unfinished(node, text),
            _ => None,
        };
        found.extend(problem);
        found.len() < MAX_PROBLEMS
    });
    found
}

fn statements(block: Node) -> Vec<Node> {
    block.named_children(&mut block.walk()).filter(|child| !child.is_extra()).collect()
}

/// The first statement that starts a line with other indentation than `expected`, or than the first one has.
fn misaligned<'a>(block: Node, mut expected: Option<&'a str>, text: &'a str) -> Option<Problem> {
    let odd = statements(block).into_iter().find(|statement| {
        let line_start = statement.start_byte() - statement.start_position().column;
        let indent = text.get(line_start..statement.start_byte()).unwrap_or_default().trim_start_matches('\x0c');
        let continues = text.get(..line_start).is_some_and(|above| above.trim_end().ends_with('\\'));
        indent.trim().is_empty() && !continues && *expected.get_or_insert(indent) != indent
    })?;
    Some(Problem::at(text, odd.start_byte(), wrong_indentation()))
}

/// An `else` or the like that is not under its statement.
fn stray_clause(statement: Node, text: &str) -> Option<Problem> {
    let column = statement.start_position().column;
    let is_stray = |part: &Node| part.kind().ends_with("_clause") && part.start_position().column != column;
    statements(statement)
        .into_iter()
        .find(is_stray)
        .map(|clause| Problem::at(text, clause.start_byte(), wrong_indentation()))
}

/// The grammar takes the next line for the value of `a =`.
fn unfinished(assignment: Node, text: &str) -> Option<Problem> {
    let (left, right) = (assignment.child_by_field_name("left")?, assignment.child_by_field_name("right")?);
    let mut cursor = assignment.walk();
    let before_value = assignment.children(&mut cursor).take_while(|part| *part != right);
    let sign = before_value.filter(|part| !part.is_extra()).last().unwrap_or(left);
    let gap = text.get(sign.end_byte()..right.start_byte())?;
    (gap.contains('\n') && !gap.contains('\\')).then(|| Problem::at(text, sign.end_byte(), "missing value"))
}

fn wrong_indentation() -> Message {
    message!("the indentation does not match the lines before")
}
