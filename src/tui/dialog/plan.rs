//! The review of a plan.

use super::{Dialog, Reaction, handled_if, room_left};
use crate::i18n::{count, tr};
use crate::protocol::{Answer, Block, Plan, PlanDecision, Task};
use crate::tui::composer::{Editor, field};
use crate::tui::pager::Page;
use crate::tui::terminal::Key;
use crate::tui::view::scroll::Scroll;
use crate::tui::view::wrap::{self, Break};
use crate::tui::view::{Panel, Row, Size, Span, hints, plan, style};

/// The dialog in which the user runs, edits, sends back or cancels a plan.
pub struct Review {
    plan: Plan,
    remark: Option<Editor>,
    scroll: Scroll,
}

impl Review {
    pub fn new(plan: Plan) -> Self {
        Self { plan, remark: None, scroll: Scroll::default() }
    }
}

impl Dialog for Review {
    fn press(&mut self, key: &Key) -> Reaction {
        let decide = |decision| Reaction::Answer(Answer::Plan(decision));
        let key = &if self.remark.is_some() { key.clone() } else { key.as_shortcut() };
        match (&mut self.remark, key) {
            (Some(remark), Key::Enter) => match remark.text().trim() {
                "" => Reaction::Handled,
                remark => decide(PlanDecision::Revise(remark.into())),
            },
            (Some(remark), _) => handled_if(remark.press(key) || self.scroll.press(key)),
            (None, Key::Enter | Key::Char('y' | 'Y')) => decide(PlanDecision::Run),
            (None, Key::Char('n' | 'N')) => decide(PlanDecision::Cancel),
            (None, Key::Char('r' | 'R')) => {
                self.remark = Some(Editor::default());
                Reaction::Handled
            }
            (None, Key::Char('e' | 'E') | Key::Ctrl('g')) => {
                serde_json::to_string_pretty(&self.plan).map_or(Reaction::Handled, Reaction::EditPlan)
            }
            (None, _) => handled_if(self.scroll.press(key)),
        }
    }

    fn draw(&mut self, size: Size) -> Panel {
        let foot = match &mut self.remark {
            Some(remark) => {
                let mut foot = field(tr!("Remark: "), remark, tr!("what should change?"), Size { height: 4, ..size });
                foot.append(hints(&[("Enter", tr!("send back")), ("Esc", tr!("back"))], size.width));
                foot
            }
            None => {
                hints(&[("y", tr!("run")), ("r", tr!("remark")), ("e", tr!("edit")), ("n", tr!("cancel"))], size.width)
                    .into()
            }
        };
        let title = vec![
            style::bold(tr!("Run this plan?")),
            style::dim(format!(" {:#}", count(self.plan.tasks.len(), "task"))),
        ];
        let mut panel = Panel::from(vec![title.into()]);
        let room = room_left(size, foot.rows.len() + 2);
        panel.append(self.scroll.draw(room, "↑↓ PgDn", |width| plan::tree(&self.plan, width)));
        panel.rows.push(Row::default());
        panel.append(foot);
        panel
    }

    fn back(&mut self) -> bool {
        self.remark.take().is_some()
    }

    fn page(&self) -> Option<Page> {
        let row = |task: &Task| vec![task.id.to_string(), task.dependencies.join(", "), task.description.clone()];
        let header = [tr!("Task"), tr!("After"), tr!("Description")].map(String::from).into();
        let tasks = Block::Table { header, rows: self.plan.tasks.iter().map(row).collect() };
        Some(Page::new(tr!("The plan"), vec![Block::Text(self.plan.summary.clone()), tasks]))
    }

    fn record(&self, answer: &Answer, width: usize) -> Vec<Row> {
        match answer {
            Answer::Plan(PlanDecision::Revise(remark)) => {
                wrap::hang(Span::styled("› ", style::KEY), &[style::plain(remark)], width, Break::Words)
            }
            _ => Vec::new(),
        }
    }
}
