//! Taking back one turn, or one file.

use super::project::*;
use crate::support::*;

/// Three turns of one conversation. The model then only answers.
fn three_turns() -> (Project, Model) {
    let project = Project::new(false);
    project.write("a", "1\n2\n3\n");
    let turns = [
        calls([edit("a", "1", "one"), write("first", "x\n")]),
        calls([edit("a", "2", "two"), write("dir/second", "x\n")]),
        calls([edit("a", "3", "three")]),
    ];
    let model = Model::script(turns.into_iter().flat_map(|reply| [reply, say("done")]).chain([say("ok"), say("ok")]));
    project.feed(&model, &AUTO, "turn 1\nturn 2\nturn 3\n").ok();
    (project, model)
}

#[test]
fn only_takes_an_older_turn_out_and_tells_the_model() {
    let (project, model) = three_turns();
    let all = project.tree();
    project.run(&["undo", "--only", "2"]).ok();
    assert_eq!((project.read("a"), project.exists("dir")), ("one\n2\nthree\n".into(), false));
    project.turn_with(&model, &["-c", "-p", "next"]);
    assert_has(&model.last().text(), "undone a part of your changes to files, in: a, dir/second");
    assert!(model.last().extends(&model.requests()[5]));
    project.run(&["redo"]).ok();
    project.assert_tree(&all);

    project.run(&["undo", "--only", "4"]).ok();
    project.run(&["undo", "3"]).ok();
    assert_eq!((project.read("a"), project.exists("first")), ("1\n2\n3\n".into(), false));
}

#[test]
fn only_conflicts_where_a_later_turn_changed_the_same_lines() {
    let project = Project::new(false);
    project.write("a", "1\n");
    project.turn([edit("a", "1", "2")]);
    project.turn([edit("a", "2", "3")]);
    assert_has(&project.run(&["undo", "--only", "2"]).exits(1).stdout, "a: it was changed since");
    assert_has(&project.run(&["undo", "--only", "3"]).exits(1).stderr, "Only 2 turns");
    assert_eq!(project.read("a"), "3\n");
}

#[test]
fn a_subfolder_points_to_the_folder_that_has_the_turns() {
    let scratch = Scratch::new();
    scratch.result(write("sub/a", "new"));
    let ran = scratch.run(&["--cwd", "sub", "undo"]).exits(1);
    assert_has(&ran.stderr, &format!("started in {} are reached from there", scratch.work.display()));
}

#[test]
fn path_takes_back_some_files_and_leaves_the_rest_undoable() {
    let project = Project::new(false);
    for path in ["a", "ab", "dir/x", "dir/y"] {
        project.write(path, "old\n");
    }
    project.chmod("dir", 0o700);
    let before = project.tree();
    project.turn([project.run_script("echo new | tee a ab made; rm -r dir")]);
    let after = project.tree();

    assert_has(&project.run(&["undo", "--path", "a", "--path", "typo"]).exits(1).stderr, "no change to typo");
    assert_has(&project.run(&["undo", "--path", "../a"]).exits(1).stderr, "outside the workspace");
    project.run(&["undo", "--path", "./a", "--path", project.work.join("dir/x").to_str().unwrap()]).ok();
    assert_eq!(["a", "ab", "dir/x"].map(|path| project.read(path)), ["old\n", "new\n", "old\n"]);
    assert!(!project.exists("dir/y"));
    assert_lacks(&project.run(&["diff"]).ok().stdout, "dir/x");
    let between = project.tree();

    project.undo();
    project.assert_tree(&before);
    for tree in [between, after] {
        project.run(&["redo"]).ok();
        project.assert_tree(&tree);
    }
}

#[test]
fn a_file_that_was_taken_back_is_the_users_from_then_on() {
    let project = Project::new(false);
    project.turn([write("a", "turn\n"), write("b", "turn\n")]);
    project.run(&["undo", "--path", "a"]).ok();
    project.write("a", "turn\n");
    project.undo();
    assert_eq!((project.exists("a"), project.exists("b")), (true, false));
}

#[test]
fn rewind_offers_one_turn_and_one_file() {
    let (project, model) = three_turns();
    project.feed(&model, &["-c"], "/rewind\n3\nt\ny\n").ok();
    assert_eq!((project.read("a"), project.exists("first")), ("1\ntwo\nthree\n".into(), false));
    project.feed(&model, &["-c"], "/rewind\n2\np\n2\ny\n").ok();
    assert_eq!((project.read("a"), project.exists("dir/second")), ("1\ntwo\nthree\n".into(), false));
}

#[test]
fn a_save_while_the_override_question_is_open_is_asked_about_again() {
    let (project, model) = three_turns();
    project.write("a", "one\ntwo\nmine\n");
    let mut running = project.start(&model, &["-c"]);
    running.type_line("/undo");
    running.read_until("Override");
    project.write("a", "one\ntwo\nmine, and more\n");
    running.type_line("o");
    running.read_until("changed while the question was open");
    running.read_until("Override");
    assert_eq!(project.read("a"), "one\ntwo\nmine, and more\n");
    running.type_line("o");
    running.wait().ok();
    assert_eq!(project.read("a"), "one\ntwo\n3\n");
}
