//! The languages that have a grammar.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

/// Larger files are generated or data, and are not parsed.
pub const MAX_SOURCE_BYTES: usize = 2 << 20;
/// Recovery from errors can take quadratic time.
const PARSE_LIMIT: Duration = Duration::from_secs(5);

/// A programming language that has a tree-sitter grammar here.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Bash,
    C,
    Cpp,
    Go,
    Java,
    JavaScript,
    Python,
    Rust,
    Tsx,
    TypeScript,
}

impl Language {
    /// The language of a file, by its extension or, with none, by its `#!` line.
    pub fn of(path: &Path, text: &str) -> Option<Self> {
        let Some(extension) = path.extension() else { return Self::of_script(text) };
        Some(match extension.to_str()?.to_ascii_lowercase().as_str() {
            "sh" | "bash" if !text.starts_with("#!") => Self::Bash,
            "sh" | "bash" => return Self::of_script(text),
            "c" => Self::C,
            // A header may be either, and the grammar of C++ reads nearly all of C.
            "h" | "cc" | "cpp" | "cxx" | "c++" | "hh" | "hpp" | "hxx" => Self::Cpp,
            "go" => Self::Go,
            "java" => Self::Java,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "py" | "pyi" | "pyw" => Self::Python,
            "rs" => Self::Rust,
            "tsx" => Self::Tsx,
            "ts" | "mts" | "cts" if !text.starts_with("<?xml") => Self::TypeScript,
            _ => return None,
        })
    }

    fn of_script(text: &str) -> Option<Self> {
        let mut words = text.strip_prefix("#!")?.lines().next()?.split(['/', ' ']);
        words.find_map(|word| match word {
            "sh" | "bash" | "dash" => Some(Self::Bash),
            "node" => Some(Self::JavaScript),
            _ => word.starts_with("python").then_some(Self::Python),
        })
    }

    /// The syntax tree, or `None` if the text is too large or too slow to parse.
    pub fn parse(self, text: &str) -> Option<Tree> {
        if text.len() > MAX_SOURCE_BYTES {
            return None;
        }
        let grammar = match self {
            Self::Bash => tree_sitter_bash::LANGUAGE,
            Self::C => tree_sitter_c::LANGUAGE,
            Self::Cpp => tree_sitter_cpp::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        };
        let mut parser = Parser::new();
        parser.set_language(&grammar.into()).ok()?;
        let deadline = Instant::now() + PARSE_LIMIT;
        let mut in_time =
            |_: &ParseState| if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        let options = ParseOptions::new().progress_callback(&mut in_time);
        parser.parse_with_options(&mut |at, _| text.as_bytes().get(at..).unwrap_or_default(), None, Some(options))
    }
}

/// Visits nodes in order, each with its depth, and goes into those for which `visit` is true.
/// It does not recurse, since a file may nest without limit.
pub fn descend<'tree>(top: Node<'tree>, mut visit: impl FnMut(Node<'tree>, usize) -> bool) {
    let mut cursor = top.walk();
    let mut depth = 0;
    loop {
        if visit(cursor.node(), depth) && cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
            depth -= 1;
        }
    }
}

/// The part of `text` that `node` covers.
pub fn text_of<'a>(node: Node, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}
