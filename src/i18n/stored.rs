//! Showing stored text in the user's language.
//!
//! A tool's result or an audit record is kept in English, as the model read it, and may be shown long after it was
//! written. So its sentences are looked up by their wording. This only ever changes what is shown.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use super::Language;
use super::pattern::Pattern;

/// A longer line is left as it is.
const MAX_LINE_BYTES: usize = 4000;
/// How many readings of one line are tried. Its values come from a model, and could make it very ambiguous.
const MAX_READINGS: usize = 1000;
/// How many lines of one text are translated, however many a program prints that look like ours.
const MAX_LINES: usize = 100;
/// Among other text, a line counts as ours only if it starts with our words and has this many bytes of them.
const MIN_DISTINCTIVE_BYTES: usize = 12;
/// What joins clauses and sentences, and how much of it belongs to the part before.
const SEPARATORS: [(&str, usize); 4] = [("; ", 0), (": ", 0), (" → ", 0), (". ", 1)];

static CHINESE: LazyLock<Vec<Pattern>> = LazyLock::new(|| Pattern::all_of("zh"));

/// Which lines of a tool's result may be ours, beside its heading and its notes in brackets.
#[derive(Clone, Copy, PartialEq)]
pub enum OtherLines {
    /// A program or a server wrote them, so they stay as they are.
    Foreign,
    MayBeOurs,
}

/// A stored text that is all ours, such as a reason, in the user's language.
pub fn translate_stored(english: &str) -> Cow<'_, str> {
    if Language::current() == Language::English {
        return english.into();
    }
    let lines: Vec<_> = english.split('\n').map(|line| Reader::of(line).read(line).text).collect();
    lines.join("\n").into()
}

/// A tool's result, with our lines in the user's language.
pub fn translate_result(english: &str, others: OtherLines) -> Cow<'_, str> {
    if Language::current() == Language::English {
        return english.into();
    }
    result_in_chinese(english, others).into()
}

fn result_in_chinese(english: &str, others: OtherLines) -> String {
    let is_distinctive = |pattern: &Pattern| pattern.own_bytes() >= MIN_DISTINCTIVE_BYTES;
    let may_be_ours = others == OtherLines::MayBeOurs;
    let mut lines = Vec::new();
    let mut awaits_heading = true;
    let mut is_in_note = false;
    let mut translated = 0;
    for (at, line) in english.split('\n').enumerate() {
        let is_prose = line.starts_with(char::is_uppercase) && line.contains([' ', ':']);
        let translation = if translated == MAX_LINES {
            None
        } else if is_in_note {
            let without_end = || Some(Reader::whole(line.strip_suffix(']')?, is_distinctive)? + "]");
            Reader::whole(line, is_distinctive).or_else(without_end)
        } else if line.starts_with('[') && may_be_ours {
            Reader::whole(line, |_| true)
        } else if line.starts_with('[')
            || (awaits_heading && line.starts_with('"'))
            || (at <= 1 && line.starts_with(['(', '<']))
        {
            Reader::whole(line, is_distinctive)
        } else if awaits_heading {
            Reader::whole_of(&CHINESE, line, Pattern::is_sentence)
        } else if is_prose && may_be_ours {
            Reader::whole(line, |pattern| is_distinctive(pattern) || (pattern.is_fixed() && pattern.is_sentence()))
        } else {
            None
        };
        translated += usize::from(translation.is_some());
        let is_note = is_in_note || (translation.is_some() && line.starts_with('['));
        is_in_note = is_note && !line.ends_with(']');
        // Notes may stand above the heading, and so may a line that quotes a corrected path or a lifted rule.
        awaits_heading &= is_note || (translation.is_some() && (line.starts_with('"') || line.ends_with('"')));
        lines.push(translation.map_or(Cow::Borrowed(line), Cow::Owned));
    }
    lines.join("\n")
}

/// One way to translate a text.
#[derive(Clone)]
struct Reading {
    text: String,
    /// How many bytes of the English it explains. The reading with the most is taken.
    known: usize,
}

impl Reading {
    fn verbatim(text: &str) -> Self {
        Self { text: text.into(), known: 0 }
    }

