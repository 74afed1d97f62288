//! The planner, and the user's review of its plan.

use super::*;

const REVIEWED: &[&str] = &["--plain", "--approval", "auto"];

#[test]
fn the_planner_and_its_sub_agent_cannot_write_even_in_auto() {
    let scratch = Scratch::new().with_file("a.txt", "old\n");
    let attempts = || [write("note.txt", "x"), edit("a.txt", "old", "new"), shell("echo x > note.txt"), read("a.txt")];
    let model = troupe(move |who, step, _| match (who, step) {
        (Who::Planner, 0) => calls(attempts().into_iter().chain([("delegate", json!({"task": "write note.txt"}))])),
        (Who::Delegate, 0) => calls(attempts()),
        _ => say("I can only look."),
    });
    scratch.run_with(&model, PLAN).ok();
    assert!(!scratch.exists("note.txt"));
    assert_eq!(scratch.read("a.txt"), "old\n");
    for role in [Who::Planner, Who::Delegate] {
        let results = last_to(&model, role).results();
        assert_has(&results[0], "There is no tool");
        assert_has(&results[2], "Refused");
        assert_has(&results[3], "old");
    }
}

#[test]
fn a_flawed_plan_goes_back_with_the_reason() {
    let flawed =
        [("", "empty"), ("a a", "\"a\" is repeated"), ("a:z", "unknown dependency \"z\""), ("a:b b:a", "a → b → a")];
    let model = troupe(move |who, step, _| match who {
        Who::Worker(id) => make(id, step),
        _ => plan(flawed.get(step).map_or("good", |flaw| flaw.0)),
    });
    let scratch = Scratch::new();
    scratch.run_with(&model, PLAN).ok();
    let results = last_to(&model, Who::Planner).results();
    assert_eq!(results.len(), flawed.len());
    results.iter().zip(flawed).for_each(|(result, (_, reason))| assert_has(result, reason));
    assert!(scratch.exists("good.txt") && !scratch.exists("a.txt"));
}

#[test]
fn numbers_serve_as_ids() {
    let tasks = json!([{"id": 1, "description": "one", "dependencies": null}, {"id": " 2", "description": "two", "dependencies": [1]}]);
    let model = troupe(move |who, _, _| match who {
        Who::Worker(id) => say(&format!("result of {id}")),
        _ => call("submit_plan", json!({"summary": "s", "tasks": tasks})),
    });
    Scratch::new().run_with(&model, PLAN).ok();
    assert_has(&last_to(&model, Who::Worker("2")).text(), "result of 1");
}

#[test]
fn a_question_is_just_answered_and_remembered() {
    let (scratch, model) = (Scratch::new(), Model::script([say("端口是 80"), say("ok")]));
    assert_eq!(scratch.run_with(&model, &["--mode", "plan", "-p", "端口是多少？"]).ok().stdout, "端口是 80\n");
    scratch.run_with(&model, &["-c", "-p", "thanks"]).ok();
    assert_eq!(who(&model.last()), Who::Main);
    assert_eq!(model.last().texts("assistant"), ["端口是 80"]);
}

#[test]
fn roles_get_the_earlier_conversation_and_the_attachments() {
    let model = troupe(|who, _, _| match who {
        Who::Main => say("I suggest SQLite."),
        Who::Planner => plan("a"),
        _ => say("done"),
    });
    let scratch = Scratch::new().with_file("spec.md", "carts expire\n");
    scratch.feed(&model, REVIEWED, "never use tabs; which database?\n/plan do that, by @spec.md\ny\nthanks\n").ok();
    for role in [Who::Planner, Who::Worker("a")] {
        let text = last_to(&model, role).text();
        ["never use tabs", "I suggest SQLite.", "carts expire", "do that"]
            .iter()
            .for_each(|part| assert_has(&text, part));
    }
    assert_eq!(sent_to(&model, Who::Main).len(), 2, "/plan TEXT is for one turn");
}

#[test]
fn the_planner_may_ask_the_user() {
    let model = troupe(|_, step, _| match step {
        0 => call("ask_user", json!({"question": "Which database?", "options": ["SQLite", "MySQL"]})),
        _ => say("noted"),
    });
    let ran = Scratch::new().feed(&model, REVIEWED, "/plan store orders\n2\n").ok();
    assert_has(&ran.stdout, "Which database?");
    assert_eq!(last_to(&model, Who::Planner).results(), ["The user answered: MySQL"]);
}

#[test]
fn a_question_with_nobody_to_answer_does_not_wait() {
    let ask = |question: &str| ("ask_user", json!({"question": question}));
    let results = Scratch::new().results([ask("Which?"), ask(" "), ask(&"长".repeat(4001))]);
    assert_has(&results[0], "not available to answer");
    assert_has(&results[1], "empty");
    assert_has(&results[2], "4000 characters");
}

fn two_drafts() -> Model {
    troupe(|who, step, _| match who {
        Who::Worker(id) => make(id, step),
        _ => plan(["first", "second"][step]),
    })
}

#[test]
fn a_remark_reaches_the_planner_and_the_workers() {
    let (scratch, model) = (Scratch::new(), two_drafts());
    scratch.feed(&model, REVIEWED, "/plan go\nr 不要改接口\ny\n").ok();
    assert!(scratch.exists("second.txt") && !scratch.exists("first.txt"));
    let planner = sent_to(&model, Who::Planner);
    assert!(planner[1].extends(&planner[0]));
    assert_has(&planner[1].text(), "不要改接口");
    assert_has(&last_to(&model, Who::Worker("second")).text(), "不要改接口");
}

#[test]
fn an_edited_plan_is_checked_and_then_run() {
    let (scratch, model) = (Scratch::new(), two_drafts());
    let input = format!("/plan go\ne {}\ne {{oops\ne \u{feff}{}\ny\n", plan_json("x:x"), plan_json("mine"));
    let ran = scratch.feed(&model, REVIEWED, input).ok();
    assert_has(&ran.stdout, "cycle: x → x");
    assert_eq!(scratch.read(scratch.data.join("rejected-plan.json")), "{oops");
    assert!(scratch.exists("mine.txt") && !scratch.exists("first.txt"));
}

#[test]
fn a_cancelled_or_unanswered_plan_runs_nothing() {
    for input in ["/plan go\nn\n", "/plan go\n"] {
        let model = two_drafts();
        assert_has(&Scratch::new().feed(&model, REVIEWED, input).ok().stdout, "cancelled");
        assert_eq!(model.requests().len(), 1);
    }
}

#[test]
fn the_mode_is_shown_and_switched() {
    let model = troupe(|_, _, _| say("fine"));
    let ran = Scratch::new().feed(&model, REVIEWED, "/mode\n/plan\none\n/mode React\ntwo\n/mode fast\n/team\n").ok();
    assert_eq!(model.requests().iter().map(who).collect::<Vec<_>>(), [Who::Planner, Who::Main]);
    ["Mode: react", "Mode: plan", "Mode: team", "invalid value 'fast'"]
        .iter()
        .for_each(|part| assert_has(&ran.stdout, part));
}
