//! Finding the facts that bear on a message.

use std::cmp::{Ordering, Reverse};
use std::collections::HashSet;

use jiff::Timestamp;

use super::index::{Index, Match};
use super::{Fact, FactError, Facts};
use crate::prompt::{Prompts, template};
use crate::protocol::FactId;
use crate::text::estimate_tokens;
use crate::text::fit::fit;

/// How many of the best matches have their files checked and may be recalled.
const CANDIDATES: usize = 64;
/// What is left of the score of a fact whose files have changed.
const STALE_WEIGHT: f64 = 0.3;
/// How many facts a message draws, and how many if it points at each of the further ones.
const MAX_RECALLED: usize = 3;
const MAX_RECALLED_WHEN_POINTED: usize = 6;
/// A fact that scores less than this share of the best one is not recalled.
const MIN_SHARE_OF_BEST: f64 = 0.4;
/// A word that more facts have says too little by itself.
const MAX_FACTS_OF_TELLING_WORD: usize = 12;

struct Found {
    fact: Fact,
    changed_files: Vec<String>,
    matched: Match,
    /// The match's score, weighed by the fact's confidence, age and staleness.
    score: f64,
}

/// The facts recalled for one message, with the note that gives them to the model.
pub struct Recalled {
    pub text: String,
    pub ids: Vec<FactId>,
    pub stale: usize,
    /// The facts among them whose decay should start again.
    pub idle: Vec<FactId>,
}

impl Facts {
    /// The facts here that share a word with `query`, best first.
    pub fn search(&self, query: &str, most: usize) -> Result<Vec<Fact>, FactError> {
        let found = self.with_loaded(|facts, index| rank(facts, index.matches(query), most.max(CANDIDATES)))?;
        Ok(found.into_iter().take(most).map(|found| found.fact).collect())
    }

    /// The few facts that bear on `query`, within `tokens`. Those in `known` count, and are not given again.
    pub fn recall(
        &self,
        query: &str,
        mut tokens: u64,
        known: &HashSet<FactId>,
        prompts: &Prompts,
    ) -> Result<Option<Recalled>, FactError> {
        let mut recalled = Recalled { text: String::new(), ids: Vec::new(), stale: 0, idle: Vec::new() };
        let longest = tokens / 2;
        let mut lines = Vec::new();
        for Found { fact, changed_files, .. } in self.with_loaded(|facts, index| choose(facts, index, query))? {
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
                if fact.idle_days(Timestamp::now()) >= 1.0 {
                    recalled.idle.push(fact.id.clone());
                }
                recalled.ids.push(fact.id);
            }
        }
        recalled.text = prompts.render(template!("memory/recall"), &[("facts", &lines.join("\n"))]);
        Ok((!lines.is_empty()).then_some(recalled))
    }
}

impl Found {
    fn new(facts: &[Fact], matched: Match, score: f64) -> Self {
        let fact = facts[matched.at].clone();
        let changed_files = fact.changed_files();
        let score = if changed_files.is_empty() { score } else { score * STALE_WEIGHT };
        Self { fact, changed_files, matched, score }
    }
}

/// The best `most` of `matches`, best first. Of two that tie, the newer wins.
fn rank(facts: &[Fact], matches: Vec<Match>, most: usize) -> Vec<Found> {
    let now = Timestamp::now();
    let order = |a: (usize, f64), b: (usize, f64)| -> Ordering {
        b.1.total_cmp(&a.1).then_with(|| (facts[b.0].saved, b.0).cmp(&(facts[a.0].saved, a.0)))
    };
    // In steps, so that facts saved minutes apart tie.
    let weight = |at: usize| 0.5 + (facts[at].strength(now) * 10.0).round() / 20.0;
    let mut weighed: Vec<_> = matches.into_iter().map(|found| (found, found.score * weight(found.at))).collect();
    if weighed.len() > most {
        weighed.select_nth_unstable_by(most, |a, b| order((a.0.at, a.1), (b.0.at, b.1)));
        weighed.truncate(most);
    }
    let mut found: Vec<_> = weighed.into_iter().map(|(matched, score)| Found::new(facts, matched, score)).collect();
    found.sort_by(|a, b| order((a.matched.at, a.score), (b.matched.at, b.score)));
    found
}

/// The facts to recall. Each stands among those that differ from it only in a number or a negation, the newest
/// first, since the model must not see an old value alone.
fn choose(facts: &[Fact], index: &mut Index, query: &str) -> Vec<Found> {
    let mut matches = index.matches(query);
    if matches.len() > MAX_RECALLED {
        let min_score = matches.iter().map(|found| found.score).fold(0.0, f64::max) * MIN_SHARE_OF_BEST;
        matches.retain(|found| {
            let is_telling = found.shared_words > 1 || found.rarest_word_facts <= MAX_FACTS_OF_TELLING_WORD;
            found.score >= min_score && (is_telling || found.is_whole_query)
        });
    }
    let newest_first = |at: &usize| Reverse((facts[*at].saved, *at));
    let mut chosen: Vec<Found> = Vec::new();
    for Found { matched, score, .. } in rank(facts, matches, CANDIDATES) {
        let is_pointed_at = matched.shared_words > 1 && matched.rarest_word_facts == 1;
        let most = if is_pointed_at { MAX_RECALLED_WHEN_POINTED } else { MAX_RECALLED };
        if chosen.len() >= most {
            continue;
        }
        let mut family = index.revisions(matched.at);
        family.sort_by_key(newest_first);
        family.truncate(MAX_RECALLED - 1);
        family.push(matched.at);
        family.sort_by_key(newest_first);
        family.retain(|at| chosen.iter().all(|known| known.matched.at != *at));
        family.truncate(most - chosen.len());
        chosen.extend(family.into_iter().map(|at| Found::new(facts, Match { at, ..matched }, score)));
    }
    chosen
}
