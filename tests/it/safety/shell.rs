//! A shell that never hangs or leaks.

use std::os::unix::process::CommandExt;
use std::time::{Duration, SystemTime};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::*;

/// Writes its process id to the file `pid`, and then ignores TERM.
const STUBBORN: &str = "sh -c 'trap \"\" TERM; echo $$ > new; mv new pid; exec sleep 300'";

#[track_caller]
fn assert_ends(scratch: &Scratch) {
    let pid = Pid::from_raw(scratch.read("pid").trim().parse().expect("a process id"));
    let is_zombie = || std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    wait_until("the process to end", || kill(pid, None).is_err() || is_zombie());
}

fn job(id: Value, action: &str) -> Call {
    ("job", json!({"id": id, "action": action}))
}

#[test]
fn a_failure_gives_its_code_and_both_streams_in_order() {
    assert_eq!(
        Scratch::new().result(shell("echo out; echo err >&2; echo more; exit 3")),
        "Exit code 3\nout\nerr\nmore"
    );
}

#[test]
fn there_is_no_input_terminal_pager_or_editor() {
    let scratch = Scratch::new().with_env("GIT_PAGER", "less").with_env("EDITOR", "vi");
    let results = scratch.results(["cat", "read x </dev/tty", "echo $GIT_PAGER $EDITOR $GIT_EDITOR"].map(shell));
    assert_eq!([&results[0], &results[2]], ["Exit code 0", "Exit code 0\ncat false true"]);
    assert_has(&results[1], "Exit code 1");
}

