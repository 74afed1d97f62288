//! What the memory manager writes in a ledger.

use serde::{Deserialize, Serialize};

use crate::protocol::PinnedRule;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum MemoryRecord {
    RulePinned { rule: PinnedRule },
    RuleLifted { rule: PinnedRule },
}
