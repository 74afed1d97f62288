//! Undo in folders beyond the start folder.

use nix::sys::signal::Signal;

use super::folders::{IN_WEB, in_web, monorepo};
use crate::support::*;

const ELSEWHERE: &str = "../../../elsewhere";

fn undo_in_web(scratch: &Scratch, more: &[&str]) -> Ran {
    scratch.run(&[&["--cwd", "packages/web", "undo"], more].concat())
}

fn wait_for_proceed(scratch: &Scratch) -> String {
    format!("for i in $(seq 3000); do [ -e {}/proceed ] && break; sleep 0.02; done", scratch.home.display())
}

/// A monorepo, after a turn that ran `command` in an added folder outside it.
fn after_command_elsewhere(scratch: Scratch, command: &str) -> Scratch {
    let model = Model::script([calls([shell(&format!("cd {ELSEWHERE} && {command}"))]), say("Done.")]);
    in_web(&scratch, &model, &["--add-dir", ELSEWHERE, "-p", "go"]);
    scratch
}

#[test]
fn a_command_is_not_taken_for_the_author_of_what_a_paicli_in_another_folder_does() {
    for start in [&["--cwd", "packages/web", "--add-dir", "../.."][..], &["--cwd", "."]] {
        let scratch = monorepo().with_file("packages/send/shared", "1\n2\n3\n4\n5\n");
        let wait = wait_for_proceed(&scratch);
        let send = scratch.work.join("packages/send");
        let slow = format!("cd {}; sed -i s/1/A/ shared; touch mine; {wait}; sed -i s/5/A/ shared", send.display());
        let first_model = Model::script([calls([shell(&slow)]), say("Done.")]);
        let first = scratch.start(&first_model, &[start, &["--approval", "auto", "-p", "slow"]].concat());
        wait_until("the command", || send.join("mine").exists());

        let work = [edit("src/a.js", "needle", "pin"), edit("shared", "3", "B"), shell("touch by-command")];
        let model = Model::script([calls(work), say("Done.")]);
        scratch.run_with(&model, &["--cwd", "packages/send", "--approval", "auto", "-p", "go"]).ok();
        scratch.write(scratch.home.join("proceed"), "");
        first.wait().ok();

        assert_has(&scratch.run(&[start, &["undo"]].concat()).ok().stdout, "by-command: it changed while a command");
        assert_eq!(scratch.read(send.join("src/a.js")), "pin\n");
        assert_eq!(scratch.read(send.join("shared")), "1\n2\nB\n4\n5\n");
        assert_eq!(["mine", "by-command"].map(|name| send.join(name).exists()), [false, true]);
    }
}

#[test]
fn a_command_outside_the_sandbox_is_offered_the_folder_so_that_undo_covers_it() {
    let scratch = monorepo();
    let append = call("execute_command", json!({"command": "echo z >> ../send/src/a.js", "unsandboxed": true}));
    let model = Model::script([append, say("Done.")]);
    scratch.feed(&model, &[&IN_WEB[..], &["--plain"]].concat(), "go\ny\ny\n").ok();
    assert_eq!(scratch.read("packages/send/src/a.js"), "needle\nz\n");
    undo_in_web(&scratch, &["--files-only"]).ok();
    assert_eq!(scratch.read("packages/send/src/a.js"), "needle\n");
}

#[test]
fn an_added_folder_that_is_away_is_a_conflict_and_keeps_the_turn() {
    let scratch = after_command_elsewhere(monorepo().with_file("../elsewhere/old", ""), "mkdir new && touch new/file");
    let [there, away] = ["../elsewhere", "../away"].map(|name| scratch.work.join(name));
    std::fs::rename(&there, &away).unwrap();
    assert_has(&undo_in_web(&scratch, &[]).exits(1).stdout, "elsewhere: the folder is gone");
    std::fs::rename(&away, &there).unwrap();
    undo_in_web(&scratch, &[]).ok();
    assert!(!there.join("new").exists());
}

#[test]
fn a_path_in_a_folder_that_the_turn_had_added_can_be_undone_alone() {
    let scratch = after_command_elsewhere(monorepo().with_file("../elsewhere/old", ""), "touch a b");
    undo_in_web(&scratch, &["--path", &format!("{ELSEWHERE}/a")]).ok();
    assert_eq!(["../elsewhere/a", "../elsewhere/b"].map(|path| scratch.exists(path)), [false, true]);
}

#[test]
fn undo_says_that_it_leaves_the_repository_of_an_added_folder() {
    let scratch = monorepo();
    git2::Repository::init(scratch.work.join("../elsewhere")).unwrap();
    let scratch = after_command_elsewhere(scratch, "echo 'ref: refs/heads/other' > .git/HEAD");
    assert_has(&undo_in_web(&scratch, &["--git"]).ok().stdout, "elsewhere/.git: git's own data is never touched");
}

#[test]
fn the_work_of_a_paicli_that_was_killed_is_not_taken_for_that_of_a_command_beside_it() {
    for folder in [".", "packages/web"] {
        let scratch = monorepo();
        let start = |folder: &str, file: &str| {
            let command = format!("touch {file}; {}", wait_for_proceed(&scratch));
            let model = Model::script([calls([shell(&command)]), say("Done.")]);
            let running = scratch.start(&model, &["--cwd", folder, "--approval", "auto", "-p", "go"]);
            wait_until("the command", || scratch.exists(format!("{folder}/{file}")));
            running
        };
        let first = start(".", "first");
        let killed = start(folder, "second");
        killed.signal(Signal::SIGKILL);
        killed.wait();
        scratch.write(scratch.home.join("proceed"), "");
        first.wait().ok();
        let turns = if folder == "." { "2" } else { "1" };
        let refused = scratch.run(&["undo", "--only", turns]).exits(1);
        assert_has(&refused.stdout, "second: it changed while a command of another");
    }
}
