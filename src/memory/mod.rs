//! What the model remembers: the view of this conversation, and facts kept between conversations.

#[cfg(feature = "bench")]
pub mod bench;
mod conversation;
mod view;

use std::sync::Arc;

pub use conversation::Conversation;

use crate::config::Config;
use crate::workspace::read_user_text;

pub struct Memory {
    config: Arc<Config>,
}

impl Memory {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config }
    }

    /// The text of the project-memory layer, trimmed to its share of `context_window`.
    pub fn instructions(&self, context_window: u64) -> String {
        let text = read_user_text(&self.config.workspace.root().join("PAI.md"), 1 << 20).ok().flatten();
        crate::text::head(&text.unwrap_or_default(), context_window as usize / 2).trim().to_string()
    }
}
