//! A client that others wrote.

use std::process::{Command, Stdio};

use super::*;

#[test]
#[ignore = "needs acpx"]
fn acpx_drives_an_approval_a_cancel_and_a_load() {
    let scratch = Scratch::new().with_file("app.conf", "port 80\n");
    let model = Model::script([
        calls([edit("app.conf", "80", "8080")]),
        say("first answer"),
        calls([shell("touch started; sleep 600")]),
        say("third answer"),
    ]);
    let acpx = |args: &[&str]| {
        let mut command = Command::new("acpx");
        command
            .args(["--agent", &format!("{BINARY} acp"), "--approve-all", "--format", "json", "--ttl", "1"])
            .args(args);
        command.current_dir(&scratch.work).env_clear().envs(scratch.env.iter().cloned());
        command.env("PAICLI_BASE_URL", &model.url).env("PAICLI_MODEL", "test-model");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    };
    let run = |args: &[&str]| Ran::from(acpx(args).output()).ok().stdout;
    run(&["sessions", "new"]);
    assert_has(&run(&["prompt", "use 8080"]), "session/request_permission");
    assert_eq!(scratch.read("app.conf"), "port 8080\n");

    let waiting = acpx(&["prompt", "wait"]).spawn().unwrap();
    wait_until("the command", || scratch.exists("started"));
    run(&["cancel"]);
    assert_has(&Ran::from(waiting.wait_with_output()).stdout, "\"cancelled\"");

    // Once its agent has been idle for the second of --ttl, acpx has to start another and open the session again.
    let ledger = std::fs::File::open(&scratch.ledgers()[0]).unwrap();
    wait_until("the agent's exit", || ledger.try_lock().is_ok());
    drop(ledger);
    let reopened = run(&["prompt", "go on"]);
    assert!(reopened.contains("session/load") || reopened.contains("session/resume"), "{reopened}");
    assert_has(&model.last().text(), "first answer");
    run(&["sessions", "close"]);
}
