//! A server that speaks all three wires, signs what it says, and refuses what the strictest vendor of each would.

use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::*;

pub const WIRES: [&str; 3] = ["chat", "messages", "responses"];

/// What the server does with one request.
#[derive(Clone)]
pub enum Step {
    /// It thinks this, says that, and makes these calls.
    Reply(String, String, Vec<(&'static str, Value)>),
    Raw(Response),
}

pub fn answer(text: &str) -> Step {
    Step::Reply("想好了".into(), text.into(), Vec::new())
}

pub fn act(calls: impl IntoIterator<Item = (&'static str, Value)>) -> Step {
    Step::Reply("先看看".into(), "on it".into(), calls.into_iter().collect())
}

pub struct Strict {
    pub server: Server,
    flaws: Arc<Mutex<Vec<String>>>,
}

impl Strict {
    /// A request with no tools, such as for a summary, is answered without using up a step.
    pub fn script(steps: impl IntoIterator<Item = Step>) -> Self {
        let steps = Mutex::new(VecDeque::from_iter(steps));
        let flaws = Arc::new(Mutex::new(Vec::new()));
        let found = flaws.clone();
        let server = Server::new(move |request| {
            let Ok(body) = serde_json::from_slice::<Value>(&request.body) else { return error(404, "not found") };
            let wire: &dyn Wire = match request.path.rsplit_once("/v1/").map(|(_, call)| call) {
                Some("chat/completions") => &ChatWire,
                Some("messages") => &MessagesWire,
                Some("responses") => &ResponsesWire,
                _ => return error(404, "not found"),
            };
            if let Err(flaw) = wire.check(request, &body) {
                found.lock().push(format!("{flaw} in {body}"));
                return error(400, flaw);
            }
            let step = if body["tools"].is_null() { Some(answer("SUMMARY")) } else { steps.lock().pop_front() };
            match step {
                Some(Step::Reply(thought, text, calls)) => {
                    let events = wire.reply(&body, &thought, &text, &calls);
                    Response::sse(events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>())
                }
                Some(Step::Raw(response)) => response,
                None => error(400, "the script has ended"),
            }
        });
        Self { server, flaws }
    }

    /// An entry of `providers` for one wire, whose model has the wire's name.
    pub fn entry(&self, wire: &str) -> Value {
        json!({"baseUrl": self.server.at("v1"), "api": wire, "model": wire, "apiKey": KEY, "contextWindow": 200_000})
    }

    /// A user with a provider for each wire, who starts with that of `wire`.
    pub fn user(&self, wire: &str, mut settings: Value) -> Scratch {
        for name in WIRES {
            let own = settings["providers"][name].take();
            settings["providers"][name] = self.entry(name);
            for (field, value) in own.as_object().into_iter().flatten() {
                settings["providers"][name][field] = value.clone();
            }
        }
        settings["defaultProvider"] = wire.into();
        settings["approval"] = "auto".into();
        offline().with_settings(settings).with_file("a.txt", "alpha").with_file("b.txt", "beta")
    }

    /// The bodies of all requests. None may have been refused.
    #[track_caller]
    pub fn bodies(&self) -> Vec<Value> {
        assert_eq!(*self.flaws.lock(), [""; 0]);
        self.server.bodies()
    }

    #[track_caller]
    pub fn last(&self) -> Value {
        self.bodies().pop().expect("a request")
    }
}

trait Wire {
    fn check(&self, request: &HttpRequest, body: &Value) -> Result<(), &'static str>;
    fn reply(&self, body: &Value, thought: &str, text: &str, calls: &[(&str, Value)]) -> Vec<Value>;
}

fn require(holds: bool, flaw: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(flaw) }
}

fn rows(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn sign(signed: &Value) -> String {
    let mut hasher = DefaultHasher::new();
    signed.hash(&mut hasher);
    format!("sig-{:x}", hasher.finish())
}

fn has_only(object: &Value, fields: &str) -> bool {
    object.as_object().into_iter().flatten().all(|(name, _)| fields.split(' ').any(|field| field == name))
}

/// Gemini's rules. Like some servers, it uses the same call ids in each reply.
struct ChatWire;

impl Wire for ChatWire {
    fn check(&self, _: &HttpRequest, body: &Value) -> Result<(), &'static str> {
        require(Chat(body.clone()).flaw().is_none(), "calls and results don't pair up")?;
        let mut ids = HashSet::new();
        for message in rows(&body["messages"]) {
            require(has_only(message, "role content tool_calls tool_call_id reasoning_content"), "an unknown field")?;
            for call in rows(&message["tool_calls"]) {
                require(ids.insert(&call["id"]), "a call id is used twice")?;
            }
            if let Some(first) = rows(&message["tool_calls"]).first() {
                let signature = &first["extra_content"]["google"]["thought_signature"];
                let is_own = *signature == sign(&json!([body["model"], first["function"]["name"]]));
                let is_foreign = message["reasoning_content"].is_null();
                require(is_own || (is_foreign && signature.is_null()), "a call has a wrong thought_signature")?;
            }
        }
        Ok(())
    }

    fn reply(&self, body: &Value, thought: &str, text: &str, calls: &[(&str, Value)]) -> Vec<Value> {
        let mut deltas = vec![json!({"reasoning_content": thought}), json!({"content": text})];
        for (index, (name, arguments)) in calls.iter().enumerate() {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            let mut call = json!({"index": index, "id": format!("{name}:{index}"), "function": function});
            if index == 0 {
                call["extra_content"] = json!({"google": {"thought_signature": sign(&json!([body["model"], name]))}});
            }
            deltas.push(json!({"tool_calls": [call]}));
        }
        let details = json!({"cached_tokens": 60, "cache_write_tokens": 30});
        let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": details});
        let end = json!({"choices": [{"finish_reason": "stop"}], "usage": usage});
        deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]})).chain([end]).collect()
    }
}

