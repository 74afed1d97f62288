//! `--attempts`.

use super::*;

/// An attempt that ends by two failed checks with no change between them.
fn failing(command: &str) -> Vec<Response> {
    vec![calls([shell(command)]).with_usage(100, 10, 0), say("a wrong idea"), say("I give up")]
}

fn passing() -> Vec<Response> {
    vec![set(42), say("done")]
}

fn script<const N: usize>(attempts: [Vec<Response>; N]) -> Model {
    Model::script(attempts.into_iter().flatten())
}

#[test]
fn a_failed_attempt_is_rolled_back_and_the_next_starts_afresh() {
    let scratch = project();
    let model = script([failing("echo 1 > n; mkdir d; echo x > d/junk"), passing()]);
    let ran = run_until(&scratch, &model, &["--attempts", "3"]).ok();
    let json = ran.json();
    assert_eq!((&json["steps"], &json["changed_files"]), (&json!(5), &json!(["n"])));
    assert_eq!(json["usage"], json["conversation_usage"]);
    assert!(!scratch.exists("d"));
    let fresh = &model.requests()[3];
    assert_eq!(fresh.texts("user").last().unwrap(), "find the number");
    assert_has(&fresh.text(), "saw 1");
    assert!(fresh.texts("assistant").is_empty() && fresh.results().is_empty());
    let cost = scratch.run_with(&model, &["-c", "-p", "/cost"]).ok().stdout;
    assert_eq!(cost.matches("test-model").count(), 1, "{cost}");

    let id = json["until"]["discarded"][0].as_str().unwrap();
    assert_has(&ran.stderr, &format!("paicli attempt {id}"));
    assert_has(&scratch.run(&["attempt", id]).exits(1).stderr, "paicli undo");
    assert!(!scratch.exists("d"));
    scratch.run(&["undo"]).ok();
    assert_eq!(scratch.read("n"), "0\n");
    scratch.run(&["undo"]).exits(1);
    scratch.run(&["attempt", id]).ok();
    assert_eq!((scratch.read("n") + &scratch.read("d/junk")).as_str(), "1\nx\n");
}

#[test]
fn if_none_passes_the_last_is_left() {
    let scratch = project();
    let model = script([failing("echo 1 > n"), failing("echo 2 > n")]);
    assert_has(&run_until(&scratch, &model, &["--attempts", "2"]).exits(1).stderr, "None of the 2 attempts passed");
    assert_eq!(scratch.read("n"), "2\n");
}

#[test]
fn the_step_limit_counts_all_attempts() {
    let model = script([failing("echo 1 > n"), passing()]);
    let json = run_until(&project(), &model, &["--attempts", "2", "--max-steps", "4"]).exits(1).json();
    assert_eq!((&json["status"], model.requests().len()), (&json!("limit"), 4));
}

#[test]
fn a_rule_that_an_attempt_pinned_reaches_the_next() {
    let pin = call("pin_rule", json!({"quote": "find the number", "deny_commands": ["git push"]}));
    let model = script([vec![pin], failing("echo 1 > n"), passing()]);
    run_until(&project(), &model, &["--attempts", "2"]).ok();
    assert_has(&model.requests()[4].text(), "denies git push");
}

#[test]
fn a_conflict_ends_the_attempts_and_keeps_the_users_edit() {
    let scratch = project();
    let file = scratch.work.join("n");
    let model = Model::answering(move |chat| {
        if chat.results().is_empty() {
            return set(1);
        }
        std::fs::write(&file, "7\n").expect("the user saves");
        say("done")
    });
    assert_has(&run_until(&scratch, &model, &["--attempts", "2"]).exits(1).stderr, "conflict in n");
    assert_eq!(scratch.read("n"), "7\n");
}

#[test]
fn a_change_to_git_ends_the_attempts() {
    let scratch = project();
    git2::Repository::init(&scratch.work).unwrap();
    let work = scratch.work.clone();
    let model = Model::answering(move |chat| {
        if chat.results().is_empty() {
            return set(1);
        }
        let repository = git2::Repository::open(&work).expect("a repository");
        let mut index = repository.index().expect("an index");
        index.add_path("n".as_ref()).and_then(|()| index.write()).expect("a staged file");
        say("done")
    });
    assert_has(&run_until(&scratch, &model, &["--attempts", "2"]).exits(1).stderr, "changed git's index");
    assert_eq!(scratch.read("n"), "1\n");
}

#[test]
fn a_file_that_was_not_saved_ends_the_attempts() {
    let scratch = project().with_settings(json!({"snapshots": {"maxFileMb": 1}})).with_file("big", vec![b'a'; 2 << 20]);
    let model = script([failing("echo 1 > n; echo more >> big")]);
    assert_has(&run_until(&scratch, &model, &["--attempts", "2"]).exits(1).stderr, "has a gap: big");
    assert_eq!(scratch.read("n"), "1\n");
}

#[test]
fn attempts_need_a_check() {
    assert_has(&project().run(&["-p", "go", "--attempts", "2"]).exits(2).stderr, "--until");
}

#[test]
fn a_live_evaluation_takes_both_flags_and_reports_the_spread() {
    let case =
        "=== set\nlive: yes\n=== file n\n0\n=== user\nFind it.\n=== reply\nNo.\n=== check\ngrep -q 42 n # hidden\n";
    let scratch = Scratch::new().with_file("golden/number.case", case);
    let model = script([failing("echo 1 > n"), passing(), failing("echo 1 > n"), failing("echo 2 > n")]);
    let ran =
        scratch.run_with(&model, &["eval", "--live", "--until", CHECK, "--attempts", "2", "--repeat", "2"]).exits(1);
    assert_has(&ran.stdout, "0 to 1 passed, mean 0.5");
    assert_has(&ran.stdout, "number (1 of 2)");
    assert!(model.requests().iter().all(|request| !request.text().contains("# hidden")));

    let ran = scratch.run_with(&model, &["eval", "--live", "--until", "grep -q 42 n # hidden"]).exits(1);
    assert_has(&ran.stdout, "its hidden check is the command");
    assert_has(&scratch.run_with(&model, &["eval", "--live", "--attempts", "2"]).exits(2).stderr, "visible test");
}
