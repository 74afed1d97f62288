//! Cases given to a model, and their saved runs.

use super::*;

fn project() -> Scratch {
    let recorded_only = PORT_CASE.replace("live: yes", "live: no");
    Scratch::new().with_file("golden/port.case", PORT_CASE).with_file("golden/recorded.case", recorded_only)
}

fn solver() -> Model {
    Model::script([
        calls([shell("echo port 8080 > app.conf")]).with_usage(100, 10, 0),
        say("ok").with_usage(120, 5, 100),
    ])
}

#[test]
fn another_solution_passes_by_the_check_that_the_model_never_sees() {
    let (scratch, model) = (project(), solver());
    scratch.write(scratch.data.join("prompts/style.md"), "Speak like a pirate.");
    let rows = scratch.run_with(&model, &["eval", "--live", "--json"]).ok().json();
    assert_eq!(rows.as_array().unwrap().len(), 1);
    assert_eq!((&rows[0]["name"], &rows[0]["steps"]), (&json!("port"), &json!(2)));
    assert_eq!(rows[0]["usage"], json!({"input_tokens": 220, "output_tokens": 15, "cached_tokens": 100}));
    assert_lacks(&model.last().text(), "hidden check");
    assert_has(&model.last().text(), "Speak like a pirate.");
    assert_has(&scratch.read(rows[0]["ledger"].as_str().unwrap()), "echo port 8080");
}

#[test]
fn a_claim_is_no_pass_and_the_next_run_is_compared_with_it() {
    let scratch = project();
    let first = scratch.run_with(&Model::script([say("I changed it.")]), &["eval", "--live"]).exits(1);
    assert_has(&first.stdout, "the check failed");
    assert_lacks(&first.stdout, "Compared");
    let second = scratch.run_with(&solver(), &["eval", "--live"]).ok();
    ["0 of 1", "1 of 1", "Now passing: port", "Now failing: none"]
        .iter()
        .for_each(|part| assert_has(&second.stdout, part));
}

#[test]
fn a_saved_run_of_version_1_is_compared_and_a_newer_one_is_refused() {
    let saved = include_str!("../../fixtures/eval/run-v1.json");
    let scratch =
        project().with_file("old.json", saved).with_file("new.json", saved.replace("\"version\": 1", "\"version\": 2"));
    let model = Model::script([error(400, "no such model")]);
    assert_has(&scratch.run_with(&model, &["eval", "--live", "--compare", "new.json"]).exits(1).stderr, "newer");
    assert_has(&scratch.run_with(&model, &["eval", "--live", "--compare", "gone"]).exits(2).stderr, "no saved run");
    assert!(model.requests().is_empty());
    let ran = scratch.run_with(&model, &["eval", "--live", "--compare", "old.json"]).exits(1);
    assert_has(&ran.stdout, "Now failing: port");
    assert_has(&ran.stdout, "no such model");
}

#[test]
fn a_live_run_needs_a_model() {
    assert_has(&project().run(&["eval", "--live"]).exits(2).stderr, "API_KEY");
}
