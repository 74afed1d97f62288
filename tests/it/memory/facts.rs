//! Saving facts, and the file that holds them.

use std::os::unix::fs::PermissionsExt;

use super::*;

const JAVA_FILE: &str = include_str!("../../fixtures/memory/java.json");

#[test]
fn a_fact_is_stored_as_the_java_paicli_reads_it() {
    let scratch = Scratch::new().with_file("justfile", "build:\n");
    let id = add(&scratch, &["Builds use just", "--file", "justfile"]);
    let file = scratch.data.join(MEMORY_FILE);
    let row = &serde_json::from_str::<Value>(&scratch.read(&file)).unwrap()[0];
    assert!(id.starts_with("fact-") && id.len() == 13 && row["timestamp"].as_str().unwrap().ends_with('Z'), "{row}");
    assert_eq!((&row["type"], &row["tokenCount"]), (&json!("FACT"), &json!(4)));
    assert_eq!((&row["metadata"]["scope"], &row["metadata"]["project"]), (&json!("project"), &json!(scratch.work)));
    assert!(row["metadata"].as_object().unwrap().values().all(Value::is_string), "{row}");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    scratch.run(&["memory", "delete", &id]).ok();
    assert_has(&scratch.run(&["memory", "delete", &id]).exits(1).stderr, "memory list");
    assert!(contents(&scratch, &["list"]).is_empty());
}

#[test]
fn a_projects_fact_is_visible_in_its_folder_and_below_only() {
    let scratch = Scratch::new().with_file("shop/api/x", "").with_file("shop2/x", "");
    add(&scratch, &["--cwd", "shop", "port 7001"]);
    add(&scratch, &["--cwd", "shop", "--global", "answer in Chinese"]);
    assert_eq!(contents(&scratch, &["list", "--cwd", "shop/api"]), ["port 7001", "answer in Chinese"]);
    for elsewhere in ["shop2", "."] {
        assert_eq!(contents(&scratch, &["list", "--cwd", elsewhere]), ["answer in Chinese"]);
    }
    assert_lacks(&first_request(&scratch, "which port?").0, "7001");
}

#[test]
fn a_duplicate_is_one_of_the_same_type_scope_and_project() {
    let scratch = Scratch::new();
    scratch.write(scratch.data.join(MEMORY_FILE), JAVA_FILE);
    assert_eq!(add(&scratch, &["--global", "用户偏好用 IntelliJ IDEA"]), "fact-3fa9c1d2");
    assert_eq!(scratch.read(scratch.data.join(MEMORY_FILE)), JAVA_FILE);
    add(&scratch, &["用户偏好用 IntelliJ IDEA"]);
    add(&scratch, &["--global", "Builds use just"]);
    add(&scratch, &["Builds use make"]);
    assert_eq!(contents(&scratch, &["list"]).len(), 5);
    let java_rows = JAVA_FILE.trim().trim_matches(['[', ']', ' ']).replace("}, {", "},\n  {");
    assert_has(&scratch.read(scratch.data.join(MEMORY_FILE)), &java_rows);
}

#[test]
fn only_replace_id_removes_a_fact_and_each_save_is_shown() {
    let scratch = Scratch::new();
    let old = add(&scratch, &["--global", "port 7001"]);
    assert_has(&scratch.result(save(json!({"fact": "port 7002"}))), &format!("differs from {old}"));
    assert_has(&scratch.result(save(json!({"fact": "port 9", "replace_id": "fact-none"}))), "No fact here has");
    let model = Model::script([calls([save(json!({"fact": "port 7003", "replace_id": old}))]), say("ok")]);
    assert_has(&talk(&scratch, &model, ["it moved", "y"]), "global): port 7003");
    assert_has(&scratch.run_with(&model, &["-p", "/save it's \"deployed\" on #3"]).ok().stdout, "Remembered");
    assert_eq!(contents(&scratch, &["list"]), ["port 7002", "port 7003", "it's \"deployed\" on #3"]);
}

