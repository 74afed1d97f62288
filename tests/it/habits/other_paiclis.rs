//! The commands, flags and files of the Java and the Python PaiCLI.

use super::*;

#[test]
fn old_commands_work_or_say_what_to_use() {
    let (scratch, model) = (Scratch::new(), echo());
    let cases = [
        ("/mem", "Nothing is remembered"),
        ("/config", "config.json"),
        ("/status", "custom/test-model"),
        ("/model info", "Context window"),
        ("/mode ask", "Approval: ask"),
        ("/mode auto", "/approval auto"),
        ("/index", "/search"),
        ("/task list", "/jobs"),
        ("/skill reload", "code-review"),
    ];
    for (line, answer) in cases {
        assert_has(&scratch.run_with(&model, &["-p", line]).ok().stdout, answer);
    }
    let first_line = |line| scratch.run_with(&model, &["-p", line]).ok().stdout.lines().next().map(String::from);
    assert_eq!(first_line("/ctx"), first_line("/context"));
    assert_has(&converse(&scratch, &model, &["/mode auto", "/approval"]), "Approval: ask");
    assert!(model.requests().is_empty());
}

#[test]
fn a_command_of_the_users_own_goes_before_an_old_name() {
    for name in ["status", "mem", "撤销", "plan写作"] {
        let (scratch, model) = (Scratch::new().with_file(format!(".paicli/commands/{name}.md"), "Mine."), echo());
        converse(&scratch, &model, &[&format!("/{name}")]);
        assert_has(&model.last().text(), "Mine.");
    }
}

#[test]
fn only_a_near_command_is_suggested() {
    let (scratch, model) = (Scratch::new(), echo());
    let error = |line| scratch.run_with(&model, &["-p", line]).exits(1).stderr;
    for (line, meant) in [("/udno", "/undo"), ("/aproval", "/approval"), ("/sess", "/sessions"), ("/撤销一下", "/undo")]
    {
        assert_has(&error(line), &format!("Did you mean {meant}?"));
    }
    for line in ["/wechat", "/deploy", "/login", "/你好"] {
        assert_lacks(&error(line), "Did you mean");
    }
}

#[test]
fn a_bare_exit_leaves_a_conversation_and_is_a_task_for_print() {
    let (scratch, model) = (Scratch::new(), echo());
    for word in ["exit", " Quit "] {
        converse(&scratch, &model, &[word, "never read"]);
        assert!(model.requests().is_empty());
    }
    converse(&scratch, &model, &["exit codes are wrong"]);
    assert_eq!(last_words(&model), "exit codes are wrong");
    assert_has(&scratch.run_with(&model, &["--prompt", "exit"]).ok().stdout, "Reply 1.");

    let mut term = crate::tui::term::Term::open(&scratch, &model.url, &[]);
    term.submit("exit");
    assert_eq!(term.exit_code(), 0);
}

fn user_of_a_server_with_a_list() -> Scratch {
    let url = serve(|request| match request.path.as_str() {
        "/v1/models" => Response::json(200, json!({"data": [{"id": "small"}, {"id": "large:latest"}]})),
        _ => error(404, "not found"),
    });
    Scratch::new().with_env("PAICLI_BASE_URL", &format!("{url}/v1")).with_env("PAICLI_MODEL", "small")
}

fn type_lines(scratch: &Scratch, lines: &str) -> String {
    let file = scratch.home.join("stdin");
    scratch.write(&file, lines);
    let input = std::fs::File::open(file).expect("the input");
    Ran::from(scratch.command(&["--plain"]).stdin(input).output()).ok().stdout
}

#[test]
fn model_list_lists_and_switches_nothing() {
    let shown = type_lines(&user_of_a_server_with_a_list(), "/model list\n/model info\n");
    assert_has(&shown, "custom/large:latest");
    assert_lacks(&shown, "custom/list");
    assert_lacks(&shown, "The model is now");
}

#[test]
fn a_model_that_the_server_does_not_list_needs_a_yes() {
    let scratch = user_of_a_server_with_a_list();
    let refused = type_lines(&scratch, "/model smal\nn\n");
    assert_has(&refused, "does not list smal");
    assert_lacks(&refused, "The model is now");
    assert_has(&type_lines(&scratch, "/model smal\ny\n"), "The model is now custom/smal,");
    assert_has(&type_lines(&scratch, "/model large\n"), "The model is now custom/large,");
    assert_has(&scratch.run(&["-p", "/model other"]).ok().stdout, "The model is now custom/other,");
    assert_has(&converse(&Scratch::new(), &echo(), &["/model other"]), "The model is now custom/other,");
}

