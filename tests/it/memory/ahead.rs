//! Summaries that are written in the background.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::*;

/// In a window of 16,000, the summary is under way during this turn, and is needed some turns later.
const TURN_NEAR_THRESHOLD: u32 = 6;

#[test]
fn a_summary_is_written_while_the_turns_go_on_and_requests_only_grow_until_it_is_swapped_in() {
    let replies = AtomicUsize::new(0);
    let model = Model::answering(move |chat| {
        let Some(task) = side_task(chat) else {
            replies.fetch_add(1, Ordering::SeqCst);
            return say(&long_reply(chat));
        };
        // If the conversation stopped for the summary, this would never end.
        wait_until("a later turn", || replies.load(Ordering::SeqCst) > TURN_NEAR_THRESHOLD as usize);
        summariser(task, chat)
    });
    let printed = talk(&with_window(16_000), &model, turns(1..=10));
    assert_lacks(&printed, "wrote no summary");
    let requests = main_requests(&model);
    let swapped = requests.iter().position(|chat| chat.text().contains(SUMMARY)).unwrap();
    assert!(requests[..swapped].windows(2).all(|pair| pair[1].extends(&pair[0])));
    assert!(tokens(&requests[swapped - 1]) > 8900);
    let first_map = model.requests().iter().position(|chat| side_task(chat) == Some("map")).unwrap();
    assert!(first_map < swapped, "{first_map} {swapped}");
    let summarised: String = side_requests(&model, "map").iter().map(Chat::text).collect();
    for turn in 1..=swapped {
        let reply = format!("re(turn {turn})");
        assert!(requests[swapped].text().contains(&reply) || (turn + 3 <= swapped && summarised.contains(&reply)));
    }
}

#[test]
fn an_undo_a_clear_or_another_model_discards_it() {
    for between in [&["/undo", "y"][..], &["/clear"], &["/model other-model"]] {
        let has_moved_on = Arc::new(AtomicBool::new(false));
        let seen = has_moved_on.clone();
        let model = model_with([], move |task, chat| match task {
            "map" | "reduce" if !seen.load(Ordering::SeqCst) => say(&format!("STALE {SUMMARY}")),
            _ => summariser(task, chat),
        });
        let scratch = with_window(16_000);
        let mut running = scratch.start(&model, &["--plain"]);
        for line in turns(1..=TURN_NEAR_THRESHOLD) {
            running.type_line(&line);
        }
        running.read_until(&format!("re(turn {TURN_NEAR_THRESHOLD})"));
        wait_until("the whole summary", || !side_requests(&model, "facts").is_empty());
        has_moved_on.store(true, Ordering::SeqCst);
        for line in between.iter().map(ToString::to_string).chain(turns(11..=21)) {
            running.type_line(&line);
        }
        running.wait().ok();
        assert_has(&last_main(&model).text(), SUMMARY);
        assert!(main_requests(&model).iter().all(|chat| !chat.text().contains("STALE")), "{between:?}");
    }
}

#[test]
fn none_is_paid_for_in_a_short_run_or_when_the_setting_is_off() {
    let model = model_with([], summariser);
    let scratch = with_window(16_000);
    for line in turns(1..=TURN_NEAR_THRESHOLD + 1) {
        scratch.run_with(&model, &["-c", "-p", &line]).ok();
    }
    let scratch = with_window(16_000).with_settings(json!({"memory": {"prepareSummaries": false}}));
    talk(&scratch, &model, turns(1..=TURN_NEAR_THRESHOLD + 1));
    assert_eq!(model.requests().len(), main_requests(&model).len());
}
