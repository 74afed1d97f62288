//! `permissions` in Claude Code's settings files, and the consent that they need.

use super::*;

fn verdicts<const N: usize>(scratch: &Scratch, commands: [&str; N]) -> [String; N] {
    commands
        .map(|command| scratch.run(&["policy", "check", command]).ok().stdout.lines().next().unwrap_or_default().into())
}

#[test]
fn what_restricts_holds_at_once_and_what_loosens_waits_for_trust() {
    let scratch = project_with(json!({"permissions": {
        "deny": ["Bash(git tag:*)", "Bash(make * release)"],
        "ask": ["Bash(ls private*)", "Bash(npm test --update:*)"],
        "allow": ["Bash(npm test:*)", "Bash(make build)", "Bash(just *-check)", "Bash(git tag -l)"],
    }}));
    let denied = ["git tag v1", "git -C . tag -l", "cd . && env make -j2 release"];
    assert_eq!(verdicts(&scratch, denied), ["deny"; 3]);
    assert_eq!(verdicts(&scratch, ["ls private-notes", "npm test", "ls"]), ["ask", "ask", "allow"]);
    let (ran, _) = turn(&scratch, &[], Vec::new());
    assert_has(&ran.stderr, "permissions.allow in .claude/settings.json");

    let scratch = trusted(scratch);
    assert_eq!(verdicts(&scratch, denied), ["deny"; 3]);
    assert_eq!(verdicts(&scratch, ["npm test -- a && make build", "just type-check"]), ["allow"; 2]);
    assert_eq!(verdicts(&scratch, ["npm test -s --update"]), ["ask"]);
    assert_eq!(verdicts(&scratch, ["make build install", "npm test && touch a", "npm test --update"]), ["ask"; 3]);
}

#[test]
fn rules_on_paths_hold_for_file_tools_searches_and_commands() {
    let rules =
        json!({"deny": ["Read(./private/**)", "Edit(*.lock)"], "ask": ["Edit(/docs/**)"], "allow": ["Edit(src/**)"]});
    let scratch = project_with(json!({"permissions": rules})).with_file("private/a.txt", "the hidden word");
    let steps = vec![
        read("private/a.txt"),
        shell("cd private && cat *.txt"),
        write("deep/x.lock", "1"),
        shell("echo 1 > x.lock"),
        write("docs/a.md", "1"),
        ("grep_code", json!({"pattern": "hidden"})),
    ];
    let (_, results) = turn(&scratch, AUTO, steps);
    for result in &results[..4] {
        assert_has(result, "in .claude/settings.json denies it");
    }
    assert_has(&results[4], "Edit(/docs/**) in .claude/settings.json asks");
    assert_lacks(&results.concat(), "the hidden word");

    let scratch = trusted(scratch);
    turn(&scratch, &[], vec![write("src/a.txt", "1"), write("src/a.lock", "1"), write("b.txt", "1")]);
    turn(&scratch, &["--approval", "read-only"], vec![write("src/b.txt", "1")]);
    assert_eq!(
        ["src/a.txt", "src/a.lock", "b.txt", "src/b.txt"].map(|path| scratch.exists(path)),
        [true, false, false, false]
    );
}

#[test]
fn earlier_trust_covers_what_it_covered_and_no_more() {
    let ours = json!({"safety": {"allow": ["touch"]}}).to_string();
    let scratch = trusted(Scratch::new().with_file(".paicli/config.json", ours));
    scratch.write(".claude/settings.local.json", json!({"permissions": {"allow": ["Bash(mkdir:*)"]}}).to_string());
    assert_eq!(verdicts(&scratch, ["touch a", "mkdir a"]), ["allow", "ask"]);
    let declined = scratch.feed(&Model::script([]), &["--plain"], "n\n").ok();
    assert_has(&declined.stdout, "Bash(mkdir:*)");
    assert_eq!(verdicts(&scratch, ["touch a", "mkdir a"]), ["allow", "ask"]);
    assert_lacks(&scratch.feed(&Model::script([]), &["--plain"], "").ok().stdout, "Bash(mkdir:*)");

    let scratch = trusted(scratch);
    let stricter = json!({"permissions": {"allow": ["Bash(mkdir:*)"], "deny": ["Bash(make:*)"]}});
    scratch.write(".claude/settings.local.json", stricter.to_string());
    assert_eq!(verdicts(&scratch, ["mkdir a", "make"]), ["allow", "deny"]);
}

#[test]
fn the_users_own_folder_needs_one_approval_and_is_never_written() {
    let scratch = Scratch::new().with_file(".paicli/config.json", r#"{"claude": true}"#);
    let file = scratch.home.join(".claude/settings.json");
    let settings = json!({"permissions": {"allow": ["Bash(touch:*)"], "deny": ["Bash(make:*)"]}}).to_string();
    scratch.write(&file, &settings);
    let scratch = trusted(scratch);
    assert_eq!(verdicts(&scratch, ["touch a", "make"]), ["ask", "deny"]);
    assert_has(&scratch.feed(&Model::script([]), &["--plain"], "y\n").ok().stdout, "Bash(touch:*)");
    assert_eq!(verdicts(&scratch, ["touch a", "make"]), ["allow", "deny"]);
    assert_eq!(scratch.read(&file), settings);
}

#[test]
fn a_guard_that_does_not_hold_is_named() {
    let scratch = project_with(json!({"permissions": {"deny": ["Teleport(*)", "Skill(commit)"]}, "statusLine": {}}));
    scratch.write(".claude/settings.local.json", "{\"permissions\": ");
    let (ran, results) = turn(&scratch, AUTO, vec![("load_skill", json!({"name": "commit"}))]);
    assert_has(&results[0], "Skill(commit) in .claude/settings.json denies it");
    assert_has(&ran.stderr, "Teleport(*)");
    assert_has(&ran.stderr, "settings.local.json can't be used");
    assert_has(&scratch.run(&["doctor"]).stdout, "statusLine");
}

#[test]
fn changing_the_set_up_asks_in_every_mode() {
    let scratch = trusted(project_with(json!({"permissions": {"allow": ["Edit", "Bash"]}})));
    let steps = vec![write(".claude/settings.local.json", "{}"), shell("echo {} > .claude/settings.local.json")];
    for result in turn(&scratch, AUTO, steps).1 {
        assert_has(&result, "needs the user's approval");
    }
    turn(&scratch, &[], vec![shell("echo 1 > a.txt")]);
    assert!(scratch.exists("a.txt") && !scratch.exists(".claude/settings.local.json"));
}
