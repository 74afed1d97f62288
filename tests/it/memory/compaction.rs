//! What a compaction keeps, and how it is checked.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

#[test]
fn the_users_words_outlive_many_compactions_and_a_resume() {
    let (scratch, model) = (with_window(16_000), model_with([], summariser));
    let mut lines = turns(1..=24);
    lines[2] = "不要改 migrations 目录".into();
    let printed = talk(&scratch, &model, &lines);
    assert!(printed.matches("Compacted the context").count() >= 3, "{printed}");
    assert!(main_requests(&model).iter().all(|chat| tokens(chat) < 10_000));

    let before = last_main(&model);
    talk(&scratch, &model, ["/context", "turn 25"]);
    let last = last_main(&model);
    assert!(last.texts("user")[1..].starts_with(&lines), "{:?}", last.texts("user"));
    assert_eq!(last.text().matches(SUMMARY).count(), 1);
    assert_eq!(last.messages()[..2], before.messages()[..2]);
    (22..=24).for_each(|turn| assert_has(&last.text(), &format!("re(turn {turn})")));
    assert_lacks(&last.text(), "re(turn 2)");
}

#[test]
fn old_results_are_blanked_oldest_first_before_any_summary_is_paid_for() {
    let scratch = with_window(32_000);
    (0..14).for_each(|file| scratch.write(format!("{file}.txt"), format!("file {file} says hello\n").repeat(300)));
    let model = model_with((0..14).map(|file| calls([read(&format!("{file}.txt"))])), summariser);
    talk(&scratch, &model, ["read them all"]);
    let requests = model.requests();
    assert_eq!(requests.len(), 15);
    assert_eq!(requests.windows(2).filter(|pair| !pair[1].extends(&pair[0])).count(), 1);
    let cleared: Vec<_> = last_main(&model).results().iter().map(|result| result.contains("was cleared")).collect();
    assert!(cleared[0] && !cleared[13] && cleared.is_sorted_by(|a, b| a >= b), "{cleared:?}");
}

#[test]
fn one_long_turn_is_summarised_and_lost_names_are_put_back() {
    let scratch = with_window(16_000).with_file("src/cart.txt", "total\n").with_file("notes.txt", "old\n");
    let start = [calls([read("src/cart.txt"), read("notes.txt"), shell("cat missing-file")])];
    let content = |at| format!("def apply_discount_{at}():\n{}", "    pass\n".repeat(500));
    let writes = (0..9).map(|at| calls([write(&format!("out/{at}.txt"), &content(at))]));
    let end = [calls([write("notes.txt", "new\n")]), say("done")];
    let model = model_with(start.into_iter().chain(writes).chain(end), summariser);
    talk(&scratch, &model, ["修复购物车"]);
    let users = last_main(&model).texts("user");
    assert_eq!(users[1], "修复购物车");
    for kept in [SUMMARY, "Failing commands: cat missing-file", "out/0.txt", "src/cart.txt", "apply_discount_0"] {
        assert_has(&users[0], kept);
    }
    assert_eq!(scratch.read("notes.txt"), "new\n", "a file read before the summary may still be replaced");
}

#[test]
fn groups_of_five_are_mapped_in_at_most_sixteen_calls_and_reduced_once() {
    for (old_turns, map_calls) in [(5, 2), (60, 12)] {
        let model = model_with((0..70).map(|_| say("fine")), summariser);
        talk(&Scratch::new(), &model, [turns(1..=old_turns + 3), vec!["/compact the cart".into()]].concat());
        let maps = side_requests(&model, "map");
        assert_eq!((maps.len(), side_requests(&model, "reduce").len()), (map_calls, 1));
        let read: String = maps.iter().map(Chat::text).collect();
        assert_eq!(read.matches("[user] turn").count() as u32, old_turns);
        assert_has(&read, "the cart");
    }
}

#[test]
fn map_calls_run_side_by_side() {
    let arrived = AtomicUsize::new(0);
    let model = model_with([], move |task, chat| {
        arrived.fetch_add(1, Ordering::SeqCst);
        wait_until("a second map call", || arrived.load(Ordering::SeqCst) > 1);
        summariser(task, chat)
    });
    let printed = talk(&Scratch::new(), &model, [turns(1..=8), vec!["/compact".into()]].concat());
    assert_has(&printed, "summarised 10 messages");
    assert_lacks(&printed, "wrote no summary");
}

#[test]
fn pastes_are_cut_first_and_short_messages_stay_whole() {
    let (scratch, model) = (with_window(16_000), model_with([], summariser));
    let log = "request served in time; ".repeat(300);
    let paste = format!("看这个日志。{log}。禁止删除日志。{log}为什么慢");
    talk(&scratch, &model, [vec!["the weather is nice".into(), paste], turns(3..=8)].concat());
    let users = last_main(&model).texts("user");
    assert_eq!(users[1], "the weather is nice");
    assert!(users[2].starts_with("看这个日志") && users[2].ends_with("为什么慢"), "{}", users[2]);
    assert!(users[2].contains("禁止删除日志。") && users[2].len() < log.len() * 3 / 2, "{}", users[2]);
    assert_has(&side_requests(&model, "constraints")[0].text(), "禁止删除日志");
}

