//! Finding and loading skills.

use std::sync::Arc;

use crate::config::Config;

pub struct Skills {
    config: Arc<Config>,
}

impl Skills {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config }
    }
}

impl Skills {
    /// The text of the skills layer, trimmed to its share of `context_window`.
    pub fn index(&self, _context_window: u64) -> String {
        String::new()
    }
}
