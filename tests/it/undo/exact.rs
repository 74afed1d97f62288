//! Undo reverses what a turn changed, whatever kind of thing that was.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};

use super::project::*;
use crate::support::*;

#[test]
fn tool_edits_shell_changes_and_ignored_files_that_a_tool_edited_come_back() {
    on_both_paths(|project| {
        project.write(".gitignore", "local.cfg\nbuild/\n");
        project.write("a.txt", "1\n");
        project.write("b.txt", "b\n");
        project.write("local.cfg", "port = 80\n");
        project.round_trip([
            shell("sed -i s/1/2/ a.txt; rm b.txt"),
            edit("local.cfg", "80", "8080"),
            shell("echo more >> local.cfg"),
            write("build/deep/new.txt", "made\n"),
        ]);
    });
}

#[test]
fn modes_symlinks_folders_and_changes_of_kind_come_back() {
    on_both_paths(|project| {
        for name in ["run.sh", "secret", "becomes-folder", "becomes-link", "was-folder/inner/f", "gone/f", "shut/f"] {
            project.write(name, name);
        }
        fs::create_dir(project.work.join("empty")).unwrap();
        symlink("run.sh", project.work.join("link")).unwrap();
        symlink("nowhere", project.work.join("dangling")).unwrap();
        [("run.sh", 0o4751), ("secret", 0o600), ("gone", 0o1770)]
            .into_iter()
            .for_each(|(path, mode)| project.chmod(path, mode));
        project.round_trip([project.run_script(
            "chmod 644 run.sh; echo told > secret; chmod 444 secret; ln -sf secret link; rm dangling; rmdir empty
             rm becomes-folder; mkdir -p becomes-folder/x; echo y > becomes-folder/x/y; ln -sf run.sh becomes-link
             rm -r was-folder gone; echo file > was-folder; mkdir -p made/also; echo new > shut/g; chmod 555 shut",
        )]);
        project.chmod("shut", 0o755);
    });
}

#[test]
fn any_file_name_comes_back() {
    on_both_paths(|project| {
        let names: [&[u8]; 7] =
            ["报表.txt".as_bytes(), b"a \"b\".txt", b"[id].ts", b"two\nlines", b"-rf", b"*", b"gbk-\xb1\xa8\xb1\xed"];
        names.iter().for_each(|name| project.write(OsStr::from_bytes(name), name));
        project.round_trip([project.run_script("for f in ./*; do echo x >> \"$f\"; cp \"$f\" \"$f.copy\"; done")]);
    });
}

#[test]
fn a_rename_that_changes_only_the_case_comes_back() {
    on_both_paths(|project| {
        project.write("readme", "text\n");
        project.write("src/a", "a\n");
        project.round_trip([shell("mv readme README; mv src Src")]);
    });
}

#[test]
fn files_in_a_nested_repository_come_back_and_its_git_folder_is_not_touched() {
    on_both_paths(|project| {
        git2::Repository::init(project.work.join("lib")).unwrap();
        project.write("lib/f", "old\n");
        project.round_trip([shell("echo new > lib/f; echo g > lib/g")]);
    });
}

#[test]
fn git_attributes_config_and_variables_play_no_part_and_the_git_folder_stays_as_it_is() {
    let mut project = Project::new(false);
    project.write(".gitattributes", "* text=auto\n");
    project.write("crlf.txt", "one\r\ntwo\r\n");
    project.write("staged.txt", "staged\n");
    project.write("excluded.txt", "kept\n");
    project.add_to_git().config().unwrap().set_bool("commit.gpgsign", true).unwrap();
    project.write("staged.txt", "staged\nunstaged\n");
    project.write(".git/info/exclude", "excluded.txt\n");
    project.write(project.home.join(".gitconfig"), "[this is not a config file");
    project.scratch.env.extend(["GIT_DIR", "GIT_OBJECT_DIRECTORY"].map(|name| (name.into(), "/nowhere".into())));

    let git_folder = tree_of(&project.work.join(".git"));
    project.round_trip([shell("echo x > crlf.txt; echo x > staged.txt; rm excluded.txt")]);
    assert!(tree_of(&project.work.join(".git")) == git_folder);
}

