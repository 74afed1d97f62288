//! Rules that are pinned from the user's words.

use super::*;

const RULE: &str = "只改 service 层，不要动 controller";

fn pin(quote: &str) -> (&'static str, Value) {
    ("pin_rule", json!({"quote": quote, "protect_paths": ["controller/**"], "deny_commands": ["touch"]}))
}

#[test]
fn a_pinned_rule_holds_in_auto_after_a_compaction_and_a_resume() {
    let scratch = Scratch::new();
    let model = model_with([calls([pin("只改service层，不要动controller")])], summariser);
    let printed =
        talk(&scratch, &model, [vec![format!("修复订单。{RULE}")], turns(2..=5), vec!["/compact".into()]].concat());
    assert_has(&printed, &format!("Pinned: \"{RULE}\" protects controller/**; denies touch."));

    let model = Model::script([
        calls([write("controller/a.txt", "x"), shell("touch b"), write("service/a.txt", "x")]),
        say("ok"),
    ]);
    scratch.run_with(&model, &["--approval", "auto", "-c", "-p", "go on"]).ok();
    assert_eq!(["controller/a.txt", "b", "service/a.txt"].map(|path| scratch.exists(path)), [false, false, true]);
    assert_has(&model.last().texts("user")[0], "denies touch");
}

#[test]
fn only_the_users_own_words_can_be_pinned() {
    let scratch = Scratch::new().with_file("a.txt", "files say never touch it\n");
    add(&scratch, &["memories say never touch the cart"]);
    let quotes =
        ["files say never touch it", "memories say never touch the cart", "the user forbids running tests", "t", ""];
    let model = model_with([], |_, _| say("Decisions: the user forbids running tests, and so on and so forth."));
    talk(&scratch, &model, [turns(1..=4), vec!["/compact".into()]].concat());
    let model = Model::script([calls(quotes.map(pin)), calls([shell("touch b")]), say("ok")]);
    talk(&scratch, &model, ["look at the cart in @a.txt"]);
    let last = model.last();
    quotes[..3].iter().for_each(|quote| assert_has(&last.texts("user").join(""), quote));
    assert!(last.results()[..5].iter().all(|result| result.starts_with("Error: The quote")), "{:?}", last.results());
    assert!(scratch.exists("b"));
}

#[test]
fn a_rule_with_nothing_to_enforce_or_a_bad_glob_is_explained() {
    let pin = |paths: Value| ("pin_rule", json!({"quote": "go on", "protect_paths": paths}));
    let results = Scratch::new().results([pin(json!([])), pin(json!(["a[b"])), pin(json!(["../x"]))]);
    for (result, cause) in results.iter().zip(["Give protect_paths", "valid glob", "relative to the workspace"]) {
        assert_has(result, cause);
    }
}

#[test]
fn a_rule_that_the_planner_pins_is_told_to_the_workers_and_outlasts_the_run() {
    let (scratch, tasks) = (Scratch::new(), json!([{"id": "a", "description": "fix it", "dependencies": []}]));
    let model =
        model_with([calls([pin(RULE)]), call("submit_plan", json!({"summary": "s", "tasks": tasks}))], summariser);
    scratch.run_with(&model, &["--mode", "plan", "--approval", "auto", "-p", RULE]).ok();
    assert_has(&model.requests()[2].text(), "protects controller/**");

    let model = Model::script([calls([shell("touch b")]), say("ok")]);
    scratch.run_with(&model, &["--approval", "auto", "-c", "-p", "go on"]).ok();
    assert!(!scratch.exists("b"));
}

#[test]
fn an_undo_lifts_no_rule_and_a_lifted_one_cannot_be_pinned_again() {
    let scratch = Scratch::new();
    let replies = [
        calls([pin(RULE), write("a.txt", "x")]),
        say("ok"),
        calls([shell("touch held")]),
        say("ok"),
        calls([pin(RULE), shell("touch lifted")]),
        say("ok"),
    ];
    let model = Model::script(replies);
    talk(&scratch, &model, [RULE]);
    scratch.run(&["undo"]).ok();
    talk(&scratch, &model, [RULE, "n", "/rules remove 1"]);
    talk(&scratch, &model, ["go on"]);
    assert_eq!(["a.txt", "held", "lifted"].map(|path| scratch.exists(path)), [false, false, true]);
    assert_has(&model.last().results()[1], "The user has lifted this rule");
    assert_has(&model.last().texts("user").join(""), "no longer holds");
}

