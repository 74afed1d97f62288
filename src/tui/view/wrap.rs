//! Wrapping and cutting styled text by its width on screen.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::{Row, Span, style};
use crate::text::{head, printable, width};

/// These never start a row, even inside a word that is too long for one.
const CLOSING: &str = "，。、；：！？）】》」』〉”’…,.;:!?)]}";

/// Where a line may be broken into rows.
#[derive(Clone, Copy, PartialEq)]
pub enum Break {
    /// Where Unicode allows it. Spaces at a break are dropped.
    Words,
    /// At the last column, keeping every character: for code, commands and diffs.
    Anywhere,
}

/// Control codes as visible signs, and tabs as spaces.
pub fn clean(text: &str) -> String {
    printable(text).replace('\t', "    ")
}

/// A byte range of `text`. It is empty if the range is out of bounds or splits a character.
pub fn part<'a>(text: &'a str, range: &Range<usize>) -> &'a str {
    text.get(range.clone()).unwrap_or_default()
}

/// The bytes of each row of one clean line. There is always at least one.
pub fn ranges(line: &str, columns: usize, at: Break) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let mut start = 0;
    if line.len() > columns {
        let mut allowed = unicode_linebreak::linebreaks(line).map(|(offset, _)| offset).peekable();
        let mut used = 0;
        let mut best = 0;
        let mut fallback = 0;
        for (offset, grapheme) in line.grapheme_indices(true) {
            if at == Break::Words {
                while allowed.next_if(|next| *next < offset).is_some() {}
                if !grapheme.starts_with(|c| c == ' ' || CLOSING.contains(c)) {
                    fallback = offset;
                    let is_allowed =
                        allowed.peek() == Some(&offset) && !is_leading_slash(line, offset.saturating_sub(1));
                    if is_allowed || is_leading_slash(line, offset) {
                        best = offset;
                    }
                }
            }
            let needed = width(grapheme);
            let hangs = at == Break::Words && grapheme == " ";
            while used + needed > columns && offset > start && !hangs {
                let cut = [best, fallback].into_iter().find(|cut| *cut > start).unwrap_or(offset);
                rows.push(start..cut);
                (start, used) = (cut, width(part(line, &(cut..offset))));
            }
            used += needed;
        }
    }
    rows.push(start..line.len());
    rows
}

/// Unicode allows a break after any slash and never before one. But the slash of `/undo` belongs to what follows.
fn is_leading_slash(line: &str, offset: usize) -> bool {
    line.as_bytes().get(offset) == Some(&b'/') && (offset == 0 || line.as_bytes()[offset - 1] == b' ')
}

/// Clean text in one piece, with the style that ends at each offset.
#[derive(Default)]
pub struct Styled {
    pub text: String,
    ends: Vec<(usize, ratatui::style::Style)>,
}

impl Styled {
    /// Appends text that has already been through `clean`.
    pub fn push(&mut self, clean_text: &str, style: ratatui::style::Style) {
        self.text += clean_text;
        self.ends.pop_if(|last| last.1 == style);
        self.ends.push((self.text.len(), style));
    }

    /// A byte range of the text as a row, with its styles.
    pub fn row(&self, range: Range<usize>) -> Row {
        let mut spans = Vec::new();
        let mut start = range.start;
        for (end, style) in &self.ends[self.ends.partition_point(|(end, _)| *end <= range.start)..] {
            if start >= range.end {
                break;
            }
            spans.push(Span::styled(part(&self.text, &(start..range.end.min(*end))).to_string(), *style));
            start = *end;
        }
        spans.into()
    }

    /// The bytes of each row of all its lines.
    pub fn ranges(&self, columns: usize, at: Break) -> Vec<Range<usize>> {
        let mut rows = Vec::new();
        let mut start = 0;
        for line in self.text.split('\n') {
            rows.extend(ranges(line, columns, at).into_iter().map(|row| start + row.start..start + row.end));
            start += line.len() + 1;
        }
        rows
    }
}

/// Cleans the spans' text, and breaks it into rows of `columns`. There is always at least one row.
pub fn wrap(spans: &[Span], columns: usize, at: Break) -> Vec<Row> {
    let mut styled = Styled::default();
    for span in spans.iter() {
        styled.push(&clean(&span.content), span.style);
    }
    let row = |range: Range<usize>| {
        let text = part(&styled.text, &range);
        // Text that is still streaming goes on after its last space.
        let is_open_end = range.end == styled.text.len() && width(text) <= columns + 1;
        let kept = if at == Break::Anywhere || is_open_end { text } else { text.trim_end_matches(' ') };
        styled.row(range.start..range.start + kept.len())
    };
    styled.ranges(columns, at).into_iter().map(row).collect()
}

/// Wraps one span between words.
pub fn words(span: Span, columns: usize) -> Vec<Row> {
    wrap(&[span], columns, Break::Words)
}

/// Wraps after `mark`, with later rows starting under the text.
pub fn hang(mark: Span, spans: &[Span], columns: usize, at: Break) -> Vec<Row> {
    let margin = style::spaces(mark.width());
    let mut rows = indent(wrap(spans, columns.saturating_sub(mark.width()), at), &margin);
    if let Some(first) = rows.first_mut() {
        first.spans[0] = mark;
    }
    rows
}

/// Puts `margin` before every row.
pub fn indent(mut rows: Vec<Row>, margin: &Span) -> Vec<Row> {
    for row in rows.iter_mut() {
        row.spans.insert(0, margin.clone());
    }
    rows
}

/// One row, ending in `…` if it was cut.
pub fn fit(mut row: Row, columns: usize) -> Row {
    for span in &mut row.spans {
        span.content = clean(head(&span.content, (columns + 1) * 8)).replace('\n', " ").into();
    }
    if row.width() > columns {
        let kept = wrap(&row.spans, columns.saturating_sub(1), Break::Anywhere).swap_remove(0);
        row.spans = kept.spans.into_iter().chain([style::dim("…")]).collect();
    }
    row
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::view::texts;

    #[test]
    fn sixty_han_characters_fill_three_rows_of_forty_one_columns() {
        assert_eq!(texts(&words(style::plain("汉".repeat(60)), 41)), vec!["汉".repeat(20); 3]);
    }

    #[test]
    fn rows_fit_lose_nothing_and_never_start_with_closing_punctuation() {
        let pieces = ["汉字", "好，", "完。", "（注）", " word ", "a-long/path_name.rs", "👨‍👩‍👧", "é", "“引”"];
        let mut random = fastrand::Rng::with_seed(48);
        for _ in 0..500 {
            let text: String = (0..30).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let columns = random.usize(8..50);
            let rows = texts(&words(style::plain(&text), columns));
            assert_eq!(rows.concat().replace(' ', ""), text.replace(' ', ""));
            for row in &rows {
                assert!(width(row) <= columns && !row.starts_with(|c| CLOSING.contains(c)), "{columns}: {rows:#?}");
            }
        }
    }

    #[test]
    fn a_command_keeps_its_slash() {
        assert_eq!(texts(&words(style::plain("输入 /undo"), 8)), ["输入", "/undo"]);
        assert_eq!(texts(&words(style::plain("src/main.rs"), 8)), ["src/", "main.rs"]);
    }

    #[test]
    fn a_cut_row_shows_that_it_was_cut() {
        assert_eq!(fit(Row::from("你好\x1b世界"), 7).to_string(), "你好␛…");
    }
}
