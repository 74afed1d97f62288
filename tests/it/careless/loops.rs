//! Streams, replies and turns that repeat themselves, and a reply that the user stops halfway.

use super::{AUTO, AUTO_JSON};
use crate::support::*;

/// It never ends, so only a client that hangs up gets past it.
fn runaway(field: &str) -> Response {
    let chunks = vec![chunk(json!({field: "Let me look at this once more. "})).into_bytes(); 3000];
    Response { chunks, ..Response::sse("") }.then_hang()
}

#[test]
fn a_runaway_stream_is_dropped_and_tried_once_more() {
    for field in ["reasoning_content", "content"] {
        let model = Model::script([runaway(field), say("here")]);
        assert_eq!(Scratch::new().run_with(&model, AUTO).ok().stdout, "here\n");
        assert_lacks(&model.last().0.to_string(), "once more. Let");
    }
    let model = Model::answering(|_| runaway("content"));
    assert_has(&Scratch::new().run_with(&model, AUTO).exits(1).stderr, "kept repeating itself, twice");
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn a_rotation_of_calls_earns_a_reminder_and_then_a_stop() {
    for commands in [&["true", "echo ready", "echo idle"][..], &["echo took $RANDOM.$$ ms"], &["echo $$", "true"]] {
        let model = Model::answering(move |chat| calls([shell(commands[chat.results().len() % commands.len()])]));
        assert_eq!(Scratch::new().run_with(&model, AUTO_JSON).exits(1).json()["status"], "limit");
        assert_eq!(model.last().text().matches("repeated the same call").count(), 1);
        assert!(model.requests().len() <= 13, "{commands:?}");
    }
}

#[test]
fn a_change_that_one_reply_repeats_is_made_once() {
    let scratch = Scratch::new();
    let results = scratch.results(vec![shell("echo paid >> ledger.txt"); 9]);
    assert_eq!((results.len(), scratch.read("ledger.txt")), (9, "paid\n".into()));
    assert_has(&results[8], "only once");
    scratch.results([shell("echo a >> log"), shell("echo b >> log"), shell("echo a >> log"), shell("echo b >> log")]);
    assert_eq!(scratch.read("log"), "a\nb\n");
}

#[test]
fn a_command_runs_again_after_another_change() {
    let scratch = Scratch::new().with_file("a", "1\n");
    scratch.results([shell("cat a >> log"), edit("a", "1", "2"), shell("cat a >> log")]);
    assert_eq!(scratch.read("log"), "1\n2\n");
}

#[test]
fn a_refused_edit_skips_the_later_calls_that_may_write() {
    let scratch = Scratch::new().with_file("a", "1\n").with_settings(json!({"safety": {"allow": ["touch"]}}));
    let model = Model::script([
        calls([edit("a", "1", "2"), shell("touch tested"), shell("mkdir saved"), read("a")]),
        say("ok"),
    ]);
    let ran = scratch.feed(&model, &[], "go\nn keep it at 1\n").ok();
    assert_lacks(&ran.stdout, "$ mkdir");
    assert!(!scratch.exists("tested") && !scratch.exists("saved"));
    let results = model.last().results();
    assert_has(&results[0], "keep it at 1");
    results[1..3].iter().for_each(|result| assert_has(result, "skipped"));
    assert_eq!(results[3], "1\t1\n");
}
