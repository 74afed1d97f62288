//! The path guard, and secrets.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

#[test]
fn no_file_tool_leaves_the_workspace_by_a_link() {
    let scratch = Scratch::new().with_file("config.py", "");
    scratch.write(scratch.home.join("diary"), "private");
    symlink(&scratch.home, scratch.work.join("door")).unwrap();
    symlink(scratch.home.join("new"), scratch.work.join("dangling")).unwrap();
    let results = scratch.results([
        read("/project/config.py"),
        read("door/diary"),
        read("../home/diary"),
        write("dangling", "x"),
        edit("door/diary", "private", "x"),
        ("list_dir", json!({"path": "door"})),
        ("glob_files", json!({"pattern": "*", "path": "door"})),
        ("grep_code", json!({"pattern": "private", "path": "door"})),
    ]);
    results.iter().for_each(|result| {
        assert!(
            result.starts_with("Refused") && result.contains("outside the workspace") && !result.contains("private"),
            "{result}"
        )
    });
    assert_has(&results[0], "You probably mean \"config.py\"");
    assert!(!scratch.home.join("new").exists());
}

#[test]
fn added_and_skill_folders_can_be_read_but_not_written() {
    let scratch = Scratch::new().with_settings(json!({"safety": {"readable": ["~/notes"]}}));
    let [note, skill, settings] =
        [scratch.home.join("notes/a.md"), scratch.data.join("skills/x/b.md"), scratch.data.join("config.json")];
    [&note, &skill].iter().for_each(|path| scratch.write(path, "hello"));
    let [note, skill, settings] = [&note, &skill, &settings].map(|path| path.to_str().unwrap());
    let results = scratch.results([read(note), read(skill), read(settings), write(note, "x"), write(skill, "x")]);
    results[..2].iter().for_each(|result| assert_has(result, "hello"));
    results[2..].iter().for_each(|result| assert_has(result, "outside the workspace"));
}

#[test]
fn secret_files_and_settings_need_a_yes_even_in_auto() {
    let scratch =
        Scratch::new().with_file(".env", "DB=hunter2\n").with_file("deploy", "-----BEGIN RSA PRIVATE KEY-----\n");
    symlink(".env", scratch.work.join("notes.txt")).unwrap();
    let guarded = [".git/hooks/pre-commit", "lib/.GIT/config", ".paicli/config.json", ".mcp.json"];
    let steps = [".env", "notes.txt", "deploy"].map(read).into_iter().chain(guarded.map(|path| write(path, "{}")));
    scratch.results(steps).iter().for_each(|result| assert_has(result, "needs the user's approval"));
    assert!(guarded.iter().all(|path| !scratch.exists(path)));

    let (ran, results) = converse(&scratch, AUTO, vec![edit(".env", "DB=hunter3", "x"), read(".env")], "y\n");
    assert_lacks(&results[0], "hunter2");
    assert_has(&results[1], "hunter2");
    assert_lacks(&ran.stdout, "a = always");
}

#[test]
fn a_link_made_earlier_in_the_reply_is_not_followed_unasked() {
    let scratch = Scratch::new().with_settings(json!({"safety": {"allow": ["ln"]}}));
    scratch.write(scratch.home.join("diary"), "private");
    let model = Model::script([calls([shell("ln -s ../home/diary d"), shell("cat d"), read("d")]), say("done")]);
    scratch.run_with(&model, &["-p", "go"]).ok();
    assert!(scratch.exists("d"));
    assert_lacks(&model.last().results().join("\n"), "private");
}

#[test]
fn the_key_reaches_no_child_and_no_file_of_ours_and_its_mask_no_file_of_the_users() {
    const KEY: &str = "sk-made-up-0123456789abcdef";
    let config = format!("key = {KEY}\nport = 80\n");
    let scratch =
        Scratch::new().with_env("PAICLI_API_KEY", KEY).with_env("PAICLI_LOG", "trace").with_file("app.cfg", &config);
    let steps = vec![
        shell("env"),
        shell("for i in $(seq 2000); do cat app.cfg; done"),
        read("app.cfg"),
        write("app.cfg", "key = [secret masked]\nport = 81\n"),
        shell("echo 'key = [secret masked]' > app.cfg"),
        shell(&format!("echo {KEY}")),
    ];
    let (_, results) = unattended(&scratch, AUTO, steps);
    assert_has(&results[0], "PATH=");
    assert_lacks(&results[0], "PAICLI_API_KEY");
    assert_lacks(&results.join("\n"), KEY);
    assert_eq!(scratch.read("app.cfg"), config);
    let ours = ["sessions", "audit", "logs", "spill"].map(|folder| files_under(scratch.data.join(folder)));
    assert!(ours.iter().all(|files| !files.is_empty()));
    for file in ours.concat() {
        assert!(!String::from_utf8_lossy(&scratch.bytes(&file)).contains(KEY), "{file:?}");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600, "{file:?}");
    }
}
