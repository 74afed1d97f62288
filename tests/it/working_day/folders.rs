//! Starting in one package of a repository, and adding folders.

use crate::support::*;

pub const IN_WEB: [&str; 4] = ["--cwd", "packages/web", "--approval", "auto"];

pub fn monorepo() -> Scratch {
    let scratch = Scratch::new()
        .with_file("AGENTS.md", "Root rule.")
        .with_file(".agents/skills/release/SKILL.md", "---\nname: release\ndescription: Cut a release\n---\nSteps.")
        .with_file("packages/web/AGENTS.md", "Web rule.")
        .with_file("packages/web/app.js", "app\n")
        .with_file("packages/send/src/a.js", "needle\n")
        .with_file("packages/send/.env", "needle=1\n");
    git2::Repository::init(&scratch.work).expect("a repository");
    scratch
}

pub fn in_web(scratch: &Scratch, model: &Model, more: &[&str]) -> Ran {
    scratch.run_with(model, &[&IN_WEB[..], more].concat()).ok()
}

#[test]
fn the_whole_repository_is_read_and_its_instructions_come_from_the_root_down() {
    let search = ("grep_code", json!({"pattern": "needle", "path": "../.."}));
    let model = Model::script([calls([read("../send/src/a.js"), search, read("../send/.env")]), say("Done.")]);
    in_web(&monorepo(), &model, &["-p", "go"]);
    let (prompt, results) = (model.last().texts("system").remove(0), model.last().results());
    assert!(prompt.find("Root rule.").unwrap() < prompt.find("Web rule.").unwrap());
    assert_has(&prompt, "release: Cut a release");
    assert_has(&results[0], "needle");
    assert_has(&results[1], "../send/src/a.js:1");
    assert_lacks(&results[1], ".env");
    assert_has(&results[2], "holds secrets");
}

#[test]
fn a_repository_at_the_home_folder_widens_nothing() {
    let scratch = Scratch::new();
    git2::Repository::init(&scratch.home).unwrap();
    for file in ["AGENTS.md", "diary.txt", "shop/a.txt"] {
        scratch.write(scratch.home.join(file), "private words");
    }
    let model = Model::script([calls([read("../diary.txt")]), say("Done.")]);
    scratch.run_with(&model, &["--cwd", "../home/shop", "--approval", "auto", "-p", "go"]).ok();
    assert_lacks(&model.last().text(), "private words");
}

#[test]
fn unattended_a_write_to_another_package_is_refused_and_names_the_flag() {
    let scratch = monorepo();
    let writes = [edit("../send/src/a.js", "needle", "pin"), shell("echo x > ../send/src/b.js")];
    let model = Model::script([calls(writes), say("Done.")]);
    in_web(&scratch, &model, &["-p", "go"]);
    assert_has(&model.last().results()[0], "`--add-dir ../send`");
    assert_eq!(scratch.read("packages/send/src/a.js"), "needle\n");
    // Without a sandbox, the command is not stopped.
    assert!(scratch.exists("packages/send/src/b.js") || model.last().results()[1].contains("`--add-dir ../send`"));
}

#[test]
fn the_first_write_asks_once_and_a_resumed_conversation_keeps_the_folder() {
    let scratch = monorepo();
    let model = Model::script([
        calls([write("../send/b.js", "b"), write("../send/src/c.js", "c")]),
        say("Done."),
        calls([write("../send/d.js", "d")]),
        say("Done."),
    ]);
    let ran = scratch.feed(&model, &[&IN_WEB[..], &["--plain"]].concat(), "go\ny\n").ok();
    assert_eq!(ran.stdout.matches("Add its folder?").count(), 1);
    in_web(&scratch, &model, &["-c", "-p", "more"]);
    assert!(["b.js", "src/c.js", "d.js"].iter().all(|file| scratch.exists(format!("packages/send/{file}"))));
}

