//! The functions, types and constants of a source file.

use std::path::Path;

use tree_sitter::Node;

use super::language::{Language, MAX_SOURCE_BYTES, descend, text_of};
use super::patterns::{self, Dialect};
use super::vue;
use crate::text::one_line;

/// A function this long is often a module in disguise, so the functions in it count too.
const LONG_FUNCTION_LINES: usize = 120;
/// How deep in the tree a variable of the whole file can be.
const TOP_LEVEL_DEPTH: usize = 3;
pub const MAX_NESTING_DEPTH: usize = 8;
pub const MAX_NAME_BYTES: usize = 120;

/// What a definition defines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Function,
    Type,
    Value,
    /// Only holds others, as an `impl` or a namespace does.
    Scope,
}

/// A function, type, value or scope in a source file. Rows count from 0.
#[derive(Debug)]
pub struct Definition {
    pub kind: Kind,
    pub name: String,
    /// The type that it belongs to, or nothing.
    pub owner: String,
    /// Where its comments and attributes start.
    pub first_row: usize,
    pub name_row: usize,
    pub last_row: usize,
    /// How many definitions are around it.
    pub nesting: usize,
    pub is_test: bool,
}

impl Definition {
    /// Its name, as `Owner.name` if it has an owner.
    pub fn symbol(&self) -> String {
        if self.owner.is_empty() { self.name.clone() } else { format!("{}.{}", self.owner, self.name) }
    }
}

/// The definitions in file order, each before those inside it. `None` if the file is in no language that we can read.
pub fn definitions(path: &Path, text: &str) -> Option<Vec<Definition>> {
    if let Some(language) = Language::of(path, text) {
        return Some(by_grammar(language, text));
    }
    if text.len() > MAX_SOURCE_BYTES {
        return None;
    }
    if vue::is_vue(path) {
        return vue::script(text).map(|script| by_grammar(script.language, &script.code));
    }
    Dialect::of(path, text).map(|dialect| patterns::definitions(dialect, text))
}

fn by_grammar(language: Language, text: &str) -> Vec<Definition> {
    let lines: Vec<_> = text.lines().collect();
    let mut finder = Finder { language, leads: vec![false; lines.len()], lines, found: Vec::new(), open: Vec::new() };
    finder.read(text, 0, true);
    finder.found
}

struct Finder<'a> {
    language: Language,
    lines: Vec<&'a str>,
    /// The rows that belong to whatever follows them.
    leads: Vec<bool>,
    found: Vec<Definition>,
    /// The definitions around the current node: where each is in `found`, and where it ends.
    open: Vec<(usize, (usize, usize))>,
}

impl Finder<'_> {
    /// `text` starts at `top_row` of the file.
    fn read(&mut self, text: &str, top_row: usize, is_whole_file: bool) {
        let Some(tree) = self.language.parse(text) else { return };
        descend(tree.root_node(), |node, depth| {
            if !node.is_named() {
                return false;
            }
            let start = node.start_position();
            let last_row = top_row + last_row_of(node);
            let row = top_row + start.row;
            while self.open.pop_if(|(_, end)| *end <= (row, start.column)).is_some() {}
            match node.kind() {
                "comment" | "line_comment" | "block_comment" | "attribute_item" | "decorator" => {
                    if self.lines.get(row).is_some_and(|line| line.len() - line.trim_start().len() == start.column) {
                        self.leads.get_mut(row..=last_row).unwrap_or_default().fill(true);
                    }
                    false
                }
                // Rust keeps whole items inside macros, as in `cfg_net! { ... }`.
                "token_tree" => {
                    let inside = text_of(node, text).strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
                    if is_whole_file && let Some(inside) = inside {
                        self.read(inside, row, false);
                    }
                    false
                }
                _ => match classify(node, depth <= TOP_LEVEL_DEPTH && self.open.is_empty()) {
                    Some((kind, name)) if self.open.len() < MAX_NESTING_DEPTH => {
                        self.add(kind, node, name, text, top_row);
                        kind != Kind::Function || last_row - row > LONG_FUNCTION_LINES
                    }
                    _ => true,
                },
            }
        });
    }

    fn add(&mut self, kind: Kind, node: Node, name: Node, text: &str, top_row: usize) {
        let row = top_row + node.start_position().row;
        let is_lead = |row: &usize| {
            self.leads.get(*row) == Some(&true) || self.lines.get(*row).is_some_and(|it| it.starts_with("template"))
        };
        let first_row = (0..row).rev().take_while(is_lead).last().unwrap_or(row);
        let around = self.open.last().map(|(at, _)| &self.found[*at]);
        let marks_test = |line: &&str| ["#[test]", "#[cfg(test)]", "@Test"].contains(&line.trim());
        let is_test = around.is_some_and(|around| around.is_test)
            || self.lines.get(first_row..=row).unwrap_or_default().iter().any(marks_test);
        let written = one_line(text_of(name, text).trim_matches(['"', '\'']), MAX_NAME_BYTES);
        let (qualifier, short) = written.rsplit_once("::").or(written.rsplit_once('.')).unwrap_or(("", &written));
        let owner = match (receiver(node), around) {
            (Some(receiver), _) => text_of(receiver, text),
            _ if !qualifier.is_empty() && kind == Kind::Function => qualifier.trim_end_matches(".prototype"),
            (None, Some(around)) => &around.name,
            (None, None) => "",
        };
        let definition = Definition {
            kind,
            name: short.into(),
            owner: owner.into(),
            first_row,
            name_row: top_row + name.start_position().row,
            last_row: top_row + last_row_of(node),
            nesting: self.open.len(),
            is_test,
        };
        self.open.push((self.found.len(), (top_row + node.end_position().row, node.end_position().column)));
        self.found.push(definition);
    }
}