/// Anthropic's rules, with signatures that are bound to all that came before them.
struct MessagesWire;

/// All that a reply after the first `count` messages has seen. Cache marks may move.
pub fn prefix(body: &Value, count: usize) -> Value {
    let seen = json!([body["tools"], body["system"], rows(&body["messages"])[..count]]);
    seen.to_string().replace(r#","cache_control":{"type":"ephemeral"}"#, "").into()
}

impl Wire for MessagesWire {
    fn check(&self, request: &HttpRequest, body: &Value) -> Result<(), &'static str> {
        require(request.headers.contains_key("anthropic-version"), "no version")?;
        let fields = "model stream max_tokens system messages tools thinking output_config temperature";
        require(has_only(body, fields) && body["max_tokens"].is_u64(), "wrong fields")?;
        require(rows(&body["tools"]).iter().all(|tool| has_only(tool, "name description input_schema")), "a bad tool")?;
        require(body.to_string().matches("cache_control").count() <= 4, "too many cache marks")?;
        let has_beta =
            request.headers.get("anthropic-beta").is_some_and(|betas| betas.contains("thinking-binding-controls"));
        let may_drop = has_beta && body["thinking"]["block_binding"]["prefix_mismatch_behavior"] == "drop_block";
        let is_id = regex::Regex::new("^[A-Za-z0-9_-]{1,64}$").map_err(|_| "no pattern")?;
        let (mut ids, mut open) = (HashSet::new(), Vec::new());
        for (at, message) in rows(&body["messages"]).iter().enumerate() {
            require(message["role"] == ["user", "assistant"][at % 2], "roles must alternate")?;
            let blocks = rows(&message["content"]);
            let answered: Vec<_> = blocks.iter().map_while(|block| block.get("tool_use_id")).collect();
            require(!blocks.is_empty() && answered == std::mem::take(&mut open), "results must come first")?;
            for block in &blocks[answered.len()..] {
                match block["type"].as_str() {
                    Some("text") => {
                        require(block["text"].as_str().is_some_and(|text| !text.trim().is_empty()), "blank")?
                    }
                    Some("image") => require(block["source"]["media_type"].is_string(), "a bad image")?,
                    Some("tool_use") => {
                        let is_valid = block["id"].as_str().is_some_and(|id| is_id.is_match(id));
                        require(is_valid && ids.insert(&block["id"]) && block["input"].is_object(), "a bad call")?;
                        open.push(&block["id"]);
                    }
                    Some("thinking") => {
                        let (own, bound) =
                            block["signature"].as_str().and_then(|all| all.split_once('.')).unwrap_or_default();
                        require(own == sign(&json!([body["model"], block["thinking"]])), "Invalid signature")?;
                        require(may_drop || bound == sign(&prefix(body, at)), "bound to a different conversation")?;
                    }
                    _ => return Err("a block out of place"),
                }
            }
        }
        require(rows(&body["messages"]).len() % 2 == 1, "the last message must be the user's")
    }

    fn reply(&self, body: &Value, thought: &str, text: &str, calls: &[(&str, Value)]) -> Vec<Value> {
        let count = rows(&body["messages"]).len();
        let signature = format!("{}.{}", sign(&json!([body["model"], thought])), sign(&prefix(body, count)));
        let mut blocks = vec![
            (
                json!({"type": "thinking", "thinking": thought}),
                json!({"type": "signature_delta", "signature": signature}),
            ),
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text})),
        ];
        for (index, (name, arguments)) in calls.iter().enumerate() {
            let call = json!({"type": "tool_use", "id": format!("toolu_{count}_{index}"), "name": name, "input": {}});
            blocks.push((call, json!({"type": "input_json_delta", "partial_json": arguments.to_string()})));
        }
        let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30});
        let mut events = vec![json!({"type": "message_start", "message": {"usage": usage}})];
        for (index, (block, delta)) in blocks.into_iter().enumerate() {
            events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
            events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
        events.push(
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 10}}),
        );
        events.push(json!({"type": "message_stop"}));
        events
    }
}

