//! Approval, the guards, the sandbox and the shell.

mod approval;
mod audit;
mod paths;
mod protect;
#[cfg(target_os = "linux")]
mod sandbox;
mod shell;

use std::path::PathBuf;

use crate::support::*;

type Call = (&'static str, Value);

/// One turn with a reply for each call. `answers` are the lines typed at its questions, and after it.
fn converse(scratch: &Scratch, args: &[&str], steps: Vec<Call>, answers: &str) -> (Ran, Vec<String>) {
    let model = Model::script(steps.into_iter().map(|step| calls([step])).chain([say("done")]));
    let ran = scratch.feed(&model, &[&["--plain"], args].concat(), format!("go\n{answers}")).ok();
    (ran, model.last().results())
}

/// The same with `-p`, where nobody answers.
fn unattended(scratch: &Scratch, args: &[&str], steps: Vec<Call>) -> (Ran, Vec<String>) {
    let model = Model::script(steps.into_iter().map(|step| calls([step])).chain([say("done")]));
    let ran = scratch.run_with(&model, &[&["-p", "go"], args].concat()).ok();
    (ran, model.last().results())
}

const AUTO: &[&str] = &["--approval", "auto"];

fn command_with(command: &str, option: &str, value: Value) -> Call {
    ("execute_command", json!({"command": command, option: value}))
}

fn files_under(folder: PathBuf) -> Vec<PathBuf> {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    entries.map(|entry| entry.into_path()).filter(|path| path.is_file()).collect()
}

fn audit_log(scratch: &Scratch) -> Vec<Value> {
    scratch.run(&["audit", "100", "--json"]).ok().json().as_array().expect("an array").clone()
}
