//! The names that a summary must not lose, noted as the work happens.

use serde::Deserialize;

use crate::ledger::ToolResult;
use crate::protocol::{Outcome, ToolCall, ToolKind};
use crate::text::{estimate_tokens, head, one_line};

/// How many of each kind are kept, the latest.
const MAX_NAMES: usize = 60;
const MAX_COMMANDS: usize = 3;
const MAX_SYMBOLS_AT_ONCE: usize = 8;
/// How much of a reply or an edit is searched for symbols.
const SEARCHED_CHARS: usize = 8000;
const DEFINERS: [&str; 10] =
    ["fn", "def", "func", "function", "class", "struct", "enum", "trait", "interface", "record"];

/// The files, symbols, lines and failing commands that the work has touched. Each list has its latest name last.
#[derive(Clone, Debug, Default)]
pub struct Entities {
    failing: Vec<String>,
    changed: Vec<String>,
    read: Vec<String>,
    symbols: Vec<String>,
    /// Such as `Order.java:50`.
    places: Vec<String>,
    /// The calls of the latest reply. Only its result says what kind a call is.
    calls: Vec<ToolCall>,
}

/// The arguments of the built-in tools that hold code or a symbol.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Code {
    new_text: String,
    content: String,
    pattern: String,
}

impl Entities {
    /// Notes the symbols and lines that a reply names.
    pub fn note_reply(&mut self, text: &str, calls: Vec<ToolCall>) {
        let quoted = head(text, SEARCHED_CHARS).split('`').skip(1).step_by(2);
        self.note_symbols(quoted.map(|span| span.trim_end_matches("()")).filter(|span| is_compound(span)));
        self.note_symbols(words_of(text).filter(|word| is_identifier(word)));
        self.note_places(text);
        self.calls = calls;
    }

    /// Notes the file that a call read or changed, the symbols that it defined or searched for, or whether its command
    /// failed.
    pub fn note_result(&mut self, result: &ToolResult) {
        if matches!(result.kind(), ToolKind::Edit | ToolKind::Search)
            && let Some(call) = self.calls.iter().find(|call| call.id == result.call_id)
        {
            let code: Code = serde_json::from_str(&call.arguments).unwrap_or_default();
            self.note_symbols(definitions(&code.new_text).chain(definitions(&code.content)));
            if is_symbol(&code.pattern) {
                remember(&mut self.symbols, &code.pattern, MAX_NAMES);
            }
        }
        match (result.kind(), result.outcome, &result.diff, &result.seen) {
            (ToolKind::Execute, Outcome::Error | Outcome::TimedOut, ..) => {
                remember(&mut self.failing, &result.summary, MAX_COMMANDS);
                self.note_places(&result.text);
            }
            (ToolKind::Execute, Outcome::Ok, ..) => self.failing.retain(|command| *command != result.summary),
            (_, Outcome::Ok, Some(diff), _) => self.note_changed(&diff.path),
            (_, Outcome::Ok, None, Some(file)) => remember(&mut self.read, &file.path, MAX_NAMES),
            _ => {}
        }
    }

    /// Notes that the file at `path` was changed.
    pub fn note_changed(&mut self, path: &str) {
        remember(&mut self.changed, path, MAX_NAMES);
    }

    fn note_symbols<'a>(&mut self, symbols: impl Iterator<Item = &'a str>) {
        for symbol in symbols.take(MAX_SYMBOLS_AT_ONCE) {
            remember(&mut self.symbols, symbol, MAX_NAMES);
        }
    }

    fn note_places(&mut self, text: &str) {
        for place in words_of(text).filter(|word| is_place(word)).take(MAX_SYMBOLS_AT_ONCE) {
            remember(&mut self.places, place, MAX_NAMES);
        }
    }

    /// A line for each kind with names that `summary` lacks. Within `tokens`, the kinds take turns
    /// to add their latest.
    pub fn lost_in(&self, summary: &str, mut tokens: u64) -> String {
        let only_read = self.read.iter().filter(|path| !self.changed.contains(path)).cloned().collect();
        let kinds = [
            ("Failing commands", &self.failing),
            ("Files changed", &self.changed),
            ("Files read", &only_read),
            ("Symbols", &self.symbols),
            ("Lines", &self.places),
        ];
        let mut lost = [const { Vec::new() }; 5];
        for age in 0..MAX_NAMES {
            for ((_, names), lost) in kinds.iter().zip(&mut lost) {
                let Some(name) = names.iter().rev().nth(age).filter(|name| !summary.contains(*name)) else { continue };
                if let Some(left) = tokens.checked_sub(estimate_tokens(name) + 1) {
                    tokens = left;
                    lost.insert(0, name.as_str());
                }
            }
        }
        let lines = kinds.iter().zip(lost).filter(|(_, lost)| !lost.is_empty());
        lines.map(|((label, _), lost)| format!("{label}: {}", lost.join(", "))).collect::<Vec<_>>().join("\n")
    }
}

fn remember(names: &mut Vec<String>, name: &str, most: usize) {
    let name = one_line(name, 300);
    names.retain(|known| *known != name);
    names.extend(Some(name).filter(|name| !name.is_empty()));
    names.drain(..names.len().saturating_sub(most));
}

fn definitions(code: &str) -> impl Iterator<Item = &str> {
    let words = head(code, SEARCHED_CHARS).split_whitespace();
    words.clone().zip(words.skip(1)).filter(|(keyword, _)| DEFINERS.contains(keyword)).filter_map(|(_, rest)| {
        let name = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
        // A plain word with nothing after it is prose, as in "this function returns".
        (is_symbol(name) && (name != rest || name.contains(|c: char| !c.is_ascii_lowercase()))).then_some(name)
    })
}

fn is_symbol(word: &str) -> bool {
    (3..=80).contains(&word.len())
        && word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "_:.".contains(c))
}

/// More than a plain word: `parse_args`, `OrderService`, `Cart::total`.
fn is_compound(word: &str) -> bool {
    is_symbol(word) && word.chars().skip(1).any(|c| c.is_ascii_uppercase() || "_:".contains(c))
}

/// The runs of ASCII that can be a name or a path. Chinese puts no space around them.
fn words_of(text: &str) -> impl Iterator<Item = &str> {
    let words = head(text, SEARCHED_CHARS).split(|c: char| !c.is_ascii_alphanumeric() && !"_:./-".contains(c));
    words.map(|word| word.trim_end_matches([':', '.', '-']))
}

/// A word that is code even with no backticks around it: `calcDiscount`, `parse_args`, `Cart::total`.
fn is_identifier(word: &str) -> bool {
    let has_hump = word
        .as_bytes()
        .windows(3)
        .any(|run| run[0].is_ascii_lowercase() && run[1].is_ascii_uppercase() && run[2].is_ascii_lowercase());
    is_symbol(word) && !is_place(word) && (has_hump || word.contains('_') || word.contains("::"))
}

/// A file with a line, a range of lines, or a line and a column.
fn is_place(word: &str) -> bool {
    let Some((path, line)) = word.split_once(':') else { return false };
    let has_extension = path.rsplit_once('.').is_some_and(|(_, ending)| ending.starts_with(char::is_alphabetic));
    has_extension && line.split([':', '-']).all(|number| number.parse::<u32>().is_ok())
}
