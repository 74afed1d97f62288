//! Bringing facts back, and knowing when they are stale.

use super::*;

#[test]
fn chinese_english_and_identifiers_are_found() {
    let scratch = Scratch::new();
    let facts = ["上线前先跑pytest回归", "OrderService retries failed payments"];
    facts.iter().for_each(|fact| drop(add(&scratch, &[fact])));
    for (query, fact) in
        [("回归", 0), ("pytest", 0), ("什么时候上线？", 0), ("order_service", 1), ("the payment retry", 1)]
    {
        assert_eq!(contents(&scratch, &["search", query]), [facts[fact]], "{query}");
    }
    assert!(contents(&scratch, &["search", "what is the 的了"]).is_empty());
}

#[test]
fn relevant_facts_are_appended_once_however_common_their_word() {
    let scratch = Scratch::new();
    ["deploy with helm", "deploy from main", "deploy after review"]
        .iter()
        .for_each(|fact| drop(add(&scratch, &[fact])));
    let model = model_with([], summariser);
    talk(&scratch, &model, ["hello there", "how do we deploy?"]);
    talk(&scratch, &model, ["deploy it with helm"]);
    let requests = model.requests();
    assert_lacks(&requests[0].text(), "helm");
    assert_eq!(requests[2].text().matches("] deploy ").count(), 3);
    assert!(requests[1].extends(&requests[0]) && requests[2].extends(&requests[1]));
    assert_eq!(requests[1].texts("user").last().unwrap(), "how do we deploy?");
}

#[test]
fn recall_keeps_to_its_budget_and_gives_the_best_first() {
    let scratch = Scratch::new();
    let row = |at| json!({"id": format!("fact-{at}"), "content": format!("service {at} keeps its logs for a week")});
    scratch.write(scratch.data.join(MEMORY_FILE), (0..2000).map(row).collect::<Value>().to_string());
    let text = first_request(&scratch, "logs of service 1234").0;
    let recalled = text.split_once("not orders:\n").unwrap().1;
    assert!(recalled.starts_with("- [fact-1234,") && recalled.len() < 4200, "{recalled}");
}

#[test]
fn a_revised_fact_comes_newest_first_with_both_dates() {
    let scratch = Scratch::new();
    let old = json!([{"id": "fact-old", "content": "the API port is 7001", "timestamp": "2026-03-04T12:00:00Z"}]);
    scratch.write(scratch.data.join(MEMORY_FILE), old.to_string());
    let new = add(&scratch, &["the API port is 7002"]);
    assert_eq!(contents(&scratch, &["search", "port"])[0], "the API port is 7002");
    let text = first_request(&scratch, "is it still 7001?").0;
    assert!(text.find(&format!("[{new}, 20")).unwrap() < text.find("[fact-old, 2026-03-04").unwrap(), "{text}");
    add(&scratch, &["--global", "the API port is 7001"]);
    assert_eq!(contents(&scratch, &["search", "port"]), ["the API port is 7001", "the API port is 7002"]);
}

#[test]
fn a_fact_whose_file_changed_ranks_lower_with_a_warning_until_it_is_verified() {
    let scratch = Scratch::new().with_file("port.txt", "7001\n").with_file("host.txt", "local\n");
    let facts = ["server runs behind a proxy of some kind", "server port 7001", "server host local"];
    add(&scratch, &[facts[0]]);
    add(&scratch, &[facts[1], "--file", "port.txt"]);
    add(&scratch, &[facts[2], "--file", "host.txt"]);
    assert_eq!(contents(&scratch, &["search", "server"])[2], facts[0]);
    assert_lacks(&first_request(&scratch, "server?").0, "stale");

    scratch.write("port.txt", "7002\n");
    scratch.write("host.txt", "local # as before\n");
    assert_eq!(contents(&scratch, &["search", "server"])[0], facts[0]);
    let (text, shown) = first_request(&scratch, "server?");
    assert_has(&text, "may be stale, since port.txt changed");
    assert_has(&text, "Tool results beat remembered facts");
    assert_has(&shown, "/memory verify");

    let model = model_with([], |_, chat| say(if chat.text().contains("7002") { "FALSE: it is 7002" } else { "TRUE" }));
    scratch.run_with(&model, &["memory", "verify"]).ok();
    assert_eq!(contents(&scratch, &["search", "server"]), [facts[2], facts[0]]);
    assert_lacks(&first_request(&scratch, "server?").0, "stale");
    assert_has(&scratch.run(&["memory", "list"]).ok().stdout, "needs update");
}

