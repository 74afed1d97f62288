//! Hooks that nothing waits for.

use super::*;

fn with_async_hook(event: &str, matcher: &str, command: &str) -> Scratch {
    let group = json!({"matcher": matcher, "hooks": [{"command": command, "async": true, "timeout": 60}]});
    Scratch::new().with_settings(json!({"hooks": {event: [group]}}))
}

#[test]
fn an_async_hook_holds_up_no_call_and_its_changes_belong_to_the_turn() {
    // It goes on only after a later command has run, so the turn can't have waited for it.
    let hook = "until [ -e go ]; do sleep 0.05; done; echo tidy | tee a.txt other.txt; exit 2";
    let scratch =
        with_async_hook("PostToolUse", "Write", hook).with_file("other.txt", "old").with_file("keep.txt", "kept");
    let work = scratch.work.clone();
    let model = Model::answering(move |chat| match chat.results().len() {
        0 => calls([write("a.txt", "raw")]),
        1 => calls([shell("touch between")]),
        _ if chat.text().contains("A hook changed") => say("done"),
        steps => {
            if steps == 2 {
                std::fs::write(work.join("go"), "").expect("a written file");
            }
            let is_tidy = || std::fs::read_to_string(work.join("other.txt")).is_ok_and(|text| text == "tidy\n");
            wait_until("the hook's change", is_tidy);
            calls([read(&format!("absent-{steps}"))])
        }
    });
    scratch.run_with(&model, &["--approval", "auto", "--protect", "keep.txt", "-p", "go"]).ok();
    let told = model.last().text();
    assert_has(&told, "A hook changed a.txt, go, other.txt.");
    assert_eq!(["a.txt", "other.txt"].map(|name| scratch.read(name)), ["tidy\n"; 2]);
    scratch.run(&["undo"]).ok();
    assert_eq!((scratch.exists("a.txt"), scratch.read("other.txt").as_str()), (false, "old"));
}

#[test]
fn a_protected_file_that_an_async_hook_changed_is_put_back() {
    let scratch =
        with_async_hook("UserPromptSubmit", "", "echo no > keep.txt; touch ~/ran").with_file("keep.txt", "kept");
    let ran = scratch.home.join("ran");
    let model = Model::answering(move |_| {
        wait_until("the hook to run", || ran.exists());
        say("done")
    });
    assert_has(&scratch.run_with(&model, &["--protect", "keep.txt", "-p", "go"]).ok().stderr, "put back");
    assert_eq!(scratch.read("keep.txt"), "kept");
}

#[test]
fn an_async_hook_decides_nothing_and_may_outlast_the_turn() {
    let hook = "until [ -e ~/go ]; do sleep 0.05; done; echo late > late.txt; echo no >&2; exit 2";
    let scratch = with_async_hook("PreToolUse", "Write", hook);
    let model = Model::script([calls([write("a.txt", "1")]), say("done")]);
    let mut running = scratch.start(&model, &["--plain", "--approval", "auto"]);
    running.type_line("go");
    running.type_line("/hooks");
    running.read_until("PreToolUse");
    assert_eq!(scratch.read("a.txt"), "1");
    scratch.write(scratch.home.join("go"), "");
    wait_until("the hook's file", || scratch.exists("late.txt"));
    running.wait().ok();
    scratch.run(&["undo"]).ok();
    assert!(!scratch.exists("a.txt") && scratch.exists("late.txt"));
}

#[test]
fn a_hook_is_told_when_nothing_follows_a_turn() {
    let hooks =
        hooks_of(&[("Notification", "idle_prompt", KEEP), ("Notification", "permission_prompt", "touch asked")]);
    let scratch = Scratch::new().with_settings(json!({"hooks": hooks, "limits": {"idleSeconds": 1}}));
    let model = Model::script([say("done")]);
    let mut running = scratch.start(&model, &["--plain"]);
    running.type_line("go");
    let file = scratch.home.join("inputs");
    wait_until("the notification", || std::fs::read_to_string(&file).is_ok_and(|text| text.ends_with('\n')));
    running.wait().ok();
    let inputs = inputs(&scratch);
    assert_eq!((inputs.len(), &inputs[0]["notification_type"]), (1, &json!("idle_prompt")));
    assert!(!scratch.exists("asked"));
}
