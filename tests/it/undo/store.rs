//! The store's bounds, its failures and its format.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::project::*;
use crate::support::*;

fn bytes_in(folder: &Path) -> usize {
    tree_of(folder).values().map(|(_, bytes)| bytes.len()).sum()
}

fn turns_kept(project: &Project) -> usize {
    project.run(&["snapshots", "--json"]).ok().json().as_array().unwrap().len()
}

#[test]
fn a_file_that_is_rewritten_in_every_turn_stays_within_the_quota() {
    on_both_paths(|project| {
        project.set(json!({"quotaMb": 1}));
        project.write("data", noise(0, 150_000));
        for turn in 1..10 {
            project.write(project.home.join("next"), noise(turn, 150_000));
            project.turn([project.run_script("cp \"$HOME/next\" data")]);
            assert!(bytes_in(&project.store()) < 1 << 20);
        }
        project.undo();
        assert!(project.bytes("data") == noise(8, 150_000));
    });
}

#[test]
fn files_past_the_quota_are_named_when_they_change() {
    let project = Project::new(false);
    project.set(json!({"quotaMb": 1}));
    (0..3).for_each(|at| project.write(format!("f{at}"), noise(at, 400_000)));
    assert_has(&project.turn([shell("rm f0 f1 f2")]).stderr, "no room to save it");
    assert_has(&project.undo(), "no room to save it");
    assert_eq!((0..3).filter(|at| project.exists(format!("f{at}"))).count(), 2);
}

#[test]
fn old_turns_are_pruned_and_the_rest_can_still_be_undone() {
    on_both_paths(|project| {
        project.set(json!({"keepTurns": 2}));
        project.write("a", "0\n");
        (1..=5).for_each(|turn| drop(project.turn([shell(&format!("echo {turn} > a"))])));
        assert_eq!(turns_kept(project), 2);
        project.run(&["undo", "2"]).ok();
        assert_eq!(project.read("a"), "3\n");
        project.run(&["snapshots", "prune"]).ok();
        project.run(&["redo"]).ok();
        assert_eq!(project.read("a"), "5\n");
        assert_has(&project.run(&["snapshots", "prune", "--all"]).ok().stdout, "Removed 2 turns");
        assert!(bytes_in(&project.store()) < 1000);
        project.round_trip([shell("rm a")]);
    });
}

#[test]
fn an_open_conversation_saves_again_what_a_prune_has_removed() {
    let project = Project::new(false);
    project.write("a", "precious\n");
    let model = Model::script([calls([shell("echo b > b")]), say("made"), calls([shell("rm a")]), say("removed")]);
    let mut open = project.start(&model, &AUTO);
    open.type_line("one");
    open.read_until("b +1 -0");
    project.run(&["snapshots", "prune", "--all"]).ok();
    open.type_line("two");
    open.wait().ok();
    project.undo();
    assert_eq!(project.read("a"), "precious\n");
}

#[test]
fn leftover_locks_stop_nothing_and_a_prune_sweeps_them() {
    on_both_paths(|project| {
        project.turn([shell("echo 0 > a")]);
        let litter =
            ["index.lock", "HEAD.lock", "tmp/half", "objects/pack/tmp_pack_1"].map(|name| project.store().join(name));
        litter.iter().for_each(|file| project.write(file, "left by a crash"));
        (1..=3).for_each(|turn| drop(project.turn([shell(&format!("echo {turn} > a"))])));
        project.undo();
        assert_eq!(project.read("a"), "2\n");
        project.run(&["snapshots", "prune"]).ok();
        assert!(litter.iter().all(|file| !file.exists()));
    });
}

