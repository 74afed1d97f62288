//! The interface, on Wine's console. That does not interpret escape sequences, so these tests read text and not layout.

use super::commands::{Grandchild, wait_for_end};
use super::*;
use crate::tui::term::*;

fn open(scratch: &Scratch, model: &Model) -> Term {
    let program = scratch.program.iter().map(String::as_str).chain(["--approval", "auto"]);
    let term = Term::spawn(100, scratch, &model.url, &program.collect::<Vec<_>>());
    term.wait_for("context ");
    term
}

/// Wine's console drops the brackets of a paste, so Enter waits until the line shows.
fn enter(term: &mut Term, line: &str) {
    term.press(line);
    term.wait_for(line);
    std::thread::sleep(std::time::Duration::from_millis(300));
    term.press(ENTER);
}

#[test]
#[ignore = "needs Wine: .ci/windows"]
fn chinese_is_typed_and_pasted_and_the_turn_is_undone() {
    let scratch = machine().with_file("订单.txt", "旧\n");
    let model = Model::script([calls([edit("订单.txt", "旧", "新")]), say("Edited it.")]);
    let mut term = open(&scratch, &model);
    term.press("修改订单错");
    term.wait_for("修改订单错");
    term.press("\x7f");
    term.wait_until("the backspace", |all| !all.contains("修改订单错"));
    term.press("第一行\r第二行");
    term.wait_for("第二行");
    enter(&mut term, "，谢谢");
    term.wait_for("Edited it.");
    assert_has(&model.last().texts("user").concat(), "修改订单第一行\n第二行，谢谢");
    assert_eq!(scratch.read("订单.txt"), "新\n");

    enter(&mut term, "/undo");
    term.wait_for_question("Enter choose");
    term.press("y");
    wait_until("the undo", || scratch.read("订单.txt") == "旧\n");
    term.wait_for("hidden streams");
    enter(&mut term, "/exit");
    assert_eq!(term.exit_code(), 0);
}

#[test]
#[ignore = "needs Wine: .ci/windows"]
fn esc_ends_a_grandchild() {
    let (scratch, grandchild) = (machine_with_bash(), Grandchild::expected());
    let model = Model::script([calls([grandchild.call(3600)])]);
    let mut term = open(&scratch, &model);
    enter(&mut term, "start it");
    let connection = grandchild.wait_for_start();
    term.press(ESC);
    wait_for_end(connection);
    term.wait_for("stopped");
}
