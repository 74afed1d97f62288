//! Kills and failures, in a turn and in a restore.

use std::process::Command;
use std::time::Duration;

use nix::sys::signal::Signal;

use super::project::*;
use crate::support::*;

#[test]
fn a_turn_killed_during_a_command_is_undone_and_later_work_stays() {
    on_both_paths(|project| {
        ["a", "b", "c", "mine"].into_iter().for_each(|path| project.write(path, "old\n"));
        project.turn([shell("echo earlier > a")]);
        let mut expected = project.tree();
        let hangs = project.run_script(format!("echo new > a; rm c; mkdir d; echo > d/e; {}", wait_for_go(project)));
        let model = script([edit("b", "old", "new"), hangs]);
        let running = project.start(&model, &["--approval", "auto", "-p", "go"]);
        wait_until("the command", || project.exists("d/e"));
        // A busy machine may hold up the heartbeat, so the kill waits for one.
        let modified = |path: std::path::PathBuf| path.metadata().unwrap().modified().unwrap();
        let call = project.store().join("calls").read_dir().unwrap().next().unwrap().unwrap().path();
        wait_until("a heartbeat", || modified(call.clone()) >= modified(project.work.join("d/e")));
        running.signal(Signal::SIGKILL);
        project.write(project.home.join("go"), "");
        running.wait();

        std::thread::sleep(Duration::from_millis(500));
        project.write("mine", "after the crash\n");
        expected.get_mut(std::path::Path::new("mine")).unwrap().1 = "after the crash\n".into();
        assert_has(&project.undo(), "mine: it changed after PaiCLI had stopped");
        project.assert_tree(&expected);
        project.undo();
        assert_eq!(project.read("a"), "old\n");
    });
}

#[test]
fn kills_at_any_moment_of_a_snapshot_leave_the_store_and_nested_repositories_sound() {
    on_both_paths(|project| {
        git2::Repository::init(project.work.join("lib")).unwrap();
        (0..60).for_each(|at| project.write(format!("lib/{at}"), noise(at, 3000)));
        let original = project.tree();
        for delay in [0, 5, 15, 40] {
            let model = script([shell("touch -c none")]);
            let running = project.ready().start(&model, &["--approval", "auto", "-p", "go"]);
            wait_until("the request", || !model.requests().is_empty());
            std::thread::sleep(Duration::from_millis(delay));
            running.signal(Signal::SIGKILL);
            running.wait();
        }
        project.assert_tree(&original);
        project.round_trip([shell("rm lib/1*")]);
    });
}

/// A turn that deletes a large file between changes to small ones.
fn turn_with_a_large_file(project: &Project) -> (Tree, Tree) {
    ["a", "dir/b", "z"].into_iter().for_each(|path| project.write(path, "old\n"));
    project.write("large", noise(1, 300_000));
    let before = project.tree();
    project.turn([shell("echo new | tee a z created; rm -r dir large; echo file > dir")]);
    (before, project.tree())
}

/// The system kills a process that writes past the limit, unless `trap` has it fail the write.
fn undo_with_a_size_limit(project: &Project, trap: &str) -> Ran {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("ulimit -c 0; ulimit -f 200; {trap} exec \"$0\" undo"), BINARY]);
    command.current_dir(&project.work).env_clear().envs(project.env.iter().cloned()).output().into()
}

#[test]
fn a_restore_killed_halfway_is_rolled_back_at_the_next_start() {
    on_both_paths(|project| {
        let (before, after) = turn_with_a_large_file(project);
        assert_eq!(undo_with_a_size_limit(project, "").code, None);
        assert_eq!(["a", "z"].map(|path| project.read(path)), ["old\n", "new\n"]);

        let start = project.run_with(&script([]), &["-c", "-p", "/help"]).ok();
        assert_has(&start.stderr, "cut short, so it was rolled back");
        project.assert_tree(&after);
        project.undo();
        project.assert_tree(&before);
    });
}

#[test]
fn rolling_back_leaves_what_the_user_has_edited_since_the_kill() {
    let project = Project::new(false);
    turn_with_a_large_file(&project);
    undo_with_a_size_limit(&project, "");
    project.write("a", "mine\n");
    assert_has(&project.run(&["snapshots"]).ok().stderr, "a is left");
    assert_eq!(["a", "dir"].map(|path| project.read(path)), ["mine\n", "file\n"]);
}

#[test]
fn a_restore_that_fails_halfway_changes_nothing() {
    let project = Project::new(false);
    let (_, after) = turn_with_a_large_file(&project);
    assert_has(&undo_with_a_size_limit(&project, "trap '' XFSZ;").exits(1).stderr, "nothing has changed");
    project.assert_tree(&after);
}
