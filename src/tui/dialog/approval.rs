//! Calls that need approval. Neighbouring writes are reviewed together, and anything else by itself.

use super::{Dialog, Reaction, handled_if, room_left};
use crate::i18n::tr;
use crate::protocol::{Actor, Answer, Approval, Block, Decision, Preview};
use crate::text::input_method::half_width;
use crate::tui::composer::{Editor, field};
use crate::tui::pager::Page;
use crate::tui::terminal::Key;
use crate::tui::view::scroll::Scroll;
use crate::tui::view::wrap::{self, Break};
use crate::tui::view::{Panel, Row, Size, Span, diff, hints, style, tool};

/// The most rows for the reasons, and for the rules that "always" would save.
const NOTE_ROWS: usize = 4;

enum Typing {
    Reason(Editor),
    Command(Editor),
}

/// The dialog that asks for the approval of calls, a group at a time.
pub struct Approvals {
    calls: Vec<Approval>,
    owner: Option<String>,
    decisions: Vec<Decision>,
    one_by_one: bool,
    typing: Option<Typing>,
    scroll: Scroll,
}

impl Approvals {
    pub fn new(calls: Vec<Approval>, actor: &Actor) -> Self {
        let owner = tool::owner(actor);
        Self { calls, owner, decisions: Vec::new(), one_by_one: false, typing: None, scroll: Scroll::default() }
    }

    /// The calls that the next key decides.
    fn group(&self) -> &[Approval] {
        let open = &self.calls[self.decisions.len()..];
        let writes =
            open.iter().take_while(|call| matches!(call.preview, Preview::Diff(_)) && !self.one_by_one).count();
        &open[..writes.max(1).min(open.len())]
    }

    fn command(&self) -> Option<&str> {
        if let Preview::Command(command) = &self.group().first()?.preview { Some(command) } else { None }
    }

    fn offers_always(&self) -> bool {
        self.group().iter().all(|call| call.always.is_some())
    }

    fn offers_sandbox(&self) -> bool {
        matches!(self.group(), [call] if call.offers_sandbox)
    }

    fn decide(&mut self, decision: Decision) -> Reaction {
        // After a no, the engine skips the calls that built on it, and asks again about the others. After a
        // change of mode, it judges them again.
        let ends_question = matches!(decision, Decision::No { .. } | Decision::Sandboxed);
        self.decisions.extend(vec![decision; self.group().len()]);
        (self.typing, self.scroll) = (None, Scroll::default());
        if ends_question || self.decisions.len() == self.calls.len() {
            return Reaction::Answer(Answer::Decisions(self.decisions.clone()));
        }
        Reaction::Advanced
    }

    fn title(&self) -> Vec<Span> {
        let question = match self.group() {
            [Approval { preview: Preview::Diff(_), .. }] => tr!("Allow this change?").into(),
            [Approval { preview: Preview::Command(_), .. }] => tr!("Allow this command?").into(),
            [call] => tr!("Allow %{tool}?", tool = call.tool),
            calls => tr!("Allow these %{number} changes?", number = calls.len()),
        };
        let mut spans = Vec::from_iter(self.owner.iter().map(|owner| Span::styled(format!("[{owner}] "), style::KEY)));
        spans.push(style::bold(question));
        if self.group().len() < self.calls.len() {
            let (first, last) = (self.decisions.len() + 1, self.decisions.len() + self.group().len());
            let place = if first == last { first.to_string() } else { format!("{first}-{last}") };
            spans.push(style::dim(tr!(" %{place} of %{number}", place, number = self.calls.len())));
        }
        spans
    }

    /// The different values of one field of the group, after a label.
    fn note(&self, label: &str, value: fn(&Approval) -> Option<&String>, width: usize) -> Vec<Row> {
        let mut values: Vec<_> = self.group().iter().filter_map(value).map(String::as_str).collect();
        values.dedup();
        let mut rows = wrap::words(style::dim(format!("{label}{}", values.join(tr!("; ")))), width);
        if rows.len() > NOTE_ROWS {
            rows.splice(NOTE_ROWS - 1.., [style::dim(tr!("… Ctrl-O shows the rest")).into()]);
        }
        rows
    }

    fn foot(&mut self, size: Size) -> Panel {
        let field_size = Size { height: (size.height / 3).max(1), ..size };
        let (mut panel, enter) = match &mut self.typing {
            Some(Typing::Reason(editor)) => {
                (field(tr!("No: "), editor, tr!("tell the model why (optional)"), field_size), tr!("refuse"))
            }
            Some(Typing::Command(editor)) => (field("$ ", editor, "", field_size), tr!("run")),
            None => return self.choices(size.width).into(),
        };
        panel.append(hints(&[("Enter", enter), ("Esc", tr!("back"))], size.width));
        panel
    }

