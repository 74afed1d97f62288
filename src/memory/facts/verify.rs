//! Having the model compare facts with the files that they rest on.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use futures_util::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use regex::Regex;

use super::fact::Files;
use super::screen::{Pattern, has};
use super::{Fact, FactError, Facts, MAX_EVIDENCE_BYTES, Source, Status};
use crate::context::side::{PARALLEL_REQUESTS, SideRequests};
use crate::i18n::tr;
use crate::prompt::template;
use crate::text::fit::fit;
use crate::text::words::terms;
use crate::text::{decode, estimate_tokens, one_line};
use crate::workspace::{content_hash, read_limited, write_private};

/// How many facts one run checks, the stale ones first.
const MAX_CHECKS: usize = 100;
const MAX_EVIDENCE_TOKENS: u64 = 12_000;
/// In a file too long to send, how many lines go with each one that shares a word with the fact.
const LINES_AROUND: usize = 3;
const OFFER_INTERVAL: SignedDuration = SignedDuration::from_hours(7 * 24);
/// How many of the latest facts with files are looked at to decide on an offer.
const MAX_FACTS_FOR_OFFER: usize = 500;

static CONFIRMATION: Pattern = LazyLock::new(|| {
    verdict(
        r"true|yes|correct|valid|accurate|holds|not (wrong|false|outdated|stale)|没有?错|不错|无误|没有?问题|正确|成立|属实|有效|是的?|对的?",
    )
});
static DENIAL: Pattern = LazyLock::new(|| {
    verdict(
        r"false|no|incorrect|invalid|outdated|stale|wrong|untrue|(not|no longer) (true|correct|valid|accurate|holds)|不再?(正确|成立|属实|对|是)|错误?|有误|否|过时|失效",
    )
});
static HEDGE: Pattern = LazyLock::new(|| {
    let english =
        r"but|partly|partially|unsure|unclear|unknown|maybe|probably|(can ?not|can't) (tell|say|verify)|true or false";
    Regex::new(&format!(r"但|部分|可能|无法|不确定|(?-u:\b)({english})(?-u:\b)")).ok()
});

/// Matches a clause that is one of `words` and no more, but for a lead-in such as "it is still".
fn verdict(words: &str) -> Option<Regex> {
    let lead_in = r"(the|this|that|it|fact|statement|answer|verdict|is|still|now|so)('s)? |该|此|这[条个]?|事实|仍然?|依然|已经?|是";
    Regex::new(&format!("^({lead_in})*({words})[了的]?$")).ok()
}

/// Whether a fact agrees with its files. `Unchecked` means that there was no clear verdict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finding {
    True,
    False,
    Unchecked,
}

/// A fact, with the result of comparing it with its files.
pub struct Checked {
    pub fact: Fact,
    pub finding: Finding,
    pub reason: String,
    /// The hashes of what the model read.
    files: Files,
}

/// Whether a file may be sent to the model.
pub type MayRead<'a> = &'a (dyn Fn(&Path) -> bool + Sync);

impl Facts {
    /// The facts here that rest on files, the stale ones first.
    pub fn verifiable(&self) -> Result<Vec<Fact>, FactError> {
        let mut facts = self.list(false)?;
        facts.retain(|fact| !fact.files.is_empty());
        facts.sort_by_cached_key(|fact| (fact.status == Status::NeedsUpdate, fact.changed_files().is_empty()));
        facts.truncate(MAX_CHECKS);
        Ok(facts)
    }

