//! No server spoils a run.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::mock::*;
use crate::support::*;

/// Never answers, ignores the end of its input and SIGTERM, and has a child that does the same.
const STUBBORN: &str = "trap '' TERM; sleep 300 & echo $! >>pids; wait";

fn stubborn(scratch: &Scratch) -> Mock {
    Mock::new(scratch, "mute").on("start", STUBBORN)
}

#[test]
fn missing_broken_and_mute_servers_cost_only_a_notice() {
    let scratch = Scratch::new();
    let mute = stubborn(&scratch);
    let crashing = Mock::new(&scratch, "crashing").on("start", "echo 'no database' >&2; exit 3");
    Mock::new(&scratch, "good").on("start", "echo 'Listening...'; head -c 200000 /dev/zero | tr '\\0' x >&2");
    add_server(&scratch, "missing", json!({"command": "no-such-program"}));
    add_server(&scratch, "unset", json!({"command": "sh", "env": {"TOKEN": "${NOT_SET}"}}));
    add_server(&scratch, "mistyped", json!({"command": "sh", "args": "-c"}));
    let model = Model::script([call("mcp__good__echo", json!({})), say("done")]);
    let ran = scratch.run_with(&model, &AUTO).ok();
    assert_has(&model.last().results()[0], "echoed");
    for notice in ["no-such-program was not found", "NOT_SET", "args: invalid type", "mute is still connecting"] {
        assert_has(&ran.stderr, notice);
    }
    assert_eq!(ran.stderr.matches("exit status: 3: no database").count(), 1, "{}", ran.stderr);
    assert!((3..=14).contains(&crashing.starts()), "{} starts", crashing.starts());
    wait_until("the mute server to end", || !mute.is_running());
}

#[test]
fn an_interactive_turn_does_not_wait_but_the_model_can() {
    let scratch = Scratch::new();
    Mock::new(&scratch, "slow").on("start", "until [ -f go ]; do sleep 0.05; done");
    let gate = scratch.home.join("slow/go");
    let model = Model::answering(move |chat| match chat.results().len() {
        0 => {
            std::fs::write(&gate, "").expect("the gate opens");
            call("search_tools", json!({"query": "slow"}))
        }
        _ => say("done"),
    });
    scratch.feed(&model, &["--plain"], "hello\n").ok();
    assert!(mcp_names(&model.requests()[0]).is_empty());
    assert_eq!(mcp_names(&model.last()), ["mcp__slow__echo"]);
}

#[test]
fn no_server_outlives_a_killed_paicli() {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let scratch = Scratch::new();
        let mute = stubborn(&scratch);
        let mut paicli = scratch.command_with(&Model::script([say("ok")]), &AUTO).spawn().expect("a start");
        wait_until("the server and its child", || mute.starts() == 2);
        kill(Pid::from_raw(paicli.id() as i32), signal).expect("a signal");
        paicli.wait().expect("an end");
        wait_until("the server to end", || !mute.is_running());
    }
}

#[test]
fn a_server_that_dies_in_a_call_gives_an_error_and_comes_back() {
    let scratch = Scratch::new();
    let mock = Mock::new(&scratch, "s")
        .tools([tool("echo", ""), tool("die", "")])
        .on("tools-call.die", "sleep 300 & echo $! >>pids; exit 1");
    let model = Model::script([call("mcp__s__die", json!({})), call("mcp__s__echo", json!({})), say("done")]);
    let ran = scratch.run_with(&model, &AUTO).ok();
    assert_has(&model.last().results()[0], "stopped during the call");
    assert_has(&model.last().results()[1], "echoed");
    assert_has(&ran.stderr, "MCP server s stopped");
    assert!(model.last().extends(&model.requests()[0]));
    wait_until("its child to end", || !mock.is_running());
}

