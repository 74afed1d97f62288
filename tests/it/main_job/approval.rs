//! The four approval modes, and the answers to a question.

use crate::support::*;

#[test]
fn each_mode_runs_only_what_it_should_when_nobody_can_be_asked() {
    for (mode, edits, commands) in
        [("read-only", false, false), ("ask", false, false), ("edits", true, false), ("auto", true, true)]
    {
        let scratch = Scratch::new().with_file("a", "seen");
        let model = Model::script([calls([read("a"), write("b", "x"), shell("touch c")]), say("done")]);
        scratch.run_with(&model, &["--approval", mode, "-p", "go"]).ok();
        assert_eq!((scratch.exists("b"), scratch.exists("c")), (edits, commands), "{mode}");
        let results = model.last().results();
        assert_has(&results[0], "seen");
        assert_eq!(
            (!results[1].starts_with("Refused"), !results[2].starts_with("Refused")),
            (edits, commands),
            "{results:?}"
        );
    }
}

#[test]
fn the_diff_is_shown_and_each_answer_counts() {
    let scratch = Scratch::new().with_file("a", "one\n");
    let model = Model::script([calls([edit("a", "one", "two"), shell("touch c"), write("b", "x")]), say("done")]);
    let screen = scratch.feed(&model, &["--plain"], "改一下\ny\ne touch d\nn 用别的名字\n").ok().stdout;
    assert_has(&screen, "-one\n+two\n");
    assert_has(&screen, "$ touch c");
    assert_eq!(scratch.read("a"), "two\n");
    assert_eq!(["b", "c", "d"].map(|name| scratch.exists(name)), [false, false, true]);
    assert_has(&model.last().results()[2], "用别的名字");
}

#[test]
fn a_second_edit_is_previewed_on_top_of_the_first() {
    let scratch = Scratch::new().with_file("a", "one\n");
    let model = Model::script([calls([edit("a", "one", "two"), edit("./a", "two", "three")]), say("done")]);
    assert_has(&scratch.feed(&model, &["--plain"], "go\ny\ny\n").ok().stdout, "-two\n+three\n");
    assert_eq!(scratch.read("a"), "three\n");
}

#[test]
fn an_invented_absolute_path_is_refused_with_the_one_probably_meant() {
    let scratch = Scratch::new().with_file("src/config.py", "port = 80\n");
    let outside = scratch.home.join("project/config.py");
    for result in scratch.results([edit(outside.to_str().unwrap(), "80", "81"), write("../config.py", "x")]) {
        assert_has(&result, scratch.work.to_str().unwrap());
        assert_has(&result, "src/config.py");
    }
    assert!(!outside.exists() && !scratch.exists("../config.py"));
}
