//! The inline terminal interface. This file is its loop: it carries keys and events to the app,
//! and the app's rows and effects to the terminal and the engine.

mod activity;
mod app;
mod background;
#[cfg(feature = "bench")]
pub mod bench;
mod composer;
mod dialog;
mod external;
mod history;
mod images;
mod markdown;
mod pager;
mod report;
mod terminal;
mod transcript;
mod view;

use std::io;
use std::time::{Duration, Instant};

use app::{App, Editing, Effect};
use background::{Background, Loaded};
use terminal::{Input, Key, Keyboard, Screen, Signal, Signals, Tty, was_pasted};
use view::{SPINNER_STEP, Size};

use crate::config::Environment;
use crate::config::sections::ui::Notify;
use crate::dispatch::{EngineHandle, Launch};
use crate::i18n::tr;
use crate::protocol::{Event, EventKind, Exit};

/// Events are drawn at most this often. Keys are drawn at once.
const FRAME_GAP: Duration = Duration::from_millis(16);
/// How long the engine may take to stop its children.
const SHUTDOWN_TIME: Duration = Duration::from_secs(5);

/// Runs the interface until the user leaves. `first_input` is handled as if the user had typed it.
pub async fn run(launch: Launch, first_input: Option<String>) -> Exit {
    let served = async { Tui::open(launch, first_input)?.serve().await };
    served.await.unwrap_or_else(|error| {
        let _ = io::Write::write_all(
            &mut io::stderr(),
            tr!("Can't use this terminal: %{error}. Try --plain.\n", error).as_bytes(),
        );
        Exit::Failure
    })
}

struct Tui {
    app: App,
    engine: EngineHandle,
    background: Background,
    environment: Environment,
    tty: Tty,
    signals: Signals,
    keyboard: Keyboard,
    screen: Screen,
    is_paging: bool,
    /// When the next frame is due, if one is.
    draw_at: Option<Instant>,
    drawn_at: Instant,
    /// No frame is drawn before this, while the window changes size.
    still_until: Instant,
    give_up_at: Option<Instant>,
    was_terminated: bool,
}

impl Tui {
    fn open(launch: Launch, first_input: Option<String>) -> io::Result<Self> {
        let signals = Signals::listen()?;
        let tty = Tty::open()?;
        let environment = launch.runtime.environment.clone();
        let mut screen = Screen::new(&environment, tty.size());
        let mut app = App::new(room(tty.size()), environment.user_home());
        if let Some(text) = first_input {
            app.submit(text);
        }
        let (finished, live) = app.frame(room(tty.size()));
        tty.write(&(screen.opening() + &screen.frame(&finished, live)));

        let sources = (!launch.demo).then(|| (launch.flags.clone(), launch.runtime.clone()));
        let now = Instant::now();
        Ok(Self {
            app,
            engine: EngineHandle::start(launch),
            background: Background::start(sources),
            environment,
            tty,
            signals,
            keyboard: Keyboard::default(),
            screen,
            is_paging: false,
            draw_at: None,
            drawn_at: now,
            still_until: now,
            give_up_at: None,
            was_terminated: false,
        })
    }

    async fn serve(mut self) -> io::Result<Exit> {
        // An Enter typed before raw mode began has been turned into a line feed.
        let mut typed_ahead = self.tty.read_waiting().unwrap_or_default();
        for byte in typed_ahead.iter_mut().filter(|byte| **byte == b'\n') {
            *byte = b'\r';
        }
        self.typed(Some(typed_ahead)).await;

        while self.app.exit.is_none() {
            self.perform_effects().await?;
            if self.next_frame().is_some_and(|due| due <= Instant::now()) {
                self.draw();
            }
            let frame_due = self.next_frame();
            tokio::select! {
                biased;
                signal = self.signals.next() => self.signal(signal),
                bytes = self.tty.read(), if !self.app.is_leaving => self.typed(bytes).await,
                () = until(self.keyboard.deadline()) => self.typed(Some(Vec::new())).await,
                () = until(self.give_up_at), if !self.app.is_in_command() => self.app.exit = Some(Exit::Failure),
                Some(loaded) = self.background.results.recv() => self.loaded(loaded),
                event = self.engine.events.recv() => self.event(event),
                () = until(frame_due) => {}
            }
        }
        self.app.say_goodbye();
        self.show_pager(false);
        self.screen.resize(self.tty.size());
        let (finished, live) = self.app.frame(room(self.tty.size()));
        self.tty.write(&self.screen.frame(&finished, live));
        self.tty.release();
        let _ = tokio::time::timeout(SHUTDOWN_TIME, self.background.finish()).await;
        Ok(match self.app.exit {
            Some(exit) if !self.was_terminated => exit,
            _ => Exit::Interrupted,
        })
    }