    /// How many facts here are stale, or 0 if a check was offered in this folder within a week.
    /// A count above 0 starts a new week.
    pub fn take_verification_offer(&self) -> Result<usize, FactError> {
        let path = self.offer_file();
        let offered = read_limited(&path, 100).ok().and_then(|bytes| decode(&bytes).trim().parse::<Timestamp>().ok());
        if offered.is_some_and(|time| Timestamp::now().duration_since(time).abs() < OFFER_INTERVAL) {
            return Ok(0);
        }
        let stale = self.with_loaded(|facts, _| {
            let latest = facts.iter().rev().filter(|fact| !fact.files.is_empty()).take(MAX_FACTS_FOR_OFFER);
            latest.filter(|fact| !fact.changed_files().is_empty()).count()
        })?;
        if stale > 0 {
            let now = Timestamp::now().to_string();
            write_private(&path, now.as_bytes()).map_err(|source| FactError::Io { path, source })?;
        }
        Ok(stale)
    }

    fn offer_file(&self) -> PathBuf {
        let folder = content_hash(self.config.root().as_os_str().as_encoded_bytes());
        self.config.home.join("memory/verify-offered").join(folder)
    }

    /// Refreshes the true facts, and marks the false ones for update: the user's own only if they asked for the check.
    pub fn settle(&self, mut checked: Vec<Checked>, was_asked_for: bool) -> Result<Vec<Checked>, FactError> {
        self.file.update(|facts| {
            for check in &mut checked {
                let is_checked = |stored: &&mut Fact| stored.id == check.fact.id && stored.status != Status::Archived;
                let Some(fact) = facts.iter_mut().find(is_checked) else { continue };
                match check.finding {
                    Finding::True => {
                        fact.set_files(&check.files);
                        fact.set_status(Status::Active);
                        fact.mark_used();
                    }
                    Finding::False if fact.source != Source::User || was_asked_for => {
                        fact.set_status(Status::NeedsUpdate)
                    }
                    Finding::False | Finding::Unchecked => {}
                }
                check.fact = fact.clone();
            }
            Ok(checked)
        })
    }
}

/// Has the model compare each fact with its files, several at a time. It stores nothing.
pub async fn check_all(facts: Vec<Fact>, side: &SideRequests<'_>, may_read: MayRead<'_>) -> Vec<Checked> {
    let _progress = side.client.progress(tr!("Comparing facts with their files…"));
    let tokens = (side.provider.capabilities().await.context_window / 2).min(MAX_EVIDENCE_TOKENS);
    let checks: Vec<_> = facts.into_iter().map(|fact| check(fact, side, tokens, may_read)).collect();
    stream::iter(checks).buffered(PARALLEL_REQUESTS).collect().await
}

async fn check(fact: Fact, side: &SideRequests<'_>, tokens: u64, may_read: MayRead<'_>) -> Checked {
    let mut files = Files::new();
    let mut material = format!("Fact: {}", fact.content);
    for name in fact.files.keys() {
        let path = fact.path_of(name);
        let text = match may_read(&path).then(|| read_limited(&path, MAX_EVIDENCE_BYTES)) {
            Some(Ok(bytes)) => {
                files.insert(name.clone(), content_hash(&bytes));
                relevant_lines(&decode(&bytes), &fact.content, tokens / fact.files.len() as u64)
            }
            Some(Err(error)) if error.kind() == std::io::ErrorKind::NotFound => "(The file is gone.)".into(),
            _ => {
                let reason = tr!("%{name} can't be read from here", name);
                return Checked { fact, finding: Finding::Unchecked, reason, files };
            }
        };
        material.push_str(&format!("\n\nFile {name}:\n{text}"));
    }
    if files.is_empty() {
        return Checked { fact, finding: Finding::False, reason: tr!("its files are gone").into(), files };
    }
    let answer = side.ask(template!("memory/verify"), &[], &material).await;
    let finding = answer.as_deref().map_or(Finding::Unchecked, finding_in);
    let reason = answer.or_else(|| side.failure()).unwrap_or(tr!("the model gave no answer").into());
    Checked { fact, finding, reason: one_line(&reason, 160), files }
}

