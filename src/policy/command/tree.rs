//! Parsing, and the checks that the grammar has read a command as bash will.
//!
//! The grammar is made for editors, and forgives much. Where it may differ from bash, nothing is proven.

use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

/// In the parser's own progress steps. Only input that sends it into endless error recovery needs more.
const MAX_STEPS: usize = 2000;

/// Parses bash text into a tree, which may hold errors. `None` if that takes too many steps.
pub fn parse(source: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let mut steps = 0;
    let mut within_budget = |_: &ParseState| {
        steps += 1;
        if steps > MAX_STEPS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut within_budget);
    parser.parse_with_options(&mut |at, _| source.as_bytes().get(at..).unwrap_or_default(), None, Some(options))
}

/// All children of a node, with the unnamed ones such as operators.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

/// The children of a node that the grammar puts in the field `name`.
pub fn field<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

/// The part of `source` that a node covers.
pub fn text<'s>(node: Node, source: &'s str) -> &'s str {
    source.get(node.byte_range()).unwrap_or_default()
}

/// The same command with its continued lines joined, if the grammar would misread them.
pub fn with_lines_joined(source: &str) -> Option<String> {
    let splits_a_word = source.match_indices("\\\n").any(|(at, _)| !source.split_at(at).0.ends_with([' ', '\t']));
    (splits_a_word || source.contains("\n\\")).then(|| source.replace("\\\n", "").replace("\n\\", "\n:;\\"))
}

/// The command with `""` before its first word that starts like `{ls,-l}`, if it has one. The grammar can't read a
/// command that starts like `{ls,-l}`, but it can after empty quotes.
pub fn with_braces_as_words(source: &str) -> Option<String> {
    let starts_word = |at: usize| {
        let (before, after) = source.split_at(at);
        let first_word = after.split(char::is_whitespace).next().unwrap_or_default();
        first_word.contains(',') && before.chars().next_back().is_none_or(|c| " \t\n;&|(".contains(c))
    };
    let (before, after) = source.split_at(source.match_indices('{').map(|(at, _)| at).find(|at| starts_word(*at))?);
    Some(format!("{before}\"\"{after}"))
}

/// Whether `source` has characters that the grammar takes for spaces, and bash does not.
pub fn has_odd_spaces(source: &str) -> bool {
    source.contains(|c: char| (c.is_control() && !"\n\t".contains(c)) || c == '\u{feff}')
}

/// Whether the text between the children of `node` is only what bash skips too.
pub fn gaps_are_blank(node: Node, source: &str) -> bool {
    let is_one_line = matches!(node.kind(), "command" | "redirected_statement" | "file_redirect" | "test_command");
    let (mut from, end) =
        if node.kind() == "program" { (0, source.len()) } else { (node.start_byte(), node.end_byte()) };
    let is_blank = |gap: Option<&str>| {
        let is_skipped = |c| c == ' ' || c == '\t' || (c == '\n' && !is_one_line);
        gap.is_some_and(|gap| gap.replace("\\\n", "").chars().all(is_skipped))
    };
    let mut parts = children(node).into_iter();
    parts.all(|part| is_blank(source.get(std::mem::replace(&mut from, part.end_byte())..part.start_byte())))
        && is_blank(source.get(from..end))
}

/// Whether bash also reads this comment node as a comment.
pub fn is_true_comment(node: Node, source: &str) -> bool {
    source.get(..node.start_byte()).is_some_and(|before| {
        before.is_empty() || (before.ends_with([' ', '\t', '\n', ';']) && !before.trim_end().ends_with('\\'))
    })
}

/// A here-document's text, if it ends where bash ends it and expands nothing.
pub fn plain_here_document<'s>(redirect: Node, source: &'s str) -> Option<&'s str> {
    let part = |kind: &str| children(redirect).into_iter().find(|part| part.kind() == kind);
    let (start, end) = (part("heredoc_start")?, part("heredoc_end")?);
    let opening = text(start, source);
    let delimiter = opening.trim_matches(['\'', '"']);
    let (first_line, body) = source.get(start.end_byte()..end.start_byte())?.split_once('\n')?;
    let is_sound = delimiter.chars().all(|c| c.is_alphanumeric() || c == '_')
        && !first_line.ends_with('\\')
        && text(end, source) == delimiter
        && (body.is_empty() || body.ends_with('\n'))
        && source.get(end.end_byte()..)?.chars().next().is_none_or(|next| next == '\n')
        && body.lines().all(|line| line.trim() != delimiter);
    (is_sound && (opening != delimiter || !body.contains(['$', '`', '\\']))).then_some(body)
}