    /// No bytes mean that the keyboard's deadline has passed; `None`, that the terminal has gone.
    async fn typed(&mut self, bytes: Option<Vec<u8>>) {
        // A late wake-up must not end a paste whose next bytes are already waiting.
        let Some(bytes) = bytes.and_then(|bytes| if bytes.is_empty() { self.tty.read_waiting() } else { Some(bytes) })
        else {
            self.keyboard = Keyboard::default();
            return self.signal(Signal::Terminate);
        };
        let now = Instant::now();
        for input in if bytes.is_empty() { self.keyboard.settle(now) } else { self.keyboard.feed(&bytes, now) } {
            match input {
                Input::Key(key) => self.app.key(key, now),
                Input::HastyEnter(burst) => {
                    let is_text = was_pasted(&burst, &self.environment, &self.app.settings).await;
                    self.app.key(if is_text { Key::Newline } else { Key::Enter }, now);
                }
                Input::Exclamation(mut burst) => {
                    if !was_pasted(&burst, &self.environment, &self.app.settings).await {
                        self.app.key(Key::Char(burst.remove(0)), now);
                    }
                    self.app.key(Key::Paste(burst), now);
                }
                Input::Focus(has_focus) => self.app.has_focus = Some(has_focus),
                Input::Background { is_light } => self.screen.learn_background(is_light),
            }
            self.draw_at = Some(now);
        }
    }

    fn signal(&mut self, signal: Signal) {
        match signal {
            Signal::Resized => {}
            Signal::Interrupt => self.app.interrupt_or_leave(),
            Signal::Terminate => self.app.leave(),
        }
        self.was_terminated |= signal != Signal::Resized && self.app.is_leaving;
        self.draw_at = Some(Instant::now());
    }

    fn loaded(&mut self, loaded: Loaded) {
        if let Loaded::Settings(settings) = &loaded {
            self.screen.configure(settings);
        }
        self.app.loaded(loaded);
        self.draw_soon();
    }

    fn event(&mut self, event: Option<Event>) {
        self.app.event(event.unwrap_or(Event { kind: EventKind::Closed, actor: Default::default() }));
        self.draw_soon();
    }

    fn draw_soon(&mut self) {
        let soon = self.drawn_at + FRAME_GAP;
        self.draw_at = Some(self.draw_at.map_or(soon, |due| due.min(soon)));
    }

    fn next_frame(&self) -> Option<Instant> {
        self.draw_at.map(|due| due.max(self.still_until))
    }

    fn draw(&mut self) {
        let size = self.tty.size();
        let now = Instant::now();
        if let Some(pause) = self.screen.resize(size) {
            self.app.resize(room(size));
            self.still_until = now + pause;
            return;
        }
        let pager = self.app.pager_frame(room(size));
        self.show_pager(pager.is_some());
        let (finished, live) = pager.map_or_else(|| self.app.frame(room(size)), |pager| (Vec::new(), pager));
        self.tty.write(&self.screen.frame(&finished, live));
        (self.drawn_at, self.draw_at) = (now, self.app.is_animated().then_some(now + SPINNER_STEP));
    }

    fn show_pager(&mut self, wanted: bool) {
        if std::mem::replace(&mut self.is_paging, wanted) != wanted {
            self.tty.write(&self.screen.erase());
            self.tty.use_alternate_screen(wanted);
        }
    }

    /// Leaves the transcript as the last thing on screen, for another program to go on from.
    fn step_aside(&mut self) {
        self.show_pager(false);
        self.tty.write(&self.screen.erase());
        self.draw_at = Some(Instant::now());
    }

    async fn perform_effects(&mut self) -> io::Result<()> {
        while let effects = self.app.take_effects()
            && !effects.is_empty()
        {
            for effect in effects {
                self.perform_effect(effect).await?;
            }
        }
        if self.app.is_leaving && !self.app.is_in_command() {
            self.give_up_at.get_or_insert_with(|| Instant::now() + SHUTDOWN_TIME);
        }
        Ok(())
    }

    async fn perform_effect(&mut self, effect: Effect) -> io::Result<()> {
        match effect {
            // An engine that has closed takes no more requests.
            Effect::Send(request) => drop(self.engine.requests.send(request)),
            Effect::Run(job) => self.background.run(job),
            Effect::Notify(message) => match self.app.settings.notify {
                Notify::Bell => self.tty.write("\x07"),
                Notify::Desktop => self.tty.write(&format!("\x1b]9;{message}\x1b\\\x07")),
                Notify::Off => {}
            },
            Effect::Copy(text) => self.tty.write(&crate::text::clipboard_sequence(&text)),
            Effect::ClearScreen => {
                self.step_aside();
                self.tty.write(&self.screen.clear());
            }
            Effect::Suspend => {
                self.step_aside();
                self.tty.suspend()?;
            }
            Effect::Edit(editing, text) => {
                self.step_aside();
                self.tty.release();
                let suffix = if editing == Editing::Plan { ".json" } else { ".md" };
                let result = external::edit(&text, suffix, &self.environment).await;
                self.signals.forget_interrupts();
                self.tty.take()?;
                self.app.edited(editing, result);
            }
        }
        Ok(())
    }
}

/// The last column stays empty: terminals differ on where the cursor is after it.
fn room((columns, rows): (usize, usize)) -> Size {
    Size { width: columns.saturating_sub(1).max(4), height: rows }
}

async fn until(time: Option<Instant>) {
    match time {
        Some(time) => tokio::time::sleep_until(time.into()).await,
        None => std::future::pending().await,
    }
}
