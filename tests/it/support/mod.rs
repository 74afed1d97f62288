//! A scratch machine for the binary, and a model server that follows a script.

mod http;
mod model;
mod running;
mod scratch;

pub use http::*;
pub use model::*;
pub use scratch::*;
pub use serde_json::{Value, json};

/// Polls until `done`. The deadline only turns a hang into a failure; it measures nothing.
#[track_caller]
pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(60);
    while !done() {
        assert!(std::time::Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}
