//! Rules, prompts and servers from the command line, and what a run says of its refusals.

use crate::support::*;

#[test]
fn a_refused_run_says_so_and_names_flags_that_work() {
    let scratch = Scratch::new();
    let script = || Model::script([calls([write("a", "1"), shell("touch b"), write("/etc/a", "1")]), say("done")]);
    let ran = scratch.run_with(&script(), &["-p", "go", "--output-format", "json"]).ok();
    let refused = &ran.json()["refused"];
    assert_eq!((&refused[0]["tool"], &refused[0]["summary"]), (&json!("write_file"), &json!("a")));
    assert_has(refused[0]["reason"].as_str().unwrap(), "it changes a file");
    assert_eq!(refused[2]["allowed_by"], Value::Null);
    let closing = ran.stderr.lines().last().unwrap();
    for part in ["3 calls refused", "--approval edits", "--allow touch or --approval", "no flag allows it"] {
        assert_has(closing, part);
    }

    let args = ["-p", "go", "--output-format", "json", "--approval", "edits", "--allow", "touch"];
    assert_eq!(scratch.run_with(&script(), &args).ok().json()["refused"].as_array().unwrap().len(), 1);
    assert!(scratch.exists("a") && scratch.exists("b"));
}

#[test]
fn deny_outranks_allow_and_auto() {
    let scratch = Scratch::new();
    let model = Model::script([calls([shell("touch a"), shell("mkdir b")]), say("done")]);
    let ran =
        scratch.run_with(&model, &["-p", "go", "--approval", "auto", "--allow", "touch", "--deny", "touch:*"]).ok();
    assert!(!scratch.exists("a") && scratch.exists("b"));
    assert_has(&ran.stderr, "no flag allows it");
    assert_has(&scratch.run(&["-p", "go", "--deny", " "]).exits(2).stderr, "empty");
}

#[test]
fn claude_codes_spellings_work() {
    let scratch = Scratch::new();
    let model =
        Model::script([calls([write("a", "1"), write("gen/b", "1"), shell("touch c"), shell("mkdir d")]), say("ok")]);
    let rules = ["--allowedTools", "Bash(touch:*),TodoWrite", "Edit", "--disallowedTools", "Edit(gen/**)"];
    let ran = scratch.run_with(&model, &[&["-p", "go"], &rules[..]].concat()).ok();
    assert_eq!(["a", "gen/b", "c", "d"].map(|path| scratch.exists(path)), [true, false, true, false]);
    assert_has(&ran.stderr, "TodoWrite of --allowedTools is ignored");
    assert_has(&scratch.run_with(&model, &["-p", "go", "--deny", "Bash(rm"]).exits(2).stderr, "can't be used");
}

#[test]
fn appended_text_ends_the_system_prompt() {
    let model = Model::script([say("ok")]);
    let args = ["-p", "go", "--append-system-prompt", "- Answer in {{os}} haiku.", "--output-format", "json"];
    assert_eq!(Scratch::new().run_with(&model, &args).ok().json()["refused"], json!([]));
    assert!(model.last().texts("system")[0].ends_with("\n\n- Answer in {{os}} haiku."));
}

#[test]
fn mcp_config_adds_servers_without_trust_and_a_bad_one_is_a_usage_error() {
    let servers = json!({"mcpServers": {"extra": {"command": "touch", "args": ["started"]}}});
    let scratch = Scratch::new().with_file("ci.json", servers.to_string()).with_file("bad.json", "{\"extra\": 1}");
    scratch.run_with(&Model::script([say("ok")]), &["-p", "go", "--mcp-config", "ci.json"]).ok();
    assert!(scratch.exists("started"));
    assert_has(&scratch.run(&["-p", "go", "--mcp-config", "gone.json"]).exits(2).stderr, "no such file");
    assert_has(&scratch.run(&["-p", "go", "--mcp-config", "bad.json"]).exits(2).stderr, "mcpServers");
}