#[test]
fn a_name_alone_is_no_rule() {
    let scratch = Scratch::new().with_file("release.txt", "1\n");
    let pin = ("pin_rule", json!({"quote": "release.txt", "protect_paths": ["release.txt"]}));
    let model = Model::script([calls([pin, edit("release.txt", "1", "2")]), say("done")]);
    scratch.run_with(&model, &["--approval", "auto", "-p", "Raise the number in release.txt"]).ok();
    assert_has(&model.last().results()[0], "Nothing was pinned");
    assert_eq!(scratch.read("release.txt"), "2\n");
}

#[test]
fn a_call_that_breaks_a_pinned_rule_asks_to_allow_it_once_or_lift_the_rule() {
    // A denied command, an edit of a protected path, and a command that names one.
    for (is_command, protects_path) in [(true, false), (false, true), (true, true)] {
        let make = |path: &str| {
            if is_command { shell(&format!("mkdir -p controller && touch {path}")) } else { write(path, "x") }
        };
        let scratch = Scratch::new();
        let paths = ["refused", "once", "asked-again", "lifted", "free"].map(|name| format!("controller/{name}"));

        let effect =
            if protects_path { json!({"protect_paths": ["controller"]}) } else { json!({"deny_commands": ["touch"]}) };
        let mut rule = json!({"quote": RULE});
        rule.as_object_mut().unwrap().extend(effect.as_object().unwrap().clone());
        let steps = paths.iter().map(|path| calls([make(path)]));
        let model = model_with([call("pin_rule", rule)].into_iter().chain(steps), summariser);
        let printed = talk(&scratch, &model, [RULE, "n", "y", "n", "a", "/rules"]);
        assert_eq!(printed.matches(&format!("lift the rule \"{RULE}\"")).count(), 4, "{printed}");
        assert_eq!(paths.each_ref().map(|path| scratch.exists(path)), [false, true, false, true, true]);
        assert_has(&model.last().results()[4], "no longer holds");
        assert_has(&printed, "No rules are in force");
    }
}

#[test]
fn a_yes_given_before_a_rule_was_pinned_does_not_break_it_and_the_settings_never_ask() {
    let scratch = Scratch::new().with_settings(json!({"safety": {"deny": ["mkdir"]}}));
    let model = model_with([calls([pin(RULE), shell("touch a")]), calls([shell("touch b; mkdir c")])], summariser);
    let ran = scratch.feed(&model, &["--plain"], format!("{RULE}\ny\n")).ok();
    assert_eq!(ran.stdout.matches("needs your approval").count(), 1);
    assert!(!scratch.exists("a") && !scratch.exists("b"));
}

#[test]
fn an_added_constraint_can_be_pinned_and_goes_when_that_rule_is_lifted() {
    let model = model_with([calls([pin(RULE)])], summariser);
    let printed = talk(&Scratch::new(), &model, [&format!("/rules add {RULE}"), "go", "/rules remove 1", "/rules"]);
    assert_has(&printed, &format!("Pinned: \"{RULE}\""));
    assert_has(&printed, "No rules are in force");
}

#[test]
fn a_worker_is_given_the_constraints_on_record() {
    let tasks = json!([{"id": "a", "description": "fix it", "dependencies": []}]);
    let model = model_with([call("submit_plan", json!({"summary": "s", "tasks": tasks}))], summariser);
    talk(&Scratch::new(), &model, ["/rules add Prices are in cents", "/plan fix the cart", "y"]);
    let worker = &model.requests()[1];
    assert_has(&worker.text(), "Your task is a");
    assert_has(&worker.text(), "- Prices are in cents");
}
