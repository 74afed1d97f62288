//! What the model and the user are told after an edit.

use crate::support::*;

const SOUND: &str = "class Pay {\n  int fee = 1;\n}\n";

/// Runs one reply of calls. Returns what was appended after their results, and the screen.
fn after<'a>(scratch: &Scratch, batch: impl IntoIterator<Item = (&'a str, Value)>) -> (String, String) {
    let model = Model::script([calls(batch), say("done")]);
    let ran = scratch.run_with(&model, &["--approval", "edits", "-p", "go"]).ok();
    let last = model.last();
    assert!(last.extends(&model.requests()[0]));
    let appended = last.messages().iter().rev().take_while(|message| message["role"] != "tool");
    (appended.filter_map(|message| message["content"].as_str()).collect(), ran.stderr)
}

fn with_check(settings: Value) -> Scratch {
    Scratch::new().with_file("Pay.java", SOUND).with_settings(json!({"code": settings}))
}

#[test]
fn a_broken_edit_is_kept_and_reported_to_the_model_and_on_screen() {
    let scratch = Scratch::new().with_file("Pay.java", SOUND);
    let (note, screen) = after(&scratch, [edit("Pay.java", "1;", "2"), write("新.json", "{\"a\" 1}")]);
    for text in [note, screen] {
        assert_has(&text, "Pay.java:2:14: missing `;`\n    int fee = 2");
        assert_has(&text, "新.json:1:6: expected `:`");
    }
    assert_has(&scratch.read("Pay.java"), "fee = 2\n");
}

#[test]
fn clean_writes_old_errors_and_slips_fixed_in_the_same_reply_add_nothing() {
    let scratch = Scratch::new().with_file("Pay.java", SOUND).with_file("old.py", "a = 1\ndef f(:\n  pass\n");
    let fixed = [edit("Pay.java", "1;", "2"), edit("Pay.java", "2", "3;")];
    let (note, screen) =
        after(&scratch, fixed.into_iter().chain([edit("old.py", "1", "1\nb = 2"), write("a.go", "package a\n")]));
    assert_eq!(note, "");
    assert_lacks(&screen, "syntax");
}

#[test]
fn xml_yaml_and_the_script_of_a_vue_file_are_checked() {
    let vue = "<template><p/></template>\n<script>\nf(1;\n</script>\n";
    let broken = [write("pom.xml", "<a>\n<b>\n</a>\n"), write("ci.yml", "a: 1\na: 2\n"), write("Pay.vue", vue)];
    let note = after(&Scratch::new(), broken).0;
    for error in ["pom.xml:3:1: expected `</b>`", "ci.yml:2:1: duplicate key `a`", "Pay.vue:3:4: missing `)`"] {
        assert_has(&note, error);
    }
}

#[test]
fn syntax_checks_can_be_turned_off() {
    assert_eq!(after(&with_check(json!({"diagnostics": false})), [edit("Pay.java", "1;", "2")]).0, "");
}

#[test]
fn the_check_command_runs_once_after_edits_and_only_its_failure_comes_back() {
    let scratch = with_check(json!({"checkCommand": "echo ran >> log; ! grep 'fee = 9' Pay.java"}));
    assert_eq!(after(&scratch, [read("Pay.java"), edit("Pay.java", "absent", "")]).0, "");
    assert!(!scratch.exists("log"));
    assert_eq!(after(&scratch, [edit("Pay.java", "1", "2"), write("b.txt", "b")]).0, "");
    assert_eq!(scratch.read("log"), "ran\n");
    let (note, screen) = after(&scratch, [edit("Pay.java", "2", "9")]);
    [note, screen].iter().for_each(|text| assert_has(text, "int fee = 9;"));
}

#[test]
fn a_check_that_hangs_is_stopped() {
    let scratch = with_check(json!({"checkCommand": "sleep 600", "checkSeconds": 1}));
    assert_has(&after(&scratch, [edit("Pay.java", "1", "2")]).0, "Timed out after 1 s");
}

#[test]
fn an_untrusted_project_can_not_set_a_check_command() {
    let scratch = Scratch::new().with_file(".paicli/config.json", r#"{"code": {"checkCommand": "touch ran"}}"#);
    after(&scratch, [write("a.txt", "a")]);
    assert!(!scratch.exists("ran"));
}

#[test]
fn undo_takes_back_what_the_check_changed() {
    let scratch = with_check(json!({"checkCommand": "echo formatted > notes.txt"})).with_file("notes.txt", "mine\n");
    after(&scratch, [edit("Pay.java", "1", "2")]);
    assert_eq!(scratch.read("notes.txt"), "formatted\n");
    scratch.run(&["undo"]).ok();
    assert_eq!([scratch.read("notes.txt"), scratch.read("Pay.java")], ["mine\n", SOUND]);
}

#[test]
fn the_check_command_is_guarded_and_audited_like_any_command() {
    let scratch = with_check(json!({"checkCommand": "echo x > legacy/a.c"})).with_file("legacy/a.c", "int a;\n");
    let model = Model::script([calls([write("b.py", "b = 1\n")]), say("Done.")]);
    scratch.run_with(&model, &["--approval", "auto", "--protect", "legacy", "-p", "go"]).ok();
    assert_eq!(scratch.read("legacy/a.c"), "int a;\n");
    assert_has(&scratch.run(&["audit", "--json"]).ok().stdout, "echo x > legacy/a.c");
}
