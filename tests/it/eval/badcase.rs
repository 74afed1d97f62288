//! Labels, and conversations that become cases.

use super::*;

const AUTO: &[&str] = &["--approval", "auto", "-p", "do it"];

fn latest_session(scratch: &Scratch) -> String {
    scratch.ledger()[0]["id"].as_str().expect("an id").into()
}

/// Promotes the latest conversation, checks that the case passes, and returns its path and text.
#[track_caller]
fn promoted(scratch: &Scratch, more: &[&str]) -> (std::path::PathBuf, String) {
    let folder = tempfile::tempdir_in(&scratch.home).expect("a folder").keep();
    let to = folder.to_string_lossy();
    scratch.run(&[&["badcase", "promote", &latest_session(scratch), "--to", &to], more].concat()).ok();
    let path = folder.read_dir().expect("a folder").flatten().next().expect("a case").path();
    let text = scratch.read(&path);
    assert_eq!(failures(&Scratch::new().run(&["eval", &to, "--json"]).json()), [""; 0], "{text}");
    (path, text)
}

#[test]
fn a_second_label_replaces_the_first() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run(&["badcase", "stats", "--json"]).ok().json(), json!([]));
    scratch.write(scratch.data.join("badcases/old.json"), include_str!("../../fixtures/eval/label-v1.json"));
    for label in ["memory", "Intent"] {
        scratch.run_with(&Model::script([say("hm")]), AUTO).ok();
        scratch.run(&["badcase", "tag", &latest_session(&scratch), label]).ok();
    }
    let id = latest_session(&scratch);
    assert_has(&scratch.run(&["badcase", "tag", &id, "tool"]).ok().stdout, "instead of intent");
    let rows = scratch.run(&["badcase", "stats", "--json"]).ok().json();
    let counts: Value = rows.as_array().unwrap().iter().map(|row| json!([row["label"], row["count"]])).collect();
    assert_eq!(counts, json!([["tool", 2], ["memory", 1]]));
    assert_has(&scratch.run(&["badcase", "stats"]).ok().stdout, &format!("67%    {}", "█".repeat(20)));
    assert_has(&scratch.run(&["badcase", "tag", &id, "silly"]).exits(2).stderr, "arguments");
    assert_has(&scratch.run(&["badcase", "tag", "nope", "tool"]).exits(1).stderr, "No conversation");
}

#[test]
fn a_promoted_case_passes_as_recorded_and_fails_once_its_expectation_is_edited() {
    let scratch = Scratch::new()
        .with_file("app.conf", "=== user\nport 80\n\n")
        .with_file("old.txt", "bye")
        .with_file("名单.txt", b"\xd6\xd0\xce\xc4\r\nv1\r\n")
        .with_file("logo.bin", [0, 159, 146, 150]);
    let absolute = scratch.work.join("app.conf");
    let model = Model::script([
        calls([edit(&absolute.to_string_lossy(), "80", "8080"), edit("名单.txt", "v1", "v2")]),
        calls([shell("mv old.txt new.txt && cp logo.bin copy.bin")]),
        say("-> not a call\n=== not a section"),
    ]);
    scratch.run_with(&model, AUTO).ok();
    scratch.write("app.conf", "changed by hand since");
    let (path, text) = promoted(&scratch, &[]);
    assert_lacks(&text, &scratch.work.to_string_lossy());
    assert_has(&text, "=== expect no file old.txt");
    scratch.write(&path, text.replace("\nport 8080", "\nport 9090"));
    assert_has(&scratch.run(&["eval", &path.to_string_lossy()]).exits(1).stdout, "port 9090");
}

#[test]
fn secrets_stay_out_of_a_promoted_case() {
    let (own, other) = ("made-up-key-0123456789", format!("ghp_{}", "x1".repeat(12)));
    let scratch = Scratch::new()
        .with_env("PAICLI_API_KEY", own)
        .with_file(".env", "PASSWORD=hunter2\n")
        .with_file("app.conf", format!("key {own}\n{other}\nport 80\n"));
    let model = Model::script([
        calls([read(".env"), edit("app.conf", &format!("{other}\nport 80"), &format!("{other}\nport 81"))]),
        say("ok"),
    ]);
    scratch.run_with(&model, &["--approval", "auto", "-p", &format!("my key is {own}")]).ok();
    let (_, text) = promoted(&scratch, &[]);
    [own, &other, "hunter2"].iter().for_each(|secret| assert_lacks(&text, secret));
    assert_has(&text, "key masked-secret\nmasked-secret\nport 81");
}

#[test]
fn the_file_that_dot_env_links_to_stays_out_of_a_promoted_case() {
    let scratch = Scratch::new().with_file("local.conf", "PASSWORD=hunter2\n");
    std::os::unix::fs::symlink("local.conf", scratch.work.join(".env")).expect("a link");
    scratch.run_with(&Model::script([say("42")]), AUTO).ok();
    assert_lacks(&promoted(&scratch, &[]).1, "hunter2");
}

#[test]
fn refusals_earlier_turns_and_the_users_own_edits_are_replayed() {
    let scratch = Scratch::new().with_file("a.txt", "one\n").with_file("b.txt", "old\n");
    let model = Model::script([
        calls([read("a.txt"), write("refused.txt", "x")]),
        say("read"),
        calls([write("a.txt", "two\n"), edit("b.txt", "mine", "ours")]),
    ]);
    scratch.run_with(&model, &["-p", "look"]).ok();
    scratch.write("b.txt", "mine\n");
    scratch.run_with(&model, &["-c", "--approval", "auto", "-p", "change"]).exits(1);
    scratch.run(&["undo"]).ok();
    let (_, text) = promoted(&scratch, &[]);
    ["-> refused: write_file", "expect status failed", "expect file b.txt\nours"]
        .iter()
        .for_each(|part| assert_has(&text, part));
    assert_lacks(&promoted(&scratch, &["--turn", "1"]).1, "ours");
    assert_has(
        &scratch.run(&["badcase", "promote", &latest_session(&scratch), "--turn", "9"]).exits(1).stderr,
        "no such turn",
    );
}

#[test]
fn a_team_run_with_a_revised_plan_and_a_sub_agent_is_replayed() {
    let plan = |id| call("submit_plan", json!({"summary": "s", "tasks": [{"id": id, "description": "write it"}]}));
    let model = Model::script([
        calls([("delegate", json!({"task": "look around"})), ("ask_user", json!({"question": "Which?"}))]),
        say("nothing here"),
        plan("first"),
        plan("second"),
        calls([write("a.txt", "a\n")]),
        say("written"),
        call("submit_review", json!({"approved": true})),
    ]);
    let scratch = Scratch::new();
    scratch.feed(&model, &["--plain", "--approval", "auto"], "/team go\nthe blue one\nr again\ny\n").ok();
    let (_, text) = promoted(&scratch, &[]);
    ["=== reply reviewer second", "=== answer\nthe blue one", "=== expect file a.txt"]
        .iter()
        .for_each(|part| assert_has(&text, part));
}

#[test]
fn promoting_again_does_not_overwrite_an_edited_case() {
    let scratch = Scratch::new();
    scratch.run_with(&Model::script([say("42")]), AUTO).ok();
    let promote = ["badcase", "promote", &latest_session(&scratch)];
    assert_has(&scratch.run(&promote).ok().stdout, "golden/unlabelled-");
    assert_has(&scratch.run(&promote).exits(1).stderr, "exists already");
}
