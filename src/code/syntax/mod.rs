//! The syntax errors that an edit brought in.

mod bash;
mod brackets;
mod data;
mod gaps;
mod macros;
mod python;
mod tree;
mod xml;
mod yaml;

use std::path::Path;

use super::language::{Language, MAX_SOURCE_BYTES};
use super::vue;
use crate::i18n::Message;
use crate::protocol::LineKind;

/// How many lines from an edit its error may show, in a file that had errors already.
const REACH: usize = 2;
const MAX_PROBLEMS: usize = 200;

/// One syntax error. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub line: usize,
    pub column: usize,
    pub message: Message,
    /// The last line that the parser could make no sense of.
    end_line: usize,
    /// The grammar fails like this on valid code too.
    is_doubtful: bool,
}

impl Problem {
    fn at(text: &str, byte: usize, message: impl Into<Message>) -> Self {
        let before = text.split_at(text.floor_char_boundary(byte)).0;
        let line = memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1;
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        Self { line, column, message: message.into(), end_line: line, is_doubtful: false }
    }
}

/// The problems of `after` that `before` did not have, in order. `before` is `None` for a new file.
pub fn brought_in(path: &Path, before: Option<&str>, after: &str) -> Vec<Problem> {
    let [before, after] = [before.unwrap_or_default(), after].map(|text| text.trim_start_matches('\u{feff}'));
    if before.len().max(after.len()) > MAX_SOURCE_BYTES {
        return Vec::new();
    }
    let check = |text: &str| match Language::of(path, after) {
        Some(language) => source_problems(language, text),
        None if vue::is_vue(path) => {
            vue::script(text).map(|script| source_problems(script.language, &script.code)).unwrap_or_default()
        }
        None => data::problem(path, text, before).into_iter().collect(),
    };
    let mut problems = check(after);
    if !problems.is_empty() && !before.trim().is_empty() {
        problems = without_old(problems, &check(before), before, after);
    }
    // After one thing that it can't read, a parser's further complaints mean little.
    if problems.iter().any(|problem| problem.is_doubtful) {
        problems.clear();
    }
    problems
}

fn source_problems(language: Language, text: &str) -> Vec<Problem> {
    let is_c = matches!(language, Language::C | Language::Cpp);
    if let Some(problem) = is_c.then(|| brackets::problem(text)).flatten() {
        return vec![problem];
    }
    let Some(mut parsed) = language.parse(text) else { return Vec::new() };
    let mut problems = tree::problems(parsed.root_node(), text);
    if !problems.is_empty()
        && let Some(again) = gaps::bridged(language, text).and_then(|bridged| language.parse(&bridged))
    {
        let left = tree::problems(again.root_node(), text);
        if left.len() < problems.len() {
            (parsed, problems) = (again, left);
        }
    }
    match language {
        Language::C | Language::Cpp => macros::mark_doubtful(&mut problems, parsed.root_node(), text),
        Language::Python if problems.is_empty() => problems = python::problems(parsed.root_node(), text),
        Language::Bash => problems = bash::confirmed(problems, parsed.root_node(), text),
        // Flow puts types in `.js` files.
        Language::JavaScript if text.contains("@flow") => problems.clear(),
        _ => {}
    }
    problems.sort_by_key(|problem| problem.line);
    problems.dedup_by_key(|problem| problem.line);
    problems
}

/// Where errors were already, a parser recovers differently after any edit, and one that stops at the first
/// error shows the next when that is fixed. So a new problem has to be near a change, and not an old one moved.
fn without_old(problems: Vec<Problem>, old: &[Problem], before: &str, after: &str) -> Vec<Problem> {
    if old.is_empty() {
        return problems;
    }
    let changes = Changes::between(before, after);
    let mut old: Vec<_> = old.iter().map(|problem| (changes.new_lines_of(problem.line), problem)).collect();
    let is_new = |problem: &Problem| {
        let same = old.iter().position(|((first, last), old)| {
            let is_alike = old.message == problem.message || (first == last && old.is_doubtful == problem.is_doubtful);
            is_alike && (*first..=*last).contains(&problem.line)
        });
        same.map(|at| old.swap_remove(at)).is_none() && changes.are_near(problem)
    };
    problems.into_iter().filter(is_new).collect()
}

/// Each run of changed lines, as the lines that it took up before and takes up now.
struct Changes(Vec<(std::ops::Range<usize>, std::ops::Range<usize>)>);

impl Changes {
    fn between(before: &str, after: &str) -> Self {
        let mut runs = Vec::new();
        for hunk in crate::text::diff("", before, after).hunks {
            let (mut old, mut new) = (hunk.old_start, hunk.new_start);
            for run in hunk.lines.chunk_by(|a, b| (a.0 == LineKind::Context) == (b.0 == LineKind::Context)) {
                let without = |kind: LineKind| run.iter().filter(|line| line.0 != kind).count();
                let (old_end, new_end) = (old + without(LineKind::Added), new + without(LineKind::Removed));
                runs.extend((run[0].0 != LineKind::Context).then_some((old..old_end, new..new_end)));
                (old, new) = (old_end, new_end);
            }
        }
        Self(runs)
    }

    /// The first and last line that an old line may have become.
    fn new_lines_of(&self, line: usize) -> (usize, usize) {
        match self.0.iter().rfind(|(old, _)| old.start <= line) {
            None => (line, line),
            Some((old, new)) if old.contains(&line) => (new.start, new.end.saturating_sub(1)),
            Some((old, new)) => (line - old.end + new.end, line - old.end + new.end),
        }
    }

    fn are_near(&self, problem: &Problem) -> bool {
        self.0.iter().any(|(_, new)| new.start <= problem.end_line + REACH && problem.line < new.end + REACH)
    }
}

#[cfg(test)]
mod tests;
