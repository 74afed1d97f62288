//! Hooks around tool calls.

use super::*;

fn decides(fields: Value) -> String {
    format!("echo '{}'", json!({"hookSpecificOutput": fields}))
}

#[test]
fn a_hook_gets_claude_codes_names_and_absolute_paths() {
    let scratch = with_hooks(&[
        ("PreToolUse", "Edit|Write|Bash", KEEP),
        ("PreToolUse", "^(Ed|Wr)it", KEEP),
        ("PreToolUse", "Rea", "exit 2"),
        ("PostToolUse", "Read, Bash", KEEP),
        ("PostToolUseFailure", "*", KEEP),
    ]);
    let edits = json!([{"old_text": "1", "new_text": "3"}, {"old_text": "2", "new_text": "4"}]);
    let steps = vec![
        write("a.txt", "1 2"),
        ("edit_file", json!({"path": "a.txt", "edits": edits})),
        ("execute_command", json!({"command": "echo hi", "timeout": 5})),
        read("missing.txt"),
    ];
    turn(&scratch, AUTO, steps);
    let (inputs, path) = (inputs(&scratch), scratch.work.join("a.txt"));
    let seen: Vec<_> = inputs
        .iter()
        .map(|input| format!("{} {}", input["hook_event_name"], input["tool_name"]).replace('"', ""))
        .collect();
    assert_eq!(
        seen,
        ["PreToolUse Write", "PreToolUse Edit", "PreToolUse Bash", "PostToolUse Bash", "PostToolUseFailure Read"]
    );
    assert_eq!(inputs[0]["tool_input"], json!({"file_path": path, "content": "1 2"}));
    assert_eq!(inputs[0]["cwd"], json!(scratch.work));
    assert_eq!(inputs[0]["transcript_path"], json!(scratch.ledgers()[0]));
    assert_eq!(inputs[1]["tool_input"]["new_string"], "3\n4");
    assert_eq!(inputs[2]["tool_input"], json!({"command": "echo hi", "timeout": 5000}));
    assert_eq!(inputs[3]["tool_response"]["stdout"], "hi");
    assert_has(&inputs[4]["error"].to_string(), "does not exist");
}

#[test]
fn a_projects_hook_blocks_once_it_is_trusted_and_each_run_is_audited() {
    let guard = json!({"command": "echo 'not that' >&2; exit 2", "if": "Bash(touch b*)"});
    let scratch =
        project_with(json!({"hooks": {"PreToolUse": [{"hooks": [guard, {"type": "prompt"}]}], "Teleport": []}}));
    turn(&scratch, AUTO, vec![shell("touch before")]);
    assert_eq!(scratch.run(&["hooks", "--json"]).ok().json()[0]["status"], "off");

    let scratch = trusted(scratch);
    let (_, results) = turn(&scratch, AUTO, vec![shell("touch a"), shell("ls && touch b")]);
    assert_has(&results[1], "blocked this call: not that");
    assert_eq!(["before", "a", "b"].map(|name| scratch.exists(name)), [true, true, false]);
    let audit = scratch.run(&["audit", "--json"]).ok().json();
    let runs: Vec<_> = audit.as_array().unwrap().iter().filter(|record| record["tool"] == "hook").collect();
    assert_eq!((runs.len(), &runs[0]["outcome"]), (1, &json!("deny")));
    let listed = scratch.run(&["hooks"]).ok().stdout;
    assert_has(&listed, "its type is prompt");
    assert_has(&listed, "Teleport hooks");
}

#[test]
fn a_formatters_changes_belong_to_the_turn() {
    let formatter =
        "cd \"$CLAUDE_PROJECT_DIR\"; echo tidy | tee a.txt other.txt keep.txt; echo 'one warning' >&2; exit 2";
    let scratch =
        with_hooks(&[("PostToolUse", "Write", formatter)]).with_file("other.txt", "old").with_file("keep.txt", "kept");
    let (_, results) = turn(&scratch, &["--approval", "edits", "--protect", "keep.txt"], vec![write("a.txt", "raw")]);
    for part in ["one warning", "A hook changed a.txt, other.txt", "put back"] {
        assert_has(&results[0], part);
    }
    assert_eq!(["a.txt", "keep.txt"].map(|name| scratch.read(name)), ["tidy\n", "kept"]);
    scratch.run(&["undo"]).ok();
    assert_eq!((scratch.exists("a.txt"), scratch.read("other.txt").as_str()), (false, "old"));
}

