//! Telling the line numbers of `read_file`, pasted into new text, from a real table of numbers.

use std::collections::HashSet;
use std::path::Path;

/// Files that are tables by their name.
const TABLES: &[&str] = &["tsv", "tab", "csv", "dat"];
/// A new file of these kinds may be a table.
const FREE_TEXT: &[&str] = &["", "txt", "log", "out", "data", "list"];

/// The number and the text of a line as `read_file` and other agents' readers show it.
pub fn split_number(line: &str) -> Option<(usize, &str)> {
    let (number, text) = line.split_once(['\t', '→'])?;
    Some((number.trim_start_matches(' ').parse().ok()?, text))
}

/// The first line of `after` that has been given a pasted number. `recently_read` gives the texts of other files.
pub fn find_pasted<'a>(
    path: &Path,
    before: &str,
    after: &'a str,
    recently_read: impl FnOnce() -> Vec<String>,
) -> Option<&'a str> {
    if !after.lines().any(|line| split_number(line).is_some()) {
        return None;
    }
    let old: HashSet<_> = before.lines().collect();
    let added = (1..).zip(after.lines()).filter(|(_, line)| !old.contains(line));
    let numbered: Vec<_> = added.filter_map(|(place, line)| Some((place, line, split_number(line)?))).collect();
    let (place, first, (number, _)) = *numbered.first()?;
    let repeats = |source: &str| {
        let lines: Vec<_> = source.lines().collect();
        let is_copy =
            |(number, text): (usize, &str)| !text.trim().is_empty() && lines.get(number.wrapping_sub(1)) == Some(&text);
        numbered.iter().filter(|(.., parts)| is_copy(*parts)).count() * 2 >= numbered.len()
    };
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_table = TABLES.contains(&&*extension) || before.lines().any(|line| split_number(line).is_some());
    let may_become_table = is_table || (before.trim().is_empty() && FREE_TEXT.contains(&&*extension));
    let is_pasted = repeats(before)
        || (place == number && !may_become_table)
        || (!is_table && recently_read().iter().any(|text| repeats(text)));
    is_pasted.then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_pasted(path: &str, before: &str, after: &str) -> bool {
        find_pasted(path.as_ref(), before, after, || vec!["dear\nsir\n".into()]).is_some()
    }

    #[test]
    fn pasted_numbers_are_told_from_tables() {
        assert!(is_pasted("a.yaml", "name: shop\n", "1\tname: store\n"));
        assert!(is_pasted("a.py", "", "     1→import os\n     2→\n"));
        assert!(is_pasted("a.py", "a\nb\nc\n", "a\n2\tB\nc\n"));
        assert!(is_pasted("a.tsv", "1\tfig\n2\tnut\n", "1\t1\tfig\n2\t2\tnut\n3\t3\toat\n"));
        assert!(is_pasted("copy.txt", "", "1\tdear\n2\tsir\n"));
        assert!(!is_pasted("new.txt", "", "1\tfig\n2\tnut\n"));
        assert!(!is_pasted("a.tsv", "", "1\tfig\n2\tnut\n"));
        assert!(!is_pasted("a.txt", "1\tfig\n", "1\tfig\n2\tnut\n"));
        assert!(!is_pasted("a.py", "x = 1\n", "ROWS = '''\n1\tfig\n2\tnut\n'''\n"));
    }
}