#[test]
fn a_declined_folder_is_not_asked_about_again() {
    let scratch = monorepo();
    let model = Model::script([calls([write("../send/b.js", "b")]), calls([write("../send/c.js", "c")]), say("Done.")]);
    let ran = scratch.feed(&model, &[&IN_WEB[..], &["--plain"]].concat(), "go\nn\n").ok();
    assert_eq!(ran.stdout.matches("Add its folder?").count(), 1);
    assert!(model.last().results().iter().all(|result| result.starts_with("Refused")));
}

#[test]
fn an_added_folder_has_the_guards_and_the_protection() {
    let scratch = monorepo().with_file("packages/send/x.lock", "locked").with_file("packages/send/gen/g.js", "made");
    let overwrite = shell("cd ../send && echo no > x.lock && echo no > gen/g.js && echo yes > free.js");
    let model = Model::script([calls([write("../send/.git/config", "x"), overwrite]), say("Done.")]);
    in_web(&scratch, &model, &["--add-dir", "../send", "--protect", "*.lock", "--protect", "../send/gen", "-p", "go"]);
    assert_has(&model.last().results()[0], "Refused");
    let read = |file: &str| scratch.read(format!("packages/send/{file}"));
    assert_eq!([read("x.lock"), read("gen/g.js"), read("free.js")], ["locked", "made", "yes\n"]);
}

#[test]
fn protecting_an_absolute_path_leaves_its_namesake_in_an_added_folder_free() {
    let scratch = monorepo().with_file("packages/web/keep.js", "kept");
    let model = Model::script([calls([write("keep.js", "no"), write("../send/keep.js", "yes")]), say("Done.")]);
    let kept = scratch.work.join("packages/web/keep.js");
    in_web(&scratch, &model, &["--add-dir", "../send", "--protect", kept.to_str().unwrap(), "-p", "go"]);
    assert_has(&model.last().results()[0], "protected");
    assert_eq!([scratch.read("packages/web/keep.js"), scratch.read("packages/send/keep.js")], ["kept", "yes"]);
}

#[test]
fn one_undo_takes_back_the_work_in_every_folder() {
    for added in ["../send", "../..", "../../../elsewhere"] {
        let scratch = monorepo();
        let folder = if added.ends_with("elsewhere") { added } else { "../send" };
        let path = |file: &str| format!("packages/web/{folder}/{file}");
        for file in ["edited", "removed", "appended"] {
            scratch.write(path(file), "mine\n");
        }
        let command = format!("rm {folder}/removed; echo more | tee -a app.js {folder}/appended");
        let (edited, new) = (format!("{folder}/edited"), format!("{folder}/new/file"));
        let model =
            Model::script([calls([edit(&edited, "mine", "theirs"), write(&new, "n"), shell(&command)]), say("Done.")]);
        let ran = in_web(&scratch, &model, &["--add-dir", added, "-p", "go", "--output-format", "json"]);
        assert_eq!(ran.json()["changed_files"].as_array().unwrap().len(), 5, "{}", ran.stdout);
        scratch.run(&["--cwd", "packages/web", "undo"]).ok();
        assert!(["edited", "removed", "appended"].iter().all(|file| scratch.read(path(file)) == "mine\n"), "{added}");
        assert!(!scratch.exists(path("new")) && scratch.read("packages/web/app.js") == "app\n");
        scratch.run(&["--cwd", "packages/web", "redo"]).ok();
        assert_eq!(scratch.read(path("appended")), "mine\nmore\n");
    }
}

#[test]
fn a_folder_that_cannot_be_added_is_an_error() {
    let (scratch, model) = (Scratch::new(), Model::script([]));
    for (folder, cause) in [("absent", "that exists"), ("~", "all your files"), ("/", "all your files")] {
        assert_has(&scratch.run_with(&model, &["--add-dir", folder, "-p", "go"]).exits(2).stderr, cause);
    }
}

