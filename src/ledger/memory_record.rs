//! What the memory manager writes in a ledger. No record removes a line: each changes the view alone.

use serde::{Deserialize, Serialize};

use crate::protocol::PinnedRule;

/// A change to what the model remembers: a compaction, a rule or a constraint, or a change to long-term facts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum MemoryRecord {
    RulePinned {
        rule: PinnedRule,
    },
    RuleLifted {
        rule: PinnedRule,
    },
    /// The tool results of the replies up to entry `through` give way to `stub`.
    Blanked {
        through: u64,
        stub: String,
    },
    /// The exchanges up to entry `through` give way to `summary`. The user's words stay.
    Summarised {
        through: u64,
        summary: String,
    },
    Shortened {
        cuts: Vec<Cut>,
    },
    /// The model has read these messages of the user's, and quoted these constraints from them.
    ConstraintsQuoted {
        read: Vec<u64>,
        constraints: Vec<Constraint>,
    },
    /// The user took it back with the words `by`.
    ConstraintWithdrawn {
        constraint: Constraint,
        by: String,
    },
    /// The window had no room for them.
    ConstraintsDropped {
        constraints: Vec<Constraint>,
    },
    /// `/rules add`. An undo leaves it.
    ConstraintAdded {
        text: String,
    },
    /// `/rules remove`. An undo leaves it.
    ConstraintRemoved {
        constraint: Constraint,
    },
    /// An overflow showed that the model's window is no larger than this.
    WindowLearned {
        model: String,
        window: u64,
    },
    /// The model changed long-term memory. An undo of the turn reverses that.
    FactsChanged {
        changes: Vec<FactChange>,
    },
    /// The changes of this entry were reversed after an undo, or made again after a redo.
    FactsFollowedUndo {
        entry: u64,
        is_reversed: bool,
    },
}

/// What must, must not or should always be done, in the user's own words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Constraint {
    /// The message that holds `text`, or the entry that added it.
    pub entry: u64,
    pub text: String,
    /// It comes from `/rules add`, and so is in no message.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_added: bool,
}

/// One fact's row in the memory file, as JSON text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FactChange {
    /// `None` for a new fact.
    pub before: Option<String>,
    pub after: String,
}

/// The shorter text of one entry. An empty one takes a message of the user's out of the view.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cut {
    pub entry: u64,
    pub text: String,
    /// Only the constraints are left, so there is nothing more to extract.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub quoted: bool,
}
