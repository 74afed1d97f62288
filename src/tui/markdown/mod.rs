//! Markdown as it streams. Blocks are read a line at a time and a long line a row at a time, so
//! finished text is never parsed again and the work is linear in the length of the answer.

mod grid;
mod highlight;
mod inline;
mod prose;

use grid::Grid;
use highlight::Code;
use prose::{Prose, indentation};

use super::view::wrap::{self, Break};
use super::view::{Row, Span, style};
use crate::text::{is_han, tail};

/// A mark that is still open after this many bytes is taken as plain text.
const MAX_PARTIAL_LINE_BYTES: usize = 1500;
/// A longer table is printed in parts, each under its header.
const MAX_TABLE_LINES: usize = 200;
const PREVIEW_ROWS: usize = 8;

struct Fence {
    mark: String,
    indentation: usize,
    code: Code,
}

#[derive(Default)]
enum Block {
    #[default]
    None,
    /// A line so long that its first rows have been given out.
    Prose(Prose),
    Fence(Box<Fence>),
    /// A line with a bar in it. The next line tells whether it heads a table.
    Header(String),
    Table(Grid),
}

/// Renders a text that arrives in pieces, and gives out each row once it is final.
#[derive(Default)]
pub struct Markdown {
    /// The unparsed end of the current line.
    partial: String,
    block: Block,
    in_list: bool,
    has_begun: bool,
    owes_gap: bool,
    finished: Vec<Row>,
}

/// Renders a complete Markdown text.
pub fn rows(text: &str, width: usize) -> Vec<Row> {
    let mut markdown = Markdown::default();
    let mut rows = markdown.push(text, width);
    rows.extend(markdown.finish(width));
    rows
}

impl Markdown {
    /// Takes the next piece of the text, and returns the rows that it finishes.
    pub fn push(&mut self, text: &str, width: usize) -> Vec<Row> {
        for piece in text.split_inclusive('\n') {
            self.partial += piece;
            if piece.ends_with('\n') {
                self.end_line(width);
            }
        }
        if self.partial.len() > width {
            self.settle(width);
        }
        std::mem::take(&mut self.finished)
    }

    /// Ends the text, and returns the rows that were still held back.
    pub fn finish(mut self, width: usize) -> Vec<Row> {
        if !self.partial.is_empty() || matches!(self.block, Block::Prose(_)) {
            self.end_line(width);
        }
        self.close_table(width);
        self.finished
    }

    /// The rows that may still change.
    pub fn preview(&self, width: usize) -> Vec<Row> {
        let partial = tail(&self.partial, MAX_PARTIAL_LINE_BYTES);
        let is_only_marks = partial.chars().all(|c| " `~#-*|".contains(c)) || fence_mark(partial).is_some();
        let mut rows = match &self.block {
            Block::Prose(prose) => prose.clone().finish(partial, width),
            Block::Table(grid) => grid.rows(PREVIEW_ROWS - 2, width),
            Block::Header(line) => prose_rows(tail(line, MAX_PARTIAL_LINE_BYTES), width),
            _ if is_only_marks => return Vec::new(),
            Block::Fence(fence) => fence.rows(&[style::plain(fence.content(partial))], width),
            Block::None => prose_rows(partial, width),
        };
        rows.drain(..rows.len().saturating_sub(PREVIEW_ROWS));
        self.owes_gap.then(Row::default).into_iter().chain(rows).collect()
    }

    fn emit(&mut self, rows: Vec<Row>) {
        if !rows.is_empty() {
            self.finished.extend(std::mem::take(&mut self.owes_gap).then(Row::default));
            self.finished.extend(rows);
            self.has_begun = true;
        }
    }

    fn end_line(&mut self, width: usize) {
        let line = std::mem::take(&mut self.partial);
        let line = line.trim_end_matches(['\n', '\r']);
        match std::mem::take(&mut self.block) {
            Block::None => self.start_block(line, width),
            Block::Prose(prose) => self.emit(prose.finish(line, width)),
            Block::Fence(fence) if fence.is_closed_by(line) => self.owes_gap = self.has_begun,
            Block::Fence(mut fence) => {
                let spans = fence.code.line(fence.content(line));
                self.emit(fence.rows(&spans, width));
                self.block = Block::Fence(fence);
            }
            Block::Header(header) => match Grid::start(&header, line) {
                Some(grid) => self.block = Block::Table(grid),
                None => {
                    self.emit(prose_rows(&header, width));
                    self.start_block(line, width);
                }
            },
            Block::Table(mut grid) if line.contains('|') => {
                if grid.body.len() == MAX_TABLE_LINES {
                    self.emit(grid.rows(MAX_TABLE_LINES, width));
                    grid.body.clear();
                }
                grid.push(line);
                self.block = Block::Table(grid);
            }
            Block::Table(grid) => {
                self.emit(grid.rows(MAX_TABLE_LINES, width));
                self.start_block(line, width);
            }
        }
    }

    fn start_block(&mut self, line: &str, width: usize) {
        let text = line.trim();
        let depth = indentation(line);
        let is_rule = |mark| text.matches(mark).count() >= 3 && text.chars().all(|c| c == mark || c == ' ');
        if text.is_empty() {
            self.owes_gap = self.has_begun;
        } else if let Some((mark, language)) = fence_mark(line) {
            self.owes_gap = self.has_begun;
            self.block =
                Block::Fence(Fence { mark: mark.into(), indentation: depth, code: Code::new(language) }.into());
        } else if depth >= 4 && !self.in_list && !Prose::start(line, width).0.is_item {
            self.emit(wrap::wrap(&[style::plain(line)], width, Break::Anywhere));
        } else if ['-', '*', '_'].into_iter().any(is_rule) {
            self.emit(vec![style::dim("─".repeat(width.min(24))).into()]);
        } else if text.contains('|') {
            self.block = Block::Header(line.into());
        } else {
            let (prose, text) = Prose::start(line, width);
            self.in_list = prose.is_item || (self.in_list && depth > 0);
            self.emit(prose.finish(text, width));
        }
    }

