//! A chat server that follows a script and keeps what it was sent.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Response, serve};

pub struct Model {
    /// Ends in `/v1`.
    pub url: String,
    requests: Arc<Mutex<Vec<Chat>>>,
}

/// The body of one chat request.
#[derive(Clone, Debug)]
pub struct Chat(pub Value);

impl Model {
    /// Gives these replies in order, and HTTP 400 after the last.
    pub fn script(replies: impl IntoIterator<Item = Response>) -> Self {
        let replies = Mutex::new(VecDeque::from_iter(replies));
        Self::answering(move |_| replies.lock().pop_front().unwrap_or_else(|| error(400, "the script has ended")))
    }

    /// Like a strict vendor, it refuses a history whose calls and results don't pair up.
    pub fn answering(reply: impl Fn(&Chat) -> Response + Send + Sync + 'static) -> Self {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        let url = serve(move |request| {
            if request.method != "POST" || !request.path.ends_with("/chat/completions") {
                return error(404, "not found");
            }
            let chat = Chat(serde_json::from_slice(&request.body).expect("a JSON body"));
            seen.lock().push(chat.clone());
            chat.flaw().map_or_else(|| reply(&chat), |flaw| error(400, &flaw))
        });
        Self { url: format!("{url}/v1"), requests }
    }

    pub fn requests(&self) -> Vec<Chat> {
        self.requests.lock().clone()
    }

    pub fn last(&self) -> Chat {
        self.requests().pop().expect("a request")
    }
}

impl Chat {
    pub fn messages(&self) -> &[Value] {
        self.0["messages"].as_array().expect("messages")
    }

    /// The texts of the messages with this role.
    pub fn texts(&self, role: &str) -> Vec<String> {
        self.messages().iter().filter(|message| message["role"] == role).map(text_of).collect()
    }

    pub fn results(&self) -> Vec<String> {
        self.texts("tool")
    }

    /// The texts of all messages.
    pub fn text(&self) -> String {
        self.messages().iter().map(text_of).collect::<Vec<_>>().join("\n")
    }

    pub fn tool_names(&self) -> Vec<&str> {
        self.0["tools"].as_array().into_iter().flatten().filter_map(|tool| tool["function"]["name"].as_str()).collect()
    }

    /// Whether a prefix cache that holds `earlier` would be hit in full.
    pub fn extends(&self, earlier: &Chat) -> bool {
        self.0["tools"] == earlier.0["tools"] && self.messages().starts_with(earlier.messages())
    }

    pub fn flaw(&self) -> Option<String> {
        let mut open: Vec<&Value> = Vec::new();
        for message in self.messages() {
            if message["role"] == "tool" {
                let Some(at) = open.iter().position(|id| **id == message["tool_call_id"]) else {
                    return Some(format!("a result with no call: {message}"));
                };
                open.remove(at);
            } else if !open.is_empty() {
                break;
            }
            for call in message["tool_calls"].as_array().into_iter().flatten() {
                if serde_json::from_str::<Value>(call["function"]["arguments"].as_str().unwrap_or_default()).is_err() {
                    return Some(format!("arguments that are not JSON: {call}"));
                }
                open.push(&call["id"]);
            }
        }
        open.first().map(|id| format!("the call {id} has no result"))
    }
}

fn text_of(message: &Value) -> String {
    match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        text => text.as_str().unwrap_or_default().into(),
    }
}

/// One streamed event that carries `delta`.
pub fn chunk(delta: Value) -> String {
    format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": delta}]}))
}

/// A whole reply. It reports no usage, so sizes are PaiCLI's own estimates.
pub fn reply(delta: Value, finish_reason: &str) -> Response {
    let end = json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}]});
    let chunks = [chunk(delta), format!("data: {end}\n\n"), "data: [DONE]\n\n".into()];
    Response { chunks: chunks.map(String::into_bytes).into(), ..Response::sse("") }
}

impl Response {
    /// Adds a usage event to a `reply`.
    pub fn with_usage(mut self, input: u64, output: u64, cached: u64) -> Self {
        let usage = json!({"prompt_tokens": input, "completion_tokens": output, "prompt_tokens_details": {"cached_tokens": cached}});
        self.chunks
            .insert(self.chunks.len() - 1, format!("data: {}\n\n", json!({"choices": [], "usage": usage})).into());
        self
    }
}

pub fn say(text: &str) -> Response {
    reply(json!({"content": text}), "stop")
}

pub fn call(name: &str, arguments: Value) -> Response {
    calls([(name, arguments)])
}

pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Response {
    static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
    let calls = calls.into_iter().enumerate().map(|(index, (name, arguments))| {
        let id = format!("call_{}", NEXT_ID.fetch_add(1, Ordering::Relaxed));
        json!({"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}})
    });
    reply(json!({"tool_calls": calls.collect::<Value>()}), "tool_calls")
}

pub fn error(status: u16, message: &str) -> Response {
    Response::json(status, json!({"error": {"message": message}}))
}

pub fn read(path: &str) -> (&'static str, Value) {
    ("read_file", json!({"path": path}))
}

pub fn write(path: &str, content: &str) -> (&'static str, Value) {
    ("write_file", json!({"path": path, "content": content}))
}

pub fn edit(path: &str, old: &str, new: &str) -> (&'static str, Value) {
    ("edit_file", json!({"path": path, "old_text": old, "new_text": new}))
}

pub fn shell(command: &str) -> (&'static str, Value) {
    ("execute_command", json!({"command": command}))
}
