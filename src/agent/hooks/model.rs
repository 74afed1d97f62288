//! Tells the user what the model in use can't do.

use super::Hook;

struct Model;

pub fn hook() -> Box<dyn Hook> {
    Box::new(Model)
}

impl Hook for Model {}
