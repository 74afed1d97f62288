//! A client that holds every message of the agent's against the protocol's own schema.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use boon::{Compiler, SchemaIndex, Schemas};

use crate::support::*;

/// Each method, with the type of its result or, if the agent sends it, of its params.
const TYPES: [(&str, &str); 13] = [
    ("initialize", "InitializeResponse"),
    ("authenticate", "AuthenticateResponse"),
    ("session/new", "NewSessionResponse"),
    ("session/load", "LoadSessionResponse"),
    ("session/resume", "ResumeSessionResponse"),
    ("session/list", "ListSessionsResponse"),
    ("session/close", "CloseSessionResponse"),
    ("session/prompt", "PromptResponse"),
    ("session/set_mode", "SetSessionModeResponse"),
    ("session/set_config_option", "SetSessionConfigOptionResponse"),
    ("session/update", "SessionNotification"),
    ("session/request_permission", "RequestPermissionRequest"),
    ("error", "Error"),
];

static SCHEMAS: LazyLock<(Schemas, HashMap<&str, SchemaIndex>)> = LazyLock::new(|| {
    let schema = serde_json::from_str(include_str!("../../fixtures/acp/schema.json")).expect("the schema");
    let mut schemas = Schemas::new();
    let mut compiler = Compiler::new();
    compiler.add_resource("urn:acp", schema).expect("a schema");
    let mut compile = |name| compiler.compile(&format!("urn:acp#/$defs/{name}"), &mut schemas).expect("a type");
    let types = TYPES.into_iter().map(|(method, name)| (method, compile(name))).collect();
    (schemas, types)
});

pub struct Editor {
    child: Child,
    lines: Receiver<String>,
    cwd: PathBuf,
    /// The method of each request so far, by its id.
    methods: Vec<String>,
    /// The `update` of each notification so far.
    pub updates: Vec<Value>,
    /// The params of each request for permission so far.
    pub questions: Vec<Value>,
    /// The kind of option that is picked.
    pub picks: &'static str,
}

impl Editor {
    pub fn start(scratch: &Scratch, model: &Model, flags: &[&str]) -> Self {
        Self::of(scratch, scratch.command_with(model, &[&["acp"], flags].concat()))
    }

    /// An editor starts its agent in any folder, and names the workspace later.
    pub fn of(scratch: &Scratch, mut command: Command) -> Self {
        command.current_dir(&scratch.home).stdin(Stdio::piped()).stderr(Stdio::inherit());
        let mut child = command.spawn().expect("the binary starts");
        let stdout = BufReader::new(child.stdout.take().expect("a piped stdout"));
        let (sender, lines) = channel();
        std::thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        let (methods, updates, questions) = Default::default();
        let mut editor =
            Self { child, lines, cwd: scratch.work.clone(), methods, updates, questions, picks: "allow_once" };
        let hello = editor.ask("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}}));
        assert_eq!(hello["result"]["protocolVersion"], 1);
        editor
    }

    pub fn write(&mut self, line: impl std::fmt::Display) {
        let stdin = self.child.stdin.as_mut().expect("an open stdin");
        stdin.write_all(format!("{line}\n").as_bytes()).expect("the binary reads");
    }

    /// The next message, which has to fit the schema.
    pub fn read(&mut self) -> Value {
        let line = self.lines.recv_timeout(Duration::from_secs(120)).expect("a message");
        let message: Value = serde_json::from_str(&line).expect("only JSON on stdout");
        assert_eq!(message["jsonrpc"], "2.0");
        let (method, body) = match message["method"].as_str() {
            Some(method) => (method, &message["params"]),
            None if message["error"].is_object() => ("error", &message["error"]),
            None => (&*self.methods[message["id"].as_u64().expect("an id") as usize], &message["result"]),
        };
        if let Err(error) = SCHEMAS.0.validate(body, SCHEMAS.1[method]) {
            panic!("{line}\n{error}");
        }
        match method {
            "session/update" => self.updates.push(body["update"].clone()),
            "session/request_permission" => self.questions.push(body.clone()),
            _ => {}
        }
        message
    }

    pub fn read_until(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        std::iter::repeat_with(|| self.read()).find(is_wanted).expect("an endless search")
    }

    pub fn send(&mut self, method: &str, params: Value) -> usize {
        let id = self.methods.len();
        self.methods.push(method.into());
        self.write(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        id
    }

    /// Picks an option at each question until the answer to request `id` comes.
    pub fn answer_to(&mut self, id: usize) -> Value {
        loop {
            let message = self.read();
            if message["method"].is_null() && message["id"] == id {
                return message;
            }
            if let Some(options) = message["params"]["options"].as_array() {
                let option =
                    options.iter().find(|option| option["kind"] == self.picks).expect("an option of that kind");
                let outcome = json!({"outcome": "selected", "optionId": option["optionId"]});
                self.write(json!({"jsonrpc": "2.0", "id": message["id"], "result": {"outcome": outcome}}));
            }
        }
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.answer_to(id)
    }

    pub fn new_session(&mut self) -> Value {
        let answer = self.ask("session/new", json!({"cwd": self.cwd, "mcpServers": []}));
        assert!(answer["result"]["sessionId"].is_string(), "{answer}");
        answer["result"]["sessionId"].clone()
    }

    pub fn send_prompt(&mut self, session: &Value, text: &str) -> usize {
        self.send("session/prompt", json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]}))
    }

    /// Returns the stop reason, or the error's message.
    pub fn prompt(&mut self, session: &Value, text: &str) -> String {
        let id = self.send_prompt(session, text);
        let answer = self.answer_to(id);
        answer["result"]["stopReason"].as_str().or(answer["error"]["message"].as_str()).expect("an ending").into()
    }

    pub fn cancel(&mut self, session: &Value) {
        self.write(json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": session}}));
    }

    pub fn updates_of(&self, kind: &str) -> Vec<&Value> {
        self.updates.iter().filter(|update| update["sessionUpdate"] == kind).collect()
    }

    pub fn text_of(&self, kind: &str) -> String {
        self.updates_of(kind).iter().filter_map(|update| update["content"]["text"].as_str()).collect()
    }

    /// Closes the agent's input, and returns its exit code.
    pub fn leave(mut self) -> Option<i32> {
        self.child.wait().expect("an exit").code()
    }
}