/// OpenAI's rules, with nothing stored.
struct ResponsesWire;

impl Wire for ResponsesWire {
    fn check(&self, _: &HttpRequest, body: &Value) -> Result<(), &'static str> {
        let fields = "model stream store instructions input tools include reasoning prompt_cache_key max_output_tokens temperature";
        require(has_only(body, fields) && body["store"] == false, "wrong fields")?;
        require(
            rows(&body["tools"]).iter().all(|tool| tool["name"].is_string() && tool["strict"] == false),
            "a bad tool",
        )?;
        let (mut ids, mut open) = (HashSet::new(), HashSet::new());
        let items = rows(&body["input"]);
        for (at, item) in items.iter().enumerate() {
            match item["type"].as_str() {
                Some("message") => {
                    let kind = if item["role"] == "user" { "input_" } else { "output_" };
                    let fits = |part: &Value| part["type"].as_str().is_some_and(|name| name.starts_with(kind));
                    require(rows(&item["content"]).iter().all(fits), "a part of the wrong type")?;
                    require(item["role"] != "user" || open.is_empty(), "a call has no output")?;
                }
                Some("reasoning") => {
                    require(
                        item["encrypted_content"] == sign(&json!([body["model"], item["summary"]])),
                        "encrypted content",
                    )?;
                    require(items.get(at + 1).is_some_and(|next| next["phase"].is_string()), "a lost phase")?;
                }
                Some("function_call") => {
                    require(ids.insert(&item["call_id"]) && item["arguments"].is_string(), "a bad call")?;
                    open.insert(&item["call_id"]);
                }
                Some("function_call_output") => require(open.remove(&item["call_id"]), "an output with no call")?,
                _ => return Err("an unknown item"),
            }
        }
        require(open.is_empty(), "a call has no output")
    }

    fn reply(&self, body: &Value, thought: &str, text: &str, calls: &[(&str, Value)]) -> Vec<Value> {
        let count = rows(&body["input"]).len();
        let summary = json!([{"type": "summary_text", "text": thought}]);
        let encrypted = sign(&json!([body["model"], summary]));
        let phase = if calls.is_empty() { "final_answer" } else { "commentary" };
        let mut items = vec![
            json!({"type": "reasoning", "id": format!("rs_{count}"), "summary": summary, "encrypted_content": encrypted}),
            json!({"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]}),
        ];
        for (index, (name, arguments)) in calls.iter().enumerate() {
            let id = format!("fc_{count}_{index}");
            items.push(
                json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()}),
            );
        }
        let details = json!({"cached_tokens": 60, "cache_write_tokens": 30});
        let usage = json!({"input_tokens": 100, "output_tokens": 10, "input_tokens_details": details});
        let done = |(index, item)| json!({"type": "response.output_item.done", "output_index": index, "item": item});
        items
            .into_iter()
            .enumerate()
            .map(done)
            .chain([json!({"type": "response.completed", "response": {"usage": usage}})])
            .collect()
    }
}
