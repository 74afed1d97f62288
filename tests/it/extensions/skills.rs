//! Skills: finding them, loading them in steps, and keeping three active.

use std::os::unix::fs::symlink;

use super::mock::AUTO;
use crate::support::*;

fn manifest(name: &str) -> String {
    format!("---\nname: {name}\ndescription: About {name}\n---\nBODY-{name} $ARGUMENTS\n")
}

fn with_skills(names: &[&str]) -> Scratch {
    let add =
        |scratch: Scratch, name: &&str| scratch.with_file(format!(".paicli/skills/{name}/SKILL.md"), manifest(name));
    names.iter().fold(Scratch::new(), add)
}

fn load(name: &str) -> (&'static str, Value) {
    ("load_skill", json!({"name": name}))
}

fn load_file(name: &str, file: &str) -> (&'static str, Value) {
    ("load_skill", json!({"name": name, "file": file}))
}

#[test]
fn skills_load_as_people_save_them_and_rejected_ones_are_listed() {
    let scratch = Scratch::new();
    scratch.write(".paicli/skills/bom/SKILL.md", format!("\u{feff}{}", manifest("bom")));
    scratch.write(".claude/skills/crlf/SKILL.md", manifest("crlf").replace('\n', "\r\n"));
    scratch.write(".agents/skills/colon/SKILL.md", "---\nname: colon\ndescription: Use for: logs\n---\nx");
    scratch.write(
        scratch.data.join("skills/gbk/skill.md"),
        encoding_rs::GBK.encode("---\ndescription: 查看日志\n---\nx").0,
    );
    scratch.write(scratch.home.join("elsewhere/SKILL.md"), manifest("linked"));
    symlink(scratch.home.join("elsewhere"), scratch.work.join(".paicli/skills/linked")).expect("a link");
    symlink("nowhere", scratch.work.join(".paicli/skills/dangling")).expect("a link");
    scratch.write(".paicli/skills/bare/SKILL.md", "---\nname: bare\n---\nx");

    let rows = scratch.run(&["skills", "--json"]).ok().json();
    let row = |name: &str| rows.as_array().and_then(|rows| rows.iter().find(|row| row["name"] == name)).expect(name);
    let described =
        [("bom", "About bom"), ("crlf", "About crlf"), ("linked", "About linked"), ("colon", "Use for: logs")];
    for (name, description) in described.into_iter().chain([("gbk", "查看日志")]) {
        assert_eq!(row(name)["description"], description);
    }
    assert_eq!(row("dangling")["status"], "rejected");
    assert_has(
        &scratch.run(&["skills"]).ok().stdout,
        "Rejected .paicli/skills/bare: its front matter has no description",
    );
    assert_has(&scratch.result(load("bare")), "no description");
}

#[test]
fn a_skill_comes_in_three_steps_and_the_projects_wins() {
    let scratch = with_skills(&["commit"]).with_file(".paicli/skills/commit/references/表.md", "REFERENCE");
    scratch.write(scratch.data.join("skills/commit/SKILL.md"), "---\ndescription: Mine\n---\nMINE");
    let model = Model::script([calls([load("commit")]), calls([load_file("commit", "references/表.md")]), say("ok")]);
    scratch.run_with(&model, &["--approval", "read-only", "-p", "go"]).ok();
    let [first, second, third] = &model.requests()[..] else { panic!("three requests") };
    assert_has(&first.texts("system")[0], "- commit: About commit");
    assert_lacks(&first.text(), "BODY");
    assert_has(&second.results()[0], "BODY-commit");
    assert_has(&second.results()[0], "references/表.md");
    assert_lacks(&second.text(), "REFERENCE");
    assert_eq!(third.results()[1], "REFERENCE");
    assert_eq!(third.text().matches("BODY-commit").count(), 1);
    assert!(third.extends(first));
}

#[test]
fn no_file_comes_from_outside_the_skills_folder() {
    let scratch =
        with_skills(&["a", "ab"]).with_file("private.txt", "PRIVATE").with_file(".paicli/skills/a/.env", "PRIVATE");
    let private = scratch.work.join("private.txt");
    symlink(&private, scratch.work.join(".paicli/skills/a/link.md")).expect("a link");
    let files = ["../../../private.txt", "../ab/SKILL.md", "link.md", &private.to_string_lossy(), ".env", "absent.md"];
    for result in scratch.results(files.map(|file| load_file("a", file))) {
        assert!(result.starts_with("Error") && !result.contains("PRIVATE") && !result.contains("BODY"), "{result}");
    }
}