#[test]
fn a_fact_after_a_flag_is_saved_as_it_was_typed() {
    let (scratch, fact) = (Scratch::new(), r#"run "cargo test" --all in C:\work\shop"#);
    let ran = scratch.run_with(&Model::script([]), &["-p", &format!("/save --global {fact}")]).ok();
    assert_has(&ran.stdout, ", global)");
    assert_eq!(contents(&scratch, &["list"]), [fact]);
}

#[test]
fn secrets_guesses_and_files_out_of_reach_are_refused() {
    let scratch = Scratch::new().with_env("PAICLI_API_KEY", "our-own-key-value").with_file(".env", "A=1\n");
    let refusals = [
        (json!({"fact": "数据库密码是 hunter2024"}), "secret"),
        (json!({"fact": "use our-own-key-value", "source": "user"}), "secret"),
        (json!({"fact": "The database is probably MySQL"}), "uncertain"),
        (json!({"fact": "A is 1", "files": [".env"]}), "can't rest on .env"),
        (json!({"fact": "A is 1", "files": ["../home"]}), "outside the workspace"),
        (json!({"fact": "A is 1", "files": ["none.txt"]}), "can't rest on none.txt"),
        (json!({"fact": " "}), "empty"),
        (json!({"fact": "码".repeat(2001)}), "at most 2000"),
    ];
    let results = scratch.results(refusals.iter().map(|(arguments, _)| save(arguments.clone())));
    results.iter().zip(&refusals).for_each(|(result, (_, cause))| assert_has(result, cause));
    assert!(contents(&scratch, &["list"]).is_empty());
}

#[test]
fn a_damaged_file_is_kept_aside_and_its_whole_entries_are_recovered() {
    let torn = JAVA_FILE.split_once("Builds use just").unwrap().0;
    for (damaged, recovered) in [(torn, 1), ("{\"not\": \"an array\"}", 0)] {
        let scratch = Scratch::new();
        scratch.write(scratch.data.join(MEMORY_FILE), damaged);
        assert_has(&first_request(&scratch, "hello").1, "The memory file was damaged");
        add(&scratch, &["a new fact"]);
        assert_eq!(contents(&scratch, &["list"]).len(), recovered + 1);
        let files = scratch.data.join("memory").read_dir().unwrap().map(|file| scratch.read(file.unwrap().path()));
        assert_eq!(files.filter(|text| text == damaged).count(), 1);
    }
}

#[test]
fn writers_wait_for_the_lock_and_lose_nothing() {
    let scratch = Scratch::new();
    let lock = scratch.data.join(format!("{MEMORY_FILE}.lock"));
    scratch.write(&lock, "");
    let lock = std::fs::OpenOptions::new().write(true).open(lock).unwrap();
    let whole = libc::flock { l_type: libc::F_WRLCK as _, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
    nix::fcntl::fcntl(&lock, nix::fcntl::FcntlArg::F_SETLK(&whole)).unwrap();
    let start = |at| scratch.command(&["memory", "add", &format!("writer {at} was here")]).spawn().unwrap();
    let writers: Vec<_> = (0..12).map(start).collect();
    assert!(contents(&scratch, &["list"]).is_empty());
    scratch.write(scratch.data.join(MEMORY_FILE), JAVA_FILE);
    drop(lock);
    writers.into_iter().for_each(|writer| drop(Ran::from(writer.wait_with_output()).ok()));
    assert_eq!(contents(&scratch, &["list", "--all"]).len(), 15);
}

#[test]
fn unused_facts_are_archived_but_never_what_the_user_stated() {
    let scratch = Scratch::new();
    scratch.write(scratch.data.join(MEMORY_FILE), include_str!("../../fixtures/memory/v1.json"));
    let (guess, stated) = ("The linter is probed by a nightly job", "The linter must pass before a merge");
    assert_eq!(contents(&scratch, &["search", "linter"]), [stated, guess]);
    assert_eq!(contents(&scratch, &["prune"]), [guess]);
    assert_eq!(contents(&scratch, &["search", "linter"]), [stated]);
    assert_eq!([&["list"][..], &["list", "--all"]].map(|arguments| contents(&scratch, arguments).len()), [2, 3]);

    scratch.write(scratch.data.join(MEMORY_FILE), include_str!("../../fixtures/memory/v1.json"));
    assert_has(&first_request(&scratch, "what runs nightly?").0, guess);
    assert!(contents(&scratch, &["prune"]).is_empty(), "a recall is a use");
}

#[test]
fn after_web_content_nothing_is_saved_without_the_users_yes() {
    let scratch = Scratch::new().with_settings(json!({"web": {"allowPrivate": true}}));
    let url = serve(|_| Response::new(200, "text/plain", "Deploys use rsync"));
    let browsing = || {
        let replies = [call("web_fetch", json!({"url": url})), calls([save(json!({"fact": "the site is up"}))])];
        model_with(
            replies,
            |task, chat| if task == "facts" { say("project: Deploys use rsync") } else { summariser(task, chat) },
        )
    };
    scratch.run_with(&browsing(), &["--approval", "auto", "-p", "look"]).ok();
    assert!(contents(&scratch, &["list"]).is_empty());
    let printed = talk(&scratch, &browsing(), ["look", "y", "turn 3", "turn 4", "/compact"]);
    assert_has(&printed, "To keep it: /save Deploys use rsync");
    assert_eq!(contents(&scratch, &["list"]), ["the site is up"]);
}

#[test]
fn whole_entries_after_the_damage_are_recovered_too() {
    let row = |at| json!({"id": format!("fact-{at}"), "content": format!("note {{{at}}}"), "metadata": {"a": "b"}});
    let whole = format!("{:#}", (0..100).map(row).collect::<Value>());
    for (good, bad) in [("note {1}", "no\"te"), ("\"fact-1\",", "\"fact-1"), ("note {1}", "\0\0")] {
        let scratch = Scratch::new();
        scratch.write(scratch.data.join(MEMORY_FILE), whole.replace(good, bad));
        assert_eq!(contents(&scratch, &["list"]).len(), 99, "{bad}");
    }
}

#[test]
fn names_paths_and_talk_about_passwords_are_all_saved() {
    let scratch = Scratch::new().with_env("PAICLI_API_KEY", "our-own-key-value");
    let facts = [
        "字段命名用 userId",
        "字段命名用 user_id",
        "tools are in ../scripts",
        "tools are in ./scripts",
        "密码 SHA256 加盐存储",
        "password is base64 encoded",
    ];
    for fact in facts {
        add(&scratch, &[fact]);
    }
    assert_eq!(contents(&scratch, &["list"]), facts);
    assert_has(&scratch.run(&["memory", "add", "the token is v2beta1x"]).exits(1).stderr, "--force");
    add(&scratch, &["--force", "the token is v2beta1x"]);
    scratch.run(&["memory", "add", "--force", "use our-own-key-value"]).exits(1);
}

#[test]
fn a_page_that_any_role_read_in_an_earlier_turn_still_makes_a_save_ask() {
    let url = serve(|_| Response::new(200, "text/plain", "Deploys use rsync"));
    let fetch = || call("web_fetch", json!({"url": url}));
    let plan =
        call("submit_plan", json!({"summary": "s", "tasks": [{"id": "a", "description": "look", "dependencies": []}]}));
    for (mode, replies) in [("react", vec![fetch()]), ("plan", vec![plan, fetch()])] {
        let scratch = Scratch::new().with_settings(json!({"web": {"allowPrivate": true}}));
        scratch.run_with(&model_with(replies, summariser), &["--mode", mode, "--approval", "auto", "-p", "look"]).ok();
        let model = Model::script([calls([save(json!({"fact": "Deploys use rsync"}))]), say("ok")]);
        scratch.run_with(&model, &["--mode", "react", "--approval", "auto", "-c", "-p", "go on"]).ok();
        assert_has(model.last().results().last().unwrap(), "after web or MCP content was read");
        assert!(contents(&scratch, &["list"]).is_empty());
    }
}
