//! Finding the text that an edit means, and replacing that and no other byte.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use super::indentation::{Fit, fit, indentation};
use super::line_ends::{line_changes, to_lf, usual_end, with_ends_of};
use super::line_numbers::split_number;
use super::text_file::MAX_EDIT_BYTES;
use crate::i18n::message;
use crate::text::head;

const LISTED_MATCHES: usize = 20;
/// In bytes: two Han characters.
const MIN_DISTINCTIVE_BYTES: usize = 6;
const NEAREST_LINES: usize = 12;
/// How many lines are compared to find the nearest one.
const NEAREST_BUDGET: usize = 50_000;

/// A file's whole text after a replacement, and how many places were changed.
#[derive(Debug, PartialEq)]
pub struct Replaced {
    pub text: String,
    pub places: usize,
    /// The match differed in whitespace.
    pub loose: bool,
}

/// Why a replacement was not made. Its text tells the model what to try instead.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Miss {
    Several(String),
    SeveralLoose(String),
    Nearest(String),
    Nothing,
    AlreadyMade(usize),
    Indentation(usize, String),
    Numbered,
    TooLarge,
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Several(lines) => message!(
                "old_text matches several places, at lines %{lines}. Add lines around it to pick one, or set \
                 replace_all.",
                lines
            ),
            Self::SeveralLoose(lines) => message!(
                "old_text matches only if whitespace is ignored, and then at lines %{lines}. Copy one place exactly.",
                lines
            ),
            Self::Nearest(nearest) => message!(
                "old_text is not in the file. The nearest text, with → for a tab and · for a space at a line's \
                 edge:\n%{nearest}\nIf that is the place, call edit_file again with it as old_text, without the line \
                 numbers.",
                nearest
            ),
            Self::Nothing => message!(
                "old_text is not in the file, and nothing is like it. Read the file, and copy the text exactly."
            ),
            Self::AlreadyMade(line) => message!(
                "new_text is already there, at line %{line}, and old_text is gone. If you made this change, it is \
                 done.",
                line
            ),
            Self::Indentation(line, text) => message!(
                "line %{line} is indented further than old_text, so the new lines could land outside its block. \
                 Give each line of old_text and new_text its whole indentation. With → for a tab and · for a space:\n%{text}",
                line,
                text
            ),
            Self::Numbered => message!(
                "old_text holds the line numbers that read_file shows. Send the text without them, in new_text too."
            ),
            Self::TooLarge => {
                message!("the result would pass the limit of %{number} MiB.", number = MAX_EDIT_BYTES >> 20)
            }
        };
        message.fmt(f)
    }
}

/// Replaces `old`, which must not be empty, at its only place in `file`, or with `all` at every exact match. If there
/// is no exact match, one run of lines that differs only in whitespace will do.
pub fn replace(file: &str, old: &str, new: &str, all: bool) -> Result<Replaced, Miss> {
    let (old, new) = (to_lf(old), to_lf(new));
    let usual = usual_end(file).unwrap_or("\n");
    let places: Vec<_> = exact_places(file, &old, all).take(LISTED_MATCHES + 1).collect();
    let line_of = |place: &Range<usize>| part(file, 0..place.start).matches('\n').count();
    if places.is_empty() {
        return replace_loosely(file, &old, &new, usual).map_err(|miss| {
            match (miss, place_of_change(file, &old, &new)) {
                (Miss::Nearest(_) | Miss::Nothing, _) if is_numbered(&old, file) => Miss::Numbered,
                (Miss::Nearest(_) | Miss::Nothing, Some(place)) => Miss::AlreadyMade(line_of(&place) + 1),
                (miss, _) => miss,
            }
        });
    }
    if places.len() > 1 && !all {
        return Err(Miss::Several(line_list(places.iter().map(line_of))));
    }
    let mut replaced = Replaced { text: String::with_capacity(file.len()), places: 0, loose: false };
    let mut copied = 0;
    for place in exact_places(file, &old, all) {
        let code = part(file, 0..place.start).trim_end_matches([' ', '\t']);
        let before_match =
            if code.is_empty() || code.ends_with('\n') { part(file, code.len()..place.start) } else { "" };
        let unclear = || {
            let line = part(file, code.len()..file.len()).lines().next().unwrap_or_default();
            Miss::Indentation(line_of(&place) + 1, with_visible_edges(line))
        };
        match fit(before_match, &old, &new) {
            Fit::AsWritten => {}
            Fit::Reindent if places.len() == 1 => {
                return replace_loosely(file, &old, &new, usual).map_err(|_| unclear());
            }
            Fit::Reindent | Fit::Unclear => return Err(unclear()),
        }
        replaced.text += part(file, copied..place.start);
        replaced.text += &with_ends_of(part(file, place.clone()), &new, usual);
        replaced.places += 1;
        copied = place.end;
        if replaced.text.len() as u64 > MAX_EDIT_BYTES {
            return Err(Miss::TooLarge);
        }
    }
    replaced.text += part(file, copied..file.len());
    Ok(replaced)
}

