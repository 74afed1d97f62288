//! What was not saved is never deleted, and is listed.

use super::project::*;
use crate::support::*;

#[test]
fn data_that_was_ignored_survives_a_changed_gitignore() {
    on_both_paths(|project| {
        project.write(".gitignore", "data/\nbig/\n*.key\n");
        ["data/k", "data/deep/er/k", "id.key"].into_iter().for_each(|path| project.write(path, "precious"));
        (0..70).for_each(|at| project.write(format!("big/{at}"), "precious"));
        project.round_trip([shell("echo > .gitignore"), shell("echo x > x")]);
    });
}

#[test]
fn data_that_became_ignored_survives_the_gitignore_going_back() {
    on_both_paths(|project| {
        project.write(".gitignore", "");
        project.turn([shell("echo data/ >> .gitignore; mkdir data; echo turn > data/t")]);
        project.write("data/k", "precious");
        assert_has(&project.undo(), "data: it is ignored");
        assert_eq!((project.read(".gitignore"), project.read("data/k")), ("".into(), "precious".into()));
    });
}

#[test]
fn files_that_a_turn_ignores_and_then_changes_come_back() {
    on_both_paths(|project| {
        ["notes", "src/deep/er/a"].into_iter().for_each(|path| project.write(path, "old\n"));
        project.round_trip([write(".gitignore", "notes\nsrc/\n"), shell("echo new > notes; rm src/deep/er/a")]);
    });
}

#[test]
fn ignored_files_that_a_command_changed_are_listed_and_left() {
    on_both_paths(|project| {
        project.write(".gitignore", b"\xef\xbb\xbf*.log\r\nout/\r\n");
        project.write("sub/.gitignore", "!kept.log\n");
        ["old.log", "gone.log", "calm.log", "out/a", "sub/kept.log"]
            .into_iter()
            .for_each(|path| project.write(path, "old\n"));
        project.turn([shell("echo newer | tee old.log new.log out/a sub/kept.log; rm gone.log")]);
        let report = project.undo();
        ["old.log: it is ignored", "new.log: it", "gone.log: it", "out/a: it"]
            .into_iter()
            .for_each(|part| assert_has(&report, part));
        assert_lacks(&report, "calm");
        assert_eq!(
            ["old.log", "new.log", "sub/kept.log"].map(|path| project.read(path)),
            ["newer\n", "newer\n", "old\n"]
        );
    });
}

#[test]
fn unsaved_data_that_a_command_moved_into_view_is_not_deleted() {
    let project = Project::new(true);
    project.write(".gitignore", "data/\n*.db\n");
    ["data/k", "main.db"].into_iter().for_each(|path| project.write(path, "precious"));
    project.turn([project.run_script("mv data moved; mv main.db main.bak; mv .git old-git")]);
    assert_has(&project.undo(), "main.bak: it was moved here");
    assert!(["moved/k", "main.bak", "old-git/index"].iter().all(|path| project.exists(path)));
}

#[test]
fn tracked_files_are_saved_though_the_rules_ignore_them() {
    let project = Project::new(false);
    project.write("dist/deep/er/bundle.js", "old\n");
    project.add_to_git();
    project.write(".gitignore", "dist/\n");
    project.round_trip([shell("echo new > dist/deep/er/bundle.js")]);
}

#[test]
fn a_gitignore_that_hides_everything_hides_nothing() {
    on_both_paths(|project| {
        project.write(".gitignore", "/*\n");
        project.write("src/a", "old\n");
        project.round_trip([shell("echo new | tee src/a b")]);
    });
}

#[test]
fn files_over_the_cap_pipes_and_new_repositories_are_listed_and_left_even_by_force() {
    on_both_paths(|project| {
        project.set(json!({"maxFileMb": 1, "exclude": ["*.tmp"]}));
        project.write("huge", vec![b'x'; 1_100_000]);
        project.write("grows", "small\n");
        let turn = project.turn([project.run_script(
            "cp huge copy; cat huge >> grows; echo y >> huge; mkfifo pipe; mkdir -p lib/.git; echo f > lib/f; : > a.tmp",
        )]);
        assert_has(&turn.stderr, "Undo can't restore copy: it is too large");
        let mut expected = project.tree();
        expected.remove(std::path::Path::new("lib/f"));
        let report = project.run(&["undo", "--force"]).ok().stdout;
        [
            "huge: it is too large",
            "grows: it is too",
            "pipe: it is a pipe",
            "lib/.git: git's own",
            "a.tmp: it is ignored",
        ]
        .into_iter()
        .for_each(|part| assert_has(&report, part));
        project.assert_tree(&expected);
    });
}

