//! The skills whose instructions outlive a compaction.

use crate::ledger::ToolResult;
use crate::protocol::{Outcome, ToolKind};

const MAX_ACTIVE_SKILLS: usize = 3;

/// Each skill's name and the ledger entry that holds its body, the least recently used first.
#[derive(Clone, Default)]
pub struct ActiveSkills(Vec<(String, u64)>);

impl ActiveSkills {
    pub fn activate(&mut self, name: &str, body: u64) {
        self.0.retain(|(active, _)| active != name);
        self.0.push((name.into(), body));
        self.0.drain(..self.0.len().saturating_sub(MAX_ACTIVE_SKILLS));
    }

    /// A `load_skill` of `NAME` gives the body. One of `NAME/FILE` only counts as a use.
    pub fn note_result(&mut self, result: &ToolResult, seq: u64) {
        if result.kind() != ToolKind::Skill || result.outcome != Outcome::Ok {
            return;
        }
        let (name, body) = match result.summary.split_once('/') {
            Some((name, _)) => (name, self.0.iter().find(|(active, _)| active == name).map(|(_, body)| *body)),
            None => (result.summary.as_str(), Some(seq)),
        };
        if let Some(body) = body {
            self.activate(name, body);
        }
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|(name, _)| name.clone()).collect()
    }

    /// The active skill whose body is this entry.
    pub fn held_by(&self, seq: u64) -> Option<&str> {
        self.0.iter().find(|(_, body)| *body == seq).map(|(name, _)| name.as_str())
    }
}
