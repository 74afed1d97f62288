//! Keeps skills and MCP servers in step with the conversation.

use super::Hook;

struct Extensions;

pub fn hook() -> Box<dyn Hook> {
    Box::new(Extensions)
}

impl Hook for Extensions {}