#[test]
fn hard_links_stay_linked_but_a_link_that_the_turn_made_is_not_written_through() {
    on_both_paths(|project| {
        project.write("a", "shared\n");
        project.write("b", "own\n");
        project.write("c", "other\n");
        fs::hard_link(project.work.join("a"), project.work.join("a2")).unwrap();
        project.round_trip([edit("a", "shared", "edited"), shell("ln -f c b")]);
        assert_eq!(project.work.join("a").metadata().unwrap().nlink(), 2);
    });
}

#[test]
fn a_folder_that_became_a_symlink_is_not_written_through() {
    on_both_paths(|project| {
        project.write("dir/f", "inside\n");
        project.write(project.home.join("f"), "outside\n");
        project.round_trip([project.run_script(format!("rm -r dir; ln -s {} dir", project.home.display()))]);
        project.undo();
        assert_eq!(project.read(project.home.join("f")), "outside\n");
    });
}

#[test]
fn a_change_that_keeps_the_size_and_the_time_is_seen() {
    on_both_paths(|project| {
        project.write("a", "1111");
        project.write("time", "");
        project.turn([shell("touch -r time a")]);
        project.round_trip([shell("printf 2222 > a; touch -r time a")]);
    });
}

#[test]
fn several_turns_are_undone_and_redone_and_an_empty_one_counts() {
    on_both_paths(|project| {
        project.write("a", "0\n");
        project.turn([edit("a", "0", "1")]);
        project.turn([shell("echo 2 > a")]);
        project.turn([]);
        assert_has(&project.undo(), "No file changes");
        assert_eq!(project.read("a"), "2\n");

        assert_has(&project.run(&["undo", "3"]).exits(1).stderr, "Only 2 turns");
        project.run(&["undo", "0"]).exits(2);
        assert_has(&project.run(&["diff", "2"]).ok().stdout, "-0\n+2\n");
        assert_has(&project.run(&["undo", "2", "--dry-run"]).ok().stdout, "a  +1 -1");
        assert_eq!(project.read("a"), "2\n");
        project.run(&["undo", "２"]).ok();
        assert_eq!(project.read("a"), "0\n");
        assert_has(&project.run(&["undo"]).exits(1).stderr, "nothing to undo");

        project.run(&["redo"]).ok();
        assert_eq!(project.read("a"), "2\n");
        let rows = project.run(&["snapshots", "--json"]).ok().json();
        let column = |name: &str| rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect::<Value>();
        assert_eq!(column("number"), json!([null, 1, 2]));
        assert_eq!(column("files"), json!([[], ["a"], ["a"]]));
        project.run(&["redo"]).ok();
        assert_has(&project.run(&["redo"]).exits(1).stderr, "nothing to redo");
    });
}

#[test]
fn the_turn_reports_its_files_and_diff_shows_each_kind_of_change() {
    let project = Project::new(false);
    project.write("gbk.txt", b"\xbf\xe2\xb4\xe6 8\n");
    project.write("run.sh", "true\n");
    project.write("same", "same\n");
    let model =
        script([project
            .run_script("sed -i s/8/9/ gbk.txt; chmod 700 run.sh; mkdir d; printf '\\0\\1\\2' > d/bin; touch same")]);
    let json = project.turn_with(&model, &["-p", "go", "--output-format", "json"]).json();
    assert_eq!(json["changed_files"], json!(["d/bin", "gbk.txt", "run.sh"]));
    let diff = project.run(&["diff"]).ok().stdout;
    for part in ["-库存 8\n+库存 9", "→ 700", "d: new folder", "d/bin: new file, binary"] {
        assert_has(&diff, part);
    }
}

#[test]
fn commands_on_an_unused_folder_make_no_store() {
    let project = Project::new(false);
    assert_eq!(project.run(&["snapshots", "--json"]).ok().json(), json!([]));
    project.run(&["diff"]).ok();
    project.run(&["snapshots", "prune"]).ok();
    project.run(&["undo"]).exits(1);
    assert!(!project.data.join("snapshots").exists());
}
