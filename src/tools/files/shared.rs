//! What the file tools of all of a project's conversations share.

use std::collections::VecDeque;

use parking_lot::Mutex;

const MAX_RECENT_FILES: usize = 16;
const MAX_RECENT_FILE_BYTES: usize = 128 * 1024;

/// The last few contents that a model saw.
#[derive(Default)]
pub struct SharedFiles {
    /// By hash, the latest first.
    recent: Mutex<VecDeque<(String, Vec<u8>)>>,
}

impl SharedFiles {
    /// Keeps a file's content under its hash, unless it is large. Only the latest few are kept.
    pub fn remember(&self, hash: String, bytes: &[u8]) {
        if bytes.len() <= MAX_RECENT_FILE_BYTES {
            let mut recent = self.recent.lock();
            recent.push_front((hash, bytes.to_vec()));
            recent.truncate(MAX_RECENT_FILES);
        }
    }

    /// The text that had this hash, to show a model what has changed since.
    pub fn text_with_hash(&self, hash: &str) -> Option<String> {
        self.recent.lock().iter().find(|(known, _)| known == hash).map(|(_, bytes)| crate::text::decode(bytes).into())
    }

    /// The contents that are kept, as text, the latest first.
    pub fn recent_texts(&self) -> Vec<String> {
        self.recent.lock().iter().map(|(_, bytes)| crate::text::decode(bytes).into()).collect()
    }
}
