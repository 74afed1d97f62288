//! The tools that save facts and pin rules.

use std::sync::Arc;

use super::Tool;

pub fn tools() -> Vec<Arc<dyn Tool>> {
    Vec::new()
}