#[test]
fn a_verification_that_fails_changes_nothing() {
    let scratch = Scratch::new().with_file("port.txt", "7001\n");
    add(&scratch, &["port 7001", "--file", "port.txt"]);
    scratch.write("port.txt", "7002\n");
    let before = scratch.read(scratch.data.join(MEMORY_FILE));
    assert_has(&scratch.run_with(&Model::script([]), &["memory", "verify"]).exits(1).stdout, "not checked");
    assert_eq!(scratch.read(scratch.data.join(MEMORY_FILE)), before);
}

#[test]
fn an_everyday_prompt_draws_few_facts_and_a_pointed_one_its_own_first() {
    let name =
        |at: usize| format!("svc{}", at.to_string().bytes().map(|digit| (digit + 49) as char).collect::<String>());
    let habits =
        ["runs its failing tests twice", "needs a fix before each test", "的入口函数不能改", "发布后继续观察一天"];
    let row = |at| json!({"id": format!("fact-{at}"), "content": format!("{} {}", name(at), habits[at % 4])});
    let scratch = Scratch::new();
    scratch.write(scratch.data.join(MEMORY_FILE), (0..200).map(row).collect::<Value>().to_string());
    for prompt in ["fix the failing test", "帮我改一下这个函数", "继续"] {
        assert!(first_request(&scratch, prompt).0.matches("- [fact-").count() <= 3, "{prompt}");
    }
    assert_has(&first_request(&scratch, &format!("does {} run tests?", name(124))).0, "not orders:\n- [fact-124,");
    assert_eq!(contents(&scratch, &["search", "test", "--top", "200"]).len(), 100);
}

#[test]
fn a_small_store_gives_all_that_bears_on_the_message() {
    let scratch = Scratch::new();
    add(&scratch, &["发布前要更新 CHANGELOG 并通知测试团队的负责人"]);
    assert_has(&first_request(&scratch, "帮我准备这次发布").0, "CHANGELOG");
    add(&scratch, &["发布要准备回滚脚本"]);
    add(&scratch, &["数据库是 MySQL"]);
    assert_eq!(first_request(&scratch, "帮我准备这次发布").0.matches("- [fact-").count(), 2);
}

#[test]
fn a_check_of_stale_facts_is_offered_once_a_week() {
    let scratch = Scratch::new().with_file("port.txt", "7001\n");
    let model = model_with([], summariser);
    add(&scratch, &["port 7001", "--file", "port.txt"]);
    assert_lacks(&talk(&scratch, &model, ["hello"]), "/memory verify");
    scratch.write("port.txt", "7002\n");
    assert_eq!(talk(&scratch, &model, ["hello", "which port?"]).matches("/memory verify").count(), 1);
    assert_lacks(&talk(&scratch, &model, ["hello"]), "/memory verify");
    let mark = scratch.data.join("memory/verify-offered").read_dir().unwrap().next().unwrap().unwrap().path();
    scratch.write(mark, "2026-01-01T00:00:00Z");
    assert_has(&talk(&scratch, &model, ["hello"]), "/memory verify");
    assert!(side_requests(&model, "verify").is_empty());
}

#[test]
fn a_setting_runs_the_check_which_takes_no_fact_from_the_user() {
    let scratch = Scratch::new().with_file("port.txt", "7001\n").with_settings(json!({"memory": {"autoVerify": true}}));
    add(&scratch, &["port 7001", "--file", "port.txt"]);
    scratch.result(save(json!({"fact": "the port is odd", "files": ["port.txt"]})));
    scratch.write("port.txt", "7002\n");
    let printed = talk(&scratch, &model_with([], |_, _| say("FALSE")), ["hello"]);
    assert_has(&printed, "left as it is");
    assert_eq!(contents(&scratch, &["search", "port"]), ["port 7001"]);
}
