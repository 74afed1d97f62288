//! Opening, listing and closing sessions, and what a client can get wrong.

use nix::sys::signal::kill;
use nix::unistd::Pid;

use super::*;

#[test]
fn sessions_are_apart_and_are_listed_and_loaded_by_a_later_process() {
    let scratch = Scratch::new().with_file("a", "1");
    let model = Model::script([calls([read("a")]), say("first answer"), say("second answer"), say("more")]);
    let mut editor = Editor::start(&scratch, &model, &[]);
    let [first, second] = [editor.new_session(), editor.new_session()];
    editor.prompt(&first, "first task");
    let switched =
        editor.ask("session/set_config_option", json!({"sessionId": second, "configId": "model", "value": "other"}));
    assert_has(switched["result"]["configOptions"][1]["currentValue"].as_str().unwrap(), "/other");
    editor.prompt(&second, "second task");
    assert_eq!(model.last().0["model"], "other");
    assert_lacks(&model.last().text(), "first task");
    editor.ask("session/close", json!({"sessionId": second}));
    assert_has(&editor.prompt(&second, "again"), "No open session");
    editor.leave();

    let mut editor = Editor::start(&scratch, &model, &[]);
    for params in [json!({}), json!({"cwd": scratch.work})] {
        let listed = &editor.ask("session/list", params)["result"]["sessions"];
        assert_eq!((&listed[1]["sessionId"], &listed[1]["title"]), (&first, &json!("first task")));
    }
    let params = json!({"sessionId": first, "cwd": scratch.work, "mcpServers": []});
    assert!(editor.ask("session/resume", params.clone())["result"].is_object());
    assert_eq!(editor.text_of("user_message_chunk"), "");
    assert!(editor.ask("session/load", params)["result"].is_object());
    assert_eq!(
        [editor.text_of("user_message_chunk"), editor.text_of("agent_message_chunk")],
        ["first task", "first answer"]
    );
    assert_eq!(editor.updates_of("tool_call")[0]["kind"], "read");
    assert_eq!(editor.prompt(&first, "go on"), "end_turn");
    assert_has(&model.last().text(), "first answer");
}

#[test]
fn with_no_key_it_says_how_to_set_one() {
    let scratch = Scratch::new();
    let mut editor = Editor::of(&scratch, scratch.command(&["acp"]));
    let error = &editor.ask("session/new", json!({"cwd": scratch.work, "mcpServers": []}))["error"];
    assert_eq!(error["code"], -32000);
    assert_has(error["message"].as_str().unwrap(), "API_KEY");
    assert_eq!(editor.ask("authenticate", json!({"methodId": "set-up"}))["error"]["code"], -32000);
}

#[test]
fn each_malformed_message_gets_an_error_and_the_connection_goes_on() {
    let scratch = Scratch::new();
    let mut editor = Editor::start(&scratch, &Model::script([say("ok")]), &[]);
    let lines = [
        ("{not json".to_string(), -32700),
        ("[".repeat(100_000), -32700),
        ("x".repeat(33 << 20), -32600),
        ("[]".into(), -32600),
        (r#"{"jsonrpc": "2.0", "id": "a"}"#.into(), -32600),
        (r#"{"jsonrpc": "2.0", "id": {}, "method": "initialize"}"#.into(), -32600),
    ];
    for (line, code) in lines {
        editor.write(line);
        assert_eq!(editor.read()["error"]["code"], code);
    }
    let session = editor.new_session();
    let requests = [
        ("no/such", json!({}), -32601),
        ("session/new", json!(7), -32602),
        ("session/new", json!({"cwd": "relative", "mcpServers": []}), -32602),
        ("session/load", json!({"sessionId": "../gone", "cwd": scratch.work, "mcpServers": []}), -32002),
        ("session/prompt", json!({"sessionId": session, "prompt": []}), -32602),
        (
            "session/prompt",
            json!({"sessionId": session, "prompt": [{"type": "image", "mimeType": "", "data": "?"}]}),
            -32602,
        ),
        ("session/set_mode", json!({"sessionId": session, "modeId": "yolo"}), -32602),
    ];
    for (method, params, code) in requests {
        assert_eq!(editor.ask(method, params)["error"]["code"], code, "{method}");
    }
    assert_eq!(editor.prompt(&session, "go"), "end_turn");
}

#[test]
fn the_clients_servers_are_used_and_no_process_outlives_the_client() {
    let server = r#"echo $$ > "$PID_FILE"
sleep 1 # The first prompt comes while the server is still starting.
while read -r line; do
    id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
    case $line in
        *'"initialize"'*) body='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
        *tools/list*) body='"result":{"tools":[{"name":"ping","inputSchema":{"type":"object"}}]}' ;;
        *) body='"error":{"code":-32601,"message":"unknown"}' ;;
    esac
    [ -z "$id" ] || echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$body}"
done
exec sleep 600"#;
    let scratch = Scratch::new().with_file("server.sh", server);
    let model = Model::script([calls([shell("echo $$ > pid; mv pid command.pid; exec sleep 600")])]);
    let mut editor = Editor::start(&scratch, &model, &["--approval", "auto"]);
    let server = json!({"name": "mine", "command": "sh", "args": ["server.sh"], "env": [{"name": "PID_FILE", "value": "server.pid"}]});
    let opened = editor.ask("session/new", json!({"cwd": scratch.work, "mcpServers": [server]}));
    editor.send_prompt(&opened["result"]["sessionId"], "go");
    wait_until("the command", || scratch.exists("command.pid"));
    assert_has(&model.last().0.to_string(), "mcp__mine__ping");
    assert_eq!(editor.leave(), Some(0));
    for file in ["command.pid", "server.pid"] {
        let pid = Pid::from_raw(scratch.read(file).trim().parse().unwrap());
        wait_until(file, || kill(pid, None).is_err());
    }
}
