//! The console, made to read and write like an xterm. `unix/terminal.rs` says what each item is for.

use std::io::{self, Write};
use std::os::windows::io::AsRawHandle;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};

use parking_lot::Mutex;
use tokio::signal::windows as control;
use tokio::sync::Notify;
use winapi_util::{HandleRef, console};
use windows_sys::Win32::System::Console::{
    ENABLE_ECHO_INPUT, ENABLE_LINE_INPUT, ENABLE_PROCESSED_INPUT, ENABLE_PROCESSED_OUTPUT,
    ENABLE_VIRTUAL_TERMINAL_INPUT, ENABLE_VIRTUAL_TERMINAL_PROCESSING, ENABLE_WINDOW_INPUT,
    GetNumberOfConsoleInputEvents, INPUT_RECORD, KEY_EVENT, ReadConsoleInputW, WINDOW_BUFFER_SIZE_EVENT,
};
use windows_sys::Win32::System::Threading::{INFINITE, WaitForSingleObject};

use super::check;
use crate::platform::SignalKind;
use crate::platform::windows_rules::keys::{KeyEvent, KeyTranslator};

const MAX_EVENTS_AT_ONCE: u32 = 4096;

/// The modes of the input and the output from before raw mode.
static USUAL_MODES: Mutex<Option<(u32, u32)>> = Mutex::new(None);
/// A change of size comes among the keys, and not as a signal.
static RESIZED: Notify = Notify::const_new();

/// Turns off echo and line editing, and turns on escape sequences for input and output.
pub fn enable_raw_mode() -> io::Result<()> {
    let modes = (console::mode(HandleRef::stdin())?, console::mode(HandleRef::stdout())?);
    let (input, output) = *USUAL_MODES.lock().get_or_insert(modes);
    console::set_mode(HandleRef::stdout(), output | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING)?;
    let raw = input & !(ENABLE_ECHO_INPUT | ENABLE_LINE_INPUT | ENABLE_PROCESSED_INPUT);
    console::set_mode(HandleRef::stdin(), raw | ENABLE_VIRTUAL_TERMINAL_INPUT | ENABLE_WINDOW_INPUT)
}

/// Restores the modes from before `enable_raw_mode`, if that was called.
pub fn disable_raw_mode() -> io::Result<()> {
    let Some((input, output)) = USUAL_MODES.lock().take() else { return Ok(()) };
    console::set_mode(HandleRef::stdin(), input)?;
    console::set_mode(HandleRef::stdout(), output)
}

/// What is typed, as the bytes that an xterm sends. It reads key events, which are UTF-16 in every code page.
pub struct TerminalInput {
    translator: Mutex<KeyTranslator>,
    /// Has a thread wait once for input, without taking it, and then fire `ready`.
    watch: SyncSender<()>,
    ready: Arc<Notify>,
}

impl TerminalInput {
    /// Starts the thread that waits for input.
    pub fn open() -> io::Result<Self> {
        let (watch, requests) = sync_channel(1);
        let ready = Arc::new(Notify::new());
        let notifier = ready.clone();
        std::thread::Builder::new().spawn(move || {
            for () in requests {
                // SAFETY: standard input stays open for as long as the process runs.
                unsafe { WaitForSingleObject(io::stdin().as_raw_handle(), INFINITE) };
                notifier.notify_one();
            }
        })?;
        Ok(Self { translator: Mutex::default(), watch, ready })
    }

    /// The next bytes, or `None` once the console has gone.
    pub async fn read(&self) -> Option<Vec<u8>> {
        loop {
            let bytes = self.read_waiting()?;
            if !bytes.is_empty() {
                return Some(bytes);
            }
            // If a request is waiting already, that one will do.
            let _ = self.watch.try_send(());
            self.ready.notified().await;
        }
    }

