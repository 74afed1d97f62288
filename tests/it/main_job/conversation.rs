//! The ledger, resuming, and the commands about conversations.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[test]
fn the_ledger_holds_the_whole_turn_and_is_private() {
    let scratch = Scratch::new().with_file("a", "content");
    let thinking = reply(json!({"reasoning_content": "hmm", "content": "answer"}), "stop").with_usage(9, 2, 0);
    scratch.run_with(&Model::script([calls([read("a")]), thinking]), &["-p", "问题"]).ok();
    let ledger = scratch.ledger();
    assert_eq!(ledger[0]["version"], 2);
    let last = |kind: &str| ledger.iter().rfind(|entry| entry["type"] == kind).unwrap();
    assert_eq!(last("user")["text"], "问题");
    let parts = json!([{"type": "reasoning", "text": "hmm"}, {"type": "text", "text": "answer"}]);
    assert_eq!(last("assistant")["parts"], parts);
    assert_eq!(last("assistant")["author"], json!({"provider": "custom", "model": "test-model", "api": "chat"}));
    assert_eq!(last("tool_result")["text"], "1\tcontent\n");
    assert_eq!(last("usage")["spend"]["usage"]["input_tokens"], 9);
    let file = scratch.ledgers().remove(0);
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(&file), mode(file.parent().unwrap()), mode(&scratch.data)], [0o600, 0o700, 0o700]);
}

#[test]
fn continue_takes_this_folders_latest_and_resume_a_chosen_one() {
    let scratch = Scratch::new().with_file("other/x", "");
    let model = Model::answering(|_| say("ok"));
    let first = scratch.run_with(&model, &["-p", "first", "--output-format", "json"]).ok().json();
    let id = first["session_id"].as_str().unwrap();
    scratch.run_with(&model, &["-p", "second"]).ok();
    scratch.run_with(&model, &["--cwd", "other", "-p", "elsewhere"]).ok();

    scratch.run_with(&model, &["-c", "-p", "more"]).ok();
    assert_eq!(model.last().texts("user"), ["second", "more"]);
    scratch.run_with(&model, &["--resume", id, "-p", "again"]).ok();
    assert_eq!(model.last().texts("user"), ["first", "again"]);
    let titles: Vec<_> = scratch
        .run(&["sessions", "--json"])
        .json()
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["title"].clone())
        .collect();
    assert_eq!(titles, ["first", "second"]);

    assert_has(&scratch.run_with(&model, &["--resume", "../nope", "-p", "x"]).exits(2).stderr, "paicli sessions");
    assert_has(&scratch.run_with(&model, &["--cwd", "other", "--resume", id, "-p", "x"]).exits(2).stderr, "--cwd");
}

#[test]
fn the_picker_resumes_and_replays_and_clear_starts_afresh() {
    let (scratch, model) =
        (Scratch::new(), Model::answering(|chat| say(&format!("reply {}", chat.texts("user").len()))));
    scratch.run_with(&model, &["-p", "old task"]).ok();
    let screen = scratch.feed(&model, &["--plain", "--resume"], "1\nmore\n/clear\nfresh\n").ok().stdout;
    assert_has(&screen, "> old task\nreply 1\n");
    assert_eq!(model.requests()[1].texts("user"), ["old task", "more"]);
    assert_eq!(model.last().texts("user"), ["fresh"]);
    assert_has(&screen, "paicli --resume ");
}

#[test]
fn picking_the_open_conversation_stays_in_it() {
    let (scratch, model) = (Scratch::new(), Model::answering(|_| say("ok")));
    let screen = scratch.feed(&model, &["--plain"], "first\n/resume\n1\nmore\n").ok().stdout;
    assert_has(&screen, "in that conversation already");
    assert_eq!(model.last().texts("user"), ["first", "more"]);
}

#[test]
fn export_writes_markdown_that_output_cannot_break() {
    let scratch = Scratch::new().with_file("a.md", "```\ncode\n```\n");
    let model = Model::script([calls([read("a.md")]), say("答案")]);
    let screen = scratch.feed(&model, &["--plain"], "问题\n/export out.md\n/export out.md\n").ok().stdout;
    assert_has(&screen, "exists already");
    let id = scratch.run(&["sessions", "--json"]).json()[0]["id"].clone();
    let printed = scratch.run(&["sessions", "export", id.as_str().unwrap()]).ok().stdout;
    assert_eq!(printed.trim_end(), scratch.read("out.md").trim_end());
    ["# 问题", "````\n1\t```", "答案"].iter().for_each(|part| assert_has(&printed, part));
}

#[test]
fn an_unknown_slash_command_gets_a_suggestion_and_never_reaches_the_model() {
    let (scratch, model) = (Scratch::new(), Model::answering(|_| say("ok")));
    assert_has(&scratch.feed(&model, &["--plain"], "/hlep\n").ok().stdout, "Did you mean /help?");
    assert_has(&scratch.run_with(&model, &["-p", "/hlep"]).exits(1).stderr, "/help");
    assert!(model.requests().is_empty());
    scratch.feed(&model, &["--plain"], "/etc/hosts is odd\n/quit\nnever sent\n").ok();
    assert_eq!(model.last().texts("user"), ["/etc/hosts is odd"]);
}

#[test]
fn the_line_interface_shows_all_the_output_of_a_users_command_that_fails() {
    let ran = Scratch::new().feed(&Model::script([]), &["--plain"], "!seq 1 300; exit 1\n").ok();
    assert_has(&ran.stdout, "\n299\n300\n");
}

#[test]
fn a_last_line_that_ends_in_a_backslash_is_still_sent() {
    let model = Model::script([say("ok")]);
    Scratch::new().feed(&model, &["--plain"], "one\\\ntwo\\\n").ok();
    assert_has(&model.last().text(), "one\ntwo");
}

#[test]
fn a_line_over_the_limit_is_refused_and_not_sent_in_pieces() {
    let model = Model::script([say("ok")]);
    let ran = Scratch::new().feed(&model, &["--plain"], format!("one\n{}\ntwo\n", "x".repeat((10 << 20) + 1)));
    assert_has(&ran.stderr, "over the limit of 10 MiB");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn the_model_sees_the_users_own_command() {
    let model = Model::script([say("ok")]);
    let screen = Scratch::new().feed(&model, &["--plain"], "!echo $((6 * 7))\nwhy?\n").ok().stdout;
    assert_has(&screen, "42");
    assert_has(&model.last().texts("user")[0], "42");
}

#[test]
fn show_joins_each_call_with_its_audit_record() {
    let scratch = Scratch::new();
    let model = Model::script([calls([write("a", "x"), shell("touch b")]), say("done")]);
    scratch.feed(&model, &["--plain"], "go\ny\nn\n").ok();
    let id = scratch.run(&["sessions", "--json"]).json()[0]["id"].clone();
    let shown = scratch.run(&["sessions", "show", id.as_str().unwrap()]).ok().stdout;
    ["audit: allow, approver hitl", "audit: deny, approver hitl"].iter().for_each(|part| assert_has(&shown, part));
    let entries = scratch.run(&["sessions", "show", id.as_str().unwrap(), "--json"]).ok().json();
    let audited = entries.as_array().unwrap().iter().filter(|entry| entry["audit"].is_object());
    assert_eq!(audited.map(|entry| entry["name"].clone()).collect::<Vec<_>>(), ["write_file", "execute_command"]);
}
