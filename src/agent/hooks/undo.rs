//! Keeps the conversation in step with what was undone.

use super::Hook;

struct Undo;

pub fn hook() -> Box<dyn Hook> {
    Box::new(Undo)
}

impl Hook for Undo {}
