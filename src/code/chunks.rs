//! Cutting a file into the pieces that a search can find. Each line belongs to one piece.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::definitions::{Definition, Kind, definitions};

use super::outline::headings;
use super::paths::{Role, is_markdown};
use super::vue;
use crate::text::one_line;

const MAX_PARAGRAPH_LINES: usize = 40;
/// How many lines after a declaration can still be its documentation.
const DOCSTRING_LINES: usize = 12;

/// What kind of code or text a chunk holds, which affects its rank.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub enum Shape {
    Function,
    /// A type with methods.
    Class,
    /// Any other type.
    Type,
    Value,
    Paragraph,
    /// A test that lives among source.
    Test,
}

/// Where a chunk is in its file. Lines count from 1.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Place {
    pub line: usize,
    /// The line of the declaration, after its comments.
    pub name_line: usize,
    pub end_line: usize,
    pub symbol: String,
}

/// One piece of a file that a search can find: a definition or a paragraph.
pub struct Chunk<'a> {
    pub place: Place,
    pub shape: Shape,
    pub name: String,
    pub owner: String,
    /// Its comments, declaration and docstring: the lines that say what it is for.
    pub summary: Vec<&'a str>,
    /// Its other lines, without those of the definitions inside it.
    pub body: Vec<&'a str>,
}

/// Cuts a file into its definitions, followed by the paragraphs outside them.
pub fn chunks<'a>(path: &str, text: &'a str) -> Vec<Chunk<'a>> {
    let lines: Vec<_> = text.lines().collect();
    let mut found = definitions(path.as_ref(), text).unwrap_or_default();
    found.retain(|definition| definition.kind != Kind::Scope);
    if vue::is_vue(path.as_ref())
        && let Some(component) = vue::component(path, text)
    {
        found.insert(0, component);
    }
    let mut owners = vec![None; lines.len()];
    for (at, definition) in found.iter().enumerate() {
        let rows = owners.iter_mut().take(definition.last_row + 1).skip(definition.first_row);
        for owner in rows {
            *owner = Some(at);
        }
    }
    let classes: HashSet<_> = found.iter().filter(|it| it.kind == Kind::Function).map(|it| &it.owner).collect();
    let mut chunks: Vec<_> = found.iter().map(|it| Chunk::of_definition(it, classes.contains(&it.name))).collect();
    let summary_ends: Vec<_> = found.iter().map(|definition| summary_end(definition, &lines)).collect();
    for (row, at) in owners.iter().enumerate().filter_map(|(row, owner)| Some((row, (*owner)?))) {
        let chunk = &mut chunks[at];
        if row <= summary_ends[at] { &mut chunk.summary } else { &mut chunk.body }.push(lines[row]);
    }
    chunks.extend(paragraphs(path, &lines, &owners));
    chunks
}

impl Chunk<'_> {
    fn of_definition(definition: &Definition, has_methods: bool) -> Self {
        let Definition { first_row, name_row, last_row, .. } = definition;
        let shape = match definition.kind {
            _ if definition.is_test => Shape::Test,
            Kind::Value => Shape::Value,
            Kind::Type if has_methods => Shape::Class,
            Kind::Type | Kind::Scope => Shape::Type,
            Kind::Function => Shape::Function,
        };
        let symbol = definition.symbol();
        let place = Place { line: first_row + 1, name_line: name_row + 1, end_line: last_row + 1, symbol };
        let name = definition.name.clone();
        let owner = definition.owner.clone();
        Self { place, shape, name, owner, summary: Vec::new(), body: Vec::new() }
    }
}

