//! The tools for skills, the web and MCP.

use std::sync::Arc;

use super::{Services, Tool};

pub fn tools(_services: &Services) -> Vec<Arc<dyn Tool>> {
    Vec::new()
}