    fn close_table(&mut self, width: usize) {
        match std::mem::take(&mut self.block) {
            Block::Header(line) => self.emit(prose_rows(&line, width)),
            Block::Table(grid) => self.emit(grid.rows(MAX_TABLE_LINES, width)),
            _ => {}
        }
    }

    /// Gives out the first rows of a line of prose that is still arriving.
    fn settle(&mut self, width: usize) {
        let can_wait = self.partial.len() < MAX_PARTIAL_LINE_BYTES;
        let may_be_other = || self.partial.contains('|') || self.partial.starts_with(['`', '~', '\t']);
        let (mut prose, text) = match &self.block {
            Block::Prose(prose) => (prose.clone(), self.partial.as_str()),
            Block::None if !can_wait || !(may_be_other() || (indentation(&self.partial) >= 4 && !self.in_list)) => {
                Prose::start(&self.partial, width)
            }
            _ => return,
        };
        // The last character stays behind: what follows it decides whether a row may end there.
        let ends = text.char_indices().rev().skip(1).find(|(_, c)| *c == ' ' || is_han(*c));
        let cut = if can_wait { ends.map(|(at, c)| at + c.len_utf8()) } else { Some(text.len()) };
        let Some((settled, rest)) = cut.map(|cut| text.split_at(cut)) else { return };
        if prose.take(settled, can_wait) {
            self.partial = rest.into();
            self.in_list |= prose.is_item;
            self.emit(prose.full_rows(width));
            self.block = Block::Prose(prose);
        }
    }
}

impl Fence {
    fn is_closed_by(&self, line: &str) -> bool {
        let text = line.trim();
        text.starts_with(&self.mark) && text.chars().all(|c| self.mark.contains(c))
    }

    fn content<'a>(&self, line: &'a str) -> &'a str {
        line.split_at(line.bytes().take(self.indentation).take_while(|byte| *byte == b' ').count()).1
    }

    /// Code has a margin of spaces and no border, so that it can be copied.
    fn rows(&self, spans: &[Span], width: usize) -> Vec<Row> {
        wrap::hang(style::spaces(self.indentation.clamp(2, 8)), spans, width, Break::Anywhere)
    }
}

fn prose_rows(line: &str, width: usize) -> Vec<Row> {
    let (prose, text) = Prose::start(line, width);
    prose.finish(text, width)
}

/// The backticks or tildes that open a code block, and its language.
fn fence_mark(line: &str) -> Option<(&str, &str)> {
    let text = line.trim();
    let sign = text.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let info = text.trim_start_matches(sign);
    let mark = text.strip_suffix(info).filter(|mark| mark.len() >= 3 && !info.contains('`'))?;
    Some((mark, info.trim().split([' ', ',', ':']).next().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::view::texts;

    const ANSWER: &str = "## 结果\n\n**注意：**这里有一段很长的说明，它会折成好几行，而且 **bold text runs over the end of a row** with \
        `some code` and a [link](https://example.com) in it，最后以句号结束。\n\n- first item that is long enough to hang \
        under itself\n  1. nested\n> quoted\n\n```sh\necho **hi**\n\nls | wc\n```\n| 名称 | n |\n|---|--:|\n| 苹果🍎 | 12 |\n| a | 3 |\na | b";

    #[test]
    fn a_table_aligns_with_han_and_emoji() {
        let table = "名称 | n\n---|--:\n苹果🍎 | 12\n`a|b` | 3\n";
        assert_eq!(texts(&rows(table, 40)), ["名称     n", "──────  ──", "苹果🍎  12", "a|b      3"]);
    }

    #[test]
    fn list_items_hang() {
        assert_eq!(
            texts(&rows("- one two three\n10. four five six", 12)),
            ["• one two", "  three", "10. four", "    five six"]
        );
    }

    #[test]
    fn any_split_of_the_stream_gives_the_same_rows() {
        let mut random = fastrand::Rng::with_seed(47);
        for _ in 0..200 {
            let width = random.usize(20..90);
            let mut markdown = Markdown::default();
            let mut streamed = Vec::new();
            let mut chars = ANSWER.chars().peekable();
            while chars.peek().is_some() {
                streamed.extend(markdown.push(&chars.by_ref().take(random.usize(1..9)).collect::<String>(), width));
                assert!(markdown.preview(width).len() <= PREVIEW_ROWS + 1);
            }
            streamed.extend(markdown.finish(width));
            assert_eq!(texts(&streamed), texts(&rows(&format!("{ANSWER}\n"), width)), "at {width} columns");
        }
    }

    #[test]
    fn a_line_that_never_ends_is_not_kept() {
        for piece in ["word ", "汉字", "x", "*a ", "| b "] {
            let mut markdown = Markdown::default();
            let printed: usize = (0..2000).map(|_| markdown.push(piece, 40).len()).sum();
            assert!(printed > 0 && markdown.partial.len() <= MAX_PARTIAL_LINE_BYTES, "{piece}");
        }
    }
}
