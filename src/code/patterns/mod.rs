//! Definitions in the languages that have no grammar here, since each would add megabytes to the binary.
//!
//! Comments and strings are taken out first. A pattern then finds the line that starts a definition, and brackets
//! and indentation say where it ends.

mod dialects;
#[cfg(test)]
mod tests;

pub use dialects::Dialect;
use dialects::Patterns;

use super::definitions::{Definition, Kind, MAX_NAME_BYTES, MAX_NESTING_DEPTH};
use crate::text::{head, one_line};

/// Starts a line that began inside a string, and so has no indentation of its own.
const IN_STRING: char = '\u{1}';
/// A declaration names itself within this much of its line.
const MAX_DECLARATION_CHARS: usize = 500;
/// Words that a pattern can take for a name.
const KEYWORDS: &[&str] =
    &["extends", "implements", "operator", "readonly", "public", "private", "protected", "internal", "static"];
/// Ruby writes these as far left as the `def` or `class` that they belong to.
const RUBY_CLAUSES: &[&str] = &["rescue", "else", "ensure", "private", "protected", "public"];
const TEST_MARKS: &[&str] = &["@Test", "[Fact]", "[Theory]", "[Test]", "[TestMethod]", "#[Test]"];

/// One line, without its comments and with empty strings.
struct Line<'a> {
    /// Trimmed.
    code: &'a str,
    indent: usize,
    /// How many brackets are open at its start, and at its end.
    depth: usize,
    end_depth: usize,
    /// It is a comment or an annotation, which belongs to whatever follows.
    is_lead: bool,
}

/// The definitions in file order, each before those inside it.
pub fn definitions(dialect: Dialect, text: &str) -> Vec<Definition> {
    let Some(patterns) = dialect.patterns() else { return Vec::new() };
    let text = text.trim_start_matches('\u{feff}');
    let code = code_only(patterns, text);
    let lines = lines_of(patterns, text, &code);
    let mut found = Vec::<Definition>::new();
    let mut open = Vec::<usize>::new();
    let mut taken_to = 0;
    for (row, line) in lines.iter().enumerate() {
        while open.pop_if(|at| found[*at].last_row < row).is_some() {}
        let around = open.last().map(|at| &found[*at]);
        let is_in_body = around.is_some_and(|around| matches!(around.kind, Kind::Function | Kind::Value));
        if line.code.is_empty() || is_in_body || open.len() >= MAX_NESTING_DEPTH {
            continue;
        }
        let Some((kind, name, owner)) = declared(patterns, line.code) else { continue };
        if !may_stand_here(dialect, kind, &lines, row, around) {
            continue;
        }
        let within = &lines[..around.map_or(lines.len(), |around| around.last_row + 1)];
        let first_row = (taken_to..row).rev().take_while(|row| lines[*row].is_lead).last().unwrap_or(row);
        let marks_test = |line: &Line| TEST_MARKS.iter().any(|mark| line.code.split(' ').any(|word| word == *mark));
        let definition = Definition {
            kind,
            name,
            owner: owner.or(around.map(|around| around.name.clone())).unwrap_or_default(),
            first_row,
            name_row: row,
            last_row: if dialect == Dialect::Ruby { end_by_indent(within, row) } else { end_by_brackets(within, row) },
            nesting: open.len(),
            is_test: around.is_some_and(|around| around.is_test) || lines[first_row..=row].iter().any(marks_test),
        };
        taken_to = row + 1;
        open.push(found.len());
        found.push(definition);
    }
    promote_modules(&mut found);
    found
}

/// `text` with the same lines, but with no comments and nothing in its strings.
fn code_only(patterns: &Patterns, text: &str) -> String {
    let mut code = String::with_capacity(text.len());
    let mut done = 0;
    while let Some(found) = patterns.not_code.captures_at(text, done).filter(|it| !it.get_match().is_empty()) {
        let (start, mut end) = (found.get_match().start(), found.get_match().end());
        code.push_str(text.get(done..start).unwrap_or_default());
        let is_comment = found.name("comment").is_some();
        if !is_comment {
            code.push_str("\"\"");
        }
        let mut hidden = &found[0];
        if let Some(label) = found.name("label") {
            // The rest of a heredoc's first line is code, and so is what follows its closing label.
            let rest = text.get(end..).unwrap_or_default();
            let (first_line, body) = rest.split_at(rest.find('\n').unwrap_or(rest.len()));
            code.push_str(first_line);
            hidden = heredoc(body, label.as_str());
            end += first_line.len() + hidden.len();
        }
        for _ in hidden.matches('\n') {
            code.push('\n');
            code.extend((!is_comment).then_some(IN_STRING));
        }
        done = end;
    }
    code + text.get(done..).unwrap_or_default()
}

