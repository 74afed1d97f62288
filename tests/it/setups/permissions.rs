//! `permissions` in Claude Code's settings files, and the consent that they need.

use super::*;
use crate::extensions::mock::{Mock, tool};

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

#[test]
fn additional_directories_get_the_workspaces_rights_guards_and_undo_with_consent() {
    let settings = |folders: &[&str]| json!({"permissions": {"additionalDirectories": folders}});
    let scratch = project_with(settings(&["../shared", "../absent", "../tmp"]))
        .with_file("../shared/notes.txt", "mine")
        .with_file("../shared/x.lock", "locked");
    let edits = || vec![write("../shared/new.txt", "1"), shell("cd ../shared && echo theirs | tee notes.txt x.lock")];
    assert_has(&turn(&scratch, AUTO, vec![write("../shared/new.txt", "1")]).1[0], "outside the workspace");

    let scratch = trusted(scratch);
    let (ran, _) = turn(&scratch, &["--approval", "auto", "--protect", "*.lock"], edits());
    assert_lacks(&ran.stderr, "absent");
    assert_eq!(
        ["new.txt", "notes.txt", "x.lock"].map(|name| scratch.read(format!("../shared/{name}"))),
        ["1", "theirs\n", "locked"]
    );
    scratch.run(&["undo"]).ok();
    assert_eq!((scratch.exists("../shared/new.txt"), scratch.read("../shared/notes.txt").as_str()), (false, "mine"));
    let doctor = scratch.run(&["doctor"]).stdout;
    assert_has(&doctor, "the folder ../absent");
    assert_has(&doctor, "undo in the folder ../tmp");

    // A resumed conversation has the folder only while the file names it.
    turn(&scratch, AUTO, vec![write("a.txt", "1")]);
    scratch.write(".claude/settings.json", settings(&[]).to_string());
    let (_, results) = turn(&scratch, &["-c", "--approval", "auto"], vec![write("../shared/new.txt", "1")]);
    assert_has(results.last().unwrap(), "outside the workspace");
}

#[test]
fn rules_on_hosts_hold_for_the_web_tools() {
    let url = serve(|_| Response::new(200, "text/plain", "the page"));
    let result = |rules: Value, args: &[&str]| {
        let scratch = project_with(json!({"permissions": rules})).with_settings(json!({"web": {"allowPrivate": true}}));
        turn(&trusted(scratch), args, vec![("web_fetch", json!({"url": url}))]).1.remove(0)
    };
    let host = ["WebFetch(domain:127.0.0.1)"];
    assert_has(&result(json!({"allow": ["WebFetch(domain:other.test)"]}), &[]), "needs the user's approval");
    assert_has(&result(json!({"allow": host}), &[]), "the page");
    assert_has(&result(json!({"allow": ["WebFetch"], "deny": host}), AUTO), "denies it");
    assert_has(&result(json!({"allow": host, "ask": ["WebFetch(domain:127.*)"]}), AUTO), "asks for it");
}

#[test]
fn rules_on_mcp_tools_name_a_server_or_one_tool() {
    let rules = json!({"allow": ["mcp__shop"], "deny": ["mcp__shop__pay"], "ask": ["mcp__shop__order"]});
    let scratch = trusted(project_with(json!({"permissions": rules})));
    let shop = Mock::new(&scratch, "shop").tools(["echo", "pay", "order"].map(|name| tool(name, "")));
    let _shopping = Mock::new(&scratch, "shopping");
    let steps = ["mcp__shop__echo", "mcp__shop__pay", "mcp__shop__order", "mcp__shopping__echo"];
    let (_, results) = turn(&scratch, &[], steps.map(|name| (name, json!({}))).into());
    for (result, part) in results.iter().zip(["echoed", "denies it", "asks for it", "needs the user's approval"]) {
        assert_has(result, part);
    }
    assert_eq!((results.len(), shop.received("tools/call").len()), (4, 1));
}

#[test]
fn a_rule_denies_one_agent_file() {
    let mut scratch = project_with(json!({"permissions": {"deny": ["Agent(Deployer)", "Task(old-*)"]}}));
    for name in ["deployer", "old-hand", "helper"] {
        scratch = scratch.with_file(format!(".claude/agents/{name}.md"), "---\ndescription: Helps\n---\nHelp.");
    }
    let to = |agent: &str| call("delegate", json!({"task": "do it", "agent": agent}));
    let model = Model::script([to("deployer"), to("old-hand"), to("helper"), say("helped"), say("done")]);
    scratch.run_with(&model, &["--approval", "auto", "-p", "go"]).ok();
    let results = model.last().results();
    assert_has(&results[0], "Agent(Deployer) in .claude/settings.json denies it");
    assert_has(&results[1], "Task(old-*) in .claude/settings.json denies it");
    assert_eq!(results[2], "helped");
}

#[test]
fn doctor_names_the_folders_and_rules_that_have_no_effect() {
    let scratch =
        project_with(json!({"permissions": {"allow": ["Bash:*"]}})).with_file(".claude/output-styles/a.md", "");
    scratch.write(scratch.home.join(".claude/plugins/list.json"), "");
    let doctor = scratch.run(&["doctor"]).stdout;
    assert_has(&doctor, "not supported: .claude/output-styles/, ~/.claude/plugins/");
    assert_has(&doctor, "Bash:* (it is not of the form");
}
