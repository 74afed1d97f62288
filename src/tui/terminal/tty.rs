//! Raw mode, signals and reads. One routine restores the terminal on every way out.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::FutureExt;
use futures_util::future::select_all;

use crate::platform::{self, SignalKind, SignalStream, TerminalInput};

/// Bracketed paste and focus reports.
const MODES_ON: &str = "\x1b[?2004h\x1b[?1004h";
/// Those two and synchronized output off; wrapping, plain text and the cursor on.
const MODES_OFF: &str = "\x1b[?2004l\x1b[?1004l\x1b[?2026l\x1b[?7h\x1b[0m\x1b[?25h";
/// For a terminal that reports no size.
const USUAL_SIZE: (usize, usize) = (80, 24);

static IS_TAKEN: AtomicBool = AtomicBool::new(false);
static IS_ALTERNATE: AtomicBool = AtomicBool::new(false);

/// The terminal, in raw mode. Dropping it restores the terminal.
pub struct Tty {
    input: TerminalInput,
}

impl Tty {
    /// Takes the terminal, and installs a panic hook that restores it.
    pub fn open() -> io::Result<Self> {
        let tty = Self { input: TerminalInput::open()? };
        let report = std::panic::take_hook();
        let ui_thread = std::thread::current().id();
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

    /// Turns on raw mode, bracketed paste and focus reports, at the start and after `release`.
    pub fn take(&self) -> io::Result<()> {
        platform::enable_raw_mode()?;
        IS_TAKEN.store(true, Ordering::Relaxed);
        self.write(MODES_ON);
        Ok(())
    }

    /// Restores the terminal's usual modes, for the shell or an editor.
    pub fn release(&self) {
        restore();
    }

    /// Stops the job as Ctrl-Z does, and returns when the shell continues it.
    pub fn suspend(&self) -> io::Result<()> {
        restore();
        platform::suspend()?;
        self.take()
    }

    /// Enters or leaves the alternate screen, unless the terminal is already there.
    pub fn use_alternate_screen(&self, wanted: bool) {
        use_alternate_screen(wanted);
    }

    /// The terminal's columns and rows, or `USUAL_SIZE` if it reports none.
    pub fn size(&self) -> (usize, usize) {
        match platform::terminal_size() {
            Ok((columns @ 1.., rows @ 1..)) => (columns.into(), rows.into()),
            _ => USUAL_SIZE,
        }
    }

    /// Writes to the terminal. Errors are ignored, since the next read notices a terminal that has gone.
    pub fn write(&self, text: &str) {
        write(text);
    }

    /// The next bytes, or `None` once the terminal has gone. Nothing reads between calls, so an
    /// editor can have the keyboard.
    pub async fn read(&self) -> Option<Vec<u8>> {
        self.input.read().await
    }

    /// What has been typed already.
    pub fn read_waiting(&self) -> Option<Vec<u8>> {
        self.input.read_waiting()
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
        let _ = platform::disable_raw_mode();
    }
}

fn use_alternate_screen(wanted: bool) {
    if IS_ALTERNATE.swap(wanted, Ordering::Relaxed) != wanted {
        write(if wanted { "\x1b[?1049h\x1b[H" } else { "\x1b[?1049l" });
    }
}

fn write(text: &str) {
    // A terminal that has gone is noticed by the next read.
    let _ = platform::write_to_terminal(text);
}

/// What a signal from the system means to the interface.
#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    Resized,
    Interrupt,
    Terminate,
}

/// The system's signals that the interface handles.
pub struct Signals(Vec<(SignalStream, Signal)>);

impl Signals {
    /// Starts catching the signals, which then no longer end the process by themselves.
    pub fn listen() -> io::Result<Self> {
        let kinds = [
            (SignalKind::Resize, Signal::Resized),
            (SignalKind::Interrupt, Signal::Interrupt),
            (SignalKind::Quit, Signal::Interrupt),
            (SignalKind::Terminate, Signal::Terminate),
            (SignalKind::HangUp, Signal::Terminate),
        ];
        let streams = kinds.into_iter().map(|(kind, signal)| Ok((SignalStream::listen(kind)?, signal)));
        streams.collect::<io::Result<_>>().map(Self)
    }

    /// Waits for the next signal.
    pub async fn next(&mut self) -> Signal {
        let waits = self.0.iter_mut().map(|(stream, signal)| Box::pin(stream.recv().map(|_| *signal)));
        select_all(waits).await.0
    }

    /// Drops any waiting interrupt, since a Ctrl-C typed in an editor was meant for the editor.
    pub fn forget_interrupts(&mut self) {
        for (stream, _) in self.0.iter_mut().filter(|(_, signal)| *signal == Signal::Interrupt) {
            stream.recv().now_or_never();
        }
    }
}

#[cfg(all(test, unix))]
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
