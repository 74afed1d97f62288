//! Scrollback, resizing, colours, escape codes, and the state that the terminal is left in.

use nix::sys::signal::Signal;
use regex::Regex;

use super::drip::{Drip, Dripping};
use super::term::*;
use crate::support::*;

pub fn say_lines(reply: &mut Dripping, numbers: std::ops::Range<usize>) {
    numbers.for_each(|number| reply.say(&format!("line<{number}> 汉字 {}\n", "word ".repeat(number % 20))));
}

#[track_caller]
pub fn assert_each_line_once(text: &str, count: usize) {
    let pattern = Regex::new(r"line<(\d+)>").expect("a pattern");
    let numbers: Vec<usize> = pattern.captures_iter(text).filter_map(|found| found[1].parse().ok()).collect();
    assert_eq!(numbers, Vec::from_iter(0..count), "in:\n{text}");
    for once in ["before paicli", "/help for keys", "Type a task", "test-model"] {
        assert_eq!(text.matches(once).count(), 1, "{once} in:\n{text}");
    }
    assert_lacks(text, "Esc stops");
}

#[test]
fn resizing_in_mid_stream_loses_and_doubles_nothing() {
    let (scratch, drip) = (Scratch::new(), Drip::new());
    let term = Term::spawn(120, &scratch, &drip.url, &["sh", "-c", "printf 'before paicli'; exec \"$0\" go", BINARY]);
    let mut reply = drip.reply();
    for (start, columns) in [(0, 50), (100, 120), (200, 120)] {
        say_lines(&mut reply, start..start + 100);
        term.wait_for(&format!("line<{}>", start + 50));
        term.resize(columns);
    }
    reply.end();
    term.wait_for_idle("line<299>");
    assert_each_line_once(&term.text(), 300);
    ["\x1b[2J", "\x1b[3J", "\x1b[?1049h"].iter().for_each(|code| assert_lacks(&term.raw(), code));
}

#[test]
fn escape_codes_from_a_model_a_file_or_a_command_are_shown_not_run() {
    let codes = "\x1b]0;title\x07\x1b[2J\x1b[8m";
    let scratch = Scratch::new().with_file("codes.txt", codes);
    let model = Model::script([
        calls([write("a.txt", &format!("seen{codes}\rkept\n")), shell("cat codes.txt; touch b # \x1b[2K\rharmless")]),
        say(&format!("{codes} &#27;[2J Done.")),
    ]);
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.submit("go");
    term.wait_for_question("seen␛]0;title␇␛[2J␛[8m␍kept");
    term.press("y");
    term.wait_for_question("touch b # ␛[2K␍harmless");
    term.press("y");
    term.wait_for_idle("Done.");
    term.press(&ctrl('o'));
    term.wait_for("q close");
    ["\x1b]0;", "\x1b[2J", "\x1b[8m"].iter().for_each(|code| assert_lacks(&term.raw(), code));
}

/// The parameters of every style that an edit's turn uses.
fn styles(scratch: Scratch, background_reply: &str) -> String {
    let scratch = scratch.with_file("a.txt", "port = 80\n");
    let model = Model::script([calls([edit("a.txt", "80", "8080")]), say("Done.")]);
    let mut term = Term::open(&scratch, &model.url, &["--approval", "auto"]);
    term.press(background_reply);
    term.run("go", "Done.");
    assert_eq!(model.last().texts("user").pop().as_deref(), Some("go"));
    let (pattern, raw) = (Regex::new("\x1b\\[([0-9;]*)m").expect("a pattern"), term.raw());
    pattern.captures_iter(&raw).map(|found| format!("{}; ", &found[1])).collect()
}

#[test]
fn colours_fit_the_terminal() {
    let none = styles(Scratch::new().with_env("NO_COLOR", "1"), "");
    assert!(none.contains(";7;") && none.split([';', ' ']).all(|code| code.len() <= 1), "{none}");
    let sixteen = styles(Scratch::new().with_env("TERM", "xterm").with_env("COLORFGBG", "0;15"), "");
    assert!(sixteen.contains(";32;") && !sixteen.contains("8;5;"), "{sixteen}");
    assert_has(&styles(Scratch::new(), "\x1b]11;rgb:ffff/ffff/ffff\x07"), "48;5;194");
    assert_has(&styles(Scratch::new(), "\x1b]11;rgb:1010/1010/1010\x1b\\"), "48;5;22;");
}

#[test]
fn the_terminal_is_restored_on_every_way_out() {
    type Leave = fn(&mut Term);
    let ways: [(Leave, u32); 5] = [
        (|term| term.submit("/exit"), 0),
        (|term| term.press(&ctrl('d')), 0),
        (|term| term.press(&ctrl('c').repeat(2)), 0),
        (|term| term.signal(Signal::SIGINT), 130),
        (
            |term| {
                term.press(&ctrl('o'));
                term.wait_for("q close");
                term.signal(Signal::SIGTERM);
            },
            130,
        ),
    ];
    for (leave, code) in ways {
        let (scratch, model) =
            (Scratch::new(), Model::script([calls([("list_dir", json!({"path": "."}))]), say("Done.")]));
        let mut term = Term::open(&scratch, &model.url, &[]);
        term.run("go", "Done.");
        assert!(!term.is_restored());
        leave(&mut term);
        assert_eq!(term.exit_code(), code);
        assert!(term.is_restored());
        let id = scratch.ledgers()[0].file_stem().unwrap().to_string_lossy().into_owned();
        assert!(
            term.text().contains("Done.") && term.text().ends_with(&format!("paicli --resume {id}")),
            "{}",
            term.text()
        );
    }
}

#[test]
fn ctrl_z_hands_the_terminal_back_and_keeps_the_draft() {
    let (scratch, model) = (Scratch::new(), Model::script([]));
    let script = "set -m; \"$0\"; echo 'in the shell'; read line; fg";
    let mut term = Term::spawn(100, &scratch, &model.url, &["sh", "-c", script, BINARY]);
    term.wait_for("context ");
    term.press(&(bracketed("my draft") + &ctrl('z')));
    term.wait_for("in the shell");
    assert!(term.is_restored());
    term.press(ENTER);
    term.wait_for("› my draft");
    assert!(!term.is_restored());
}

#[test]
fn a_start_that_fails_says_why_and_exits_with_2() {
    let (scratch, model) = (Scratch::new(), Model::script([]));
    let mut term = Term::spawn(100, &scratch, &model.url, &[BINARY, "--cwd", "missing"]);
    assert_eq!(term.exit_code(), 2);
    assert_has(&term.text(), "missing");
    assert!(term.is_restored());
}

#[test]
fn a_tiny_window_still_works() {
    let answer = "| a | 汉字 |\n|-|-|\n| 1 | 2 |\n- 汉字\n```\ncode\n```\nok";
    let (scratch, model) = (Scratch::new(), Model::script([calls([write("a.txt", "汉字\n")]), say(answer)]));
    let mut term = Term::open(&scratch, &model.url, &[]);
    term.resize(6);
    term.submit("汉字 go");
    term.wait_for_question("┃ y");
    term.press("y");
    term.wait_for("  ok");
    term.press(&ctrl('d'));
    assert_eq!((term.exit_code(), scratch.read("a.txt")), (0, "汉字\n".into()));
}
