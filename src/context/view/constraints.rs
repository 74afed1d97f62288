//! The record of the user's constraints, as a fold over the ledger.

use std::collections::HashSet;

use crate::ledger::{Constraint, MemoryRecord};
use crate::text::estimate_tokens;

/// What a message's frame and the mark of a gap add to a constraint.
const FRAME_TOKENS: u64 = 5;

/// The user's constraints: those in force, those that have ended, and the messages searched for them.
#[derive(Clone, Default)]
pub struct Constraints {
    /// Oldest first.
    pub in_force: Vec<Constraint>,
    /// Those that the user has taken back. Their messages may still state them.
    pub ended: Vec<Constraint>,
    /// The messages that the model has searched for constraints.
    read: HashSet<u64>,
    /// The quotes of pinned rules that were lifted, each with the entry that lifted it.
    lifted: Vec<(String, u64)>,
}

impl Constraints {
    /// Applies the record of the ledger entry `seq`, if it concerns constraints.
    pub fn follow(&mut self, record: &MemoryRecord, seq: u64) {
        match record {
            MemoryRecord::ConstraintsQuoted { read, constraints } => {
                self.read.extend(read);
                for constraint in constraints {
                    if !self.ended.contains(constraint) && !self.has(&constraint.text) {
                        self.in_force.push(constraint.clone());
                    }
                }
                self.in_force.sort_by_key(|constraint| constraint.entry);
                self.end_lifted();
            }
            MemoryRecord::ConstraintAdded { text } => {
                self.in_force.push(Constraint { entry: seq, text: text.clone(), is_added: true });
            }
            MemoryRecord::ConstraintWithdrawn { constraint, .. } | MemoryRecord::ConstraintRemoved { constraint } => {
                self.in_force.retain(|kept| kept != constraint);
                self.ended.push(constraint.clone());
            }
            MemoryRecord::ConstraintsDropped { constraints } => {
                self.in_force.retain(|kept| !constraints.contains(kept))
            }
            MemoryRecord::RuleLifted { rule } => {
                self.lifted.push((rule.quote.clone(), seq));
                self.end_lifted();
            }
            _ => {}
        }
    }

    /// Whether a constraint with exactly this text is in force.
    pub fn has(&self, text: &str) -> bool {
        self.in_force.iter().any(|constraint| constraint.text == text)
    }

    /// Whether the model has searched the message of this entry for constraints.
    pub fn was_read(&self, entry: u64) -> bool {
        self.read.contains(&entry)
    }

    /// Whether the record vouches for this message. A model that has never quoted a thing may answer NONE to all.
    pub fn covers(&self, entry: u64) -> bool {
        self.was_read(entry) && self.quoted().next().is_some()
    }

    /// Those in force that stand in a message.
    pub fn quoted(&self) -> impl Iterator<Item = &Constraint> {
        self.in_force.iter().filter(|constraint| !constraint.is_added)
    }

    /// The texts of those in force that stand in this message.
    pub fn of_message(&self, entry: u64) -> Vec<&str> {
        self.quoted().filter(|constraint| constraint.entry == entry).map(|constraint| &*constraint.text).collect()
    }

    /// The least that the user's messages can shrink to.
    pub fn tokens(&self) -> u64 {
        self.quoted().map(Self::tokens_of).sum()
    }

    /// The estimated size of a constraint in the context, with its frame.
    pub fn tokens_of(constraint: &Constraint) -> u64 {
        estimate_tokens(&constraint.text) + FRAME_TOKENS
    }

    /// A constraint that says no more than a lifted rule goes with it.
    fn end_lifted(&mut self) {
        let is_lifted = |constraint: &mut Constraint| {
            let bare = constraint.text.trim_matches(|c: char| !c.is_alphanumeric());
            self.lifted.iter().any(|(quote, at)| *at > constraint.entry && quote.contains(bare))
        };
        self.ended.extend(self.in_force.extract_if(.., is_lifted));
    }
}
