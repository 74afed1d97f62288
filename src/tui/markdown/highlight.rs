//! Colours for code, a line at a time, so that each line can be printed as soon as it is whole.

use std::sync::OnceLock;

use ratatui::style::{Color, Style};
use tree_sitter_highlight::{HighlightConfiguration, HighlightEvent, Highlighter};

use crate::tui::view::{Span, style};

const MAX_LINE_BYTES: usize = 400;
const STRING: Style = style::GOOD;
const CAPTURES: [(&str, Style); 9] = [
    ("keyword", Style::new().fg(Color::Magenta)),
    ("string", STRING),
    ("comment", style::DIM),
    ("function", Style::new().fg(Color::Blue)),
    ("type", style::ACCENT),
    ("constructor", style::ACCENT),
    ("number", style::WARNING),
    ("constant", style::WARNING),
    ("attribute", style::WARNING),
];

/// What opens and closes text that may span lines, which a parser of one line can't see.
type LongText = (&'static str, &'static str, Style);
const BLOCK_COMMENT: &[LongText] = &[("/*", "*/", style::DIM)];
const TRIPLE_QUOTES: &[LongText] = &[("\"\"\"", "\"\"\"", STRING), ("'''", "'''", STRING)];

struct Grammar {
    names: &'static [&'static str],
    language: fn() -> tree_sitter::Language,
    queries: &'static [&'static str],
    long_texts: &'static [LongText],
    /// Compiling a query takes tens of milliseconds, so each waits for its first use.
    compiled: OnceLock<Option<HighlightConfiguration>>,
}

macro_rules! grammar {
    ($names:expr, $language:expr, $queries:expr, $long_texts:expr) => {
        Grammar {
            names: &$names,
            language: || $language.into(),
            queries: &$queries,
            long_texts: $long_texts,
            compiled: OnceLock::new(),
        }
    };
}

static GRAMMARS: [Grammar; 9] = [
    grammar!(["rust", "rs"], tree_sitter_rust::LANGUAGE, [tree_sitter_rust::HIGHLIGHTS_QUERY], BLOCK_COMMENT),
    grammar!(["python", "py"], tree_sitter_python::LANGUAGE, [tree_sitter_python::HIGHLIGHTS_QUERY], TRIPLE_QUOTES),
    grammar!(
        ["javascript", "js", "jsx", "json", "jsonc"],
        tree_sitter_javascript::LANGUAGE,
        [tree_sitter_javascript::HIGHLIGHT_QUERY],
        BLOCK_COMMENT
    ),
    grammar!(
        ["typescript", "ts", "tsx"],
        tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        [tree_sitter_javascript::HIGHLIGHT_QUERY, tree_sitter_typescript::HIGHLIGHTS_QUERY],
        BLOCK_COMMENT
    ),
    grammar!(["go", "golang"], tree_sitter_go::LANGUAGE, [tree_sitter_go::HIGHLIGHTS_QUERY], BLOCK_COMMENT),
    grammar!(["java"], tree_sitter_java::LANGUAGE, [tree_sitter_java::HIGHLIGHTS_QUERY], BLOCK_COMMENT),
    grammar!(["c", "h"], tree_sitter_c::LANGUAGE, [tree_sitter_c::HIGHLIGHT_QUERY], BLOCK_COMMENT),
    grammar!(
        ["cpp", "c++", "cc", "hpp"],
        tree_sitter_cpp::LANGUAGE,
        [tree_sitter_c::HIGHLIGHT_QUERY, tree_sitter_cpp::HIGHLIGHT_QUERY],
        BLOCK_COMMENT
    ),
    grammar!(["bash", "sh", "shell", "zsh"], tree_sitter_bash::LANGUAGE, [tree_sitter_bash::HIGHLIGHT_QUERY], &[]),
];

