//! Against llama-server and Ollama themselves.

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

#[test]
#[ignore = "needs an Ollama with a model that calls tools, whose base URL is in PAICLI_TEST_OLLAMA_URL"]
fn ollama_does_a_task_with_a_tool_call_on_each_wire() {
    let url = std::env::var("PAICLI_TEST_OLLAMA_URL").expect("a base URL in PAICLI_TEST_OLLAMA_URL");
    let scratch = Scratch::new().with_file("port.txt", "The port is 4817.\n");
    for wire in strict::WIRES {
        let ollama = json!({"baseUrl": url, "api": wire, "profile": "lean", "maxOutputTokens": 200});
        scratch.write(scratch.data.join("config.json"), json!({"providers": {"ollama": ollama}}).to_string());
        let ran = scratch.run(&["--max-steps", "4", "-p", "Read port.txt and tell me the port."]).ok();
        assert_has(&ran.stdout, "4817");
        assert!(scratch.ledger().iter().any(|entry| entry["type"] == "tool_result" && entry["outcome"] == "ok"));
        assert!(scratch.ledger().iter().any(|entry| entry["author"]["api"] == wire));
        println!("{wire}: {}", ran.stdout.trim());
    }
}
