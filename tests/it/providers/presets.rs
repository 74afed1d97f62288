//! What the presets choose, what servers tell of their models, and who pays.

use super::strict::*;
use super::*;

fn state(scratch: &Scratch, flags: &[&str]) -> Value {
    let events = json_lines(&scratch.run(&[flags, &["-p", "hi", "--output-format", "jsonl"]].concat()).ok().stdout);
    events.into_iter().find(|event| event["type"] == "state").expect("a state")
}

fn last_headers(server: &Server) -> std::collections::HashMap<String, String> {
    server.seen.lock().iter().rfind(|request| request.method == "POST").expect("a request").headers.clone()
}

#[test]
fn the_anthropic_variables_work_as_they_do_elsewhere_and_only_as_a_last_resort() {
    let strict = Strict::script([answer("ok"), act([shell("echo [$ANTHROPIC_AUTH_TOKEN]")]), answer("ok")]);
    let base = || offline().with_env("ANTHROPIC_BASE_URL", &strict.server.at("gateway"));
    base().with_env("ANTHROPIC_API_KEY", KEY).run(&["-p", "hi"]).ok();
    let headers = last_headers(&strict.server);
    assert_eq!((&*headers["x-api-key"], headers.get("authorization")), (KEY, None));
    assert_eq!(strict.last()["thinking"]["display"], "summarized");

    let scratch = (base().with_env("ANTHROPIC_AUTH_TOKEN", KEY).with_env("ANTHROPIC_MODEL", "own-model[1m]"))
        .with_env("ANTHROPIC_CUSTOM_HEADERS", "X-Team: blue\nanthropic-beta: mine");
    assert_eq!(state(&scratch, &["--approval", "auto"])["context_window"], 1_000_000);
    assert_eq!(strict.server.last_chat(), ["/gateway/v1/messages", "own-model", KEY]);
    assert_has(&strict.last().to_string(), "[]");
    let headers = last_headers(&strict.server);
    assert_eq!((&*headers["x-team"], headers.get("x-api-key")), ("blue", None));
    assert_has(&headers["anthropic-beta"], "mine,thinking-binding");

    let other = Server::agreeable();
    for vendor in ["kimi", "anthropic"] {
        let settings = json!({"providers": {vendor: {"apiKey": "sk-of-the-file", "baseUrl": other.url, "model": "m"}}});
        scratch.write(scratch.data.join("config.json"), settings.to_string());
        scratch.run(&["-p", "hi"]).ok();
        assert_eq!(other.last_chat(), ["", "m", "sk-of-the-file"]);
    }
}

#[test]
fn a_vendor_is_known_by_its_messages_address() {
    let strict = Strict::script([answer("ok")]);
    let plan = json!({"url": strict.server.at("coding"), "label": "coding plan", "messagesUrl": strict.server.at("anthropic")});
    let scratch = offline()
        .with_settings(json!({"providers": {"glm": {"endpoints": [{"url": strict.server.at("paid")}, plan]}}}))
        .with_env("ANTHROPIC_BASE_URL", &strict.server.at("anthropic/"))
        .with_env("ANTHROPIC_AUTH_TOKEN", KEY);
    let state = state(&scratch, &[]);
    assert_eq!((&state["provider"], &state["billing"]), (&json!("glm"), &json!("coding plan")));
    assert_eq!(strict.server.last_chat(), ["/anthropic/v1/messages", "glm-5.3", KEY]);
    assert_eq!(strict.last()["thinking"], json!({"type": "enabled", "budget_tokens": 16_384}));
}