#[test]
fn memory_clear_asks_and_archives_only_what_is_visible_here() {
    let (scratch, model) = (Scratch::new(), echo());
    let home = scratch.home.to_str().unwrap();
    let id = scratch.run(&["memory", "add", "项目使用 Java 17", "--json"]).ok().json()[0]["id"].clone();
    scratch.run(&["memory", "add", "Another project uses Go", "--cwd", home]).ok();
    let listed = |folder: &str| scratch.run(&["memory", "list", "--cwd", folder]).ok().stdout;

    assert_has(&scratch.run(&["memory", "clear"]).exits(2).stderr, "--yes");
    converse(&scratch, &model, &["/memory clear", "n"]);
    assert_has(&listed("."), "Java 17");

    assert_has(&converse(&scratch, &model, &["/mem clear", "y"]), "Archived 1 fact.");
    assert_lacks(&listed("."), "Java 17");
    assert_has(&listed(home), "uses Go");

    scratch.run(&["memory", "restore", id.as_str().unwrap()]).ok();
    assert_eq!(scratch.run(&["memory", "clear", "--yes", "--json"]).ok().json()[0]["id"], id);
}

#[test]
fn memory_replace_archives_the_old_fact_and_keeps_its_scope() {
    let scratch = Scratch::new();
    let old = scratch.run(&["memory", "add", "--global", "项目使用 Java 17", "--json"]).ok().json();
    converse(&scratch, &echo(), &[&format!("/memory replace {} 项目使用 Java 21", old[0]["id"].as_str().unwrap())]);
    let facts = scratch.run(&["memory", "list", "--json"]).ok().json();
    assert_eq!(facts.as_array().unwrap().len(), 1);
    assert_eq!([&facts[0]["content"], &facts[0]["metadata"]["scope"]], ["项目使用 Java 21", "global"]);
    assert_has(&scratch.run(&["memory", "list", "--all"]).ok().stdout, "Java 17");
    assert_has(&scratch.run(&["memory", "replace", "fact-none", "x"]).exits(1).stderr, "fact-none");
}

#[test]
fn a_skill_that_is_off_in_skills_json_is_neither_offered_nor_run() {
    let skill = "---\nname: deploy\ndescription: Ships the shop.\n---\nShip it.";
    let (scratch, model) = (Scratch::new().with_file(".paicli/skills/deploy/SKILL.md", skill), echo());
    let file = scratch.data.join("skills.json");
    scratch.write(&file, r#"{"disabled": ["deploy", "gone"], "trusted": {"a": 1}}"#);
    let saved = || serde_json::from_str::<Value>(&scratch.read(&file)).unwrap();

    assert_has(&converse(&scratch, &model, &["/deploy", "hello"]), "/skill on deploy");
    assert_lacks(&model.last().text(), "Ships the shop");
    assert_has(&scratch.result(("load_skill", json!({"name": "deploy"}))), "turned off");
    let rows = scratch.run(&["skills", "--json"]).ok().json();
    assert!(rows.as_array().unwrap().iter().any(|row| row["name"] == "deploy" && row["status"] == "disabled"));

    converse(&scratch, &model, &["/skill on deploy", "/skill off commit", "/deploy"]);
    assert_has(&model.last().text(), "Ship it.");
    assert_eq!(saved(), json!({"disabled": ["commit", "gone"], "trusted": {"a": 1}}));
    scratch.run_with(&model, &["-p", "/skill off absent"]).exits(1);
    assert_eq!(saved()["disabled"], json!(["commit", "gone"]));
}

#[test]
fn a_broken_skills_json_is_named_and_never_overwritten() {
    for broken in [r#"{"disabled": ["a""#, r#"{"disabled": "a"}"#] {
        let (scratch, model) = (Scratch::new(), echo());
        let file = scratch.data.join("skills.json");
        scratch.write(&file, broken);
        assert_has(&scratch.run_with(&model, &["-p", "hello"]).ok().stderr, "skills.json");
        scratch.run_with(&model, &["-p", "/skill off commit"]).exits(1);
        assert_eq!(scratch.read(&file), broken);
    }
}

#[test]
fn the_python_paiclis_memory_is_mentioned_once_and_left_alone() {
    let (scratch, model) = (Scratch::new(), echo());
    let database = scratch.data.join("memory.db");
    scratch.write(&database, "SQLite format 3\0");
    let first = converse(&scratch, &model, &["hello"]);
    assert_has(&first, "memory.db");
    assert_has(&first, "paicli memory add");
    assert_lacks(&converse(&scratch, &model, &["hello"]), "memory.db");
    assert_eq!(scratch.read(&database), "SQLite format 3\0");
}
