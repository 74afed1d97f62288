//! Hooks on prompts, answers, conversations and compaction.

use super::*;

#[test]
fn what_start_and_prompt_hooks_print_reaches_the_model_and_a_blocked_prompt_does_not() {
    let screen = "if grep -q password; then echo 'no passwords' >&2; exit 2; fi; echo 'ticket 12'";
    let scratch = with_hooks(&[("SessionStart", "startup", "echo 'branch main'"), ("UserPromptSubmit", "", screen)]);
    let model = Model::script([say("done")]);
    let ran = scratch.feed(&model, &["--plain"], "my password is tulip\nhello\n");
    assert_has(&format!("{}{}", ran.stdout, ran.stderr), "no passwords");
    let sent = model.last().text();
    assert_has(&sent, "branch main\nticket 12");
    assert_lacks(&sent, "tulip");
}

#[test]
fn a_stop_hook_sends_the_model_back_at_most_eight_times() {
    let scratch =
        with_hooks(&[("Stop", "", r#"cat >> ~/inputs; echo '{"decision": "block", "reason": "run the tests"}'"#)]);
    let model = Model::answering(|_| say("finished"));
    assert_has(&scratch.run_with(&model, &["-p", "go"]).ok().stderr, "still objects");
    assert_eq!(model.requests().len(), 9);
    assert_has(&model.last().text(), "run the tests");
    let inputs = inputs(&scratch);
    assert_eq!([&inputs[0]["stop_hook_active"], &inputs[1]["stop_hook_active"]], [false, true]);
    assert_eq!(inputs[0]["last_assistant_message"], "finished");
}

#[test]
fn hooks_apply_to_a_sub_agent() {
    let scratch = with_hooks(&[
        ("PreToolUse", "Read", "echo closed >&2; exit 2"),
        ("PreToolUse", "Task", KEEP),
        ("SubagentStop", "", KEEP),
    ]);
    let model =
        Model::script([call("delegate", json!({"task": "look"})), calls([read("a")]), say("no luck"), say("done")]);
    scratch.run_with(&model, &["-p", "go"]).ok();
    assert_has(&model.requests()[2].results()[0], "closed");
    let inputs = inputs(&scratch);
    assert_eq!([&inputs[0]["tool_input"]["prompt"], &inputs[1]["last_assistant_message"]], ["look", "no luck"]);
}

#[test]
fn starts_ends_questions_and_compactions_are_told_with_their_cause() {
    let hook = |command| json!([{"hooks": [{"command": command, "timeout": 60}]}]);
    let hooks = json!({"SessionStart": hook(KEEP), "SessionEnd": hook(KEEP), "Notification": hook("cat > ~/asked"),
        "PreCompact": hook("cat >> ~/inputs; echo 'not now' >&2; exit 2")});
    let scratch = Scratch::new().with_settings(json!({"hooks": hooks}));
    let model = Model::script([calls([shell("touch a")]), say("one"), say("two"), say("three")]);
    let ran = scratch.feed(&model, &["--plain"], "go\ny\n/compact keep it\n/clear\nagain\n");
    assert_has(&format!("{}{}", ran.stdout, ran.stderr), "blocked the compaction: not now");
    scratch.run_with(&model, &["-c", "-p", "more"]).ok();
    let cause =
        |input: &Value| ["source", "reason", "trigger"].iter().find_map(|key| input[key].as_str()).unwrap().to_string();
    let causes: Vec<_> = inputs(&scratch).iter().map(cause).collect();
    assert_eq!(causes, ["startup", "manual", "clear", "clear", "other", "resume", "other"]);
    assert_has(&scratch.read(scratch.home.join("asked")), "permission_prompt");
}

#[test]
fn the_users_own_hooks_wait_for_the_setting_and_no_untrusted_project_switches_them_off() {
    let scratch = project_with(json!({"disableAllHooks": true}));
    let settings = json!({"hooks": hooks_of(&[("Stop", "", "touch ran")])});
    scratch.write(scratch.home.join(".claude/settings.json"), settings.to_string());
    assert_has(&turn(&scratch, &[], Vec::new()).0.stderr, "\"claude\": true");
    assert!(!scratch.exists("ran"));
    let scratch = scratch.with_settings(json!({"claude": true}));
    turn(&scratch, &[], Vec::new());
    assert!(scratch.exists("ran"));
}
