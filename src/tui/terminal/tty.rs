//! Raw mode, signals and reads. One routine restores the terminal on every way out.

use std::io::{self, Stdin, Write};
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::terminal;
use futures_util::FutureExt;
use futures_util::future::select_all;
use nix::sys::signal::{Signal::SIGTSTP, kill};
use nix::unistd::Pid;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::signal::unix::{self, SignalKind};

/// Bracketed paste and focus reports.
const MODES_ON: &str = "\x1b[?2004h\x1b[?1004h";
/// Those two and synchronized output off; wrapping, plain text and the cursor on.
const MODES_OFF: &str = "\x1b[?2004l\x1b[?1004l\x1b[?2026l\x1b[?7h\x1b[0m\x1b[?25h";
/// For a terminal that reports no size.
const USUAL_SIZE: (usize, usize) = (80, 24);

static IS_TAKEN: AtomicBool = AtomicBool::new(false);
static IS_ALTERNATE: AtomicBool = AtomicBool::new(false);

pub struct Tty {
    input: AsyncFd<Stdin>,
}

impl Tty {
    pub fn open() -> io::Result<Self> {
        // SAFETY: standard input stays open, and is never replaced, for as long as the process runs.
        let tty = Self { input: unsafe { AsyncFd::register_with_interest(io::stdin(), Interest::READABLE) }? };
        let (report, ui_thread) = (std::panic::take_hook(), std::thread::current().id());
        std::panic::set_hook(Box::new(move |panic| {
            // The engine survives its own panics, and their text would land in the live area.
            if std::thread::current().id() != ui_thread && IS_TAKEN.load(Ordering::Relaxed) {
                return tracing::error!("{panic}");
            }
            restore();
            report(panic);
        }));
        tty.take()?;
        Ok(tty)
    }

    pub fn take(&self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        IS_TAKEN.store(true, Ordering::Relaxed);
        self.write(MODES_ON);
        Ok(())
    }

    pub fn release(&self) {
        restore();
    }

    /// Stops the job as Ctrl-Z does, and returns when the shell continues it.
    pub fn suspend(&self) -> io::Result<()> {
        restore();
        kill(Pid::from_raw(0), SIGTSTP)?;
        self.take()
    }

    pub fn use_alternate_screen(&self, wanted: bool) {
        use_alternate_screen(wanted);
    }

    /// Columns and rows.
    pub fn size(&self) -> (usize, usize) {
        match terminal::window_size() {
            Ok(size) if size.columns > 0 && size.rows > 0 => (size.columns.into(), size.rows.into()),
            _ => USUAL_SIZE,
        }
    }

    pub fn write(&self, text: &str) {
        write(text);
    }

    /// The next bytes, or `None` once the terminal has gone. Nothing reads between calls, so an
    /// editor can have the keyboard.
    pub async fn read(&self) -> Option<Vec<u8>> {
        loop {
            let mut ready = self.input.readable().await.ok()?;
            match self.read_waiting()? {
                bytes if bytes.is_empty() => ready.clear_ready(),
                bytes => return Some(bytes),
            }
        }
    }

    /// What has been typed already. The shell shares this descriptor, so it stays a blocking one.
    pub fn read_waiting(&self) -> Option<Vec<u8>> {
        let mut wanted = libc::pollfd { fd: self.input.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: the pointer is to one live `pollfd`, and the count is one.
        if unsafe { libc::poll(&mut wanted, 1, 0) } <= 0 {
            return Some(Vec::new());
        }
        let mut bytes = vec![0; 1 << 14];
        let length = nix::unistd::read(self.input.get_ref(), &mut bytes).ok().filter(|length| *length > 0)?;
        bytes.truncate(length);
        Some(bytes)
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        restore();
    }
}

fn restore() {
    if IS_TAKEN.swap(false, Ordering::Relaxed) {
        use_alternate_screen(false);
        write(MODES_OFF);
        let _ = terminal::disable_raw_mode();
    }
}

fn use_alternate_screen(wanted: bool) {
    if IS_ALTERNATE.swap(wanted, Ordering::Relaxed) != wanted {
        write(if wanted { "\x1b[?1049h\x1b[H" } else { "\x1b[?1049l" });
    }
}

/// One system call where it fits: the line buffer of `Stdout` would split a frame in two.
fn write(text: &str) {
    struct Unbuffered;
    impl Write for Unbuffered {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            Ok(nix::unistd::write(io::stdout(), bytes)?)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    // A terminal that has gone is noticed by the next read.
    let _ = Unbuffered.write_all(text.as_bytes());
}

#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    Resized,
    Interrupt,
    Terminate,
}

pub struct Signals(Vec<(unix::Signal, Signal)>);

impl Signals {
    pub fn listen() -> io::Result<Self> {
        let kinds = [
            (SignalKind::window_change(), Signal::Resized),
            (SignalKind::interrupt(), Signal::Interrupt),
            (SignalKind::quit(), Signal::Interrupt),
            (SignalKind::terminate(), Signal::Terminate),
            (SignalKind::hangup(), Signal::Terminate),
        ];
        let streams = kinds.into_iter().map(|(kind, signal)| Ok((unix::signal(kind)?, signal)));
        streams.collect::<io::Result<_>>().map(Self)
    }

    pub async fn next(&mut self) -> Signal {
        let waits = self.0.iter_mut().map(|(stream, signal)| Box::pin(stream.recv().map(|_| *signal)));
        select_all(waits).await.0
    }

    /// A Ctrl-C typed in an editor was meant for the editor.
    pub fn forget_interrupts(&mut self) {
        for (stream, _) in self.0.iter_mut().filter(|(_, signal)| *signal == Signal::Interrupt) {
            stream.recv().now_or_never();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    use super::*;

    /// The test runs itself again on a terminal of its own, and panics there.
    #[tokio::test]
    async fn a_panic_restores_the_terminal_before_its_message() {
        if std::env::var_os("PANIC_ON_THIS_TERMINAL").is_some() {
            let tty = Tty::open().unwrap();
            tty.use_alternate_screen(true);
            panic!("on purpose");
        }
        let pty = native_pty_system().openpty(PtySize::default()).unwrap();
        let modes_before = pty.master.get_termios();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["a_panic_restores_the_terminal", "--nocapture"]);
        command.env("PANIC_ON_THIS_TERMINAL", "1");
        let mut child = pty.slave.spawn_command(command).unwrap();
        drop(pty.slave);
        let mut output = String::new();
        let _ = pty.master.try_clone_reader().unwrap().read_to_string(&mut output);
        child.wait().unwrap();

        let (before_message, _) = output.split_once("on purpose").unwrap();
        assert!(before_message.contains(MODES_ON), "{output:?}");
        assert!(before_message.contains(&format!("\x1b[?1049l{MODES_OFF}")), "{output:?}");
        assert_eq!(pty.master.get_termios(), modes_before);
    }
}
