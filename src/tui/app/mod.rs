//! The interface as a state machine: keys and events go in, rows and effects come out. It does no
//! input or output of its own.

mod events;
mod frame;
mod keys;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::activity::Activity;
use super::background::{Job, Loaded};
use super::composer::Composer;
use super::dialog::Dialog;
use super::images;
use super::pager::Pager;
use super::terminal::Key;
use super::transcript::Transcript;
use super::view::{Size, Span, footer, style};
use crate::config::sections::ui::Ui;
use crate::i18n::{Message, for_user, tr};
use crate::platform::RealPath;
use crate::protocol::{Answer, Exit, Level, Op, PlanDecision, QuestionId, Request, RequestId, State};

/// Keys typed this soon after a question appears were meant for the draft.
const GUARD: Duration = Duration::from_millis(300);

/// What the loop around the app is asked to do.
pub enum Effect {
    Send(Request),
    Run(Job),
    Edit(Editing, String),
    Notify(&'static str),
    Copy(String),
    ClearScreen,
    Suspend,
}

/// Which text is open in the user's external editor.
#[derive(Clone, Copy, PartialEq)]
pub enum Editing {
    Draft,
    Plan,
}

struct OpenDialog {
    id: QuestionId,
    dialog: Box<dyn Dialog>,
    /// Until then, no key answers.
    guarded_until: Instant,
    extent: Extent,
}

/// The room that a question has been found to need. It keeps still while the question is scrolled.
#[derive(Default)]
struct Extent {
    rows_given_up: usize,
    growth: usize,
}

/// A line that waits in the engine's inbox.
struct Queued {
    id: RequestId,
    text: String,
}

/// The whole state of the interface. Its caller draws each `frame`, and performs its effects.
#[derive(Default)]
pub struct App {
    pub settings: Ui,
    /// `None` until the terminal says.
    pub has_focus: Option<bool>,
    /// Set once the engine has closed.
    pub exit: Option<Exit>,
    pub is_leaving: bool,
    effects: Vec<Effect>,
    transcript: Transcript,
    activity: Activity,
    composer: Composer,
    asking: Option<OpenDialog>,
    pager: Option<Pager>,
    /// `None` until the engine has started.
    state: Option<State>,
    user_home: Option<PathBuf>,
    branch: Option<String>,
    running_jobs: usize,
    /// The composer holds only what the engine put there, such as the prompt of an undone turn.
    has_untouched_draft: bool,
    queue: Vec<Queued>,
    last_request: RequestId,
    /// Lines that were typed before it was known whether this is the demo, whose lines are not kept.
    not_yet_remembered: Vec<String>,
    in_turn: bool,
    /// The request that the engine is performing, unless that is a steering message.
    running: Option<RequestId>,
    /// The latest `/help`, whose report gets the keys too.
    help_request: Option<RequestId>,
    /// Shown in the footer's place until the next key.
    hint: Option<&'static str>,
    last_key: Option<(Key, Instant)>,
    warmed_up: Option<Instant>,
}

impl App {
    /// An interface with only its title line. `user_home` is the folder that the footer shows as `~`.
    pub fn new(size: Size, user_home: Option<PathBuf>) -> Self {
        let mut app = Self { user_home, ..Self::default() };
        app.resize(size);
        let version = style::dim(tr!(" %{version} · /help for keys", version = env!("CARGO_PKG_VERSION")));
        app.transcript.add_indented(|_| vec![vec![Span::styled("PaiCLI", style::KEY), version].into()]);
        app
    }

    /// Lays out later rows for the new size. Rows that are already finished stay as they are.
    pub fn resize(&mut self, size: Size) {
        self.transcript.width = size.width;
        if let Some(asking) = &mut self.asking {
            asking.extent = Extent::default();
        }
    }

    /// The effects that have been asked for since the last call, in order.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    /// Sends a line, or queues it while the engine is busy.
    pub fn submit(&mut self, text: String) {
        let op = self.composer.read(&text);
        let is_free = self.state.is_some() && !self.activity.is_busy();
        match op {
            Op::Command(name) if !is_free && matches!(name.as_str(), "exit" | "quit") => self.leave(),
            op => {
                self.remember(&text);
                let is_help = matches!(&op, Op::Command(name) if name.eq_ignore_ascii_case("help"));
                let id = if is_free {
                    self.transcript.user(&text);
                    self.start(op)
                } else {
                    let id = self.send(if let Op::Submit(_) = op { Op::Steer(text.clone()) } else { op });
                    self.queue.push(Queued { id, text });
                    id
                };
                if is_help {
                    self.help_request = Some(id);
                }
            }
        }
    }

