//! Workers and their reviewer.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::*;

fn review(approved: bool, feedback: &str) -> Response {
    call("submit_review", json!({"approved": approved, "feedback": feedback}))
}

#[test]
fn two_workers_work_at_once_and_every_task_is_reviewed() {
    let model = troupe(|who, step, _| match who {
        Who::Planner => plan("a b c"),
        Who::Worker(id) => make(id, step),
        _ => review(true, ""),
    });
    let ran = Scratch::new().run_with(&model, &with(TEAM, &["--output-format", "jsonl"])).ok();
    assert_eq!(most_at_once(&json_lines(&ran.stdout)), 2);
    assert_eq!(["a", "b", "c"].map(|id| sent_to(&model, Who::Reviewer(id)).len()), [1, 1, 1]);
}

#[test]
fn feedback_goes_back_to_the_same_worker_and_each_review_starts_fresh() {
    let rounds = AtomicUsize::new(0);
    let model = troupe(move |who, step, _| match who {
        Who::Planner => plan("a"),
        Who::Worker(id) => make(id, step),
        _ => review(rounds.fetch_add(1, SeqCst) > 0, "缺少测试"),
    });
    Scratch::new().run_with(&model, TEAM).ok();
    let worker = sent_to(&model, Who::Worker("a"));
    assert!(worker[2].extends(&worker[1]));
    assert_has(&worker[2].text(), "缺少测试");
    let second = &sent_to(&model, Who::Reviewer("a"))[1];
    assert!(second.texts("assistant").is_empty());
    assert!(!second.tool_names().iter().any(|name| ["write_file", "edit_file", "execute_command"].contains(name)));
}

#[test]
fn anything_but_true_is_no_pass_and_feedback_returns_twice_at_most() {
    let verdicts = [
        review(false, "wrong"),
        say("Looks good, approved!"),
        call("submit_review", json!({"approved": "true", "feedback": ""})),
        call("submit_review", json!({"feedback": "fine"})),
        calls([true, false].map(|approved| ("submit_review", json!({"approved": approved})))),
    ];
    for verdict in verdicts {
        let model = troupe(move |who, step, _| match (who, step) {
            (Who::Planner, 0) => plan("a"),
            (Who::Reviewer(_), 0) => verdict.clone(),
            _ => say("That is all."),
        });
        assert_has(&Scratch::new().run_with(&model, TEAM).exits(1).stderr, "The reviewer did not approve it");
        assert_eq!(sent_to(&model, Who::Worker("a")).len(), 3);
    }
}

#[test]
fn each_role_may_have_its_own_model() {
    let model = Model::script([plan("a"), say("done"), review(true, "")]);
    let scratch =
        Scratch::new().with_settings(json!({"team": {"planner": "big", "reviewer": " strict ", "worker": null}}));
    scratch.run_with(&model, TEAM).ok();
    let names: Value = model.requests().iter().map(|chat| chat.0["model"].clone()).collect();
    assert_eq!(names, json!(["big", "test-model", "strict"]));
}

#[test]
fn the_reviewer_sees_its_own_tasks_real_diff_and_commands_but_no_secret_file() {
    let scratch = Scratch::new()
        .with_file("port.txt", "80\n")
        .with_file("setup.sh", "echo A=hidden > .env; echo 81 > port.txt; echo broken; exit 4");
    let model = troupe(|who, step, _| match (who, step) {
        (Who::Planner, _) => plan("a b:a"),
        (Who::Worker("a"), _) => make("a", step),
        (Who::Worker(_), 0) => calls([shell("sh setup.sh")]),
        (Who::Worker(_), _) => say("All is well."),
        _ => review(true, ""),
    });
    scratch.run_with(&model, TEAM).ok();
    let seen = last_to(&model, Who::Reviewer("b")).text();
    ["build the shop", "-80\n+81", "Exit code 4", "broken", "All is well."]
        .iter()
        .for_each(|part| assert_has(&seen, part));
    ["a.txt", "A=hidden"].iter().for_each(|part| assert_lacks(&seen, part));
}
