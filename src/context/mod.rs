//! Short-term memory: the part of the ledger that a model sees, its compaction, and the pinned rules.

mod compaction;
mod conversation;
pub mod excerpt;
mod makeup;
mod rules;
pub mod side;
pub mod view;

pub use compaction::{Cause, Compaction, SummaryListener};
pub use conversation::Conversation;
pub use makeup::Makeup;
pub use rules::{describe_rule, rules_note};
pub use side::Side;
