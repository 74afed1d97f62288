//! Telling real errors in C and C++ from a grammar that stumbles over macros and templates.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::Problem;
use crate::code::language::descend;

/// A longer error means that the parser lost its way, and the brackets are known to be sound.
const MAX_ERROR_LINES: usize = 3;

/// What the grammar often can't read.
static HARD_TO_READ: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let signs = [
        // A directive, other than an include.
        r"^\s*#\s*(if|el|endif|define|undef|pragma)|\\\s*$",
        // A name of the compiler's or the library's own.
        r"\b_[_A-Z]",
        // A macro's name, anywhere but in the place of a value.
        r"\b[A-Z][A-Z0-9]+(_\w*)?\s*\(|\b[A-Z][A-Z0-9_]+\s+[\w\x22*&~]|(^|[\w)\x22]\s)\s*[A-Z][A-Z0-9_]+\s*($|[;{:,)])",
        r"\b(template|typename|decltype|operator|requires|concept|friend|asm|typeof|va_arg|offsetof|extern)\b|\.\.\.|::\*|->\*",
        // Qt, and loops that are macros.
        r"\b(signals|slots|emit)\b|(?i:for_?each)",
    ];
    Regex::new(&format!("(?-u){}", signs.join("|"))).ok()
});

/// Marks the problems that valid C or C++ could cause too. Outside functions, where declarations take endless forms,
/// only plain files and lost semicolons are judged.
pub fn mark_doubtful(problems: &mut [Problem], root: Node, text: &str) {
    if problems.is_empty() {
        return;
    }
    let lines: Vec<_> = text.lines().collect();
    let is_hard = |line: &&str| HARD_TO_READ.as_ref().is_none_or(|signs| signs.is_match(line));
    let is_plain = !lines.iter().any(is_hard);
    let mut bodies = Vec::new();
    descend(root, |node, _| {
        let is_body = node.kind() == "compound_statement";
        bodies.extend(is_body.then(|| node.start_position().row + 1..=node.end_position().row + 1));
        !is_body
    });
    for problem in problems {
        let line = lines.get(problem.line - 1).copied().unwrap_or_default();
        let lacks_semicolon =
            problem.message.english() == "missing `;`" && problem.column > line.trim_end().chars().count();
        let mut near = lines.iter().take(problem.end_line + 1).skip(problem.line.saturating_sub(2));
        problem.is_doubtful = !(is_plain || lacks_semicolon || bodies.iter().any(|body| body.contains(&problem.line)))
            || problem.end_line >= problem.line + MAX_ERROR_LINES
            || line.trim_start().starts_with('#')
            || near.any(is_hard);
    }
}
