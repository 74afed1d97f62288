//! What holds for each wire, wherever its stream is split.

use serde_json::{Value, json};

use crate::protocol::{Api, Usage};
use crate::provider::error::Cause;
use crate::provider::{Delta, Reply};

fn sse(events: &Value) -> String {
    let event =
        |event: &Value| format!("event: {}\r\ndata: {event}\r\n\r\n", event["type"].as_str().unwrap_or("message"));
    events.as_array().unwrap().iter().map(event).collect()
}

fn decode<'a>(api: Api, pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<Reply, Cause> {
    let mut decoder = super::of(api).decoder("custom");
    let mut shown = String::new();
    let mut sink = |delta| {
        if let Delta::Text(text) = delta {
            shown += &text;
        }
    };
    for piece in pieces {
        decoder.feed(piece, &mut sink).map_err(|failure| failure.cause)?;
    }
    let reply = decoder.finish(&mut sink).map_err(|failure| failure.cause)?;
    assert_eq!(shown, reply.text());
    Ok(reply)
}

/// Decodes the stream whole, and checks that it says the same in two pieces cut anywhere, and byte by byte.
fn decode_at_every_split(api: Api, stream: &str) -> Result<Reply, Cause> {
    let bytes = stream.as_bytes();
    let whole = decode(api, [bytes]);
    for at in 0..bytes.len() {
        assert_eq!(decode(api, <[_; 2]>::from(bytes.split_at(at))), whole, "split at {at}");
    }
    assert_eq!(decode(api, bytes.chunks(1)), whole);
    whole
}

const USAGE: Option<Usage> =
    Some(Usage { input_tokens: 100, output_tokens: 7, cached_tokens: 60, cache_write_tokens: 30 });

fn messages_events() -> Value {
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30});
    json!([
        {"type": "message_start", "message": {"usage": usage}},
        start(0, json!({"type": "thinking", "thinking": ""})),
        delta(0, json!({"type": "thinking_delta", "thinking": "想"})),
        delta(0, json!({"type": "signature_delta", "signature": "sig"})),
        {"type": "ping"},
        start(1, json!({"type": "text", "text": "先"})),
        delta(1, json!({"type": "text_delta", "text": "读"})),
        start(2, json!({"type": "tool_use", "id": "a", "name": "f", "input": {}})),
        delta(2, json!({"type": "input_json_delta", "partial_json": "{\"路\":"})),
        delta(2, json!({"type": "input_json_delta", "partial_json": "1}"})),
        start(3, json!({"type": "redacted_thinking", "data": "hidden"})),
        start(4, json!({"type": "a_new_block"})),
        delta(4, json!({"type": "input_json_delta", "partial_json": "{}"})),
        start(5, json!({"type": "text", "text": "再"})),
        start(6, json!({"type": "tool_use", "id": "b", "name": "g", "input": {"whole": true}})),
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"input_tokens": null, "output_tokens": 7}},
        {"type": "message_stop"},
    ])
}

