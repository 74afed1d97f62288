//! The loop: parallel calls, errors as results, limits and ruts.

use crate::support::*;

#[test]
fn every_failure_comes_back_as_a_result_in_call_order() {
    let scratch = Scratch::new().with_file("a", "1\n2\n3\n");
    let results = scratch.results([
        ("raed_file", json!({})),
        ("read_file", json!({"file": "a"})),
        ("read_file", json!({"path": "a", "offset": "2", "limit": null})),
        shell("echo out; echo err >&2; exit 3"),
        read("absent"),
    ]);
    assert_has(&results[0], "The tools are: read_file");
    assert_has(&results[1], "missing field `path`");
    assert_eq!(results[2], "2\t2\n3\t3\n");
    ["3", "out", "err"].iter().for_each(|part| assert_has(&results[3], part));
    assert_has(&results[4], "does not exist");
}

#[test]
fn arguments_that_are_not_json_never_enter_the_history() {
    let broken =
        json!({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "read_file", "arguments": "{\"path\": "}}]});
    let model = Model::script([reply(broken, "tool_calls"), say("done")]);
    Scratch::new().run_with(&model, &["-p", "go"]).ok();
    assert_has(&model.last().results()[0], "not a valid JSON object");
}

#[test]
fn calls_that_do_not_conflict_start_before_any_finishes() {
    let scratch = Scratch::new().with_file("a", "1");
    let model = Model::script([calls([shell("sleep 1"), shell("sleep 1.1"), read("a")]), say("done")]);
    let events = json_lines(&scratch.run_with(&model, &["-p", "go", "--output-format", "jsonl"]).ok().stdout);
    let position = |kind: &str, summary: &str| {
        events.iter().position(|event| event["type"] == kind && event["summary"] == summary).unwrap()
    };
    assert!(position("tool_started", "sleep 1.1") < position("tool_finished", "sleep 1"));
    assert!(position("tool_started", "a") < position("tool_finished", "sleep 1"));
    assert_eq!(model.last().results()[2], "1\t1\n");
}

#[test]
fn a_command_that_may_write_keeps_its_place() {
    let results =
        Scratch::new().results([shell("sleep 0.2; echo one > a"), edit("a", "one", "two"), read("a"), shell("rm a")]);
    assert_eq!(results[2], "1\ttwo\n");
}

#[test]
fn limits_end_a_command_and_a_batch() {
    let scratch = Scratch::new().with_settings(json!({"limits": {"commandSeconds": 1, "batchSeconds": 1}}));
    let results = scratch.results([shell("echo begun; touch a; sleep 60"), shell("sleep 0.5; touch b")]);
    assert_has(&results[0].to_lowercase(), "timed out");
    assert_has(&results[0], "begun");
    assert_has(&results[1].to_lowercase(), "timed out");
    assert!(!scratch.exists("b"));
    assert_has(&scratch.result(("execute_command", json!({"command": "sleep 1.3; echo late", "timeout": 50}))), "late");
}

#[test]
fn a_rut_earns_a_reminder_and_then_ends_the_turn() {
    for (files, reminded_in, requests) in [(&["a"][..], 3, 5), (&["a", "b"][..], 5, 9)] {
        let scratch = Scratch::new().with_file("a", "1").with_file("b", "2");
        let model = Model::answering(move |chat| calls([read(files[chat.results().len() % files.len()])]));
        let json = scratch.run_with(&model, &["-p", "go", "--output-format", "json"]).exits(1).json();
        assert_eq!(json["status"], "limit");
        assert_has(json["result"].as_str().unwrap(), &format!("read_file ×{requests}"));
        assert_eq!(
            model.requests().iter().position(|chat| chat.text().contains("repeated the same call")),
            Some(reminded_in)
        );
    }
}

#[test]
fn the_same_call_with_new_results_is_no_rut() {
    let model =
        Model::answering(
            |chat| if chat.results().len() < 7 { calls([shell("echo x >> n; wc -l n")]) } else { say("done") },
        );
    Scratch::new().run_with(&model, &["--approval", "auto", "-p", "go"]).ok();
    assert_lacks(&model.last().text(), "repeated the same call");
}

#[test]
fn max_steps_ends_the_turn_with_a_report() {
    let model = Model::answering(|chat| calls([write(&format!("f{}", chat.results().len()), "x")]));
    let ran = Scratch::new().run_with(&model, &["--approval", "edits", "--max-steps", "2", "-p", "go"]).exits(1);
    assert_eq!(model.requests().len(), 2);
    assert_has(&ran.stdout, "limit of 2 steps");
    assert_has(&ran.stdout, "f0, f1");
}

#[test]
fn an_empty_reply_is_nudged_once() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run_with(&Model::script([say(""), say("here")]), &["-p", "go"]).ok().stdout, "here\n");
    assert_has(&scratch.run_with(&Model::answering(|_| say("")), &["-p", "go"]).exits(1).stderr, "no answer");
}
