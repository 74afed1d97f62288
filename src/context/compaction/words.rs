//! Carrying the user's words within a budget. They are only ever cut, never reworded.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::plan::{Budget, tokens_of};
use crate::context::excerpt::{Cue, GAP, cue_in, ends_and_rules, rules_only, without};
use crate::context::view::{Constraints, Item, Kind};
use crate::ledger::Cut;
use crate::text::fit::fair_cap;

/// A message longer than this is taken for a paste. No paste is cut shorter.
const PASTE_TOKENS: u64 = 250;
/// A sentence or two.
const SHORT_TOKENS: u64 = 40;
/// The most that cue words keep of one message.
const CUE_TOKENS: u64 = 300;
const WHOLE: Kind = Kind::User { quoted: false };

/// The user's messages that are older than the turns kept whole, while they are cut to fit a budget.
pub struct Words {
    messages: Vec<Item>,
    tokens: u64,
    record: Constraints,
    changed: HashSet<u64>,
    budget: u64,
    /// The messages of this turn are the task in hand, and stay requests.
    current_turn: u32,
    /// The messages that lost text for lack of room, by entry, as they were before.
    pub lost: BTreeMap<u64, Item>,
}

impl Words {
    /// Gives up text in order of its worth, so the constraints on record go last. Each stage goes some way below
    /// the budget, which spares the next compactions from cutting again.
    pub fn shrink(messages: Vec<Item>, record: &Constraints, budget: &Budget, current_turn: u32) -> Self {
        let mut words = Self {
            tokens: tokens_of(&messages),
            messages,
            record: record.clone(),
            changed: HashSet::new(),
            budget: budget.words(),
            current_turn,
            lost: BTreeMap::new(),
        };
        words.cut_ended_constraints();
        words.limit_record(budget.constraints());
        let stages = [Self::cut_pastes, Self::shrink_long_messages, Self::drop_unrecorded];
        for stage in stages {
            if words.tokens > words.budget {
                stage(&mut words);
            }
        }
        words
    }

    /// The new text of each message that was changed, for the ledger.
    pub fn cuts(&self) -> Vec<Cut> {
        let cut = |item: &Item| Cut { entry: item.seq, text: item.text().into(), quoted: item.kind != WHOLE };
        self.messages.iter().filter(|item| self.changed.contains(&item.seq)).map(cut).collect()
    }

    fn replace(&mut self, at: usize, text: &str) {
        let message = &mut self.messages[at];
        self.tokens -= message.tokens;
        message.shorten(text);
        if text.is_empty() {
            message.tokens = 0;
        }
        self.tokens += message.tokens;
        self.changed.insert(message.seq);
    }

    fn give_up(&mut self, at: usize, kept: &str) {
        let message = &self.messages[at];
        if message.text().trim() != kept {
            self.lost.entry(message.seq).or_insert_with(|| message.clone());
            self.replace(at, kept);
        }
    }

    /// Leaves a message its constraints on record, and `cue_tokens` of what is worded like one.
    fn reduce_to_rules(&mut self, at: usize, cue_tokens: u64) {
        let message = &self.messages[at];
        self.give_up(at, &rules_only(message.text(), &self.record.of_message(message.seq), cue_tokens));
        self.messages[at].kind = Kind::User { quoted: true };
    }

    /// The places of the messages that may lose more than the middle of a paste.
    fn old(&self) -> Vec<usize> {
        let is_old = |at: &usize| self.messages[*at].tokens > 0 && self.messages[*at].turn != self.current_turn;
        (0..self.messages.len()).filter(is_old).collect()
    }

    fn cut_ended_constraints(&mut self) {
        for ended in self.record.ended.clone() {
            let holds_it = |item: &Item| item.seq == ended.entry && item.text().contains(&ended.text);
            if let Some(at) = self.messages.iter().position(holds_it) {
                self.replace(at, &without(self.messages[at].text(), &ended.text));
            }
        }
    }

    /// If the record alone is too large, its longest constraints lose their rank, so that the fewest are lost.
    fn limit_record(&mut self, most: u64) {
        let mut excess = self.record.tokens().saturating_sub(most);
        let mut longest_first: Vec<_> = self.record.quoted().cloned().collect();
        longest_first.sort_by_key(|constraint| Reverse(Constraints::tokens_of(constraint)));
        for constraint in longest_first {
            if excess == 0 {
                break;
            }
            excess = excess.saturating_sub(Constraints::tokens_of(&constraint));
            self.record.in_force.retain(|kept| *kept != constraint);
        }
    }

    fn cut_pastes(&mut self) {
        let cap = fair_cap(self.messages.iter().map(|item| item.tokens), self.budget * 3 / 4).max(PASTE_TOKENS);
        for at in 0..self.messages.len() {
            let message = &self.messages[at];
            if message.tokens > cap + cap / 10 {
                self.give_up(at, &ends_and_rules(message.text(), &self.record.of_message(message.seq), cap));
            }
        }
    }

    /// What is left of pastes goes first, then the oldest.
    fn shrink_long_messages(&mut self) {
        let mut long = self.old();
        long.retain(|at| self.messages[*at].kind == WHOLE && self.messages[*at].tokens > SHORT_TOKENS);
        long.sort_by_cached_key(|at| !self.messages[*at].text().contains(GAP));
        for at in long {
            if self.tokens <= self.budget * 3 / 4 {
                break;
            }
            self.reduce_to_rules(at, CUE_TOKENS);
            // Also if all of it has cue words: from now on it counts as what is left of a long message.
            self.changed.insert(self.messages[at].seq);
        }
    }

    /// Repeats go first, then what cue words kept of messages that the record covers. Of the rest, nothing says for
    /// sure what is a rule. So text with cue words and text with none share the room, and neither pushes the other out.
    fn drop_unrecorded(&mut self) {
        let target = self.budget * 4 / 5;
        let mut later = HashSet::new();
        let [mut repeats, mut passed_over, mut cued, mut plain] = [const { Vec::new() }; 4];
        for at in self.old().into_iter().rev() {
            let message = &self.messages[at];
            let is_recorded = !self.record.of_message(message.seq).is_empty();
            let is_first_copy = later.insert(message.text());
            if !is_first_copy && !is_recorded {
                repeats.push(at);
            } else if is_recorded || (message.kind != WHOLE && self.record.covers(message.seq)) {
                passed_over.push(at);
            } else if cue_in(message.text()) == Cue::None {
                plain.push(at);
            } else {
                cued.push(at);
            }
        }
        // In each list, the last goes first.
        plain.sort_by_key(|at| self.messages[*at].tokens);
        cued.sort_by_cached_key(|at| {
            let message = &self.messages[*at];
            let cue = cue_in(message.text());
            (cue != Cue::Orders, message.kind != WHOLE, Reverse(cue), message.tokens)
        });
        while self.tokens > target {
            let size = |list: &[usize]| tokens_of(list.iter().map(|at| &self.messages[*at]));
            if let Some(at) = repeats.pop() {
                self.replace(at, "");
            } else if let Some(at) = passed_over.pop() {
                self.reduce_to_rules(at, 0);
            } else if let Some(at) = if size(&cued) >= size(&plain) { cued.pop() } else { plain.pop() } {
                self.reduce_to_rules(at, 0);
            } else {
                break;
            }
        }
    }
}
