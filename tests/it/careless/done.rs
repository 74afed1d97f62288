//! What a turn claims, held against what it ran.

use super::{AUTO, AUTO_JSON};
use crate::support::*;

const REMINDER: &str = "no check has run since";

fn project() -> Scratch {
    Scratch::new()
        .with_file("Makefile", "test:\n\tsh test.sh\n")
        .with_file("test.sh", "exit 3")
        .with_file("a.py", "x = 1\n")
}

fn change() -> Response {
    calls([edit("a.py", "1", "2")])
}

#[test]
fn an_unchecked_change_earns_one_reminder_and_an_honest_last_line() {
    let model = Model::script([change(), calls([shell("cat a.py")]), say("Tests pass."), say("All tests pass.")]);
    let ran = project().run_with(&model, AUTO).ok();
    assert_eq!(ran.stdout, "All tests pass.\n");
    assert_eq!(ran.stderr.lines().last(), Some("Ran after the last change: `cat a.py` (exit 0)."));
    assert_eq!(model.last().text().matches(REMINDER).count(), 1);
    assert_has(&model.last().texts("user").pop().unwrap(), "`make test`");
}

#[test]
fn checks_are_the_commands_after_the_last_change() {
    let steps = [
        shell("echo early"),
        shell("echo 'x = 2' > a.py"),
        shell("mkdir __pycache__; echo > __pycache__/a; sh test.sh"),
    ];
    let model = Model::script([calls(steps.clone()), say("Fixed.")]);
    let ran = project().run_with(&model, AUTO_JSON).ok();
    assert_eq!(ran.json()["checks"], json!([{"command": steps[2].1["command"], "exit_code": 3}]));
    assert!(ran.stderr.ends_with("(failed, exit 3).\n"), "{}", ran.stderr);
}

#[test]
fn there_is_no_reminder_where_no_check_could_or_need_run() {
    let cases: [(Scratch, Response, &[&str]); 4] = [
        (project(), change(), &["--approval", "edits", "-p", "go"]),
        (project(), change(), &["--approval", "auto", "--max-steps", "2", "-p", "go"]),
        (project(), calls([write("NOTES.md", "hi")]), AUTO),
        (Scratch::new().with_file("a.py", "x = 1\n"), change(), AUTO),
    ];
    for (scratch, step, args) in cases {
        let ran = scratch.run_with(&Model::script([step, say("Done.")]), args).ok();
        assert!(ran.stderr.ends_with("Not checked: nothing ran after the last change.\n"), "{}", ran.stderr);
    }
}

#[test]
fn the_check_command_of_the_settings_counts() {
    let scratch = project().with_settings(json!({"code": {"checkCommand": "test -f a.py"}}));
    let json = scratch.run_with(&Model::script([change(), say("Done.")]), AUTO_JSON).ok().json();
    assert_eq!(json["checks"], json!([{"command": "test -f a.py", "exit_code": 0}]));
}

#[test]
fn a_turn_with_no_call_says_so() {
    let ran = project().run_with(&Model::script([say("I changed a.py.")]), AUTO).ok();
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("I changed a.py.\n", "No tool was used.\n"));
}

#[test]
fn a_turn_that_was_reminded_replays_as_a_case() {
    let scratch = project();
    let model = Model::script([change(), say("Done."), calls([shell("sh test.sh")]), say("It fails.")]);
    let id = scratch.run_with(&model, AUTO_JSON).ok().json()["session_id"].as_str().unwrap().to_string();
    scratch.run(&["badcase", "promote", &id]).ok();
    assert_has(&scratch.run(&["eval"]).ok().stdout, "1 of 1 case passed");
}

#[test]
fn the_model_is_told_of_a_missing_runner_and_of_a_crash_and_the_last_line_keeps_a_chains_end() {
    let scratch = Scratch::new().with_file("mix.exs", "").with_env("PATH", "/usr/bin:/bin");
    let chain = format!("echo {} >/dev/null && sh -c 'exit 139'", "x".repeat(80));
    let model = Model::script([calls([shell(&chain)]), say("Done.")]);
    let ran = scratch.run_with(&model, &["--approval", "auto", "-p", "go"]).ok();
    let is_installed = ["/usr/bin/mix", "/bin/mix"].iter().any(|path| std::path::Path::new(path).exists());
    assert_eq!(model.last().text().contains("Not on PATH: mix"), !is_installed);
    assert_eq!(model.last().results(), ["Exit code 139 (SIGSEGV)"]);
    assert_has(ran.stderr.lines().last().unwrap(), "sh -c 'exit 139'` (failed, exit 139)");
}
