//! Compaction when the model, the server or the sizes are against it.

use std::sync::atomic::{AtomicU64, Ordering};

use super::*;

/// A server whose window is `window`, whatever PaiCLI believes.
fn strict(window: u64, names_it: bool) -> Model {
    Model::answering(move |chat| match side_task(chat) {
        _ if tokens(chat) > window => {
            let mut error = json!({"type": "exceed_context_size_error", "message": "the request exceeds the available context size"});
            if names_it {
                error["n_ctx"] = window.into();
            }
            Response::json(400, json!({"error": error}))
        }
        Some(task) => summariser(task, chat),
        None => say(&long_reply(chat)),
    })
}

#[test]
fn a_useless_summariser_is_given_up_after_two_tries() {
    let answers: [fn(&Chat) -> Response; 3] =
        [|_| say(" "), |_| error(400, "no summaries here"), |chat| say(&chat.text().repeat(2))];
    for answer in answers {
        let model = model_with([], move |_, chat| answer(chat));
        let printed = talk(&with_window(16_000), &model, turns(1..=24));
        assert_eq!(printed.matches("The model wrote no summary").count(), 2, "{printed}");
        assert!(printed.matches("Compacted the context").count() > 2, "{printed}");
        let requests = main_requests(&model);
        assert!(requests.len() == 24 && requests.iter().all(|chat| tokens(chat) < 10_000));
        assert!(last_main(&model).texts("user").ends_with(&turns(1..=24)));
        assert_has(&last_main(&model).texts("user")[0], "- said: re(turn 1");
    }
}

#[test]
fn a_prompt_that_fills_the_window_is_named_once_and_costs_no_summaries() {
    let (scratch, model) = (with_window(8192), model_with((0..8).map(|_| say("ok")), summariser));
    scratch.write(scratch.data.join("prompts/identity.md"), "Be careful. ".repeat(1500));
    let printed = talk(&scratch, &model, turns(1..=8));
    assert_eq!(printed.matches("holds: system prompt").count(), 1, "{printed}");
    assert_eq!(model.requests().len(), 8);
}

#[test]
fn a_history_far_over_a_smaller_window_is_summarised_in_pieces_that_fit() {
    let scratch = with_window(200_000);
    talk(&scratch, &model_with([], summariser), turns(1..=40));
    let model = strict(12_000, true);
    talk(&scratch.with_env("PAICLI_CONTEXT_WINDOW", "12000"), &model, ["turn 41"]);
    assert!(model.requests().iter().all(|chat| tokens(chat) <= 12_000));
    assert!(last_main(&model).texts("user").ends_with(&turns(1..=41)));
    assert_has(&last_main(&model).text(), SUMMARY);
}

#[test]
fn an_overflow_teaches_the_window_also_for_a_resume() {
    for names_it in [true, false] {
        let (scratch, model) = (with_window(200_000), strict(14_000, names_it));
        talk(&scratch, &model, turns(1..=14));
        let printed = talk(&scratch, &model, turns(15..=28));
        assert_eq!(model.requests().iter().filter(|chat| tokens(chat) > 14_000).count(), 1);
        assert_has(&printed, "re(turn 28)");
        assert!(last_main(&model).texts("user").ends_with(&turns(1..=28)));
    }
}

#[test]
fn instructions_stay_trimmed_to_a_learned_window_after_a_resume() {
    let scratch = with_window(200_000).with_file("PAI.md", "a long rule\n".repeat(5000));
    let model = strict(14_000, true);
    let printed = talk(&scratch, &model, turns(1..=1));
    assert_has(&printed, "are cut to 1400 tokens");
    assert_lacks(&printed, "leave little room");
    talk(&scratch, &model, turns(2..=2));
    let requests = model.requests();
    assert_eq!(requests.len(), 3);
    assert!(requests[2].extends(&requests[1]));
    assert_eq!(requests[2].texts("user"), turns(1..=2));
}

