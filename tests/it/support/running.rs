//! The binary while it runs, for tests that act in mid-turn.

use std::io::{Read, Write};
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{Model, Ran, Scratch};

pub struct Running {
    child: Child,
    seen: Vec<u8>,
    /// How much of `seen` earlier waits have matched.
    matched: usize,
}

impl Scratch {
    /// Its input stays open, unless it is a `-p` run, which would wait for the end of it.
    pub fn start(&self, model: &Model, args: &[&str]) -> Running {
        let stdin = if args.contains(&"-p") { Stdio::null() } else { Stdio::piped() };
        Running {
            child: self.command_with(model, args).stdin(stdin).spawn().expect("the binary starts"),
            seen: Vec::new(),
            matched: 0,
        }
    }
}

impl Running {
    /// Reads stdout up to the next `text`.
    #[track_caller]
    pub fn read_until(&mut self, text: &str) {
        while !self.seen[self.matched..].ends_with(text.as_bytes()) {
            let mut byte = [0];
            let read = self.child.stdout.as_mut().expect("a piped stdout").read_exact(&mut byte);
            assert!(read.is_ok(), "no {text:?} in:\n{}", String::from_utf8_lossy(&self.seen));
            self.seen.extend(byte);
        }
        self.matched = self.seen.len();
    }

    pub fn type_line(&mut self, line: &str) {
        writeln!(self.child.stdin.as_ref().expect("a piped stdin"), "{line}").expect("the binary reads");
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id() as i32), signal).expect("the binary is running");
    }

    /// Ends its input and waits for its exit.
    pub fn wait(self) -> Ran {
        let output = self.child.wait_with_output();
        output.map(|output| std::process::Output { stdout: [self.seen, output.stdout].concat(), ..output }).into()
    }
}
