//! The two profiles, and what the model is told of the project.

use crate::support::*;

fn first_request(scratch: &Scratch) -> Chat {
    let model = Model::script([say("ok")]);
    scratch.run_with(&model, &["-p", "hi"]).ok();
    model.last()
}

fn lean() -> Scratch {
    Scratch::new().with_env("PAICLI_PROFILE", " Lean ")
}

#[test]
fn the_window_picks_the_profile_unless_a_setting_does() {
    let is_lean = |scratch: Scratch| first_request(&scratch).tool_names().len() <= 6;
    let window = |tokens| Scratch::new().with_env("PAICLI_CONTEXT_WINDOW", tokens);
    assert!(is_lean(window("32768")) && !is_lean(window("32769")));
    assert!(!is_lean(window("8000").with_env("PAICLI_PROFILE", "full")));
    let for_model = json!({"providers": {"custom": {"profile": "full", "models": {"test-*": {"profile": "lean"}}}}});
    assert!(is_lean(Scratch::new().with_settings(for_model)));
    let unknown = Scratch::new().with_env("PAICLI_PROFILE", "tiny").run_with(&Model::script([]), &["-p", "hi"]);
    assert_has(&unknown.exits(2).stderr, "full or lean");
}

#[test]
fn lean_is_small_and_keeps_all_that_is_the_users() {
    let scratch = lean().with_file("src/a.py", "");
    let bare = first_request(&scratch);
    assert!(bare.0.to_string().len() < 2500 && !bare.tool_names().contains(&"load_skill"));
    assert_has(&bare.text(), "Files: src/a.py");
    scratch.write("PAI.md", "Builds use just.");
    scratch.write(".paicli/skills/ship/SKILL.md", "---\ndescription: Ships it\n---\nShip.");
    scratch.write(scratch.data.join("prompts/runtime.md"), "On {{os}} in {{workspace}}.");
    scratch.write(scratch.data.join("prompts/tools/read_file.md"), "Peek.");
    let request = first_request(&scratch);
    for part in ["Builds use just.", "ship: Ships it", &format!("in {}.", scratch.work.display())] {
        assert_has(&request.text(), part);
    }
    assert_lacks(&request.text(), "code-review");
    assert!(request.tool_names().len() <= 6 && request.tool_names().contains(&"load_skill"));
    assert_eq!(request.0["tools"][0]["function"]["description"], "Peek.");
}

#[test]
fn lean_says_what_it_holds_back_and_runs_it_by_name() {
    let (scratch, model) = (lean().with_file("a", ""), Model::answering(|_| call("echo", json!({}))));
    assert_has(&scratch.run_with(&model, &["-p", "/tools"]).ok().stdout, "held back: list_dir");
    assert_has(&scratch.run_with(&model, &["doctor"]).stdout, "held back: list_dir");
    assert_eq!(scratch.result(("list_dir", json!({}))), "a");
}

#[test]
fn the_model_is_told_of_the_project_once() {
    let scratch = Scratch::new().with_file("Cargo.toml", "").with_file("src/a.rs", "").with_file(".gitignore", "out/");
    scratch.write("out/junk", "");
    git2::Repository::init_opts(&scratch.work, git2::RepositoryInitOptions::new().initial_head("topic")).unwrap();
    let model = Model::script([calls([write("new.md", "")]), say("one"), say("two")]);
    scratch.run_with(&model, super::AUTO).ok();
    scratch.run_with(&model, &["-c", "--approval", "auto", "-p", "more"]).ok();
    let system = &model.last().texts("system")[0];
    for part in ["Branch: topic.", "?? Cargo.toml", "Top level: src/, Cargo.toml, .gitignore\n", "`cargo test`"] {
        assert_has(system, part);
    }
    assert_eq!(model.last().text().matches("Top level").count(), 1);
    assert!(model.requests().windows(2).all(|pair| pair[1].extends(&pair[0])));
}

#[test]
fn a_crowded_project_keeps_the_first_request_within_its_budget() {
    let scratch = Scratch::new().with_file("package.json", r#"{"scripts": {"test": "x", "lint": "x", "check": "x"}}"#);
    git2::Repository::init(&scratch.work).unwrap();
    for number in 0..300 {
        scratch.write(format!("一个名字很长的文件-{number}.txt"), "");
    }
    let size = first_request(&scratch).0.to_string().len();
    assert!(size < 12_000, "{size} bytes");
}
