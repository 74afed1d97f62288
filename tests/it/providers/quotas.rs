//! Spent quotas, outages and the models that stand in.

use jiff::tz::Offset;
use nix::sys::signal::Signal;

use super::strict::*;
use super::*;

fn spent_until(time: &str) -> Response {
    let message = format!("已达到 5 小时的使用上限。您的限额将在 {time} 重置。");
    Response::json(429, json!({"error": {"code": "1308", "message": message}}))
}

/// The time on a clock in China, this many seconds from now.
fn in_china(seconds: u64) -> String {
    let time = jiff::Timestamp::now() + std::time::Duration::from_secs(seconds);
    Offset::constant(8).to_datetime(time).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

fn models(strict: &Strict) -> Vec<Value> {
    strict.bodies().into_iter().filter(|body| body["tools"].is_array()).map(|body| body["model"].clone()).collect()
}

#[test]
fn with_no_fallback_print_fails_at_once_and_names_the_time() {
    let strict = Strict::script([Step::Raw(spent_until("2099-08-25 07:41:44"))]);
    let ran = strict.user("chat", json!({})).with_env("TZ", "UTC").run(&["-p", "hi"]).exits(1);
    assert_has(&ran.stderr, "The quota resets at 2099-08-24 23:41:44 UTC");
    assert_lacks(&ran.stderr, "balance");
    assert_eq!(models(&strict), ["chat"]);
}

#[test]
fn the_turn_goes_on_with_the_fallback_and_the_next_returns_only_after_the_reset() {
    for (reset, next) in [("2099-01-01 00:00:00", "messages"), ("2020-01-01 00:00:00", "chat")] {
        let steps = [
            act([shell("echo once >> log")]),
            Step::Raw(spent_until(reset)),
            act([read("log")]),
            answer("done"),
            answer("two"),
        ];
        let strict = Strict::script(steps);
        let scratch = strict.user("chat", json!({"fallback": ["nobody", "kimi", "messages"]}));
        let screen = converse(&scratch, &["one", "two"]).ok().stdout;
        assert_eq!(models(&strict), ["chat", "chat", "messages", "messages", next]);
        assert_eq!(scratch.read("log"), "once\n");
        for words in [
            "chat/chat is out of quota until",
            "Going on with messages/messages",
            "\"nobody\" is skipped",
            "KIMI_API_KEY",
        ] {
            assert_has(&screen, words);
        }
        assert_eq!(screen.contains("Going back to chat/chat"), next == "chat");
    }
}

#[test]
fn an_outage_falls_back_once_the_retries_are_spent_and_a_refusal_never_does() {
    let down = || Step::Raw(at_once(error(503, "down")));
    let strict = Strict::script([down(), down(), down(), answer("done"), Step::Raw(error(401, "bad key"))]);
    let scratch = strict.user("chat", json!({"fallback": ["responses/other"]}));
    assert_eq!(scratch.run(&["-p", "hi"]).ok().stdout, "done\n");
    scratch.run(&["-p", "hi"]).exits(1);
    assert_eq!(models(&strict), ["chat", "chat", "chat", "other", "chat"]);
}

#[test]
fn a_fallback_with_a_smaller_window_gets_a_compacted_history() {
    let turns = (0..8).map(|turn| answer(&(0..1500).map(|word| format!("w{turn}x{word} ")).collect::<String>()));
    let strict = Strict::script(turns.chain([Step::Raw(spent_until("2099-01-01 00:00:00")), answer("done")]));
    let scratch =
        strict.user("chat", json!({"fallback": ["messages"], "providers": {"messages": {"contextWindow": 16_000}}}));
    converse(&scratch, &["go on"; 9]).ok();
    let sizes: Vec<_> = strict.bodies().iter().map(|body| body.to_string().len()).collect();
    assert_has(&strict.last().to_string(), "SUMMARY");
    assert!(sizes[sizes.len() - 1] * 2 < sizes[8], "{sizes:?}");
}

#[test]
fn a_projects_fallbacks_need_trust() {
    let spent = || Step::Raw(spent_until("2099-01-01 00:00:00"));
    let strict = Strict::script([spent(), spent(), answer("done")]);
    let scratch = strict.user("chat", json!({})).with_file(".paicli/config.json", r#"{"fallback": ["messages"]}"#);
    scratch.run(&["-p", "hi"]).exits(1);
    scratch.run(&["trust"]).ok();
    scratch.run(&["-p", "hi"]).ok();
    assert_eq!(models(&strict), ["chat", "chat", "messages"]);
}

#[test]
fn the_user_may_switch_or_stop() {
    let spent = || Step::Raw(spent_until("2099-01-01 00:00:00"));
    let strict = Strict::script([spent(), spent(), answer("switched")]);
    let screen =
        converse(&strict.user("chat", json!({})), &["one", "Stop this turn", "two", "Switch to responses/responses"])
            .stdout;
    assert_has(&screen, "Wait until 20");
    assert_has(&screen, "switched");
    assert_eq!(models(&strict), ["chat", "chat", "responses"]);
}

#[test]
fn the_user_may_wait_for_the_reset() {
    let is_first = std::sync::atomic::AtomicBool::new(true);
    let model = Model::answering(move |_| match is_first.swap(false, std::sync::atomic::Ordering::Relaxed) {
        true => spent_until(&in_china(5)),
        false => say("after the wait"),
    });
    let screen = offline().feed(&model, &["--plain"], "hi\n1\n").ok().stdout;
    assert_has(&screen, "Waiting for the quota: ");
    assert_has(&screen, "after the wait");
}

#[test]
fn a_wait_that_is_named_only_in_words_is_kept() {
    let model = Model::script([error(429, "You exceeded your current quota. Please retry in 23.5s.")]);
    let scratch = offline();
    let mut running = scratch.start(&model, &["-p", "hi", "--output-format", "jsonl"]);
    running.read_until("\"wait_ms\":23500");
    running.signal(Signal::SIGINT);
    running.wait().exits(130);
}

#[test]
fn an_interrupted_request_is_counted_by_estimate() {
    let model = Model::script([Response::sse(chunk(json!({"content": "half an answer"}))).then_hang()]);
    let scratch = offline();
    let mut running = scratch.start(&model, &["-p", "hi", "--output-format", "jsonl"]);
    running.read_until("half an answer");
    running.signal(Signal::SIGINT);
    running.wait().exits(130);
    let usage = scratch.ledger().into_iter().find(|entry| entry["type"] == "usage").unwrap()["spend"]["usage"].clone();
    assert!(usage["input_tokens"].as_u64() > Some(500) && usage["output_tokens"].as_u64() > Some(0), "{usage}");
}
