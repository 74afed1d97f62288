//! The model's checklist.

use crate::support::*;

#[test]
fn the_checklist_outlives_a_resume_and_a_compaction_and_goes_with_its_turn() {
    let scratch = Scratch::new();
    let todos = json!([{"content": "加上开关", "status": "in_progress", "activeForm": "x"}, {"content": "Test it", "status": "pending"}]);
    let model = Model::script([call("TodoWrite", json!({"todos": todos})), say("ok")]);
    assert_has(&scratch.run_with(&model, &["-p", "go"]).ok().stderr, "[>] 加上开关\n[ ] Test it");
    let model = Model::answering(|_| say("Work done: nothing much."));
    scratch.feed(&model, &["-c"], "two\nthree\nfour\n/compact\nfive\n").ok();
    assert!(model.last().results().is_empty());
    assert_has(&model.last().text(), "[>] 加上开关\n[ ] Test it");
    let listed = || {
        json_lines(&scratch.run_with(&model, &["-c", "-p", "/cost", "--output-format", "jsonl"]).ok().stdout)[0]["todos"].clone()
    };
    assert_eq!(listed(), json!([{"text": "加上开关", "status": "doing"}, {"text": "Test it", "status": "pending"}]));
    scratch.run(&["undo", "5"]).ok();
    assert_eq!(listed(), json!([]));
}
