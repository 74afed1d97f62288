//! Brackets, strings and comments that are left open in C or C++. Macros hide none of these, so this check
//! holds where the grammar is lost.

use super::Problem;
use crate::i18n::{Message, message};

/// The first bracket, string or comment that is unbalanced, if any. Of each `#if`, only the first branch is read.
pub fn problem(text: &str) -> Option<Problem> {
    let mut reader = Reader { text, at: 0, open: Vec::new(), branches: Vec::new() };
    let mut first = None;
    while reader.at < text.len() {
        if let Err((at, message)) = reader.step() {
            first.get_or_insert_with(|| Problem::at(text, at, message));
        }
    }
    let unclosed = || reader.open.last().map(|(at, bracket)| Problem::at(text, *at, not_closed(*bracket)));
    let problem = first.or_else(unclosed)?;
    Some(Problem { end_line: text.lines().count(), ..problem })
}

fn not_closed(bracket: u8) -> Message {
    message!("`%{bracket}` is not closed", bracket = char::from(bracket))
}

/// Where it is, and what is wrong.
type Flaw = (usize, Message);

struct Reader<'a> {
    text: &'a str,
    at: usize,
    open: Vec<(usize, u8)>,
    branches: Vec<Branch>,
}

/// The state of one `#if`.
#[derive(Clone, Copy, PartialEq)]
enum Branch {
    /// It is `#if 0`, so the next branch is read.
    Waiting,
    Reading,
    Done,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn step(&mut self) -> Result<(), Flaw> {
        let start = self.at;
        let is_skipped = self.branches.last().is_some_and(|branch| *branch != Branch::Reading);
        match self.rest() {
            [b'/', b'*', ..] => {
                return self.pass(2, b"*/").ok_or_else(|| (start, message!("the comment is not closed")));
            }
            [b'/', b'/', ..] => self.pass_line(false),
            [b'#', ..] => self.directive(is_skipped),
            [b'R', b'"', rest @ ..] if !is_skipped && self.starts_raw_string() => {
                let tag = rest.iter().take(16).take_while(|byte| **byte != b'(');
                let end: Vec<_> = b")".iter().chain(tag).chain(b"\"").copied().collect();
                return self.pass(2, &end).ok_or_else(|| (start, message!("the string is not closed")));
            }
            [quote @ (b'"' | b'\''), ..] => {
                // A lone `'` may be a digit separator.
                if !self.pass_quoted(*quote) && *quote == b'"' && !is_skipped {
                    return Err((start, message!("the string is not closed")));
                }
            }
            [b'0'..=b'9', ..] if !self.follows_word() => {
                self.at += self.rest().iter().take_while(|it| it.is_ascii_alphanumeric() || **it == b'\'').count();
            }
            [byte, ..] => {
                self.at += 1;
                if !is_skipped {
                    return self.bracket(start, *byte);
                }
            }
            [] => {}
        }
        Ok(())
    }

    fn bracket(&mut self, at: usize, byte: u8) -> Result<(), Flaw> {
        match byte {
            b'(' | b'[' | b'{' => self.open.push((at, byte)),
            b')' | b']' | b'}' => match self.open.pop() {
                Some((_, opener)) if matches!(&[opener, byte], b"()" | b"[]" | b"{}") => {}
                Some((opened_at, opener)) if opener != b'{' => return Err((opened_at, not_closed(opener))),
                _ => return Err((at, message!("`%{bracket}` closes nothing", bracket = char::from(byte)))),
            },
            _ => {}
        }
        Ok(())
    }

    fn word_before(&self) -> impl Iterator<Item = &u8> {
        self.text.as_bytes()[..self.at].iter().rev().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_')
    }

    fn follows_word(&self) -> bool {
        self.word_before().next().is_some()
    }

    fn starts_raw_string(&self) -> bool {
        self.word_before().all(|byte| b"uUL8".contains(byte))
    }

    /// Goes past the next `end`, or to the end of the text.
    fn pass(&mut self, opener_length: usize, end: &[u8]) -> Option<()> {
        self.at += opener_length;
        let found = memchr::memmem::find(self.rest(), end);
        self.at = found.map_or(self.text.len(), |offset| self.at + offset + end.len());
        found.map(drop)
    }

    /// Returns whether the quote is closed on its line. If not, only the quote is passed.
    fn pass_quoted(&mut self, quote: u8) -> bool {
        let start = self.at;
        self.at += 1;
        loop {
            self.at += match self.rest() {
                [b'\\', b'\r', b'\n', ..] => 3,
                [b'\\', _, ..] => 2,
                [byte, ..] if *byte == quote => break,
                [] | [b'\n', ..] => {
                    self.at = start + 1;
                    return false;
                }
                _ => 1,
            };
        }
        self.at += 1;
        true
    }

    /// Goes to the end of the line. A backslash continues it on the next.
    fn pass_line(&mut self, is_code: bool) {
        loop {
            match self.rest() {
                [] | [b'\n', ..] => return,
                [b'\\', b'\r', b'\n', ..] => self.at += 3,
                [b'\\', b'\n', ..] => self.at += 2,
                [b'/', b'/', ..] if is_code => return,
                [b'/', b'*', ..] if is_code => drop(self.pass(2, b"*/")),
                [quote @ (b'"' | b'\''), ..] if is_code => drop(self.pass_quoted(*quote)),
                _ => self.at += 1,
            }
        }
    }

    fn directive(&mut self, is_skipped: bool) {
        let start = self.at + 1;
        self.pass_line(true);
        let line = self.text.get(start..self.at).unwrap_or_default().trim();
        if line.starts_with("if") {
            let is_off = line.split_whitespace().take(2).eq(["if", "0"]);
            self.branches.push(match (is_skipped, is_off) {
                (true, _) => Branch::Done,
                (false, true) => Branch::Waiting,
                (false, false) => Branch::Reading,
            });
        } else if line.starts_with("endif") {
            self.branches.pop();
        } else if let Some(branch) = self.branches.last_mut()
            && line.starts_with("el")
        {
            *branch = if *branch == Branch::Waiting { Branch::Reading } else { Branch::Done };
        }
    }
}