fn relevant_lines(text: &str, fact: &str, tokens: u64) -> String {
    if estimate_tokens(text) <= tokens {
        return text.into();
    }
    let words = terms(fact);
    let lines: Vec<_> = text.lines().collect();
    let shared = |line: &str| {
        let line = line.to_lowercase();
        words.iter().filter(|word| line.contains(*word)).count()
    };
    let mut best: Vec<_> = (0..lines.len()).collect();
    best.sort_by_cached_key(|at| std::cmp::Reverse(shared(lines[*at])));
    let mut kept = std::collections::BTreeMap::new();
    let mut used = 0;
    for at in best.into_iter().flat_map(|at| at.saturating_sub(LINES_AROUND)..lines.len().min(at + LINES_AROUND + 1)) {
        if used >= tokens {
            break;
        }
        let line = format!("{}: {}", at + 1, one_line(lines[at], 400));
        let size = estimate_tokens(&line) + 1;
        used += if kept.insert(at, line).is_none() { size } else { 0 };
    }
    fit(&kept.into_values().collect::<Vec<_>>().join("\n"), tokens + 200)
}

/// Only a clear verdict counts: a leading TRUE or FALSE, a boolean in JSON, or clauses that all say yes or all say no.
fn finding_in(answer: &str) -> Finding {
    let of = |holds: bool| if holds { Finding::True } else { Finding::False };
    let lower = answer.to_lowercase();
    let words: Vec<_> = answer.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if let [first @ ("TRUE" | "FALSE"), rest @ ..] = words.as_slice()
        && answer.trim_start_matches(|c: char| !c.is_alphanumeric()).starts_with(first)
        && !rest.iter().any(|word| ["TRUE", "FALSE"].contains(word) && word != first)
    {
        return of(*first == "TRUE");
    }
    let json = lower.find('{').zip(lower.rfind('}')).and_then(|(start, end)| lower.get(start..=end));
    if let Some(Ok(fields)) = json.map(serde_json::from_str::<serde_json::Map<_, _>>)
        && let Some((name, holds)) = fields.iter().find_map(|(name, value)| Some((name, value.as_bool()?)))
    {
        return of(holds != has(&DENIAL, name.trim_start_matches("is_")));
    }
    let clauses = lower.split(|c: char| !c.is_alphanumeric() && c != ' ' && c != '\'').map(str::trim);
    let confirms = clauses.clone().any(|clause| has(&CONFIRMATION, clause));
    let denies = clauses.clone().any(|clause| has(&DENIAL, clause));
    if confirms == denies || has(&HEDGE, &lower) { Finding::Unchecked } else { of(confirms) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdicts_are_read_as_models_write_them() {
        let cases = [
            ("**TRUE**. It is not changed.", Finding::True),
            ("That is not true.", Finding::False),
            (r#"{"valid": false}"#, Finding::False),
            ("不正确，端口已改", Finding::False),
            ("The port is 80.", Finding::Unchecked),
            ("没错，仍然成立", Finding::True),
            ("端口不变，该事实依然正确。", Finding::True),
            ("No changes were made. It is still true.", Finding::True),
            (r#"{"stale": false}"#, Finding::True),
            ("FALSE because the port is 7002", Finding::False),
            ("不确定", Finding::Unchecked),
            ("I do not know.", Finding::Unchecked),
            ("No, it is still true.", Finding::Unchecked),
            ("Yes, but only partly.", Finding::Unchecked),
            ("TRUE or FALSE? I can't tell.", Finding::Unchecked),
        ];
        for (answer, finding) in cases {
            assert_eq!(finding_in(answer), finding, "{answer}");
        }
    }

    #[test]
    fn a_long_file_is_sent_around_the_words_of_the_fact() {
        let filler = "x = 1\n".repeat(5000);
        let sent = relevant_lines(&format!("{filler}port = 7002\n{filler}"), "the port is 7001", 300);
        assert!(sent.contains("5001: port = 7002") && estimate_tokens(&sent) <= 500, "{sent}");
    }
}
