//! Requests that fail, and streams that break.

use nix::sys::signal::Signal;

use super::*;

fn coded(status: u16, code: &str, message: &str) -> Response {
    at_once(Response::json(status, json!({"error": {"code": code, "message": message}})))
}

fn streamed_text(ran: &Ran) -> String {
    let events = json_lines(&ran.stdout);
    events.iter().filter(|event| event["type"] == "text_delta").filter_map(|event| event["text"].as_str()).collect()
}

#[test]
fn a_busy_server_gets_three_attempts_and_the_turn_can_be_carried_on() {
    let busy = || at_once(error(503, "服务器繁忙"));
    let (scratch, model) = (offline(), Model::script([busy(), busy(), busy(), busy(), say("at last")]));
    let ran = scratch.run_with(&model, &["-p", "the task"]).exits(1);
    assert_eq!(model.requests().len(), 3);
    assert_has(&ran.stderr, "Attempt 3 of 3 in 0.0 s: HTTP 503: 服务器繁忙");
    assert_eq!(scratch.run_with(&model, &["-c", "-p", "go on"]).ok().stdout, "at last\n");
    assert_has(&model.last().text(), "the task");
}

#[test]
fn what_a_retry_cannot_fix_is_sent_once() {
    let table = [
        (coded(401, "", "Authentication Fails"), "refused the key"),
        (coded(429, "1113", "请充值"), "no balance"),
        (coded(500, "", "insufficient balance (1008)"), "no balance"),
        (coded(200, "exceeded_current_quota_error", "suspended"), "no balance"),
        (coded(500, "1301", "不安全"), "content rules"),
        (coded(400, "", "odd field"), "rejected the request"),
        (coded(404, "model_not_found", "none such"), "PAICLI_MODEL in the environment"),
        (error(307, "").header("location", "/login"), "redirects to /login"),
        (Response::new(200, "text/html", "<html>\x1b[2JSign in</html>"), "malformed reply"),
        (Response::sse("data: [DONE]\n\n"), "empty reply"),
    ];
    let scratch = offline().with_env("PAICLI_API_KEY", KEY);
    for (response, words) in table {
        let model = Model::script([response]);
        let ran = scratch.run_with(&model, &["-p", "hi"]).exits(1);
        assert_has(&ran.stderr, words);
        assert_lacks(&ran.stderr, "\x1b");
        assert_eq!(model.requests().len(), 1, "{words}");
    }
}

#[test]
fn a_refused_key_is_traced_to_its_source_and_never_shown() {
    let model = Model::script([at_once(error(500, &format!("oops {KEY}"))), error(401, &format!("bad key {KEY}"))]);
    let endpoints = json!([{"url": model.url}, {"url": format!("{}/coding", model.url), "label": "coding plan"}]);
    let scratch = offline()
        .with_settings(json!({"providers": {"kimi": {"endpoints": endpoints}}}))
        .with_env("MOONSHOT_API_KEY", KEY)
        .with_env("PAICLI_LOG", "trace");
    let ran = scratch.run(&["-p", "hi", "--output-format", "jsonl"]).exits(1);
    for words in ["Kimi", "bad key", "MOONSHOT_API_KEY in the environment", "/v1/coding (coding plan)", "KIMI_BASE_URL"]
    {
        assert_has(&ran.stderr, words);
    }
    assert_lacks(&(ran.stdout + &ran.stderr), KEY);
    for file in ignore::WalkBuilder::new(&scratch.data).standard_filters(false).build().flatten() {
        assert_lacks(&std::fs::read_to_string(file.path()).unwrap_or_default(), KEY);
    }
}

#[test]
fn a_key_in_the_answer_is_masked_as_it_streams() {
    let mut echo = say("");
    echo.chunks.splice(..0, KEY.chars().map(|c| chunk(json!({"content": c})).into_bytes()));
    let scratch = offline().with_env("PAICLI_API_KEY", KEY);
    let ran = scratch.run_with(&Model::script([echo]), &["-p", "hi", "--output-format", "jsonl"]).ok();
    assert_eq!(streamed_text(&ran), "[secret masked]");
}

