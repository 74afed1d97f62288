//! A set-up that was made for Claude Code.

mod agents;
mod background_hooks;
mod commands;
mod hook_events;
mod hooks;
mod permissions;

use crate::support::*;

type Call = (&'static str, Value);

const AUTO: &[&str] = &["--approval", "auto"];

fn project_with(settings: Value) -> Scratch {
    Scratch::new().with_file(".claude/settings.json", settings.to_string())
}

/// The value of `hooks` for these events, matchers and commands.
fn hooks_of(hooks: &[(&str, &str, &str)]) -> Value {
    let mut events = json!({});
    for (event, matcher, command) in hooks {
        let mut groups = events[event].as_array().cloned().unwrap_or_default();
        groups.push(json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]}));
        events[event] = groups.into();
    }
    events
}

/// A machine whose `config.json` has these hooks.
fn with_hooks(hooks: &[(&str, &str, &str)]) -> Scratch {
    Scratch::new().with_settings(json!({"hooks": hooks_of(hooks)}))
}

/// A hook that keeps its input for `inputs`.
const KEEP: &str = "cat >> ~/inputs";

fn inputs(scratch: &Scratch) -> Vec<Value> {
    json_lines(&scratch.read(scratch.home.join("inputs")))
}

fn trusted(scratch: Scratch) -> Scratch {
    scratch.run(&["trust"]).ok();
    scratch
}

/// One turn of `-p` with a reply for each call, and their results.
#[track_caller]
fn turn(scratch: &Scratch, args: &[&str], steps: Vec<Call>) -> (Ran, Vec<String>) {
    let model = Model::script(steps.into_iter().map(|step| calls([step])).chain([say("done")]));
    let ran = scratch.run_with(&model, &[&["-p", "go"], args].concat()).ok();
    (ran, model.last().results())
}