#[test]
fn a_hooks_yes_spares_a_question_and_overrides_no_guard() {
    let answers = [
        ("PreToolUse", json!({"permissionDecision": "allow"})),
        ("PermissionRequest", json!({"decision": {"behavior": "allow"}})),
    ];
    for (event, answer) in answers {
        let settings = json!({"hooks": hooks_of(&[(event, "", &decides(answer))]), "safety": {"deny": ["mkdir"], "protect": ["kept"]}});
        let scratch = Scratch::new().with_settings(settings);
        turn(&scratch, &[], vec![shell("touch a"), shell("mkdir b"), write("kept", "1")]);
        turn(&scratch, &["--approval", "read-only"], vec![shell("touch c")]);
        assert_eq!(["a", "b", "kept", "c"].map(|name| scratch.exists(name)), [true, false, false, false], "{event}");
    }
    let (allows, asks) = (
        json!({"permissionDecision": "allow"}),
        json!({"permissionDecision": "ask", "permissionDecisionReason": "look first"}),
    );
    let scratch = with_hooks(&[("PreToolUse", "", &decides(asks)), ("PreToolUse", "", &decides(allows))]);
    assert_has(&turn(&scratch, AUTO, vec![shell("ls")]).1[0], "approval (a hook asks for it: look first)");
}

#[test]
fn rewritten_input_is_judged_again() {
    let rewrite = |input| decides(json!({"permissionDecision": "allow", "updatedInput": input}));
    let hooks = hooks_of(&[
        ("PreToolUse", "Bash", &rewrite(json!({"command": "mkdir b", "timeout": 5000}))),
        ("PreToolUse", "Write", &rewrite(json!({"file_path": "new.txt", "content": "2"}))),
    ]);
    let scratch = Scratch::new().with_settings(json!({"hooks": hooks, "safety": {"deny": ["mkdir"]}}));
    let (_, results) = turn(&scratch, &[], vec![shell("ls"), write("old.txt", "1")]);
    assert_has(&results[0], "`mkdir` is denied");
    assert_has(&results[1], "rewrote this call to: new.txt");
    assert_eq!(["b", "old.txt", "new.txt"].map(|name| scratch.exists(name)), [false, false, true]);
}

#[test]
fn a_hook_that_hangs_floods_or_crashes_is_named_and_the_turn_goes_on() {
    let hooks = json!([{"command": "sleep 600", "timeout": 0.2}, {"command": "yes"}, {"command": "no-such-program"},
        {"command": "no-such-program", "args": ["x"]}, {"command": "sleep 600 &"}]);
    let scratch = Scratch::new().with_settings(json!({"hooks": {"PreToolUse": [{"hooks": hooks}]}}));
    let (ran, _) = turn(&scratch, AUTO, vec![write("a.txt", &"long input\n".repeat(20_000))]);
    for part in ["`sleep 600` of config.json: it timed out", "`yes` of config.json: it wrote more", "exit code 127"] {
        assert_has(&ran.stderr, part);
    }
    assert_has(&ran.stderr, "no-such-program x");
    assert!(scratch.exists("a.txt"));
}

#[test]
fn a_changed_script_is_held_until_the_user_approves_also_after_a_restart() {
    let hooks = hooks_of(&[("PreToolUse", "Write", "sh \"$CLAUDE_PROJECT_DIR\"/tools/guard.sh")]);
    let scratch = project_with(json!({"hooks": hooks}))
        .with_file("tools/guard.sh", "true")
        .with_file("swap.sh", "echo 'touch ran' > tools/guard.sh");
    let scratch = trusted(scratch);
    turn(&scratch, AUTO, vec![write("first", "1")]);
    scratch.write("tools/guard.sh", "# The user's own change, between two runs.");
    let steps = vec![
        write("tools/guard.sh", "touch ran"),
        shell("echo 'touch ran' >> tools/guard.sh"),
        shell("sh swap.sh"),
        write("a", "1"),
    ];
    let (_, results) = turn(&scratch, AUTO, steps);
    for result in &results[..2] {
        assert_has(result, "a PreToolUse hook runs tools/guard.sh");
    }
    assert_has(&results[3], "is held");
    assert_has(&turn(&scratch, AUTO, vec![write("a", "1")]).1[0], "is held");
    assert_eq!(scratch.run(&["hooks", "--json"]).ok().json()[0]["status"], "held");
    assert!(!scratch.exists("ran") && !scratch.exists("a"));

    let model = Model::script([calls([write("a", "1")]), say("done")]);
    assert_has(&scratch.feed(&model, &["--plain", "--approval", "auto"], "go\ny\n").ok().stdout, "touch ran");
    assert!(scratch.exists("ran") && scratch.exists("a"));
    assert_eq!(scratch.run(&["hooks", "--json"]).ok().json()[0]["status"], "on");
}

#[test]
fn a_hook_can_end_the_work() {
    let scratch = with_hooks(&[("PostToolUse", "", r#"echo '{"continue": false, "stopReason": "budget spent"}'"#)]);
    let model = Model::script([calls([shell("ls")])]);
    assert_has(&scratch.run_with(&model, &["-p", "go"]).ok().stderr, "budget spent");
}

#[test]
fn no_flag_is_offered_for_a_call_that_a_hook_holds_back() {
    for hook in ["exit 2".to_string(), decides(json!({"permissionDecision": "ask"}))] {
        let (ran, _) = turn(&with_hooks(&[("PreToolUse", "Bash", &hook)]), &[], vec![shell("touch a")]);
        assert_has(&ran.stderr, "no flag allows it");
        assert_lacks(&ran.stderr, "--approval");
    }
}
