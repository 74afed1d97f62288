//! All that the user has sent and the engine has not taken up yet.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::protocol::{Client, EventKind, Op, OpResult, Request, RequestId};

/// The one queue of a front end's requests. A running turn takes the steering messages out of it, and the rest
/// is performed in order when the turn has ended.
pub struct Inbox {
    client: Client,
    state: Mutex<State>,
    arrived: Notify,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<(Request, Order)>,
    /// For the requests that have been taken up since the last interrupt.
    cancel: CancellationToken,
    /// A request has come since the client was last told that the engine is idle.
    is_busy: bool,
}

/// Whether a later message may reach the running turn while a request still waits.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    MayBeOvertaken,
    /// What follows is meant for the state after it, as after `/clear` or `/undo`.
    Strict,
}

/// What the engine has to do next.
pub enum Next {
    /// The token fires when the user interrupts.
    Perform(Request, CancellationToken),
    /// The last request has been dealt with.
    Idle,
}

impl Inbox {
    pub fn new(client: Client) -> Self {
        Self { client, state: Mutex::default(), arrived: Notify::new() }
    }

    /// Adds a request to the end of the queue, and wakes `next`.
    pub fn push(&self, request: Request, order: Order) {
        let mut state = self.state.lock();
        state.waiting.push_back((request, order));
        state.is_busy = true;
        self.arrived.notify_one();
    }

    /// Waits until there is something to do.
    pub async fn next(&self) -> Next {
        loop {
            {
                let mut state = self.state.lock();
                if let Some((request, _)) = state.waiting.pop_front() {
                    return Next::Perform(request, state.cancel.child_token());
                }
                if std::mem::take(&mut state.is_busy) {
                    return Next::Idle;
                }
            }
            self.arrived.notified().await;
        }
    }

    /// Takes the steering messages that the running turn should see now, and tells the client so.
    pub fn take_messages(&self) -> Vec<String> {
        let mut state = self.state.lock();
        let mut messages = Vec::new();
        let mut is_held = false;
        state.waiting.retain(|(Request { id, op }, order)| {
            is_held |= *order == Order::Strict;
            let (Op::Steer(text), false) = (op, is_held) else { return true };
            self.client.emit(EventKind::Steered { id: *id, text: text.clone() });
            self.client.emit(EventKind::OpEnded { id: *id, result: OpResult::Done });
            messages.push(text.clone());
            false
        });
        messages
    }

    /// Drops the request with this id, if it still waits.
    pub fn withdraw(&self, id: RequestId) {
        let mut state = self.state.lock();
        if let Some(at) = state.waiting.iter().position(|(request, _)| request.id == id) {
            state.waiting.remove(at);
            self.client.emit(EventKind::OpEnded { id, result: OpResult::Cancelled });
        }
    }

    /// Drops all that waits, the latest first.
    pub fn clear(&self) {
        let mut state = self.state.lock();
        while let Some((request, _)) = state.waiting.pop_back() {
            self.client.emit(EventKind::OpEnded { id: request.id, result: OpResult::Cancelled });
        }
    }

    /// Drops all that waits, and cancels what is under way.
    pub fn interrupt(&self) {
        self.clear();
        std::mem::take(&mut self.state.lock().cancel).cancel();
    }
}