#[test]
fn in_a_home_folder_only_tool_edits_are_saved_and_the_user_is_told() {
    let mut project = Project::new(false);
    let (home, data) = (project.work.display().to_string(), project.work.join(".paicli"));
    project.scratch.env.extend([("HOME".into(), home), ("PAICLI_HOME".into(), data.display().to_string())]);
    project.scratch.data = data;
    project.write("notes", "old\n");
    project.write("diary", noise(1, 200_000));
    project.write(".git/HEAD", "stray");

    let turn = project.turn([edit("notes", "old", "new"), shell("echo more >> notes; echo x > made")]);
    assert_eq!(turn.stderr.matches("The workspace is your home folder").count(), 1);
    assert!(tree_of(&project.store()).values().map(|(_, bytes)| bytes.len()).sum::<usize>() < 20_000);
    assert_has(&project.undo(), "can't restore what commands change");
    assert_eq!((project.read("notes"), project.exists("made")), ("old\n".into(), true));
}

#[test]
fn a_store_inside_the_workspace_does_not_save_itself() {
    let mut project = Project::new(false);
    let data = project.work.join("inner/data");
    project.scratch.env.push(("PAICLI_HOME".into(), data.display().to_string()));
    let model = script([shell("echo a > a"), shell("echo b > b")]);
    let json = project.turn_with(&model, &["-p", "go", "--output-format", "json"]).json();
    assert_eq!(json["changed_files"], json!(["a", "b"]));
    assert_lacks(&project.undo(), "inner");
}

#[test]
fn a_folder_with_too_many_files_falls_back_in_view() {
    let project = Project::new(false);
    project.set(json!({"maxFiles": 10}));
    (0..20).for_each(|at| project.write(format!("f{at}"), "old\n"));
    let turn = project.turn([shell("echo new > f0"), edit("f1", "old", "new")]);
    assert_has(&turn.stderr, "more than 10 files (snapshots.maxFiles)");
    assert_has(&project.undo(), "can't restore what commands change");
    assert_eq!(["f0", "f1"].map(|path| project.read(path)), ["new\n", "old\n"]);
}

#[test]
fn a_scan_that_takes_too_long_falls_back_in_view() {
    let project = Project::new(false);
    project.set(json!({"waitSeconds": 1}));
    project.turn([]);
    // Holding the store's lock, as a prune does, stalls the scan for as long as the test likes.
    let lock = std::fs::File::create(project.store().join("lock")).unwrap();
    lock.lock().unwrap();
    let model = script([shell("echo x > made")]);
    let mut running = project.start(&model, &AUTO);
    running.type_line("go");
    running.read_until("took over 1 s (snapshots.waitSeconds)");
    lock.unlock().unwrap();
    running.wait().ok();
    assert_has(&project.undo(), "can't restore what commands change");
    assert!(project.exists("made"));
}

#[test]
fn what_may_be_the_only_copy_of_unsaved_data_is_a_conflict_and_outlives_force() {
    let cases: [(&[&str], &str); 5] = [
        (&["cat data.db > packed; rm data.db"], "packed"),
        (&["cp data.db data.db.gz", "rm data.db"], "data.db.gz"),
        (&["cp data.db data.bak; : > data.db"], "data.bak"),
        (&["cat data.db > x; rm data.db", "mkdir kept; mv x kept/y"], "kept/y"),
        (&["mv $TMPDIR/download here"], "here"),
    ];
    for (commands, copy) in cases {
        let project = Project::new(false);
        project.write(".gitignore", "*.db\n");
        project.write("a", "old\n");
        project.sh("printf precious | tee data.db $TMPDIR/download; sleep 0.05");
        if copy == "here" && project.work.metadata().unwrap().created().is_err() {
            continue;
        }
        project.turn(commands.iter().map(|command| project.run_script(command)).chain([edit("a", "old", "new")]));
        let refusal = project.run(&["undo"]).exits(1).stdout;
        assert!(refusal.lines().any(|line| line.contains(copy) && line.contains("only copy")), "{refusal}");
        project.run(&["undo", "--force"]).ok();
        assert_eq!([copy, "a"].map(|path| project.read(path)), ["precious", "old\n"]);
    }
}

#[test]
fn a_copy_is_kept_also_when_a_later_turn_deleted_the_original() {
    let project = Project::new(false);
    project.write(".gitignore", "*.db\n*.log\n");
    project.sh("echo precious | tee data.db old.log");
    project.turn([shell("cp data.db data.db.1")]);
    project.turn([shell("rm data.db")]);
    project.turn([shell("rm old.log; echo x > unrelated")]);
    project.run(&["undo", "2"]).ok();
    assert_has(&project.run(&["undo"]).exits(1).stdout, "data.db.1: it may be the only copy of data.db");
}

#[test]
fn braces_in_a_gitignore_are_plain_characters() {
    let project = Project::new(false);
    project.write(".gitignore", "*.{md,log}\n");
    project.write("README.md", "old\n");
    project.round_trip([shell("echo new > README.md")]);
    project.turn([shell("echo x > 'a.{md,log}'")]);
    assert_has(&project.undo(), "a.{md,log}: it is ignored");
}
