//! Models write LF, whatever a file uses. These keep the file's own line ends.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};

/// Turns each CRLF into LF. A lone CR stays.
pub fn to_lf(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// The line end that most of `text` uses, if it has any.
pub fn usual_end(text: &str) -> Option<&'static str> {
    let all = text.matches('\n').count();
    let crlf = text.matches("\r\n").count();
    (all > 0).then_some(if crlf * 2 > all { "\r\n" } else { "\n" })
}

/// The diff of two lists of lines. After one second it settles for a diff that is not the smallest.
pub fn line_changes<T: Eq + Ord + std::hash::Hash>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + Duration::from_secs(1)))
}

/// `new`, with each line ending as the line of `old` that it keeps or replaces. Added lines get `usual`.
pub fn with_ends_of(old: &str, new: &str, usual: &str) -> String {
    let new = to_lf(new);
    if !old.contains("\r\n") && usual == "\n" {
        return new;
    }
    let (old_lines, new_lines): (Vec<_>, Vec<_>) =
        (old.split_inclusive('\n').collect(), new.split_inclusive('\n').collect());
    let (old_texts, new_texts): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let mut result = String::with_capacity(new.len());
    for change in line_changes(&old_texts, &new_texts) {
        let mut counterparts = change.old_range();
        for line in change.new_range().filter_map(|at| new_lines.get(at)) {
            let end = counterparts.next().and_then(|at| usual_end(old_lines.get(at)?)).unwrap_or(usual);
            result += &line.replace('\n', end);
        }
    }
    result
}
