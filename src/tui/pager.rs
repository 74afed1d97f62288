//! Full output on the alternate screen.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::composer::{Editor, field};
use super::report;
use super::terminal::Key;
use super::view::scroll::Scroll;
use super::view::{Panel, Row, Size, hints, style, tool, wrap};
use crate::i18n::tr;
use crate::protocol::{Block, ToolReport};

const MAX_BYTES: u64 = 4 << 20;

/// One output that the pager can show.
#[derive(Clone)]
pub struct Page {
    pub title: String,
    pub blocks: Vec<Block>,
    /// A file that holds more than the blocks do.
    pub whole: Option<PathBuf>,
}

impl Page {
    pub fn new(title: impl Into<String>, blocks: Vec<Block>) -> Self {
        Self { title: title.into(), blocks, whole: None }
    }

    /// The page for a finished call: its diffs and its text, or its spill file if it has one.
    pub fn of_call(report: ToolReport) -> Self {
        let text = Block::Text(tool::without_colours(&report.shown()));
        let blocks = report.diff.into_iter().chain(report.changes).map(Block::Diff).chain([text]).collect();
        Self {
            title: format!("{} {}", tool::verb(&report.call.name), report.call.summary),
            blocks,
            whole: report.spill,
        }
    }

    fn rows(&self, width: usize) -> Vec<Row> {
        match self.whole.as_deref().and_then(read_start) {
            Some(text) => report::rows(&[Block::Text(text)], width),
            None => report::rows(&self.blocks, width),
        }
    }
}

fn read_start(file: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    crate::workspace::open_regular(file).ok()?.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
    let mut note = String::new();
    if bytes.len() as u64 == MAX_BYTES {
        bytes.truncate(memchr::memrchr(b'\n', &bytes).unwrap_or(bytes.len()));
        note = tr!("\n… The rest is in %{file}", file = file.display());
    }
    Some(tool::without_colours(&crate::text::decode(&bytes)) + &note)
}

/// The full-screen viewer that Ctrl-O opens, with scrolling and search.
pub struct Pager {
    pages: Vec<Page>,
    at: usize,
    scroll: Scroll,
    /// The search being typed.
    typing: Option<Editor>,
    query: String,
    has_missed: bool,
}

impl Pager {
    /// Opens at the last page. Returns `None` if there are no pages.
    pub fn open(pages: Vec<Page>) -> Option<Self> {
        let at = pages.len().checked_sub(1)?;
        Some(Self { pages, at, scroll: Scroll::default(), typing: None, query: String::new(), has_missed: false })
    }

    /// Handles a key, and returns whether the pager stays open.
    pub fn press(&mut self, key: &Key) -> bool {
        self.has_missed = false;
        if let Some(editor) = &mut self.typing {
            match key {
                Key::Enter => {
                    self.query = editor.text();
                    (self.has_missed, self.typing) = (!self.scroll.find(&self.query), None);
                }
                Key::Esc | Key::Ctrl('c') => self.typing = None,
                _ => drop(editor.press(key)),
            }
            return true;
        }
        let key = &key.as_shortcut();
        match key {
            Key::Esc | Key::Char('q') | Key::Ctrl('c' | 'o') => return false,
            // Over a slow link, several keys come as one.
            Key::Paste(keys) => return keys.chars().all(|key| self.press(&Key::Char(key))),
            Key::Left => self.turn_to(self.at.saturating_sub(1)),
            Key::Right => self.turn_to((self.at + 1).min(self.pages.len() - 1)),
            Key::Char('/') => self.typing = Some(Editor::default()),
            Key::Char('n') => self.has_missed = !self.scroll.find(&self.query),
            _ => {
                self.scroll.press(match key {
                    Key::Char('k') => &Key::Up,
                    Key::Char('j') | Key::Enter => &Key::Down,
                    Key::Char('b') | Key::Ctrl('b') => &Key::PageUp,
                    Key::Char(' ') | Key::Ctrl('f') => &Key::PageDown,
                    Key::Char('g') => &Key::Home,
                    Key::Char('G') => &Key::End,
                    other => other,
                });
            }
        }
        true
    }

    fn turn_to(&mut self, at: usize) {
        (self.at, self.scroll) = (at, Scroll::default());
    }

    /// The whole screen: a title, the visible part of the page, and the keys or the search field.
    pub fn draw(&mut self, size: Size) -> Panel {
        let page = &self.pages[self.at];
        let title = vec![style::dim(format!("{}/{} ", self.at + 1, self.pages.len())), style::bold(&page.title)];
        let foot = match &mut self.typing {
            Some(editor) => field("/", editor, "", Size { height: 1, ..size }),
            None if self.has_missed => vec![Row::styled(tr!("Not found."), style::WARNING)].into(),
            None => hints(
                &[("q", tr!("close")), ("←→", tr!("other calls")), ("/", tr!("find")), ("n", tr!("next"))],
                size.width,
            )
            .into(),
        };
        let height = size.height.saturating_sub(1 + foot.rows.len());
        let mut panel = Panel::from(vec![wrap::fit(title.into(), size.width).style(style::BAND)]);
        panel.append(self.scroll.draw(Size { height, ..size }, "↑↓ PgUp PgDn", |width| page.rows(width)));
        panel.rows.resize(1 + height, Row::default());
        panel.append(foot);
        panel
    }
}