    fn keep_better(&mut self, other: Self) {
        if other.known > self.known {
            *self = other;
        }
    }
}

/// Translates one line. A sentence's values may be sentences too.
struct Reader<'a> {
    /// The sentences whose words all occur in the line.
    patterns: Vec<&'static Pattern>,
    readings: HashMap<&'a str, Reading>,
    budget: usize,
}

impl<'a> Reader<'a> {
    fn of(line: &str) -> Self {
        let patterns = CHINESE.iter().filter(|pattern| line.len() <= MAX_LINE_BYTES && pattern.occurs_in(line));
        Self { patterns: patterns.collect(), readings: HashMap::new(), budget: MAX_READINGS }
    }

    /// The translation of a line that starts with our words, and is one of the `wanted` sentences to its end.
    fn whole(line: &'a str, wanted: impl Fn(&Pattern) -> bool) -> Option<String> {
        Self::whole_of(Pattern::starting_like(&CHINESE, line), line, wanted)
    }

    fn whole_of(patterns: &[Pattern], line: &'a str, wanted: impl Fn(&Pattern) -> bool) -> Option<String> {
        let may_match = |pattern: &&Pattern| pattern.frames(line) && wanted(pattern) && pattern.occurs_in(line);
        let mut outer = patterns.iter().filter(may_match).peekable();
        outer.peek()?;
        let mut reader = Self::of(line);
        let mut best = Reading::verbatim(line);
        for pattern in outer {
            best.keep_better(reader.read_as(pattern, line));
        }
        (best.known > 0 && line.len() <= MAX_LINE_BYTES).then_some(best.text)
    }

    fn read(&mut self, text: &'a str) -> Reading {
        if let Some(reading) = self.readings.get(text) {
            return reading.clone();
        }
        if self.patterns.is_empty() || !self.spend() {
            return Reading::verbatim(text);
        }
        let mut best = self.read_trimmed(text);
        for pattern in self.patterns.clone() {
            best.keep_better(self.read_as(pattern, text));
        }
        for (separator, kept) in SEPARATORS {
            for (at, _) in text.match_indices(separator) {
                if !self.spend() {
                    break;
                }
                best.keep_better(self.read_apart(text.split_at(at + kept), separator.split_at(kept).1));
            }
        }
        self.readings.insert(text, best.clone());
        best
    }

    /// Takes one from the budget, if any is left.
    fn spend(&mut self) -> bool {
        let has_some = self.budget > 0;
        self.budget = self.budget.saturating_sub(1);
        has_some
    }

    fn read_as(&mut self, pattern: &Pattern, text: &'a str) -> Reading {
        let mut best = Reading::verbatim(text);
        for values in pattern.matches(text, &mut self.budget) {
            let mut known = pattern.own_bytes();
            let mut translated = Vec::new();
            for (at, value) in values.into_iter().enumerate() {
                let reading = if pattern.nests(at) { self.read(value) } else { Reading::verbatim(value) };
                known += reading.known;
                translated.push(reading.text);
            }
            best.keep_better(Reading { text: pattern.translation_with(&translated), known });
        }
        best
    }

    /// Reads a text without its indent, or without the mark that a longer sentence has put after it.
    fn read_trimmed(&mut self, text: &'a str) -> Reading {
        let (indent, rest) = text.split_at(text.len() - text.trim_start().len());
        let inner = if indent.is_empty() { rest.strip_suffix(['.', ']']).unwrap_or(rest) } else { rest };
        let mark = rest.split_at(inner.len()).1;
        if inner.len() == text.len() {
            return Reading::verbatim(text);
        }
        let reading = self.read(inner);
        let mark = if mark == "." && reading.known > 0 { "。" } else { mark };
        Reading { text: format!("{indent}{}{mark}", reading.text), ..reading }
    }

