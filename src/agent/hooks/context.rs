//! Keeps the context within the window, and brings in what is remembered.

use super::Hook;

struct Context;

pub fn hook() -> Box<dyn Hook> {
    Box::new(Context)
}

impl Hook for Context {}
