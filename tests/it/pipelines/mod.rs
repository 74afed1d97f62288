//! Runs that nobody attends: their flags, their refusals, and work that goes on until a check passes.

mod attempts;
mod flags;
mod schema;
mod until;

use crate::support::*;

const CHECK: &str = "echo saw $(cat n); test $(cat n) = 42";

fn project() -> Scratch {
    Scratch::new().with_file("n", "0\n")
}

fn set(number: u32) -> Response {
    calls([shell(&format!("echo {number} > n"))]).with_usage(100, 10, 0)
}

/// One turn in `auto` that has to pass `CHECK`, with JSON output.
fn run_until(scratch: &Scratch, model: &Model, more: &[&str]) -> Ran {
    let args = ["-p", "find the number", "--approval", "auto", "--output-format", "json", "--until", CHECK];
    scratch.run_with(model, &[&args, more].concat())
}
