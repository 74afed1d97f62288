//! Carrying the user's words within a budget. They are only ever cut, never reworded.

use std::collections::HashSet;

use super::plan::tokens_of;
use crate::context::excerpt::{GAP, constraints, ends_and_rules, forbids};
use crate::context::side::{SideRequests, listed};
use crate::context::view::{Item, Kind};
use crate::ledger::Cut;
use crate::prompt::template;
use crate::text::fit::{fair_cap, fit_all};

/// A message longer than this is taken for a paste. No paste is cut shorter.
const PASTE_TOKENS: u64 = 250;
/// A sentence or two.
const SHORT_TOKENS: u64 = 40;
/// The most that is kept of one message that shrinks to its constraints.
const CONSTRAINT_TOKENS: u64 = 300;

/// The user's messages from before the whole turns, on their way to a budget.
pub struct Words {
    messages: Vec<Item>,
    changed: HashSet<u64>,
    /// Those of `changed` that lost text. One that is all constraints loses none.
    pub shortened: HashSet<u64>,
    budget: u64,
    /// The messages of this turn are the task in hand, and stay requests.
    current_turn: u32,
    /// How many messages were left out although they held a constraint.
    pub lost: usize,
}

impl Words {
    pub fn new(messages: Vec<Item>, budget: u64, current_turn: u32) -> Self {
        Self { messages, changed: HashSet::new(), shortened: HashSet::new(), budget, current_turn, lost: 0 }
    }

    /// With no `side`, constraints are found by their wording alone.
    pub async fn shrink(&mut self, side: Option<&SideRequests<'_>>, request_tokens: u64) {
        self.cut_pastes();
        let old = self.oldest_over_budget();
        let mut quotes = Vec::new();
        if let Some(side) = side.filter(|_| !old.is_empty()) {
            let texts: Vec<_> = old.iter().map(|at| self.messages[*at].text().to_string()).collect();
            let answer = side.ask(template!("memory/constraints"), &[], &fit_all(&texts, request_tokens)).await;
            quotes = listed(&answer.unwrap_or_default());
        }
        for at in old {
            self.replace(at, &constraints(self.messages[at].text(), &quotes, CONSTRAINT_TOKENS));
            self.messages[at].kind = Kind::User { quoted: true };
        }
        self.drop_oldest();
    }

    pub fn cuts(&self) -> Vec<Cut> {
        let cut = |item: &Item| Cut {
            entry: item.seq,
            text: item.text().into(),
            quoted: item.kind == Kind::User { quoted: true },
        };
        self.messages.iter().filter(|item| self.changed.contains(&item.seq)).map(cut).collect()
    }

    fn excess(&self) -> u64 {
        tokens_of(&self.messages).saturating_sub(self.budget)
    }

    fn replace(&mut self, at: usize, text: &str) {
        let message = &mut self.messages[at];
        if message.text() != text {
            self.shortened.insert(message.seq);
        }
        message.shorten(text);
        if text.is_empty() {
            message.tokens = 0;
        }
        self.changed.insert(message.seq);
    }

    fn cut_pastes(&mut self) {
        if self.excess() == 0 {
            return;
        }
        // Cutting to below the budget spares the next compactions from cutting again.
        let cap = fair_cap(self.messages.iter().map(|item| item.tokens), self.budget * 3 / 4).max(PASTE_TOKENS);
        for at in 0..self.messages.len() {
            if self.messages[at].tokens > cap + cap / 10 {
                self.replace(at, &ends_and_rules(self.messages[at].text(), cap));
            }
        }
    }

    /// The messages to shrink: what is left of pastes, then the oldest. Short ones free little and are
    /// often rules, so they are taken only if the others can't cover the excess.
    fn oldest_over_budget(&self) -> Vec<usize> {
        let excess = self.excess();
        let is_whole = |item: &Item| item.kind == Kind::User { quoted: false } && item.turn != self.current_turn;
        let whole = self.messages.iter().enumerate().filter(|(_, item)| is_whole(item));
        let mut order: Vec<_> =
            whole.map(|(at, item)| (item.tokens <= SHORT_TOKENS, !item.text().contains(GAP), at)).collect();
        order.sort_unstable();
        let (mut taken, mut chosen) = (0, Vec::new());
        for (is_short, _, at) in order {
            // Their constraints stay, so more than the excess is taken.
            let wanted = if is_short { excess * 5 / 4 } else { excess * 2 + self.budget / 4 };
            if excess == 0 || taken >= wanted {
                break;
            }
            taken += self.messages[at].tokens;
            chosen.push(at);
        }
        chosen
    }

    /// The last resort, when constraints alone are far over the budget. Repeats go first, prohibitions last.
    fn drop_oldest(&mut self) {
        let mut excess = self.excess().saturating_sub(self.budget / 4);
        if excess == 0 {
            return;
        }
        let mut later = HashSet::new();
        let old =
            self.messages.iter().enumerate().filter(|(_, item)| item.tokens > 0 && item.turn != self.current_turn);
        let rank = |(at, item): (usize, &Item)| (later.insert(item.text().to_string()), forbids(item.text()), at);
        let mut order: Vec<_> = old.rev().map(rank).collect();
        order.sort_unstable();
        for (is_only_copy, _, at) in order {
            if excess == 0 {
                break;
            }
            excess = excess.saturating_sub(self.messages[at].tokens);
            self.lost += usize::from(is_only_copy);
            self.replace(at, "");
        }
    }
}
