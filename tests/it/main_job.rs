//! A task goes in, and calls, answers and exit codes come out.

use crate::support::*;

#[test]
fn auto_edits_and_checks() {
    let scratch = Scratch::new().with_file("config.py", "port = 80\n");
    let model = Model::script([
        calls([edit("config.py", "80", "8080"), shell("cat config.py")]).with_usage(100, 10, 0),
        say("改好了").with_usage(150, 5, 100),
    ]);
    let json = scratch
        .run_with(&model, &["-p", "把端口改成 8080", "--approval", "auto", "--output-format", "json"])
        .ok()
        .json();
    assert_eq!(scratch.read("config.py"), "port = 8080\n");
    assert_has(&model.last().results()[1], "port = 8080");
    assert_eq!((&json["result"], &json["status"], &json["steps"]), (&json!("改好了"), &json!("completed"), &json!(2)));
    assert_eq!(json["usage"], json!({"input_tokens": 250, "output_tokens": 15, "cached_tokens": 100}));
}
