//! Making a context smaller, cheapest first: blank old results, summarise old exchanges, cut what is
//! too large by itself. Each stage runs once, so a compaction always ends.

mod plan;
mod summary;
mod words;

use async_trait::async_trait;
pub use plan::threshold;
use plan::{Budget, Split, tokens_of};
use summary::{Summariser, digest, same_goal, transcript};
use words::Words;

use super::excerpt::ends_and_rules;

use super::rules::rules_note;
use super::side::SideRequests;
use super::view::{Item, Kind, View, message_tokens, note};
use super::{ContextBreakdown, Conversation};
use crate::ledger::{Cut, LedgerError, MemoryRecord};
use crate::prompt::template;
use crate::protocol::{Level, Message, PinnedRule, Todo};
use crate::text::fit::{fair_cap, fit};
use crate::text::{count, one_line};

/// After this many useless summaries in a row, only `/compact` asks the model for another.
const MAX_FAILURES: u32 = 2;
/// No message is cut shorter than this.
const MIN_CUT_TOKENS: u64 = 60;

/// What has gone wrong in a context, so that it is neither tried nor told again and again.
#[derive(Default)]
pub struct CompactionFailures {
    useless_summaries: u32,
    told_of_cramped_window: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause<'a> {
    /// The context has reached the threshold.
    Full,
    /// The server refused the request. The history may keep this share of its size, in percent.
    Overflow { keep: u64 },
    /// `/compact`, with what the summary should dwell on.
    Asked { focus: &'a str, verify: bool },
}

pub struct Compaction<'a> {
    pub conversation: &'a Conversation,
    pub side: &'a SideRequests<'a>,
    pub window: u64,
    pub cause: Cause<'a>,
    pub rules: Vec<PinnedRule>,
    pub verify: bool,
    pub listener: Option<&'a dyn SummaryListener>,
}

/// Reads the messages that a summary is about to replace, while the user's words are being shortened.
#[async_trait]
pub trait SummaryListener: Sync {
    async fn read(&self, side: &SideRequests<'_>, items: &[Item], transcript: &str);
}

#[derive(Default)]
pub struct Compacted {
    /// What was done, in words for the user. Empty if nothing could be.
    pub steps: Vec<String>,
}

impl Compaction<'_> {
    pub async fn run(&self) -> Result<Compacted, LedgerError> {
        let (view, mut done) = (self.view(), Compacted::default());
        let history = tokens_of(view.items());
        let mut budget = Budget::new(&view, self.window);
        match self.cause {
            Cause::Full if budget.cramped => {
                self.tell_of_cramped_window(&view);
                if history <= budget.room {
                    return Ok(done);
                }
            }
            Cause::Overflow { keep } => budget = budget.at_most(history * keep / 100),
            Cause::Full | Cause::Asked { .. } => {}
        }
        let split = Split::new(&view, &budget);
        let is_asked = matches!(self.cause, Cause::Asked { .. });
        if !is_asked && let Some(blanking) = self.blanking(&view, &split, &budget) {
            self.conversation.record_step(blanking)?;
            done.steps.push("cleared old tool results".into());
        } else if split.is_worth_a_summary(&budget) || (is_asked && split.has_news()) {
            self.summarise(&view, &split, &budget, &mut done).await?;
        }
        self.cut_oversized(&budget, &mut done)?;
        Ok(done)
    }

    fn view(&self) -> View {
        self.conversation.view.lock().clone()
    }

    fn warn(&self, text: String) {
        self.side.client.notice(Level::Warning, text);
    }

