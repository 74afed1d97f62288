//! The engine's questions. Each takes the composer's place until it is answered.

mod approval;
mod choice;
mod plan;
mod text;

use super::pager::Page;
use super::terminal::Key;
use super::view::{Panel, Row, Size};
use crate::protocol::{Actor, Answer, Question};

/// What a dialog did with a key.
pub enum Reaction {
    Handled,
    /// The key means nothing here.
    Ignored,
    /// Part is answered, and something new is on show.
    Advanced,
    Answer(Answer),
    /// Open this text in the user's editor, and send the result as the edited plan.
    EditPlan(String),
}

/// An open question, which takes keys and draws itself.
pub trait Dialog {
    fn press(&mut self, key: &Key) -> Reaction;

    fn draw(&mut self, size: Size) -> Panel;

    /// Handles Esc. Returns whether it only went back a step, so that the question stays open.
    fn back(&mut self) -> bool {
        false
    }

    /// What Ctrl-O shows.
    fn page(&self) -> Option<Page> {
        None
    }

    /// What the transcript keeps.
    fn record(&self, _answer: &Answer, _width: usize) -> Vec<Row> {
        Vec::new()
    }
}

/// Makes the dialog for this kind of question. `actor` is who asks.
pub fn open(question: Question, actor: &Actor) -> Box<dyn Dialog> {
    match question {
        Question::Approval { calls } => Box::new(approval::Approvals::new(calls, actor)),
        Question::Text { prompt, options, hidden } => Box::new(text::Text::new(prompt, options, hidden, actor)),
        Question::Choice { title, detail, choices } => Box::new(choice::Picker::new(title, detail, choices)),
        Question::Plan { plan } => Box::new(plan::Review::new(plan)),
    }
}

/// A body that scrolls gets what the other rows leave, and at least a few rows.
fn room_left(size: Size, taken: usize) -> Size {
    Size { height: size.height.saturating_sub(taken).max(3), ..size }
}

fn handled_if(was_used: bool) -> Reaction {
    if was_used { Reaction::Handled } else { Reaction::Ignored }
}
