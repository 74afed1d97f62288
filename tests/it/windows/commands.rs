//! Commands, hooks and MCP servers.

use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use super::*;

/// Sees a command's grandchild start and end, by a connection that it holds.
pub struct Grandchild(TcpListener);

impl Grandchild {
    pub fn expected() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port");
        listener.set_nonblocking(true).expect("a listener that does not block");
        Self(listener)
    }

    /// The call that starts it, with a timeout in seconds.
    pub fn call(&self, timeout: u32) -> (&'static str, Value) {
        let command = format!("start-child {}", self.0.local_addr().expect("an address"));
        ("execute_command", json!({"command": command, "timeout": timeout}))
    }

    pub fn wait_for_start(&self) -> TcpStream {
        let mut accepted = None;
        wait_until("the grandchild", || {
            accepted = self.0.accept().ok();
            accepted.is_some()
        });
        accepted.expect("a connection").0
    }
}

#[track_caller]
pub fn wait_for_end(mut connection: TcpStream) {
    connection.set_read_timeout(Some(Duration::from_secs(60))).expect("a deadline");
    let read = connection.read(&mut [0]).map_err(|error| error.kind());
    assert!(matches!(read, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)), "it still runs: {read:?}");
}

#[test]
#[ignore = "needs Wine: .ci/windows"]
fn without_git_bash_a_command_says_how_to_install_it() {
    let scratch = machine();
    assert_has(&scratch.result(shell("echo hi")), "winget install Git.Git");
    assert_has(&scratch.run(&["doctor"]).stdout, "winget install Git.Git");
}

#[test]
#[ignore = "needs Wine: .ci/windows"]
fn a_script_arrives_unchanged_and_output_in_code_page_936_is_decoded() {
    let text = r#"你好 "a\\b" 'c' %PATH% ^&"#;
    let model = Model::script([calls([shell(&format!("echo {text}")), shell("fail-in-gbk")]), say("done")]);
    let ran = machine_with_bash().run_with(&model, &["--approval", "auto", "-p", "go"]).ok();
    let results = model.last().results();
    assert_eq!(results, [format!("Exit code 0\n{text}"), "Exit code 3\n错误: 1".into()]);
    assert_eq!(ran.stderr.matches("no sandbox on Windows").count(), 1, "{}", ran.stderr);
}

#[test]
#[ignore = "needs Wine: .ci/windows"]
fn a_timeout_ends_a_grandchild() {
    let grandchild = Grandchild::expected();
    let model = Model::script([calls([grandchild.call(10)]), say("done")]);
    let scratch = machine_with_bash();
    let mut running = scratch.start(&model, &["--approval", "auto", "--plain"]);
    running.type_line("go");
    wait_for_end(grandchild.wait_for_start());
    running.read_until("done");
    running.wait().ok();
}

#[test]
#[ignore = "needs Wine: .ci/windows"]
fn a_grandchild_ends_when_paicli_is_killed() {
    let grandchild = Grandchild::expected();
    let model = Model::script([calls([grandchild.call(3600)])]);
    let scratch = machine_with_bash();
    let running = scratch.start(&model, &["--approval", "auto", "-p", "go"]);
    let connection = grandchild.wait_for_start();
    running.signal(nix::sys::signal::Signal::SIGKILL);
    wait_for_end(connection);
}

/// Only reading is allowed and there is no bash, so nothing can run whatever the verdict.
#[test]
#[ignore = "needs Wine: .ci/windows"]
fn commands_are_judged_by_windows_rules() {
    let scratch = machine().with_file(".env", "").with_file("a.txt", "");
    let folder = scratch.work.display();
    let (runs, asks, never) = ("Git Bash", "only reading is allowed", "refused in every mode");
    let cases = [
        (format!("cat '/z{folder}/a.txt' 'Z:{folder}/A.TXT' 2>/dev/null"), runs),
        (format!("cat 'Z:{folder}/'*.txt"), runs),
        (format!("cat 'Z:{folder}/'.e*"), asks),
        ("cat '.env::$DATA'".into(), asks),
        (r"cat '..\x'".into(), asks),
        ("cat /c/Windows/win.ini".into(), asks),
        ("cat.bat a.txt".into(), asks),
        ("cmd /c dir".into(), asks),
        ("powershell.exe -Command Get-ChildItem".into(), asks),
        ("rm -rf /c/*".into(), never),
        ("rm -rf /".into(), never),
        ("rm -rf ~".into(), never),
        ("RM.EXE -rf 'C:/Program Files'".into(), never),
        (r"cmd //c 'rd /s /q C:\'".into(), never),
    ];
    let results = results_in("read-only", &scratch, cases.iter().map(|(command, _)| shell(command)));
    assert_eq!(results.len(), cases.len());
    for ((command, expected), result) in cases.iter().zip(results) {
        assert!(result.contains(expected), "{command}: {result}");
    }
}

#[test]
#[ignore = "needs Wine: .ci/windows"]
fn a_hooks_output_reaches_the_model() {
    let hook = json!([{"hooks": [{"type": "command", "command": "echo 来自钩子"}]}]);
    let scratch = machine_with_bash().with_settings(json!({"hooks": {"UserPromptSubmit": hook}}));
    let model = Model::script([say("done")]);
    scratch.run_with(&model, &["-p", "go"]).ok();
    assert_has(&model.last().text(), "来自钩子");
}

#[test]
#[ignore = "needs Wine: .ci/windows"]
fn a_server_starts_through_npx_cmd() {
    let scratch = machine();
    let node = scratch.home.join("node js");
    // Node.js installs both, and Windows can't run the first.
    scratch.write(node.join("npx"), "#!/bin/sh\n");
    scratch
        .write(node.join("npx.cmd"), format!("@\"{}\" serve %*\r\n", windows_path(&programs().join("stand_in.exe"))));
    let servers = json!({"mcpServers": {"shop": {"command": "npx", "args": ["-y", "@shop/server", "two words"]}}});
    scratch.write(scratch.data.join("mcp.json"), servers.to_string());
    let scratch = scratch.with_env("WINEPATH", &windows_path(&node));
    assert_has(&scratch.result(("mcp__shop__arguments", json!({}))), "-y @shop/server two words");
}
