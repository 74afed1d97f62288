//! Many writers, many files, hard links, closed folders and a workspace that moves.

use std::fs;
use std::os::unix::fs::MetadataExt;

use super::project::*;
use crate::support::*;

#[test]
fn eight_processes_lose_no_edit_of_one_file() {
    for shares_home in [true, false] {
        let project = Project::new(false);
        let original: String = (0..80).map(|line| format!("<{line}>\n")).collect();
        project.write("a", &original);
        let edits = |process: usize| (0..10).map(move |at| format!("<{}>", at * 8 + process));
        let models: Vec<_> =
            (0..8).map(|at| script(edits(at).map(|line| edit("a", &line, &format!("{line}!"))))).collect();
        let mut children = Vec::new();
        for (at, model) in models.iter().enumerate() {
            let mut command = project.command_with(model, &["--approval", "auto", "-p", "go"]);
            if !shares_home {
                command.env("PAICLI_HOME", project.data.join(at.to_string()));
            }
            children.push(command.spawn().unwrap());
        }
        for child in children {
            assert_lacks(&Ran::from(child.wait_with_output()).ok().stderr, "✗");
        }
        assert_eq!(project.read("a"), original.replace('>', ">!"));
        if shares_home {
            project.undo();
            assert_eq!(project.read("a").matches('!').count(), 70);
            project.run(&["undo", "7"]).ok();
            assert_eq!(project.read("a"), original);
        }
    }
}

#[test]
fn hundreds_of_calls_in_one_reply_need_few_open_files() {
    let project = Project::new(false);
    let before = project.tree();
    let writes = (0..400).map(|at| write(&format!("d{}/{at}", at % 7), "x\n"));
    let model = Model::script([calls(writes), calls((0..200).map(|at| shell(&format!("echo {at}")))), say("done")]);
    let run = format!("PAICLI_BASE_URL={} PAICLI_MODEL=m {BINARY} --approval auto -p go 2>&1 </dev/null", model.url);
    let output = project.sh(format!("ulimit -n 256; {run}"));
    assert_eq!((output.matches('✓').count(), output.contains("warning")), (600, false), "{output}");
    project.undo();
    project.assert_tree(&before);
}

#[test]
fn every_name_of_a_hard_linked_file_comes_back() {
    for command in ["echo more >> a", "echo more >> sub/b", "rm a", "chmod 600 a", "echo x > c; ln -f c a"] {
        let project = Project::new(false);
        project.write("a", "one\n");
        project.sh("mkdir sub; ln a sub/b");
        project.round_trip([edit("a", "one", "two"), shell(command)]);
        project.undo();
        if command.starts_with("echo more") {
            assert_eq!(project.work.join("a").metadata().unwrap().nlink(), 2);
        }
    }
}

#[test]
fn a_link_that_the_turn_made_does_not_carry_the_undo_to_another_file() {
    for command in ["echo same > a; ln -f a b", "chmod 600 a; echo same > a; ln -f a b"] {
        let project = Project::new(false);
        project.write("a", "old\n");
        project.write("b", "same\n");
        project.round_trip([shell(command)]);
    }
}

#[test]
fn what_lies_in_a_folder_that_the_turn_closed_comes_back() {
    give_up_roots_powers();
    for command in
        ["chmod 644 src", "echo x > src/deep/b; chmod 0 src/deep src", "mkdir new; echo x > new/c; chmod 300 new"]
    {
        let project = Project::new(false);
        project.write("src/a.txt", "one\n");
        project.write("src/deep/b", "b\n");
        project.round_trip([edit("src/a.txt", "one", "two"), project.run_script(command)]);
        project.undo();
    }
}

#[test]
fn a_renamed_workspace_names_its_old_path() {
    let mut project = Project::new(false);
    project.turn([write("a", "a\n")]);
    let old = project.work.clone();
    project.scratch.work = old.with_file_name("renamed");
    fs::rename(&old, &project.work).unwrap();
    assert_has(&project.run(&["undo"]).exits(1).stderr, &format!("This folder was at {}", old.display()));
}

#[test]
fn a_workspace_that_is_renamed_in_mid_turn_is_not_made_again() {
    let project = Project::new(false);
    let work = project.work.clone();
    let model = Model::answering(move |chat| {
        if !chat.results().is_empty() {
            return say("done");
        }
        fs::rename(&work, work.with_file_name("renamed")).unwrap();
        calls([write("sub/a", "a\n")])
    });
    project.turn_with(&model, &["-p", "go"]);
    assert_has(&model.last().results()[0], "was moved or deleted");
    assert!(!project.work.exists());
}
