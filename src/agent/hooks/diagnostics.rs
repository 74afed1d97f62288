//! Tells the model what its edits broke.

use super::Hook;

struct Diagnostics;

pub fn hook() -> Box<dyn Hook> {
    Box::new(Diagnostics)
}

impl Hook for Diagnostics {}
