//! Failed tasks, and replanning.

use super::*;

#[test]
fn replanning_keeps_finished_work() {
    let model = troupe(|who, step, _| match who {
        Who::Planner => plan(["a b:a c:b", "a other:a c:other"][step]),
        Who::Worker("b") => fail("the library is missing"),
        Who::Worker(id) => make(id, step),
        _ => error(400, "unexpected"),
    });
    let scratch = Scratch::new();
    let ran = scratch.run_with(&model, PLAN).ok();
    let asked = last_to(&model, Who::Planner).text();
    assert_has(&asked, "the library is missing");
    assert_has(&asked, "result of a");
    assert_eq!(sent_to(&model, Who::Worker("a")).len(), 2, "one start: a call and a report");
    assert_has(&last_to(&model, Who::Worker("other")).text(), "result of a");
    assert!(scratch.exists("c.txt"));
    assert_has(&ran.stdout, "taken out by replanning:\n\n- b: make part b");
}

#[test]
fn after_two_replans_dependants_are_skipped_and_the_rest_finishes() {
    let model = troupe(|who, step, _| match who {
        Who::Planner => plan("bad after:bad free"),
        Who::Worker("bad") => fail("no network"),
        Who::Worker(id) => make(id, step),
        _ => say("It had no network."),
    });
    let scratch = Scratch::new();
    let json = scratch.run_with(&model, &with(PLAN, &["--output-format", "json"])).exits(1).json();
    let requests = |role| sent_to(&model, role).len();
    assert_eq!(
        [Who::Planner, Who::Worker("bad"), Who::Worker("after"), Who::Worker("free")].map(requests),
        [3, 3, 0, 2]
    );
    let (done, undone) = json["result"].as_str().unwrap().split_once("Not done:").unwrap();
    assert_has(done, "1 of 3 tasks done");
    assert_has(done, "result of free");
    assert_has(undone, "Failed: no network");
    assert_has(undone, "Skipped: it needs bad.");
    assert_eq!(json["status"], "failed");

    scratch.run_with(&model, &["-c", "-p", "why?"]).ok();
    assert_has(&last_to(&model, Who::Main).text(), "Failed: no network");
}

#[test]
fn a_model_error_or_a_rut_fails_only_its_task() {
    let model = troupe(|who, step, _| match (who, step) {
        (Who::Planner, 0) => plan("broken stuck fine"),
        (Who::Planner, _) => say("There is no other way."),
        (Who::Worker("broken"), _) => error(400, "content filter"),
        (Who::Worker("stuck"), _) => calls([read("missing.txt")]),
        _ => make("fine", step),
    });
    let scratch = Scratch::new();
    let ran = scratch.run_with(&model, PLAN).exits(1);
    ["content filter", "kept repeating", "There is no other way."]
        .iter()
        .for_each(|part| assert_has(&ran.stderr, part));
    assert!(scratch.exists("fine.txt"));
}

#[test]
fn a_planner_that_fails_at_replanning_still_leaves_a_report() {
    let model = Model::script([plan("a"), fail("no key")]);
    let ran = Scratch::new().run_with(&model, PLAN).exits(1);
    assert_has(&ran.stderr, "Failed: no key");
    assert_has(&ran.stderr, "Replanning failed");
}

#[test]
fn a_new_plan_is_reviewed_too() {
    let model = Model::script([plan("a"), fail("no key"), plan("b")]);
    let ran = Scratch::new().feed(&model, &["--plain"], "/plan go\ny\nn\n").ok();
    assert_has(&ran.stdout, "The new plan was cancelled.");
    assert_eq!(model.requests().len(), 3);
}