impl Grammar {
    fn configuration(&self) -> Option<&HighlightConfiguration> {
        let compile = || {
            let query = self.queries.join("\n");
            let mut configuration =
                HighlightConfiguration::new((self.language)(), self.names[0], &query, "", "").ok()?;
            configuration.configure(&CAPTURES.map(|(name, _)| name));
            Some(configuration)
        };
        self.compiled.get_or_init(compile).as_ref()
    }
}

/// The state of one code block.
pub struct Code {
    grammar: Option<&'static Grammar>,
    is_diff: bool,
    highlighter: Highlighter,
    inside: Option<&'static LongText>,
}

impl Code {
    /// `language` is the name after the opening fence. Code in an unknown language stays plain.
    pub fn new(language: &str) -> Self {
        let language = language.to_lowercase();
        let grammar = GRAMMARS.iter().find(|grammar| grammar.names.contains(&language.as_str()));
        if let Some(grammar) = grammar.filter(|grammar| grammar.compiled.get().is_none()) {
            // It is usually ready by the time that the first line has streamed in.
            let _ = std::thread::Builder::new().spawn(|| grammar.configuration().is_some());
        }
        Self { grammar, is_diff: language == "diff", highlighter: Highlighter::new(), inside: None }
    }

    /// Colours the block's next line. Lines must come in order, since a comment or a string may span several.
    pub fn line(&mut self, line: &str) -> Vec<Span> {
        let whole = |style| vec![Span::styled(line.to_string(), style)];
        if let Some((_, close, style)) = self.inside {
            if line.contains(close) {
                self.inside = None;
            }
            return whole(*style);
        }
        let grammar = if line.len() <= MAX_LINE_BYTES { self.grammar } else { None };
        let Some(grammar) = grammar else {
            let diff_sign = if self.is_diff { line.chars().next() } else { None };
            return whole(match diff_sign {
                Some('+') => style::GOOD,
                Some('-') => style::BAD,
                _ => style::PLAIN,
            });
        };
        let opened = grammar.long_texts.iter().find_map(|long @ (open, close, _)| {
            let (code, rest) = line.split_once(open)?;
            (!rest.contains(close) && !code.contains(['"', '\'', '`', '/'])).then_some((long, code, rest))
        });
        let code = opened.map_or(line, |(_, code, _)| code);
        let mut spans = self.parse(grammar, code).unwrap_or_else(|| vec![style::plain(code)]);
        if let Some((long @ (open, _, style), _, rest)) = opened {
            spans.push(Span::styled(format!("{open}{rest}"), *style));
            self.inside = Some(long);
        }
        spans
    }

    fn parse(&mut self, grammar: &Grammar, line: &str) -> Option<Vec<Span>> {
        let mut spans = Vec::new();
        let mut styles = Vec::new();
        for event in self.highlighter.highlight(grammar.configuration()?, line.as_bytes(), None, None, |_| None).ok()? {
            match event.ok()? {
                HighlightEvent::HighlightStart(capture) => styles.push(CAPTURES.get(capture.0)?.1),
                HighlightEvent::HighlightEnd => drop(styles.pop()),
                HighlightEvent::Source { start, end } => {
                    spans.push(Span::styled(
                        line.get(start..end)?.to_string(),
                        styles.last().copied().unwrap_or_default(),
                    ));
                }
            }
        }
        Some(spans)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_language_colours_a_string_and_keeps_the_text() {
        for grammar in &GRAMMARS {
            let line = "x = \"你好\";";
            let spans = Code::new(grammar.names[0]).line(line);
            assert_eq!(spans.iter().map(|span| span.content.as_ref()).collect::<String>(), line);
            assert!(spans.iter().any(|span| span.style == STRING), "{}: {spans:?}", grammar.names[0]);
        }
    }

    #[test]
    fn a_docstring_stays_a_string_across_lines() {
        let mut code = Code::new("Python");
        let lines = ["\"\"\"Start", "for if while", "\"\"\"", "for x in y:"].map(|line| code.line(line));
        assert_eq!(lines[1], [Span::styled("for if while", STRING)]);
        assert_eq!(lines[3][0], Span::styled("for", CAPTURES[0].1));
    }
}
