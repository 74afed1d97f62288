//! The binary on a pseudo-terminal, with an emulator that shows what a user would see.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::support::*;

pub const ENTER: &str = "\r";
pub const ESC: &str = "\x1b";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const END: &str = "\x1b[F";
const FRAME_START: &str = "\x1b[?2026h";
const FRAME_END: &str = "\x1b[?2026l";
/// In the footer, so on screen once the engine has started.
const READY: &str = "context ";

pub fn ctrl(letter: char) -> String {
    char::from(letter as u8 - b'a' + 1).into()
}

pub fn bracketed(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

struct Seen {
    emulator: vt100::Parser,
    bytes: Vec<u8>,
    /// How many of the bytes the emulator has been given.
    shown: usize,
    is_closed: bool,
}

pub struct Term {
    seen: Arc<Mutex<Seen>>,
    pty: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    first_modes: String,
}

/// The environment of a user whose workspace is `~/work`.
pub fn environment(scratch: &Scratch, url: &str) -> Vec<(String, String)> {
    let home = scratch.work.parent().expect("a parent").display().to_string();
    let defaults = [("TERM", "xterm-256color"), ("PAICLI_CONTEXT_WINDOW", "1000000")];
    let own = [("PAICLI_BASE_URL", url), ("PAICLI_MODEL", "test-model"), ("HOME", &home)];
    let owned = |(name, value): (&str, &str)| (name.to_string(), value.to_string());
    defaults.map(owned).into_iter().chain(scratch.env.clone()).chain(own.map(owned)).collect()
}

impl Term {
    /// At 100 columns, and ready for input.
    pub fn open(scratch: &Scratch, url: &str, args: &[&str]) -> Self {
        Self::open_at(100, scratch, url, args)
    }

    pub fn open_at(columns: u16, scratch: &Scratch, url: &str, args: &[&str]) -> Self {
        let term = Self::spawn(columns, scratch, url, &[&[BINARY], args].concat());
        term.wait_for(READY);
        term
    }

    pub fn spawn(columns: u16, scratch: &Scratch, url: &str, program: &[&str]) -> Self {
        let pty =
            native_pty_system().openpty(PtySize { rows: 24, cols: columns, ..PtySize::default() }).expect("a pty");
        let first_modes = format!("{:?}", pty.master.get_termios());
        let mut command = CommandBuilder::from_argv(program.iter().map(Into::into).collect());
        command.env_clear();
        command.cwd(&scratch.work);
        environment(scratch, url).iter().for_each(|(name, value)| command.env(name, value));
        let child = pty.slave.spawn_command(command).expect("the program starts");

        let emulator = vt100::Parser::new(nonzero(24), nonzero(columns), 5000);
        let seen = Arc::new(Mutex::new(Seen { emulator, bytes: Vec::new(), shown: 0, is_closed: false }));
        let (mut output, shared) = (pty.master.try_clone_reader().expect("a reader"), seen.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 14];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                shared.lock().receive(&buffer[..length]);
            }
            shared.lock().is_closed = true;
        });
        Self { seen, keyboard: pty.master.take_writer().expect("a writer"), pty: pty.master, child, first_modes }
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).expect("the terminal is open");
    }

    /// Bracketed, so that it reads the same however late the binary gets to it.
    pub fn submit(&mut self, line: &str) {
        self.press(&(bracketed(line) + ENTER));
    }

    /// Submits a line, and waits until `sign` shows and the engine is idle again.
    #[track_caller]
    pub fn run(&mut self, line: &str, sign: &str) {
        self.submit(line);
        self.wait_for_idle(sign);
    }

    /// Waits for a question, and for the time in which it takes no answer.
    #[track_caller]
    pub fn wait_for_question(&self, text: &str) {
        self.wait_for(text);
        std::thread::sleep(Duration::from_millis(350));
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        self.wait_until(text, |all| all.contains(text));
    }

    #[track_caller]
    pub fn wait_for_idle(&self, text: &str) {
        self.wait_until(text, |all| all.contains(text) && all.contains(READY) && !all.contains("Esc stops"));
    }

    /// The deadline only turns a hang into a failure.
    #[track_caller]
    pub fn wait_until(&self, what: &str, done: impl Fn(&str) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(40);
        while !done(&self.text()) {
            assert!(Instant::now() < deadline, "gave up waiting for {what:?} in:\n{}", self.text());
            std::thread::sleep(Duration::from_millis(15));
        }
    }

    /// The scrollback and the screen.
    pub fn text(&self) -> String {
        let mut seen = self.seen.lock();
        let screen = seen.emulator.screen_mut();
        let (height, mut rows) = (usize::from(screen.size().0.get()), Vec::new());
        for back in (1..=screen.scrollback_len()).rev().step_by(height) {
            screen.set_scrollback(back);
            rows.extend(screen.rows(0, u16::MAX).take(back));
        }
        screen.set_scrollback(0);
        rows.extend(screen.rows(0, u16::MAX));
        rows.iter().map(|row| row.trim_end()).collect::<Vec<_>>().join("\n").trim_end().into()
    }

    pub fn screen<T>(&self, look: impl FnOnce(&vt100::Screen) -> T) -> T {
        look(self.seen.lock().emulator.screen())
    }

    /// Everything that was written to the terminal.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().bytes).into()
    }

    pub fn resize(&self, columns: u16) {
        let mut seen = self.seen.lock();
        seen.emulator.screen_mut().set_size(nonzero(24), nonzero(columns));
        self.pty.resize(PtySize { rows: 24, cols: columns, ..PtySize::default() }).expect("a resized terminal");
    }

    pub fn signal(&self, signal: nix::sys::signal::Signal) {
        let id = nix::unistd::Pid::from_raw(self.child.process_id().expect("a process") as i32);
        nix::sys::signal::kill(id, signal).expect("the binary is running");
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> u32 {
        self.wait_until("the exit", |_| self.seen.lock().is_closed);
        self.child.wait().expect("an exit").exit_code()
    }

    pub fn is_restored(&self) -> bool {
        let is_plain =
            self.screen(|screen| !(screen.bracketed_paste() || screen.hide_cursor() || screen.alternate_screen()));
        is_plain && format!("{:?}", self.pty.get_termios()) == self.first_modes
    }
}

impl Drop for Term {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}

impl Seen {
    /// Like a terminal with synchronized output, it never shows half a frame.
    fn receive(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        let new = &self.bytes[self.shown..];
        let last = |mark: &str| memchr::memmem::rfind(new, mark.as_bytes());
        let whole = last(FRAME_START).filter(|start| Some(*start) > last(FRAME_END)).unwrap_or(new.len());
        self.emulator.process(&new[..whole]);
        self.shown += whole;
    }
}

fn nonzero(size: u16) -> NonZeroU16 {
    NonZeroU16::new(size).expect("a size above zero")
}
