//! Noticing an edit that matches exactly, but was written for another depth than the file's.
//!
//! `old_text` may start inside a line's indentation. The first new line then inherits the rest of it, and the
//! further lines don't, so they would land outside their block.

/// Words that honestly stand further left than the line before them.
const DEDENTS: &[&str] = &["}", ")", "]", "</", "end", "else", "elif", "except", "finally", "case", "fi", "done", "#"];

/// What to do with an exact match.
#[derive(Debug, PartialEq)]
pub enum Fit {
    AsWritten,
    /// The new text is consistent in itself, and needs the file's depth.
    Reindent,
    /// It can't be told which depth was meant.
    Unclear,
}

/// The whitespace at the start of `line`.
pub fn indentation(line: &str) -> &str {
    line.strip_suffix(line.trim_start()).unwrap_or_default()
}

/// Decides whether `new` can replace an exact match of `old` with the indentation that it has. `before_match` is the
/// text from the start of the matched line up to the match.
pub fn fit(before_match: &str, old: &str, new: &str) -> Fit {
    if before_match.is_empty() || !before_match.trim().is_empty() || old.starts_with('\n') {
        return Fit::AsWritten;
    }
    // The indentation that is left over would be put before the next line.
    if old.ends_with('\n') && new.is_empty() {
        return Fit::Reindent;
    }
    // A further line that matched shows that the model knows the real depth.
    if old.trim_end().contains('\n') {
        return Fit::AsWritten;
    }
    let written = indentation(old).len();
    let real = before_match.len() + written;
    let mut further = new.lines().skip(1);
    if written > 0 {
        let depths: Vec<_> =
            further.filter(|line| !line.trim().is_empty()).map(|line| indentation(line).len()).collect();
        return match depths.iter().min() {
            None if indentation(new).len() == written || new.trim().is_empty() => Fit::AsWritten,
            None => Fit::Reindent,
            Some(least) if *least <= written => Fit::Reindent,
            Some(_) => Fit::Unclear,
        };
    }
    let falls_out = |line: &str| {
        let text = line.trim_start();
        let word = text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
        let closes = DEDENTS.iter().any(|sign| *sign == word || (word.is_empty() && text.starts_with(sign)));
        !text.is_empty() && !closes && indentation(line).len() < real
    };
    if further.next().is_some_and(falls_out) { Fit::Unclear } else { Fit::AsWritten }
}
