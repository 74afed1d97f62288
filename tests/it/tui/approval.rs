//! Answering approvals, questions and plans.

use super::term::*;
use crate::support::*;

#[test]
fn a_task_in_chinese_is_approved_checked_and_undone() {
    let scratch = Scratch::new().with_file("config.py", "port = 80\n");
    let model =
        Model::script([calls([edit("config.py", "80", "8080")]), calls([shell("cat config.py")]), say("改好了")]);
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.submit("把端口改成 8080");
    term.wait_for_question("1 + port = 8080");
    assert_eq!(scratch.read("config.py"), "port = 80\n");
    term.press("y");
    term.wait_for_idle("─ config.py +1 -1");
    assert_has(&term.text(), "│ port = 8080");
    term.submit("/undo");
    term.wait_for_question("Enter choose");
    term.press("y");
    wait_until("the undo", || scratch.read("config.py") == "port = 80\n");
}

#[test]
fn a_formatter_hook_and_a_blocking_hook_work_after_one_yes() {
    let hook = |matcher, command| json!([{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]);
    let hooks = json!({
        "PreToolUse": hook("Bash", "echo 'No commands today' >&2; exit 2"),
        "PostToolUse": hook("Write", "echo formatted > a.txt"),
    });
    let scratch = Scratch::new().with_file(".claude/settings.json", json!({"hooks": hooks}).to_string());
    let model = Model::script([calls([write("a.txt", "raw\n")]), calls([shell("touch b")]), say("Done.")]);
    let mut term = Term::spawn(100, &scratch, &model.url, &[BINARY, "--approval", "auto"]);
    term.wait_for_question("a PreToolUse hook on Bash");
    term.press("y");
    term.wait_for_idle("test-model");
    term.run("go", "Done.");
    assert_has(&term.text(), "No commands today");
    assert_eq!((scratch.read("a.txt").as_str(), scratch.exists("b")), ("formatted\n", false));
}

#[test]
fn writes_can_be_decided_one_by_one_with_a_reason() {
    let scratch = Scratch::new();
    let model = Model::script([calls([write("a.txt", "a\n"), write("b.txt", "b\n")]), say("Done.")]);
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.submit("go");
    term.wait_for_question("these 2 changes");
    term.press("s");
    term.wait_for("1 of 2");
    term.press("y");
    term.wait_for_question("2 of 2");
    term.press("n");
    term.run("名字不对", "Done.");
    assert!(scratch.exists("a.txt") && !scratch.exists("b.txt"));
    assert_has(&model.last().results()[1], "名字不对");
}

#[test]
fn an_edited_command_runs_instead_and_always_asks_no_more() {
    let scratch = Scratch::new();
    let touch = |name: &str| calls([shell(&format!("touch {name}"))]);
    let model = Model::script([touch("one"), say("First."), touch("two"), touch("two"), say("Second.")]);
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.submit("go");
    term.wait_for_question("$ touch one");
    term.press("e");
    term.run("-edited", "First.");
    assert!(scratch.exists("one-edited") && !scratch.exists("one"));
    term.submit("again");
    term.wait_for_question("Always: ");
    term.press("a");
    term.wait_for_idle("Second.");
    assert!(scratch.exists("two"));
}

#[test]
fn a_long_diff_scrolls_to_its_end_and_pasted_words_answer_nothing() {
    let (scratch, lines) = (Scratch::new(), (1..=200).map(|line| format!("line {line}\n")).collect::<String>());
    let model = Model::script([calls([write("long.txt", &lines)])]);
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.submit("go");
    term.wait_for_question("of 201");
    term.press(&(bracketed("yes and always") + END));
    term.wait_for("200 + line 200");
    term.press(ESC);
    term.wait_for_idle("Interrupted");
    assert_has(&term.text(), "› yes and always");
    assert!(!scratch.exists("long.txt"));
}

#[test]
fn ask_user_takes_an_option_or_free_text() {
    let ask = |question| call("ask_user", json!({"question": question, "options": ["red", "green"]}));
    let (scratch, model) = (Scratch::new(), Model::script([ask("Walls?"), ask("Roof?"), say("Done.")]));
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.submit("go");
    term.wait_for("┃ Walls?");
    term.press(&(DOWN.to_string() + ENTER));
    term.wait_for("┃ Roof?");
    term.run("蓝色", "Done.");
    let results = model.last().results();
    assert_has(&results[0], "green");
    assert_has(&results[1], "蓝色");
}

#[test]
fn a_plan_is_sent_back_edited_and_cancelled() {
    let plan = |what| {
        call("submit_plan", json!({"summary": "s", "tasks": [{"id": "a", "description": what, "dependencies": []}]}))
    };
    let script = "sed s/second/third/ \"$1\" > edited && cat edited > \"$1\"";
    let scratch = Scratch::new().with_file("edit.sh", script).with_env("EDITOR", "sh edit.sh");
    let model = Model::script([plan("first idea"), plan("second idea")]);
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.submit("/plan go");
    term.wait_for_question("└─ a first idea");
    term.press(&ctrl('o'));
    term.wait_until("the plan in the pager", |all| all.contains("The plan") && all.contains("first idea"));
    term.press("q");
    term.wait_for_question("└─ a first idea");
    term.press("r");
    term.submit("think again");
    term.wait_for_question("└─ a second idea");
    assert_has(&model.last().text(), "think again");
    term.press("e");
    term.wait_for_question("└─ a third idea");
    term.press("n");
    term.wait_for_idle("Type a task");
    assert_eq!(model.requests().len(), 2);
}
