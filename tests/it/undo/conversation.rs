//! The conversation rewinds with the files.

use super::project::*;
use crate::support::*;

/// Two turns that write `a` and `b`, and then answers.
fn two_turns() -> Model {
    let turns = [calls([write("a", "1\n")]), say("wrote a"), calls([write("b", "1\n2\n")]), say("wrote b")];
    Model::script(turns.into_iter().chain([say("ok"), say("ok"), say("ok")]))
}

fn talk(project: &Project, model: &Model, lines: &str) -> String {
    project.feed(model, &AUTO, format!("make a\nmake b\n{lines}\n")).ok().stdout
}

#[test]
fn undo_shows_the_files_asks_and_offers_the_prompt_again() {
    let (project, model) = (Project::new(false), two_turns());
    let screen = talk(&project, &model, "/undo\nn\n/undo\ny\nnext");
    ["Undo the turn \"make b\"?", "b  +0 -2  deleted file", "Nothing was undone", "An empty line sends: make b"]
        .into_iter()
        .for_each(|part| assert_has(&screen, part));
    assert_eq!((project.exists("a"), project.exists("b")), (true, false));
    assert_lacks(&model.last().text(), "make b");
    assert!(model.last().extends(&model.requests()[1]));
}

#[test]
fn redo_brings_the_turns_back() {
    let (project, model) = (Project::new(false), two_turns());
    assert_has(&talk(&project, &model, "/restore 2\ny\n/snapshot\n/redo\nnext"), "undone");
    assert!(project.exists("a") && project.exists("b"));
    assert!(model.last().extends(&model.requests()[3]));
}

#[test]
fn files_only_keeps_the_conversation_and_tells_the_model_once() {
    let (project, model) = (Project::new(false), two_turns());
    talk(&project, &model, "/undo\nf\nnext\nagain");
    assert!(!project.exists("b") && model.last().extends(&model.requests()[3]));
    assert_eq!(model.last().text().matches("undone your changes to files, among them: b").count(), 1);

    project.run(&["redo"]).ok();
    project.turn_with(&model, &["-c", "-p", "last"]);
    assert_has(&model.last().text(), "brought back your undone changes");
}

#[test]
fn the_note_on_undone_files_outlives_the_turn_that_carried_it() {
    let (project, model) = (Project::new(false), two_turns());
    talk(&project, &model, "/undo\nf\nnext\n/undo\ny\nagain");
    assert_eq!(model.last().text().matches("undone your changes to files").count(), 1);
}

#[test]
fn conversation_only_keeps_the_files() {
    let (project, model) = (Project::new(false), two_turns());
    talk(&project, &model, "/undo\nc\nnext");
    assert!(project.exists("b"));
    assert_lacks(&model.last().text(), "make b");
}

#[test]
fn rewind_picks_a_turn_and_goes_back_to_before_it() {
    let (project, model) = (Project::new(false), two_turns());
    assert_has(&talk(&project, &model, "/rewind\n2\ny"), "An empty line sends: make a");
    assert!(!project.exists("a") && !project.exists("b"));
}

#[test]
fn a_conflict_takes_another_key_than_yes() {
    let (project, model) = (Project::new(false), two_turns());
    talk(&project, &model, "");
    project.write("b", "mine\n");
    let screen = project.feed(&model, &["-c"], "/undo\ny\n").ok().stdout;
    assert_has(&screen, "b: it was changed since");
    assert_eq!(project.read("b"), "mine\n");
    project.feed(&model, &["-c"], "/undo\no\n").ok();
    assert!(!project.exists("b"));
}

#[test]
fn the_subcommand_and_print_mode_rewind_a_closed_conversation_and_ask_nothing() {
    let (project, model) = (Project::new(false), two_turns());
    talk(&project, &model, "");
    project.undo();
    assert_eq!(project.ledger().last().unwrap()["turns"], json!([2]));
    assert_has(&project.turn_with(&model, &["-c", "-p", "/undo"]).stdout, "Undid the turn \"make a\"");
    project.turn_with(&model, &["-c", "-p", "next"]);
    assert_lacks(&model.last().text(), "make a");
    assert_eq!(model.last().texts("system").len(), 1);
}

#[test]
fn an_open_conversation_catches_up_with_the_subcommand() {
    let (project, model) = (Project::new(false), two_turns());
    let mut open = project.start(&model, &AUTO);
    ["make a", "make b"].into_iter().for_each(|line| open.type_line(line));
    open.read_until("b +2 -0");
    project.undo();
    open.type_line("next");
    assert_has(&open.wait().ok().stdout, "caught up");
    assert_has(&model.last().text(), "make a");
    assert_lacks(&model.last().text(), "make b");
}
