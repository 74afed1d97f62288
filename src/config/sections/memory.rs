//! The `memory` settings.

use schemars::JsonSchema;
use serde::Deserialize;

pub const HARMLESS: &[&str] = &["memory.verifyCompaction"];

// The settings for compaction and long-term memory.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Memory {
    /// Ask for the current goal before and after each summary, and redo it once if they differ.
    pub verify_compaction: bool,
    /// Save stable facts from the messages that a summary replaces.
    pub extract_facts: bool,
    /// What the facts recalled for one message may take; 0 turns recall off.
    pub recall_tokens: Option<u64>,
    /// Run `memory verify` when it would be offered.
    pub auto_verify: bool,
    /// Write each summary in the background, before the context reaches the threshold.
    pub prepare_summaries: bool,
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            verify_compaction: false,
            extract_facts: true,
            recall_tokens: None,
            auto_verify: false,
            prepare_summaries: true,
        }
    }
}
