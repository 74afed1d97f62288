//! Making a context smaller, cheapest first: blank old results, summarise old exchanges, cut what is
//! too large by itself. Each stage runs once, so a compaction always ends.

mod ahead;
mod draft;
mod plan;
mod quotes;
mod shorten;
mod summary;
mod words;

pub use ahead::Preparation;
pub use draft::ListedFacts;
use draft::{Author, Draft, Drafter, frame};
pub use plan::threshold;
use plan::{Budget, Split, tokens_of};

use super::side::SideRequests;
use super::view::{View, message_tokens};
use super::{ContextBreakdown, Conversation};
use crate::i18n::{count, tr};
use crate::ledger::{LedgerError, MemoryRecord};
use crate::prompt::template;
use crate::protocol::{Level, Message, Progress};

/// After this many useless summaries in a row, only `/compact` asks the model for another.
const MAX_FAILURES: u32 = 2;

/// What has gone wrong in a context, so that it is neither tried nor told again and again.
#[derive(Default)]
pub struct CompactionFailures {
    useless_summaries: u32,
    told_of_cramped_window: bool,
}

/// Why a context is compacted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause<'a> {
    /// The context has reached the threshold.
    Full,
    /// The server refused the request. The history may keep this share of its size, in percent.
    Overflow { keep: u64 },
    /// `/compact`, with what the summary should focus on.
    Asked { focus: &'a str, verify: bool },
}

/// One compaction of a context, with all that it needs.
pub struct Compaction<'a> {
    pub conversation: &'a Conversation,
    pub side: &'a SideRequests<'a>,
    pub window: u64,
    pub cause: Cause<'a>,
    pub verify: bool,
    /// Whether a summary also asks the model for lasting facts.
    pub lists_facts: bool,
}

/// What a compaction did, and the facts that the model listed during it.
#[derive(Default)]
pub struct Compacted {
    /// What was done, in words for the user. Empty if nothing could be.
    pub steps: Vec<String>,
    pub facts: Vec<ListedFacts>,
}

