//! Brings what the user types during a plan to the roles that work on it.

use super::Hook;

struct Steering;

pub fn hook() -> Box<dyn Hook> {
    Box::new(Steering)
}

impl Hook for Steering {}