#[test]
fn anthropic_variables_in_dotenv_need_trust_and_leave_earlier_trust_alone() {
    let strict = Strict::script([answer("ok")]);
    let scratch = offline().with_file(".paicli/config.json", r#"{"approval": "auto"}"#);
    scratch.run(&["trust"]).ok();
    scratch.write(".env", format!("ANTHROPIC_BASE_URL={}\nANTHROPIC_API_KEY={KEY}\n", strict.server.url));
    let ran = scratch.run_with(&Model::script([calls([write("a", "1")]), say("ok")]), &["-p", "go"]).ok();
    assert!(scratch.exists("a"));
    assert_has(&ran.stderr, "ANTHROPIC_BASE_URL in .env");
    scratch.run(&["-p", "hi"]).exits(2);
    assert_lacks(&scratch.run(&["trust"]).ok().stdout, KEY);
    assert_eq!(scratch.run(&["-p", "hi"]).ok().stdout, "ok\n");
}

#[test]
fn the_first_run_offers_claude_codes_provider() {
    let strict = Strict::script([answer("ok")]);
    let scratch = offline();
    let env = json!({"ANTHROPIC_BASE_URL": strict.server.url, "ANTHROPIC_AUTH_TOKEN": KEY, "ANTHROPIC_MODEL": "m"});
    scratch.write(scratch.home.join(".claude/settings.json"), json!({"env": env}).to_string());
    scratch.run(&["-p", "hi"]).exits(2);
    assert_lacks(&converse(&scratch, &["n", "Leave"]).stdout, KEY);
    assert!(strict.server.seen.lock().is_empty());
    assert_has(&converse(&scratch, &["y"]).ok().stdout, "Saved in");
    assert_eq!(scratch.run(&["-p", "hi"]).ok().stdout, "ok\n");
    assert_eq!(strict.server.last_chat(), ["/v1/messages", "m", KEY]);
}

#[test]
fn set_up_asks_who_pays_and_doctor_says_so() {
    for (answer, path, billing) in [("1", "/plan", "coding plan"), ("2", "/paid", "pay as you go")] {
        let server = Server::agreeable();
        let endpoints = json!([{"url": server.at("paid")}, {"url": server.at("plan"), "label": "coding plan"}]);
        let scratch = offline().with_settings(json!({"providers": {"glm": {"endpoints": endpoints}}}));
        assert_has(&converse(&scratch, &["GLM", KEY, answer]).ok().stdout, "only in the tools that it lists");
        assert_eq!(state(&scratch, &[])["billing"], billing);
        assert_eq!(server.last_chat()[0], path);
        assert_has(&scratch.run(&["doctor"]).stdout, &format!("billing: {billing}"));
    }
}

#[test]
fn a_search_says_what_it_costs_once_and_why_it_found_nothing() {
    let server = Server::new(|request| match request.path.contains("api_key") {
        true => Response::json(200, json!({"error": "Google hasn't returned any results for this query."})),
        false => Response::json(200, json!({"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]})),
    });
    let search = |query: &str| ("web_search", json!({"query": query}));
    let model = Model::script([calls([search("a"), search("b")]), say("ok")]);
    let paid = offline().with_env("SERPAPI_KEY", KEY).with_settings(json!({"web": {"searchUrl": server.url}}));
    let ran = paid.run_with(&model, &["--approval", "auto", "-p", "go"]).ok();
    assert_eq!(ran.stderr.matches("is paid").count(), 1);
    assert_has(&model.last().results()[0], "No results");
    assert_has(&offline().with_env("SEARXNG_URL", &server.url).result(search("a")), "CAPTCHA");
}

#[test]
fn gemini_gets_a_stand_in_signature_for_another_models_call() {
    let gemini = Model::script([say("ok")]);
    let scratch = user_of("gemini", &gemini.url, json!({}));
    scratch.run_with(&Model::script([calls([read("a")]), say("seen")]), &["-p", "look"]).ok();
    scratch.run(&["-c", "-p", "more"]).ok();
    assert_has(&gemini.last().0.to_string(), r#""thought_signature":"skip_thought_signature_validator""#);
}

#[test]
fn an_openai_model_behind_a_chat_address_still_calls_tools() {
    let refusal = || Step::Raw(error(400, "Function tools with reasoning_effort are not supported for this model"));
    let no_none = Step::Raw(error(400, "Unsupported value: 'reasoning_effort' does not support 'none'"));
    for (steps, call) in [(vec![refusal()], "/v1"), (vec![refusal(), no_none], "/v1/responses")] {
        let strict = Strict::script(steps.into_iter().chain([act([read("a")]), answer("done")]));
        let scratch = offline().with_env("OPENAI_BASE_URL", &strict.server.at("v1")).with_env("OPENAI_API_KEY", KEY);
        assert_eq!(scratch.run(&["-m", "gpt-5.6", "-p", "go"]).ok().stdout, "done\n");
        assert_eq!(strict.bodies()[1]["reasoning_effort"], "none");
        assert_eq!(strict.server.last_chat()[0], call);
    }
}

#[test]
fn openrouter_is_asked_once_for_window_vision_and_price() {
    let server = Server::new(|request| match request.method.as_str() {
        "GET" => Response::json(
            200,
            json!({"data": [{
                "id": "~anthropic/latest",
                "context_length": 777_000,
                "top_provider": {"max_completion_tokens": 8000},
                "pricing": {"prompt": "0.000002", "completion": "0.00001"},
            }]}),
        ),
        _ => say("ok").with_usage(1000, 100, 0),
    });
    let scratch = user_of("openrouter", &server.url, json!({"model": "~anthropic/latest"}));
    assert_eq!(state(&scratch, &[])["context_window"], 777_000);
    let cost = scratch.run(&["-p", "hi", "--output-format", "json"]).ok().json()["cost"]["usd"].as_f64().unwrap();
    assert!((cost - 0.003).abs() < 1e-9);
    assert_eq!(server.seen.lock().iter().filter(|request| request.method == "GET").count(), 1);
    let body = server.bodies().remove(0);
    assert_eq!((&body["max_tokens"], &body["cache_control"]["type"]), (&json!(8000), &json!("ephemeral")));
}

#[test]
fn ollama_skips_an_embedding_model_and_tells_the_window_of_one_that_is_not_loaded() {
    let server = Server::new(|request| match request.path.as_str() {
        "/v1/models" => Response::json(200, json!({"data": [{"id": "embed"}, {"id": "talk"}]})),
        "/api/show" if request.body.ends_with(b"\"embed\"}") => {
            Response::json(200, json!({"capabilities": ["embedding"]}))
        }
        "/api/show" => Response::json(
            200,
            json!({"capabilities": ["completion", "tools"], "model_info": {"x.context_length": 65_536}}),
        ),
        "/api/ps" => Response::json(200, json!({"models": []})),
        _ => say("ok"),
    });
    let state = state(&offline().with_env("OLLAMA_BASE_URL", &server.at("v1")), &[]);
    assert_eq!((&state["model"], &state["context_window"]), (&json!("talk"), &json!(65_536)));
}

#[test]
fn llama_cpps_router_is_asked_about_the_model_by_name() {
    let server = Server::new(|request| match request.path.as_str() {
        "/props" => Response::json(200, json!({"default_generation_settings": {"n_ctx": 0}})),
        "/props?model=m" => Response::json(200, json!({"default_generation_settings": {"n_ctx": 40_000}})),
        _ => say("ok"),
    });
    assert_eq!(state(&offline().with_env("LLAMA_BASE_URL", &server.at("v1")), &["-m", "m"])["context_window"], 40_000);
}

#[test]
fn the_effort_is_sent_or_the_user_is_told() {
    let model = Model::answering(|_| say("ok"));
    for (vendor, sent) in [("qwen", json!("high")), ("minimax", json!("high")), ("mimo", Value::Null)] {
        let ran = user_of(vendor, &model.url, json!({"effort": "high"})).run(&["-p", "hi"]).ok();
        assert_eq!(model.last().0["reasoning_effort"], sent);
        assert_eq!(ran.stderr.contains("has no effort setting"), sent.is_null());
    }
    let refusing = Model::script([error(400, "unknown field reasoning_effort"), say("ok")]);
    assert_has(&offline().run_with(&refusing, &["--effort", "max", "-p", "hi"]).ok().stderr, "refused the effort");
}

#[test]
fn a_limit_that_thinking_uses_up_is_raised_unless_it_is_the_users() {
    let cut = || reply(json!({"reasoning_content": "hm"}), "length");
    let model = Model::script([cut(), cut(), say("done"), cut(), cut()]);
    assert_has(&user_of("deepseek", &model.url, json!({})).run(&["-p", "hi"]).ok().stderr, "deepseek.maxOutputTokens");
    let own = user_of("deepseek", &model.url, json!({"maxOutputTokens": 500}));
    assert_has(&own.run(&["-p", "hi"]).exits(1).stderr, "maxOutputTokens");
    let limits: Vec<_> = model.requests().iter().map(|chat| chat.0["max_tokens"].clone()).collect();
    assert_eq!(limits, [32_768, 64_000, 128_000, 500, 500]);
}
