use serde_json::{Value, json};

use super::Chat;
use crate::protocol::Usage;
use crate::provider::Delta;
use crate::provider::error::Cause;
use crate::provider::wire::Wire;
use crate::provider::wire::think::inside_block;

macro_rules! recording {
    ($name:literal) => {
        include_str!(concat!("../../../../tests/fixtures/streams/", $name, ".sse"))
    };
}

/// What a stream says, with the ids that are made up left out.
#[derive(Debug, Default, PartialEq)]
struct Decoded {
    text: String,
    reasoning: String,
    calls: Vec<String>,
    cut_off: bool,
    usage: Option<[u64; 3]>,
}

fn decode<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<Decoded, Cause> {
    let mut decoder = Chat.decoder("custom");
    let mut said = Decoded::default();
    let mut sink = |delta| match delta {
        Delta::Text(text) => said.text += &text,
        Delta::Reasoning(text) => said.reasoning += &text,
        Delta::Retrying { .. } | Delta::Notice(_) => unreachable!(),
    };
    for piece in pieces {
        decoder.feed(piece, &mut sink).map_err(|failure| failure.cause)?;
    }
    let reply = decoder.finish(&mut sink).map_err(|failure| failure.cause)?;
    assert_eq!(reply.text(), said.text);
    assert_eq!(inside_block(&reply.message.reasoning()).unwrap_or(&reply.message.reasoning()), said.reasoning);
    let ids: std::collections::HashSet<_> =
        reply.message.calls().map(|call| &call.id).filter(|id| !id.is_empty()).collect();
    assert_eq!(ids.len(), reply.message.calls().count());
    said.calls = reply.message.calls().map(|call| format!("{} {}", call.name, call.arguments)).collect();
    said.usage = reply
        .usage
        .map(|Usage { input_tokens, output_tokens, cached_tokens, .. }| [input_tokens, output_tokens, cached_tokens]);
    Ok(Decoded { cut_off: reply.cut_off, ..said })
}

/// Holds for any line end, and wherever the bytes are split.
#[track_caller]
fn check(stream: &str, expected: Result<Decoded, Cause>) {
    let mut random = fastrand::Rng::with_seed(7);
    for line_end in ["\n", "\r\n", "\r"] {
        let bytes = stream.replace('\n', line_end).into_bytes();
        assert_eq!(decode([&*bytes]), expected, "{stream}");
        assert_eq!(decode(bytes.chunks(1)), expected, "{stream}");
        for _ in 0..10 {
            let mut rest = &*bytes;
            let pieces = std::iter::from_fn(|| rest.split_off(..random.usize(1..60).min(rest.len().max(1))));
            assert_eq!(decode(pieces), expected, "{stream}");
        }
    }
}

fn event(choice: Value) -> String {
    format!("data: {}\n\n", json!({"choices": [choice]}))
}

fn ended(deltas: impl IntoIterator<Item = Value>, reason: &str) -> String {
    deltas.into_iter().map(|delta| event(json!({"delta": delta}))).collect::<String>()
        + &event(json!({"finish_reason": reason}))
}

fn text(text: &str) -> Decoded {
    Decoded { text: text.into(), ..Decoded::default() }
}

fn calls(calls: &[&str]) -> Decoded {
    Decoded { calls: calls.iter().map(ToString::to_string).collect(), ..Decoded::default() }
}