fn is_numbered(old: &str, file: &str) -> bool {
    old.lines().all(|line| split_number(line).is_some_and(|(_, text)| file.contains(text)))
}

/// Where the file already holds `new`, unless that could be chance or a part of `old`.
fn place_of_change(file: &str, old: &str, new: &str) -> Option<Range<usize>> {
    let is_telling = new.trim().len() >= MIN_DISTINCTIVE_BYTES && !old.contains(new.trim());
    if !is_telling {
        return None;
    }
    let [place] = exact_places(file, new, false).take(2).collect::<Vec<_>>().try_into().ok()?;
    Some(place)
}

fn part(text: &str, range: Range<usize>) -> &str {
    text.get(range).unwrap_or_default()
}

/// Byte ranges of `file`, matched with CRLF read as LF. Overlapping matches count unless `all`.
/// There may be millions, so they are found one at a time.
fn exact_places<'a>(file: &'a str, old: &'a str, all: bool) -> impl Iterator<Item = Range<usize>> + 'a {
    let view = if file.contains("\r\n") { Cow::Owned(to_lf(file)) } else { Cow::Borrowed(file) };
    let finder = memchr::memmem::Finder::new(old);
    let mut crlfs = memchr::memmem::find_iter(file.as_bytes(), "\r\n").peekable();
    let mut dropped = 0;
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = from + finder.find(view.as_bytes().get(from..)?)?;
        from = start + if all { old.len() } else { 1 };
        while crlfs.next_if(|at| at - dropped < start).is_some() {
            dropped += 1;
        }
        let start = start + dropped;
        let mut end = start;
        for _ in 0..old.len() {
            end += if file.as_bytes().get(end..)?.starts_with(b"\r\n") { 2 } else { 1 };
        }
        Some(start..end)
    })
}

fn line_list(indexes: impl Iterator<Item = usize>) -> String {
    let number = |(position, index): (usize, usize)| {
        if position < LISTED_MATCHES { (index + 1).to_string() } else { "…".into() }
    };
    let mut numbers: Vec<_> = indexes.take(LISTED_MATCHES + 1).enumerate().map(number).collect();
    // One line can hold several matches.
    numbers.dedup();
    numbers.join(", ")
}

/// A line without its whitespace, but for one space wherever two words would join.
fn without_spacing(line: &str) -> String {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    line.split_whitespace().fold(String::new(), |text, piece| {
        let gap = if text.ends_with(is_word) && piece.starts_with(is_word) { " " } else { "" };
        text + gap + piece
    })
}

fn replace_loosely(file: &str, old: &str, new: &str, usual: &str) -> Result<Replaced, Miss> {
    let (mut old_lines, mut new_lines): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let is_blank = |line: &mut &str| line.trim().is_empty();
    for _both_ends in 0..2 {
        while old_lines.pop_if(is_blank).is_some() {
            new_lines.pop_if(is_blank);
        }
        old_lines.reverse();
        new_lines.reverse();
    }
    let lines: Vec<_> = file.lines().collect();
    let wanted: Vec<_> = old_lines.iter().map(|line| without_spacing(line)).collect();
    let present: Vec<_> = lines.iter().map(|line| without_spacing(line)).collect();
    if wanted.is_empty() {
        return Err(Miss::Nothing);
    }
    let starts = present.windows(wanted.len()).enumerate().filter(|(_, window)| *window == wanted).map(|(at, _)| at);
    let start = match starts.take(LISTED_MATCHES + 1).collect::<Vec<_>>()[..] {
        [] => return Err(nearest(&lines, &present, &wanted)),
        [start] => start,
        ref several => return Err(Miss::SeveralLoose(line_list(several.iter().copied()))),
    };
    let end = start + wanted.len();
    let whole: Vec<_> = file.split_inclusive('\n').collect();
    let matched = whole[start..end].concat();
    let mut replacement = rewrite(&lines[start..end], &old_lines, &new_lines, file);
    if !matched.ends_with('\n') {
        replacement.pop();
    }
    let text = [whole[..start].concat(), with_ends_of(&matched, &replacement, usual), whole[end..].concat()].concat();
    Ok(Replaced { text, places: 1, loose: true })
}