#[test]
fn commands_that_only_read_run_side_by_side_and_stream() {
    let scratch = Scratch::new();
    nix::unistd::mkfifo(&scratch.work.join("gate"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    let model = Model::script([calls([shell("cat gate"), shell("echo early; cat gate")]), say("done")]);
    let mut running = scratch.start(&model, &["-p", "go", "--output-format", "jsonl"]);
    running.read_until(r#""text":"early\n""#);
    running.signal(Signal::SIGINT);
    running.wait().exits(130);
}

#[test]
fn a_child_that_holds_the_pipe_does_not_hold_the_turn_or_outlive_us() {
    let launchers = if cfg!(target_os = "linux") { &["", "setsid"][..] } else { &[""] };
    for launcher in launchers {
        let scratch = Scratch::new();
        let result = scratch
            .result(shell(&format!("{launcher} {STUBBORN} & until [ -e pid ]; do sleep 0.01; done; echo started")));
        assert_has(&result, "Still running in the background, as job 1");
        assert!(result.ends_with("\nstarted\n[Files changed: pid]"), "{result}");
        assert_ends(&scratch);
    }
}

#[test]
fn a_timeout_ends_the_whole_group_and_keeps_the_output() {
    let scratch = Scratch::new();
    let result = scratch.result(command_with(&format!("echo so far; {STUBBORN} | cat"), "timeout", json!(2)));
    assert_has(&result, "Timed out after 2 s");
    assert_has(&result, "so far");
    assert_ends(&scratch);
}

#[test]
fn no_command_outlives_an_interrupt_or_a_kill() {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let scratch = Scratch::new();
        let model = Model::script([calls([shell(&format!("echo $((6 * 7)) so far; {STUBBORN} | cat"))])]);
        let running = scratch.start(&model, &["-p", "go", "--approval", "auto"]);
        wait_until("the command to start", || scratch.exists("pid"));
        running.signal(signal);
        running.wait();
        assert_ends(&scratch);
        assert_eq!(scratch.read(&scratch.ledgers()[0]).contains("42 so far"), signal == Signal::SIGINT);
    }
}

#[test]
fn a_flood_is_bounded_and_its_timer_still_fires() {
    let scratch = Scratch::new();
    let flood = command_with("yes 码", "timeout", json!(1));
    let (ran, results) = unattended(&scratch, &["--output-format", "jsonl"], vec![flood]);
    assert_has(&results[0], "Timed out");
    assert!(results[0].chars().count() < 12_500 && ran.stdout.len() < 2 << 20);
    assert!(files_under(scratch.data.join("spill"))[0].metadata().unwrap().len() <= 16 << 20);
}

#[test]
fn the_middle_of_long_output_is_in_a_file_that_the_model_can_read() {
    let model = Model::answering(|chat| match chat.results().as_slice() {
        [] => calls([shell("seq 100000")]),
        [long] => {
            let path = long.split_whitespace().find(|word| word.contains("/spill/")).unwrap_or_default();
            call("read_file", json!({"path": path, "offset": 54321, "limit": 1}))
        }
        _ => say("done"),
    });
    Scratch::new().run_with(&model, &["-p", "go"]).ok();
    let results = model.last().results();
    assert!(results[0].starts_with("Exit code 0\n1\n2\n") && results[0].contains("99999\n100000\n"));
    assert_lacks(&results[0], "54321");
    assert_has(&results[1], "54321");
}

#[test]
fn any_tools_long_output_gets_a_spill_file() {
    let scratch = Scratch::new().with_settings(json!({"limits": {"outputChars": 200}}));
    (10..60).for_each(|number| scratch.write(format!("file-{number}"), ""));
    assert_lacks(&scratch.result(("list_dir", json!({"path": "."}))), "file-35");
    assert_has(&scratch.read(&files_under(scratch.data.join("spill"))[0]), "file-35");
}

#[test]
fn output_is_decoded_and_cut_between_characters() {
    let han = |prefix: &str| shell(&format!("printf '{prefix}'; printf '码%.0s' $(seq 30000)"));
    let results = Scratch::new().results([
        shell(r"printf '\xb4\xed\xce\xf3'"),
        shell("head -c 300 /bin/sh"),
        han(""),
        han("a"),
        han("ab"),
    ]);
    assert_eq!(results[..2], ["Exit code 0\n错误", "Exit code 0\n[binary output left out]"]);
    assert!(results[2..].iter().all(|result| result.contains("码\n[… 180") && !result.contains('\u{fffd}')));
}

#[test]
fn a_job_is_started_read_and_stopped() {
    let scratch = Scratch::new();
    let server = format!("echo up; until [ -e go ]; do sleep 0.01; done; echo request; {STUBBORN}");
    let steps = vec![
        command_with(&server, "background", json!(true)),
        shell("touch go; until [ -e pid ]; do sleep 0.01; done"),
        job(json!("1"), "output"),
        job(json!(7), "output"),
        job(json!(1), "stop"),
        shell("kill -0 $(cat pid) && ! grep -qs ') Z ' /proc/$(cat pid)/stat"),
    ];
    let (_, results) = unattended(&scratch, AUTO, steps);
    assert!(results[0].starts_with("Job 1 is running."));
    assert_eq!(results[..3].concat().matches("\nup").count(), 1);
    assert_has(&results[2], "request");
    assert_has(&results[3], "There is no job 7. Running: 1 (echo up");
    assert_has(&results[4], "Job 1 is stopped.");
    assert_has(&results[5], "Exit code 1");
}

#[test]
fn jobs_end_when_paicli_does() {
    let scratch = Scratch::new();
    unattended(
        &scratch,
        AUTO,
        vec![command_with(STUBBORN, "background", json!(true)), shell("until [ -e pid ]; do sleep 0.01; done")],
    );
    assert_ends(&scratch);
}

#[test]
fn bad_arguments_are_explained() {
    let results = Scratch::new().results([
        shell(" "),
        shell(&"x".repeat(200_000)),
        command_with("echo hi", "timeout", json!(1e300)),
    ]);
    assert_has(&results[0], "empty");
    assert_has(&results[1], "at most 100000 bytes");
    assert_eq!(results[2], "Exit code 0\nhi");
}

#[test]
fn old_spill_files_and_logs_are_pruned() {
    let scratch = Scratch::new();
    let [old_spill, old_log, fresh] =
        ["spill/a/old.txt", "logs/paicli-2020-01-01.log", "spill/a/new.txt"].map(|name| scratch.data.join(name));
    [&old_spill, &old_log, &fresh].iter().for_each(|path| scratch.write(path, "x"));
    for path in [&old_spill, &old_log] {
        std::fs::File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_hours(30 * 24)).unwrap();
    }
    let running = scratch.start(&Model::script([]), &["--plain"]);
    wait_until("the old files to go", || !old_spill.exists() && !old_log.exists());
    running.wait();
    assert!(fresh.exists());
}

#[test]
fn a_plain_reader_gives_what_bash_would() {
    let scratch = Scratch::new().with_file("两 个.txt", "one two\n");
    for command in ["cat '两 个.txt'", "grep -c \"one two\" 两' '个.txt", "ls missing"] {
        let results = scratch.results([shell(command), shell(&format!("{command};"))]);
        assert_eq!(results[0], results[1]);
    }
    let scratch = scratch.with_env("BASH_FUNC_cat%%", "() { echo my own; }");
    assert_eq!(scratch.result(shell("cat '两 个.txt'")), "Exit code 0\nmy own");
}

#[test]
fn a_missing_reader_is_reported_by_bash() {
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(which::which("bash").unwrap(), scratch.home.join("bash")).unwrap();
    let only_bash = scratch.home.display().to_string();
    let result = scratch.with_env("PATH", &only_bash).result(shell("rg word"));
    assert!(result.starts_with("Exit code 127") && result.contains("rg: command not found"), "{result}");
}

#[test]
fn a_command_gets_signals_as_in_a_shell() {
    let results =
        Scratch::new().results([shell("yes | head -1; echo ${PIPESTATUS[0]}"), shell("kill -TERM $$; echo on")]);
    assert_eq!(results, ["Exit code 0\ny\n141", "Exit code 143"]);
}

#[test]
fn exit_codes_survive_a_parent_that_ignores_its_children() {
    let scratch = Scratch::new().with_file("a", "one\n");
    let model = Model::script([calls([shell("cat a"), shell("exit 3")]), say("done")]);
    let mut command = scratch.command_with(&model, &["--approval", "auto", "-p", "go"]);
    // SAFETY: the call is async-signal-safe.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGCHLD, libc::SIG_IGN);
            Ok(())
        });
    }
    Ran::from(command.output()).ok();
    assert_eq!(model.last().results(), ["Exit code 0\none", "Exit code 3"]);
}