#[test]
fn recordings_decode_to_what_they_say() {
    let main = r#"read_file {"path": "main.py"}"#;
    check(recording!("text-chinese"), Ok(Decoded { usage: Some([70, 22, 6]), ..text("你好，世界！我是一个助手。") }));
    check(
        recording!("text-chinese-cut-by-length"),
        Ok(Decoded { cut_off: true, usage: Some([70, 1, 69]), ..text("") }),
    );
    let reasoning = "Two plus three is four.\n".into();
    check(recording!("reasoning"), Ok(Decoded { reasoning, usage: Some([71, 19, 14]), ..text("The answer is 4.") }));
    check(recording!("tool-call"), Ok(Decoded { usage: Some([240, 33, 9]), ..calls(&[main]) }));
    let both = calls(&[main, r#"read_file {"path": "util.py"}"#]);
    check(recording!("tool-calls-parallel"), Ok(Decoded { usage: Some([336, 66, 106]), ..both }));
    let cut = calls(&[r#"read_file {"path": "main."#]);
    check(recording!("tool-call-cut-by-length"), Ok(Decoded { cut_off: true, usage: Some([240, 23, 239]), ..cut }));
}

#[test]
fn a_stream_split_in_two_at_any_byte_says_the_same() {
    let call = json!({"tool_calls": [{"id": "a", "function": {"name": "f", "arguments": "{\"a\":\"写入完成\"}"}}]});
    let stream = ended([json!({"content": "<think>想</think>写入完成"}), call], "stop").replace('\n', "\r\n");
    let expected =
        || Decoded { text: "写入完成".into(), reasoning: "想".into(), ..calls(&[r#"f {"a":"写入完成"}"#]) };
    for at in 0..stream.len() {
        assert_eq!(decode(<[_; 2]>::from(stream.as_bytes().split_at(at))), Ok(expected()));
    }
}

#[test]
fn framing_may_be_loose() {
    let hi = r#"{"choices":[{"delta":{"role":null,"content":"hi","tool_calls":null},"finish_reason":"stop"}]}"#;
    let whole = json!({"choices": [{"message": {"content": "hi"}}]});
    let streams = [
        format!("data:{hi}\n\ndata:\n\ndata:[DONE]"),
        format!("\u{feff}: keep-alive\n\n: OPENROUTER PROCESSING\nid: 1\nevent: message\nodd: field\ndata: {hi}"),
        format!("data: ping\ndata: {hi}\ndata: [DONE]\ndata: {hi}\n"),
        format!("data: {}\n\n", hi.replace(",\"", ",\ndata: \"")),
        event(json!({"delta": {"content": "hi"}, "finish_reason": ""})) + "data: [DONE]\n\n",
        ended([json!({"content": [{"type": "text", "text": "hi"}]})], "a_new_reason"),
        whole.to_string(),
        format!("{whole:#}"),
    ];
    for stream in &streams {
        check(stream, Ok(text("hi")));
    }
}

#[test]
fn the_last_usage_counts_wherever_it_comes() {
    let start = event(json!({"delta": {}, "finish_reason": "stop", "usage": {"prompt_tokens": 1}}));
    let late = |usage: Value| format!("{start}data: {}\n\n", json!({"choices": [], "usage": usage}));
    let counted = || Ok(Decoded { usage: Some([9, 2, 4]), ..Decoded::default() });
    check(&late(json!({"prompt_tokens": 9, "completion_tokens": 2, "prompt_cache_hit_tokens": 4})), counted());
    let usage = json!({"prompt_tokens": 9, "completion_tokens": 2, "cached_tokens": 4, "prompt_tokens_details": null});
    check(&event(json!({"finish_reason": "stop", "usage": usage})), counted());
}

#[test]
fn calls_are_told_apart_by_whatever_the_server_gives() {
    let (a, b, start, end) = (r#"{"a":1}"#, r#"{"b":2}"#, r#"{"a":"#, "1}");
    let streams = [
        ("empty ids", json!([[0, "x", "f", start], [0, "", "", end], [1, "y", "g", b]])),
        ("no ids", json!([[0, null, "f", start], [1, null, "g", b], [0, null, null, end]])),
        ("no index", json!([[null, "x", "f", start], [null, null, null, end], [null, "y", "g", b]])),
        ("neither", json!([[null, null, "f", a], [null, null, "g", b]])),
        ("first index 1", json!([[1, "x", "f", start], [1, null, null, end], [2, "y", "g", b]])),
        ("index reused", json!([[0, "x", "f", a], [0, "y", "g", ""], [0, null, null, b]])),
        ("id reused", json!([[0, "x", "f", a], [1, "x", "g", b]])),
        (
            "name repeated or late",
            json!([[0, "x", "f", start], [0, "x", "f", end], [1, "y", null, b], [1, null, "g", null]]),
        ),
        ("objects", json!([[0, "x", "f", {"a": 1}], [1, "y", "g", {"b": 2}]])),
        ("cumulative", json!([[0, "x", "f", start], [0, null, null, a], [1, "y", "g", "{}"], [1, null, "g", b]])),
    ];
    for (oddity, parts) in streams {
        println!("{oddity}");
        let delta = |part: &Value| json!({"tool_calls": [{"index": part[0], "id": part[1], "function": {"name": part[2], "arguments": part[3]}}]});
        check(
            &ended(parts.as_array().unwrap().iter().map(delta), "stop"),
            Ok(calls(&[&format!("f {a}"), &format!("g {b}")])),
        );
    }
}

#[test]
fn cut_arguments_are_not_fixed() {
    let part = |arguments| json!({"tool_calls": [{"index": 0, "function": {"name": "f", "arguments": arguments}}]});
    check(&ended([part(r#"{"a":"#), part(r#"{"b":1}"#)], "stop"), Ok(calls(&[r#"f {"a":{"b":1}"#])));
}

#[test]
fn reasoning_comes_in_a_field_or_a_leading_block() {
    let thought = |said| Ok(Decoded { reasoning: "hm".into(), ..text(said) });
    let fields =
        [json!({"reasoning": "h", "reasoning_content": "h"}), json!({"reasoning": "m", "reasoning_content": ""})];
    check(&ended(fields, "stop"), thought(""));
    let by_letter = |text: &str| ended(text.chars().map(|c| json!({"content": c})), "stop");
    check(&by_letter("\n<think>hm</think>\n\na <think> tag"), thought("a <think> tag"));
    check(&by_letter("<thing>"), Ok(text("<thing>")));
    check(&by_letter("<thi"), Ok(text("<thi")));
}

#[test]
fn failures_inside_a_success_are_classified() {
    let partial = event(json!({"delta": {"content": "hi"}}));
    let then = |data: Value| format!("{partial}data: {data}\n\n");
    let table = [
        (partial.clone(), Cause::Network),
        (format!("{partial}data: {{\"choi"), Cause::Network),
        (String::new(), Cause::Network),
        ("data: [DONE]\n\n".into(), Cause::Empty),
        (then(json!({"error": {"code": 502, "message": "upstream"}})), Cause::Busy),
        (then(json!({"error": {"code": 402, "message": "credits"}})), Cause::Balance),
        (then(json!({"base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}})), Cause::Balance),
        (then(json!({"code": 10907, "message": "long"})), Cause::Overflow(None)),
        (format!("{:#}", json!({"error": {"code": "1301", "message": "no"}})), Cause::Moderation),
        (format!("{partial}event: error\ndata: gone\n\n"), Cause::Busy),
        (event(json!({"delta": {"content": "Xunfei request failed with Sid: 1"}})), Cause::Busy),
        (event(json!({"delta": {"content": "Invalid API key"}, "finish_reason": "error_finish"})), Cause::Key),
        (ended([], "model_context_window_exceeded"), Cause::Overflow(None)),
        (ended([], "network_error"), Cause::Busy),
        (ended([], "insufficient_system_resource"), Cause::Busy),
        (ended([], "sensitive"), Cause::Moderation),
        (ended([], "repetition_truncation"), Cause::Malformed),
        (format!("{partial}data: {{broken}}\n\n"), Cause::Malformed),
        ("<html>Sign in</html>".into(), Cause::Malformed),
        (r#"{"status": "ok"}"#.into(), Cause::Malformed),
    ];
    for (stream, cause) in table {
        check(&stream, Err(cause));
    }
}

#[test]
fn an_endless_line_is_refused() {
    let megabyte = vec![b'a'; 1 << 20];
    assert_eq!(decode(std::iter::repeat(&*megabyte)), Err(Cause::Malformed));
}
