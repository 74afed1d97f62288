//! The tools that find files and code.

use std::sync::Arc;

use super::Tool;

pub fn tools() -> Vec<Arc<dyn Tool>> {
    Vec::new()
}
