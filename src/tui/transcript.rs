//! What is finished. Rows wait here only until the next frame prints them.

use std::collections::VecDeque;

use super::markdown::Markdown;
use super::pager::Page;
use super::view::wrap::{self, Break};
use super::view::{Row, Span, style, tool};
use crate::i18n::{count, tr};
use crate::protocol::{Actor, Block, Level, ToolReport};
use crate::text::head;

/// How many outputs Ctrl-O can go back through.
const MAX_PAGES: usize = 100;
/// Of a long message, this much is echoed.
const ECHO_ROWS: usize = 20;
const ECHO_CHARS: usize = 8000;

/// Which part of a model's reply is streaming.
#[derive(Clone, Copy, PartialEq)]
pub enum TextKind {
    Answer,
    Reasoning,
}

/// The conversation's finished rows, the reply that is streaming, and the pages that Ctrl-O shows.
#[derive(Default)]
pub struct Transcript {
    pub width: usize,
    pub hides_reasoning: bool,
    pub pages: VecDeque<Page>,
    unprinted: Vec<Row>,
    stream: Option<(TextKind, Markdown)>,
    /// Reasoning that was not shown, for Ctrl-O.
    unshown: String,
    /// The last entry was a tool's single row, so another can follow with no gap.
    after_tool_row: bool,
}

impl Transcript {
    /// The rows that were finished since the last call, for printing once.
    pub fn take_unprinted(&mut self) -> Vec<Row> {
        std::mem::take(&mut self.unprinted)
    }

    /// Adds an entry, after a blank row.
    pub fn add(&mut self, rows: Vec<Row>) {
        if !rows.is_empty() {
            self.end_stream();
            self.after_tool_row = false;
            self.unprinted.push(Row::default());
            self.unprinted.extend(rows);
        }
    }

    /// Adds rows that are laid out for the width inside the margin.
    pub fn add_indented(&mut self, lay_out: impl FnOnce(usize) -> Vec<Row>) {
        self.add(wrap::indent(lay_out(self.inner_width()), &style::spaces(2)));
    }

    /// Echoes the user's message. A long one is cut, and kept whole for Ctrl-O.
    pub fn user(&mut self, text: &str) {
        let shown = head(text, ECHO_CHARS);
        let mut rows = wrap::hang(Span::styled("› ", style::KEY), &[style::bold(shown)], self.width, Break::Words);
        if rows.len() > ECHO_ROWS || shown.len() < text.len() {
            rows.truncate(ECHO_ROWS);
            rows.push(
                style::dim(tr!("  … %{lines} in all · Ctrl-O", lines = count(text.lines().count(), "line"))).into(),
            );
            self.keep(Page::new(tr!("Your message"), vec![Block::Text(text.into())]));
        }
        self.add(rows.into_iter().map(|row| row.style(style::BAND)).collect());
    }

    /// Adds a notice, without ending the reply that is streaming.
    pub fn notice(&mut self, level: Level, text: &str) {
        let (mark, ink) = match level {
            Level::Info => ("  ", style::DIM),
            Level::Warning => ("! ", style::WARNING),
            Level::Error => ("✗ ", style::BAD),
        };
        let rows = wrap::hang(
            Span::styled(mark, ink),
            &[Span::styled(text.trim_end().to_string(), ink)],
            self.width,
            Break::Words,
        );
        // A notice from the background must not end a code block that is still streaming.
        let stream = self.stream.take();
        self.add(rows);
        self.unprinted.extend(stream.is_some().then(Row::default));
        self.stream = stream;
    }

    /// Adds a finished call, and keeps its whole output for Ctrl-O.
    pub fn tool(&mut self, report: ToolReport, actor: &Actor) {
        let rows = tool::finished(&report, actor, self.width);
        let is_one_row = rows.len() == 1;
        if self.after_tool_row {
            self.unprinted.extend(rows);
        } else {
            self.add(rows);
        }
        self.after_tool_row = is_one_row;
        self.keep(Page::of_call(report));
    }

    /// Adds a piece of a reply, as Markdown. Hidden reasoning is only kept for Ctrl-O.
    pub fn stream(&mut self, kind: TextKind, text: &str) {
        if kind == TextKind::Reasoning && self.hides_reasoning {
            self.unshown += text;
            return;
        }
        if self.stream.as_ref().is_none_or(|(current, _)| *current != kind) {
            if text.trim().is_empty() {
                return;
            }
            self.end_stream();
            self.unprinted.push(Row::default());
            (self.stream, self.after_tool_row) = (Some((kind, Markdown::default())), false);
        }
        let width = self.inner_width();
        if let Some((_, markdown)) = &mut self.stream {
            self.unprinted.extend(styled_as(kind, markdown.push(text, width)));
        }
    }

    /// Finishes the reply that is streaming, if there is one.
    pub fn end_stream(&mut self) {
        if let Some((kind, markdown)) = self.stream.take() {
            self.unprinted.extend(styled_as(kind, markdown.finish(self.inner_width())));
        }
        if !self.unshown.is_empty() {
            let reasoning = Block::Markdown(std::mem::take(&mut self.unshown));
            self.keep(Page::new(tr!("Reasoning"), vec![reasoning]));
        }
    }

    /// Hides or shows reasoning. Showing it again also shows what the current reply has reasoned so far.
    pub fn toggle_reasoning(&mut self) {
        self.hides_reasoning ^= true;
        if !self.hides_reasoning {
            let unshown = std::mem::take(&mut self.unshown);
            self.stream(TextKind::Reasoning, &unshown);
        } else if matches!(self.stream, Some((TextKind::Reasoning, _))) {
            self.end_stream();
        }
    }

    /// The end of the stream, which may still change.
    pub fn preview(&self) -> Vec<Row> {
        self.stream
            .as_ref()
            .map(|(kind, markdown)| styled_as(*kind, markdown.preview(self.inner_width())))
            .unwrap_or_default()
    }

    fn keep(&mut self, page: Page) {
        if self.pages.len() == MAX_PAGES {
            self.pages.pop_front();
        }
        self.pages.push_back(page);
    }

    fn inner_width(&self) -> usize {
        self.width.saturating_sub(2)
    }
}

fn styled_as(kind: TextKind, mut rows: Vec<Row>) -> Vec<Row> {
    for row in rows.iter_mut().filter(|row| row.width() > 0) {
        if kind == TextKind::Reasoning {
            for span in &mut row.spans {
                span.style = style::DIM.italic();
            }
        }
        row.spans.insert(0, style::spaces(2));
    }
    rows
}
