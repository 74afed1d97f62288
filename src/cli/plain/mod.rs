//! `--plain`: a line interface with no cursor control, for dumb terminals, screen readers and pipes.

mod input;
mod questions;

use input::Input;

use super::output::{self, block_text, out, say};
use super::signals::{Signals, Stop};
use crate::commands::read_typed_line;
use crate::dispatch::{EngineHandle, Launch};
use crate::i18n::{count, tr};
use crate::protocol::{
    Block, CallId, CommandInfo, Event, EventKind, Exit, Op, Outcome, Role, State, ToolKind, TurnSummary,
};
use crate::text::input_method::WIDE_EXCLAMATION_MARK;
use crate::text::{last_line, printable};

/// Runs the line interface on stdin until the engine closes. `first_input` is sent as if it had been typed.
pub async fn run(launch: Launch, first_input: Option<String>) -> Exit {
    Repl::new(launch, Input::from_stdin()).run(first_input).await
}

/// Plays the demo with no terminal: its task, a yes to each question, and an undo.
pub async fn play_demo(launch: Launch) -> Exit {
    Repl::new(launch, Input::playing(["", "/undo"])).run(None).await
}

struct Repl {
    engine: EngineHandle,
    input: Input,
    state: Option<State>,
    commands: Vec<CommandInfo>,
    busy: bool,
    /// What an empty line sends.
    draft: Option<String>,
    /// Streamed text has left the cursor in mid-line.
    mid_line: bool,
    /// Calls whose diff was shown for approval.
    previewed: Vec<CallId>,
    answer_shown: String,
    exit: Exit,
}

impl Repl {
    fn new(launch: Launch, input: Input) -> Self {
        Self {
            engine: EngineHandle::start(launch),
            input,
            state: None,
            commands: Vec::new(),
            busy: true,
            draft: None,
            mid_line: false,
            previewed: Vec::new(),
            answer_shown: String::new(),
            exit: Exit::Success,
        }
    }

    async fn run(mut self, mut first_input: Option<String>) -> Exit {
        let mut signals = Signals::listen();
        loop {
            // Piped lines wait for their turn. Lines typed during one steer it.
            let takes_line = !self.busy || (self.input.is_typed() && self.state.is_some());
            tokio::select! {
                biased;
                stop = signals.next() => self.stop(stop),
                Some(event) = self.engine.events.recv() => match event.kind {
                    EventKind::Closed => return self.finish(),
                    EventKind::Commands { commands } => self.commands = commands,
                    EventKind::State(state) => {
                        if self.state.is_none() {
                            self.greet(&state, first_input.take());
                        }
                        self.state = Some(state);
                    }
                    EventKind::Question { id, question } => {
                        self.end_line();
                        self.previewed = questions::previewed(&question);
                        let asking = questions::ask(question, &event.actor, &mut self.input);
                        tokio::select! {
                            answer = asking => drop(self.engine.send(Op::Answer { id, answer })),
                            stop = signals.next() => self.stop(stop),
                        }
                    }
                    _ => self.show(event),
                },
                line = self.input.line(), if takes_line => match line {
                    Some(text) if self.busy && !text.trim().is_empty() => {
                        self.engine.send(match self.read(&text) {
                            Op::Submit(_) => Op::Steer(text),
                            other => other,
                        });
                    }
                    Some(_) if self.busy => {}
                    Some(text) => self.submit(text),
                    None if self.busy => {}
                    None => self.stop(Stop::Terminate),
                },
            }
        }
    }

    fn greet(&mut self, state: &State, first_input: Option<String>) {
        let workspace = state.workspace.display();
        say(&tr!("PaiCLI · %{model} · %{workspace} · /help lists commands", model = state.model, workspace));
        match first_input {
            Some(text) => drop(self.engine.send(self.read(&text))),
            None => self.prompt(),
        }
    }

    fn stop(&mut self, stop: Stop) {
        let is_working = std::mem::replace(&mut self.busy, true) && self.state.is_some();
        self.mid_line = true;
        self.engine.send(if is_working && stop == Stop::Interrupt { Op::Interrupt } else { Op::Shutdown });
    }

    fn prompt(&mut self) {
        self.end_line();
        if let Some(draft) = &self.draft {
            say(&tr!("An empty line sends: %{draft}", draft));
        }
        out("> ");
        self.busy = false;
    }