#[test]
fn a_private_key_of_any_name_is_no_part_of_a_skill() {
    let scratch = with_skills(&["a"]).with_file(".paicli/skills/a/deploy", "-----BEGIN PRIVATE KEY-----\nzebra\n");
    let result = scratch.result(load_file("a", "deploy"));
    assert_has(&result, "may hold secrets");
    assert_lacks(&result, "zebra");
}

#[test]
fn a_linked_skill_opens_its_folder_to_the_file_tools_only_if_it_is_the_users() {
    for is_users in [true, false] {
        let scratch = Scratch::new();
        let (real, parent) = (scratch.home.join("real"), if is_users { &scratch.home } else { &scratch.work });
        scratch.write(real.join("SKILL.md"), manifest("a"));
        scratch.write(real.join("run.py"), "SCRIPT");
        scratch.write(parent.join(".agents/skills/.keep"), "");
        symlink(&real, parent.join(".agents/skills/a")).expect("a link");
        let model =
            Model::script([calls([load("a")]), calls([read(&real.join("run.py").to_string_lossy())]), say("ok")]);
        scratch.run_with(&model, &AUTO).ok();
        assert_eq!(model.last().results()[1].contains("SCRIPT"), is_users);
    }
}

#[test]
fn the_least_recently_used_gives_way_and_only_active_bodies_survive_compaction() {
    let scratch = with_skills(&["a", "b", "c", "d"]).with_file(".paicli/skills/a/more.md", "more");
    let model = Model::script([calls(["a", "b", "c"].map(load)), calls([load_file("a", "more.md")]), say("ok")]);
    scratch.run_with(&model, &AUTO).ok();
    assert_lacks(&model.last().text(), "No longer active");

    let model = Model::script([calls([load("d")]), say("ok")]);
    scratch.run_with(&model, &["-c", "--approval", "auto", "-p", "next"]).ok();
    assert_has(model.last().texts("user").last().expect("a note"), "stay active: b.");
    assert!(model.last().extends(&model.requests()[0]));

    let model = Model::answering(|_| say("A summary of the work so far."));
    scratch.feed(&model, &["-c", "--plain"], "one\ntwo\nthree\nfour\n/compact\nafter\n").ok();
    let bodies = ["a", "b", "c", "d"].map(|name| model.last().text().matches(&format!("BODY-{name}")).count());
    assert_eq!(bodies, [1, 0, 1, 1]);
}

#[test]
fn a_slash_command_runs_a_skill_that_the_model_may_not_start() {
    let text = "---\ndescription: Deploys\ndisable-model-invocation: true\n---\nShip to $ARGUMENTS.";
    let scratch = Scratch::new().with_file(".paicli/skills/deploy/SKILL.md", text);
    let model = Model::answering(|_| say("ok"));
    for line in ["/deploy 测试 'env", "/skill Deploy 测试 'env"] {
        scratch.run_with(&model, &["-p", line]).ok();
        assert_has(&model.last().text(), "Ship to 测试 'env.");
        assert_has(model.last().texts("user").last().expect("the words"), "/deploy 测试 'env");
        assert_lacks(&model.last().text(), "Deploys");
    }
    assert_has(&scratch.result(load("deploy")), "Only the user");
    assert_has(&scratch.run_with(&model, &["-p", "/deplyo"]).exits(1).stderr, "Did you mean /deploy?");
}

#[test]
fn a_new_skill_is_announced_without_rewriting_the_prompt() {
    let scratch = Scratch::new();
    let model = Model::answering(|_| say("ok"));
    scratch.run_with(&model, &["-p", "one"]).ok();
    scratch.write(".paicli/skills/late/SKILL.md", manifest("late"));
    scratch.run_with(&model, &["-c", "-p", "two"]).ok();
    assert_has(&model.last().text(), "About late");
    assert!(model.last().extends(&model.requests()[0]));
}

#[test]
fn the_built_in_skills_need_no_files() {
    let names = ["code-review", "debug-test", "commit", "web-research", "write-skill"];
    for (name, result) in names.iter().zip(Scratch::new().results(names.map(load))) {
        assert!(result.starts_with(&format!("Follow the skill \"{name}\"")) && result.len() > 1000, "{result}");
    }
}
