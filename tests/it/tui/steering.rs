//! Acting while a turn runs, and coming back to a conversation.

use super::term::*;
use crate::support::*;

const AUTO: &[&str] = &["--approval", "auto"];

fn waits_for_go() -> Response {
    calls([shell("echo waiting; until [ -e go ]; do sleep 0.05; done")])
}

#[test]
fn a_queued_message_reaches_the_model_unless_it_is_taken_back() {
    let (scratch, model) = (Scratch::new(), Model::script([waits_for_go(), say("Done.")]));
    let mut term = Term::open(&scratch, &model.url, AUTO);
    term.submit("go");
    term.wait_for("│ waiting");
    term.submit("use tabs");
    term.submit("never mind");
    term.wait_for("queued never mind");
    term.press(UP);
    term.wait_for("› never mind");
    scratch.write("go", "");
    term.wait_for_idle("Done.");
    assert_has(&model.last().text(), "use tabs");
    assert_lacks(&model.last().text(), "never mind");
    assert_eq!(term.text().matches("use tabs").count(), 1);
}

#[test]
fn esc_stops_the_stream_and_gives_back_the_queue_with_the_draft() {
    let half = Response::sse(chunk(json!({"content": "Half an answer"}))).then_hang();
    let (scratch, model) = (Scratch::new(), Model::script([half, say("Done.")]));
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.submit("go");
    term.wait_for("Half an answer");
    term.submit("queued words");
    term.press(&(bracketed("my draft") + ESC));
    term.wait_for_idle("Interrupted");
    assert_has(&term.text(), "› queued words\n  my draft");
    term.run("", "Done.");
    assert_eq!(model.last().texts("assistant"), ["Half an answer"]);
}

#[test]
fn a_command_typed_during_a_turn_runs_after_it() {
    let (scratch, model) = (Scratch::new(), Model::script([waits_for_go(), say("Done.")]));
    let mut term = Term::open(&scratch, &model.url, AUTO);
    term.submit("go");
    term.submit("!echo $((6 * 7))");
    term.wait_for("queued !echo");
    scratch.write("go", "");
    term.wait_for_idle("│ 42");
    assert!(term.text().find("Done.") < term.text().find("│ 42"));
}

#[test]
fn shift_tab_changes_what_is_asked() {
    let (scratch, model) = (Scratch::new(), Model::script([calls([write("a.txt", "a")]), say("Done.")]));
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.press("\x1b[Z");
    term.wait_for("· edits ·");
    term.run("go", "Done.");
    assert!(scratch.exists("a.txt"));
}

#[test]
fn hidden_reasoning_is_only_in_the_pager() {
    let thinks = reply(json!({"reasoning_content": "private musing", "content": "Done."}), "stop");
    let (scratch, model) = (Scratch::new(), Model::script([thinks]));
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.press(&ctrl('t'));
    term.run("go", "Done.");
    assert_lacks(&term.raw(), "private musing");
    term.press(&ctrl('o'));
    term.wait_for("private musing");
}

#[test]
fn the_resume_picker_searches_and_replays() {
    let scratch = Scratch::new();
    let model = Model::script([say("About **apples**."), say("About pears.")]);
    scratch.run_with(&model, &["-p", "苹果的问题"]).ok();
    scratch.run_with(&model, &["-p", "梨的问题"]).ok();
    let mut term = Term::spawn(100, &scratch, &model.url, &[BINARY, "--resume"]);
    term.wait_for("梨的问题");
    term.run("苹果", "About apples.");
    assert_has(&term.text(), "› 苹果的问题");
    assert_lacks(&term.text(), "梨");
}

#[test]
fn closing_the_resume_picker_keeps_the_conversation_and_is_no_error() {
    let scratch = Scratch::new();
    let model = Model::script([say("About apples."), say("About pears."), say("About plums.")]);
    scratch.run_with(&model, &["-p", "apples?"]).ok();
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.run("pears?", "About pears.");
    term.submit("/resume");
    term.wait_for_question("Resume a conversation");
    term.press(ESC);
    term.wait_until("the picker to close", |text| !text.contains("apples?"));
    term.run("plums?", "About plums.");
    assert_lacks(&term.text(), "No conversation was chosen");
    assert_eq!(scratch.ledgers().len(), 2);
}

#[test]
fn the_footer_names_the_branch() {
    let (scratch, model) = (Scratch::new(), Model::script([]));
    git2::Repository::init(&scratch.work).unwrap().set_head("refs/heads/fix/登录").unwrap();
    Term::open(&scratch, &model.url, &[]).wait_for("~/work (fix/登录)");
}

