//! Protected paths and pinned rules.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

fn protecting(pattern: &str) -> [&str; 4] {
    ["--approval", "auto", "--protect", pattern]
}

#[test]
fn a_file_tool_needs_an_explicit_yes_however_the_pattern_is_written() {
    let scratch = Scratch::new().with_file("db/migrations/1.sql", "old");
    let absolute = format!("{}/db", scratch.work.display());
    for pattern in ["migrations", "db/migrations/", "./db/**", "*.sql", "/db/*/1.sql", " db ", ".", &absolute] {
        let (_, results) = unattended(&scratch, &protecting(pattern), vec![edit("db/migrations/1.sql", "old", "new")]);
        assert_has(&results[0], "is protected by --protect");
    }
    let steps = vec![edit("db/migrations/1.sql", "old", "new"), shell("touch other")];
    let (ran, _) = converse(&scratch, &protecting("db"), steps, "y\n");
    assert_lacks(&ran.stdout, "a = always");
    assert_eq!(scratch.read("db/migrations/1.sql"), "new");
}

#[test]
fn a_pattern_that_protects_nothing_is_an_error() {
    for pattern in ["db/{a", "../other", ""] {
        assert_has(&Scratch::new().run(&["--protect", pattern, "rules"]).exits(2).stderr, "can't be used");
    }
}

#[test]
fn what_a_command_does_to_them_is_put_back_and_the_rest_stays() {
    let scratch = Scratch::new().with_file(".gitignore", "db/\n").with_file("free", "old\n");
    ["db/改.sql", "db/gone.sql", "db/run.sh", "db/deep/x"].iter().for_each(|path| scratch.write(path, "old\n"));
    fs::set_permissions(scratch.work.join("db/run.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink("run.sh", scratch.work.join("db/link")).unwrap();
    let command = "echo new | tee db/改.sql free db/added; rm -r db/gone.sql db/deep; \
                   chmod 600 db/run.sh; ln -sf x db/link; exit 4";
    let (ran, results) =
        unattended(&scratch, &[&protecting("db/**")[..], &["--output-format", "json"]].concat(), vec![shell(command)]);
    ["db/改.sql", "db/gone.sql", "db/deep/x", "db/link"]
        .iter()
        .for_each(|path| assert_eq!(scratch.read(path), "old\n"));
    assert_eq!(scratch.work.join("db/run.sh").metadata().unwrap().permissions().mode() & 0o777, 0o755);
    assert!(!scratch.exists("db/added"));
    assert_eq!((scratch.read("free"), &ran.json()["changed_files"]), ("new\n".into(), &json!(["free"])));
    for told in [&results[0], &ran.stderr] {
        assert_has(told, "put back");
        assert_has(told, "db/改.sql");
    }
    let displaced = files_under(scratch.data.join("spill"));
    assert_eq!(scratch.read(displaced.iter().find(|path| path.ends_with("db/改.sql")).unwrap()), "new\n");
}

#[test]
fn putting_back_follows_no_link_and_survives_a_timeout() {
    let scratch = Scratch::new().with_file("a/db/1.sql", "old");
    let swap = command_with("mv a moved; mkdir -p ../tmp/db; ln -s ../tmp a; sleep 300", "timeout", json!(2));
    let (_, results) = unattended(&scratch, &protecting("a/db/1.sql"), vec![swap]);
    assert_has(&results[0], "Timed out");
    assert_eq!(scratch.read("a/db/1.sql"), "old");
    assert!(!scratch.exists("../tmp/db/1.sql"));
}

#[test]
fn a_name_that_looks_like_a_glob_or_is_a_link_protects_its_file() {
    let scratch = Scratch::new().with_file("app/[id].tsx", "old").with_file("real.toml", "old");
    symlink("real.toml", scratch.work.join("app.toml")).unwrap();
    let args = [&protecting("app/[id].tsx")[..], &["--protect", "app.toml"]].concat();
    unattended(&scratch, &args, vec![shell("echo new | tee app/*.tsx app.toml"), edit("app.toml", "old", "new")]);
    assert_eq!([scratch.read("app/[id].tsx"), scratch.read("real.toml")], ["old", "old"]);
}

#[test]
fn a_pinned_rule_holds_in_auto_from_its_own_reply_until_it_is_lifted() {
    let scratch = Scratch::new().with_file("db/1.sql", "old");
    let pin =
        ("pin_rule", json!({"quote": "别动 db，也别建目录", "protect_paths": ["db"], "deny_commands": ["mkdir"]}));
    let model = Model::script([
        calls([pin, edit("db/1.sql", "old", "new"), shell("env bash -c 'mkdir early'"), shell("echo x > db/1.sql")]),
        say("done"),
        calls([shell("mkdir late")]),
        say("done"),
    ]);
    let ran = scratch
        .feed(&model, &["--plain", "--approval", "auto"], "别动 db，也别建目录\n/rules\n/rules remove 1\ngo\n")
        .ok();
    assert_has(&ran.stdout, "protects db; denies mkdir");
    assert_eq!(scratch.read("db/1.sql"), "old");
    assert!(!scratch.exists("early") && scratch.exists("late"));
}
