//! The mode `sandboxed`. Which commands ask in it is tested beside the judge, where none is run.

use crate::support::*;

const SANDBOXED: [&str; 2] = ["--approval", "sandboxed"];

pub fn has_sandbox(scratch: &Scratch) -> bool {
    !scratch.run_with(&Model::script([]), &["-p", "/approval sandboxed"]).ok().stdout.contains("acts as edits")
}

fn unattended(scratch: &Scratch, model: &Model, more: &[&str]) -> Ran {
    scratch.run_with(model, &[&SANDBOXED[..], more, &["-p", "go"]].concat()).ok()
}

/// A command that connects to a server of the test's own, on the host's loopback.
fn connect_to(url: &str) -> String {
    let port = url.rsplit(':').next().expect("a port").split('/').next().expect("a port");
    format!("exec 3<>/dev/tcp/127.0.0.1/{port} && echo reached")
}

#[test]
fn edits_and_commands_run_unasked_but_do_not_reach_the_hosts_loopback() {
    let (scratch, server) = (Scratch::new(), serve(|_| Response::json(200, json!({}))));
    let with_network = ("execute_command", json!({"command": "touch c", "network": true}));
    let model = Model::script([
        calls([write("a", "a"), shell("touch b"), shell(&connect_to(&server)), with_network]),
        say("Done."),
    ]);
    unattended(&scratch, &model, &[]);
    let results = model.last().results();
    assert!(scratch.exists("a") && !scratch.exists("c"));
    assert_eq!(scratch.exists("b"), has_sandbox(&scratch));
    assert!(!results[2].lines().any(|line| line == "reached"), "{}", results[2]);
    assert_has(&results[3], "Refused");
}

#[test]
fn the_network_asks_and_can_be_saved_as_a_narrow_rule() {
    let (scratch, server) = (Scratch::new(), serve(|_| Response::json(200, json!({}))));
    if !has_sandbox(&scratch) {
        return;
    }
    scratch.write("fetch.sh", connect_to(&server));
    let with_network = |command| ("execute_command", json!({"command": command, "network": true}));
    let model = Model::script([
        calls([with_network("bash fetch.sh")]),
        say("Done."),
        calls([with_network("bash fetch.sh again"), with_network("bash other.sh"), shell("bash fetch.sh")]),
        say("Done."),
    ]);
    let ran = scratch.feed(&model, &[&SANDBOXED[..], &["--plain"]].concat(), "go\na\n").ok();
    assert_has(&ran.stdout, "bash fetch.sh … (with the network)");
    unattended(&scratch, &model, &[]);
    let results = model.last().results();
    assert_has(&results[0], "\nreached");
    assert_has(&results[1], "Refused");
    assert_has(&results[2], "network=true");
}

#[test]
fn without_a_sandbox_or_a_whole_snapshot_it_acts_as_edits_and_says_so() {
    let few_files = json!({"snapshots": {"maxFiles": 2}});
    for (more, settings) in
        [(&["--sandbox", "off"][..], json!({})), (&["--cwd", "../home"], json!({})), (&[], few_files)]
    {
        let scratch = Scratch::new().with_settings(settings).with_file("x", "").with_file("y", "").with_file("z", "");
        let model = Model::script([calls([shell("touch b")]), say("Done.")]);
        assert_has(&unattended(&scratch, &model, more).stderr, "acts as edits");
        assert!(!scratch.exists("b") && !scratch.home.join("b").exists(), "{more:?}");
    }
}

#[test]
fn a_commands_approval_offers_the_mode() {
    let scratch = Scratch::new();
    if !has_sandbox(&scratch) {
        return;
    }
    let model = Model::script([calls([shell("touch a"), shell("touch b")]), calls([write("c", "")]), say("Done.")]);
    let ran = scratch.feed(&model, &["--plain"], "go\ns\n").ok();
    assert_eq!(ran.stdout.matches("needs your approval").count(), 1);
    assert!(scratch.exists("a") && scratch.exists("b") && scratch.exists("c"));
}

