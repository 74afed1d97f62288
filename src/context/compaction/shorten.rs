//! Recording what happens to the user's words, and telling them of all that is lost.

use super::plan::{Budget, tokens_of};
use super::quotes::{self, Quotes};
use super::words::Words;
use super::{Compacted, Compaction};
use crate::context::excerpt::ends_and_rules;
use crate::context::view::{Constraints, Item, Kind};
use crate::i18n::{count, tr};
use crate::ledger::{Cut, LedgerError, MemoryRecord};
use crate::protocol::Level;
use crate::text::fit::{fair_cap, fit};
use crate::text::{estimate_tokens, one_line};

/// No message is cut shorter than this.
const MIN_CUT_TOKENS: u64 = 60;
/// How many shortened messages one warning names: of those that may have held a rule, and of those whose
/// constraints are on record.
const MAX_NAMED_UNCOVERED: usize = 300;
const MAX_NAMED_COVERED: usize = 5;
const NAME_COLUMNS: usize = 100;

impl Compaction<'_> {
    /// Puts the constraints of `messages` on record, before any of them is shortened.
    pub(super) async fn quote_now(&self, messages: &[Item], budget: &Budget) -> Result<(), LedgerError> {
        if !self.may_ask_model(budget) {
            return Ok(());
        }
        let _progress = self.progress();
        self.record_quotes(quotes::find(self.side, messages, &self.record(), budget.side_request).await)
    }

    pub(super) fn record_quotes(&self, Quotes { read, constraints, withdrawn }: Quotes) -> Result<(), LedgerError> {
        for (constraint, by) in withdrawn {
            if self.conversation.constraints().contains(&constraint) {
                let old = one_line(&constraint.text, 300);
                let later = one_line(&by, 300);
                self.conversation.record_step(MemoryRecord::ConstraintWithdrawn { constraint, by })?;
                let notice = tr!(
                    "\"%{old}\" is no longer kept, since you said \"%{later}\". /rules add restores it.",
                    old,
                    later
                );
                self.side.client.notice(Level::Info, notice);
            }
        }
        if read.is_empty() && constraints.is_empty() {
            return Ok(());
        }
        self.conversation.record_step(MemoryRecord::ConstraintsQuoted { read, constraints })
    }

    /// Fits the user's old `messages` into their budget.
    pub(super) fn shrink_words(
        &self,
        messages: Vec<Item>,
        budget: &Budget,
        done: &mut Compacted,
    ) -> Result<(), LedgerError> {
        let record = self.record();
        let current_turn = self.conversation.view.lock().items().last().map_or(0, |item| item.turn);
        let words = Words::shrink(messages, &record, budget, current_turn);
        self.record_cuts(words.cuts())?;
        if words.lost.is_empty() {
            return Ok(());
        }
        done.steps.push(tr!("shortened %{messages} of yours", messages = count(words.lost.len(), "old message")));
        let (covered, uncovered): (Vec<_>, Vec<_>) = words.lost.values().partition(|item| record.covers(item.seq));
        if !covered.is_empty() {
            self.warn(tr!(
                "The window has no room for all of %{messages} of yours, so they were cut or dropped. \
                 /rules shows the constraints that are kept.%{named}",
                messages = count(covered.len(), "old message"),
                named = named(&covered, MAX_NAMED_COVERED)
            ));
        }
        if !uncovered.is_empty() {
            self.warn(tr!(
                "The window has no room for all of %{messages} of yours, so they were cut or dropped, and the model \
                 quoted no constraint from them. Say again what still holds, or keep it with /rules add.%{named}",
                messages = count(uncovered.len(), "old message"),
                named = named(&uncovered, MAX_NAMED_UNCOVERED)
            ));
        }
        Ok(())
    }

    /// Cuts the middle out of the largest messages, if the rest could not make room for them.
    pub(super) async fn cut_oversized(&self, budget: &Budget, done: &mut Compacted) -> Result<(), LedgerError> {
        let view = self.view();
        if tokens_of(view.items()) <= budget.most {
            return Ok(());
        }
        let (replies, others): (Vec<_>, Vec<_>) = view.items().iter().partition(|item| item.kind == Kind::Reply);
        // The user's words give way only if cutting everything else is not enough.
        let (words, rest): (Vec<_>, Vec<_>) = others.into_iter().partition(|item| item.is_users());
        let room = (budget.room * 9 / 10).saturating_sub(tokens_of(replies));
        let sizes = |items: &[&Item]| items.iter().map(|item| item.tokens).collect::<Vec<_>>();
        let for_rest = room.saturating_sub(tokens_of(words.iter().copied())).max(room / 4);
        let rest_cap = fair_cap(sizes(&rest), for_rest).max(MIN_CUT_TOKENS);
        let for_words = room.saturating_sub(sizes(&rest).into_iter().map(|size| size.min(rest_cap)).sum());
        let words_cap = fair_cap(sizes(&words), for_words).max(MIN_CUT_TOKENS * 2);

        let is_over = |item: &Item, cap: u64| item.tokens > cap.saturating_add(MIN_CUT_TOKENS);
        let words: Vec<_> = words.into_iter().filter(|item| is_over(item, words_cap)).cloned().collect();
        if !words.is_empty() {
            self.quote_now(&words, budget).await?;
            self.warn(tr!(
                "A message of yours is too long for the window, so the model gets its start, its end and its rules. \
                 Save long text in the workspace, and name the file.%{named}",
                named = named(&words.iter().collect::<Vec<_>>(), MAX_NAMED_UNCOVERED)
            ));
        }
        let record = self.record();
        let cut = |item: &Item, text| Cut { entry: item.seq, text, quoted: false };
        let mut cuts = Vec::new();
        for item in &words {
            let mut recorded = record.of_message(item.seq);
            while recorded.iter().map(|text| estimate_tokens(text) + 2).sum::<u64>() > words_cap * 2 / 3 {
                recorded.pop();
            }
            cuts.push(cut(item, ends_and_rules(item.text(), &recorded, words_cap)));
        }
        for item in rest.into_iter().filter(|item| is_over(item, rest_cap)) {
            cuts.push(cut(item, fit(item.text(), rest_cap)));
        }
        if !cuts.is_empty() {
            done.steps.push(tr!("cut the middle out of %{messages}", messages = count(cuts.len(), "long message")));
        }
        self.record_cuts(cuts)
    }

    fn record(&self) -> Constraints {
        self.conversation.view.lock().constraints.clone()
    }

    /// Every cut passes here, so no constraint leaves the context unnamed.
    fn record_cuts(&self, cuts: Vec<Cut>) -> Result<(), LedgerError> {
        if cuts.is_empty() {
            return Ok(());
        }
        let mut constraints = self.conversation.constraints();
        constraints.retain(|kept| cuts.iter().any(|cut| cut.entry == kept.entry && !cut.text.contains(&kept.text)));
        self.conversation.record_step(MemoryRecord::Shortened { cuts })?;
        if constraints.is_empty() {
            return Ok(());
        }
        let lines: String = constraints.iter().map(|lost| format!("\n- {}", one_line(&lost.text, 2000))).collect();
        self.warn(tr!(
            "The window has no room for %{constraints} of yours. Put what was dropped in PAI.md, or choose a larger \
             window.%{lines}",
            constraints = count(constraints.len(), "constraint"),
            lines
        ));
        self.conversation.record_step(MemoryRecord::ConstraintsDropped { constraints })
    }
}

/// A line for each message, with its first words.
fn named(messages: &[&Item], most: usize) -> String {
    let mut lines: String =
        messages.iter().take(most).map(|item| format!("\n- {}", one_line(item.text(), NAME_COLUMNS))).collect();
    if messages.len() > most {
        lines += &tr!("\n- and %{number} more; /export has them all", number = messages.len() - most);
    }
    lines
}
