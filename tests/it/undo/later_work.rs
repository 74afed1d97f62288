//! What the user and other conversations do stays.

use std::fs;

use super::project::*;
use crate::support::*;

#[test]
fn later_edits_to_other_files_and_other_lines_stay() {
    on_both_paths(|project| {
        project.write("a", "one\ntwo\nthree\n");
        project.write("b", "b\n");
        project.turn([edit("a", "one", "ONE"), shell("mkdir made; echo x > made/x")]);
        project.write("a", "ONE\nmine\nthree\n");
        project.chmod("a", 0o700);
        project.write("b", "mine\n");
        project.write("made/mine", "mine\n");
        let before_undo = project.tree();

        assert_has(&project.undo(), "made: the folder holds other files");
        assert_eq!(project.tree()[std::path::Path::new("a")], (0o100700, b"one\nmine\nthree\n".into()));
        assert_eq!((project.read("b"), project.read("made/mine")), ("mine\n".into(), "mine\n".into()));
        assert!(!project.exists("made/x"));
        project.run(&["redo"]).ok();
        project.assert_tree(&before_undo);
    });
}

#[test]
fn what_the_user_saves_while_the_model_thinks_stays() {
    on_both_paths(|project| {
        project.write("a", "1\n2\n3\n4\n5\n");
        let work = project.work.clone();
        let model = Model::answering(move |chat| {
            let step = chat.results().len();
            let text = fs::read_to_string(work.join("a")).unwrap();
            fs::write(work.join("a"), format!("{text}user {step}\n")).unwrap();
            fs::write(work.join(format!("note{step}")), "mine").unwrap();
            match step {
                0 => calls([shell("sed -i s/^1/one/ a")]),
                1 => calls([edit("a", "3", "three")]),
                _ => say("done"),
            }
        });
        let json = project.turn_with(&model, &["-p", "go", "--output-format", "json"]).json();
        assert_eq!(json["changed_files"], json!(["a"]));
        project.undo();
        assert_eq!(project.read("a"), "1\n2\n3\n4\n5\nuser 0\nuser 1\nuser 2\n");
        assert!((0..3).all(|step| project.exists(format!("note{step}"))));
    });
}

#[test]
fn a_conflict_changes_nothing_and_force_can_be_redone() {
    on_both_paths(|project| {
        for name in ["clash", "calm", "deleted", "was-file", "dir/f"] {
            project.write(name, "old\n");
        }
        let original = project.tree();
        project.turn([project.run_script(
            "for f in clash calm deleted created dir/f; do echo turn > $f; done; rm was-file; mkdir was-file",
        )]);
        for name in ["clash", "created", "was-file/deep/mine"] {
            project.write(name, "mine\n");
        }
        fs::remove_file(project.work.join("deleted")).unwrap();
        fs::remove_dir_all(project.work.join("dir")).unwrap();
        project.write("dir", "now a file\n");
        let edited = project.tree();

        project.run(&["undo", "--dry-run"]).exits(1);
        let refusal = project.run(&["undo"]).exits(1).stdout;
        ["clash:", "created:", "deleted:", "was-file:", "dir:", "--force"]
            .into_iter()
            .for_each(|part| assert_has(&refusal, part));
        assert_lacks(&refusal, "calm");
        project.assert_tree(&edited);

        project.run(&["undo", "--force"]).ok();
        project.chmod("dir", original[std::path::Path::new("dir")].0 & 0o777);
        project.assert_tree(&original);
        project.run(&["redo"]).ok();
        project.assert_tree(&edited);
    });
}

#[test]
fn redo_merges_with_edits_made_after_the_undo_or_stops() {
    let project = Project::new(false);
    project.write("a", "one\ntwo\n");
    project.turn([edit("a", "one", "ONE")]);
    project.undo();
    project.write("a", "uno\ntwo\n");
    assert_has(&project.run(&["redo"]).exits(1).stdout, "a: it was changed since");
    project.write("a", "one\ndos\n");
    project.run(&["redo"]).ok();
    assert_eq!(project.read("a"), "ONE\ndos\n");
}

#[test]
fn a_conversation_undoes_only_its_own_turns() {
    on_both_paths(|project| {
        let model = script([shell("echo a > a")]);
        let mut first = project.ready().start(&model, &AUTO);
        first.type_line("make a");
        first.read_until("a +1 -0");
        project.turn([shell("echo b > b")]);
        ["/undo", "y", "/undo"].into_iter().for_each(|line| first.type_line(line));
        assert_has(&first.wait().ok().stdout, "nothing to undo in this conversation");
        assert_eq!((project.exists("a"), project.exists("b")), (false, true));
    });
}

#[test]
fn changes_that_another_conversation_makes_during_a_command_are_not_taken_for_its_own() {
    on_both_paths(|project| {
        project.write("shared", "1\n2\n3\n4\n5\n");
        let slow = project
            .run_script(format!("sed -i s/1/A/ shared; echo a > a; {}; sed -i s/5/A/ shared", wait_for_go(project)));
        let model = script([slow]);
        let mut first = project.ready().start(&model, &AUTO);
        first.type_line("slow work");
        wait_until("the command", || project.exists("a"));
        assert_has(&project.run(&["undo"]).exits(1).stderr, "still running");

        project.turn([write("by-tool", "b\n"), edit("shared", "3", "B"), shell("echo b > by-command")]);
        assert_has(&project.run(&["undo"]).exits(1).stdout, "by-command: it changed while a command of another");
        project.write(project.home.join("go"), "");
        ["/undo", "y"].into_iter().for_each(|line| first.type_line(line));
        assert_has(&first.wait().ok().stdout, "Not restored:\n  by-command");
        assert_eq!(project.read("shared"), "1\n2\nB\n4\n5\n");
        assert_eq!(["a", "by-tool", "by-command"].map(|path| project.exists(path)), [false, true, true]);
    });
}

#[test]
fn conversations_that_run_at_once_share_one_sound_store() {
    on_both_paths(|project| {
        (0..30).for_each(|at| project.write(format!("src/{at}"), format!("{at}\n")));
        let original = project.tree();
        let models =
            [0, 1, 2, 3].map(|at| script([edit(&format!("src/{at}"), "\n", " edited\n"), shell("touch -c none")]));
        let running = models.each_ref().map(|model| project.ready().start(model, &["--approval", "auto", "-p", "go"]));
        running.into_iter().for_each(|running| assert_lacks(&running.wait().ok().stderr, "warning"));
        assert_eq!(project.read("src/3"), "3 edited\n");
        project.run(&["undo", "4"]).ok();
        project.assert_tree(&original);
    });
}

#[test]
fn the_temporary_file_of_a_write_under_way_is_no_change() {
    let project = Project::new(false);
    let model = script([project.run_script("touch .paicli-ulXWda .paicli-restore-0badf00d .paicli-notes.md")]);
    let json = project.turn_with(&model, &["-p", "go", "--output-format", "json"]).json();
    assert_eq!(json["changed_files"], json!([".paicli-notes.md"]));
}
