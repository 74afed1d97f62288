//! Changes as people read them.

use super::project::*;
use crate::support::*;

#[test]
fn a_diff_shows_moves_as_moves_and_caches_in_one_last_line() {
    let project = Project::new(false);
    let long: String = (0..300).map(|line| format!("line {line}\n")).collect();
    project.write(".gitignore", "__pycache__/\n");
    project.write("old.py", &long);
    project.write("notes.md", long.replace("line", "note"));
    project.write("z.py", "one\n");
    let turn = project.turn([project.run_script(
        "mkdir -p lib __pycache__ .mypy_cache/3; mv old.py lib/new.py; mv notes.md doc.md; echo more >> doc.md
         echo two > z.py; echo '*' > .mypy_cache/.gitignore
         for i in 1 2 3 4 5; do touch __pycache__/$i.pyc .mypy_cache/$i.json; done",
    )]);
    assert_has(
        &turn.stderr,
        "\n  doc.md (+1 -0, moved from notes.md)\n  lib/new.py (+0 -0, moved from old.py)\n  z.py (+1 -1)\n",
    );

    let diff = project.run(&["diff"]).ok().stdout;
    assert_has(&diff, "lib/new.py: moved from old.py");
    assert!(diff.trim_end().ends_with("not shown: .mypy_cache/, __pycache__/") && diff.lines().count() < 25, "{diff}");
    let preview = project.run(&["undo", "--dry-run"]).ok().stdout;
    assert_has(&preview, "moved from lib/new.py");
    assert_has(&preview, "Not restored:\n  ignored files in .mypy_cache/, __pycache__/");
    assert!(preview.lines().count() <= 8, "{preview}");
}

#[test]
fn a_command_shows_its_changes_and_diff_all_shows_the_conversations() {
    let project = Project::new(false);
    project.turn([write("other", "x\n")]);
    let model = Model::script([calls([shell("echo one > a")]), say("ok"), calls([shell("echo two > b")]), say("ok")]);
    assert_has(&project.feed(&model, &AUTO, "first\nsecond\n").ok().stdout, "+++ b/a\n@@ -0,0 +1,1 @@\n+one");
    let diff = project.turn_with(&model, &["-c", "-p", "/diff --all"]).stdout;
    assert_eq!(["+one", "+two", "other"].map(|part| diff.contains(part)), [true, true, false]);
}

#[test]
fn pruned_turns_are_reported_once() {
    let project = Project::new(false);
    project.set(json!({"keepTurns": 1}));
    project.feed(&Model::answering(|_| say("ok")), &AUTO, "go\n".repeat(6)).ok();
    project.run(&["snapshots", "prune"]).ok();
    let refusal = project.run(&["undo", "6"]).exits(1).stdout;
    assert_eq!(refusal.matches("it was pruned").count(), 1);
    assert_has(&refusal, "Each of 5 turns");
}
