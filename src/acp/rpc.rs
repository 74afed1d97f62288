//! JSON-RPC 2.0 on stdio, one message a line.

use std::collections::HashMap;
use std::io::{BufRead, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use agent_client_protocol_schema::v1::{Error, ErrorCode};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::i18n::{for_user, tr};
use crate::text::one_line;

const MAX_MESSAGE_BYTES: u64 = 32 << 20;
/// How long a client that no longer reads can delay our exit.
const FLUSH_WAIT: Duration = Duration::from_secs(5);

/// One line of input.
pub enum Line {
    Whole(Vec<u8>),
    TooLong,
}

/// A message of the client's that is no answer to one of ours.
pub enum Incoming {
    Request { method: String, params: Value, responder: Responder },
    Notification { method: String, params: Value },
}

enum Outgoing {
    Message(Value),
    Flush(oneshot::Sender<()>),
}

/// The client. Messages reach it in the order in which they are sent.
pub struct Peer {
    outgoing: mpsc::UnboundedSender<Outgoing>,
    next_id: AtomicU64,
    /// Our requests that await an answer. An error is passed on as null.
    asked: Mutex<HashMap<u64, oneshot::Sender<Value>>>,
}

/// Answers one request of the client's.
#[derive(Clone)]
pub struct Responder {
    peer: Arc<Peer>,
    id: Value,
}

/// A JSON-RPC error with this code and message.
pub fn error(code: ErrorCode, message: impl Into<String>) -> Error {
    Error::new(code.into(), message)
}

/// The error for a request whose parameters can't be used.
pub fn invalid_params(message: impl Into<String>) -> Error {
    error(ErrorCode::InvalidParams, message)
}

/// Deserializes a request's parameters. A failure is an "invalid params" error that gives the cause.
pub fn parse<T: DeserializeOwned>(params: Value) -> Result<T, Error> {
    serde_json::from_value(params).map_err(|cause| {
        invalid_params(tr!("The params are not valid: %{cause}.", cause = one_line(&for_user(&cause), 300)))
    })
}

/// Reads the lines of stdin on a thread of its own. The channel closes at the end of the input.
pub fn read_stdin() -> mpsc::Receiver<Line> {
    let (sender, lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        let mut stdin = std::io::stdin().lock();
        loop {
            let mut bytes = Vec::new();
            let line = match (&mut stdin).take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut bytes) {
                Ok(0) | Err(_) => return,
                Ok(size) if size as u64 == MAX_MESSAGE_BYTES && !bytes.ends_with(b"\n") => {
                    let _ = stdin.skip_until(b'\n');
                    Line::TooLong
                }
                Ok(_) => Line::Whole(bytes),
            };
            if sender.blocking_send(line).is_err() {
                return;
            }
        }
    });
    lines
}

impl Peer {
    /// Starts the thread that writes our messages to stdout. `gone` fires when stdout can't be written to any more.
    pub fn on_stdout(gone: CancellationToken) -> Arc<Self> {
        let (outgoing, mut queue) = mpsc::unbounded_channel();
        std::thread::spawn(move || {
            let _gone = gone.drop_guard();
            let mut stdout = std::io::stdout();
            while let Some(next) = queue.blocking_recv() {
                match next {
                    Outgoing::Flush(done) => drop(done),
                    Outgoing::Message(message) => {
                        if stdout.write_all(format!("{message}\n").as_bytes()).and_then(|()| stdout.flush()).is_err() {
                            return;
                        }
                    }
                }
            }
        });
        Arc::new(Self { outgoing, next_id: 0.into(), asked: Mutex::default() })
    }

    /// Parses one line into a request or a notification. Returns `None` for any other line: a malformed one is answered
    /// with an error, and an answer is handed to whoever awaits it.
    pub fn receive(self: &Arc<Self>, line: Line) -> Option<Incoming> {
        let refuse = |id, code, message: String| {
            Responder { peer: self.clone(), id }.fail(error(code, message));
            None
        };
        let Line::Whole(bytes) = line else {
            let limit = MAX_MESSAGE_BYTES >> 20;
            return refuse(Value::Null, ErrorCode::InvalidRequest, tr!("A message has at most %{limit} MiB.", limit));
        };
        if bytes.trim_ascii().is_empty() {
            return None;
        }
        let mut message = match serde_json::from_slice(&bytes) {
            Ok(Value::Object(message)) => message,
            Ok(_) => {
                return refuse(Value::Null, ErrorCode::InvalidRequest, tr!("A message is one JSON object.").into());
            }
            Err(cause) => {
                return refuse(Value::Null, ErrorCode::ParseError, tr!("The line is not JSON: %{cause}.", cause));
            }
        };
        let id = message.remove("id");
        if id.as_ref().is_some_and(|id| !(id.is_string() || id.is_i64() || id.is_null())) {
            return refuse(Value::Null, ErrorCode::InvalidRequest, tr!("An id is a string or a whole number.").into());
        }
        let params = message.remove("params").unwrap_or_default();
        let is_versioned = message.get("jsonrpc").is_some_and(|version| version == "2.0");
        match (message.remove("method"), id) {
            (Some(Value::String(method)), Some(id)) if is_versioned => {
                Some(Incoming::Request { method, params, responder: Responder { peer: self.clone(), id } })
            }
            (Some(Value::String(method)), None) if is_versioned => Some(Incoming::Notification { method, params }),
            (None, Some(id)) if message.contains_key("result") || message.contains_key("error") => {
                let waiting = self.asked.lock().remove(&id.as_u64()?)?;
                let _ = waiting.send(message.remove("result").unwrap_or_default());
                None
            }
            (_, id) => {
                let why = tr!("A request needs \"jsonrpc\": \"2.0\" and a \"method\".");
                refuse(id.unwrap_or_default(), ErrorCode::InvalidRequest, why.into())
            }
        }
    }

    /// Queues a notification, which gets no answer.
    pub fn notify(&self, method: &str, params: &impl Serialize) {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": to_value(params)}));
    }

    /// Sends a request, and returns where its result will arrive.
    pub fn ask(&self, method: &str, params: &impl Serialize) -> oneshot::Receiver<Value> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (sender, result) = oneshot::channel();
        let mut asked = self.asked.lock();
        asked.retain(|_, waiting| !waiting.is_closed());
        asked.insert(id, sender);
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": to_value(params)}));
        result
    }

    /// Waits until all that was sent has been written.
    pub async fn flush(&self) {
        let (done, written) = oneshot::channel();
        let _ = self.outgoing.send(Outgoing::Flush(done));
        let _ = tokio::time::timeout(FLUSH_WAIT, written).await;
    }

    fn send(&self, message: Value) {
        // A client that has gone needs no news.
        let _ = self.outgoing.send(Outgoing::Message(message));
    }
}

impl Responder {
    /// Answers the request with a result.
    pub fn succeed(self, result: &impl Serialize) {
        self.peer.send(json!({"jsonrpc": "2.0", "id": self.id, "result": to_value(result)}));
    }

    /// Answers the request with an error.
    pub fn fail(self, error: Error) {
        self.peer.send(json!({"jsonrpc": "2.0", "id": self.id, "error": to_value(&error)}));
    }
}

/// Only a path that is not UTF-8 could fail here, and ours come from JSON or were made printable.
fn to_value(value: &impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}
