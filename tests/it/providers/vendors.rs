//! Each vendor gets requests by its own rules.

use super::*;

#[derive(Clone, Copy)]
struct Rules {
    vendor: &'static str,
    model: &'static str,
    token_limit: &'static str,
    /// Whether `thinking.type` may be `disabled`. If not, the model always thinks.
    can_stop_thinking: bool,
    efforts: &'static [&'static str],
    /// It refuses a call that comes back without `reasoning_content`.
    needs_reasoning: bool,
}

const MT: &str = "max_tokens";
const MCT: &str = "max_completion_tokens";

const RULES: [Rules; 7] = [
    Rules {
        vendor: "glm",
        model: "glm-5.3",
        token_limit: MT,
        can_stop_thinking: false,
        efforts: &["low", "high", "max"],
        needs_reasoning: false,
    },
    Rules {
        vendor: "deepseek",
        model: "deepseek-flash",
        token_limit: MT,
        can_stop_thinking: true,
        efforts: &["low", "high", "max"],
        needs_reasoning: true,
    },
    Rules {
        vendor: "hunyuan",
        model: "hy4",
        token_limit: MT,
        can_stop_thinking: true,
        efforts: &["low", "high"],
        needs_reasoning: false,
    },
    Rules {
        vendor: "step",
        model: "step-3.7-flash",
        token_limit: MT,
        can_stop_thinking: false,
        efforts: &["low", "medium", "high"],
        needs_reasoning: false,
    },
    Rules {
        vendor: "kimi",
        model: "kimi-k2.7-code",
        token_limit: MCT,
        can_stop_thinking: false,
        efforts: &[],
        needs_reasoning: true,
    },
    Rules {
        vendor: "xfyun",
        model: "spark-x2.5",
        token_limit: MCT,
        can_stop_thinking: true,
        efforts: &[],
        needs_reasoning: false,
    },
    Rules {
        vendor: "mimo",
        model: "mimo-v2.6-pro",
        token_limit: MCT,
        can_stop_thinking: true,
        efforts: &[],
        needs_reasoning: true,
    },
];

impl Rules {
    fn breach(&self, chat: &Chat) -> Option<&'static str> {
        let body = &chat.0;
        let allowed =
            ["model", "messages", "tools", "stream", "stream_options", "thinking", "reasoning_effort", "tool_stream"];
        let mut fields = body.as_object()?.keys();
        let calls = || chat.messages().iter().filter(|message| message["tool_calls"].is_array());
        let is_name = regex::Regex::new("^[A-Za-z][A-Za-z0-9_-]{0,63}$").ok()?;
        let mut schemas = body["tools"].as_array()?.iter().map(|tool| &tool["function"]["parameters"]);
        let checks = [
            (body["model"] == self.model, "another model"),
            (fields.all(|field| allowed.contains(&field.as_str()) || field == self.token_limit), "an unknown field"),
            (body[self.token_limit].as_u64().is_some_and(|limit| limit <= 65_536), "no usable token limit"),
            (self.can_stop_thinking || body["thinking"]["type"] != "disabled", "thinking can't be disabled"),
            (
                body["reasoning_effort"].as_str().is_none_or(|effort| self.efforts.contains(&effort)),
                "an unknown effort",
            ),
            (
                !self.needs_reasoning || calls().all(|call| call["reasoning_content"].is_string()),
                "no reasoning_content",
            ),
            (self.vendor != "kimi" || calls().all(|call| call["reasoning_content"] != ""), "empty reasoning"),
            (chat.messages().iter().all(|message| message["content"] != ""), "empty text"),
            (chat.tool_names().iter().all(|name| is_name.is_match(name)), "a bad tool name"),
            (schemas.all(is_strict), "not a valid moonshot flavored json schema"),
        ];
        checks.into_iter().find(|(holds, _)| !holds).map(|(_, breach)| breach)
    }

    /// Thinks and calls a tool when asked something, and answers once it has the result.
    fn server(self) -> Model {
        Model::answering(move |chat| match self.breach(chat) {
            Some(breach) => error(400, breach),
            None if chat.messages().last().is_some_and(|last| last["role"] == "tool") => say("done"),
            None => thinking("先看看", call("list_dir", json!({"path": "."}))),
        })
    }
}