    /// Whether the engine is in a command. One that does not end when asked to is restoring files, and must finish.
    pub fn is_in_command(&self) -> bool {
        self.running.is_some() && !self.in_turn
    }

    /// Asks the engine to shut down. `exit` is set once it has.
    pub fn leave(&mut self) {
        (self.is_leaving, self.pager) = (true, None);
        self.send(Op::Shutdown);
    }

    /// Applies the result of a background job.
    pub fn loaded(&mut self, loaded: Loaded) {
        match loaded {
            Loaded::Settings(settings) => {
                self.transcript.hides_reasoning = !settings.show_reasoning;
                self.settings = settings;
            }
            Loaded::History(entries) => self.composer.recall.load(entries),
            Loaded::Files(files) => self.composer.set_files(files),
            Loaded::Branch(branch) => self.branch = branch,
            Loaded::Image(path) => self.composer.editor.insert(&images::mention(&path)),
            Loaded::Warning(text) => self.transcript.notice(Level::Warning, &text),
        }
    }

    /// Takes the text from the user's editor, which has closed, or shows why it failed.
    pub fn edited(&mut self, editing: Editing, result: Result<String, Message>) {
        match (editing, result) {
            (_, Err(error)) => self.transcript.notice(Level::Error, &for_user(error)),
            (Editing::Draft, Ok(text)) => self.composer.editor.set(text.trim_end()),
            (Editing::Plan, Ok(text)) => self.answer(Answer::Plan(PlanDecision::Edited(text))),
        }
    }

    /// Ends the transcript with the cost, and the command that resumes the conversation.
    pub fn say_goodbye(&mut self) {
        self.transcript.end_stream();
        let Some(state) = self.state.as_ref().filter(|state| state.turns > 0 && !state.is_scripted) else {
            return;
        };
        let mut resume = format!("paicli --resume {}", state.session_id);
        if std::env::current_dir().and_then(|here| here.real_path()).is_ok_and(|here| here != state.workspace) {
            let folder = state.workspace.to_string_lossy();
            resume += &format!(" --cwd {}", shlex::try_quote(&folder).unwrap_or_default());
        }
        self.transcript.add(footer::farewell(&state.total, resume, self.transcript.width));
    }

    fn send(&mut self, op: Op) -> RequestId {
        let id = self.last_request.advance();
        self.effects.push(Effect::Send(Request { id, op }));
        id
    }

    fn start(&mut self, op: Op) -> RequestId {
        self.activity.begin();
        self.send(op)
    }

    /// As in a shell, a line that starts with a space is not kept.
    fn remember(&mut self, text: &str) {
        match &self.state {
            _ if text.starts_with(' ') => {}
            None => self.not_yet_remembered.push(text.into()),
            Some(state) if state.is_scripted => {}
            Some(_) => self.effects.push(Effect::Run(Job::Remember(text.into()))),
        }
    }

    /// Takes the line with this id off the queue, if it is still there.
    fn unqueue(&mut self, id: RequestId) -> Option<String> {
        let at = self.queue.iter().position(|queued| queued.id == id)?;
        Some(self.queue.remove(at).text)
    }

    fn answer(&mut self, answer: Answer) {
        if let Some(OpenDialog { id, dialog, .. }) = self.asking.take() {
            self.transcript.add(dialog.record(&answer, self.transcript.width));
            self.send(Op::Answer { id, answer });
        }
    }

    /// Moves the last queued message back to the composer.
    fn take_back(&mut self) {
        let Some(Queued { id, text }) = self.queue.pop() else { return };
        self.send(Op::Withdraw(id));
        self.composer.editor.prepend(&text);
    }

    fn take_all_back(&mut self) {
        while !self.queue.is_empty() {
            self.take_back();
        }
    }

    fn list_files_if_wanted(&mut self) {
        if let Some(state) = &self.state
            && self.composer.take_file_list_request()
        {
            self.effects.push(Effect::Run(Job::ListFiles(state.workspace.clone())));
        }
    }
}