#[test]
fn another_path_is_read_after_a_yes() {
    let scratch = Scratch::new().with_file("../notes/todo.txt", "buy milk");
    let model = Model::script([calls([read("../notes/todo.txt")]), say("Done.")]);
    assert_has(&scratch.feed(&model, &["--plain"], "go\ny\n").ok().stdout, "outside the workspace");
    assert_has(&model.last().results()[0], "buy milk");
}

#[test]
fn file_tools_write_where_commands_may() {
    let scratch = Scratch::new().with_file("../cache/old", "");
    let settings = json!({"safety": {"writable": [scratch.work.join("../cache")]}});
    let scratch = scratch.with_settings(settings);
    scratch.results([write("../cache/a", "a"), write("../tmp/b", "b")]);
    assert!(scratch.exists("../cache/a") && scratch.exists("../tmp/b"));
}

#[test]
fn every_instruction_file_is_read_unless_it_repeats_another() {
    let scratch = Scratch::new()
        .with_file("PAI.md", "One line.")
        .with_file("AGENTS.md", "Shared text.")
        .with_file("CLAUDE.md", "Shared text.\r\n")
        .with_file("CLAUDE.local.md", "Local text.")
        .with_file(".claude/CLAUDE.md", "Inner text.")
        .with_file(".claude/rules/api/errors.md", "Rule text.")
        .with_file("../home/.claude/CLAUDE.md", "Own text.");
    let prompt = scratch.run(&["prompt"]).ok().stdout;
    for text in ["One line.", "Shared text.", "Local text.", "Inner text.", "Rule text.", "Own text."] {
        assert_eq!(prompt.matches(text).count(), 1, "{text}");
    }
    scratch.write(scratch.data.join("PAI.md"), "Mine.");
    assert_lacks(&scratch.run(&["prompt"]).ok().stdout, "Own text.");
}

#[test]
fn changed_files_in_another_package_are_listed_as_tools_show_them() {
    let scratch = monorepo();
    let model = Model::script([
        calls([edit("../send/src/a.js", "needle", "pin"), shell("echo b > ../send/b.js")]),
        say("Done."),
    ]);
    let ran = in_web(&scratch, &model, &["--add-dir", "../send", "-p", "go", "--output-format", "json"]);
    let changed = json!(["../send/b.js", "../send/src/a.js"]);
    assert_eq!(ran.json()["changed_files"], changed);
    assert_eq!(scratch.run(&["--cwd", "packages/web", "snapshots", "--json"]).ok().json()[0]["files"], changed);
    for command in ["diff", "undo", "redo"] {
        let shown = scratch.run(&["--cwd", "packages/web", command]).ok().stdout;
        assert_has(&shown, "../send/src/a.js");
        assert_lacks(&shown, "packages/send");
    }
}

#[test]
fn ranked_search_covers_the_repository_and_added_folders_with_the_workspace_first() {
    let scratch = monorepo();
    for folder in ["packages/web", "packages/send", "../tests/lib"] {
        scratch.write(format!("{folder}/fee.js"), "function needleFee() {}\n");
    }
    let search = ("search_code", json!({"query": "needle fee"}));
    let model = Model::script([calls([search, ("grep_code", json!({"pattern": "absent"}))]), say("Done.")]);
    in_web(&scratch, &model, &["--add-dir", "../../../tests/lib", "-p", "go"]);
    let results = model.last().results();
    assert!(results[0].starts_with("fee.js:1-1 needleFee"), "{}", results[0]);
    assert_has(&results[0], "\n../send/fee.js:1-1 needleFee\n1\tfunction needleFee");
    assert_has(&results[0], "/tests/lib/fee.js:1-1 needleFee\n1\tfunction needleFee");
    assert_lacks(&results[0], ".env");
    assert_has(&results[1], "For the whole repository, use path=../..");
    // The index still holds the folder, but it is no longer added.
    assert_lacks(&scratch.run(&["--cwd", "packages/web", "search", "needle fee"]).ok().stdout, "lib/fee.js");
}

