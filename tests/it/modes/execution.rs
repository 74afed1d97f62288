//! Running a plan's tasks.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use super::*;

fn builders(tasks: &'static str) -> Model {
    troupe(move |who, step, _| {
        match who {
            Who::Planner => plan(tasks),
            Who::Worker(id) => make(id, step),
            _ => say("It is built."),
        }
        .with_usage(100, 10, 0)
    })
}

#[test]
fn a_task_gets_the_words_the_plan_and_only_its_dependencies_results() {
    let (scratch, model) = (Scratch::new(), builders("a b c:a d:b,c"));
    let ran = scratch.run_with(&model, PLAN).ok();
    let text = sent_to(&model, Who::Worker("d"))[0].text();
    for part in ["build the shop", "A shop in parts", "make part a", "result of b", "result of c"] {
        assert_has(&text, part);
    }
    assert_lacks(&text, "result of a");
    assert_has(&ran.stdout, "4 of 4 tasks done");
    assert_has(&ran.stdout, "result of d");
    assert_eq!(scratch.read("d.txt"), "part d\n");
}

#[test]
fn four_tasks_run_at_once_and_no_more() {
    let arrived = AtomicUsize::new(0);
    let model = troupe(move |who, _, _| {
        if who == Who::Planner {
            return plan("a b c d e f");
        }
        arrived.fetch_add(1, SeqCst);
        wait_until("four workers", || arrived.load(SeqCst) >= 4);
        say("done")
    });
    let ran = Scratch::new().run_with(&model, &with(PLAN, &["--output-format", "jsonl"])).ok();
    assert_eq!(most_at_once(&json_lines(&ran.stdout)), 4);
}

#[test]
fn a_task_does_not_wait_for_a_slow_one_that_it_does_not_need() {
    let has_started = AtomicBool::new(false);
    let model = troupe(move |who, _, _| {
        match who {
            Who::Planner => return plan("slow quick next:quick"),
            Who::Worker("slow") => wait_until("the next task", || has_started.load(SeqCst)),
            Who::Worker("next") => has_started.store(true, SeqCst),
            _ => {}
        }
        say("done")
    });
    assert_has(&Scratch::new().run_with(&model, PLAN).ok().stdout, "The plan is finished: 3 of 3");
    assert_eq!(model.requests().len(), 4);
}

#[test]
fn parallel_tasks_keep_each_others_edits() {
    let scratch = Scratch::new().with_file("list.txt", "a\nb\nc\nd\n");
    let (file, has_read) = (scratch.work.join("list.txt"), AtomicBool::new(false));
    let model = troupe(move |who, step, _| match (who, step) {
        (Who::Planner, _) => plan("a b c d"),
        (Who::Worker("d"), 0) => calls([read("list.txt")]),
        (Who::Worker("d"), 1) => {
            has_read.store(true, SeqCst);
            wait_until("the other edits", || std::fs::read_to_string(&file).unwrap() == "A\nB\nC\nd\n");
            calls([write("list.txt", "a\nb\nc\nD\n")])
        }
        (Who::Worker(id), 0) => {
            wait_until("the read", || has_read.load(SeqCst));
            calls([edit("list.txt", id, &id.to_uppercase())])
        }
        _ => say("done"),
    });
    scratch.run_with(&model, PLAN).ok();
    assert_eq!(scratch.read("list.txt"), "A\nB\nC\nd\n");
    assert_has(&last_to(&model, Who::Worker("d")).results()[1], "has changed since you read it");
}

#[test]
fn approvals_come_one_at_a_time_and_name_their_task() {
    let (scratch, model) = (Scratch::new(), builders("left right"));
    let ran = scratch.feed(&model, &["--plain"], "/plan go\ny\ny\nn\n").ok();
    let asked: Vec<_> = ran.stdout.lines().filter(|line| line.contains("needs your approval")).collect();
    let (first, second) = if asked[0].contains("left") { ("left", "right") } else { ("right", "left") };
    assert!(asked.len() == 2 && asked[0].contains(first) && asked[1].contains(second), "{asked:?}");
    assert!(scratch.exists(format!("{first}.txt")) && !scratch.exists(format!("{second}.txt")));
}

#[test]
fn a_plan_is_one_turn_whose_outcome_the_conversation_keeps() {
    let (scratch, model) = (Scratch::new(), builders("a b:a"));
    let json = scratch.run_with(&model, &with(PLAN, &["--output-format", "json"])).ok().json();
    assert_eq!((&json["steps"], &json["usage"]["input_tokens"]), (&json!(5), &json!(500)));
    assert_eq!(scratch.ledger().iter().filter(|entry| entry["type"] == "turn_started").count(), 1);
    scratch.run_with(&model, &["-c", "-p", "what did b do?"]).ok();
    let follow_up = last_to(&model, Who::Main);
    assert_has(&follow_up.text(), "result of b");
    assert!(follow_up.results().is_empty(), "the workers' calls stay in their own contexts");
}

#[test]
fn the_ledger_and_the_events_name_role_and_task() {
    let (scratch, model) = (Scratch::new(), builders("a"));
    let ran = scratch.run_with(&model, &with(PLAN, &["--output-format", "jsonl"])).ok();
    for (lines, kind) in [(scratch.ledger(), "tool_result"), (json_lines(&ran.stdout), "tool_finished")] {
        let results = lines.iter().filter(|line| line["type"] == kind);
        let owners: Value = results.map(|line| json!([line["name"], line["role"], line["task"]])).collect();
        assert_eq!(owners, json!([["submit_plan", "planner", null], ["write_file", "worker", "a"]]));
    }
}

#[test]
fn one_undo_takes_back_every_task() {
    let (scratch, model) = (Scratch::new(), builders("a b c:a,b"));
    let json = scratch.run_with(&model, &with(PLAN, &["--output-format", "json"])).ok().json();
    assert_eq!(json["changed_files"], json!(["a.txt", "b.txt", "c.txt"]));
    scratch.run(&["undo"]).ok();
    assert!(scratch.work.read_dir().unwrap().next().is_none());
}

#[test]
fn a_rule_that_the_planner_pins_holds_for_the_workers() {
    let model = troupe(|who, step, _| match (who, step) {
        (Who::Planner, 0) => call("pin_rule", json!({"quote": "不要动 a.txt", "protect_paths": ["a.txt"]})),
        (Who::Worker(id), _) => make(id, step),
        _ => plan("a b"),
    });
    let scratch = Scratch::new();
    scratch.run_with(&model, &["--mode", "plan", "--approval", "auto", "-p", "开工，不要动 a.txt"]).ok();
    assert_has(&last_to(&model, Who::Worker("a")).results()[0], "Refused");
    assert!(!scratch.exists("a.txt") && scratch.exists("b.txt"));
}

#[test]
fn a_worker_compacts_its_own_context_and_keeps_its_task() {
    let steps = AtomicUsize::new(0);
    let model = Model::answering(move |chat| match who(chat) {
        _ if chat.tool_names().is_empty() => say("Work done: some batches of numbers were listed."),
        Who::Planner => plan("a"),
        _ => match steps.fetch_add(1, SeqCst) + 1 {
            step @ ..=8 => calls([shell(&format!("seq {step}000 {step}900"))]),
            _ => say("listed"),
        },
    });
    Scratch::new().with_env("PAICLI_CONTEXT_WINDOW", "8000").run_with(&model, PLAN).ok();
    let text = model.last().text();
    ["build the shop", "Your task is a:\nmake part a", "8900"].iter().for_each(|part| assert_has(&text, part));
    assert_lacks(&text, "1450");
}
