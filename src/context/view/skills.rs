//! The skills whose instructions outlive a compaction.

use std::collections::HashSet;

use crate::ledger::ToolResult;
use crate::protocol::{Outcome, ToolKind};

const MAX_ACTIVE_SKILLS: usize = 3;

/// The most recently used skills, whose bodies stay in the context.
#[derive(Clone, Default)]
pub struct ActiveSkills {
    /// Each skill's name and the ledger entry that holds its body, the least recently used first.
    active: Vec<(String, u64)>,
    /// Every entry that has held a body.
    bodies: HashSet<u64>,
}

impl ActiveSkills {
    /// Marks a skill as just used, with its body in the ledger entry `body`. The least recent one may be retired.
    pub fn activate(&mut self, name: &str, body: u64) {
        self.bodies.insert(body);
        self.active.retain(|(active, _)| active != name);
        self.active.push((name.into(), body));
        self.active.drain(..self.active.len().saturating_sub(MAX_ACTIVE_SKILLS));
    }

    /// Whether this entry holds a body that has given way to others.
    pub fn is_retired(&self, seq: u64) -> bool {
        self.bodies.contains(&seq) && self.held_by(seq).is_none()
    }

    /// Activates the skill that a result loaded, if any. A `load_skill` of `NAME` gives the body. One of `NAME/FILE`
    /// only counts as a use.
    pub fn note_result(&mut self, result: &ToolResult, seq: u64) {
        if result.kind() != ToolKind::Skill || result.outcome != Outcome::Ok {
            return;
        }
        let (name, body) = match result.summary.split_once('/') {
            Some((name, _)) => (name, self.active.iter().find(|(active, _)| active == name).map(|(_, body)| *body)),
            None => (result.summary.as_str(), Some(seq)),
        };
        if let Some(body) = body {
            self.activate(name, body);
        }
    }

    /// The names of the active skills, the least recently used first.
    pub fn names(&self) -> Vec<String> {
        self.active.iter().map(|(name, _)| name.clone()).collect()
    }

    /// The active skill whose body is this entry.
    pub fn held_by(&self, seq: u64) -> Option<&str> {
        self.active.iter().find(|(_, body)| *body == seq).map(|(name, _)| name.as_str())
    }
}
