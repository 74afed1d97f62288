//! `--output-schema`.

use super::*;

fn with_schema() -> Scratch {
    let schema = json!({
        "type": "object",
        "required": ["count"],
        "properties": {"count": {"$ref": "#/$defs/count"}},
        "$defs": {"count": {"type": "integer", "minimum": 1}},
    });
    project().with_file("schema.json", schema.to_string())
}

#[test]
fn an_answer_that_does_not_fit_goes_back_and_only_json_is_printed() {
    let model =
        Model::script([say("Three."), say("{\"count\": 0}"), say("```json\n{\"count\": 3, \"a\": \"\u{9b}\"}\n```")]);
    let ran = with_schema().run_with(&model, &["-p", "count", "--output-schema", "schema.json"]).ok();
    assert_eq!(ran.json(), json!({"count": 3, "a": "\u{9b}"}));
    assert_lacks(&ran.stdout, "\u{9b}");
    assert_has(&model.requests()[0].text(), "\"minimum\":1");
    assert_has(model.last().texts("user").last().unwrap(), "at '/count'");
}

#[test]
fn after_two_more_tries_the_run_fails() {
    let model = Model::answering(|_| say("{}"));
    let ran = with_schema().run_with(&model, &["-p", "count", "--output-schema", "schema.json"]).exits(1);
    assert_eq!((ran.stdout.as_str(), model.requests().len()), ("", 3));
    assert_has(&ran.stderr, "count");
}

#[test]
fn a_change_made_while_rewording_is_checked_again() {
    let model = Model::script([set(42), say("done"), set(1), say("{\"count\": 1}"), set(42), say("{\"count\": 2}")]);
    let json = run_until(&with_schema(), &model, &["--output-schema", "schema.json"]).ok().json();
    assert_eq!(json["structured_output"], json!({"count": 2}));
}

#[test]
fn a_bad_schema_is_a_usage_error() {
    for schema in ["", "{", "{\"type\": 7}", "{\"$ref\": \"other.json\"}"] {
        let ran = project().with_file("s", schema).run(&["-p", "go", "--output-schema", "s"]).exits(2);
        assert_has(&ran.stderr, "--output-schema");
    }
}
