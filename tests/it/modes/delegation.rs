//! `delegate`.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::*;

fn delegate(task: &str) -> (&'static str, Value) {
    ("delegate", json!({"task": task}))
}

#[test]
fn only_the_answer_comes_back_and_nothing_is_delegated_further() {
    let model = troupe(|who, step, _| match (who, step) {
        (Who::Main, 0) => calls([delegate("which port?")]),
        (Who::Delegate, 0) => calls([read("config.py"), delegate("you do it")]),
        (Who::Delegate, _) => say("config.py:2 says 80"),
        _ => say("80"),
    });
    let scratch = Scratch::new().with_file("config.py", "# a long preamble\nport = 80\n");
    scratch.run_with(&model, &["-p", "tell me about the server"]).ok();
    let (main, sub_agent) = (last_to(&model, Who::Main), last_to(&model, Who::Delegate));
    assert_eq!(main.results(), ["config.py:2 says 80"]);
    assert_lacks(&main.text(), "preamble");
    assert_lacks(&sub_agent.text(), "tell me about the server");
    assert_has(&sub_agent.results()[1], "There is no tool \"delegate\"");
}

#[test]
fn several_run_at_once_and_a_failure_stays_with_its_call() {
    let arrived = AtomicUsize::new(0);
    let model = troupe(move |who, step, chat| match (who, step) {
        (Who::Main, 0) => calls(["one", "two", "three", " "].map(delegate)),
        (Who::Main, _) => say("done"),
        _ => {
            arrived.fetch_add(1, SeqCst);
            wait_until("three sub-agents", || arrived.load(SeqCst) >= 3);
            let task = chat.texts("user").remove(0);
            if task == "two" { error(400, "content filter") } else { say(&format!("about {task}")) }
        }
    });
    Scratch::new().run_with(&model, &["-p", "go"]).ok();
    let results = last_to(&model, Who::Main).results();
    for (result, part) in results.iter().zip(["about one", "content filter", "about three", "empty"]) {
        assert_has(result, part);
    }
}