/// The start of `body`, up to the end of the label that closes it.
fn heredoc<'a>(body: &'a str, label: &str) -> &'a str {
    let mut length = 0;
    for line in body.split_inclusive('\n') {
        let after = line.trim_start().strip_prefix(label);
        if let Some(after) = after.filter(|after| !after.starts_with(|c: char| c.is_alphanumeric() || c == '_')) {
            return body.split_at(length + line.len() - after.len()).0;
        }
        length += line.len();
    }
    body
}

fn lines_of<'a>(patterns: &Patterns, text: &str, code: &'a str) -> Vec<Line<'a>> {
    let mut lines = Vec::<Line>::new();
    let mut depth = 0_usize;
    // The depth at which an annotation began, while its arguments go on.
    let mut annotation_depth = None;
    for (written, code) in text.lines().zip(code.split('\n')) {
        let trimmed = code.trim();
        let start_depth = depth;
        for byte in trimmed.bytes() {
            match byte {
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        if patterns.annotation.is_some_and(|sign| trimmed.starts_with(sign)) && declared(patterns, trimmed).is_none() {
            annotation_depth = annotation_depth.or(Some(start_depth));
        }
        let is_comment = trimmed.is_empty() && !written.trim().is_empty() && !written.starts_with("<?");
        lines.push(Line {
            code: trimmed,
            indent: if code.starts_with(IN_STRING) { usize::MAX } else { code.len() - code.trim_start().len() },
            depth: start_depth,
            end_depth: depth,
            is_lead: is_comment || annotation_depth.is_some(),
        });
        annotation_depth = annotation_depth.filter(|began| depth > *began);
    }
    lines
}

/// The kind and the name of what a line declares, and its owner if the line names one.
fn declared(patterns: &Patterns, code: &str) -> Option<(Kind, String, Option<String>)> {
    let code = head(code, MAX_DECLARATION_CHARS);
    let (kind, pattern) = patterns.declarations.iter().find(|(_, pattern)| pattern.is_match(code))?;
    let found = pattern.captures(code)?;
    let [name, owner] = ["name", "owner"]
        .map(|group| found.name(group).map(|word| one_line(word.as_str().trim_matches('`'), MAX_NAME_BYTES)));
    Some((*kind, name.filter(|name| !KEYWORDS.contains(&name.as_str()))?, owner))
}

/// Tells a declaration from a call or a local variable that reads the same.
fn may_stand_here(dialect: Dialect, kind: Kind, lines: &[Line], row: usize, around: Option<&Definition>) -> bool {
    let line = &lines[row];
    match (dialect, kind) {
        (Dialect::Kotlin, Kind::Value) => line.depth == 0 || line.code.split(' ').any(|word| word == "const"),
        (Dialect::CSharp, Kind::Function | Kind::Value) => {
            let is_member = around.is_some_and(|around| line.depth == lines[around.name_row].depth + 1);
            let before = lines[..row].iter().rfind(|line| !line.is_lead && !line.code.is_empty());
            is_member && before.is_some_and(|before| before.code.ends_with(['{', '}', ';']))
        }
        _ => true,
    }
}

/// The last row of what starts at `row`: where its brackets are closed, and the next line does not continue it.
fn end_by_brackets(lines: &[Line], row: usize) -> usize {
    let first = &lines[row];
    let mut last = row;
    for (at, next) in lines.iter().enumerate().skip(row + 1).filter(|(_, line)| !line.code.is_empty()) {
        let continues = next.indent > first.indent || next.code.starts_with('{');
        if lines[last].end_depth <= first.depth && (lines[last].code.ends_with([';', '}']) || !continues) {
            break;
        }
        last = at;
    }
    last
}

/// The last row of what starts at `row`: the `end` or bracket that is as far left, or else the last line to its right.
fn end_by_indent(lines: &[Line], row: usize) -> usize {
    let indent = lines[row].indent;
    let mut last = row;
    for (at, next) in lines.iter().enumerate().skip(row + 1).filter(|(_, line)| !line.code.is_empty()) {
        let word = next.code.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
        // Some write a heredoc's first line at the left edge.
        if next.indent > indent || next.code.starts_with('"') {
            last = at;
        } else if next.indent == indent && (word == "end" || next.code.starts_with([']', '}'])) {
            return at;
        } else if next.indent == indent && next.code.starts_with(')') {
            last = at;
        } else if !RUBY_CLAUSES.contains(&word) {
            break;
        }
    }
    last
}

/// A Ruby module that only holds other types is a namespace, and many files reopen it. Any other is a type.
fn promote_modules(found: &mut [Definition]) {
    for at in 0..found.len() {
        if found[at].kind != Kind::Scope {
            continue;
        }
        let nesting = found[at].nesting;
        let inside = found[at + 1..].iter().take_while(|it| it.nesting > nesting);
        let members: Vec<_> = inside.filter(|it| it.nesting == nesting + 1).map(|it| it.kind).collect();
        if members.contains(&Kind::Function) || members.iter().all(|kind| *kind == Kind::Value) {
            found[at].kind = Kind::Type;
        }
    }
}
