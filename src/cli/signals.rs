//! The signals that ask a line-based front end to stop.

use futures_util::future::select_all;
use tokio::signal::unix::{Signal, SignalKind, signal};

#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    /// Ctrl-C.
    Interrupt,
    Terminate,
}

pub struct Signals(Vec<(Signal, Stop)>);

impl Signals {
    pub fn listen() -> Self {
        let kinds = [
            (SignalKind::interrupt(), Stop::Interrupt),
            (SignalKind::terminate(), Stop::Terminate),
            (SignalKind::hangup(), Stop::Terminate),
        ];
        Self(kinds.into_iter().filter_map(|(kind, stop)| Some((signal(kind).ok()?, stop))).collect())
    }

    pub async fn next(&mut self) -> Stop {
        if self.0.is_empty() {
            return std::future::pending().await;
        }
        let waits = self.0.iter_mut().map(|(signal, stop)| Box::pin(async { (signal.recv().await, *stop).1 }));
        select_all(waits).await.0
    }
}
