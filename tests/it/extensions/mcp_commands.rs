//! `mcp` and `/mcp`.

use super::mock::*;
use crate::support::*;

#[test]
fn add_and_remove_keep_the_rest_of_the_file() {
    let scratch = Scratch::new();
    let file = scratch.data.join("mcp.json");
    scratch.write(
        &file,
        "\u{feff}{\r\n\"note\": \"备注\", \"mcpServers\": {\"old\": {\"command\": \"x\", \"extra\": 1}}}",
    );
    scratch.run(&["mcp", "add", "py", "-e", "A=b=c", "--", "python", "-m", "shop"]).ok();
    scratch.run(&["mcp", "add", "web", "https://example.com/mcp", "-H", "X-Key: ${KEY}"]).ok();
    let py = json!({"command": "python", "args": ["-m", "shop"], "env": {"A": "b=c"}});
    let web = json!({"url": "https://example.com/mcp", "headers": {"X-Key": "${KEY}"}});
    assert_eq!(user_servers(&scratch), json!({"old": {"command": "x", "extra": 1}, "py": py, "web": web}));

    assert_has(&scratch.run(&["mcp", "add", "py", "other"]).exits(1).stderr, "already has");
    scratch.run(&["mcp", "add", "a b", "x"]).exits(2);
    scratch.run(&["mcp", "add", "c", "--url", "ftp://x"]).exits(2);
    scratch.run(&["mcp", "remove", "old"]).ok();
    assert_has(&scratch.run(&["mcp", "remove", "old"]).exits(1).stderr, "There are: py, web");
    assert_has(&scratch.read(&file), "备注");
}

#[test]
fn a_projects_server_goes_into_the_projects_file() {
    let scratch = Scratch::new();
    assert_has(&scratch.run(&["mcp", "add", "--project", "s", "prog"]).ok().stdout, "paicli trust");
    assert_has(&scratch.read(".paicli/mcp.json"), "prog");
    scratch.run(&["mcp", "remove", "s"]).ok();
    assert_eq!(scratch.run(&["mcp", "list", "--json"]).ok().json(), json!([]));
}

#[test]
fn a_broken_file_is_named_and_left_alone() {
    let scratch = Scratch::new();
    let (file, text) = (scratch.data.join("mcp.json"), "{\n\"mcpServers\": {\"a\": \n");
    scratch.write(&file, text);
    assert_has(&scratch.run(&["mcp", "add", "s", "prog"]).exits(2).stderr, "line 3");
    assert_has(&scratch.run(&["mcp", "list"]).exits(1).stderr, "mcp.json");
    assert_has(&scratch.run_with(&Model::script([say("ok")]), &AUTO).ok().stderr, "mcp.json");
    assert_eq!(scratch.read(&file), text);
}

#[test]
fn list_connects_and_leaves_nothing_running() {
    let scratch = Scratch::new();
    let mock = Mock::new(&scratch, "shop");
    add_server(&scratch, "off", json!({"command": "x", "disabled": true}));
    let rows = scratch.run(&["mcp", "list", "--json"]).ok().json();
    assert_eq!((&rows[0]["state"], &rows[1]["state"]), (&json!("disabled"), &json!("ready")));
    assert_eq!(rows[1]["tools"], json!(["mcp__shop__echo"]));
    assert!(!mock.is_running());
}

#[test]
fn a_conversation_shows_restarts_disables_and_enables_a_server() {
    let scratch = Scratch::new();
    let mock = Mock::new(&scratch, "shop").on("start", "printf 'warming \\033[2Jup\\n' >&2");
    let model = Model::answering(|_| say("ok"));
    let input = "/mcp show shop\n/mcp\n/mcp restart shop\none\n/mcp disable shop\ntwo\n/mcp enable shop\nthree\n";
    let ran = scratch.feed(&model, &["--plain"], input).ok();
    for part in ["shop is ready, with 1 tool", "mcp__shop__echo", "warming ␛[2Jup"] {
        assert_has(&ran.stdout, part);
    }
    let offered: Vec<_> = model.requests().iter().map(|chat| mcp_names(chat).len()).collect();
    assert_eq!((offered, mock.starts()), (vec![1, 0, 1], 3));
    assert!(!mock.is_running());
}
