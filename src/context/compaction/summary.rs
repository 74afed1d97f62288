//! Map-Reduce over old messages, a digest that needs no model, and the probe that checks the result.

use std::collections::HashSet;

use futures_util::{StreamExt, stream};

use crate::context::side::{PARALLEL_REQUESTS, SideRequests};
use crate::context::view::{Item, Kind};
use crate::prompt::{Template, template};
use crate::protocol::Message;
use crate::text::fit::{fit, fit_all};
use crate::text::words::terms;
use crate::text::{estimate_tokens, one_line};

const GROUP: usize = 5;
const MAX_MAP_CALLS: usize = 16;
/// How much of one tool result, note or call a summariser reads.
const DETAIL_TOKENS: u64 = 600;
/// A summary this short can't be the whole story, so the digest goes with it.
const THIN_TOKENS: u64 = 12;
/// How much of their words two statements of one goal share.
const SAME_GOAL: f64 = 0.7;

/// Writes the summaries of one compaction.
pub struct Summariser<'a> {
    pub side: &'a SideRequests<'a>,
    /// What the material of one request may take.
    pub request_tokens: u64,
    /// What the summary may take.
    pub summary_tokens: u64,
}

impl Summariser<'_> {
    /// The last summary and a summary of each part of `items`, in order. `None` if the model gave none.
    pub async fn map(&self, items: &[Item], focus: &str) -> Option<Vec<String>> {
        let (earlier, items): (Vec<_>, Vec<_>) = items.iter().cloned().partition(|item| item.kind == Kind::Summary);
        let groups_a_call = items.len().div_ceil(GROUP).div_ceil(MAX_MAP_CALLS).max(1);
        let parts = items.chunks(GROUP * groups_a_call);
        let requests: Vec<_> = parts.clone().map(|part| self.summarise_part(part, focus)).collect();
        let answers: Vec<_> = stream::iter(requests).buffered(PARALLEL_REQUESTS).collect().await;
        (items.is_empty() || answers.iter().any(Option::is_some)).then(|| {
            let mapped = answers.into_iter().zip(parts);
            let mapped = mapped.map(|(answer, part)| answer.unwrap_or_else(|| digest(part, self.summary_tokens)));
            earlier.iter().map(earlier_summary).chain(mapped).collect()
        })
    }

    async fn summarise_part(&self, part: &[Item], focus: &str) -> Option<String> {
        self.condense(template!("memory/map"), &transcript(part, self.request_tokens), focus).await
    }

    /// One summary of `parts`. If the model gives none, they stand side by side.
    pub async fn reduce(&self, parts: &[String], focus: &str) -> String {
        let reduced = self.condense(template!("memory/reduce"), &fit_all(parts, self.request_tokens), focus).await;
        reduced.unwrap_or_else(|| fit_all(parts, self.summary_tokens))
    }

    /// An answer that is longer than its material is no summary.
    async fn condense(&self, task: Template, material: &str, focus: &str) -> Option<String> {
        let words = (self.summary_tokens / 2).to_string();
        let focus = match focus {
            "" => String::new(),
            _ => self.side.prompts.render(template!("memory/focus"), &[("focus", focus)]),
        };
        let answer = self.side.ask(task, &[("words", &words), ("focus", &focus)], material).await?;
        (estimate_tokens(&answer) <= estimate_tokens(material).max(300)).then(|| fit(&answer, self.summary_tokens))
    }

    /// Adds the digest of `items` to a summary that says next to nothing.
    pub fn filled_out(&self, summary: String, items: &[Item]) -> String {
        let size = estimate_tokens(&summary);
        if size >= THIN_TOKENS {
            return summary;
        }
        format!("{summary}\n{}", digest(items, self.summary_tokens.saturating_sub(size)))
    }

    /// What the model takes the current goal to be, given `items`.
    pub async fn probe(&self, items: &[Item]) -> Option<String> {
        let goal = self.side.ask(template!("memory/probe"), &[], &transcript(items, self.request_tokens)).await?;
        Some(one_line(&goal, 400))
    }
}

/// Whether two statements of a goal share enough of their words to count as the same.
pub fn same_goal(before: &str, after: &str) -> bool {
    let [before, after] = [before, after].map(|goal| terms(goal).into_iter().collect::<HashSet<_>>());
    2.0 * before.intersection(&after).count() as f64 >= SAME_GOAL * (before.len() + after.len()) as f64
}

/// The messages as one text, which any server accepts without tools.
pub fn transcript(items: &[Item], tokens: u64) -> String {
    let line = |item: &Item| match (&item.kind, &*item.message) {
        (_, Message::Assistant(reply)) => {
            let calls =
                reply.calls().map(|call| format!("\n[call] {} {}", call.name, fit(&call.arguments, DETAIL_TOKENS)));
            format!("[assistant] {}{}", reply.text(), calls.collect::<String>())
        }
        (Kind::User { .. }, _) => format!("[user] {}", item.text()),
        (Kind::Brief, _) => format!("[task] {}", item.text()),
        (Kind::Summary, _) => format!("[summary] {}", earlier_summary(item)),
        (Kind::Result { .. }, _) => format!("[result] {}", fit(item.text(), DETAIL_TOKENS)),
        _ => format!("[note] {}", fit(item.text(), DETAIL_TOKENS)),
    };
    fit_all(&items.iter().map(line).collect::<Vec<_>>(), tokens)
}

/// The last summary, and a line for each of the latest replies and calls.
pub fn digest(items: &[Item], tokens: u64) -> String {
    let earlier = items.iter().find(|item| item.kind == Kind::Summary);
    let earlier = earlier.map(|item| fit(&earlier_summary(item), tokens / 2));
    let mut left = tokens.saturating_sub(earlier.as_deref().map_or(0, estimate_tokens));
    let steps = items.iter().flat_map(|item| {
        let Message::Assistant(reply) = &*item.message else { return Vec::new() };
        let text = &reply.text();
        let said = (!text.trim().is_empty()).then(|| format!("- said: {}", one_line(text, 160)));
        let called = reply.calls().map(|call| format!("- {} {}", call.name, one_line(&call.arguments, 100)));
        said.into_iter().chain(called).collect()
    });
    let fits = |line: &String| left.checked_sub(estimate_tokens(line) + 1).inspect(|rest| left = *rest).is_some();
    let mut lines: Vec<_> = steps.rev().take_while(fits).chain(earlier).collect();
    lines.reverse();
    lines.join("\n")
}

/// The text of a summary, without the frame and the lists that each compaction writes anew.
fn earlier_summary(item: &Item) -> String {
    let inner = item.text().split_once("<summary>").and_then(|(_, rest)| rest.rsplit_once("</summary>"));
    inner.map_or(item.text(), |(inner, _)| inner).trim().into()
}
