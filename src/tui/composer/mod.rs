//! Where the user types: an editor, its menus and its history.

mod editor;
mod menu;
mod recall;

pub use editor::Editor;
use menu::{Offer, Word};
use recall::{Recall, Search};

use super::terminal::Key;
use super::view::list::{self, Item};
use super::view::{Panel, Row, Size, Span, hints, style, wrap};
use crate::commands::{read_input, read_typed_line};
use crate::i18n::tr;
use crate::protocol::{CommandInfo, Op};
use crate::text::input_method::{SLASHES, WIDE_EXCLAMATION_MARK};

const MENU_ROWS: usize = 8;
const SEARCH_ROWS: usize = 5;

/// The input area: the draft, its completion menus, and the search of earlier input.
#[derive(Default)]
pub struct Composer {
    pub editor: Editor,
    pub recall: Recall,
    commands: Vec<CommandInfo>,
    /// `None` until the workspace has been listed.
    files: Option<Vec<String>>,
    wants_files: bool,
    menu: Option<Menu>,
    search: Option<Search>,
    guess: Option<Guess>,
}

/// A Chinese mark has been taken for the start of a command. If Chinese text follows, it was punctuation.
struct Guess {
    /// What the editor starts with now.
    sign: char,
    /// What it would start with otherwise.
    as_typed: String,
}

struct Menu {
    word: Word,
    offers: Vec<Offer>,
    selected: usize,
    /// The user has moved the selection, so Enter means that entry.
    was_moved: bool,
    /// Tab came before there was anything to offer.
    owes_completion: bool,
}

impl Composer {
    /// Sets the commands that the `/` menu offers, and updates the menu if it is open.
    pub fn set_commands(&mut self, commands: Vec<CommandInfo>) {
        self.commands = commands;
        self.refill_menu();
    }

    /// Sets the paths that the `@` menu offers, and updates the menu if it is open.
    pub fn set_files(&mut self, files: Vec<String>) {
        self.files = Some(files);
        self.refill_menu();
    }

    /// Whether an `@` menu has opened since the last call, and needs a fresh list of files.
    pub fn take_file_list_request(&mut self) -> bool {
        std::mem::take(&mut self.wants_files)
    }

    /// Whether there is no draft, and no search under way.
    pub fn is_empty(&self) -> bool {
        self.editor.is_empty() && self.search.is_none()
    }

    /// Closes the search, and returns whether one was open.
    pub fn close_search(&mut self) -> bool {
        self.search.take().is_some()
    }

    /// Closes the menu or the search, if one is open.
    pub fn close_popup(&mut self) -> bool {
        self.menu.take().is_some_and(|menu| !menu.offers.is_empty()) | self.close_search()
    }

    /// What a line that is sent asks for.
    pub fn read(&self, line: &str) -> Op {
        read_typed_line(line, &self.commands)
    }

    /// Empties the editor if `key` starts a command, which is no part of a draft that the user has not touched.
    pub fn make_way_for(&mut self, key: &Key) {
        match key {
            Key::Char('/') => {}
            Key::Char(sign) if SLASHES.contains(sign) => {
                self.guess = Some(Guess { sign: *sign, as_typed: format!("{}{sign}", self.editor.text()) });
            }
            Key::Paste(text) if matches!(read_input(text, &self.commands), Op::Command(_)) => {}
            _ => return,
        }
        self.editor.set("");
    }

    /// Handles a key. Returns the draft's text if the key sends it.
    pub fn press(&mut self, key: &Key) -> Option<String> {
        if *key == Key::Char(WIDE_EXCLAMATION_MARK) && self.is_empty() {
            // In two steps, so that the editor's undo gives the mark back.
            self.editor.press(key);
            self.editor.set("!");
            self.guess = Some(Guess { sign: '!', as_typed: WIDE_EXCLAMATION_MARK.into() });
            return None;
        }
        let sent = self.route(key);
        self.settle_guess();
        sent
    }

    fn settle_guess(&mut self) {
        let Some(guess) = self.guess.take() else { return };
        let text = self.editor.text();
        let Some(rest) = text.strip_prefix(guess.sign) else { return };
        let may_name_a_command = self.menu.as_ref().is_some_and(|menu| !menu.offers.is_empty());
        match rest.trim_start().chars().next() {
            Some(c) if c.is_ascii() => {}
            Some(_) if !may_name_a_command => {
                self.editor.set(&format!("{}{rest}", guess.as_typed));
                self.menu = None;
            }
            _ => self.guess = Some(guess),
        }
    }

    fn route(&mut self, key: &Key) -> Option<String> {
        if self.search.is_some() {
            self.press_in_search(key);
            return None;
        }
        if self.press_in_menu(key) {
            return None;
        }
        match key {
            Key::Enter if self.editor.before_caret().ends_with('\\') => self.editor.replace_before(1, "\n"),
            Key::Enter => return self.take(),
            Key::Ctrl('r') => self.search = Some(Search { query: Editor::default(), skipped: 0 }),
            Key::Tab if self.editor.unfold() => {}
            Key::Tab if self.menu.is_none() && !self.editor.is_empty() => self.editor.insert("\t"),
            _ if self.editor.press(key) => {
                self.follow_word();
                return None;
            }
            Key::Up | Key::Ctrl('p') => self.recall.older(&mut self.editor),
            Key::Down | Key::Ctrl('n') => self.recall.newer(&mut self.editor),
            _ => return None,
        }
        self.menu = None;
        None
    }

