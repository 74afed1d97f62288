//! The outer shape of a case file: sections that each start with `=== WORDS [marks]`.

use std::fmt::Write;

const RULE: &str = "===";

/// One `===` heading of a case file, and the lines below it.
#[derive(Debug, Default, PartialEq)]
pub struct Section {
    /// From 1.
    pub line: usize,
    pub heading: String,
    /// In lower case.
    pub marks: Vec<String>,
    /// Each line with a newline.
    pub body: String,
}

/// Splits a case file into its sections. Text before the first section is a comment. Blank lines at a section's end are
/// only spacing.
pub fn split(text: &str) -> Vec<Section> {
    let lines: Vec<_> = text.lines().enumerate().collect();
    let parts = lines.chunk_by(|_, (_, next)| !next.starts_with(RULE));
    let section = |part: &[(usize, &str)]| {
        let ((at, first), body) = part.split_first()?;
        let heading = first.strip_prefix(RULE)?.trim();
        let marked = heading.strip_suffix(']').and_then(|rest| rest.rsplit_once(" ["));
        let (heading, marks) = marked.unwrap_or((heading, ""));
        let length = body.iter().rposition(|(_, line)| !line.trim().is_empty()).map_or(0, |last| last + 1);
        Some(Section {
            line: at + 1,
            heading: heading.trim().into(),
            marks: marks.split([' ', ',']).filter(|mark| !mark.is_empty()).map(str::to_lowercase).collect(),
            body: body.iter().take(length).flat_map(|(_, line)| [unescaped(line), "\n"]).collect(),
        })
    };
    parts.filter_map(section).collect()
}

fn could_be_misread(line: &str) -> bool {
    let rest = line.trim_start_matches('\\');
    rest.starts_with(RULE) || rest.trim().is_empty()
}

fn unescaped(line: &str) -> &str {
    match line.strip_prefix('\\') {
        Some(unescaped) if could_be_misread(line) => unescaped,
        _ => line,
    }
}

/// Adds a section that `split` reads back exactly.
pub fn append(text: &mut String, heading: &str, marks: &[&str], body: &str) {
    let has_marks = !marks.is_empty() || heading.ends_with(']');
    let _ =
        writeln!(text, "{RULE} {heading}{}", if has_marks { format!(" [{}]", marks.join(" ")) } else { String::new() });
    let mut lines = body.lines().peekable();
    while let Some(line) = lines.next() {
        let is_inner_blank = line.trim().is_empty() && lines.peek().is_some();
        let _ = writeln!(text, "{}{line}", if could_be_misread(line) && !is_inner_blank { "\\" } else { "" });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_body_comes_back_as_it_was_written() {
        let pieces = ["===", "=== user", "\\", "\\\\", " ", "\n", "\n", "\n", "中文", "[x]", "\t"];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..3000 {
            let body: String = (0..random.usize(..9)).filter_map(|_| random.choice(pieces)).chain(["\n"]).collect();
            let mut text = String::new();
            append(&mut text, "file pages/a [id]", &[], &body);
            assert_eq!(split(&text), [Section { line: 1, heading: "file pages/a [id]".into(), marks: vec![], body }]);
        }
    }
}