/// The row of the declaration or, in Python, the last of the docstring's first paragraph.
fn summary_end(definition: &Definition, lines: &[&str]) -> usize {
    let after = || (definition.name_row + 1..lines.len().min(definition.last_row + 1)).take(DOCSTRING_LINES);
    let opens = |row: &usize| lines[*row].trim_start().starts_with("\"\"\"") && lines[row - 1].ends_with(':');
    let Some(start) = after().find(opens) else { return definition.name_row };
    let closes = |row: &usize| {
        lines[*row].trim().is_empty() || lines[*row].matches("\"\"\"").count() > usize::from(*row == start)
    };
    after().filter(|row| *row >= start).find(closes).unwrap_or(start)
}

/// The lines that no definition owns. A Markdown heading joins the paragraph after it and names those under it.
fn paragraphs<'a>(path: &str, lines: &[&'a str], owners: &[Option<usize>]) -> Vec<Chunk<'a>> {
    let headings = if is_markdown(path) { headings(lines) } else { Vec::new() };
    let blanks_part = Role::of(path) != Role::Data;
    let mut chunks = Vec::<Chunk>::new();
    let mut is_open = false;
    let mut heading = String::new();
    for (row, line) in lines.iter().enumerate() {
        let is_heading = headings.binary_search(&row).is_ok();
        if is_heading {
            heading = one_line(line.trim_start_matches('#'), 80);
        }
        if owners[row].is_some() || line.trim().is_empty() {
            is_open &= owners[row].is_none() && (!blanks_part || chunks.last().is_some_and(|it| it.body.is_empty()));
            continue;
        }
        if is_heading || !is_open || chunks.last().is_some_and(|chunk| chunk.body.len() >= MAX_PARAGRAPH_LINES) {
            let place = Place { line: row + 1, name_line: row + 1, end_line: row + 1, symbol: heading.clone() };
            let name = String::new();
            let owner = heading.clone();
            chunks.push(Chunk { place, shape: Shape::Paragraph, name, owner, summary: Vec::new(), body: Vec::new() });
        }
        is_open = true;
        if let Some(chunk) = chunks.last_mut() {
            chunk.place.end_line = row + 1;
            if is_heading { &mut chunk.summary } else { &mut chunk.body }.push(line);
        }
    }
    chunks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_is_cut_by_paragraph_under_its_heading() {
        let found = chunks("a.md", "# 安装\n\none\ntwo\n\nthree\n## Use\nfour\n");
        let places: Vec<_> = found.iter().map(|it| (it.place.line, it.place.end_line, &*it.place.symbol)).collect();
        assert_eq!(places, [(1, 4, "安装"), (6, 6, "安装"), (7, 8, "Use")]);
    }

    #[test]
    fn a_vue_component_is_named_after_its_file() {
        let text = "<template><p/></template>\n<script>\nexport default {\n  pick() {}\n}\n</script>\n";
        for path in ["date-picker.vue", "DatePicker/index.vue"] {
            let found = chunks(path, text);
            let places: Vec<_> = found.iter().map(|it| (it.place.line, it.place.end_line, &*it.place.symbol)).collect();
            assert_eq!(places[..2], [(3, 5, "DatePicker"), (4, 4, "pick")]);
        }
    }

    #[test]
    fn every_line_of_any_text_is_in_exactly_one_chunk() {
        let parts =
            ["class A:", "  def f(x):", "    \"\"\"Doc", "\"\"\"", "", "# 注释", "fn g() {", "}", "m! {", "x = ("];
        let mut random = fastrand::Rng::with_seed(7);
        for path in ["a.py", "a.rs", "a.md", "a.cpp", "a.kt", "a.rb"].repeat(50) {
            let mut lines: Vec<_> = (0..30).map(|_| parts[random.usize(..parts.len())]).collect();
            let text = lines.join("\n");
            let mut kept: Vec<_> =
                chunks(path, &text).into_iter().flat_map(|it| [it.summary, it.body].concat()).collect();
            for lines in [&mut lines, &mut kept] {
                lines.retain(|line| !line.is_empty());
                lines.sort_unstable();
            }
            assert_eq!(kept, lines, "{path}:\n{text}");
        }
    }
}
