//! The picker: by key where the choices have keys, and otherwise by search.

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use super::{Dialog, Reaction, handled_if, room_left};
use crate::i18n::tr;
use crate::protocol::{Answer, Block, Choice};
use crate::text::input_method::{half_width, to_half_width};
use crate::tui::composer::{Editor, field};
use crate::tui::pager::Page;
use crate::tui::report;
use crate::tui::terminal::Key;
use crate::tui::view::list::{self, Item};
use crate::tui::view::scroll::Scroll;
use crate::tui::view::{Panel, Row, Size, hints, style, wrap};

const LIST_ROWS: usize = 10;

/// The dialog for picking one choice from a list.
pub struct Picker {
    title: String,
    detail: Vec<Block>,
    choices: Vec<Choice>,
    /// `None` if the choices have keys.
    query: Option<Editor>,
    /// The choices that match, and the place of the selected one among them.
    matching: Vec<usize>,
    selected: usize,
    scroll: Scroll,
}

impl Picker {
    /// If no choice has a key, the picker gets a search field.
    pub fn new(title: String, detail: Vec<Block>, choices: Vec<Choice>) -> Self {
        let query = choices.iter().all(|choice| choice.key.is_none()).then(Editor::default);
        let matching = (0..choices.len()).collect();
        Self { title, detail, choices, query, matching, selected: 0, scroll: Scroll::default() }
    }

    fn blocks(&self) -> Vec<Block> {
        let own = self.matching.get(self.selected).into_iter().flat_map(|at| &self.choices[*at].detail);
        self.detail.iter().chain(own).cloned().collect()
    }

    /// Whole words match first; scattered letters only if no choice has the words.
    fn search(&mut self, query: &str) {
        let mut matcher = Matcher::new(Config::DEFAULT);
        let mut buffer = Vec::new();
        for kind in [AtomKind::Substring, AtomKind::Fuzzy] {
            let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, kind);
            let matches = |at: &usize| {
                let text = to_half_width(&self.choices[*at].searched_text());
                pattern.score(Utf32Str::new(&text, &mut buffer), &mut matcher).is_some()
            };
            self.matching = (0..self.choices.len()).filter(matches).collect();
            if !self.matching.is_empty() {
                break;
            }
        }
        (self.selected, self.scroll) = (0, Scroll::default());
    }

    fn list(&self, size: Size) -> Vec<Row> {
        let choices = || self.matching.iter().map(|at| &self.choices[*at]);
        let label = |choice: &Choice| match self.query {
            Some(_) => choice.label.clone(),
            None => format!("{}  {}", choice.key.map_or("·".into(), |key| format!("[{key}]")), choice.label),
        };
        let labels: Vec<_> = choices().map(label).collect();
        let items: Vec<_> = choices().zip(&labels).map(|(choice, label)| Item { label, about: &choice.hint }).collect();
        list::rows(&items, self.selected, size)
    }
}

impl Dialog for Picker {
    fn press(&mut self, key: &Key) -> Reaction {
        let pick = |at: Option<usize>| at.map_or(Reaction::Ignored, |at| Reaction::Answer(Answer::Choice(at)));
        if let Some(selected) = list::step(key, self.selected, self.matching.len()) {
            self.selected = selected;
            if self.choices.iter().any(|choice| !choice.detail.is_empty()) {
                self.scroll = Scroll::default();
            }
            return Reaction::Handled;
        }
        match (key, &mut self.query) {
            (Key::Enter, _) => pick(self.matching.get(self.selected).copied()),
            (Key::PageUp | Key::PageDown, _) => handled_if(self.scroll.press(key)),
            (Key::Char(letter), None) => pick(
                self.choices
                    .iter()
                    .position(|choice| choice.key.is_some_and(|key| key.eq_ignore_ascii_case(&half_width(*letter)))),
            ),
            (_, None) => Reaction::Ignored,
            (_, Some(query)) => {
                query.press(key);
                let query = to_half_width(&query.text());
                self.search(&query);
                Reaction::Handled
            }
        }
    }

    fn draw(&mut self, size: Size) -> Panel {
        let mut panel = Panel::from(wrap::words(style::bold(&self.title), size.width));
        if let Some(query) = &mut self.query {
            panel.append(field("› ", query, tr!("Type to search"), Size { height: 1, ..size }));
        }
        let has_detail = !self.detail.is_empty() || self.choices.iter().any(|choice| !choice.detail.is_empty());
        let height = if has_detail { size.height / 3 } else { size.height.saturating_sub(4) };
        let list = self.list(Size { height: height.clamp(3, LIST_ROWS), ..size });
        let keys = hints(&[("↑↓", tr!("move")), ("Enter", tr!("choose")), ("Esc", tr!("cancel"))], size.width);
        let room = room_left(size, panel.rows.len() + list.len() + keys.len() + 1);
        let mut scroll = std::mem::take(&mut self.scroll);
        let detail = scroll.draw(room, "PgDn Ctrl-O", |width| report::rows(&self.blocks(), width));
        self.scroll = scroll;
        // What a confirmation is about comes before its choices; a preview comes after its list.
        let parts = if self.query.is_some() { [list, detail] } else { [detail, list] };
        panel.append(Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(&Row::default()));
        panel.append(keys);
        panel
    }

    fn page(&self) -> Option<Page> {
        Some(Page::new(&self.title, self.blocks())).filter(|page| !page.blocks.is_empty())
    }
}