#[test]
fn an_overflow_that_nothing_can_fix_ends_the_turn_and_names_the_cause() {
    let model = strict(1000, true);
    let ran = Scratch::new().run_with(&model, &["-p", "hello"]).exits(1);
    assert_has(&ran.stderr, "The window of 1000 tokens holds: tools");
    assert!(model.requests().len() <= 3);
}

#[test]
fn a_message_or_result_larger_than_the_window_loses_its_middle() {
    let (scratch, model) = (with_window(16_000), strict(16_000, true));
    let paste = format!("{0}\n不要改 migrations 目录\n{0}\nthe end", "日志 line\n".repeat(40_000));
    let ran = scratch.feed(&model, &["-p", "why is it slow?"], paste).ok();
    assert_has(&ran.stderr, "too long for the window");
    assert_eq!(model.requests().len(), 1);
    ["why is it slow?", "不要改 migrations 目录", "the end"]
        .iter()
        .for_each(|part| assert_has(&last_main(&model).text(), part));

    scratch.write("big.txt", "很长的一行中文内容在这里\n".repeat(600));
    let model = model_with([calls([read("big.txt"), read("./big.txt"), read("././big.txt")]), say("ok")], summariser);
    scratch.run_with(&model, &["-p", "read"]).ok();
    assert!(tokens(&last_main(&model)) < 10_000 && last_main(&model).results().len() == 3);
}

#[test]
fn the_providers_count_corrects_the_estimate_unless_it_is_absurd() {
    /// From the estimate and the request's number.
    type Count = fn(u64, u64) -> u64;
    let counts: [(Count, bool); 4] = [
        (|estimate, _| estimate * 3, true),
        (|_, _| 0, false),
        (|_, _| 30_000, false),
        (|_, request| u64::MAX / 2 + request, false),
    ];
    for (count, compacts) in counts {
        let requests = AtomicU64::new(0);
        let model = Model::answering(move |chat| match side_task(chat) {
            Some(task) => summariser(task, chat),
            None => {
                say(&long_reply(chat)).with_usage(count(tokens(chat), requests.fetch_add(1, Ordering::SeqCst)), 1, 0)
            }
        });
        let printed = talk(&with_window(40_000), &model, turns(1..=10));
        assert_eq!(printed.contains("Compacted the context"), compacts, "{}", count(1, 0));
    }
}

#[test]
fn no_mix_of_sizes_overflows_the_window_or_loses_a_rule() {
    for (seed, window) in [(1, 10_000), (2, 16_000)] {
        let (scratch, mut random) = (with_window(window), fastrand::Rng::with_seed(seed));
        let files = [("a.txt", 2), ("b.txt", 80), ("c.txt", 600)];
        files.iter().for_each(|(name, lines)| scratch.write(name, "中文内容 and code\n".repeat(*lines)));
        let said = |turn| format!("Rule {turn}: prices are in cents");
        let paste =
            |turn| format!("不要改 dir{turn}。{}", "pasted text; ".repeat([0, 30, 400, 4000][random.usize(..4)]));
        let lines: Vec<_> = (0..2).map(said).chain((2..12).map(paste)).collect();
        let reply = |step| match random.u8(..6) {
            0 | 1 => say(&"answer ".repeat(random.usize(1..600))),
            2 => calls([write(&format!("{step}.txt"), &"a line\n".repeat(random.usize(..1500)))]),
            _ => calls((0..random.u8(1..4)).map(|_| read(files[random.usize(..3)].0))),
        };
        let model = model_with((0..40).map(reply), summariser);
        talk(&scratch, &model, &lines);
        assert!(model.requests().iter().all(|chat| chat.flaw().is_none() && tokens(chat) <= window * 3 / 4));
        let last = main_requests(&model).pop().unwrap().text();
        lines.iter().for_each(|line| assert_has(&last, line.split('。').next().unwrap()));
    }
}