#[test]
fn the_store_of_a_folder_that_is_no_longer_used_is_removed() {
    let project = Project::new(false);
    project.turn([]);
    let (own, long_ago) = (project.store(), SystemTime::now() - Duration::from_secs(40 * 24 * 3600));
    let [old, recent] = ["old", "recent"].map(|name| own.with_file_name(name));
    for store in [&old, &recent] {
        project.write(store.join("format.json"), r#"{"version": 1}"#);
        fs::create_dir(store.join("turns")).unwrap();
    }
    fs::File::open(old.join("turns")).unwrap().set_modified(long_ago).unwrap();
    project.write(".paicli/config.json", r#"{"snapshots": {"keepDays": 1}}"#);
    project.run(&["trust"]).ok();
    project.run(&["snapshots", "prune"]).ok();
    assert!(old.exists(), "a project's own setting removed another folder's store");

    fs::remove_dir_all(project.work.join(".paicli")).unwrap();
    project.run(&["snapshots", "prune"]).ok();
    assert_eq!([old, recent, own].map(|store| store.exists()), [false, true, true]);
}

#[test]
fn a_failed_snapshot_is_shown_and_an_older_one_never_stands_in() {
    for broken in ["turns", "objects"] {
        let project = Project::new(false);
        project.turn([shell("echo 1 > a")]);
        let (part, aside) = (project.store().join(broken), project.home.join("aside"));
        fs::rename(&part, &aside).unwrap();
        project.write(&part, "not a folder");
        let turn = project.turn_with(&script([write("b", "2\n")]), &["-p", "go", "--output-format", "json"]);
        assert_has(&turn.stderr, "The snapshot failed");
        assert_eq!(turn.json()["changed_files"], json!(["b"]));
        fs::remove_file(&part).and_then(|()| fs::rename(&aside, &part)).unwrap();

        assert_has(&project.run(&["undo"]).exits(1).stdout, "The snapshot failed");
        assert_has(&project.run(&["snapshots"]).ok().stdout, "snapshot failed");
        project.run(&["undo", "--force"]).ok();
        assert!(project.exists("a") && project.exists("b"));
        project.undo();
        assert!(!project.exists("a"));
    }
}

#[test]
fn a_damaged_copy_is_never_restored_and_a_damaged_cache_is_built_again() {
    let project = Project::new(false);
    project.write("a", "old\n");
    project.turn([shell("echo new > a")]);
    let id = git2::Oid::hash_object(git2::ObjectType::Blob, b"old\n").unwrap().to_string();
    let (folder, name) = id.split_at(2);
    project.write(project.store().join("objects").join(folder).join(name), "damaged");
    assert_has(&project.run(&["undo"]).exits(1).stdout, "a: its saved copy is missing or damaged");

    project
        .store()
        .join("trees")
        .read_dir()
        .unwrap()
        .for_each(|file| project.write(file.unwrap().path(), noise(1, 99)));
    project.round_trip([shell("rm a")]);
}

#[test]
fn the_store_is_a_private_git_repository() {
    let project = Project::new(false);
    project.write("a", "old\n");
    project.round_trip([shell("rm a")]);
    for (path, (mode, _)) in tree_of(&project.data.join("snapshots")) {
        assert!(matches!(mode, 0o40700 | 0o100600), "{path:?} has mode {mode:o}");
    }
    let id = git2::Oid::hash_object(git2::ObjectType::Blob, b"old\n").unwrap();
    assert_eq!(git2::Repository::open_bare(project.store()).unwrap().find_blob(id).unwrap().content(), b"old\n");
}

/// A project whose store is a copy of this fixture.
fn with_store(fixture: &str) -> Project {
    let project = Project::new(false);
    project.turn([]);
    let store = project.store();
    fs::remove_dir_all(&store).and_then(|()| fs::remove_dir_all(project.data.join("sessions"))).unwrap();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/undo").join(fixture);
    for (path, (_, bytes)) in tree_of(&fixture).iter().filter(|(path, _)| fixture.join(path).is_file()) {
        project.write(store.join(path), bytes);
    }
    project
}

#[test]
fn a_store_of_version_2_opens() {
    let project = with_store("store-v2");
    git2::Repository::init(&project.work).unwrap().set_head("refs/heads/other").unwrap();
    for (path, text) in [("a", "old\n"), ("b", "new\n")] {
        project.write(path, text);
        project.chmod(path, 0o644);
    }
    assert_has(&project.run(&["undo"]).exits(1).stdout, "belong to branch main");
    assert_has(&project.run(&["undo", "--force"]).ok().stdout, "job.log: a background job");
    assert_eq!(project.read("b"), "old\n");
    project.run(&["redo"]).ok();
    project.run(&["redo", "--force"]).ok();
    assert_eq!(["a", "b"].map(|path| project.read(path)), ["new\n", "new\n"]);
}

#[test]
fn a_store_of_version_1_opens_and_a_newer_one_is_refused() {
    let project = with_store("store-v1");
    let store = project.store();
    project.write("config.py", "port = 8080\n");
    project.chmod("config.py", 0o644);
    project.run(&["redo"]).ok();
    assert_eq!(project.read("报表.txt"), "done\n");
    project.run(&["undo", "2"]).ok();
    assert_eq!((project.read("config.py"), project.exists("报表.txt")), ("port = 80\n".into(), false));

    assert_has(&project.read(store.join("format.json")), "2");

    project.write(store.join("format.json"), r#"{"version": 3}"#);
    assert_has(&project.run(&["redo"]).exits(1).stderr, "format version 3, which is newer");
    assert_has(&project.turn([write("a", "a")]).stderr, "Upgrade PaiCLI");
}

#[test]
fn a_stored_turn_with_a_file_in_an_added_folder_opens() {
    let project = with_store("store-v2-outside");
    project.write("../lib/a", "new\n");
    project.chmod("../lib/a", 0o644);
    let lib = project.work.join("../lib").canonicalize().unwrap();
    let turn = project.store().join("turns").read_dir().unwrap().next().unwrap().unwrap().path();
    project.write(&turn, project.read(&turn).replace("/srv/lib", lib.to_str().unwrap()));
    project.run(&["undo"]).ok();
    assert_eq!(project.read("../lib/a"), "old\n");
}
