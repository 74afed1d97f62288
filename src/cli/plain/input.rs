//! Lines from a person, a pipe or the demo's script.

use std::collections::VecDeque;
use std::io::{BufRead, IsTerminal, Read, stdin};

use tokio::sync::mpsc;

use crate::cli::output::{err, out, say};
use crate::i18n::tr;
use crate::platform::EchoOff;
use crate::text::{decode, printable};

const MAX_LINE_BYTES: usize = 10 << 20;

/// Where the line interface gets its lines: stdin, or the demo's script.
pub enum Input {
    Stdin { lines: mpsc::Receiver<String>, is_terminal: bool },
    Playing(VecDeque<String>),
}

impl Input {
    /// Reads stdin on a thread of its own. A line that ends in a backslash continues in the next.
    pub fn from_stdin() -> Self {
        let (sender, lines) = mpsc::channel(1);
        std::thread::spawn(move || read_lines(&sender));
        Self::Stdin { lines, is_terminal: stdin().is_terminal() }
    }

    /// Scripted input that gives these lines in order, and answers `y` to every question.
    pub fn playing<const N: usize>(lines: [&str; N]) -> Self {
        Self::Playing(lines.map(String::from).into())
    }

    /// A person is typing, and has not ended the input.
    pub fn is_typed(&self) -> bool {
        matches!(self, Self::Stdin { is_terminal: true, lines } if !lines.is_closed())
    }

    /// Waits for the next line. Returns `None` at the end of the input.
    pub async fn line(&mut self) -> Option<String> {
        match self {
            Self::Stdin { lines, .. } => lines.recv().await,
            Self::Playing(lines) => lines.pop_front(),
        }
    }

    /// Shows a line that no terminal has shown.
    pub fn echo(&self, line: &str) {
        if !matches!(self, Self::Stdin { is_terminal: true, .. }) {
            say(line);
        }
    }

    /// The trimmed answer to `prompt`.
    pub async fn answer(&mut self, prompt: &str) -> Option<String> {
        out(&printable(prompt));
        let line = if let Self::Playing(_) = self { Some("y".into()) } else { self.line().await };
        self.echo(line.as_deref().unwrap_or_default());
        line.map(|line| line.trim().into())
    }

    /// As `answer`, but the terminal does not show what is typed.
    pub async fn hidden_answer(&mut self, prompt: &str) -> Option<String> {
        let _hidden = EchoOff::new();
        out(&printable(prompt));
        let line = self.line().await;
        out("\n");
        line.map(|line| line.trim().into())
    }
}

/// Sends each line of stdin, with its continuations, until the input ends or a line is over the limit. It blocks.
fn read_lines(sender: &mpsc::Sender<String>) {
    let mut text = String::new();
    loop {
        let mut bytes = Vec::new();
        let read = stdin().lock().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut bytes);
        if !read.is_ok_and(|length| length > 0) {
            break;
        }
        // What follows may be the rest of this line, or answers to its questions, so none of it is run.
        if text.len() + bytes.len() > MAX_LINE_BYTES {
            return err(&tr!(
                "A line is over the limit of %{limit} MiB, so the input ends here. Save it in the workspace, and \
                 name the file.",
                limit = MAX_LINE_BYTES >> 20
            ));
        }
        text += decode(&bytes).trim_end_matches(['\r', '\n']);
        if text.ends_with('\\') {
            text.pop();
            text.push('\n');
        } else if sender.blocking_send(std::mem::take(&mut text)).is_err() {
            return;
        }
    }
    if !text.is_empty() {
        let _ = sender.blocking_send(text.trim_end().into());
    }
}
