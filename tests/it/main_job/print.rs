//! `-p`, its formats and its exit codes.

use crate::support::*;

#[test]
fn auto_edits_and_checks_and_undo_takes_it_back() {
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
    assert_eq!(json["changed_files"], json!(["config.py"]));
    assert_eq!(json["session_id"], scratch.run(&["sessions", "--json"]).json()[0]["id"]);

    scratch.run(&["undo"]).ok();
    assert_eq!(scratch.read("config.py"), "port = 80\n");
    assert_eq!(scratch.work.read_dir().unwrap().count(), 1, "nothing of ours is left in the workspace");
}

#[test]
fn only_the_answer_reaches_stdout_and_it_stays_text() {
    let scratch = Scratch::new().with_file("a", "1");
    let model = Model::script([calls([read("a")]), say("好\x1b[2J")]);
    let ran = scratch.run_with(&model, &["-p", "go"]).ok();
    assert_eq!(ran.stdout, "好␛[2J\n");
    assert_has(&ran.stderr, "read_file a");
}

#[test]
fn piped_input_is_appended_in_any_encoding() {
    let (scratch, model) = (Scratch::new(), Model::answering(|_| say("ok")));
    scratch.feed(&model, &["-p", "解释"], b"\xb4\xed\xce\xf3").ok();
    assert_eq!(model.last().texts("user"), ["解释\n\n错误"]);
    scratch.feed(&model, &["-p"], "just this").ok();
    assert_eq!(model.last().texts("user"), ["just this"]);
    assert_has(&scratch.feed(&model, &["-p", "x"], vec![b'a'; (10 << 20) + 1]).exits(2).stderr, "10 MiB");
    assert_has(&scratch.run_with(&model, &["-p", " "]).exits(2).stderr, "needs a task");
}

#[test]
fn jsonl_streams_the_events_of_the_turn() {
    let scratch = Scratch::new().with_file("a", "1");
    let model = Model::script([calls([read("a")]), say("done")]);
    let events = json_lines(&scratch.run_with(&model, &["-p", "go", "--output-format", "jsonl"]).ok().stdout);
    let wanted = ["turn_started", "tool_started", "tool_finished", "text_delta", "turn_ended"];
    let types = events.iter().filter_map(|event| event["type"].as_str()).filter(|kind| wanted.contains(kind));
    assert_eq!(types.collect::<Vec<_>>(), wanted);
    assert!(events.iter().all(|event| event["role"] == "main"));
}

#[test]
fn cwd_chooses_the_workspace() {
    let scratch = Scratch::new().with_file("sub/a", "inner");
    let model = Model::script([calls([read("a")]), say("done")]);
    scratch.run_with(&model, &["--cwd", "sub", "-p", "go"]).ok();
    assert_has(&model.last().results()[0], "inner");
    assert_has(&scratch.run_with(&model, &["--cwd", "absent", "-p", "go"]).exits(2).stderr, "absent");
}

#[test]
fn failures_have_their_exit_codes() {
    let scratch = Scratch::new();
    assert_has(&scratch.run(&["-p", "hi"]).exits(2).stderr, "DEEPSEEK_API_KEY");
    scratch.run(&["--approval", "sometimes", "-p", "hi"]).exits(2);
    let model = Model::script([error(400, "no such model")]);
    let ran = scratch.run_with(&model, &["-p", "hi", "--output-format", "json"]).exits(1);
    assert_eq!(ran.json()["status"], "failed");
    assert_has(&ran.stderr, "no such model");
}

