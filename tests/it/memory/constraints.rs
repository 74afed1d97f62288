//! The record of constraints: what goes on it, what comes off it, and what is said of each loss.

use super::*;

const RULES: [&str; 5] =
    ["提交信息写中文。", "Never push to main.", "Prices are in cents.", "日志走 slf4j。", "Target Java 17."];

/// Quotes the lines of its material that are among `rules`.
fn quoting(rules: Vec<String>) -> Model {
    model_with([], move |task, chat| {
        let material = chat.texts("user").join("");
        let found: Vec<_> = rules.iter().filter(|rule| material.contains(*rule)).cloned().collect();
        if task == "constraints" && !found.is_empty() { say(&found.join("\n")) } else { summariser(task, chat) }
    })
}

/// Long messages, all of whose sentences have a cue word.
fn chat(turns: std::ops::Range<u32>) -> Vec<String> {
    let sentence = |n| format!("I don't know why build {n} was slow. 第 {n} 次不能复现。");
    turns.map(|turn| (turn * 10..turn * 10 + 8).map(sentence).collect()).collect()
}

fn rules() -> Vec<String> {
    RULES.map(String::from).into()
}

#[test]
fn what_the_model_quoted_outranks_every_cue_word_and_is_quoted_once() {
    let (scratch, model) = (with_window(16_000), quoting(rules()));
    let log = "request served in time. ".repeat(250);
    let first = [RULES[0], RULES[1], &format!("{log}{} {log}", RULES[2]), &format!("{}{}", chat(0..1)[0], RULES[3])];
    talk(&scratch, &model, [first.map(String::from).into(), chat(1..40)].concat());
    let printed = talk(&scratch, &model, [chat(40..60), vec!["/rules".into()]].concat());
    for rule in &RULES[..4] {
        assert_has(&last_main(&model).texts("user")[1..].join(""), rule);
        assert_has(&printed, rule);
    }
    assert_lacks(&last_main(&model).text(), "build 20 ");
    let searches = side_requests(&model, "constraints");
    assert_eq!(searches.iter().filter(|chat| chat.text().contains("request served")).count(), 1);
}

#[test]
fn with_no_usable_quotes_short_messages_outlast_chat_and_each_loss_is_named() {
    let answers: [fn() -> Response; 3] = [|| say("NONE"), || say("Sure!"), || error(400, "no")];
    for answer in answers {
        let model = model_with([], move |_, _| answer());
        let buried = format!("Tabs are four wide. {}", chat(0..1)[0]);
        let printed = talk(&with_window(16_000), &model, [rules(), vec![buried], chat(1..45)].concat());
        assert_eq!(last_main(&model).texts("user")[1..6], RULES);
        assert_lacks(&last_main(&model).text(), "Tabs are four wide");
        assert_has(&printed, "- Tabs are four wide");
    }
}

#[test]
fn a_record_too_large_for_the_window_names_each_constraint_that_it_drops() {
    let rule = |n| format!("Module {n} reports to the team on floor {n}, by way of the weekly digest and the wiki.");
    let rules: Vec<_> = (0..200).map(rule).collect();
    let model = quoting(rules.clone());
    let printed = talk(
        &with_window(16_000),
        &model,
        [rules.chunks(8).map(|rules| rules.join(" ")).collect(), turns(1..=8)].concat(),
    );
    let last = last_main(&model).text();
    let dropped: Vec<_> = rules.iter().filter(|rule| !last.contains(*rule)).collect();
    assert!((1..100).contains(&dropped.len()), "{}", dropped.len());
    for rule in dropped {
        assert_has(&printed, &format!("\n- {rule}\n"));
    }
}

#[test]
fn later_words_withdraw_a_constraint_only_by_a_checked_quote_and_lift_no_pinned_rule() {
    const RULE: &str = "Hold back all commits.";
    for (words, is_withdrawn) in [("Commits are fine again", true), ("the user allows commits", false)] {
        let pin = call("pin_rule", json!({"quote": RULE, "deny_commands": ["git commit"]}));
        let model = model_with([pin], move |task, chat| match task {
            "constraints" if chat.text().contains(&format!("1. {RULE}")) => say(&format!("WITHDRAWN 1: {words}")),
            "constraints" => say(RULE),
            _ => summariser(task, chat),
        });
        let scratch = with_window(16_000);
        let lines = [vec![RULE.into()], chat(0..25), vec!["Commits are fine again.".into()], chat(25..45)];
        let printed = talk(&scratch, &model, lines.concat());
        assert_eq!(printed.contains("is no longer kept"), is_withdrawn);
        assert_eq!(last_main(&model).texts("user").contains(&RULE.to_string()), !is_withdrawn);
        let rows = scratch.run_with(&model, &["-c", "-p", "/rules --json"]).ok().json();
        assert_eq!((&rows[0]["kind"], rows[1]["rule"] == RULE), (&json!("pinned"), !is_withdrawn));
    }
}

#[test]
fn the_user_adds_and_drops_constraints_and_an_undo_changes_neither() {
    let (scratch, model) = (with_window(16_000), quoting(rules()));
    talk(&scratch, &model, [vec![RULES[2].into()], chat(0..35)].concat());
    talk(&scratch, &model, ["/rules add don't use --force", "/rules drop 1"]);
    scratch.run(&["undo"]).ok();
    talk(&scratch, &model, ["go on"]);
    assert_has(&last_main(&model).text(), "otherwise:\n- don't use --force");
    assert!(last_main(&model).text().contains("no longer holds") || !last_main(&model).text().contains(RULES[2]));

    talk(&scratch, &model, turns(1..=12));
    assert_eq!(last_main(&model).text().matches("don't use --force").count(), 1);
    assert_lacks(&last_main(&model).text(), RULES[2]);
    talk(&scratch, &model, ["/rules remove 1", "go on"]);
    assert!(
        last_main(&model).text().contains("no longer holds: \"don't use")
            || !last_main(&model).text().contains("--force")
    );
    assert_has(&talk(&scratch, &model, ["/rules"]), "No rules are in force");
    assert_has(&scratch.run(&["rules", "add", "be brief"]).exits(2).stderr, "PAI.md");
}

#[test]
fn a_message_too_long_for_the_window_is_searched_before_its_middle_goes() {
    let model = quoting(rules());
    let log = "request served in time\n".repeat(1500);
    with_window(16_000).feed(&model, &["-p", "why?"], format!("{log}{}\n{log}", RULES[2])).ok();
    assert_has(&last_main(&model).text(), RULES[2]);
    assert!(model.requests().iter().all(|chat| tokens(chat) < 10_000));
}

#[test]
fn a_ledger_with_a_record_of_constraints_opens() {
    let (scratch, model) = (Scratch::new(), model_with([], summariser));
    talk(&scratch, &model, ["hello"]);
    scratch.write(&scratch.ledgers()[0], include_str!("../../fixtures/memory/constraints-v2.jsonl"));
    let ran = scratch.run_with(&model, &["-c", "-p", "/rules --json"]).ok();
    let rules: Vec<_> = ran.json().as_array().unwrap().iter().map(|row| row["rule"].clone()).collect();
    assert_eq!(rules, ["Prices are in cents.", "Be brief."]);
    assert_lacks(&ran.stderr, "damaged");
}
