//! A question in words: pick one of its options, or type an answer.

use super::{Dialog, Reaction, handled_if, room_left};
use crate::i18n::tr;
use crate::protocol::{Actor, Answer};
use crate::text::input_method::to_half_width;
use crate::tui::composer::{Editor, field};
use crate::tui::terminal::Key;
use crate::tui::view::scroll::Scroll;
use crate::tui::view::wrap::{self, Break};
use crate::tui::view::{Panel, Row, Size, Span, hints, list, style, tool};

/// The dialog for a question whose answer is text.
pub struct Text {
    prompt: String,
    options: Vec<String>,
    selected: usize,
    editor: Editor,
    is_hidden: bool,
    scroll: Scroll,
}

impl Text {
    /// With `is_hidden`, as for a key, the answer is shown as dots and is left out of the transcript.
    pub fn new(prompt: String, options: Vec<String>, is_hidden: bool, actor: &Actor) -> Self {
        let prompt = tool::owner(actor).map(|owner| format!("[{owner}] ")).unwrap_or_default() + &prompt;
        let editor = if is_hidden { Editor::hidden() } else { Editor::default() };
        Self { prompt, options, selected: 0, editor, is_hidden, scroll: Scroll::default() }
    }

    /// The option that Enter would give: the selected one, or the one whose number is typed.
    fn chosen(&self) -> Option<usize> {
        let typed = self.editor.text();
        let at = match typed.trim() {
            "" => self.selected,
            // Where the options are numbers themselves, a typed one means itself.
            typed => self
                .options
                .iter()
                .position(|option| to_half_width(option) == to_half_width(typed))
                .or(to_half_width(typed).parse::<usize>().ok()?.checked_sub(1))?,
        };
        (at < self.options.len()).then_some(at)
    }

    fn option_rows(&self, size: Size) -> Vec<Row> {
        let chosen = self.chosen();
        let option = |(at, option): (usize, &String)| {
            let (mark, ink) = if Some(at) == chosen { ('▸', style::KEY) } else { (' ', style::PLAIN) };
            let mark = Span::styled(format!("{mark} {}. ", at + 1), ink);
            wrap::hang(mark, &[Span::styled(option.clone(), ink)], size.width, Break::Words)
        };
        let options: Vec<_> = self.options.iter().enumerate().map(option).collect();
        let through_chosen: usize = options.iter().take(chosen.unwrap_or(0) + 1).map(Vec::len).sum();
        options.into_iter().flatten().skip(through_chosen.saturating_sub(size.height)).take(size.height).collect()
    }
}

impl Dialog for Text {
    fn press(&mut self, key: &Key) -> Reaction {
        if let Some(selected) = list::step(key, self.selected, self.options.len())
            && self.editor.is_empty()
        {
            self.selected = selected;
            return Reaction::Handled;
        }
        if *key != Key::Enter {
            return handled_if(self.editor.press(key) || self.scroll.press(key));
        }
        let answer = self.chosen().map_or_else(|| self.editor.text().trim().into(), |at| self.options[at].clone());
        Reaction::Answer(Answer::Text(answer))
    }

    fn draw(&mut self, size: Size) -> Panel {
        let mut foot = Panel::from(self.option_rows(Size { height: size.height * 2 / 3, ..size }));
        let placeholder = if self.options.is_empty() { "" } else { tr!("Or type your own answer") };
        foot.append(field("› ", &mut self.editor, placeholder, Size { height: 3, ..size }));
        let keys = [("↑↓", tr!("move")), ("Enter", tr!("answer")), ("Esc", tr!("cancel"))];
        foot.append(hints(&keys[usize::from(self.options.is_empty())..], size.width));
        let prompt = |width| wrap::words(style::bold(&self.prompt), width);
        let mut panel = Panel::from(self.scroll.draw(room_left(size, foot.rows.len()), "PgUp PgDn", prompt));
        panel.append(foot);
        panel
    }

    fn record(&self, answer: &Answer, width: usize) -> Vec<Row> {
        let Answer::Text(answer) = answer else { return Vec::new() };
        let answer = if self.is_hidden { style::dim(tr!("(hidden)")) } else { style::plain(answer) };
        let mut rows = wrap::hang(Span::styled("? ", style::KEY), &[style::plain(&self.prompt)], width, Break::Words);
        rows.extend(wrap::hang(Span::styled("› ", style::KEY), &[answer], width, Break::Words));
        rows
    }
}