/// The new lines in the file's own indentation. A line that the edit keeps stays as the file has it.
fn rewrite(actual: &[&str], old: &[&str], new: &[&str], file: &str) -> String {
    let pairs = old.iter().zip(actual).filter(|(line, _)| !line.trim().is_empty());
    let known: BTreeMap<_, _> = pairs.map(|(old, actual)| (indentation(old), indentation(actual))).collect();
    let their_step = indent_step(old.iter().chain(new).copied());
    let our_step = indent_step(file.lines());
    let reindent = |line: &str, replaced: Option<usize>| {
        let written = indentation(line);
        let same_depth = replaced.filter(|at| indentation(old[*at]) == written && !old[*at].trim().is_empty());
        let closest = known.iter().min_by_key(|(theirs, _)| theirs.len().abs_diff(written.len()));
        let indent = match (same_depth, closest) {
            _ if line.trim().is_empty() => String::new(),
            (Some(at), _) => indentation(actual[at]).into(),
            (None, Some((theirs, ours))) => {
                let gap = theirs.len().abs_diff(written.len());
                let shift = our_step.repeat(gap / their_step.len()) + &" ".repeat(gap % their_step.len());
                let deeper = written.len() >= theirs.len();
                if deeper {
                    format!("{ours}{shift}")
                } else {
                    head(ours, ours.len().saturating_sub(shift.len())).into()
                }
            }
            (None, None) => written.into(),
        };
        indent + line.trim_start()
    };
    let mut text = String::new();
    for change in line_changes(old, new) {
        let mut counterparts = change.old_range();
        for line in change.new_range().map(|at| new[at]) {
            match counterparts.next() {
                Some(at) if old[at] == line => text += actual[at],
                replaced => text += &reindent(line, replaced),
            }
            text.push('\n');
        }
    }
    text
}

/// One level of indentation: a tab, or the commonest rise in spaces.
fn indent_step<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let indents: Vec<_> = lines.filter(|line| !line.trim().is_empty()).map(indentation).collect();
    let starting = |c: char| indents.iter().filter(|indent| indent.starts_with(c)).count();
    if starting('\t') > starting(' ') {
        return "\t".into();
    }
    let rises = |step: usize| indents.windows(2).filter(|pair| pair[1].len() == pair[0].len() + step).count();
    " ".repeat([8, 3, 2, 4].into_iter().max_by_key(|step| rises(*step)).unwrap_or(4))
}

/// The lines around the one that is most like the longest wanted line.
fn nearest(lines: &[&str], present: &[String], wanted: &[String]) -> Miss {
    let Some((offset, anchor)) = wanted.iter().enumerate().max_by_key(|(_, line)| line.len()) else {
        return Miss::Nothing;
    };
    let likeness = |line: &str| {
        if line.contains(anchor) { 1.0 } else { strsim::sorensen_dice(head(line, 200), head(anchor, 200)) }
    };
    let neighbours =
        |start: usize| present.iter().skip(start).zip(wanted).take(NEAREST_LINES).filter(|(a, b)| a == b).count();
    let scored = present.iter().enumerate().take(NEAREST_BUDGET).rev().filter_map(|(at, line)| {
        let start = at.saturating_sub(offset);
        Some(likeness(line)).filter(|score| *score > 0.2).map(|score| (start, score + neighbours(start) as f64 / 4.0))
    });
    let Some((start, _)) = scored.max_by(|a, b| a.1.total_cmp(&b.1)) else { return Miss::Nothing };
    let shown = lines
        .iter()
        .enumerate()
        .skip(start)
        .take(wanted.len().min(NEAREST_LINES))
        .map(|(at, line)| format!("{}\t{}", at + 1, with_visible_edges(line)));
    Miss::Nearest(shown.collect::<Vec<_>>().join("\n"))
}

