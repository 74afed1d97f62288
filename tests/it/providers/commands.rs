//! `doctor`, `/model` and `/cost`.

use super::*;

/// The last finding of this check.
fn finding(ran: &Ran, check: &str) -> Value {
    ran.json().as_array().and_then(|rows| rows.iter().rfind(|row| row["check"] == check)).expect("a finding").clone()
}

fn obliging(request: &HttpRequest) -> Response {
    let has_tools = String::from_utf8_lossy(&request.body).contains("\"tools\"");
    if has_tools { call("echo", json!({"text": "hello"})) } else { say("OK") }
}

#[test]
fn doctor_passes_a_working_setup() {
    let server = Server::new(obliging);
    let ran = user_of("deepseek", &server.url, json!({})).run(&["doctor", "--json"]).ok();
    for check in ["data", "settings", "connection", "tool calling", "terminal"] {
        assert_eq!(finding(&ran, check)["status"], "ok");
    }
    assert_ne!(finding(&ran, "sandbox")["status"], "failed");
    assert_has(&ran.stdout, "DEEPSEEK_API_KEY in the environment");
    assert_lacks(&ran.stdout, KEY);
}

#[test]
fn doctor_has_a_fix_for_each_failure() {
    let ran = offline().with_env("LC_ALL", "zh_CN.GBK").run(&["doctor"]).exits(1);
    assert_has(&ran.stdout, "Fix: Set one of DEEPSEEK_API_KEY");
    assert_has(&ran.stdout, "Fix: Set LANG");
    let ran = offline().run_with(&Model::answering(|_| say("no call")), &["doctor", "--json"]).exits(1);
    assert_has(&finding(&ran, "tool calling")["fix"].to_string(), "Pick a model");
}

#[test]
fn doctor_finds_the_endpoint_of_a_key_but_keeps_a_gateways_key_there() {
    let server = Server::new(|request| match request.path.starts_with("/plan") {
        true => obliging(request),
        false => Response::json(429, json!({"error": {"code": "1113", "message": "no resource pack"}})),
    });
    let glm = json!({"apiKey": KEY, "endpoints": [{"url": server.at("usual")}, {"url": server.at("plan")}]});
    let scratch = offline().with_settings(json!({"providers": {"glm": glm}}));
    assert_has(&scratch.run(&["doctor"]).exits(1).stdout, &format!("GLM_BASE_URL={}", server.at("plan")));
    server.seen.lock().clear();
    scratch.with_env("GLM_BASE_URL", &server.at("gateway")).run(&["doctor"]).exits(1);
    assert_eq!(server.seen.lock().len(), 1);
}

#[test]
fn the_picker_lists_the_servers_models_and_switches() {
    let server = Server::new(|request| match request.method.as_str() {
        "GET" => Response::json(200, json!({"data": [{"id": "hy4"}, {"id": "hy9-new"}]})),
        _ => say("ok"),
    });
    let scratch = user_of("hunyuan", &server.url, json!({}));
    assert_has(&converse(&scratch, &["/model", "2", "hi"]).ok().stdout, "hunyuan/hy9-new");
    assert_eq!(server.last_chat()[1], "hy9-new");
    assert_has(&scratch.run(&["-p", "/model kimi"]).exits(1).stderr, "KIMI_API_KEY");
    scratch.run(&["-p", "/model vendor/saved --save"]).ok();
    scratch.run(&["-p", "hi"]).ok();
    assert_eq!(server.last_chat()[1], "vendor/saved");
}

#[test]
fn cost_counts_cache_hits_for_each_turn_and_the_conversation() {
    let model = Model::script([say("a").with_usage(100_000, 10_000, 0), say("b").with_usage(100_000, 10_000, 50_000)]);
    let scratch = user_of("deepseek", &model.url, json!({}));
    scratch.run(&["-p", "one"]).ok();
    let json = scratch.run(&["-c", "-p", "two", "--output-format", "json"]).ok().json();
    assert!((json["cost"]["usd"].as_f64().unwrap() - 0.0273).abs() < 1e-9, "{json}");
    let table = scratch.run(&["-c", "-p", "/cost"]).ok().stdout;
    let rows: Vec<_> = table.lines().skip(1).map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let expected = [
        "1 deepseek-flash 100000 0 (0%) 10000 $0.0420",
        "2 deepseek-flash 100000 50000 (50%) 10000 $0.0273",
        "Total 200000 50000 (25%) 20000 $0.0693",
    ];
    assert_eq!(rows, expected);
}

#[test]
fn an_unknown_price_shows_as_unknown_until_the_user_gives_one() {
    let model = Model::answering(|_| say("a").with_usage(1000, 100, 0));
    let scratch = user_of("xfyun", &model.url, json!({}));
    assert_eq!(scratch.run(&["-p", "hi", "--output-format", "json"]).ok().json()["cost"], Value::Null);
    assert_has(&scratch.run(&["-c", "-p", "/cost"]).ok().stdout, "100            unknown");
    let priced = user_of("xfyun", &model.url, json!({"price": {"input": 10, "output": 100, "currency": "CNY"}}));
    assert_eq!(priced.run(&["-p", "hi", "--output-format", "json"]).ok().json()["cost"]["cny"], 0.02);
}
