//! What asks, what "always" saves, and the commands that show it.

use super::*;

fn verdict(scratch: &Scratch, command: &str) -> String {
    scratch.run(&["policy", "check", command]).ok().stdout.lines().next().unwrap_or_default().into()
}

#[test]
fn policy_check_prints_the_verdict_and_runs_nothing() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run(&["policy", "check", "git log | head"]).ok().stdout, "allow\nit only reads\n");
    assert!(scratch.run(&["policy", "check", "touch", "-c", "m"]).ok().stdout.starts_with("ask\n`touch`"));
    assert_eq!(verdict(&scratch, "touch m"), "ask");
    assert_eq!(verdict(&scratch, "rm -r -f /"), "deny");
    assert!(!scratch.exists("m"));
}

#[test]
fn looking_around_never_asks_and_a_hidden_writer_always_does() {
    let scratch = Scratch::new().with_file("src/a.bak", "");
    let writers = ["ls && touch m", "ls; touch m", "ls $(touch m)", "find . -name '*.bak' -delete"];
    let steps = ["cd src && ls | head -3"].into_iter().chain(writers).map(shell).collect();
    let (_, results) = unattended(&scratch, &[], steps);
    assert_eq!(results[0], "Exit code 0\na.bak");
    results[1..].iter().for_each(|result| assert_has(result, "needs the user's approval"));
    assert!(!scratch.exists("m") && scratch.exists("src/a.bak"));
}

#[test]
fn read_only_mode_refuses_a_redirection_and_ignores_allow_rules() {
    let scratch = Scratch::new().with_settings(json!({"safety": {"allow": ["touch"]}}));
    let steps =
        vec![shell("echo x > note.txt"), shell("touch note.txt"), command_with("ls", "unsandboxed", json!(true))];
    let (_, results) = converse(&scratch, &["--approval", "read-only"], steps, "");
    results.iter().for_each(|result| assert_has(result, "only reading is allowed"));
    assert!(!scratch.exists("note.txt"));
}

#[test]
fn always_saves_each_part_for_this_workspace_until_it_is_removed() {
    let scratch = Scratch::new();
    let (ran, _) = converse(&scratch, &[], vec![shell("mkdir a && touch a/1"), shell("touch a/2")], "a\n");
    assert_has(&ran.stdout, "always (mkdir …, touch …)");
    assert_eq!(files_under(scratch.work.clone()).len(), 2);
    assert_eq!([verdict(&scratch, "ls && touch b"), verdict(&scratch, "touch b && rm b")], ["allow", "ask"]);
    let elsewhere = scratch.run(&["--cwd", "a", "policy", "check", "touch b"]).ok();
    assert!(elsewhere.stdout.starts_with("ask"));

    let shown = scratch.feed(&Model::script([]), &["--plain"], "/rules\n/rules remove 2\n/rules remove 9\n");
    assert_has(&shown.stdout, "Removed: touch …");
    assert_has(&(shown.stdout + &shown.stderr), "There is no rule 9");
    assert_eq!([verdict(&scratch, "mkdir b"), verdict(&scratch, "touch b")], ["allow", "ask"]);
}

#[test]
fn saved_rules_of_version_one_open_and_newer_ones_allow_nothing() {
    let scratch = Scratch::new();
    converse(&scratch, &[], vec![shell("touch a")], "a\n");
    let is_json = |path: &PathBuf| path.extension() == Some("json".as_ref());
    let file = files_under(scratch.data.join("rules")).into_iter().find(is_json).unwrap();
    let fixture = include_str!("../../fixtures/safety/rules-v1.json");
    scratch.write(&file, fixture);
    assert_eq!(scratch.run(&["rules", "--json"]).ok().json()[2]["rule"], "docs.example.org");
    assert_eq!(
        ["cargo test -q", "rm -rf build", "rm -rf build src"].map(|command| verdict(&scratch, command)),
        ["allow", "allow", "ask"]
    );
    scratch.write(&file, fixture.replace("\"version\": 1", "\"version\": 2"));
    assert_has(&scratch.run(&["rules"]).exits(1).stderr, "Upgrade PaiCLI");
    assert_eq!(verdict(&scratch, "cargo test"), "ask");
}

#[test]
fn saved_rules_with_a_reach_open_and_allow_nothing_in_another_mode() {
    let scratch = Scratch::new();
    converse(&scratch, &[], vec![shell("touch a")], "a\n");
    let is_json = |path: &PathBuf| path.extension() == Some("json".as_ref());
    let file = files_under(scratch.data.join("rules")).into_iter().find(is_json).unwrap();
    scratch.write(&file, include_str!("../../fixtures/safety/rules-v1-reach.json"));
    let rules = scratch.run(&["rules", "--json"]).ok().json();
    assert_eq!(
        [&rules[0]["rule"], &rules[1]["rule"]],
        ["sh fetch.sh … (with the network)", "touch … (outside the sandbox)"]
    );
    assert_eq!(verdict(&scratch, "sh fetch.sh"), "ask");
}

#[test]
fn always_on_an_edit_frees_edits_but_not_commands() {
    let scratch = Scratch::new();
    converse(&scratch, &[], vec![write("a", ""), write("b", ""), shell("touch c")], "a\nn\n");
    assert_eq!(["a", "b", "c"].map(|name| scratch.exists(name)), [true, true, false]);
}

#[test]
fn an_untrusted_project_can_deny_but_not_allow() {
    let settings = json!({"safety": {"allow": ["touch"], "deny": ["git log"]}});
    let scratch = Scratch::new().with_file(".paicli/config.json", settings.to_string());
    assert_eq!([verdict(&scratch, "touch a"), verdict(&scratch, "git log")], ["ask", "deny"]);
}

#[test]
fn the_model_learns_which_command_ran_after_an_edit() {
    let scratch = Scratch::new().with_settings(json!({"safety": {"deny": ["mkdir"]}}));
    let (_, results) = converse(&scratch, &[], vec![shell("touch a"), shell("touch c")], "e touch b\ne mkdir d\n");
    assert_has(&results[0], "for it: touch b]\nExit code 0");
    assert_has(&results[1], "`mkdir` is denied");
    assert_eq!(["a", "b", "c", "d"].map(|name| scratch.exists(name)), [false, true, false, false]);
    assert_has(audit_log(&scratch)[0]["args"].as_str().unwrap(), "touch b");
}

#[test]
fn the_mode_is_switched_by_either_name() {
    let scratch = Scratch::new();
    let model = Model::script([calls([shell("touch a")]), say("ok"), calls([shell("touch b")]), say("ok")]);
    let ran = scratch.feed(&model, &["--plain"], "/hitl off\none\n/approval read-only\ntwo\n/approval bold\n");
    assert!(scratch.exists("a") && !scratch.exists("b"));
    assert_has(&(ran.stdout + &ran.stderr), "read-only, ask, edits, sandboxed and auto");
}
