//! The nine layers, and requests that only grow.

use crate::support::*;

#[test]
fn nine_layers_come_in_order_and_a_file_replaces_one() {
    let scratch = Scratch::new().with_file("PAI.md", "Builds use just.");
    scratch.write(scratch.data.join("prompts/style.md"), b"\xef\xbb\xbfSpeak like a pirate.\r\n");
    let layers = scratch.run(&["prompt", "--json"]).ok().json();
    let layers = layers.as_array().unwrap();
    let column = |name: &str| layers.iter().map(|layer| layer[name].clone()).collect::<Value>();
    let names = [
        "identity",
        "style",
        "mode",
        "approval",
        "runtime",
        "project_memory",
        "skills_index",
        "context_policy",
        "closing",
    ];
    assert_eq!(column("name"), json!(names));
    assert_eq!(column("static"), json!([true, true, true, true, false, false, false, false, false]));
    assert_eq!(layers[1]["text"], "Speak like a pirate.");
    assert_has(layers[5]["text"].as_str().unwrap(), "Builds use just.");

    let model = Model::script([say("ok")]);
    scratch.run_with(&model, &["-p", "hi"]).ok();
    let texts: Vec<_> = layers.iter().map(|layer| layer["text"].as_str().unwrap()).collect();
    assert_eq!(model.last().texts("system"), [texts.join("\n\n")]);
}

#[test]
fn each_request_begins_with_the_whole_of_the_one_before() {
    let scratch = Scratch::new().with_file("PAI.md", "Old rule.").with_file("a", "1");
    let model = Model::script([calls([read("a")]), say("one"), calls([read("a")]), say("two"), say("three")]);
    scratch.run_with(&model, &["-p", "first"]).ok();
    scratch.write("PAI.md", "New rule.");
    scratch.run_with(&model, &["-c", "--approval", "auto", "-p", "second"]).ok();
    scratch.run_with(&model, &["-c", "--approval", "auto", "-p", "third"]).ok();
    assert!(model.requests().windows(2).all(|pair| pair[1].extends(&pair[0])));
    assert_lacks(&model.last().texts("system")[0], "New rule.");
    assert_eq!(model.last().text().matches("New rule.").count(), 1);
    assert_eq!(model.last().text().matches("Approval: auto").count(), 1);
}

#[test]
fn the_first_request_is_lean_and_its_schemas_are_plain() {
    let model = Model::script([say("ok")]);
    Scratch::new().run_with(&model, &["-p", "hi"]).ok();
    let request = model.last();
    assert!(request.0.to_string().len() < 12_000, "{} bytes", request.0.to_string().len());
    let tools = request.0["tools"].as_array().unwrap();
    let edit = &tools.iter().find(|tool| tool["function"]["name"] == "edit_file").unwrap()["function"]["parameters"];
    assert_eq!(edit["required"], json!(["path"]));
    assert_eq!(edit["properties"]["edits"]["items"]["required"], json!(["old_text", "new_text"]));
    assert_eq!(edit["properties"]["replace_all"], json!({"type": "boolean"}));
}

#[test]
fn a_mentioned_file_is_attached_apart_from_the_users_words() {
    let scratch = Scratch::new().with_file("src/a.py", "alpha").with_file("b c.txt", "beta").with_file("x.com", "mail");
    let model = Model::script([say("ok")]);
    let text = "看看@src/a.py的问题，还有 @\"b c.txt\"。me@x.com @absent";
    scratch.run_with(&model, &["-p", text]).ok();
    let request = model.last();
    assert_has(&request.text(), "alpha");
    assert_has(&request.text(), "beta");
    assert_lacks(&request.text(), "\tmail");
    assert_eq!(request.texts("user").last().unwrap(), text);
}
