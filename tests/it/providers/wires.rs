//! Whole conversations on each wire, and across them.

use super::strict::*;
use super::*;

fn signatures(body: &Value) -> usize {
    body.to_string().matches("\"sig-").count()
}

#[test]
fn each_wire_makes_parallel_calls_and_gets_its_seals_back_after_a_resume() {
    for wire in WIRES {
        let both = || act([read("a.txt"), read("b.txt")]);
        let strict = Strict::script([both(), answer("完成"), both(), answer("again")]);
        let price = json!({"input": 10, "output": 100, "cached": 1, "cacheWrite": 20});
        let scratch = strict.user(wire, json!({"providers": {wire: {"price": price}}}));
        let json = scratch.run(&["-p", "look", "--output-format", "json"]).ok().json();
        assert_eq!(json["result"], "完成");
        let usage = json!({"input_tokens": 200, "output_tokens": 20, "cached_tokens": 120, "cache_write_tokens": 60});
        assert_eq!(json["usage"], usage, "{wire}");
        assert!((json["cost"]["usd"].as_f64().unwrap() - 0.00352).abs() < 1e-9, "{json}");

        scratch.run(&["-c", "-p", "more"]).ok();
        let last = strict.last();
        assert_eq!(signatures(&last), if wire == "chat" { 2 } else { 3 }, "{last}");
        assert!(last.to_string().contains("alpha") && last.to_string().contains("beta"));
    }
}

#[test]
fn requests_only_grow_and_tell_the_cache_where_to_look() {
    for wire in WIRES {
        let strict = Strict::script([act([read("a.txt")]), act([read("b.txt")]), answer("one"), answer("two")]);
        let scratch = strict.user(wire, json!({}));
        scratch.run(&["-p", "look"]).ok();
        scratch.run(&["-c", "-p", "more"]).ok();
        for [earlier, later] in strict.bodies().array_windows() {
            let field = if wire == "responses" { "input" } else { "messages" };
            let [old, new] = [earlier, later].map(|body| body[field].as_array().unwrap());
            if wire == "messages" {
                assert_eq!(prefix(later, old.len()), prefix(earlier, old.len()));
                for blocks in [&later["system"], &new[old.len() - 1]["content"], &new[new.len() - 1]["content"]] {
                    assert!(blocks.as_array().unwrap().last().unwrap()["cache_control"].is_object());
                }
            } else {
                assert!(new.starts_with(old) && later["instructions"] == earlier["instructions"]);
                assert_eq!(later["prompt_cache_key"], earlier["prompt_cache_key"]);
                assert_eq!(later["prompt_cache_key"].is_string(), wire == "responses");
            }
        }
    }
}

#[test]
fn each_wire_carries_images_from_the_user_and_from_tools() {
    let mut png = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(4, 4).write_to(&mut png, image::ImageFormat::Png).unwrap();
    for wire in WIRES {
        let strict = Strict::script([act([read("a.png"), read("a.txt")]), answer("black")]);
        let scratch =
            strict.user(wire, json!({"providers": {wire: {"images": true}}})).with_file("a.png", png.get_ref());
        scratch.run(&["-p", "see @a.png"]).ok();
        assert_eq!(strict.last().to_string().matches("iVBORw0KGgo").count(), 2, "{wire}");
    }
}

#[test]
fn a_key_in_signed_reasoning_is_masked_on_disk_and_whole_for_its_author() {
    for wire in ["messages", "responses"] {
        let thought = Step::Reply(format!("{KEY} is not [secret masked]"), "ok".into(), vec![read("a.txt")]);
        let strict = Strict::script([thought, answer("one"), answer("two"), answer("three")]);
        let scratch = strict.user(wire, json!({}));
        scratch.run(&["-p", "look"]).ok();
        scratch.run(&["-c", "-p", "more"]).ok();
        assert_eq!(signatures(&strict.last()), 2);
        assert_lacks(&scratch.read(&scratch.ledgers()[0]), KEY);

        // With another key, the old one is forgotten, and so the block can only be left out.
        let mut entry = strict.entry(wire);
        entry["apiKey"] = "sk-another-key-456".into();
        scratch.with_settings(json!({"providers": {wire: entry}})).run(&["-c", "-p", "last"]).ok();
        assert_eq!(signatures(&strict.last()), 2);
        assert_lacks(&strict.last().to_string(), KEY);
    }
}