fn is_strict(schema: &Value) -> bool {
    let properties = schema["properties"].as_object().into_iter().flat_map(|properties| properties.values());
    let mut parts = properties.chain(schema["anyOf"].as_array().into_iter().flatten()).chain(schema.get("items"));
    schema["$ref"].is_null() && schema["type"].is_string() != schema["anyOf"].is_array() && parts.all(is_strict)
}

fn thinking(reasoning: &str, mut reply: Response) -> Response {
    reply.chunks.insert(0, chunk(json!({"reasoning_content": reasoning})).into());
    reply
}

fn replies(chat: &Chat, field: &str) -> Vec<Value> {
    chat.messages().iter().filter(|message| message["role"] == "assistant").map(|reply| reply[field].clone()).collect()
}

#[test]
fn each_vendor_accepts_a_conversation_that_another_began() {
    for rules in RULES {
        let server = rules.server();
        let scratch = user_of(rules.vendor, &server.url, json!({"effort": "medium"}));
        let other = Model::script([call("list_dir", json!({"path": "."})), say("seen")]);
        scratch.run_with(&other, &["-p", "look"]).ok();
        scratch.run(&["-c", "-p", "again"]).ok();
        assert_eq!(replies(&server.last(), "reasoning_content")[2], "先看看", "{}", rules.vendor);
        assert_eq!(server.last().0["reasoning_effort"].is_string(), !rules.efforts.is_empty());

        let entry = json!({"thinking": false, "endpoints": [{"url": server.url}]});
        let scratch = scratch.with_settings(json!({"providers": {rules.vendor: entry}}));
        scratch.run(&["-c", "-p", "and again"]).ok();
        assert_eq!(replies(&server.last(), "reasoning_content")[2], "先看看");
        assert_eq!(server.last().0["thinking"]["type"] == "disabled", rules.can_stop_thinking);
    }
}

#[test]
fn reasoning_still_goes_back_after_a_compaction() {
    let model = Model::answering(|chat| match RULES[1].breach(chat) {
        _ if chat.tool_names().is_empty() => say("SUMMARY of the turns so far"),
        Some(breach) => error(400, breach),
        None if chat.messages().last().is_some_and(|last| last["role"] == "tool") => say(&"done ".repeat(2000)),
        None => thinking("先看看", call("list_dir", json!({"path": "."}))),
    });
    let scratch = user_of("deepseek", &model.url, json!({}));
    for input in ["one", "two", "three", "four", "five", "/compact", "six"] {
        scratch.run(&["-c", "-p", input]).ok();
    }
    assert_has(&model.last().text(), "SUMMARY");
    assert!(replies(&model.last(), "reasoning_content").iter().all(Value::is_string));
}

#[test]
fn a_switch_in_mid_conversation_follows_the_new_vendors_rules() {
    let (deepseek, openai) = (RULES[1].server(), Model::script([say("fine")]));
    let entry = |model: &Model| json!({"apiKey": KEY, "endpoints": [{"url": model.url}]});
    let scratch =
        offline().with_settings(json!({"providers": {"deepseek": entry(&deepseek), "openai": entry(&openai)}}));
    let ran = converse(&scratch, &["look", "/model gpt-6-luna", "well?", "/model DeepSeek", "more"]).ok();
    assert_lacks(&ran.stdout, "error");
    assert_eq!(replies(&openai.last(), "reasoning_content"), [Value::Null, Value::Null]);
    assert_eq!((&openai.last().0["reasoning_effort"], &openai.last().0[MCT]), (&json!("none"), &json!(32768)));
    assert_eq!(replies(&deepseek.last(), "reasoning_content"), ["先看看", "", "", "先看看"]);
}

#[test]
fn a_think_block_is_hidden_and_goes_back_as_it_came() {
    let said = "<think>\n想一想\n</think>\n\n答案";
    let model = Model::script([say(said), say("ok")]);
    let scratch = user_of("minimax", &model.url, json!({}));
    assert_eq!(scratch.run(&["-p", "one"]).ok().stdout, "答案\n");
    scratch.run(&["-c", "-p", "two"]).ok();
    assert_eq!(model.last().texts("assistant"), [said]);
}