    fn submit(&mut self, line: String) {
        let draft = self.draft.take();
        let draft = if line.trim().is_empty() { draft } else { None };
        let text = draft.unwrap_or(line);
        self.input.echo(&text);
        if text.trim().is_empty() {
            return self.prompt();
        }
        self.busy = true;
        self.engine.send(self.read(&text));
    }

    /// A line interface can't tell typing from a paste, so a wide `！` never runs a command here.
    fn read(&self, line: &str) -> Op {
        let after_mark = line.trim().strip_prefix(WIDE_EXCLAMATION_MARK).unwrap_or_default();
        if self.input.is_typed() && after_mark.starts_with(|c: char| c.is_ascii_graphic()) {
            say(tr!("This is sent as a message. To run a command, start the line with a half-width !."));
        }
        read_typed_line(line, &self.commands)
    }

    fn end_line(&mut self) {
        if std::mem::take(&mut self.mid_line) {
            out("\n");
        }
    }

    fn line(&mut self, text: &str) {
        self.end_line();
        say(text);
    }

    fn show(&mut self, event: Event) {
        match &event.kind {
            EventKind::StartFailed { .. } => {
                self.exit = Exit::Usage;
                return output::progress(&event);
            }
            EventKind::Replay { events } => {
                for past in events {
                    if let EventKind::TurnStarted { prompt: text, .. } | EventKind::Steered { text, .. } = &past.kind {
                        self.line(&format!("> {text}"));
                    }
                    self.show(past.clone());
                }
            }
            EventKind::RequestStarted => self.answer_shown.clear(),
            EventKind::TextDelta { text }
                if matches!(event.actor.role, Role::Main | Role::Planner) && !text.is_empty() =>
            {
                out(&printable(text));
                self.answer_shown += text;
                self.mid_line = !text.ends_with('\n');
            }
            EventKind::ReplyEnded => self.end_line(),
            EventKind::Copy { text } if std::io::IsTerminal::is_terminal(&std::io::stdout()) => {
                print!("{}", crate::text::clipboard_sequence(text));
            }
            EventKind::Draft { text } => self.draft = Some(text.clone()),
            EventKind::Report(report) => {
                for block in &report.blocks {
                    out(&block_text(block));
                }
            }
            EventKind::TurnEnded(summary) => self.end_turn(summary),
            EventKind::Idle => self.prompt(),
            // Other failures are cut to one line, but the user ran this to read its output.
            EventKind::ToolFinished(tool) if tool.call.kind == ToolKind::UserCommand && tool.outcome != Outcome::Ok => {
                return self.line(&format!("✗ {} {}: {}", tool.call.name, tool.call.summary, tool.shown().trim_end()));
            }
            _ => {}
        }
        if let Some(line) = output::progress_line(&event) {
            self.line(&line);
        }
        if let EventKind::ToolFinished(tool) = event.kind {
            match &tool.diff {
                Some(diff) if !self.previewed.contains(&tool.call.call_id) => {
                    out(&block_text(&Block::Diff(diff.clone())))
                }
                _ if matches!(tool.call.kind, ToolKind::UserCommand | ToolKind::Execute)
                    && tool.outcome == Outcome::Ok =>
                {
                    self.line(tool.shown().trim_end());
                }
                _ => {}
            }
            for change in tool.changes {
                out(&block_text(&Block::Diff(change)));
            }
        }
    }

    fn end_turn(&mut self, summary: &TurnSummary) {
        if !std::mem::take(&mut self.answer_shown).trim_end().ends_with(summary.result.trim()) {
            self.line(&super::output::turn_result(summary));
        }
        let files = summary.changed_files.iter().map(|file| format!("{} +{} -{}", file.path, file.added, file.removed));
        let totals = [
            count(summary.steps as usize, "step").translated().into(),
            format!("{:.1} s", summary.duration_ms as f64 / 1000.0),
            tr!("cost %{money}", money = summary.spend.money()),
        ];
        self.line(&format!("[{}]", files.chain(totals).collect::<Vec<_>>().join(" · ")));
        if let Some(line) = last_line(summary) {
            self.line(&line);
        }
    }

    fn finish(mut self) -> Exit {
        self.end_line();
        if let Some(state) = self.state.take().filter(|state| state.turns > 0 && !state.is_scripted) {
            self.line(&tr!(
                "Cost %{money}. Resume with: paicli --resume %{session_id}",
                money = state.total.money(),
                session_id = state.session_id
            ));
        }
        self.exit
    }
}