#[test]
fn in_a_huge_repository_ranked_search_keeps_to_the_workspace_and_says_so() {
    let scratch = monorepo();
    for number in 0..260 {
        let sparse = std::fs::File::create(scratch.work.join(format!("packages/send/{number}.js"))).unwrap();
        sparse.set_len(2 << 20).unwrap();
    }
    let ran = scratch.run(&["--cwd", "packages/web", "search", "app needle"]).ok();
    assert_has(&ran.stdout, "app.js");
    assert_lacks(&ran.stdout, "../send");
    assert_has(&ran.stderr, "../.. is too large to index");
}

#[test]
fn the_checks_of_the_repository_are_named_in_a_package_that_has_none() {
    let scratch = monorepo().with_file("package.json", r#"{"scripts": {"test": "uvu"}}"#);
    let model = Model::script([say("Done.")]);
    in_web(&scratch, &model, &["-p", "go"]);
    assert_has(&model.last().text(), "with cwd=../..: `npm test`");
}

#[test]
fn the_flag_that_adds_a_folder_can_be_pasted() {
    let scratch =
        monorepo().with_file("packages/库 lib/a.js", "a").with_file("packages/web/run.sh", "echo x > '../库 lib/b.js'");
    let model = Model::script([calls([write("../库 lib/c.js", "c")]), calls([shell("bash run.sh")]), say("Done.")]);
    let json = in_web(&scratch, &model, &["-p", "go", "--output-format", "json"]).json();
    assert_eq!(json["refused"][0]["allowed_by"], "--add-dir '../库 lib'");
    assert!(scratch.exists("packages/库 lib/b.js") || model.last().results()[1].contains("`--add-dir '../库 lib'`"));
    assert_has(&in_web(&scratch, &model, &["-p", "/add-dir ../库 lib"]).stdout, "库 lib is part of the workspace");
}

#[test]
fn git_asks_for_the_whole_repository_before_it_rewrites_the_working_tree() {
    let rewriting = [
        "checkout other",
        "checkout other --",
        "checkout app.js",
        "stash",
        "-C . merge other",
        "switch -c new other",
        "restore :/",
    ];
    let local = [
        "checkout -b new",
        "checkout AGENTS.md",
        "checkout gone.js",
        "checkout other -- gone",
        "switch -c new",
        "bisect log",
        "add .",
    ];
    for arguments in rewriting.into_iter().chain(local) {
        let scratch = monorepo();
        let git = git2::Repository::open(&scratch.work).unwrap();
        let author = git2::Signature::now("test", "test@example.com").unwrap();
        let empty = git.find_tree(git.treebuilder(None).unwrap().write().unwrap()).unwrap();
        git.commit(Some("refs/heads/app.js"), &author, &author, "A branch that is named like a file", &empty, &[])
            .unwrap();
        let model = Model::script([calls([shell(&format!("git {arguments}"))]), say("Done.")]);
        let input = if rewriting.contains(&arguments) { "go\ny\n" } else { "go\n" };
        let shown = scratch.feed(&model, &[&IN_WEB[..], &["--plain"]].concat(), input).ok().stdout;
        assert_eq!(shown.contains("Add the repository"), rewriting.contains(&arguments), "{arguments}: {shown}");
        assert_lacks(&model.last().results()[0], "Refused");
    }
}

#[test]
fn unattended_git_is_refused_where_the_sandbox_would_stop_it_halfway() {
    let scratch = monorepo();
    let model = Model::script([calls([shell("git checkout other")]), say("Done.")]);
    let json = in_web(&scratch, &model, &["-p", "go", "--output-format", "json"]).json();
    let allowed_by = if super::sandboxed::has_sandbox(&scratch) { json!("--add-dir ../..") } else { Value::Null };
    assert_eq!(json["refused"][0]["allowed_by"], allowed_by);
}
