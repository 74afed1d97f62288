//! Servers over Streamable HTTP.

use std::sync::Arc;

use parking_lot::Mutex;

use super::mock::*;
use crate::support::*;

type Seen = Arc<Mutex<Vec<HttpRequest>>>;

/// Lists `echo`, and leaves all else to `answer`, which gets the method and a way to make a result.
fn server(answer: impl Fn(&str, &dyn Fn(Value) -> Value) -> Response + Send + Sync + 'static) -> (String, Seen) {
    let seen = Seen::default();
    let kept = seen.clone();
    let url = serve(move |request| {
        let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        kept.lock().push(request);
        let result = |result| json!({"jsonrpc": "2.0", "id": message["id"], "result": result});
        match message["method"].as_str() {
            None => Response::new(405, "text/plain", ""),
            Some(_) if message["id"].is_null() => Response::new(202, "text/plain", ""),
            Some("tools/list") => Response::json(200, result(json!({"tools": [tool("echo", "")]}))),
            Some(method) => answer(method, &result),
        }
    });
    (format!("{url}/mcp"), seen)
}

fn the_call(seen: &Seen) -> HttpRequest {
    seen.lock()
        .iter()
        .find(|request| String::from_utf8_lossy(&request.body).contains("tools/call"))
        .expect("a call")
        .clone()
}

fn echoed() -> Value {
    json!({"content": [{"type": "text", "text": "echoed"}]})
}

#[test]
fn an_initialize_server_gets_its_session_and_headers() {
    let (url, seen) = server(|method, result| match method {
        "initialize" => Response::json(200, result(greeting(json!({"tools": {}})))).header("mcp-session-id", "s1"),
        "tools/call" => Response::sse(format!("event: message\ndata: {}\n\n", result(echoed()))),
        _ => Response::new(400, "text/plain", "no session"),
    });
    let scratch = Scratch::new().with_env("SHOP_TOKEN", "t0ken");
    add_server(
        &scratch,
        "shop",
        json!({"type": "http", "url": url, "headers": {"Authorization": "Bearer ${SHOP_TOKEN}"}}),
    );
    assert_has(&scratch.result(("mcp__shop__echo", json!({}))), "echoed");
    let headers = the_call(&seen).headers;
    assert_eq!((&*headers["mcp-session-id"], &*headers["authorization"]), ("s1", "Bearer t0ken"));
    assert!(seen.lock().iter().any(|request| request.method == "DELETE"));
}

#[test]
fn a_current_server_gets_the_standard_headers_and_may_ask_for_another_round() {
    let rounds = Mutex::new(0);
    let (url, seen) = server(move |method, result| {
        *rounds.lock() += u32::from(method == "tools/call");
        let answer = match *rounds.lock() {
            0 => discovery(json!({"tools": {}})),
            1 => json!({"resultType": "input_required", "requestState": "half"}),
            _ => echoed(),
        };
        Response::json(200, result(answer))
    });
    let scratch = Scratch::new();
    add_server(&scratch, "shop", json!({"url": url}));
    assert_has(&scratch.result(("mcp__shop__echo", json!({}))), "echoed");
    let headers = the_call(&seen).headers;
    assert_eq!((&*headers["mcp-protocol-version"], &*headers["mcp-name"]), ("2026-07-28", "echo"));
}

#[test]
fn a_stream_that_ends_with_no_answer_is_a_tool_error() {
    let (url, _) = server(|method, result| match method {
        "server/discover" => Response::json(200, result(discovery(json!({"tools": {}})))),
        _ => Response::sse(": working\n\n"),
    });
    let scratch = Scratch::new();
    add_server(&scratch, "shop", json!({"url": url}));
    assert!(scratch.result(("mcp__shop__echo", json!({}))).starts_with("Error"));
}

#[test]
fn a_refusal_names_its_cause_and_no_key() {
    let (locked, _) = server(|_, _| Response::new(401, "text/plain", "").header("www-authenticate", "Bearer"));
    let (broken, _) = server(|_, _| Response::new(503, "text/plain", "down"));
    let scratch = Scratch::new();
    add_server(&scratch, "broken", json!({"url": format!("{broken}?key=hunter2")}));
    add_server(&scratch, "locked", json!({"url": locked}));
    let ran = scratch.run(&["mcp", "list"]).ok();
    assert_has(&ran.stdout, "503");
    assert_has(&ran.stdout, "put a token in its headers");
    assert_lacks(&ran.stdout, "hunter2");
}
