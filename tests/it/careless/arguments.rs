//! Other agents' names, unknown arguments, and the arguments that save steps.

use crate::support::*;

#[test]
fn other_agents_names_are_taken_as_ours() {
    let scratch = Scratch::new().with_file("web/a.txt", "one\ntwo\nthree\n");
    let results = scratch.results([
        ("Bash", json!({"command": "echo 2 > VERSION", "workdir": "web", "description": "Bump", "timeout": 5000})),
        ("Edit", json!({"file_path": "web/a.txt", "old_string": "one", "new_string": "1"})),
        ("MultiEdit", json!({"filePath": "web/a.txt", "edits": [{"oldString": "two", "newString": "2"}]})),
        ("shell", json!({"command": ["bash", "-lc", "cat web/a.txt"]})),
        ("Grep", json!({"pattern": "THR.E", "-i": true, "output_mode": "files_with_matches"})),
        ("functions.read_file", json!({"path": "web/a.txt", "start_line": 2, "end_line": 2})),
    ]);
    assert_eq!(scratch.read("web/VERSION"), "2\n");
    assert_eq!(results[0], "Exit code 0\n[Files changed: web/VERSION]");
    assert_eq!(results[3], "Exit code 0\n1\n2\nthree");
    assert_eq!(results[4], "web/a.txt\n[1 file.]");
    assert!(results[5].starts_with("2\t2\n["), "{}", results[5]);
}

#[test]
fn the_guards_see_a_call_under_our_name_and_in_its_own_folder() {
    let scratch = Scratch::new().with_settings(json!({"safety": {"deny": ["touch"], "protect": ["kept"]}}));
    scratch.write("kept", "1");
    scratch.write("sub/.ssh/config", "private");
    let results = scratch.results([
        ("bash", json!({"cmd": "touch a"})),
        ("Edit", json!({"file_path": "kept", "old_string": "1", "new_string": "2"})),
        ("execute_command", json!({"command": "echo x > b", "cwd": ".."})),
    ]);
    results.iter().for_each(|result| assert_has(result, "Refused"));
    assert!(!scratch.exists("a") && !scratch.exists("../b") && scratch.read("kept") == "1");
    let model =
        Model::script([call("execute_command", json!({"command": "cat config", "cwd": "sub/.ssh"})), say("ok")]);
    scratch.run_with(&model, &["-p", "go"]).ok();
    assert_has(&model.last().results()[0], "holds secrets");
}

#[test]
fn an_unknown_argument_refuses_a_write_and_is_named_in_a_read() {
    let scratch = Scratch::new().with_file("a", "1\n");
    let results = scratch.results([
        ("read_file", json!({"path": "a", "encoding": "utf-8"})),
        ("write_file", json!({"path": "a", "content": "2\n", "mode": "a"})),
        ("execute_command", json!({"command": "rm a", "dry_run": true})),
        ("edit_file", json!({"path": "a", "edits": [{"old_text": "1", "new_text": "2", "line": 7}]})),
        ("write_file", json!({"path": "b", "file_path": "c", "content": ""})),
        ("execute_command", json!({"command": "touch d", "cwd": "absent"})),
    ]);
    assert_eq!(results[0], "[Ignored: read_file has no argument `encoding`.]\n1\t1\n");
    for (result, part) in results[1..].iter().zip(["`mode`", "`dry_run`", "`line`", "given twice", "no folder"]) {
        assert!(result.starts_with("Error") && result.contains(part), "{result}");
    }
    assert!(scratch.read("a") == "1\n" && !["b", "c", "d"].iter().any(|path| scratch.exists(path)));
}

#[test]
fn several_edits_are_applied_in_order_or_not_at_all() {
    let scratch = Scratch::new().with_file("a", "x x y\n");
    let edits = |last: &str| {
        let all = json!([{"old_text": "x", "new_text": "z", "replace_all": true}, {"old_text": last, "new_text": "w"}]);
        ("edit_file", json!({"path": "a", "edits": all}))
    };
    assert_has(&scratch.result(edits("absent")), "edit 2 of 2 failed");
    assert_eq!(scratch.read("a"), "x x y\n");
    scratch.result(edits("z y"));
    assert_eq!(scratch.read("a"), "z w\n");
}

#[test]
fn append_keeps_the_file_and_its_line_ends_and_is_undone() {
    let scratch = Scratch::new().with_file("a", "1\r\n2");
    let append = |path| ("write_file", json!({"path": path, "content": "3\n", "append": true}));
    scratch.results([append("a"), append("new")]);
    assert_eq!((scratch.read("a"), scratch.read("new")), ("1\r\n2\r\n3\r\n".into(), "3\n".into()));
    scratch.run(&["undo"]).ok();
    assert!(scratch.read("a") == "1\r\n2" && !scratch.exists("new"));
}

#[test]
fn a_name_with_a_look_alike_space_is_found() {
    let scratch = Scratch::new().with_file("Capture 8.15.02\u{202f}AM.txt", "here").with_file("cafe\u{301}’s", "too");
    let results = scratch.results([read("Capture 8.15.02 AM.txt"), read("café's")]);
    assert!(results[0].ends_with("1\there\n") && results[1].ends_with("1\ttoo\n"), "{results:?}");
}

#[test]
fn no_file_is_suggested_in_place_of_a_neighbours() {
    let scratch = Scratch::new().with_file("package.json", "{}").with_file("a/mod.rs", "").with_file("b/mod.rs", "");
    scratch.write("../send/package.json", "{}");
    scratch.write("../other/index.js", "");
    let paths = ["../send/package.json", "../other/package.json", "../sned/package.json", "c/mod.rs"];
    for result in scratch.results(paths.map(|path| edit(path, "{}", "[]"))) {
        assert_lacks(&result, "probably mean");
    }
}

#[test]
fn only_the_last_frame_of_a_progress_bar_reaches_the_model() {
    let bar = r#"for i in $(seq 900); do printf '\rdownloading the package, part %s' $i; done; echo"#;
    let result = Scratch::new().result(shell(&format!("{bar}; echo 'error: no space'; {bar}")));
    let last = "downloading the package, part 900";
    assert_eq!(result, format!("Exit code 0\n{last}\nerror: no space\n{last}"));
}

#[test]
fn a_dummy_key_is_not_masked() {
    for key in ["lm-studio", "not-needed", "sk-no-key-required"] {
        let scratch = Scratch::new().with_env("PAICLI_API_KEY", key).with_file("a", key);
        assert_eq!(scratch.result(read("a")), format!("1\t{key}\n"));
    }
}