    /// What has been typed already, which may be nothing. `None` once the console has gone.
    pub fn read_waiting(&self) -> Option<Vec<u8>> {
        let mut text = String::new();
        for record in waiting_events().ok()? {
            match u32::from(record.EventType) {
                KEY_EVENT => self.translator.lock().translate(key_of(&record), &mut text),
                WINDOW_BUFFER_SIZE_EVENT => RESIZED.notify_one(),
                _ => {}
            }
        }
        Some(text.into_bytes())
    }
}

fn waiting_events() -> io::Result<Vec<INPUT_RECORD>> {
    let input = io::stdin().as_raw_handle();
    let mut count = 0;
    // SAFETY: the handle is open.
    check(unsafe { GetNumberOfConsoleInputEvents(input, &mut count) })?;
    let mut records = vec![INPUT_RECORD::default(); count.min(MAX_EVENTS_AT_ONCE) as usize];
    if !records.is_empty() {
        // SAFETY: the handle is open, and the buffer has the length given.
        check(unsafe { ReadConsoleInputW(input, records.as_mut_ptr(), records.len() as u32, &mut count) })?;
        records.truncate(count as usize);
    }
    Ok(records)
}

fn key_of(record: &INPUT_RECORD) -> KeyEvent {
    // SAFETY: the caller has seen that it is a key event, and both unions hold only integers.
    let (key, unit) = unsafe { (record.Event.KeyEvent, record.Event.KeyEvent.uChar.UnicodeChar) };
    KeyEvent {
        is_down: key.bKeyDown != 0,
        repeats: key.wRepeatCount,
        key_code: key.wVirtualKeyCode,
        unit,
        modifiers: key.dwControlKeyState,
    }
}

/// Writes to standard output, and flushes it. `Stdout` writes UTF-16 to a console, so the code page does not matter.
pub fn write_to_terminal(text: &str) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(text.as_bytes())?;
    output.flush()
}

/// The console's size, as columns and rows.
pub fn terminal_size() -> io::Result<(u16, u16)> {
    crossterm::terminal::size()
}

/// Does nothing, since Windows has no job control.
pub fn suspend() -> io::Result<()> {
    Ok(())
}

/// What is typed is not shown for as long as this lives.
pub struct EchoOff(u32);

impl EchoOff {
    /// `None` if the input is not a console.
    pub fn new() -> Option<Self> {
        let usual = console::mode(HandleRef::stdin()).ok()?;
        console::set_mode(HandleRef::stdin(), usual & !ENABLE_ECHO_INPUT).ok()?;
        Some(Self(usual))
    }
}

impl Drop for EchoOff {
    fn drop(&mut self) {
        let _ = console::set_mode(HandleRef::stdin(), self.0);
    }
}

/// The console events that stand for one kind of signal.
pub enum SignalStream {
    Resize,
    Interrupt(control::CtrlC),
    Quit(control::CtrlBreak),
    Terminate(control::CtrlShutdown),
    HangUp(control::CtrlClose),
}

impl SignalStream {
    /// Starts catching these events.
    pub fn listen(kind: SignalKind) -> io::Result<Self> {
        Ok(match kind {
            SignalKind::Resize => Self::Resize,
            SignalKind::Interrupt => Self::Interrupt(control::ctrl_c()?),
            SignalKind::Quit => Self::Quit(control::ctrl_break()?),
            SignalKind::Terminate => Self::Terminate(control::ctrl_shutdown()?),
            SignalKind::HangUp => Self::HangUp(control::ctrl_close()?),
        })
    }

    /// Waits for the next event.
    pub async fn recv(&mut self) {
        match self {
            Self::Resize => RESIZED.notified().await,
            Self::Interrupt(events) => events.recv().await.unwrap_or_default(),
            Self::Quit(events) => events.recv().await.unwrap_or_default(),
            Self::Terminate(events) => events.recv().await.unwrap_or_default(),
            Self::HangUp(events) => events.recv().await.unwrap_or_default(),
        }
    }
}
