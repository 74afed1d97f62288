//! Plans, the team and delegation, against a model that plays every role.

mod delegation;
mod execution;
mod failure;
mod planning;
mod resuming;
mod team;

use crate::support::*;

const PLAN: &[&str] = &["--mode", "plan", "--approval", "auto", "-p", "build the shop"];
const TEAM: &[&str] = &["--mode", "team", "--approval", "auto", "-p", "build the shop"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Who<'a> {
    Main,
    Planner,
    Worker(&'a str),
    Reviewer(&'a str),
    Delegate,
}

fn who(chat: &Chat) -> Who<'_> {
    let texts = || chat.messages().iter().filter_map(|message| message["content"].as_str());
    let task = |lead: &str| texts().find_map(|text| text.split_once(lead)?.1.split(':').next()).expect("a brief");
    let offers = |tool| chat.tool_names().contains(&tool);
    match () {
        () if offers("submit_plan") => Who::Planner,
        () if offers("submit_review") => Who::Reviewer(task("Review task ")),
        () if offers("fail_task") => Who::Worker(task("Your task is ")),
        () if offers("delegate") => Who::Main,
        () => Who::Delegate,
    }
}

/// `reply` also gets the number of replies that this context has had.
fn troupe(reply: impl Fn(Who, usize, &Chat) -> Response + Send + Sync + 'static) -> Model {
    Model::answering(move |chat| reply(who(chat), chat.texts("assistant").len(), chat))
}

fn sent_to(model: &Model, role: Who) -> Vec<Chat> {
    model.requests().into_iter().filter(|chat| who(chat) == role).collect()
}

#[track_caller]
fn last_to(model: &Model, role: Who) -> Chat {
    sent_to(model, role).pop().unwrap_or_else(|| panic!("no request to {role:?}"))
}

/// `"a b:a c:a,b"` is three tasks and their dependencies.
fn plan_json(tasks: &str) -> Value {
    let task = |written: &str| {
        let (id, dependencies) = written.split_once(':').unwrap_or((written, ""));
        let dependencies: Vec<_> = dependencies.split_terminator(',').collect();
        json!({"id": id, "description": format!("make part {id}"), "dependencies": dependencies})
    };
    json!({"summary": "A shop in parts", "tasks": tasks.split_whitespace().map(task).collect::<Value>()})
}

fn plan(tasks: &str) -> Response {
    call("submit_plan", plan_json(tasks))
}

fn fail(reason: &str) -> Response {
    call("fail_task", json!({"reason": reason}))
}

/// A worker that writes `ID.txt` and then reports.
fn make(id: &str, step: usize) -> Response {
    match step {
        0 => calls([write(&format!("{id}.txt"), &format!("part {id}\n"))]),
        _ => say(&format!("result of {id}")),
    }
}

fn with<'a>(args: &[&'a str], more: &[&'a str]) -> Vec<&'a str> {
    [args, more].concat()
}

/// The most tasks that the `jsonl` checklist showed at work together.
fn most_at_once(events: &[Value]) -> usize {
    let at_work = |row: &&Value| row["state"] == "running" || row["state"] == "reviewing";
    events.iter().filter_map(|event| Some(event["tasks"].as_array()?.iter().filter(at_work).count())).max().unwrap_or(0)
}
