//! Understanding source code: search, outlines and syntax.

#[cfg(feature = "bench")]
pub mod bench;
pub mod grep;
mod paths;
mod walk;

use std::sync::Arc;

pub use paths::is_test_path;
pub use walk::Walk;

use crate::config::Config;

pub struct CodeIndex {
    config: Arc<Config>,
}

impl CodeIndex {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config }
    }
}

/// A long file's definitions with their line numbers, or `None` if its language is unknown.
pub fn outline(_path: &std::path::Path, _text: &str) -> Option<String> {
    None
}
