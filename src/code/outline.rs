//! What a file holds at a glance: its definitions, or its headings.

use std::path::Path;

use super::definitions::{Definition, Kind, definitions};

use super::paths::is_markdown;
use crate::text::one_line;

/// A long file's definitions with their line numbers, or `None` if it has none that we can read.
pub fn outline(path: &Path, text: &str) -> Option<String> {
    let lines: Vec<_> = text.lines().collect();
    let rows: Vec<_> = match definitions(path, text) {
        Some(found) => {
            let row = |found: Definition| {
                let declaration = one_line(lines.get(found.name_row)?.trim_end_matches([' ', '{', ':']), 100);
                let indent = "  ".repeat(found.nesting);
                Some(format!("{indent}{}-{} {declaration}", found.name_row + 1, found.last_row + 1))
            };
            let (values, others): (Vec<_>, _) = found.into_iter().partition(|found| found.kind == Kind::Value);
            if others.is_empty() { values } else { others }.into_iter().filter_map(row).collect()
        }
        None if is_markdown(&path.to_string_lossy()) => {
            headings(&lines).into_iter().map(|row| format!("{} {}", row + 1, one_line(lines[row], 100))).collect()
        }
        None => return None,
    };
    (!rows.is_empty()).then(|| rows.join("\n"))
}

/// The rows of a Markdown text's headings.
pub fn headings(lines: &[&str]) -> Vec<usize> {
    let mut in_fence = false;
    let is_heading = |row: &usize| {
        let line = lines[*row];
        in_fence ^= line.starts_with("```");
        !in_fence && line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
    };
    (0..lines.len()).filter(is_heading).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outline_shows_declarations_or_headings() {
        let python = outline("a.py".as_ref(), "class A(B):\n    def go(self):\n        pass\n");
        assert_eq!(python.unwrap(), "1-3 class A(B)\n  2-3 def go(self)");
        assert_eq!(outline("a.md".as_ref(), "# 安装\n```\n# no\n```\n## Use\n").unwrap(), "1 # 安装\n5 ## Use");
        assert_eq!(outline("a.mdx".as_ref(), "# Use\n").unwrap(), "1 # Use");
        assert_eq!(outline("a.csv".as_ref(), "a,b\n"), None);
    }
}
