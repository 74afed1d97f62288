//! What people type out of habit: with an input method on, or as they did in the Java and the Python PaiCLI.

mod input_method;
mod other_paiclis;

use crate::support::*;

fn echo() -> Model {
    Model::answering(|chat| say(&format!("Reply {}.", chat.texts("assistant").len() + 1)))
}

fn last_words(model: &Model) -> String {
    model.last().texts("user").pop().expect("a user message")
}

/// What `--plain` prints for these lines.
#[track_caller]
fn converse(scratch: &Scratch, model: &Model, lines: &[&str]) -> String {
    scratch.feed(model, &["--plain"], lines.join("\n") + "\n").ok().stdout
}
