//! Forking, renaming and copying.

use crate::support::*;
use crate::tui::term::*;

fn echoing() -> Model {
    Model::answering(|chat| say(&format!("Answer {}.", chat.texts("assistant").len() + 1)))
}

#[test]
fn a_fork_goes_on_under_a_new_id_and_leaves_the_original_and_its_undo_alone() {
    let scratch = Scratch::new();
    let model = Model::script([calls([write("a.txt", "a")]), say("Wrote."), say("Forked.")]);
    scratch.run_with(&model, &["--approval", "auto", "-p", "first"]).ok();
    let original = scratch.ledgers().remove(0);
    let before = scratch.bytes(&original);
    scratch.run_with(&model, &["-c", "--fork", "-p", "second"]).ok();
    assert!(model.last().extends(&model.requests()[1]));
    assert_eq!((scratch.ledgers().len(), scratch.bytes(&original)), (2, before));
    scratch.run(&["undo", "2"]).ok();
    assert!(!scratch.exists("a.txt"));
    scratch.run_with(&model, &["--fork", "-p", "go"]).exits(2);
}

#[test]
fn a_fork_from_an_earlier_turn_leaves_the_later_ones_out() {
    let (scratch, model) = (Scratch::new(), echoing());
    let ran = scratch.feed(&model, &["--plain"], "one\ntwo\n/fork 5\n/fork 1\n/rename 第二条路\nthree\n");
    assert_has(&(ran.stdout + &ran.stderr), "has 2 turns");
    assert_eq!(model.last().texts("user"), ["one", "three"]);
    let listed = scratch.run(&["sessions", "--json"]).ok().json();
    assert_eq!([&listed[0]["title"], &listed[1]["title"]], ["第二条路", "one"]);
}

#[test]
fn a_second_interface_is_offered_a_fork() {
    let (scratch, model) = (Scratch::new(), echoing());
    let mut first = Term::open(&scratch, &model.url, &[]);
    first.run("one", "Answer 1.");
    let mut second = Term::spawn(100, &scratch, &model.url, &[BINARY, "-c"]);
    second.wait_for_question("in a copy");
    second.press("f");
    second.wait_for_idle("Answer 1.");
    second.run("two", "Answer 2.");
}

#[test]
fn copy_sends_the_answer_or_a_code_block_to_the_terminal() {
    let (scratch, model) = (Scratch::new(), Model::script([say("Run:\n```sh\nls 中\n```\nThat is all.")]));
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.run("go", "That is all.");
    term.run("/copy 1", "clipboard");
    assert_has(&term.raw(), "\x1b]52;c;bHMg5LitCg==\x07");
    term.run("/copy 2", "has 1 code block");
}

#[test]
fn a_dropped_image_becomes_a_mention() {
    let (scratch, model) = (Scratch::new().with_file("../屏幕 1.png", "x"), Model::script([]));
    let mut term = Term::open_at(200, &scratch, &model.url, &[]);
    let path = scratch.work.join("../屏幕 1.png").display().to_string();
    term.press(&bracketed(&path.replace(' ', "\\ ")));
    term.wait_for(&format!("@\"{path}\""));
    for name in ["b.PNG", "c d.png"] {
        scratch.write(name, "x");
    }
    term.press(&bracketed("~/work/b.PNG\n~/work/c d.png"));
    term.wait_for("work/b.PNG\"");
    term.wait_for("work/c d.png\"");
}

#[test]
fn redo_typed_over_the_restored_prompt_runs() {
    let (scratch, model) = (Scratch::new(), Model::script([calls([write("a.txt", "a")]), say("Done.")]));
    let mut term = Term::open(&scratch, &model.url, &["--approval", "auto"]);
    term.run("write it", "Done.");
    term.submit("/undo");
    term.wait_for_question("Enter choose");
    term.press("y");
    term.wait_until("the prompt to come back", |screen| screen.matches("› write it").count() == 2);
    term.submit("/redo");
    wait_until("the redo", || scratch.exists("a.txt"));
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn resuming_says_that_the_model_has_changed() {
    let (scratch, model) = (Scratch::new(), echoing());
    scratch.run_with(&model, &["-m", "other-model", "-p", "one"]).ok();
    assert_has(&scratch.run_with(&model, &["-c", "-p", "two"]).ok().stderr, "last used other-model");
    assert_lacks(&scratch.run_with(&model, &["-c", "-p", "three"]).ok().stderr, "last used");
}

#[test]
fn a_question_of_the_models_is_left_on_the_screen_once() {
    let model = Model::script([calls([("ask_user", json!({"question": "Which port?"}))]), say("Done.")]);
    let scratch = Scratch::new();
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.submit("go");
    term.wait_for_question("┃ Which port?");
    term.run("8080", "Done.");
    assert_eq!(term.text().matches("Which port?").count(), 1);
}

#[test]
fn a_stored_fork_opens_with_its_title_and_its_added_folder() {
    let scratch = Scratch::new().with_file("../lib/a", "");
    let model = Model::script([say("Hello."), calls([write("../lib/b", "b")]), say("Done.")]);
    scratch.run_with(&model, &["-p", "hi"]).ok();
    let (ledger, lib) = (scratch.ledgers().remove(0), scratch.work.join("../lib").canonicalize().unwrap());
    let stored = include_str!("../../fixtures/ledger/forked-v2.jsonl");
    scratch.write(&ledger, stored.replace("/srv/lib", lib.to_str().unwrap()));
    scratch.write(ledger.with_extension("title"), include_str!("../../fixtures/ledger/forked-v2.title"));
    assert_eq!(scratch.run(&["sessions", "--json"]).ok().json()[0]["title"], "第二条路");
    assert_lacks(&scratch.run_with(&model, &["-c", "--approval", "auto", "-p", "more"]).ok().stderr, "damaged");
    assert_eq!(model.last().texts("assistant")[0], "Renewed.");
    assert_eq!(scratch.read("../lib/b"), "b");
}

#[test]
fn a_fork_is_told_of_files_that_differ_from_its_history() {
    let scratch = Scratch::new();
    let done = || say("Done.");
    let model =
        Model::script([calls([write("a.txt", "a")]), done(), calls([write("b.txt", "b")]), done(), done(), done()]);
    scratch.feed(&model, &["--plain", "--approval", "auto"], "one\ntwo\n/fork 1\nthree\n").ok();
    assert_has(&model.last().text(), "later turns changed files, among them: b.txt");
    assert_lacks(&model.last().text(), "has undone");
    scratch.run(&["undo", "--only", "3"]).ok();
    scratch.run_with(&model, &["-c", "-p", "four"]).ok();
    assert_has(&model.last().text(), "your changes to files, in: a.txt");
}

#[test]
fn a_fork_is_told_that_a_copied_turn_was_undone() {
    let scratch = Scratch::new();
    let model = Model::script([calls([write("a.txt", "a")]), say("Wrote."), say("Forked."), say("Done.")]);
    scratch.run_with(&model, &["--approval", "auto", "-p", "one"]).ok();
    scratch.run_with(&model, &["-c", "--fork", "-p", "two"]).ok();
    let fork = scratch.run(&["sessions", "--json"]).ok().json()[0]["id"].as_str().unwrap().to_string();
    scratch.run(&["undo", "2"]).ok();
    scratch.run_with(&model, &["--resume", &fork, "-p", "three"]).ok();
    assert_has(&model.last().text(), "has undone your changes to files, among them: a.txt");
}
