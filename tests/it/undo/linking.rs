//! Blobs borrowed from the project's own repository.

use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::project::*;
use crate::support::*;

fn linked_files(project: &Project) -> usize {
    let objects = project.store().join("objects");
    let is_linked = |path: &Path| objects.join(path).metadata().is_ok_and(|file| file.is_file() && file.nlink() > 1);
    tree_of(&objects).keys().filter(|path| is_linked(path)).count()
}

fn pack_objects(repository: &git2::Repository) {
    let mut builder = repository.packbuilder().unwrap();
    repository.index().unwrap().iter().for_each(|entry| builder.insert_object(entry.id, None).unwrap());
    let (mut pack, objects) = (git2::Buf::new(), repository.odb().unwrap());
    builder.write_buf(&mut pack).unwrap();
    let mut writer = objects.packwriter().unwrap();
    writer.write_all(&pack).unwrap();
    writer.commit().unwrap();
    let folders = repository.path().join("objects").read_dir().unwrap().flatten();
    folders.filter(|folder| folder.file_name().len() == 2).for_each(|loose| fs::remove_dir_all(loose.path()).unwrap());
}

#[test]
fn undo_outlives_the_git_folder_and_linked_objects_keep_their_mode() {
    for (is_packed, links) in [(false, 5), (true, 2)] {
        let project = Project::new(false);
        (0..5).for_each(|at| project.write(format!("src/{at}"), noise(at, 500)));
        let repository = project.add_to_git();
        if is_packed {
            pack_objects(&repository);
        }
        let (original, git_folder) = (project.tree(), tree_of(repository.path()));
        project.turn([shell("rm -r src")]);
        project.run(&["snapshots", "prune"]).ok();
        assert_eq!(linked_files(&project), links);
        assert!(tree_of(repository.path()) == git_folder);

        fs::remove_dir_all(repository.path()).unwrap();
        project.undo();
        project.assert_tree(&original);
        project.run(&["redo"]).ok();
        project.run(&["snapshots", "prune"]).ok();
        assert_eq!(project.store().join("objects/pack").read_dir().unwrap().count(), 0);
        project.undo();
        project.assert_tree(&original);
    }
}

#[test]
fn a_command_that_removes_the_git_folder_can_be_undone_but_for_that() {
    let project = Project::new(true);
    project.write("a", "old\n");
    project.turn([project.run_script("rm -rf .git a")]);
    assert_has(&project.undo(), ".git: git's own data");
    assert_eq!(project.read("a"), "old\n");
}

#[test]
fn a_blob_that_may_differ_from_its_file_is_not_borrowed() {
    let cases = [
        (".gitattributes", "*.txt filter=rot13\n", "uryyb"),
        ("sub/.gitattributes", "a.txt working-tree-encoding=GBK\n", "uryyb"),
        (".git/info/attributes", "[attr]coded filter=rot13\n*.txt coded\n", "uryyb"),
        (".git/config", "[filter \"rot13\"]\nclean = tr a-z n-za-m\n", "uryyb"),
        ("unrelated", "", "a pointer of another size"),
    ];
    for (file, content, stored) in cases {
        let project = Project::new(false);
        project.write("sub/a.txt", "hello");
        let repository = project.add_to_git();
        let mut index = repository.index().unwrap();
        let entry = index.get_path(Path::new("sub/a.txt"), 0).unwrap();
        index.add(&git2::IndexEntry { id: repository.blob(stored.as_bytes()).unwrap(), ..entry }).unwrap();
        index.write().unwrap();
        project.write(file, content);
        project.round_trip([shell("rm sub/a.txt")]);
    }
}

#[test]
fn files_that_changed_since_git_saw_them_or_whose_blobs_are_missing_are_read() {
    let project = Project::new(false);
    ["dirty", "missing"].into_iter().for_each(|name| project.write(name, name));
    let repository = project.add_to_git();
    let modified = project.work.join("dirty").metadata().unwrap().modified().unwrap();
    project.write("dirty", "DIRTY");
    fs::File::open(project.work.join("dirty")).unwrap().set_modified(modified).unwrap();
    let id = git2::Oid::hash_object(git2::ObjectType::Blob, b"missing").unwrap().to_string();
    fs::remove_file(repository.path().join("objects").join(id.split_at(2).0).join(id.split_at(2).1)).unwrap();
    project.round_trip([shell("rm dirty missing")]);
    assert_eq!(linked_files(&project), 0);
}

#[test]
fn a_folder_inside_a_repository_borrows_from_it_and_follows_its_ignore_rules() {
    let mut project = Project::new(false);
    project.write(".gitignore", "*.log\n");
    project.write("app/a", "old\n");
    project.add_to_git();
    project.scratch.work.push("app");
    project.turn([shell("rm a; echo x > run.log")]);
    assert_has(&project.undo(), "run.log: it is ignored");
    assert_eq!((project.read("a"), linked_files(&project)), ("old\n".into(), 1));
}

#[test]
fn linking_can_be_turned_off() {
    let project = Project::new(true);
    project.set(json!({"linkObjects": false}));
    project.write("a", "old\n");
    project.round_trip([shell("rm a")]);
    assert_eq!(linked_files(&project), 0);
}
