//! Calls that were written as text, and reasoning that was.

use super::AUTO;
use crate::support::*;

const TOUCH: &str = "<｜DSML｜tool_calls>\n<｜DSML｜invoke name=\"execute_command\">\n\
    <｜DSML｜parameter name=\"command\" string=\"true\">touch a</｜DSML｜parameter>\n\
    <｜DSML｜parameter name=\"timeout\" string=\"false\">5</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>";

/// A reply that streams one character at a time.
fn dripped(text: &str) -> Response {
    let mut response = say("");
    response.chunks.splice(..0, text.chars().map(|c| chunk(json!({"content": c.to_string()})).into_bytes()));
    response
}

#[test]
fn markup_runs_as_a_proper_call_and_is_never_shown() {
    let (scratch, model) = (Scratch::new(), Model::script([dripped(&format!("我来创建。\n{TOUCH}")), say("done")]));
    let ran = scratch.run_with(&model, &[AUTO, &["--output-format", "jsonl"]].concat()).ok();
    assert!(scratch.exists("a"));
    let events = json_lines(&ran.stdout);
    let deltas = events.iter().filter(|event| event["type"] == "text_delta");
    assert_eq!(deltas.map(|event| event["text"].as_str().unwrap()).collect::<String>(), "我来创建。\ndone");
    let request = model.last();
    let reply = &request.messages()[2];
    assert_eq!(reply["content"], "我来创建。");
    assert_eq!(reply["tool_calls"][0]["function"]["arguments"], r#"{"command":"touch a","timeout":5}"#);
}

#[test]
fn a_recovered_call_needs_the_usual_approval() {
    let (scratch, model) = (Scratch::new(), Model::script([say(TOUCH), say("I may not.")]));
    scratch.run_with(&model, &["-p", "go"]).ok();
    assert!(!scratch.exists("a"));
    assert_has(&model.last().results()[0], "needs the user's approval");
}

#[test]
fn a_reply_that_is_only_a_python_dict_is_a_call() {
    let model = Model::script([say("{'name': 'read_file', 'arguments': {'path': 'app.ini'}}"), say("80")]);
    assert_eq!(Scratch::new().with_file("app.ini", "port=80").run_with(&model, AUTO).ok().stdout, "80\n");
    assert_eq!(model.last().results(), ["1\tport=80\n"]);
}

#[test]
fn a_quoted_call_never_runs_and_is_asked_about_once() {
    let quoted = format!("It looks like this:\n```\n{TOUCH}\n```");
    let (scratch, model) = (Scratch::new(), Model::script([say(&quoted), say(&quoted)]));
    assert_eq!(scratch.run_with(&model, AUTO).ok().stdout.trim_end(), quoted);
    assert!(!scratch.exists("a"));
    assert_eq!(model.last().text().matches("nothing was run").count(), 1);
}

#[test]
fn markup_beside_a_real_call_does_not_run() {
    let real = json!({"index": 0, "id": "c", "function": {"name": "list_dir", "arguments": "{}"}});
    let model = Model::script([reply(json!({"content": TOUCH, "tool_calls": [real]}), "tool_calls"), say("done")]);
    let scratch = Scratch::new();
    scratch.run_with(&model, AUTO).ok();
    assert!(!scratch.exists("a") && model.last().results().len() == 1);
}

#[test]
fn text_before_a_lone_closing_tag_is_reasoning() {
    let answer = |text: &str| Scratch::new().run_with(&Model::script([dripped(text)]), AUTO).ok().stdout;
    assert_eq!(answer("The user wants a sum.\n</think>\n\n4"), "4\n");
    for mention in ["It ends with `</think>`.", "Strip the </think> tag.", "```\n</think>\n```"] {
        assert_eq!(answer(mention).trim_end(), mention);
    }
}