#[test]
fn chinese_sent_a_byte_at_a_time_arrives_whole() {
    let trickle =
        |reply: Response| Response { chunks: reply.chunks.concat().chunks(1).map(Vec::from).collect(), ..reply };
    let model = Model::script([calls([write("a.txt", "写入完成")]), say("写入完成")].map(trickle));
    let scratch = offline();
    assert_eq!(scratch.run_with(&model, &["--approval", "auto", "-p", "go"]).ok().stdout, "写入完成\n");
    assert_eq!(scratch.read("a.txt"), "写入完成");
}

#[test]
fn a_broken_stream_is_retried_without_running_or_showing_anything_twice() {
    let mut broken = calls([write("a.txt", "half")]);
    broken.chunks = vec![chunk(json!({"content": "第一句。"})).into(), broken.chunks.remove(0)];
    let (scratch, model) = (offline(), Model::script([broken, say("第一句。第二句。")]));
    let ran = scratch.run_with(&model, &["--approval", "auto", "-p", "go", "--output-format", "jsonl"]).ok();
    assert_eq!(streamed_text(&ran), "第一句。第二句。");
    assert!(!scratch.exists("a.txt"));
}

#[test]
fn no_call_runs_after_the_token_limit() {
    let part = |index, arguments| json!({"index": index, "function": {"name": "write_file", "arguments": arguments}});
    let parts = [part(0, r#"{"path":"a","content":"1"}"#), part(1, r#"{"path":"b","content":"ha"#)];
    let (scratch, model) = (offline(), Model::script([reply(json!({"tool_calls": parts}), "length"), say("ok")]));
    scratch.run_with(&model, &["--approval", "auto", "-p", "go"]).ok();
    assert!(!scratch.exists("a") && !scratch.exists("b"));
    assert_has(&model.last().results()[1], "cut");
}

#[test]
fn silence_times_out_before_and_after_the_first_byte() {
    let stalled = Response::sse(chunk(json!({"content": "a"}))).then_hang();
    let model = Model::script([Response::sse("").then_hang(), stalled.clone(), stalled]);
    let scratch = user_of("glm", &model.url, json!({"firstByteSeconds": 2, "idleSeconds": 1}));
    let ran = scratch.run(&["-p", "hi"]).exits(1);
    assert_has(&ran.stderr, "no reply came for 2 s");
    assert_has(&ran.stderr, "providers.glm.idleSeconds");
}

#[test]
fn a_finished_reply_needs_no_closed_connection() {
    let mut without_done = say("two").then_hang();
    without_done.chunks.pop();
    let model = Model::script([call("list_dir", json!({"path": "."})).then_hang(), without_done]);
    assert_eq!(offline().run_with(&model, &["-p", "hi"]).ok().stdout, "two\n");
}

#[test]
fn an_interrupt_ends_the_wait_for_a_retry() {
    let (scratch, model) = (offline(), Model::script([error(429, "slow down").header("retry-after", "30")]));
    let mut running = scratch.start(&model, &["-p", "hi", "--output-format", "jsonl"]);
    running.read_until("\"wait_ms\":30000");
    running.signal(Signal::SIGINT);
    running.wait().exits(130);
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn an_overflow_is_noticed_even_when_silent_and_teaches_the_window() {
    let silent = Model::answering(|_| reply(json!({}), "length").with_usage(128_000, 0, 0));
    assert_has(&offline().run_with(&silent, &["-p", "hi"]).exits(1).stderr, "128000 tokens");

    let named = Model::answering(|_| error(400, "This model's maximum context length is 9000 tokens"));
    let ran = offline().run_with(&named, &["-p", "hi", "--output-format", "jsonl"]).exits(1);
    let state = json_lines(&ran.stdout).into_iter().rfind(|event| event["type"] == "state").unwrap();
    assert_eq!(state["context_window"], 9000);
}

#[test]
fn the_proxy_is_used_for_all_but_loopback() {
    let (proxy, direct) = (Server::agreeable(), Model::script([say("direct")]));
    let scratch = offline().with_env("http_proxy", &proxy.url).with_env("PAICLI_MODEL", "m");
    assert_eq!(scratch.run_with(&direct, &["-p", "hi"]).ok().stdout, "direct\n");
    scratch.with_env("PAICLI_BASE_URL", "http://model.invalid/v1").run(&["-p", "hi"]).ok();
    assert_eq!(proxy.last_chat()[0], "http://model.invalid/v1");
}