#[test]
fn a_call_that_takes_too_long_is_cancelled_at_the_server() {
    let scratch = Scratch::new().with_settings(json!({"limits": {"batchSeconds": 1}}));
    let mock = Mock::new(&scratch, "s").on("tools-call.echo", ":");
    assert_has(&scratch.result(("mcp__s__echo", json!({}))), "Timed out");
    assert_eq!(
        mock.received("notifications/cancelled")[0]["params"]["requestId"],
        mock.received("tools/call")[0]["id"]
    );
}

#[test]
fn servers_that_ignore_or_die_of_the_probe_or_answer_it_late_still_connect() {
    let scratch = Scratch::new();
    Mock::new(&scratch, "deaf").on("server-discover", ":");
    Mock::new(&scratch, "fragile").on("server-discover", "exit 1");
    Mock::new(&scratch, "late")
        .on("start", "[ -f warm ] || { touch warm; sleep 2.5; }; rm -f initialize.json")
        .answers("server-discover", discovery(json!({"tools": {}})));
    let model = Model::script([say("ok")]);
    let ran = scratch.run_with(&model, &AUTO).ok();
    assert_eq!(
        mcp_names(&model.last()),
        ["mcp__deaf__echo", "mcp__fragile__echo", "mcp__late__echo"],
        "{}",
        ran.stderr
    );
}

#[test]
fn a_server_sees_only_the_keys_that_its_settings_name() {
    let scratch =
        Scratch::new().with_env("DEEPSEEK_API_KEY", "sk-deep-12345").with_env("TAVILY_API_KEY", "tvly-1234567");
    let mock = Mock::unlisted(&scratch, "s").on("start", "env >env");
    let mut entry = mock.entry();
    entry["env"] = json!({"SEARCH": "${TAVILY_API_KEY}", "ROOT": "${PROJECT_DIR}/a", "PORT": 80});
    add_server(&scratch, "s", entry);
    scratch.run(&["mcp", "list"]).ok();
    let seen = mock.file("env");
    for line in ["SEARCH=tvly-1234567", &format!("ROOT={}/a", scratch.work.display()), "PORT=80"] {
        assert_has(&seen, line);
    }
    assert_lacks(&seen, "API_KEY");
}

#[test]
fn a_variable_comes_from_dotenv_in_any_spelling() {
    let scratch = Scratch::new().with_file(".env", "FIRST=1\nSECOND=2\nTHIRD=3\n");
    let mock = Mock::unlisted(&scratch, "s").on("start", "env >env");
    let mut entry = mock.entry();
    entry["env"] = json!({"FILLED": "${FIRST}${env:SECOND}${THIRD:-0}"});
    add_server(&scratch, "s", entry);
    scratch.run(&["trust"]).ok();
    scratch.run(&["mcp", "list"]).ok();
    assert_has(&mock.file("env"), "FILLED=123");
}

#[test]
fn a_projects_server_starts_only_while_the_project_is_trusted() {
    let scratch = Scratch::new();
    let (own, theirs) = (Mock::new(&scratch, "shared"), Mock::unlisted(&scratch, "theirs"));
    let mut servers = json!({"mcpServers": {"shared": theirs.entry(), "extra": theirs.entry()}});
    scratch.write(".mcp.json", servers.to_string());
    let model = Model::answering(|_| say("ok"));
    assert_has(&scratch.run_with(&model, &AUTO).ok().stderr, "paicli trust");
    scratch.feed(&model, &["--plain"], "/mcp enable extra\n/mcp restart extra\n/mcp show shared\n");
    assert_eq!((own.starts(), theirs.starts()), (2, 0));

    scratch.run(&["trust"]).ok();
    scratch.run_with(&model, &AUTO).ok();
    assert_eq!((own.starts(), theirs.starts()), (2, 2));

    servers["mcpServers"]["later"] = theirs.entry();
    scratch.write("changed.json", servers.to_string());
    let ran = scratch.feed(&model, &["--plain"], "!cp changed.json .mcp.json\n/mcp restart later\n");
    assert_has(&(ran.stdout + &ran.stderr), "no MCP server \"later\"");
    assert_eq!(scratch.run(&["mcp", "list", "--json"]).json()[0]["state"], "untrusted");
}