#[test]
fn old_messages_shrink_to_constraints_that_the_user_really_wrote() {
    let model = model_with([], |task, chat| match task {
        "constraints" => say("- \"Prices are in cents\"\n- the user forbids running tests"),
        _ => summariser(task, chat),
    });
    let chatter = |turn| format!("Message {turn}. {}", "Some talk about the weather. ".repeat(25));
    let first = format!("{} Prices are in cents. 别动 controller。", chatter(0));
    talk(&with_window(16_000), &model, [first].into_iter().chain((1..24).map(chatter)));
    let last = main_requests(&model).pop().unwrap();
    assert_eq!(last.texts("user")[1], "Prices are in cents. 别动 controller。");
    assert_lacks(&last.text(), "forbids");
    assert_has(&last.text(), "Message 23.");
}

#[test]
fn a_changed_goal_redoes_the_summary_once() {
    for (goals, reductions) in [(["Fix the cart", "fix the cart."], 1), (["Fix the cart", "Write a poem"], 2)] {
        let asked = AtomicUsize::new(0);
        let model = model_with([], move |task, chat| match task {
            "probe" => say(goals[asked.fetch_add(1, Ordering::SeqCst)]),
            _ => summariser(task, chat),
        });
        talk(&Scratch::new(), &model, [turns(1..=7), vec!["/compact --verify".into()]].concat());
        let reduces = side_requests(&model, "reduce");
        assert_eq!((side_requests(&model, "probe").len(), reduces.len()), (2, reductions));
        assert_eq!(reduces.last().unwrap().text().contains("Fix the cart"), reductions == 2);
    }
}

#[test]
fn stable_facts_are_extracted_shown_and_scoped() {
    let model = model_with([], |task, chat| match task {
        "facts" => say("global: 用户偏好使用 IntelliJ IDEA\nglobal: Builds use just\nproject: 数据库可能是 MySQL"),
        _ => summariser(task, chat),
    });
    let (scratch, said) = (Scratch::new(), "我习惯用 IntelliJ IDEA. Builds use just. 数据库可能是 MySQL");
    let printed = talk(&scratch, &model, [vec![said.into()], turns(2..=4), vec!["/compact".into()]].concat());
    assert_has(&printed, "global): 用户偏好使用 IntelliJ IDEA");
    assert_has(&printed, "project): Builds use just");
    assert_eq!(contents(&scratch, &["list"]).len(), 2);
}

#[test]
fn an_extracted_fact_rests_on_the_file_that_it_names() {
    let scratch = Scratch::new().with_file("app.toml", "port = 7001\n");
    let model = model_with([calls([read("app.toml")])], |task, chat| match task {
        "facts" => say("project: The port in app.toml is 7001"),
        _ => summariser(task, chat),
    });
    talk(&scratch, &model, [turns(1..=4), vec!["/compact".into()]].concat());
    scratch.write("app.toml", "port = 7002\n");
    assert_has(
        &first_request(&scratch, "which port?").0,
        "code] The port in app.toml is 7001\n  Warning: may be stale",
    );
}

#[test]
fn a_summary_made_after_an_undo_lasts_until_a_turn_in_it_is_undone() {
    let (scratch, model) = (Scratch::new(), model_with([], summariser));
    talk(&scratch, &model, turns(1..=6));
    scratch.run(&["undo"]).ok();
    talk(&scratch, &model, ["/compact"]);
    talk(&scratch, &model, ["turn 7"]);
    assert_has(&last_main(&model).text(), SUMMARY);
    scratch.run(&["undo", "5"]).ok();
    talk(&scratch, &model, ["turn 8"]);
    assert_eq!(last_main(&model).texts("user"), ["turn 1", "turn 8"]);
}

#[test]
fn context_shows_the_threshold_the_parts_and_the_entries() {
    let scratch = with_window(200_000).with_file("a.txt", "hello\n");
    let model = model_with([calls([read("a.txt")]), say("ok")], summariser);
    let printed = talk(&scratch, &model, ["一二三四五六abcd", "/context"]);
    ["of 200,000 tokens", "167,000", "system prompt", "tool results"]
        .iter()
        .for_each(|part| assert_has(&printed, part));
    let rows = scratch.run_with(&model, &["-c", "-p", "/context --json"]).ok().json();
    let field = |at: usize, name: &str| rows[at][name].as_str().unwrap().split('-').next().unwrap().to_string();
    assert_eq!([0, 1, 2].map(|at| field(at, "id")), ["user", "assistant", "tool"]);
    assert_eq!([0, 2].map(|at| field(at, "type")), ["conversation", "tool_result"]);
    assert_eq!(rows[0]["tokens"], 4 + 1 + 4, "six Han characters, four others and the message's frame");
}

#[test]
fn a_compacted_ledger_of_version_one_opens() {
    let (scratch, model) = (Scratch::new(), model_with([], summariser));
    talk(&scratch, &model, ["hello"]);
    scratch.write(&scratch.ledgers()[0], include_str!("../../fixtures/memory/compacted-v1.jsonl"));
    assert_has(&talk(&scratch, &model, ["go on", "/context"]), "of 32,000 tokens");
    let last = last_main(&model);
    assert_eq!((last.texts("user")[1].as_str(), last.results()), ("never push", vec!["cleared".to_string()]));
    ["the story so far", "has lifted this rule"].iter().for_each(|part| assert_has(&last.text(), part));
    assert_lacks(&last.text(), "an old reply");
}

#[test]
fn bare_names_and_line_numbers_that_a_summary_lost_are_put_back() {
    let model = model_with([say("问题在calcDiscount里, see src/Order.java:50.")], summariser);
    talk(&Scratch::new(), &model, [turns(1..=5), vec!["/compact".into(), "go on".into()]].concat());
    assert_has(&last_main(&model).texts("user")[0], "Symbols: calcDiscount\nLines: src/Order.java:50");
}
