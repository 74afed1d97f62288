//! Emphasis, code and links within one line.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;

use crate::tui::view::{Span, style, wrap};

/// A noncharacter, which the parser takes for a letter and which is never shown.
const FILLER: char = '\u{fdd0}';

/// One line's text as styled spans.
pub struct Inline {
    pub spans: Vec<Span>,
    /// It holds a mark that later text may still close.
    pub is_open: bool,
}

/// Styles the inline Markdown of `text`, on top of `base`.
pub fn parse(text: &str, base: Style) -> Inline {
    if !text.contains(['*', '_', '`', '[', '~', '\\', '<', '&']) {
        return Inline { spans: vec![Span::styled(text.to_string(), base)], is_open: false };
    }
    // The guards keep spaces at both ends, and stop the line from being read as a block.
    let guard = (format!("{FILLER}. "), format!(" .{FILLER}"));
    let source = format!("{}{}{}", guard.0, with_fillers(text), guard.1);
    let mut spans = Vec::<Span>::new();
    let mut styles = vec![base];
    let mut links = Vec::new();
    let mut is_open = false;
    let mut literal = String::new();
    for (event, range) in Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH).into_offset_iter() {
        let current = styles.last().copied().unwrap_or(base);
        let written = wrap::part(&source, &range);
        let mut show = |text: &str, style| {
            let text = text.replace(&guard.0, "").replace(&guard.1, "").replace(FILLER, "");
            spans.push(Span::styled(text, style));
        };
        match event {
            // `__init__` is a name far more often than it is bold.
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if written.starts_with('_') => show("__", current),
            Event::Start(Tag::Strikethrough) | Event::End(TagEnd::Strikethrough) if !written.starts_with("~~") => {
                show("~", current);
            }
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if is_code(&source, &range) => show("**", current),
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) if is_code(&source, &range) => {
                show("*", current)
            }
            Event::Start(Tag::Strong) => styles.push(current.bold()),
            Event::Start(Tag::Emphasis) => styles.push(current.italic()),
            Event::Start(Tag::Strikethrough) => styles.push(current.crossed_out()),
            Event::End(TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough) => drop(styles.pop()),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                styles.push(current.underlined());
                let is_shown = written.starts_with('<') || written.starts_with(&format!("[{dest_url}]"));
                links.push((!is_shown).then_some(dest_url));
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                styles.pop();
                if let Some(address) = links.pop().flatten() {
                    show(&format!(" ({address})"), style::DIM);
                }
            }
            Event::Code(code) => show(&code, current.patch(style::ACCENT)),
            Event::InlineHtml(tag) if matches!(&*tag, "<br>" | "<br/>" | "<br />") => show("\n", current),
            Event::InlineHtml(text) | Event::Html(text) => show(&text, current),
            Event::SoftBreak | Event::HardBreak => show(" ", current),
            Event::Text(text) => {
                is_open |= text.contains(['*', '`']);
                literal += &text;
                show(&text, current);
            }
            _ => {}
        }
    }
    is_open |= literal.contains("~~") || literal.contains(" _") || literal.rfind('[') > literal.rfind(']');
    Inline { spans, is_open }
}

/// Whether the stars at both ends of `range` belong to a product or to globs. As emphasis, `2*3*4` would read `234`.
fn is_code(source: &str, range: &Range<usize>) -> bool {
    let (before, written, after) =
        (source.split_at(range.start).0, wrap::part(source, range), source.split_at(range.end).1);
    let is_product = before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == ')')
        && after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '(');
    let is_glob = (before.ends_with('/') || written.starts_with("*.")) && written.trim_end_matches('*').ends_with('/');
    written.starts_with('*') && (is_product || is_glob)
}

/// CommonMark does not close `**注意：**这里`, as it wants a space after punctuation and Chinese has
/// none. A letter between the punctuation and the stars makes the rule hold.
fn with_fillers(text: &str) -> String {
    let is_punctuation = |c: char| !c.is_alphanumeric() && !c.is_whitespace() && c != '\\';
    let mut filled = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if c != '*' {
            filled.push(c);
            continue;
        }
        let mut stars = String::from(c);
        stars.extend(std::iter::from_fn(|| chars.next_if_eq(&'*')));
        let (before, after) = (filled.chars().next_back().unwrap_or(' '), chars.peek().copied().unwrap_or(' '));
        let is_wide = !before.is_ascii() || !after.is_ascii();
        filled.extend((is_wide && is_punctuation(before) && after.is_alphanumeric()).then_some(FILLER));
        filled += &stars;
        filled.extend((is_wide && before.is_alphanumeric() && is_punctuation(after)).then_some(FILLER));
    }
    filled
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text, with bold parts in braces.
    fn shown(text: &str) -> String {
        let spell = |span: Span| match span.style == style::BOLD {
            true => format!("{{{}}}", span.content),
            false => span.content.into(),
        };
        parse(text, style::PLAIN).spans.into_iter().map(spell).collect::<String>().replace("}{", "")
    }

    #[test]
    fn bold_closes_next_to_chinese_punctuation() {
        assert_eq!(shown("**注意：**这里"), "{注意：}这里");
        assert_eq!(shown("他说**“不行”**了，`a**：**b`"), "他说{“不行”}了，a**：**b");
    }

    #[test]
    fn products_and_globs_keep_their_stars() {
        for text in
            ["2*3*4", "a*b + c*d", "2**8 or 2**16", "src/*.rs and tests/*.rs", "*.md or a/*.rs", "a/**/b c/**/d"]
        {
            assert_eq!(shown(text), text);
        }
        assert_eq!(
            shown("用Rust**2024**版，**yes**/**no** in **.github/**"),
            "用Rust{2024}版，{yes}/{no} in {.github/}"
        );
        assert_eq!(shown("an *italic* word"), "an italic word");
    }

    #[test]
    fn code_like_prose_keeps_its_characters() {
        for text in
            [" Vec<String> in __init__.py ", "a * b and snake_case_name", "~5 to 10~ and a[0]", "1. # not a block &"]
        {
            assert_eq!(shown(text), text);
        }
        assert_eq!(shown("[docs](https://example.com)"), "docs (https://example.com)");
    }
}
