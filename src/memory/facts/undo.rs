//! Reversing what the model did to the facts when its turn is undone, and doing it again on a redo.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::{Fact, FactError, Facts};
use crate::i18n::tr;
use crate::ledger::{Body, FactChange, Ledger, MemoryRecord};
use crate::protocol::Actor;
use crate::text::one_line;

/// One `save_memory` call, as the ledger has it.
struct Save {
    turn: u32,
    changes: Vec<FactChange>,
    is_reversed: bool,
}

impl Facts {
    /// Brings the facts in step with the turns of `ledger` that are not undone. Returns a line for each fact.
    pub fn follow_undos(&self, ledger: &Ledger) -> Result<Vec<String>, FactError> {
        let mut saves = BTreeMap::new();
        for entry in ledger.entries()? {
            let entry = entry?;
            match entry.body {
                Body::Memory { record: MemoryRecord::FactsChanged { changes } } => {
                    saves.insert(entry.seq, Save { turn: entry.turn, changes, is_reversed: false });
                }
                Body::Memory { record: MemoryRecord::FactsFollowedUndo { entry, is_reversed } } => {
                    saves.entry(entry).and_modify(|save| save.is_reversed = is_reversed);
                }
                _ => {}
            }
        }
        let undone = ledger.tally().undone;
        let to_reverse = saves.iter().rev().filter(|(_, save)| !save.is_reversed && undone.contains(&save.turn));
        let to_repeat = saves.iter().filter(|(_, save)| save.is_reversed && !undone.contains(&save.turn));
        let mut lines = Vec::new();
        for (entry, save) in to_reverse.chain(to_repeat) {
            let is_reversed = !save.is_reversed;
            self.file.update(|facts| {
                lines.extend(save.changes.iter().filter_map(|change| follow(facts, change, is_reversed)));
                Ok(())
            })?;
            let record = MemoryRecord::FactsFollowedUndo { entry: *entry, is_reversed };
            ledger.append(&Actor::default(), Body::Memory { record })?;
        }
        Ok(lines)
    }
}

/// A fact that has been changed or deleted since is left as it is.
fn follow(facts: &mut Vec<Fact>, change: &FactChange, is_reversed: bool) -> Option<String> {
    let parse = |row: &String| RawValue::from_string(row.clone()).ok().map(Fact::from_json);
    let before = change.before.as_ref().and_then(parse);
    let after = parse(&change.after)?;
    let name = format!("{}: {}", after.id, one_line(&after.content, 200));
    let at = facts.iter().position(|fact| fact.id == after.id);
    let (expected, wanted) = if is_reversed { (Some(after), before) } else { (before, Some(after)) };
    let state = |fact: &Fact| (fact.content.clone(), fact.status, fact.source);
    let current = at.map(|at| state(&facts[at]));
    if current != expected.as_ref().map(state) {
        let is_as_wanted = current == wanted.as_ref().map(state);
        return (!is_as_wanted).then(|| tr!("Left as it is, since it changed after that turn: %{name}", name));
    }
    let line = match &wanted {
        Some(fact) if fact.status == super::Status::Archived => tr!("Archived again: %{name}", name),
        Some(_) => tr!("Remembered again: %{name}", name),
        None => tr!("No longer remembered: %{name}", name),
    };
    match (at, wanted) {
        (Some(at), Some(fact)) => facts[at] = fact,
        (Some(at), None) => drop(facts.remove(at)),
        (None, fact) => facts.extend(fact),
    }
    Some(line)
}
