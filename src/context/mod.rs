//! Short-term memory: the part of the ledger that a model sees, its compaction, and the user's rules.

mod breakdown;
mod compaction;
mod conversation;
pub mod excerpt;
mod rules;
pub mod side;
pub mod view;

pub use breakdown::ContextBreakdown;
pub use compaction::{Cause, Compaction, ListedFacts};
pub use conversation::Conversation;
pub use rules::{RuleError, constraints_note, describe_rule, rules_note};
pub use side::SideRequests;
