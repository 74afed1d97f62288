//! The terminal's modes, its bytes and its signals.

use std::io::{self, Stdin, Write};
use std::os::fd::AsRawFd;

pub use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use nix::sys::signal::{Signal::SIGTSTP, kill};
use nix::sys::termios::{LocalFlags, SetArg, Termios, tcgetattr, tcsetattr};
use nix::unistd::Pid;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::signal::unix;

use crate::platform::SignalKind;

/// What is typed, as the bytes that an xterm sends.
pub struct TerminalInput(AsyncFd<Stdin>);

impl TerminalInput {
    /// Starts watching standard input. It needs a tokio runtime.
    pub fn open() -> io::Result<Self> {
        // SAFETY: standard input stays open, and is never replaced, for as long as the process runs.
        Ok(Self(unsafe { AsyncFd::register_with_interest(io::stdin(), Interest::READABLE) }?))
    }

    /// The next bytes, or `None` once the terminal has gone. Nothing reads between calls.
    pub async fn read(&self) -> Option<Vec<u8>> {
        loop {
            let mut ready = self.0.readable().await.ok()?;
            match self.read_waiting()? {
                bytes if bytes.is_empty() => ready.clear_ready(),
                bytes => return Some(bytes),
            }
        }
    }

    /// What has been typed already. The shell shares this descriptor, so it stays a blocking one.
    pub fn read_waiting(&self) -> Option<Vec<u8>> {
        let mut wanted = libc::pollfd { fd: self.0.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: the pointer is to one live `pollfd`, and the count is one.
        if unsafe { libc::poll(&mut wanted, 1, 0) } <= 0 {
            return Some(Vec::new());
        }
        let mut bytes = vec![0; 1 << 14];
        let length = nix::unistd::read(self.0.get_ref(), &mut bytes).ok().filter(|length| *length > 0)?;
        bytes.truncate(length);
        Some(bytes)
    }
}

/// Writes to standard output, in one system call where it fits: the line buffer of `Stdout` would split a frame in two.
pub fn write_to_terminal(text: &str) -> io::Result<()> {
    struct Unbuffered;
    impl Write for Unbuffered {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            Ok(nix::unistd::write(io::stdout(), bytes)?)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    Unbuffered.write_all(text.as_bytes())
}

/// The terminal's size, as columns and rows.
pub fn terminal_size() -> io::Result<(u16, u16)> {
    crossterm::terminal::window_size().map(|size| (size.columns, size.rows))
}

/// Stops the job as Ctrl-Z does, and returns when the shell continues it.
pub fn suspend() -> io::Result<()> {
    Ok(kill(Pid::from_raw(0), SIGTSTP)?)
}

/// What is typed is not shown for as long as this lives.
pub struct EchoOff(Termios);

impl EchoOff {
    /// `None` if the input is no terminal.
    pub fn new() -> Option<Self> {
        let usual = tcgetattr(io::stdin()).ok()?;
        let mut silent = usual.clone();
        silent.local_flags.remove(LocalFlags::ECHO);
        tcsetattr(io::stdin(), SetArg::TCSANOW, &silent).ok()?;
        Some(Self(usual))
    }
}

impl Drop for EchoOff {
    fn drop(&mut self) {
        let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &self.0);
    }
}

/// The signals of one kind, which no longer have their usual effect.
pub struct SignalStream(unix::Signal);

impl SignalStream {
    /// Starts catching these signals. It needs a tokio runtime.
    pub fn listen(kind: SignalKind) -> io::Result<Self> {
        let kind = match kind {
            SignalKind::Resize => unix::SignalKind::window_change(),
            SignalKind::Interrupt => unix::SignalKind::interrupt(),
            SignalKind::Quit => unix::SignalKind::quit(),
            SignalKind::Terminate => unix::SignalKind::terminate(),
            SignalKind::HangUp => unix::SignalKind::hangup(),
        };
        unix::signal(kind).map(Self)
    }

    /// Waits for the next signal.
    pub async fn recv(&mut self) {
        self.0.recv().await;
    }
}