/// Some nodes take in the newline that ends them.
fn last_row_of(node: Node) -> usize {
    let end = node.end_position();
    if end.column == 0 { end.row.saturating_sub(1).max(node.start_position().row) } else { end.row }
}

/// What a node defines, and the node of its name. The grammars agree on most words, so one table serves all.
fn classify(node: Node, is_top_level: bool) -> Option<(Kind, Node)> {
    let field = |name: &str| node.child_by_field_name(name);
    let kind = match node.kind() {
        "function_item"
        | "function_signature_item"
        | "macro_definition"
        | "function_definition"
        | "function_declaration"
        | "generator_function_declaration"
        | "function_signature"
        | "method_declaration"
        | "method_definition"
        | "constructor_declaration"
        | "preproc_function_def" => Kind::Function,
        "struct_item"
        | "enum_item"
        | "union_item"
        | "trait_item"
        | "type_item"
        | "class_definition"
        | "class_declaration"
        | "abstract_class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "annotation_type_declaration"
        | "type_alias_declaration"
        | "type_spec"
        | "type_alias" => Kind::Type,
        "type_definition" => return Some((Kind::Type, declared_name(node))),
        "struct_specifier" | "class_specifier" | "enum_specifier" | "union_specifier" => {
            field("body").and(Some(Kind::Type))?
        }
        "mod_item" | "namespace_definition" | "internal_module" => field("body").and(Some(Kind::Scope))?,
        "impl_item" => {
            return field("type").map(|name| (Kind::Scope, name.child_by_field_name("type").unwrap_or(name)));
        }
        "const_item" | "static_item" | "const_spec" => Kind::Value,
        "preproc_def" => field("value").and(Some(Kind::Value))?,
        "variable_declarator"
        | "assignment"
        | "assignment_expression"
        | "var_spec"
        | "pair"
        | "field_definition"
        | "public_field_definition" => {
            let name =
                field("name").or_else(|| field("left")).or_else(|| field("key")).or_else(|| field("property"))?;
            let value = field("value").or_else(|| field("right")).map(|value| value.kind());
            return match value {
                Some("arrow_function" | "function_expression" | "generator_function") => Some((Kind::Function, name)),
                Some("class") => Some((Kind::Type, name)),
                _ => (is_top_level && name.kind() == "identifier").then_some((Kind::Value, name)),
            };
        }
        _ => return None,
    };
    Some((kind, field("name").or_else(|| field("declarator").map(declared_name))?))
}

/// C buries a name under pointers and parameter lists.
fn declared_name(declarator: Node) -> Node {
    let inner = |node: &Node<'_>| matches!(node.kind(), "reference_declarator" | "parenthesized_declarator");
    let steps = std::iter::successors(Some(declarator), |node| {
        node.child_by_field_name("declarator").or_else(|| if inner(node) { node.named_child(0) } else { None })
    });
    steps.last().unwrap_or(declarator)
}

/// The type that a Go method belongs to.
fn receiver(method: Node) -> Option<Node> {
    let mut found = None;
    descend(method.child_by_field_name("receiver")?, |node, _| {
        found = found.or((node.kind() == "type_identifier").then_some(node));
        true
    });
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `expected` lists each symbol with its first and last line.
    #[track_caller]
    fn check(name: &str, text: &str, expected: &str) {
        let found = definitions(name.as_ref(), text).unwrap();
        let shown = found.iter().map(|it| format!("{} {}-{}", it.symbol(), it.first_row + 1, it.last_row + 1));
        assert_eq!(shown.collect::<Vec<_>>().join(", "), expected);
    }

    #[test]
    fn every_language_gives_its_definitions_with_their_comments() {
        check("a.rs", "/// A.\n#[derive(Debug)]\nstruct A;\nimpl<T> B<T> {\n  fn go() {}\n}", "A 1-3, B 4-6, B.go 5-5");
        check("a.rs", "cfg_net! {\n    /// Dials.\n    pub fn dial() {}\n}\n", "dial 2-3");
        check("a.py", "N = 1 # n\nclass A:\n  # b\n  @cached\n  def b(s):\n    x = 1\n", "N 1-1, A 2-6, A.b 3-6");
        check("a.go", "package a\n// A.\ntype A struct{}\n\nfunc (a *A) Go() {}\n", "A 2-3, A.Go 5-5");
        check("A.JAVA", "class A {\n  /** B. */\n  @Override\n  void b() {}\n}", "A 1-5, A.b 2-4");
        check("a.js", "// f\nexport const f = () => 1;\nA.prototype.g = function () {};", "f 1-2, A.g 3-3");
        check("a.ts", "interface A {}\nexport class B {\n  c(): void {}\n}", "A 1-1, B 2-4, B.c 3-3");
        check("a.c", "#define N 1\ntypedef struct { int a; } A;\n/* f */\nchar *f(void) {}", "N 1-1, A 2-2, f 3-4");
        check("a.cpp", "// f\ntemplate <class T>\nT &A::f() {}\n", "A.f 1-3");
        check("a.vue", "<p>名</p>\n<script setup lang=\"ts\">\n// f\nfunction f(a: A) {}\n</script>\n", "f 3-4");
        check("a.vue", "<script>\nexport default {\n  methods: {\n    pay() {}\n  }\n}\n</script>", "pay 4-4");
        check("deploy", "#!/usr/bin/env bash\n\n# up\nup() {\n  :\n}\n", "up 3-6");
    }

    #[test]
    fn deep_nesting_does_not_overflow_the_stack() {
        let text = format!("{}{}", "mod a {".repeat(20_000), "}".repeat(20_000));
        assert_eq!(by_grammar(Language::Rust, &text).len(), MAX_NESTING_DEPTH);
    }
}
