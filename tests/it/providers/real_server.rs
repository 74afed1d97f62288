//! Against llama-server itself.

use super::*;

#[test]
#[ignore = "needs a llama-server, whose base URL is in PAICLI_TEST_LLAMA_URL"]
fn llama_server_tells_its_window_answers_and_caches() {
    let url = std::env::var("PAICLI_TEST_LLAMA_URL").expect("a base URL in PAICLI_TEST_LLAMA_URL");
    let llama = json!({"baseUrl": url, "maxOutputTokens": 24});
    let scratch = Scratch::new().with_settings(json!({"providers": {"llama.cpp": llama}}));
    let events = |args: &[&str]| {
        json_lines(&scratch.run(&[args, &["--max-steps", "1", "--output-format", "jsonl"]].concat()).stdout)
    };
    let last = |events: &[Value], kind: &str| events.iter().rfind(|event| event["type"] == kind).cloned().unwrap();

    let first = events(&["-p", "Say hello."]);
    let state = last(&first, "state");
    assert!(state["model"] != "default" && state["context_window"] != 128_000, "{state}");
    let used = last(&first, "usage")["total"]["usage"].clone();
    assert!(used["output_tokens"].as_u64() > Some(0), "{used}");

    let second = last(&events(&["-c", "-p", "Say it again."]), "turn_ended");
    let cached = second["spend"]["usage"]["cached_tokens"].as_u64().unwrap();
    assert!(cached * 10 >= used["input_tokens"].as_u64().unwrap() * 9, "{second}");
}
