//! A set-up that was made for Claude Code.

mod permissions;

use crate::support::*;

type Call = (&'static str, Value);

const AUTO: &[&str] = &["--approval", "auto"];

fn project_with(settings: Value) -> Scratch {
    Scratch::new().with_file(".claude/settings.json", settings.to_string())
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
