//! The engine's end of the event queue: it tells the client things, and asks questions.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::{Actor, Answer, Block, Choice, Event, EventKind, Level, Question, QuestionId};
use crate::i18n::for_user;

/// The engine's handle on its front end, for emitting events and asking questions. Clones share one event queue.
#[derive(Clone)]
pub struct Client {
    line: Arc<Line>,
    actor: Actor,
}

struct Line {
    events: mpsc::UnboundedSender<Event>,
    interactive: bool,
    /// Held while a question is open, so that questions come one at a time.
    asking: tokio::sync::Mutex<()>,
    open: Mutex<Option<(QuestionId, oneshot::Sender<Answer>)>>,
    asked: AtomicU64,
}

impl Client {
    /// A client, and the receiver of its events. `interactive` says whether someone is there to answer questions.
    pub fn new(interactive: bool) -> (Self, mpsc::UnboundedReceiver<Event>) {
        let (events, receiver) = mpsc::unbounded_channel();
        let line = Line { events, interactive, asking: Default::default(), open: Mutex::default(), asked: 0.into() };
        (Self { line: Arc::new(line), actor: Actor::default() }, receiver)
    }

    /// A client for the same front end, whose events are marked as `actor`'s.
    pub fn as_actor(&self, actor: Actor) -> Self {
        Self { line: self.line.clone(), actor }
    }

    /// Whether both send to the same event queue, whatever their actors.
    pub fn is_same_front_end(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.line, &other.line)
    }

    /// Whether someone is there to answer.
    pub fn is_interactive(&self) -> bool {
        self.line.interactive
    }

    /// Sends an event as this client's actor. It never waits, and does nothing if the front end has gone.
    pub fn emit(&self, kind: EventKind) {
        // A client that has gone needs no news.
        let _ = self.line.events.send(Event { kind, actor: self.actor.clone() });
    }

    /// A line for the user. A message or an error is shown in their language.
    pub fn notice(&self, level: Level, text: impl Display) {
        self.emit(EventKind::Notice { level, text: for_user(text) });
    }

    /// Shows `text` until the value is dropped, as it also is by Esc.
    pub fn progress(&self, text: impl Into<String>) -> Progress<'_> {
        self.emit(EventKind::Progress { text: text.into() });
        Progress(self)
    }

    /// Asks the user, and waits for the answer. It is dismissed at once if nobody can answer. Dropping the future
    /// closes the question.
    pub async fn ask(&self, question: Question) -> Answer {
        if !self.is_interactive() {
            return Answer::Dismissed;
        }
        let _turn = self.line.asking.lock().await;
        let id = QuestionId(self.line.asked.fetch_add(1, Ordering::Relaxed));
        let (sender, answer) = oneshot::channel();
        *self.line.open.lock() = Some((id, sender));
        let _close = CloseOnDrop { client: self, id };
        self.emit(EventKind::Question { id, question });
        answer.await.unwrap_or(Answer::Dismissed)
    }

    /// The index of the choice that the user picked, if they picked one.
    pub async fn choose(&self, title: impl Into<String>, detail: Vec<Block>, choices: Vec<Choice>) -> Option<usize> {
        match self.ask(Question::Choice { title: title.into(), detail, choices }).await {
            Answer::Choice(at) => Some(at),
            _ => None,
        }
    }

    /// Delivers the front end's answer to the open question. A late answer, to a question that has closed, is ignored.
    pub fn answer(&self, id: QuestionId, answer: Answer) {
        if let Some((_, sender)) = self.line.open.lock().take_if(|open| open.0 == id) {
            let _ = sender.send(answer);
        }
    }
}

/// Keeps a progress text on show until it is dropped.
#[must_use]
pub struct Progress<'a>(&'a Client);

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.0.emit(EventKind::Progress { text: String::new() });
    }
}

struct CloseOnDrop<'a> {
    client: &'a Client,
    id: QuestionId,
}

impl Drop for CloseOnDrop<'_> {
    fn drop(&mut self) {
        self.client.emit(EventKind::QuestionClosed { id: self.id });
    }
}
