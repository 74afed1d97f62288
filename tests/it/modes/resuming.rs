//! Plans that were cut short.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::*;

/// Ends a plan `a → b → c` with `signal` once `b` has written its file.
fn cut_short(signal: Signal) -> (Scratch, Model, Ran) {
    let has_hung = Arc::new(AtomicBool::new(false));
    let hung = has_hung.clone();
    let model = troupe(move |who, step, _| match (who, step) {
        (Who::Planner, _) => plan("a b:a c:b"),
        (Who::Worker("b"), 1) if !hung.swap(true, SeqCst) => Response::sse("").then_hang(),
        (Who::Worker(id), _) => make(id, step),
        _ => say("main speaking"),
    });
    let scratch = Scratch::new();
    let child = scratch.command_with(&model, PLAN).spawn().expect("the binary starts");
    wait_until("task b", || has_hung.load(SeqCst));
    kill(Pid::from_raw(child.id() as i32), signal).expect("a delivered signal");
    (scratch, model, child.wait_with_output().into())
}

#[test]
fn an_interrupted_or_crashed_plan_carries_on_without_repeating_or_replanning() {
    for (signal, code) in [(Signal::SIGINT, Some(130)), (Signal::SIGKILL, None)] {
        let (scratch, model, ran) = cut_short(signal);
        assert_eq!(ran.code, code);
        let ran = scratch.run_with(&model, &["-c", "--approval", "auto", "-p", "go on, with care"]).ok();
        assert_has(&ran.stdout, "3 of 3 tasks done");
        assert_eq!([Who::Planner, Who::Worker("a")].map(|role| sent_to(&model, role).len()), [1, 2]);
        let text = last_to(&model, Who::Worker("b")).text();
        for part in ["build the shop", "with care", "result of a", "write_file b.txt (ok)"] {
            assert_has(&text, part);
        }
        assert_eq!(scratch.run_with(&model, &["-c", "-p", "and now?"]).ok().stdout, "main speaking\n");
    }
}

#[test]
fn a_plain_go_on_needs_no_question() {
    let (scratch, model, _) = cut_short(Signal::SIGINT);
    let ran = scratch.feed(&model, &["-c", "--plain", "--approval", "auto"], "继续。\n").ok();
    assert_has(&ran.stdout, "A plan was interrupted, with 1 of 3 tasks done");
    assert!(scratch.exists("c.txt"));
}

#[test]
fn another_message_may_drop_the_plan_for_good() {
    let (scratch, model, _) = cut_short(Signal::SIGINT);
    scratch.feed(&model, &["-c", "--plain", "--approval", "auto"], "wait, explain it\nn\ncontinue\n").ok();
    assert_eq!(sent_to(&model, Who::Main).len(), 2);
    assert_has(&last_to(&model, Who::Main).text(), "result of a");
    assert!(!scratch.exists("c.txt"));
}

#[test]
fn the_step_limit_stops_the_whole_plan_and_it_can_go_on() {
    let model = troupe(|who, step, _| if let Who::Worker(id) = who { make(id, step) } else { plan("a b:a") });
    let scratch = Scratch::new();
    let json = scratch.run_with(&model, &with(PLAN, &["--max-steps", "3", "--output-format", "json"])).exits(1).json();
    assert_eq!((&json["status"], model.requests().len()), (&json!("limit"), 3));
    assert_has(json["result"].as_str().unwrap(), "1 of 2 tasks done");
    scratch.run_with(&model, &["-c", "--approval", "auto", "-p", "continue"]).ok();
    assert!(scratch.exists("b.txt"));
}

#[test]
fn an_undone_plan_is_not_carried_on() {
    let (scratch, model, _) = cut_short(Signal::SIGINT);
    scratch.run(&["undo"]).ok();
    assert_eq!(scratch.run_with(&model, &["-c", "-p", "continue"]).ok().stdout, "main speaking\n");
    assert!(!scratch.exists("a.txt"));
}