#[test]
fn a_signed_history_survives_other_tools_and_a_compaction() {
    let long = "word ".repeat(1500);
    let turns = (0..7).flat_map(|turn| [act([read("a.txt")]), answer(&format!("{turn} {long}"))]);
    let strict = Strict::script(turns);
    let scratch = strict.user("messages", json!({}));
    converse(&scratch, &["one", "two", "three", "four", "five"]).ok();
    let scratch = scratch.with_env("SEARXNG_URL", &strict.server.url);
    converse_on(&scratch, &["six", "/compact", "seven"]).ok();
    assert_has(&strict.last().to_string(), "SUMMARY");
    assert!(signatures(&strict.last()) > 1);
}

#[test]
fn a_seal_that_the_server_refuses_is_left_out_from_then_on() {
    let refusal = Step::Raw(error(400, "messages.1.content.0: Invalid `signature` in `thinking` block"));
    let strict = Strict::script([act([read("a.txt")]), refusal, act([read("b.txt")]), answer("done")]);
    assert_eq!(strict.user("messages", json!({})).run(&["-p", "look"]).ok().stdout, "done\n");
    assert_eq!(strict.bodies().iter().map(signatures).collect::<Vec<_>>(), [0, 1, 0, 1]);
}

#[test]
fn a_conversation_may_change_wires_at_any_point() {
    for seed in 0..3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut steps, mut lines, mut appended) = (Vec::new(), Vec::new(), String::new());
        for turn in 0..6 {
            lines.extend([format!("/model {}", WIRES[random.usize(..3)]), format!("turn {turn}")]);
            let mut work: Vec<_> = (0..random.usize(1..3))
                .map(|step| {
                    appended += &format!("{turn}.{step}\n");
                    let append = json!({"path": "log.txt", "content": format!("{turn}.{step}\n"), "append": true});
                    act([("write_file", append), read("a.txt")].into_iter().take(random.usize(1..3)))
                })
                .collect();
            work.push(answer("done"));
            // Each spent quota moves the turn on to the next wire.
            for _ in 0..random.usize(..3) {
                work.insert(random.usize(..work.len()), Step::Raw(error(429, "You've reached your usage limit")));
            }
            steps.extend(work);
        }
        let count = steps.len();
        let strict = Strict::script(steps);
        let scratch = strict.user("chat", json!({"fallback": WIRES}));
        converse(&scratch, &lines.iter().map(String::as_str).collect::<Vec<_>>()).ok();
        assert_eq!((strict.bodies().len(), scratch.read("log.txt")), (count, appended), "seed {seed}");
    }
}

#[test]
fn the_effort_is_spelled_for_each_wire() {
    for (wire, field) in WIRES.into_iter().zip(["/reasoning_effort", "/output_config/effort", "/reasoning/effort"]) {
        let strict = Strict::script([answer("one"), answer("two")]);
        let scratch = strict.user(wire, json!({}));
        scratch.run(&["--effort", "high", "-p", "one"]).ok();
        assert_has(&converse(&scratch, &["/effort LOW", "two"]).ok().stdout, "The effort is low");
        let sent: Vec<_> =
            strict.bodies().iter().map(|body| body.pointer(field).cloned().unwrap_or_default()).collect();
        assert_eq!(sent, ["high", "low"]);
    }
}

#[test]
fn doctor_sends_a_result_back_on_each_wire() {
    for wire in WIRES {
        let echo = || act([("echo", json!({"text": "hello"}))]);
        let strict = Strict::script([echo(), answer("hello"), echo(), Step::Raw(error(400, "no second round"))]);
        let scratch = strict.user(wire, json!({}));
        assert_has(&scratch.run(&["doctor"]).ok().stdout, &format!("wire {wire}"));
        assert_eq!(signatures(&strict.last()), 1);
        assert_has(&scratch.run(&["doctor"]).exits(1).stdout, "no second round");
    }
}

#[test]
fn the_wire_is_named_by_a_variable_with_or_without_v1() {
    let strict = Strict::script(std::iter::repeat_n(answer("ok"), 3));
    let run = |api: &str, path: &str| {
        let scratch = offline().with_env("PAICLI_BASE_URL", &strict.server.at(path)).with_env("PAICLI_MODEL", "m");
        scratch.with_env("PAICLI_API", api).run(&["-p", "hi"])
    };
    for (api, path) in [("messages", ""), ("Messages", "v1/"), ("responses", "v1")] {
        assert_eq!(run(api, path).ok().stdout, "ok\n");
    }
    assert_has(&run("grpc", "v1").exits(2).stderr, "chat, messages or responses");
}
