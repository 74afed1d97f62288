use serde_json::json;

use super::*;

/// `read_file` of `a.txt` in each form.
const WRITTEN: &[&str] = &[
    "<｜DSML｜tool_calls>\n<｜DSML｜invoke name=\"read_file\">\n<｜DSML｜parameter name=\"path\" string=\"true\">a.txt</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>",
    "<|DSML|function_calls><|DSML|invoke name=\"read_file\">{\"path\": \"a.txt\"}</|DSML|invoke></|DSML|function_calls>",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read_file\n```json\n{\"path\": \"a.txt\"}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read_file<｜tool▁sep｜>{\"path\": \"a.txt\"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "<|tool_calls_section_begin|><|tool_call_begin|>read_file:0<|tool_call_argument_begin|>{\"path\": \"a.txt\"}<|tool_call_end|><|tool_calls_section_end|>",
    "<tool_call>\n<function=read_file>\n<parameter=path>\na.txt\n</parameter>\n</function>\n</tool_call>",
    "<function=read_file><parameter=path>a.txt</parameter></function>\n</tool_call>",
    "<minimax:tool_call>\n<invoke name=\"read_file\">\n<parameter name=\"path\">a.txt</parameter>\n</invoke>\n</minimax:tool_call>",
    "]<]minimax[>[<tool_call>\n]<]minimax[>[<invoke name=\"read_file\">]<]minimax[>[<path>a.txt]<]minimax[>[</path>]<]minimax[>[</invoke>\n]<]minimax[>[</tool_call>",
    "<tool_call>read_file\n<arg_key>path</arg_key>\n<arg_value>a.txt</arg_value>\n</tool_call>",
    "<tool_call>\n{\"name\": \"read_file\", \"arguments\": {\"path\": \"a.txt\"}}\n</tool_call>",
    "<tools>{\"name\": \"read_file\", \"arguments\": {\"path\": \"a.txt\"}}</tools>",
    "<tool_calls>[{\"name\": \"read_file\", \"arguments\": \"{\\\"path\\\": \\\"a.txt\\\"}\"}]</tool_calls>",
];
const BARE: &[&str] = &[
    "{'name': 'read_file', 'arguments': {'path': 'a.txt'}}",
    "\n```json\n{\"type\": \"function\", \"function\": {\"name\": \"read_file\", \"arguments\": {\"path\": \"a.txt\"}}}\n```\n",
    "<call>\n{\"name\": \"read_file\", \"arguments\": {\"path\": \"a.txt\"}}\n</call>",
    "[{\"name\": \"read_file\", \"parameters\": {\"path\": \"a.txt\"}}]",
];

fn found(text: &str) -> Found<'_> {
    find(text, |name| name == "read_file")
}

fn read_a() -> TextCall {
    TextCall { name: "read_file".into(), arguments: json!({"path": "a.txt"}).as_object().unwrap().clone() }
}

/// What a user sees of `text` when it comes one character at a time.
fn on_screen(text: &str) -> String {
    let mut filter = MarkupFilter::default();
    let streamed: String = text.chars().map(|c| filter.push(&c.to_string()).to_string()).collect();
    let markup = if let Found::Calls { markup, .. } = found(text) { markup } else { "" };
    streamed + filter.held(markup)
}

#[test]
fn every_form_gives_its_calls_and_shows_only_its_prose() {
    for markup in WRITTEN {
        let text = format!("我看一下 a < b。\n{markup}\n{markup}\n");
        let Found::Calls { prose, calls, .. } = found(&text) else { panic!("{markup}") };
        assert_eq!((prose, calls), ("我看一下 a < b。\n", vec![read_a(), read_a()]));
        assert_eq!(on_screen(&text), prose);
    }
    for markup in BARE {
        assert_eq!(found(markup), Found::Calls { prose: "", markup, calls: vec![read_a()] });
        assert_eq!(on_screen(markup), "");
    }
}

#[test]
fn a_call_that_is_quoted_unknown_or_followed_by_prose_is_doubtful_and_shown() {
    for markup in WRITTEN {
        let unknown = markup.replace("read_file", "fly");
        for text in [format!("Like so:\n```\n{markup}\n```"), format!("{markup}\nThat is the form."), unknown] {
            assert_eq!(found(&text), Found::Doubtful, "{text}");
            assert_eq!(on_screen(&text), text);
        }
    }
    assert_eq!(found(&format!("I would send:{}", BARE[1])), Found::Doubtful);
}

#[test]
fn a_call_that_is_cut_anywhere_gives_the_whole_call_or_none() {
    for markup in WRITTEN.iter().chain(BARE) {
        for (at, _) in markup.char_indices() {
            if let Found::Calls { calls, .. } = found(markup.split_at(at).0) {
                assert_eq!(calls, [read_a()]);
            }
        }
    }
}

#[test]
fn data_and_mentions_are_no_calls() {
    let texts = [
        "{\"name\": \"shop\", \"arguments\": {\"port\": 80}}",
        "{\"name\": \"read_file\", \"description\": \"Reads.\", \"parameters\": {\"type\": \"object\"}}",
        "Qwen wraps calls in `<tool_call>` tags, and GLM uses <tool_call> as well.",
        "[1, 2]",
        "```rust\nfn main() {}\n```",
    ];
    for text in texts {
        assert_eq!(found(text), Found::Nothing, "{text}");
        assert_eq!(on_screen(text), text);
    }
}

#[test]
fn a_value_keeps_its_white_space_and_a_lost_end_tag_is_noticed() {
    let text = "<function=read_file>\n<parameter=path>\n  a </parameter> b\n\n</parameter>\n</function>";
    let Found::Calls { calls, .. } = found(text) else { panic!() };
    assert_eq!(calls[0].arguments["path"], "  a </parameter> b\n");
    assert_eq!(
        found("<function=read_file><parameter=path>a<parameter=limit>1</parameter></function>"),
        Found::Doubtful
    );
}