#[test]
fn an_interrupt_exits_130_and_the_model_later_learns_how_far_it_got() {
    let scratch = Scratch::new();
    let model = Model::script([Response::sse(chunk(json!({"content": "half a thought"}))).then_hang(), say("ok")]);
    let mut running = scratch.start(&model, &["-p", "go", "--output-format", "jsonl"]);
    running.read_until("half a thought");
    running.signal(nix::sys::signal::Signal::SIGINT);
    assert_has(&running.wait().exits(130).stdout, r#""status":"interrupted""#);

    scratch.run_with(&model, &["-c", "-p", "go on"]).ok();
    assert_eq!(model.last().texts("assistant"), ["half a thought"]);
    assert_has(&model.last().text(), "interrupted");
}

#[test]
fn logs_go_to_a_file() {
    let scratch = Scratch::new().with_env("PAICLI_LOG", "info");
    let ran = scratch.run_with(&Model::script([say("ok")]), &["-p", "hi"]).ok();
    assert_lacks(&ran.stderr, "turn ended");
    let log = scratch.data.join("logs").read_dir().unwrap().next().unwrap().unwrap();
    assert_has(&scratch.read(log.path()), "turn ended");
}

#[test]
fn the_demo_plays_through_with_no_key_and_leaves_nothing() {
    let scratch = Scratch::new();
    let transcript = scratch.run(&["demo"]).ok().stdout;
    for part in ["scripted", "+    echo $((price * count * (100 - percent_off) / 100))", "ok: 1 test passed", "> /undo"]
    {
        assert_has(&transcript, part);
    }
    assert_lacks(&transcript, "error:");
    assert_eq!(scratch.work.read_dir().unwrap().count(), 0);
    assert_eq!(scratch.work.with_file_name("tmp").read_dir().unwrap().count(), 0);
    assert!(!scratch.data.exists());
}

#[test]
fn completions_name_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert_has(&Scratch::new().run(&["completions", shell]).ok().stdout, "max-steps");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_an_error() {
    let scratch = Scratch::new();
    let model = Model::answering(|_| say("Hello."));
    let id = scratch.run_with(&model, &["-p", "go", "--output-format", "json"]).ok().json()["session_id"].clone();
    let export = ["sessions", "export", id.as_str().unwrap()];
    for args in [&["-p", "go"][..], &["-p", "go", "--output-format", "jsonl"], &export, &["sessions", "--json"]] {
        let full = std::fs::File::create("/dev/full").unwrap();
        let ran: Ran = scratch.command_with(&model, args).stdout(full).output().into();
        assert_has(&ran.exits(1).stderr, "No space left");
    }
}

#[test]
fn a_pipe_that_stays_open_and_idle_is_named() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    let (scratch, model) = (Scratch::new(), Model::script([say("Hello.")]));
    let mut child = scratch.command_with(&model, &["-p", "go"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert_has(&line, "</dev/null");
    assert_eq!(Ran::from(child.wait_with_output()).ok().stdout, "Hello.\n");
}

#[test]
fn a_long_edit_is_counted_whole() {
    let lines = |word: &str| (0..5000).map(|number| format!("{word} {number}\n")).collect::<String>();
    let scratch = Scratch::new().with_file("a.txt", lines("old"));
    let model = Model::script([calls([edit("a.txt", &lines("old"), &lines("new"))]), say("Done.")]);
    let ran = scratch.run_with(&model, &["--approval", "auto", "-p", "go"]).ok();
    assert_has(&ran.stderr, "(+5000 -5000)");
}

#[test]
fn the_request_ends_with_its_result_and_a_call_is_announced_with_its_kind_and_paths() {
    let (scratch, model) = (Scratch::new(), Model::script([calls([write("a.txt", "a")]), say("Refused.")]));
    let events = json_lines(&scratch.run_with(&model, &["-p", "go", "--output-format", "jsonl"]).ok().stdout);
    let find = |kind: &str| events.iter().find(|event| event["type"] == kind).unwrap();
    assert_eq!(find("tool_requested")["kind"], "edit");
    assert_eq!(find("tool_requested")["paths"], json!(["a.txt"]));
    assert_eq!(find("tool_finished")["outcome"], "refused");
    assert_eq!((&find("op_ended")["id"], &find("op_ended")["result"]), (&find("op_started")["id"], &json!("done")));
}