#[test]
fn signed_reasoning_goes_back_to_openrouter() {
    let detail =
        |text, signature: Value| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let mut first = call("list_dir", json!({"path": "."}));
    let parts = [detail("a", Value::Null), detail("b", json!("signed"))];
    first.chunks.splice(..0, parts.map(|part| chunk(json!({"reasoning_details": [part]})).into_bytes()));
    let model = Model::script([first, say("done")]);
    user_of("openrouter", &model.url, json!({})).run(&["-m", "anthropic/any", "-p", "go"]).ok();
    assert_eq!(replies(&model.last(), "reasoning_details"), [json!([detail("ab", json!("signed"))])]);
    assert_eq!(model.last().0["cache_control"], json!({"type": "ephemeral"}));
}

#[test]
fn tool_names_are_shortened_and_mapped_back() {
    let model = Model::answering(|chat| match chat.tool_names().into_iter().find(|name| name.starts_with("exe")) {
        Some(name) if chat.results().is_empty() => call(name, json!({"command": "echo mapped"})),
        _ => say("done"),
    });
    user_of("xfyun", &model.url, json!({"longestToolName": 12})).run(&["--approval", "auto", "-p", "go"]).ok();
    assert!(model.last().tool_names().iter().all(|name| name.len() <= 12));
    assert_has(&model.last().results()[0], "mapped");
    assert_lacks(&replies(&model.last(), "tool_calls")[0].to_string(), "execute_command");
}

#[test]
fn the_reply_that_is_asked_for_fits_the_window() {
    let model = Model::script([say("ok")]);
    user_of("deepseek", &model.url, json!({"profile": "full"}))
        .with_env("PAICLI_CONTEXT_WINDOW", "16k")
        .run(&["-p", "hi"])
        .ok();
    assert!((8000..15_500).contains(&model.last().0[MT].as_u64().unwrap()));
}

#[test]
fn an_unknown_server_gets_only_common_fields_and_may_object_to_those() {
    let model = Model::answering(|chat| match replies(chat, "reasoning_content").first() {
        _ if chat.0["stream_options"].is_object() => error(400, "unknown field stream_options"),
        None => call("list_dir", json!({"path": "."})),
        Some(Value::Null) => error(400, "The reasoning_content in the thinking mode must be passed back"),
        Some(_) => say("done"),
    });
    assert_eq!(offline().run_with(&model, &["-p", "go"]).ok().stdout, "done\n");
    let fields: Vec<_> = model.last().0.as_object().unwrap().keys().cloned().collect();
    assert_eq!(fields, ["model", "stream", "messages", "tools"]);
}

#[test]
fn a_model_without_tools_still_chats_and_the_user_is_told() {
    let model = Model::script([say("hello")]);
    let ran = user_of("glm", &model.url, json!({"tools": false})).run(&["-p", "hi"]).ok();
    assert_has(&ran.stderr, "glm-5.3 declares no tools");
    assert_eq!((ran.stdout.as_str(), model.last().0.get("tools")), ("hello\n", None));
}

#[test]
fn a_local_server_is_asked_for_its_model_and_window() {
    let server = Server::new(|request| match request.path.as_str() {
        "/v1/models" => {
            Response::new(200, "application/json", include_str!("../../fixtures/streams/models.response.json"))
        }
        "/props" => error(404, "not found"),
        _ => say("ok"),
    });
    let scratch = offline().with_env("LLAMA_BASE_URL", &server.at("v1"));
    let window = |scratch: &Scratch| {
        let events = json_lines(&scratch.run(&["-p", "hi", "--output-format", "jsonl"]).ok().stdout);
        events.iter().find(|event| event["type"] == "state").map(|state| state["context_window"].clone())
    };
    assert_eq!(window(&scratch), Some(json!(8192)));
    assert_eq!(server.last_chat(), ["/v1", "local", ""]);

    server.seen.lock().clear();
    assert_eq!(
        window(&scratch.with_env("PAICLI_CONTEXT_WINDOW", "9000").with_env("LLAMA_MODEL", "m")),
        Some(json!(9000))
    );
    assert_eq!(server.seen.lock().len(), 1);
}

#[test]
fn a_server_that_never_answers_the_probe_still_works() {
    let server = Server::new(|request| if request.method == "GET" { Response::sse("").then_hang() } else { say("ok") });
    let scratch = offline().with_env("PAICLI_BASE_URL", &server.url).with_env("PAICLI_MODEL", "m");
    assert_eq!(scratch.run(&["-p", "hi"]).ok().stdout, "ok\n");
}
