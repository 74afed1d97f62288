//! What an editor sees of a turn.

use base64::Engine;

use super::*;

#[test]
fn a_turn_streams_asks_shows_its_diff_and_can_be_undone() {
    let scratch = Scratch::new().with_file("app.conf", "port 80\n");
    let todo = ("todo", json!({"items": [{"text": "Change the port", "status": "doing"}]}));
    let model = Model::script([
        calls([todo, edit("app.conf", "80", "8080"), write("new.txt", "hi\n"), shell("cat app.conf")]),
        reply(json!({"reasoning_content": "hm", "content": "改好了"}), "stop").with_usage(100, 5, 0),
    ]);
    let mut editor = Editor::start(&scratch, &model, &[]);
    let session = editor.new_session();
    assert!(editor.updates.is_empty(), "no update comes before the session's id");
    assert_eq!(editor.prompt(&session, "use 8080"), "end_turn");
    assert_eq!(scratch.read("app.conf"), "port 8080\n");
    assert_eq!([editor.text_of("agent_thought_chunk"), editor.text_of("agent_message_chunk")], ["hm", "改好了"]);
    let kinds: Vec<_> = editor.updates_of("tool_call").iter().map(|call| call["kind"].clone()).collect();
    assert_eq!(kinds, ["think", "edit", "edit", "execute"]);
    let path = scratch.work.join("app.conf");
    let diff = json!({"type": "diff", "path": path, "oldText": "port 80\n", "newText": "port 8080\n"});
    assert_eq!((editor.questions.len(), &editor.questions[0]["toolCall"]["content"][0]), (2, &diff));
    let done = editor.updates.iter().find(|update| update["status"] == "completed" && update["content"][0] == diff);
    assert_eq!(done.unwrap()["locations"], json!([{"path": path, "line": 1}]));
    assert_eq!(editor.updates_of("plan")[0]["entries"][0]["status"], "in_progress");
    assert_has(&editor.updates_of("available_commands_update")[0].to_string(), "\"undo\"");
    assert!(editor.updates_of("usage_update").last().unwrap()["used"].as_u64() > Some(0));

    assert_eq!(editor.prompt(&session, "/undo"), "end_turn");
    assert_eq!(scratch.read("app.conf"), "port 80\n");
    assert_has(&editor.text_of("agent_message_chunk"), "Undid");
    assert_has(&editor.prompt(&session, "/clear"), "editor's own");
    assert_eq!(editor.leave(), Some(0));
}

#[test]
fn a_rejected_call_does_not_run_and_always_changes_the_mode() {
    let scratch = Scratch::new();
    let model = Model::script([calls([shell("touch a")]), say("no"), calls([write("b", "1")]), say("yes")]);
    let mut editor = Editor::start(&scratch, &model, &[]);
    let session = editor.new_session();
    editor.picks = "reject_once";
    editor.prompt(&session, "go");
    assert!(!scratch.exists("a"));
    assert_eq!(editor.updates_of("tool_call_update")[0]["status"], "failed");
    editor.picks = "allow_always";
    editor.prompt(&session, "go");
    assert_eq!(editor.updates_of("current_mode_update")[0]["currentModeId"], "edits");
}

#[test]
fn a_cancel_ends_a_question_or_a_command_and_the_session_goes_on() {
    let scratch = Scratch::new();
    let model = Model::script([calls([write("a", "1")]), calls([shell("touch started; sleep 600")]), say("back")]);
    let mut editor = Editor::start(&scratch, &model, &[]);
    let session = editor.new_session();
    let id = editor.send_prompt(&session, "one");
    editor.read_until(|message| message["method"] == "session/request_permission");
    editor.cancel(&session);
    assert_eq!(editor.answer_to(id)["result"]["stopReason"], "cancelled");

    editor.ask("session/set_mode", json!({"sessionId": session, "modeId": "auto"}));
    let id = editor.send_prompt(&session, "two");
    wait_until("the command", || scratch.exists("started"));
    editor.cancel(&session);
    assert_eq!(editor.answer_to(id)["result"]["stopReason"], "cancelled");
    assert_eq!(editor.prompt(&session, "three"), "end_turn");
    assert!(!scratch.exists("a"));
}

#[test]
fn a_limit_is_a_stop_reason_and_a_failure_is_an_error() {
    let scratch = Scratch::new().with_file("a", "1");
    let model = Model::script([calls([read("a")]), error(400, "no such model")]);
    let mut editor = Editor::start(&scratch, &model, &["--max-steps", "1"]);
    let session = editor.new_session();
    assert_eq!(editor.prompt(&session, "go"), "max_turn_requests");
    assert_has(&editor.prompt(&session, "go"), "no such model");
}

#[test]
fn a_plan_is_put_to_the_user_and_its_progress_is_shown() {
    let scratch = Scratch::new();
    let plan = json!({"summary": "One step", "tasks": [{"id": "t1", "description": "Look around"}]});
    let model = Model::answering(move |chat| {
        if chat.tool_names().contains(&"submit_plan") {
            call("submit_plan", plan.clone())
        } else {
            say("Nothing here.")
        }
    });
    let mut editor = Editor::start(&scratch, &model, &[]);
    let session = editor.new_session();
    editor.ask("session/set_config_option", json!({"sessionId": session, "configId": "mode", "value": "plan"}));
    assert_eq!(editor.prompt(&session, "go"), "end_turn");
    assert_has(&editor.questions[0].to_string(), "t1: Look around");
    assert_eq!(editor.updates_of("plan").last().unwrap()["entries"][0]["status"], "completed");
}

#[test]
fn images_resources_and_links_reach_the_model() {
    let model = Model::script([say("ok")]);
    let provider = json!({"baseUrl": model.url, "model": "eyes", "images": true});
    let scratch = Scratch::new()
        .with_file("a b.txt", "from the disk")
        .with_file(".env", "SECRET=hunter2")
        .with_settings(json!({"provider": "local", "providers": {"local": provider}}));
    let mut png = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(2, 2).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let png = base64::engine::general_purpose::STANDARD.encode(png.into_inner());
    let link = |name: &str| {
        let uri = url::Url::from_file_path(scratch.work.join(name)).unwrap().to_string();
        json!({"type": "resource_link", "name": name, "uri": uri})
    };
    let prompt = json!([
        {"type": "text", "text": "compare"},
        link("a b.txt"),
        link(".env"),
        {"type": "resource", "resource": {"uri": "untitled:1", "text": "not saved yet"}},
        {"type": "image", "mimeType": "image/png", "data": png},
    ]);
    let mut editor = Editor::of(&scratch, scratch.command(&["acp"]));
    let session = editor.new_session();
    editor.ask("session/prompt", json!({"sessionId": session, "prompt": prompt}));
    let sent = model.last().0.to_string();
    for part in ["from the disk", "not saved yet", &png] {
        assert_has(&sent, part);
    }
    assert_lacks(&sent, "hunter2");
}