#[test]
fn a_planner_runs_an_allowed_command_with_the_workspace_closed() {
    let scratch = Scratch::new().with_file("probe.sh", "echo looked; touch made");
    let scratch = scratch.with_settings(json!({"safety": {"allow": ["sh probe.sh"]}}));
    let model = Model::script([calls([shell("sh probe.sh"), shell("sh other.sh")]), say("No plan is needed.")]);
    scratch.run_with(&model, &["--mode", "plan", "-p", "go"]);
    let results = model.requests()[1].results();
    assert_eq!(results[0].contains("looked"), has_sandbox(&scratch));
    assert_has(&results[1], "Refused");
    assert!(!scratch.exists("made"));
}

#[test]
fn a_command_that_may_write_in_another_package_asks_for_its_folder_before_it_runs() {
    let scratch = Scratch::new().with_file("web/a", "").with_file("send/a", "").with_file("url/a", "");
    git2::Repository::init(&scratch.work).unwrap();
    if !has_sandbox(&scratch) {
        return;
    }
    let run = |command, cwd| ("execute_command", json!({"command": command, "cwd": cwd}));
    let batch = [run("ls", "../url"), run("touch b", "."), run("touch b", "../send")];
    let model = Model::script([calls(batch), say("Done.")]);
    let ran = scratch.feed(&model, &[&SANDBOXED[..], &["--cwd", "web", "--plain"]].concat(), "go\ny\n").ok();
    assert_eq!(ran.stdout.matches("Add its folder?").count(), 1);
    assert!(model.last().results().iter().all(|result| result.starts_with("Exit code 0")));
    assert!(scratch.exists("web/b") && scratch.exists("send/b"));
}

#[test]
fn a_command_that_goes_to_another_package_asks_for_its_folder_and_meets_no_denial() {
    let cases = [
        ("cd ../send && touch b", "../send"),
        ("cd .. && sh -c 'cd send; echo b > b'", "../send"),
        ("echo b > ../send/b", "../send"),
        ("git -C ../send init -q b", "../send"),
        ("cd ../send && sh make.sh --prefix=/usr", "../send"),
        ("cd .. && mkdir send/b", ".."),
    ];
    for (command, folder) in cases {
        let scratch = Scratch::new().with_file("web/a", "").with_file("send/a", "").with_file("url/a", "");
        scratch.write("send/make.sh", "touch b");
        git2::Repository::init(&scratch.work).unwrap();
        if !has_sandbox(&scratch) {
            return;
        }
        let only_reads_there = shell("cd ../url && cat a && cd ../web && touch b");
        let model = Model::script([calls([only_reads_there, shell(command)]), say("Done.")]);
        let ran = scratch.feed(&model, &[&SANDBOXED[..], &["--cwd", "web", "--plain"]].concat(), "go\ny\n").ok();
        assert_eq!(ran.stdout.matches("Add its folder?").count(), 1, "{command}");
        assert_has(&ran.stdout, folder);
        assert!(model.last().results().iter().all(|result| result.starts_with("Exit code 0")), "{command}");
        assert!(scratch.exists("web/b") && scratch.exists("send/b"), "{command}");
    }
}

#[test]
fn a_folder_question_with_no_answer_is_not_asked_for_each_file() {
    let scratch = Scratch::new().with_file("web/a", "").with_file("send/a", "");
    git2::Repository::init(&scratch.work).unwrap();
    if !has_sandbox(&scratch) {
        return;
    }
    let model = Model::script([calls([shell("touch ../send/b ../send/c ../send/d")]), say("Done.")]);
    let ran = scratch.feed(&model, &[&SANDBOXED[..], &["--cwd", "web", "--plain"]].concat(), "go\n\n\n\n\n").ok();
    // Once before the command, and once after the sandbox has stopped it.
    assert_eq!(ran.stdout.matches("Add its folder?").count(), 2);
    assert!(!scratch.exists("send/b"));
}
