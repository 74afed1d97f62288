//! The signals that ask a line-based front end to stop.

use futures_util::future::select_all;

use crate::platform::{SignalKind, SignalStream};

/// What a signal asks for. A hang-up counts as `Terminate`.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    /// Ctrl-C.
    Interrupt,
    Terminate,
}

/// The handlers for the interrupt, terminate and hang-up signals.
pub struct Signals(Vec<(SignalStream, Stop)>);

impl Signals {
    /// Installs the handlers. A signal that can't be handled is left out.
    pub fn listen() -> Self {
        let kinds = [
            (SignalKind::Interrupt, Stop::Interrupt),
            (SignalKind::Terminate, Stop::Terminate),
            (SignalKind::HangUp, Stop::Terminate),
        ];
        Self(kinds.into_iter().filter_map(|(kind, stop)| Some((SignalStream::listen(kind).ok()?, stop))).collect())
    }

    /// Waits for the next signal. It never returns if no handler could be installed.
    pub async fn next(&mut self) -> Stop {
        if self.0.is_empty() {
            return std::future::pending().await;
        }
        let waits = self.0.iter_mut().map(|(signal, stop)| Box::pin(async { (signal.recv().await, *stop).1 }));
        select_all(waits).await.0
    }
}
