//! The set-up that opens when nothing names a model.

use std::os::unix::fs::PermissionsExt;

use super::*;

fn saved(scratch: &Scratch) -> Value {
    serde_json::from_str(&scratch.read(scratch.data.join("config.json"))).expect("JSON")
}

#[test]
fn a_plan_key_is_tested_placed_and_saved() {
    let server = Server::new(|request| match request.headers["authorization"].ends_with(KEY) {
        true if request.path.starts_with("/plan") => say("你好"),
        _ => error(401, &format!("no such key: {}", request.headers["authorization"])),
    });
    let endpoints = json!([{"url": server.at("usual")}, {"url": server.at("plan"), "model": "plan-model"}]);
    let scratch = offline().with_settings(json!({"kept": [1, null], "providers": {"Kimi": {"endpoints": endpoints}}}));
    let ran = converse(&scratch, &["Kimi", "sk-mistyped-key", "1", &format!(" {KEY} "), "hi"]).ok();
    assert_has(&ran.stdout, "refused the key");
    assert_has(&ran.stdout, "你好");
    assert!(!ran.stdout.contains(KEY) && !ran.stdout.contains("mistyped"));
    assert_eq!(server.last_chat(), ["/plan", "plan-model", KEY]);

    let kimi = json!({"endpoints": endpoints, "apiKey": KEY, "baseUrl": server.at("plan")});
    assert_eq!(saved(&scratch), json!({"kept": [1, null], "defaultProvider": "kimi", "providers": {"Kimi": kimi}}));
    assert_eq!(scratch.data.join("config.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn another_server_offers_its_models() {
    let server = Server::new(|request| match request.method.as_str() {
        "GET" => Response::json(200, json!({"data": [{"id": "small"}, {"id": "large"}]})),
        _ => say("ok"),
    });
    let scratch = offline();
    converse(&scratch, &["Another server", "ftp://nowhere", "", &server.at("v1/"), "", "2"]).ok();
    scratch.run(&["-p", "hi"]).ok();
    assert_eq!(server.last_chat(), ["/v1", "large", ""]);
}

#[test]
fn the_demo_and_leaving_save_nothing() {
    let scratch = offline();
    assert_has(&converse(&scratch, &["Demo"]).ok().stdout, "scripted replies ·");
    assert_has(&converse(&scratch, &[]).exits(2).stderr, "DEEPSEEK_API_KEY");
    assert!(!scratch.data.join("config.json").exists());
}