    /// Empties the editor, and returns its text unless that is blank. Up brings the text back.
    pub fn take(&mut self) -> Option<String> {
        let text = std::mem::take(&mut self.editor).text().trim_end().to_string();
        (self.menu, self.guess) = (None, None);
        Some(text).filter(|text| !text.is_empty()).inspect(|text| self.recall.add(text))
    }

    fn press_in_menu(&mut self, key: &Key) -> bool {
        let Some(menu) = &mut self.menu else { return false };
        if menu.offers.is_empty() {
            menu.owes_completion = *key == Key::Tab;
            return menu.owes_completion;
        }
        if let Some(selected) = list::step(key, menu.selected, menu.offers.len()) {
            (menu.selected, menu.was_moved) = (selected, true);
            return true;
        }
        let is_command = matches!(menu.word, Word::Command(_));
        let is_whole = !menu.was_moved && menu.offers[0].label.trim_end_matches('/') == menu.word.typed();
        match key {
            Key::Tab => self.complete(),
            Key::Enter if is_command && self.editor.after_caret().is_empty() => {
                self.complete();
                return false;
            }
            Key::Enter if !is_command && !is_whole => self.complete(),
            _ => return false,
        }
        true
    }

    fn complete(&mut self) {
        if let Some(menu) = self.menu.take()
            && let Some(offer) = menu.offers.get(menu.selected)
            && Word::ending(self.editor.before_caret()).as_ref() == Some(&menu.word)
        {
            self.editor.replace_before(menu.word.length_in(self.editor.before_caret()), &offer.completion);
        }
    }

    fn follow_word(&mut self) {
        let at_word_end = self.editor.after_caret().chars().next().is_none_or(|c| !c.is_ascii_graphic());
        let word = if at_word_end { Word::ending(self.editor.before_caret()) } else { None };
        let earlier = self.menu.as_ref().map(|menu| &menu.word);
        if word.as_ref() != earlier {
            self.wants_files |= matches!(word, Some(Word::File(_))) && !matches!(earlier, Some(Word::File(_)));
            self.menu = word.map(|word| Menu {
                word,
                offers: Vec::new(),
                selected: 0,
                was_moved: false,
                owes_completion: false,
            });
            self.refill_menu();
        }
    }

    fn refill_menu(&mut self) {
        let Some(menu) = self.menu.as_mut().filter(|menu| !menu.was_moved) else { return };
        menu.offers = menu.word.offers(&self.commands, self.files.as_deref().unwrap_or_default());
        if menu.owes_completion && !menu.offers.is_empty() {
            self.complete();
        }
    }

    fn press_in_search(&mut self, key: &Key) {
        let Some(search) = &mut self.search else { return };
        let query = search.query.text();
        match key {
            Key::Ctrl('r') | Key::Down => {
                search.skipped += usize::from(self.recall.matches(&query).nth(search.skipped + 1).is_some());
            }
            Key::Ctrl('s') | Key::Up => search.skipped = search.skipped.saturating_sub(1),
            Key::Enter | Key::Tab => {
                if let Some(entry) = self.recall.matches(&query).nth(search.skipped) {
                    self.editor.set(entry);
                }
                self.search = None;
            }
            _ if search.query.press(key) => search.skipped = 0,
            _ => {}
        }
    }

    /// The band that holds the text.
    pub fn draw(&mut self, placeholder: &str, size: Size) -> Panel {
        let mut panel = match &mut self.search {
            Some(search) => field(tr!("History: "), &mut search.query, "", size),
            None => field("› ", &mut self.editor, placeholder, size),
        };
        panel.rows.push(Row::default());
        let mut band = Panel::from(vec![Row::default()]);
        band.append(panel);
        for row in &mut band.rows {
            row.style = style::BAND;
        }
        band
    }

    /// The rows that stand in for the footer while a menu or the search is open.
    pub fn popup(&self, size: Size) -> Option<Vec<Row>> {
        if let Some(search) = &self.search {
            let query = search.query.text();
            let found = self.recall.matches(&query).take(search.skipped + SEARCH_ROWS);
            let items: Vec<_> = found.map(|entry| Item { label: entry, about: "" }).collect();
            let mut rows = list::rows(&items, search.skipped, Size { height: size.height.min(SEARCH_ROWS), ..size });
            let keys = [("Enter", tr!("take")), ("Ctrl-R", tr!("older")), ("Esc", tr!("cancel"))];
            rows.extend(wrap::indent(hints(&keys, size.width.saturating_sub(2)), &style::spaces(2)));
            return Some(rows);
        }
        let menu = self.menu.as_ref().filter(|menu| !menu.offers.is_empty())?;
        let items: Vec<_> = menu.offers.iter().map(|offer| Item { label: &offer.label, about: &offer.about }).collect();
        Some(list::rows(&items, menu.selected, Size { height: size.height.min(MENU_ROWS), ..size }))
    }
}

/// Draws `editor` after `prompt`, with `placeholder` while it is empty.
pub fn field(prompt: &'static str, editor: &mut Editor, placeholder: &str, size: Size) -> Panel {
    let prompt = Span::styled(prompt, style::KEY);
    let width = size.width.saturating_sub(prompt.width()).max(2);
    let mut panel = editor.draw(Size { width, ..size }).indented(&style::spaces(prompt.width()));
    if let Some(first) = panel.rows.first_mut() {
        first.spans[0] = prompt;
        first.spans.extend(editor.is_empty().then(|| style::dim(crate::text::one_line(placeholder, width))));
    }
    panel
}
