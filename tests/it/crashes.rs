//! A crash loses nothing that was acknowledged, and `-c` carries on.

use nix::sys::signal::Signal;

use crate::support::*;

#[test]
fn a_kill_during_a_call_is_answered_and_the_turn_can_be_undone() {
    let scratch = Scratch::new().with_file("a", "old");
    let model = Model::script([calls([edit("a", "old", "new")]), calls([shell("touch begun; sleep 3")]), say("ok")]);
    let running = scratch.start(&model, &["--approval", "auto", "-p", "go"]);
    wait_until("the command", || scratch.exists("begun"));
    running.signal(Signal::SIGKILL);
    running.wait();

    scratch.run_with(&model, &["-c", "-p", "go on"]).ok();
    assert_has(&model.last().results()[1], "interrupted, effects unknown");
    scratch.run(&["undo", "2"]).ok();
    assert_eq!(scratch.read("a"), "old");
    assert!(!scratch.exists("begun"));
}

#[test]
fn a_ledger_cut_anywhere_carries_on() {
    let (scratch, model) = (Scratch::new().with_file("a", "1"), Model::answering(|_| say("答")));
    scratch.run_with(&Model::script([calls([read("a")]), say("好")]), &["-p", "第一"]).ok();
    let file = scratch.ledgers().remove(0);
    let whole = scratch.bytes(&file);
    let ends: Vec<_> = memchr::memchr_iter(b'\n', &whole).collect();
    let last_record = ends[ends.len() - 2]..whole.len();
    let elsewhere = ends.iter().flat_map(|end| [end - 7, *end, end + 1]).chain([0]);
    for cut in elsewhere.chain(last_record.step_by(5)) {
        scratch.write(&file, &whole[..cut]);
        scratch.run_with(&model, &["-c", "-p", "second"]).ok();
        scratch.run_with(&model, &["-c", "-p", "third"]).ok();
        assert_has(&model.last().text(), "second");
        assert_eq!(
            model.last().results().len(),
            model.last().text().matches("1\t1").count().max(model.last().text().matches("effects unknown").count())
        );
        let kept = whole[..cut].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        assert!(scratch.bytes(&file).starts_with(&whole[..kept]), "cut at {cut}");
        assert!(json_lines(&scratch.read(&file))[0]["version"] == 2);
    }
    assert_has(&String::from_utf8_lossy(&scratch.bytes(file.with_extension("torn"))), "turn_ended");
}

#[test]
fn damage_in_mid_file_costs_only_its_own_line() {
    let (scratch, model) =
        (Scratch::new().with_file("a", "1"), Model::script([calls([read("a")]), say("one"), say("two")]));
    scratch.run_with(&model, &["-p", "first"]).ok();
    let file = scratch.ledgers().remove(0);
    let damage = |line: &str| if line.contains("tool_result") { "\0\0\0\0\n".into() } else { format!("{line}\n") };
    scratch.write(&file, scratch.read(&file).lines().map(damage).collect::<String>());
    assert_has(&scratch.run_with(&model, &["-c", "-p", "second"]).ok().stderr, "1 damaged line");
    assert_eq!(model.last().texts("assistant").last().unwrap(), "one");
}

#[test]
fn a_kill_loop_loses_no_acknowledged_entry() {
    let scratch = Scratch::new().with_env("PAICLI_CONTEXT_WINDOW", "10000000");
    let model = Model::answering(|chat| calls([write(&format!("f{}", chat.results().len()), "x")]));
    let mut random = fastrand::Rng::with_seed(9);
    for round in 0..12 {
        let before = model.requests().len();
        let running = scratch.start(&model, &["-c", "--approval", "auto", "-p", &format!("round {round}")]);
        wait_until("a request", || model.requests().len() > before);
        std::thread::sleep(std::time::Duration::from_micros(random.u64(..30_000)));
        running.signal(Signal::SIGKILL);
        assert_eq!(running.wait().code, None);
    }
    // Whatever the model was once sent is still there, in the same bytes.
    let requests = model.requests();
    assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0]) && pair[1].flaw().is_none()));
    assert_eq!(scratch.ledgers().len(), 1);
}

#[test]
fn a_conversation_has_one_writer() {
    let (scratch, model) = (Scratch::new(), Model::answering(|_| say("answered")));
    let mut first = scratch.start(&model, &["--plain", "hello"]);
    first.read_until("answered");
    assert_has(&scratch.run_with(&model, &["-c", "-p", "me too"]).exits(2).stderr, "open in another PaiCLI");
    first.wait().ok();
    scratch.run_with(&model, &["-c", "-p", "now me"]).ok();
}

#[test]
fn a_ledger_of_each_version_resumes_and_undoes_and_a_newer_one_is_left_alone() {
    let model = Model::answering(|_| say("ok"));
    let holding = |ledger: &str| {
        let scratch = Scratch::new();
        scratch.run_with(&model, &["-p", "hi"]).ok();
        let file = scratch.ledgers().remove(0);
        scratch.write(&file, ledger);
        (scratch, file)
    };
    let fixtures = [include_str!("../fixtures/ledger/v1.jsonl"), include_str!("../fixtures/ledger/v2.jsonl")];
    for fixture in fixtures {
        let (scratch, file) = holding(fixture);
        assert_lacks(&scratch.run_with(&model, &["-c", "-p", "more"]).ok().stderr, "damaged");
        assert_has(&model.last().text(), "把端口改成 8080");
        assert_has(&model.last().results()[0], "Changed config.py");
        assert_eq!(model.last().texts("assistant"), ["", "改好了"]);
        assert_lacks(&model.last().text(), "a turn that was undone");
        assert!(scratch.read(&file).starts_with(&fixture.replacen("\"version\":1", "\"version\":2", 1)));

        scratch.run_with(&model, &["-c", "-p", "/undo"]).ok();
        scratch.run_with(&model, &["-c", "-p", "instead"]).ok();
        assert!(model.last().texts("user").iter().all(|text| text != "more"));
        assert_eq!(model.last().texts("assistant"), ["", "改好了"]);
    }

    let newer = fixtures[1].replacen("\"version\":2", "\"version\":3", 1);
    let (scratch, file) = holding(&newer);
    assert_has(&scratch.run_with(&model, &["-c", "-p", "more"]).exits(2).stderr, "Upgrade");
    assert_eq!(scratch.read(&file), newer);
}