fn responses_events() -> Value {
    let item = |stage: &str, index, item| json!({"type": format!("response.output_item.{stage}"), "output_index": index, "item": item});
    let delta = |kind: &str, index, delta| json!({"type": format!("response.{kind}.delta"), "output_index": index, "delta": delta});
    let call = |id, arguments| json!({"type": "function_call", "call_id": id, "name": "f", "arguments": arguments});
    let details = json!({"cached_tokens": 60, "cache_write_tokens": 30});
    json!([
        item("added", 0, json!({"type": "reasoning", "id": "rs", "encrypted_content": "par"})),
        delta("reasoning_summary_text", 0, "想"),
        item("done", 0, json!({"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "partial no more"})),
        item("added", 1, json!({"type": "message", "phase": "commentary"})),
        delta("output_text", 1, "先读"),
        item("done", 1, json!({"type": "message", "content": [{"text": "先读"}]})),
        item("added", 2, call("a", "")),
        item("added", 3, call("b", "")),
        delta("function_call_arguments", 3, "{}"),
        delta("function_call_arguments", 2, "{\"路\":"),
        item("done", 2, call("a", "{\"路\":1}")),
        item("done", 3, call("b", "{}")),
        item("done", 4, json!({"type": "message", "content": [{"text": "再"}]})),
        {"type": "response.completed", "response": {"usage": {"input_tokens": 100, "output_tokens": 7, "input_tokens_details": details}}},
    ])
}

#[test]
fn a_chat_stream_keeps_a_calls_signature() {
    let signed = json!({"google": {"thought_signature": "sig"}});
    let call = json!({"id": "a", "function": {"name": "f", "arguments": "{\"路\":1}"}, "extra_content": signed});
    let details = json!({"cached_tokens": 60, "cache_write_tokens": 30});
    let events = json!([
        {"choices": [{"delta": {"reasoning_content": "想", "content": "先读"}}]},
        {"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "stop"}]},
        {"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": details}},
    ]);
    let reply = decode_at_every_split(Api::Chat, &sse(&events)).unwrap();
    let parts = json!([
        {"type": "reasoning", "text": "想"},
        {"type": "text", "text": "先读"},
        {"type": "call", "id": "a", "name": "f", "arguments": "{\"路\":1}", "seal": {"fields": {"extra_content": signed}}},
    ]);
    assert_eq!((json!(reply.message.parts), reply.usage), (parts, USAGE));
}

#[test]
fn a_messages_stream_keeps_its_blocks_in_order() {
    let reply = decode_at_every_split(Api::Messages, &sse(&messages_events())).unwrap();
    let parts = json!([
        {"type": "reasoning", "text": "想", "seal": {"fields": {"signature": "sig"}}},
        {"type": "text", "text": "先读"},
        {"type": "call", "id": "a", "name": "f", "arguments": "{\"路\":1}"},
        {"type": "reasoning", "text": "", "seal": {"fields": {"data": "hidden"}}},
        {"type": "text", "text": "再"},
        {"type": "call", "id": "b", "name": "g", "arguments": "{\"whole\":true}"},
    ]);
    assert_eq!((json!(reply.message.parts), reply.usage), (parts, USAGE));
}

#[test]
fn a_responses_stream_keeps_its_items_in_their_final_form() {
    let reply = decode_at_every_split(Api::Responses, &sse(&responses_events())).unwrap();
    let reasoning = json!({"id": "rs", "summary": [], "encrypted_content": "partial no more"});
    let parts = json!([
        {"type": "reasoning", "text": "想", "seal": {"fields": {"item": reasoning}}},
        {"type": "text", "text": "先读", "seal": {"fields": {"phase": "commentary"}}},
        {"type": "call", "id": "a", "name": "f", "arguments": "{\"路\":1}"},
        {"type": "call", "id": "b", "name": "f", "arguments": "{}"},
        {"type": "text", "text": "再"},
    ]);
    assert_eq!((json!(reply.message.parts), reply.usage), (parts, USAGE));
}

#[test]
fn a_stream_that_breaks_off_anywhere_before_its_end_is_worth_retrying() {
    for (api, events, ending) in [(Api::Messages, messages_events(), 2), (Api::Responses, responses_events(), 1)] {
        let events = events.as_array().unwrap();
        let stream = sse(&events[..events.len() - ending].into());
        for at in 0..stream.len() {
            assert_eq!(decode(api, [&stream.as_bytes()[..at]]), Err(Cause::Network), "{api:?} at {at}");
        }
    }
}

#[test]
fn endings_and_errors_inside_a_success_are_classified() {
    let stop = |reason| json!({"type": "message_delta", "delta": {"stop_reason": reason}});
    let incomplete =
        |reason| json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}}});
    let failed = |code| json!({"type": "response.failed", "response": {"error": {"code": code, "message": "no"}}});
    let table = [
        (Api::Messages, stop("max_tokens"), Ok(true)),
        (Api::Messages, stop("a_new_reason"), Ok(false)),
        (Api::Messages, stop("refusal"), Err(Cause::Moderation)),
        (Api::Messages, stop("model_context_window_exceeded"), Err(Cause::Overflow(None))),
        (Api::Messages, json!({"type": "error", "error": {"type": "overloaded_error"}}), Err(Cause::Busy)),
        (Api::Messages, json!({"choices": []}), Err(Cause::Malformed)),
        (Api::Responses, incomplete("max_output_tokens"), Ok(true)),
        (Api::Responses, incomplete("content_filter"), Err(Cause::Moderation)),
        (Api::Responses, failed("server_error"), Err(Cause::Busy)),
        (Api::Responses, failed("context_length_exceeded"), Err(Cause::Overflow(None))),
        (Api::Responses, json!({"type": "error", "code": "insufficient_quota", "message": "no"}), Err(Cause::Balance)),
    ];
    for (api, event, cut_off) in table {
        assert_eq!(decode_at_every_split(api, &sse(&json!([event]))).map(|reply| reply.cut_off), cut_off, "{event}");
    }
}

#[test]
fn a_whole_reply_needs_no_stream_and_may_think_in_its_text() {
    let text = "<think>hm</think>hi";
    let message = json!({"type": "message", "content": [{"type": "text", "text": text}], "stop_reason": "end_turn"});
    let response =
        json!({"object": "response", "error": null, "output": [{"type": "message", "content": [{"text": text}]}]});
    for (api, whole) in [(Api::Messages, message), (Api::Responses, response)] {
        for body in [format!("{whole}"), format!("{whole:#}")] {
            let reply = decode_at_every_split(api, &body).unwrap();
            assert_eq!((&*reply.text(), &*reply.message.reasoning()), ("hi", "<think>hm</think>"));
        }
    }
}