fn with_visible_edges(line: &str) -> String {
    let line = head(line, 400);
    let edge = |space: &str| space.replace(' ', "·").replace('\t', "→");
    let after = line.trim_start().strip_prefix(line.trim()).unwrap_or_default();
    format!("{}{}{}", edge(indentation(line)), line.trim(), edge(after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(file: &str, old: &str, new: &str, expected: &str) {
        assert_eq!(replace(file, old, new, false).unwrap().text, expected);
    }

    #[test]
    fn line_ends_stay() {
        check("red\r\ngreen\nblue\r\n", "green", "lime", "red\r\nlime\nblue\r\n");
        check("a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", "a\r\nx\r\ny\r\nc\r\n");
        check("a\r\nb\nc\r\nd", "a\nb\nc\n", "a\nB\nc\n", "a\r\nB\nc\r\nd");
        check("a\r\nb\r\n", "\nb", "", "a\r\n");
    }

    #[test]
    fn a_loose_match_is_written_in_the_files_indentation() {
        check("all:\n\techo hi", "all:\n    echo hi", "all:\n    echo hi\n    echo bye", "all:\n\techo hi\n\techo bye");
        check(
            "f {\r\n\tx();\r\n}\r\n",
            "    x();\n",
            "    if a {\n        x();\n    }\n",
            "f {\r\n\tif a {\r\n\t\tx();\r\n\t}\r\n}\r\n",
        );
        check("def f():\n    a = 1\n    b = 2\n", "a = 1\nb = 2", "a = 1\nb = 3", "def f():\n    a = 1\n    b = 3\n");
        check("提示：“好”  \nx  =  1\n", "x = 1", "x = 2", "提示：“好”  \nx = 2\n");
        check("a\n  b \nc\n", "\tb\n", "", "a\nc\n");
    }

    #[test]
    fn a_match_inside_the_indentation_never_moves_lines_out_of_their_block() {
        let file = "def f():\n    for u in us:\n        send(u)\n    end()\n";
        let both = "def f():\n    for u in us:\n        send(u)\n        log(u)\n    end()\n";
        check(file, "    send(u)", "    send(u)\n    log(u)", both);
        check(file, "send(u)", "send(u)\n        log(u)", both);
        check(both, "    log(u)\n", "", file);
        check(file, "end()", "end()\n\nf()", &format!("{file}\nf()\n"));
        for (old, new) in [("send(u)", "send(u)\nlog(u)"), ("    send(u)", "    if u:\n        send(u)")] {
            assert_eq!(replace(file, old, new, false), Err(Miss::Indentation(3, "········send(u)".into())));
        }
    }

    #[test]
    fn doubt_changes_nothing() {
        assert_eq!(replace("return 0;\nx\nreturn 0;\n", "return 0;", "y", false), Err(Miss::Several("1, 3".into())));
        assert_eq!(replace("x + x\ny\nx\n", "x", "z", false), Err(Miss::Several("1, 3".into())));
        assert_eq!(replace("a\na\na\n", "a\na", "b", false), Err(Miss::Several("1, 2".into())));
        assert_eq!(replace("\ta=1\n  a=1\n", "a = 1", "b", true), Err(Miss::SeveralLoose("1, 2".into())));
        assert_eq!(replace("x\n\tcap = 8 \n", "cap = 9", "y", false), Err(Miss::Nearest("2\t→cap = 8·".into())));
        assert_eq!(replace("x\ncap = 80\n", "cap = 9", "cap = 80", false), Err(Miss::AlreadyMade(2)));
        assert!(matches!(replace("cap = 8\nb\n", "cap = 8\nc", "cap = 8", false), Err(Miss::Nearest(_))));
        assert!(replace("int a;\n", "inta;", "y", false).is_err());
    }

    #[test]
    fn every_byte_outside_the_match_stays() {
        let mut random = fastrand::Rng::with_seed(7);
        let pieces = ["\n", "\r\n", "\r", "\t", " ", "码", "a", "😀"];
        for _ in 0..3000 {
            let mut text = || (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
            let (before, inner, new, after) = (text(), text(), text(), text());
            let file = format!("{before}<{inner}>{after}");
            let result = match replace(&file, &format!("<{inner}>"), &format!("[{new}]"), false) {
                Err(Miss::Indentation(..)) if before.ends_with([' ', '\t']) && new.contains('\n') => continue,
                result => result.unwrap().text,
            };
            assert!(result.starts_with(&format!("{before}[")) && result.ends_with(&format!("]{after}")), "{file:?}");
            if !inner.is_empty() {
                let _never_panics = replace(&file, &format!("{inner} {before}"), &new, true);
            }
        }
    }
}