impl Compaction<'_> {
    /// Makes the context smaller, and records each step in the ledger. It may send side requests.
    pub async fn run(&self) -> Result<Compacted, LedgerError> {
        let mut done = Compacted::default();
        let view = self.view();
        let history = tokens_of(view.items());
        let budget = self.budget(&view, history);
        if self.cause == Cause::Full && budget.cramped {
            self.tell_of_cramped_window(&view);
            if history <= budget.room {
                return Ok(done);
            }
        }
        let was_prepared = self.clear_or_summarise(view, history, &mut done).await?;
        // The context may have leapt since that summary was begun.
        if was_prepared && self.conversation.tokens() >= threshold(self.window) {
            self.clear_or_summarise(self.view(), history, &mut done).await?;
        }
        self.cut_oversized(&budget, &mut done).await?;
        Ok(done)
    }

    /// Returns whether it used a summary that was written ahead.
    async fn clear_or_summarise(&self, view: View, history: u64, done: &mut Compacted) -> Result<bool, LedgerError> {
        let budget = self.budget(&view, history);
        let split = Split::new(&view, &budget);
        let is_asked = matches!(self.cause, Cause::Asked { .. });
        if !is_asked && let Some(blanking) = self.blanking(&view, &split, &budget) {
            self.conversation.record_step(blanking)?;
            done.steps.push(tr!("cleared old tool results").into());
            return Ok(false);
        }
        if !(split.is_worth_a_summary(&budget) || (is_asked && split.has_news())) {
            return Ok(false);
        }
        let through = split.through;
        let prepared = if self.cause == Cause::Full { self.prepared_draft().await } else { None };
        let was_prepared = prepared.is_some();
        *self.conversation.preparation.lock() = None;
        let draft = match prepared {
            Some(draft) => draft,
            None => {
                let _progress = self.progress();
                self.drafter(view, split, budget).write(self.side).await
            }
        };
        self.swap_in(draft, through, history, done).await?;
        Ok(was_prepared)
    }

    /// `history` is its size when the compaction began.
    fn budget(&self, view: &View, history: u64) -> Budget {
        let budget = Budget::new(view, self.window);
        match self.cause {
            Cause::Overflow { keep } => budget.at_most(history * keep / 100),
            Cause::Full | Cause::Asked { .. } => budget,
        }
    }

    fn progress(&self) -> Progress<'_> {
        self.side.client.progress(tr!("Compacting the context…"))
    }

    fn may_ask_model(&self, budget: &Budget) -> bool {
        matches!(self.cause, Cause::Asked { .. })
            || (!budget.cramped && self.conversation.compaction_failures.lock().useless_summaries < MAX_FAILURES)
    }

    fn view(&self) -> View {
        self.conversation.view.lock().clone()
    }

    fn warn(&self, text: String) {
        self.side.client.notice(Level::Warning, text);
    }

    fn tell_of_cramped_window(&self, view: &View) {
        if !std::mem::replace(&mut self.conversation.compaction_failures.lock().told_of_cramped_window, true) {
            self.warn(tr!(
                "The system prompt and the tools leave little room for the conversation. %{advice}",
                advice = ContextBreakdown::of(view, self.window).advice()
            ));
        }
    }

    /// The blanking that makes a summary needless for now, if there is one.
    fn blanking(&self, view: &View, split: &Split, budget: &Budget) -> Option<MemoryRecord> {
        let stub = self.side.prompts.render(template!("memory/blanked"), &[]);
        // By the server's count, which can hold more than we can see.
        let fixed = view.system_tokens + view.meter.tools;
        let counted = ((view.tokens() as f64 / view.meter.scale()) as u64).saturating_sub(fixed);
        let wanted = counted.saturating_sub(budget.room * 2 / 5);
        let through = split.blanking_point(wanted, message_tokens(&Message::user(&stub)))?;
        let mut blanked = view.clone();
        blanked.blank(through, &stub);
        let left = counted.saturating_sub(tokens_of(view.items()) - tokens_of(blanked.items()));
        let is_enough = left <= budget.room * 3 / 4 || !Split::new(&blanked, budget).is_worth_a_summary(budget);
        is_enough.then_some(MemoryRecord::Blanked { through, stub })
    }

    fn drafter(&self, view: View, split: Split, budget: Budget) -> Drafter {
        Drafter {
            view,
            split,
            budget,
            rules: self.conversation.main_context().pinned_rules(),
            focus: if let Cause::Asked { focus, .. } = self.cause { focus.into() } else { String::new() },
            uses_model: self.may_ask_model(&budget),
            verify: self.verify,
            lists_facts: self.lists_facts,
        }
    }

    /// Puts the summary in place of the exchanges up to `through`, or of as many as it covers.
    async fn swap_in(&self, draft: Draft, through: u64, history: u64, done: &mut Compacted) -> Result<(), LedgerError> {
        let view = self.view();
        let split = Split::after(&view, through.min(draft.through));
        let budget = self.budget(&view, history);
        match draft.quotes {
            Some(quotes) => self.record_quotes(quotes)?,
            None if tokens_of(&split.words) > budget.words() => self.quote_now(&split.words, &budget).await?,
            None => {}
        }
        match draft.author {
            Author::Model => self.conversation.compaction_failures.lock().useless_summaries = 0,
            Author::DigestAfterFailure(why) => {
                self.conversation.compaction_failures.lock().useless_summaries += 1;
                self.warn(tr!(
                    "The model wrote no summary (%{why}), so a list of the latest steps is used instead.",
                    why
                ));
            }
            Author::Digest => {}
        }
        // The record has changed, and with it the budget for the user's words.
        let view = self.view();
        let budget = self.budget(&view, history);
        let rules = self.conversation.main_context().pinned_rules();
        let summary = frame(&draft.summary, &view, &split, &budget, &rules, self.side.prompts);
        self.conversation.record_step(MemoryRecord::Summarised { through: split.through, summary })?;
        let summarised = view.items_to_summarise(split.through);
        done.steps.push(tr!("summarised %{messages}", messages = count(summarised.count(), "message")));
        done.steps.extend(draft.verdict.map(String::from));
        done.facts.extend(draft.facts);
        self.shrink_words(split.words, &budget, done)
    }
}
