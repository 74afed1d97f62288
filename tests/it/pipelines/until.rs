//! `--until` and `/until`.

use super::*;

#[test]
fn a_failure_goes_back_with_its_output_until_the_check_passes() {
    let scratch = project();
    let model = Model::script([set(1), say("done?"), set(42), say("done")]);
    let json = run_until(&scratch, &model, &[]).ok().json();
    assert_eq!((&json["result"], &json["until"]["passed"]), (&json!("done"), &json!(true)));
    assert_eq!(json["checks"], json!([{"command": CHECK, "exit_code": 0}]));
    let requests = model.requests();
    assert_has(requests[2].texts("user").last().unwrap(), "saw 1");
    assert!(requests[2].extends(&requests[1]));
}

#[test]
fn the_check_needs_no_approval_and_is_audited() {
    let scratch = project();
    scratch.run_with(&Model::script([say("done")]), &["-p", "go", "--until", "touch ran"]).ok();
    assert!(scratch.exists("ran"));
    assert_has(&scratch.run(&["audit", "--json"]).ok().stdout, "--until");
}

#[test]
fn five_failures_end_the_turn() {
    let model = Model::script((1..=6).flat_map(|number| [set(number), say("done")]));
    let json = run_until(&project(), &model, &[]).exits(1).json();
    assert_eq!((&json["status"], &json["steps"]), (&json!("failed"), &json!(10)));
    assert_has(json["result"].as_str().unwrap(), "failed 5 times");
    assert_has(json["result"].as_str().unwrap(), "saw 5");
}

#[test]
fn two_failures_with_no_change_between_them_end_it_even_if_the_check_writes() {
    let model = Model::answering(|_| say("done"));
    let ran = project().run_with(&model, &["-p", "go", "--until", "echo x >> log; false"]).exits(1);
    assert_has(&ran.stderr, "no change between");
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn a_check_that_hangs_is_stopped_and_has_failed() {
    let scratch = project().with_settings(json!({"code": {"checkSeconds": 1}}));
    let model = Model::answering(|_| say("done"));
    scratch.run_with(&model, &["-p", "go", "--until", "sleep 600"]).exits(1);
    assert_has(&model.last().text(), "code.checkSeconds");
}

#[test]
fn changed_tests_are_named() {
    let scratch = project().with_file("verify.sh", "exit 1\n");
    let model = Model::script([calls([shell("echo true > verify.sh; touch test_n.py n.py")]), say("done")]);
    let args = ["-p", "go", "--approval", "auto", "--output-format", "json", "--until", "sh ./verify.sh"];
    let ran = scratch.run_with(&model, &args).ok();
    assert_eq!(ran.json()["until"]["changed_tests"], json!(["test_n.py", "verify.sh"]));
    assert_has(&ran.stderr, "look them over: test_n.py, verify.sh");
}

#[test]
fn the_slash_command_sets_and_ends_the_check() {
    let scratch = project();
    let model = Model::script([say("one"), set(42), say("two"), set(7), say("three")]);
    let input = format!("/until {CHECK}\nfirst\n/until off\nsecond\n");
    assert_has(&scratch.feed(&model, &["--approval", "auto"], input).ok().stdout, "three");
    assert_eq!((model.requests().len(), scratch.read("n").as_str()), (5, "7\n"));
}
