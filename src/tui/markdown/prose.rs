//! One line of prose: a paragraph, a heading, a list item or a quote.

use ratatui::style::Style;

use super::inline;
use crate::tui::view::wrap::{self, Break};
use crate::tui::view::{Row, Span, style};

const MAX_QUOTE_DEPTH: usize = 4;

/// A line that is being wrapped into rows, with its bullet or quote marks.
#[derive(Clone)]
pub struct Prose {
    /// What goes before the next row, and before those after it.
    mark: Vec<Span>,
    margin: Vec<Span>,
    style: Style,
    /// Parsed text that has not been given out as a row.
    spans: Vec<Span>,
    pub is_item: bool,
}

impl Prose {
    /// Reads the marks at the start of a line, and returns the text after them.
    pub fn start(line: &str, width: usize) -> (Self, &str) {
        let mut margin = Vec::new();
        let mut ink = style::PLAIN;
        let mut rest = line;
        while let Some(quoted) = rest.trim_start().strip_prefix('>')
            && margin.len() < MAX_QUOTE_DEPTH
        {
            margin.push(style::dim("│ "));
            rest = quoted.strip_prefix(' ').unwrap_or(quoted);
        }
        margin.push(style::spaces(indentation(rest).min(width / 3)));
        rest = rest.trim_start_matches([' ', '\t']);
        let mut mark = margin.clone();
        let item = list_mark(rest);
        if let Some((bullet, text)) = &item {
            margin.push(style::spaces(crate::text::width(bullet)));
            mark.push(Span::styled(bullet.clone(), style::ACCENT));
            rest = text;
        } else if let Some((hashes, text)) = rest.split_once(' ')
            && (1..=6).contains(&hashes.len())
            && hashes.chars().all(|c| c == '#')
        {
            (ink, rest) = (if hashes.len() <= 2 { style::KEY } else { style::BOLD }, text);
        }
        (Self { mark, margin, style: ink, spans: Vec::new(), is_item: item.is_some() }, rest)
    }

    /// Takes `text`, unless later text could change how it reads and there is time to wait.
    pub fn take(&mut self, text: &str, can_wait: bool) -> bool {
        let inline = inline::parse(text, self.style);
        let is_taken = !(inline.is_open && can_wait);
        if is_taken {
            self.spans.extend(inline.spans);
        }
        is_taken
    }

    /// The rows that more text can't change.
    pub fn full_rows(&mut self, width: usize) -> Vec<Row> {
        let mut rows = self.wrapped(width);
        self.spans = rows.pop().map(|row| row.spans).unwrap_or_default();
        self.marked(rows)
    }

    /// Takes the last `text` of the line, and returns all the rows that are left.
    pub fn finish(mut self, text: &str, width: usize) -> Vec<Row> {
        self.take(text.trim_end(), false);
        let rows = self.wrapped(width);
        self.marked(rows)
    }

    fn wrapped(&self, width: usize) -> Vec<Row> {
        wrap::wrap(&self.spans, width.saturating_sub(self.margin.iter().map(Span::width).sum()), Break::Words)
    }

    fn marked(&mut self, rows: Vec<Row>) -> Vec<Row> {
        let mut next_mark = || std::mem::replace(&mut self.mark, self.margin.clone());
        rows.into_iter().map(|row| Row::from_iter(next_mark().into_iter().chain(row.spans))).collect()
    }
}

/// The width of the line's leading whitespace, with a tab as four columns.
pub fn indentation(line: &str) -> usize {
    line.chars().map_while(|c| [(' ', 1), ('\t', 4)].into_iter().find(|pair| pair.0 == c)).map(|pair| pair.1).sum()
}

fn list_mark(line: &str) -> Option<(String, &str)> {
    let (mark, text) = line.split_once(' ')?;
    let text = text.trim_start();
    if matches!(mark, "-" | "*" | "+") {
        let boxes = [("[ ] ", "☐ "), ("[x] ", "☑ "), ("[X] ", "☑ "), ("", "• ")];
        return boxes.iter().find_map(|(written, shown)| Some((shown.to_string(), text.strip_prefix(written)?)));
    }
    let number = mark.strip_suffix(['.', ')'])?;
    ((1..=4).contains(&number.len()) && number.chars().all(|c| c.is_ascii_digit())).then(|| (format!("{mark} "), text))
}
