//! Finding the facts that bear on a message.

use std::collections::HashSet;

use jiff::Timestamp;

use super::{Fact, FactError, Facts};
use crate::prompt::{Prompts, template};
use crate::text::estimate_tokens;
use crate::text::fit::fit;

/// How many of the best matches have their files checked and may be recalled.
const CANDIDATES: usize = 64;
/// What is left of the score of a fact whose files have changed.
const STALE_WEIGHT: f64 = 0.3;

struct Found {
    fact: Fact,
    changed_files: Vec<String>,
    score: f64,
    /// Its place in the index.
    at: usize,
}

/// A note for the model.
pub struct Recalled {
    pub text: String,
    pub ids: Vec<String>,
    pub stale: usize,
    /// The facts among them whose decay should start again.
    pub idle: Vec<String>,
}

impl Facts {
    /// The relevant facts that are visible here, best first.
    pub fn search(&self, query: &str, most: usize) -> Result<Vec<Fact>, FactError> {
        Ok(self.ranked(query, most.max(CANDIDATES), false)?.into_iter().take(most).map(|found| found.fact).collect())
    }

    /// The best facts within `tokens`. Those in `known` count against it, and are not given again.
    pub fn recall(
        &self,
        query: &str,
        mut tokens: u64,
        known: &HashSet<String>,
        prompts: &Prompts,
    ) -> Result<Option<Recalled>, FactError> {
        let mut recalled = Recalled { text: String::new(), ids: Vec::new(), stale: 0, idle: Vec::new() };
        let (now, longest, mut lines) = (Timestamp::now(), tokens / 2, Vec::new());
        for Found { fact, changed_files, .. } in self.ranked(query, CANDIDATES, true)? {
            let content = fit(&fact.content, longest).replace('\n', " ");
            let mut line = format!("- [{}, {}, {}] {content}", fact.id, fact.date(), fact.source.name());
            if !changed_files.is_empty() {
                line += "\n  ";
                line += &prompts.render(template!("memory/stale"), &[("files", &changed_files.join(", "))]);
            }
            let Some(left) = tokens.checked_sub(estimate_tokens(&line)) else { break };
            tokens = left;
            if !known.contains(&fact.id) {
                lines.push(line);
                recalled.stale += usize::from(!changed_files.is_empty());
                recalled.idle.extend((fact.idle_days(now) >= 1.0).then(|| fact.id.clone()));
                recalled.ids.push(fact.id);
            }
        }
        recalled.text = prompts.render(template!("memory/recall"), &[("facts", &lines.join("\n"))]);
        Ok((!lines.is_empty()).then_some(recalled))
    }

    /// `with_revisions` puts each fact among those that differ from it only in a number or a negation,
    /// the newest first, since the model must not see an old value alone.
    fn ranked(&self, query: &str, most: usize, with_revisions: bool) -> Result<Vec<Found>, FactError> {
        self.with_loaded(|facts, index| {
            let now = Timestamp::now();
            let order = |a: (usize, f64), b: (usize, f64)| {
                b.1.total_cmp(&a.1).then_with(|| (facts[b.0].saved, b.0).cmp(&(facts[a.0].saved, a.0)))
            };
            let mut scores = index.scores(query);
            // In steps, so that facts saved minutes apart tie, and the newer wins.
            scores.iter_mut().for_each(|(at, score)| *score *= 0.5 + (facts[*at].strength(now) * 10.0).round() / 20.0);
            if scores.len() > most {
                scores.select_nth_unstable_by(most, |a, b| order(*a, *b));
                scores.truncate(most);
            }
            let check = |(at, score): (usize, f64)| {
                let changed_files = facts[at].changed_files();
                let score = if changed_files.is_empty() { score } else { score * STALE_WEIGHT };
                Found { fact: facts[at].clone(), changed_files, score, at }
            };
            let mut found: Vec<_> = scores.into_iter().map(check).collect();
            found.sort_by(|a, b| order((a.at, a.score), (b.at, b.score)));
            if !with_revisions {
                return found;
            }
            let mut placed = HashSet::new();
            let among_revisions = |best: Found| {
                let others = index.revisions(best.at).into_iter().map(|at| check((at, best.score)));
                let mut family: Vec<_> = others.collect();
                family.push(best);
                family.retain(|member| placed.insert(member.at));
                family.sort_by(|a, b| order((a.at, 0.0), (b.at, 0.0)));
                family
            };
            found.into_iter().flat_map(among_revisions).collect()
        })
    }
}
