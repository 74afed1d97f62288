//! The context, compaction, pinned rules, remembered facts and instruction files.

mod ahead;
mod compaction;
mod constraints;
mod facts;
mod instructions;
mod limits;
mod provenance;
mod recall;
mod rules;

use std::collections::VecDeque;

use parking_lot::Mutex;

use crate::support::*;

const MEMORY_FILE: &str = "memory/long_term_memory.json";
const SUMMARY: &str = "Requests: several. Work done: most of them. Decisions: none. To do: the rest of them.";

/// What a side request is for, by its instructions. `None` for a request of the conversation.
fn side_task(chat: &Chat) -> Option<&'static str> {
    let tasks = [
        ("Summarise this part", "map"),
        ("Merge these", "reduce"),
        ("List the facts", "facts"),
        ("Quote each constraint", "constraints"),
        ("current goal", "probe"),
        ("Compare the remembered", "verify"),
    ];
    let system = chat.texts("system").join("");
    chat.tool_names()
        .is_empty()
        .then(|| tasks.iter().find(|(words, _)| system.contains(words)).expect("a known task").1)
}

/// Gives `replies` in order and then a long reply each time. `side` answers the side requests.
fn model_with(
    replies: impl IntoIterator<Item = Response>,
    side: impl Fn(&str, &Chat) -> Response + Send + Sync + 'static,
) -> Model {
    let replies = Mutex::new(VecDeque::from_iter(replies));
    Model::answering(move |chat| match side_task(chat) {
        Some(task) => side(task, chat),
        None => replies.lock().pop_front().unwrap_or_else(|| say(&long_reply(chat))),
    })
}

/// About 1,000 tokens that name the message they answer.
fn long_reply(chat: &Chat) -> String {
    let asked: String = chat.texts("user").pop().expect("a message").chars().take(8).collect();
    format!("re({asked}) {}", "blah ".repeat(800))
}

fn save(arguments: Value) -> (&'static str, Value) {
    ("save_memory", arguments)
}

fn summariser(task: &str, _: &Chat) -> Response {
    say(if matches!(task, "map" | "reduce") { SUMMARY } else { "NONE" })
}

/// The sizes in these tests are reckoned with the full prompt.
fn with_window(tokens: u64) -> Scratch {
    Scratch::new().with_env("PAICLI_PROFILE", "full").with_env("PAICLI_CONTEXT_WINDOW", &tokens.to_string())
}

/// Types `lines` into the latest conversation, and returns all that was printed.
#[track_caller]
fn talk<S: AsRef<str>>(scratch: &Scratch, model: &Model, lines: impl IntoIterator<Item = S>) -> String {
    let input: String = lines.into_iter().map(|line| format!("{}\n", line.as_ref())).collect();
    let ran = scratch.feed(model, &["--plain", "--approval", "auto", "-c"], input);
    assert_lacks(&ran.stderr, "panicked");
    ran.stdout + &ran.stderr
}

fn turns(numbers: std::ops::RangeInclusive<u32>) -> Vec<String> {
    numbers.map(|number| format!("turn {number}")).collect()
}

fn main_requests(model: &Model) -> Vec<Chat> {
    model.requests().into_iter().filter(|chat| side_task(chat).is_none()).collect()
}

/// A summary that is written in the background may be asked for later than this.
fn last_main(model: &Model) -> Chat {
    main_requests(model).pop().expect("a request")
}

fn side_requests(model: &Model, task: &str) -> Vec<Chat> {
    model.requests().into_iter().filter(|chat| side_task(chat) == Some(task)).collect()
}

/// By the rule that PaiCLI states: Han characters / 1.5, plus the others / 4.
fn tokens(chat: &Chat) -> u64 {
    let text = chat.text() + &chat.0["tools"].to_string();
    text.chars().map(|c| if ('一'..='鿿').contains(&c) { 8 } else { 3 }).sum::<u64>() / 12
}

/// The `content` of each row that a `memory` subcommand lists.
#[track_caller]
fn contents(scratch: &Scratch, arguments: &[&str]) -> Vec<String> {
    let rows = scratch.run(&[&["memory"], arguments, &["--json"]].concat()).ok().json();
    rows.as_array().expect("rows").iter().map(|row| row["content"].as_str().expect("a text").into()).collect()
}

/// Returns the fact's id.
#[track_caller]
fn add(scratch: &Scratch, arguments: &[&str]) -> String {
    scratch.run(&[&["memory", "add", "--json"], arguments].concat()).ok().json()[0]["id"]
        .as_str()
        .expect("an id")
        .into()
}

/// The text of the first request of a new conversation, and what was printed beside the answer.
#[track_caller]
fn first_request(scratch: &Scratch, message: &str) -> (String, String) {
    let model = Model::script([say("ok")]);
    let ran = scratch.run_with(&model, &["-p", message]).ok();
    (model.last().text(), ran.stderr)
}