    /// Reads two clauses or sentences. `rest` starts with the `gap` between them.
    fn read_apart(&mut self, (first, rest): (&'a str, &'a str), gap: &str) -> Reading {
        let first = self.read(first);
        let second = self.read(rest.split_at(gap.len()).1);
        let gap = match gap {
            "; " if first.known > 0 && second.known > 0 => "；",
            ": " if first.known > 0 => "：",
            " " if first.text.ends_with('。') => "",
            _ => gap,
        };
        Reading { text: format!("{}{gap}{}", first.text, second.text), known: first.known + second.known }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_reasons_and_clauses_are_translated() {
        let english = "Refused: `make` is not known to only read; it writes to a.txt, and only reading is allowed here \
                       (read-only).";
        let chinese = "已拒绝：无法确定 `make` 是只读的；它会写入 a.txt，而当前只允许读取（read-only）。";
        assert_eq!(result_in_chinese(english, OtherLines::Foreign), chinese);
    }

    #[test]
    fn a_value_does_not_take_in_the_words_before_it() {
        let english = "read_file a → Error: a is outside the workspace";
        assert_eq!(Reader::of(english).read(english).text, "read_file a → 错误：a 在工作区之外");
    }

    #[test]
    fn a_note_is_translated_above_the_heading_and_over_several_lines() {
        let english = "[From the user's hooks: one\n3 files]\nExit code 0\nExit code 1";
        assert_eq!(result_in_chinese(english, OtherLines::Foreign), "[来自钩子：one\n3 files]\n退出码 0\nExit code 1");
    }

    #[test]
    fn a_path_stays_as_it_is_whatever_it_looks_like() {
        for path in ["2 files", "the key is missing", "e/a: b", "a. b; c"] {
            let cases = [
                (format!("Created {path} with 1 line."), format!("已创建 {path}，共 1 行。")),
                (format!("[Files changed: {path}]"), format!("[改动的文件：{path}]")),
                (format!("Refused: {path} is outside the workspace"), format!("已拒绝：{path} 在工作区之外")),
            ];
            for (english, chinese) in cases {
                assert_eq!(result_in_chinese(&english, OtherLines::MayBeOurs), chinese);
            }
        }
    }

    #[test]
    fn what_a_program_printed_or_a_file_holds_stays_as_it_is() {
        let printed = "Error: a.txt is missing\nExit code 3\n[Error: no]\nNothing to undo.\n(The folder is empty.)";
        let result = format!("Exit code 1\n{printed}\n[Files changed: a.txt]");
        assert_eq!(
            result_in_chinese(&result, OtherLines::Foreign),
            format!("退出码 1\n{printed}\n[改动的文件：a.txt]")
        );
        for text in ["1\t// the key is missing\n2\tExit code 1", "Read\nPlan", "a.md:1: b holds secrets"] {
            assert_eq!(result_in_chinese(text, OtherLines::MayBeOurs), text);
        }
        for cause in ["address in use", "out of memory", "timed out"] {
            assert_eq!(result_in_chinese(&format!("Error: {cause}"), OtherLines::Foreign), format!("错误：{cause}"));
        }
        let quoting = "`a is missing` is not known to only read";
        assert_eq!(Reader::of(quoting).read(quoting).text, "无法确定 `a is missing` 是只读的");
    }

    #[test]
    fn every_sentence_of_the_catalogue_is_found_with_all_its_values() {
        for pattern in CHINESE.iter() {
            let english = pattern.example();
            let reading = Reader::of(&english).read(&english);
            assert!(reading.known >= pattern.own_bytes(), "{english}");
            let digits = |text: &str| text.matches("777").count().min(1);
            assert_eq!(digits(&reading.text), digits(&english), "{english}");
        }
    }

    #[test]
    fn a_line_of_very_many_clauses_is_read_within_the_budget() {
        let line = format!("[From the user's hooks: {}]", "a; ".repeat(1300));
        let mut reader = Reader::of(&line);
        reader.read(&line);
        assert!(reader.budget == 0 && reader.readings.len() <= MAX_READINGS);
    }

    #[test]
    fn no_line_makes_it_panic_or_search_without_end() {
        let pieces =
            ["Error: ", "Refused: ", "; ", ". ", " is outside the workspace", "`", "[", "]", "路径", "\n", "1"];
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..30 {
            let text: String = (0..random.usize(..400)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let translated = result_in_chinese(&text, OtherLines::MayBeOurs);
            assert_eq!(translated.matches('\n').count(), text.matches('\n').count());
            assert_eq!(translated.matches("路径").count(), text.matches("路径").count());
        }
    }
}