    fn choices(&self, width: usize) -> Vec<Row> {
        let is_many = self.group().len() > 1;
        let lifts_rules = self.group().iter().all(|call| call.lifts_rules);
        let keys = [
            (true, ("y", if is_many { tr!("yes to all") } else { tr!("yes") })),
            (self.offers_always(), ("a", if lifts_rules { tr!("lift the rule") } else { tr!("always") })),
            (self.offers_sandbox(), ("s", tr!("sandbox all commands"))),
            (true, ("n", tr!("no"))),
            (self.command().is_some(), ("e", tr!("edit"))),
            (is_many, ("s", tr!("one by one"))),
            (true, ("Esc", tr!("stop"))),
        ];
        let mut rows = self.note(tr!("Why: "), |call| Some(&call.reason), width);
        if self.offers_always() {
            let label = if lifts_rules { "a: " } else { tr!("Always: ") };
            rows.extend(self.note(label, |call| call.always.as_ref(), width));
        }
        rows.extend(hints(&Vec::from_iter(keys.into_iter().filter(|key| key.0).map(|key| key.1)), width));
        rows
    }
}

impl Dialog for Approvals {
    fn press(&mut self, key: &Key) -> Reaction {
        match (&mut self.typing, key) {
            (Some(Typing::Reason(editor)), Key::Enter) => {
                let reason = Some(editor.text().trim().to_string()).filter(|reason| !reason.is_empty());
                self.decide(Decision::No { reason })
            }
            (Some(Typing::Command(editor)), Key::Enter) => match editor.text() {
                command if command.trim().is_empty() => Reaction::Handled,
                command => self.decide(Decision::Edited(command)),
            },
            (Some(Typing::Reason(editor) | Typing::Command(editor)), _) => {
                handled_if(editor.press(key) || self.scroll.press(key))
            }
            (None, Key::Char(letter)) => {
                match (half_width(*letter).to_ascii_lowercase(), self.command()) {
                    ('y', _) => return self.decide(Decision::Once),
                    ('a', _) if self.offers_always() => return self.decide(Decision::Always),
                    ('n', _) => self.typing = Some(Typing::Reason(Editor::default())),
                    ('e', Some(command)) => self.typing = Some(Typing::Command(Editor::holding(command))),
                    ('s', _) if self.offers_sandbox() => return self.decide(Decision::Sandboxed),
                    ('s', _) if self.group().len() > 1 => (self.one_by_one, self.scroll) = (true, Scroll::default()),
                    _ => return Reaction::Ignored,
                }
                Reaction::Handled
            }
            (None, _) => handled_if(self.scroll.press(key)),
        }
    }

    fn draw(&mut self, size: Size) -> Panel {
        let mut panel = Panel::from(wrap::wrap(&self.title(), size.width, Break::Words));
        let foot = self.foot(size);
        let room = room_left(size, panel.rows.len() + foot.rows.len() + 1);
        let mut scroll = std::mem::take(&mut self.scroll);
        panel.append(scroll.draw(room, "↑↓ PgDn Ctrl-O", |width| previews(self.group(), width)));
        self.scroll = scroll;
        panel.rows.push(Row::default());
        panel.append(foot);
        panel
    }

    fn back(&mut self) -> bool {
        self.typing.take().is_some()
    }

    fn page(&self) -> Option<Page> {
        let blocks = self.group().iter().flat_map(|call| {
            let preview = match &call.preview {
                Preview::Diff(diff) => Block::Diff(diff.clone()),
                Preview::Command(text) | Preview::Text(text) => Block::Text(text.clone()),
            };
            let always = call.always.as_ref().map(|rule| tr!("\nAlways: %{rule}", rule)).unwrap_or_default();
            [preview, Block::Text(tr!("Why: %{reason}%{always}", reason = call.reason, always))]
        });
        Some(Page::new(Row::from(self.title()).to_string(), blocks.collect()))
    }
}

fn previews(calls: &[Approval], width: usize) -> Vec<Row> {
    let preview = |call: &Approval| match &call.preview {
        Preview::Diff(diff) => diff::titled(diff, width),
        Preview::Command(command) => wrap::hang(style::dim("$ "), &[style::plain(command)], width, Break::Anywhere),
        Preview::Text(text) => wrap::words(style::plain(text), width),
    };
    let mut parts: Vec<_> = calls.iter().map(preview).collect();
    if calls.len() > 1 {
        // Every file is named before the first diff, however long that is.
        let path =
            |call: &Approval| if let Preview::Diff(diff) = &call.preview { Some(diff.path.clone()) } else { None };
        parts.insert(0, wrap::words(style::dim(Vec::from_iter(calls.iter().filter_map(path)).join(", ")), width));
    }
    parts.join(&Row::default())
}