#[test]
fn the_bell_rings_for_a_question_and_after_a_long_turn() {
    for (settings, rings) in
        [(json!({"notifyAfterSeconds": 0}), 2), (json!({"notifyAfterSeconds": 999}), 1), (json!({"notify": "off"}), 0)]
    {
        let scratch = Scratch::new().with_settings(json!({"ui": settings}));
        let model = Model::script([calls([write("a.txt", "a")]), say("Done.")]);
        let mut term = Term::open(&scratch, &model.url, &[]);
        term.submit("go");
        term.wait_for_question("y yes");
        term.press("y");
        term.wait_for_idle("Done.");
        assert_eq!(term.raw().matches('\x07').count(), rings);
    }
}

#[test]
fn a_desktop_notice_comes_with_the_bell() {
    let scratch = Scratch::new().with_settings(json!({"ui": {"notify": "desktop"}}));
    let model = Model::script([calls([write("a.txt", "a")])]);
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.submit("go");
    term.wait_for("y yes");
    assert!(term.raw().contains("\x1b]9;PaiCLI needs your answer\x1b\\\x07"));
}

#[test]
fn the_pager_takes_a_search_that_comes_in_one_burst() {
    let (scratch, model) = (Scratch::new(), Model::script([calls([shell("seq 1000")]), say("Done.")]));
    let mut term = Term::open(&scratch, &model.url, &["--approval", "auto"]);
    term.run("go", "Done.");
    term.press(&ctrl('o'));
    term.wait_for("q close");
    term.press("/777\r");
    term.wait_for("777\n778");
}

#[test]
fn a_message_right_after_esc_is_answered_though_the_command_is_slow_to_stop() {
    let stubborn = calls([shell("trap '' TERM; echo waiting; while :; do sleep 0.05; done")]);
    let (scratch, model) = (Scratch::new(), Model::script([stubborn, say("Second answer.")]));
    let mut term = Term::open(&scratch, &model.url, AUTO);
    term.submit("go");
    term.wait_for("│ waiting");
    // Ctrl-C stops a turn as Esc does, and can't be taken for Alt with the next key.
    term.press(&format!("\x03{}\r", bracketed("do this instead")));
    term.wait_for_idle("Second answer.");
    assert_has(model.last().texts("user").last().unwrap(), "do this instead");
}

#[test]
fn a_correction_overtakes_a_waiting_command_and_attaches_its_file() {
    let scratch = Scratch::new().with_file("notes.txt", "the fee is 8\n");
    let model = Model::script([waits_for_go(), say("Done.")]);
    let mut term = Term::open(&scratch, &model.url, AUTO);
    term.submit("go");
    term.wait_for("│ waiting");
    term.submit("/cost");
    term.submit("see @notes.txt first");
    term.wait_for("queued see");
    scratch.write("go", "");
    term.wait_for_idle("Done.");
    assert_eq!(model.requests().len(), 2);
    assert_has(&model.last().text(), "the fee is 8");
}

#[test]
fn the_footer_follows_always_while_the_turn_still_runs() {
    let still_running = Response::sse(chunk(json!({"content": "More to come"}))).then_hang();
    let (scratch, model) = (Scratch::new(), Model::script([calls([write("a.txt", "a")]), still_running]));
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.submit("go");
    term.wait_for_question("y yes");
    term.press("a");
    term.wait_for("More to come");
    term.wait_for("· edits ·");
}

#[test]
fn an_undo_that_esc_interrupts_still_ends_before_the_next_turn_writes() {
    let scratch = Scratch::new();
    for number in 0..1500 {
        scratch.write(format!("f/{number}"), "old");
    }
    let rewrite_all = calls([shell("for f in f/*; do echo new > $f; done")]);
    let model =
        Model::script([rewrite_all, say("Rewritten."), calls([shell("echo later > f/999")]), say("Second answer.")]);
    let mut term = Term::open(&scratch, &model.url, AUTO);
    term.run("go", "Rewritten.");
    term.submit("/undo");
    term.wait_for_question("Enter choose");
    term.press("\r");
    wait_until("the undo to begin", || scratch.read("f/0") == "old");
    term.press(&format!("\x03{}\r", bracketed(" again")));
    term.wait_for_idle("Second answer.");
    assert_eq!(scratch.read("f/999"), "later\n");
    assert_eq!((0..1500).filter(|number| scratch.read(format!("f/{number}")) == "old").count(), 1499);
}