    fn tell_of_cramped_window(&self, view: &View) {
        if !std::mem::replace(&mut self.conversation.compaction_failures.lock().told_of_cramped_window, true) {
            self.warn(format!(
                "The system prompt and the tools leave little room for the conversation. {}",
                ContextBreakdown::of(view, self.window).advice()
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

    async fn summarise(
        &self,
        view: &View,
        split: &Split,
        budget: &Budget,
        done: &mut Compacted,
    ) -> Result<(), LedgerError> {
        let _progress = self.side.client.progress("Compacting the context…");
        let (focus, uses_model) = match self.cause {
            Cause::Asked { focus, .. } => (focus, true),
            _ => ("", !budget.cramped && self.conversation.compaction_failures.lock().useless_summaries < MAX_FAILURES),
        };
        let old: Vec<_> = view.items().iter().filter(|item| item.exchange <= split.through).cloned().collect();
        let is_new = |item: &&Item| item.exchange > view.summarised_through || item.kind == Kind::Summary;
        let material: Vec<_> = old.iter().filter(is_new).cloned().collect();
        let summariser = Summariser {
            side: self.side,
            request_tokens: budget.side_request,
            summary_tokens: budget.summary().min(tokens_of(&split.replaced) / 2).max(100),
        };
        let goal = if self.verify && uses_model { summariser.probe(view.items()).await } else { None };
        let parts = if uses_model { summariser.map(&material, focus).await } else { None };
        let summary = match parts.as_deref() {
            Some([only]) => summariser.filled_out(only.clone(), &material),
            Some(parts) => summariser.filled_out(summariser.reduce(parts, focus).await, &material),
            None => digest(&material, summariser.summary_tokens),
        };
        let side = parts.is_some().then_some(self.side);
        let current_turn = view.items().last().map_or(0, |item| item.turn);
        let mut words = Words::new(split.words.clone(), budget.words(), current_turn);
        let extraction = async {
            if let (Some(side), Some(listener)) = (side, self.listener)
                && split.has_news()
            {
                listener.read(side, &material, &transcript(&material, budget.side_request)).await;
            }
        };
        tokio::join!(words.shrink(side, budget.side_request), extraction);
        let cuts = words.cuts();

        let framed = |summary: &str| self.frame(summary, view, split, budget);
        let mut summary = framed(&summary);
        done.steps.push(format!("summarised {}", count(material.len(), "message")));
        if let Some((goal, parts)) = goal.zip(parts.as_deref()) {
            match summariser.probe(preview(view, split.through, &summary, &cuts).items()).await {
                Some(after) if same_goal(&goal, &after) => done.steps.push("the goal is unchanged".into()),
                Some(_) => {
                    summary = framed(&summariser.reduce(parts, format!("{focus} {goal}").trim()).await);
                    done.steps.push("redid the summary once, since the goal had changed".into());
                }
                None => done.steps.push("the goal could not be checked".into()),
            }
        }
        if uses_model {
            self.count_summary(parts.is_some());
        }
        self.conversation.record_step(MemoryRecord::Summarised { through: split.through, summary })?;
        if !words.shortened.is_empty() {
            done.steps.push(format!("shortened {} of yours", count(words.shortened.len(), "old message")));
        }
        if !cuts.is_empty() {
            self.conversation.record_step(MemoryRecord::Shortened { cuts })?;
        }
        if words.lost > 0 {
            self.warn(format!(
                "The window has no room for {} of yours. Say again what still holds, or put it in PAI.md.",
                count(words.lost, "old message")
            ));
        }
        Ok(())
    }

    fn count_summary(&self, was_useful: bool) {
        let mut compaction_failures = self.conversation.compaction_failures.lock();
        compaction_failures.useless_summaries = if was_useful { 0 } else { compaction_failures.useless_summaries + 1 };
        if !was_useful {
            let why = self.side.failure().map_or("its answer was of no use".into(), |cause| one_line(&cause, 200));
            self.warn(format!("The model wrote no summary ({why}), so a list of the latest steps stands in."));
        }
    }

    /// The summary with its warning, the names that it lost, and the pinned rules.
    fn frame(&self, summary: &str, view: &View, split: &Split, budget: &Budget) -> String {
        let lost = view.entities.lost_in(summary, budget.entities().min(tokens_of(&split.replaced) / 4).max(60));
        let rules = rules_note(&self.rules, self.side.prompts).unwrap_or_default();
        let mut kept = format!("{lost}\n{rules}").trim().to_string();
        if Todo::count_done(&view.todos) < view.todos.len() {
            kept += "\n";
            kept += &self.side.prompts.render(template!("memory/todos"), &[("todos", &Todo::lines(&view.todos))]);
        }
        self.side.prompts.render(template!("memory/summary"), &[("summary", summary), ("kept", kept.trim())])
    }

    /// Cuts the middle out of the largest messages, if the rest could not make room for them.
    fn cut_oversized(&self, budget: &Budget, done: &mut Compacted) -> Result<(), LedgerError> {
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

        let cut = |item: &Item, text| Cut { entry: item.seq, text, quoted: false };
        let rest = rest.into_iter().filter(|item| item.tokens > rest_cap.saturating_add(MIN_CUT_TOKENS));
        let words = words.into_iter().filter(|item| item.tokens > words_cap.saturating_add(MIN_CUT_TOKENS));
        let mut cuts: Vec<_> = words.map(|item| cut(item, ends_and_rules(item.text(), words_cap))).collect();
        if !cuts.is_empty() {
            self.warn(
                "A message of yours is too long for the window, so the model gets its start, its end and its rules. \
                 Save long text in the workspace, and name the file."
                    .into(),
            );
        }
        cuts.extend(rest.map(|item| cut(item, fit(item.text(), rest_cap))));
        if cuts.is_empty() {
            return Ok(());
        }
        done.steps.push(format!("cut the middle out of {}", count(cuts.len(), "long message")));
        self.conversation.record_step(MemoryRecord::Shortened { cuts })
    }
}

/// The view as it would be with this summary.
fn preview(view: &View, through: u64, summary: &str, cuts: &[Cut]) -> View {
    let as_summary = |first: &Item| Item { kind: Kind::Summary, message: note(summary).into(), ..first.clone() };
    let mut after = view.clone();
    after.fold(through, view.items().first().map(as_summary));
    after.shorten(cuts);
    after
}
