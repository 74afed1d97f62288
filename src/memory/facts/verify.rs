//! Having the model compare facts with the files that they rest on.

use std::path::Path;

use futures_util::{StreamExt, stream};

use super::fact::Files;
use super::{Fact, FactError, Facts, MAX_EVIDENCE_BYTES, Status};
use crate::context::side::{PARALLEL_REQUESTS, SideRequests};
use crate::prompt::template;
use crate::text::fit::fit;
use crate::text::words::terms;
use crate::text::{decode, estimate_tokens, one_line};
use crate::workspace::{content_hash, read_limited};

/// How many facts one run checks, the stale ones first.
const MAX_CHECKS: usize = 100;
const MAX_EVIDENCE_TOKENS: u64 = 12_000;
/// In a file too long to send, how many lines go with each one that shares a word with the fact.
const LINES_AROUND: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finding {
    True,
    False,
    Unchecked,
}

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

    /// Refreshes the true facts, and marks the false ones for update.
    pub fn settle(&self, mut checked: Vec<Checked>) -> Result<Vec<Checked>, FactError> {
        self.file.update(|facts| {
            for check in &mut checked {
                let Some(fact) = facts.iter_mut().find(|stored| stored.id == check.fact.id) else { continue };
                match check.finding {
                    Finding::True => {
                        fact.set_files(&check.files);
                        fact.set_status(Status::Active);
                        fact.mark_used();
                    }
                    Finding::False => fact.set_status(Status::NeedsUpdate),
                    Finding::Unchecked => {}
                }
                check.fact = fact.clone();
            }
            Ok(checked)
        })
    }
}

pub async fn check_all(facts: Vec<Fact>, side: &SideRequests<'_>, may_read: MayRead<'_>) -> Vec<Checked> {
    let _progress = side.client.progress("Comparing facts with their files…");
    let tokens = (side.provider.capabilities().await.context_window / 2).min(MAX_EVIDENCE_TOKENS);
    let checks: Vec<_> = facts.into_iter().map(|fact| check(fact, side, tokens, may_read)).collect();
    stream::iter(checks).buffered(PARALLEL_REQUESTS).collect().await
}

async fn check(fact: Fact, side: &SideRequests<'_>, tokens: u64, may_read: MayRead<'_>) -> Checked {
    let (mut files, mut material) = (Files::new(), format!("Fact: {}", fact.content));
    for name in fact.files.keys() {
        let path = fact.path_of(name);
        let text = match may_read(&path).then(|| read_limited(&path, MAX_EVIDENCE_BYTES)) {
            Some(Ok(bytes)) => {
                files.insert(name.clone(), content_hash(&bytes));
                relevant_lines(&decode(&bytes), &fact.content, tokens / fact.files.len() as u64)
            }
            Some(Err(error)) if error.kind() == std::io::ErrorKind::NotFound => "(The file is gone.)".into(),
            _ => {
                let reason = format!("{name} can't be read from here");
                return Checked { fact, finding: Finding::Unchecked, reason, files };
            }
        };
        material.push_str(&format!("\n\nFile {name}:\n{text}"));
    }
    if files.is_empty() {
        return Checked { fact, finding: Finding::False, reason: "its files are gone".into(), files };
    }
    let answer = side.ask(template!("memory/verify"), &[], &material).await;
    let finding = answer.as_deref().map_or(Finding::Unchecked, finding_in);
    let reason = answer.or_else(|| side.failure()).unwrap_or("the model gave no answer".into());
    Checked { fact, finding, reason: one_line(&reason, 160), files }
}

fn relevant_lines(text: &str, fact: &str, tokens: u64) -> String {
    if estimate_tokens(text) <= tokens {
        return text.into();
    }
    let (words, lines) = (terms(fact), text.lines().collect::<Vec<_>>());
    let shared = |line: &str| {
        let line = line.to_lowercase();
        words.iter().filter(|word| line.contains(*word)).count()
    };
    let mut best: Vec<_> = (0..lines.len()).collect();
    best.sort_by_cached_key(|at| std::cmp::Reverse(shared(lines[*at])));
    let (mut kept, mut used) = (std::collections::BTreeMap::new(), 0);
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

/// The first word that decides. In JSON, the first boolean does, whatever its key.
fn finding_in(answer: &str) -> Finding {
    const AGAINST: [&str; 9] = ["false", "no", "not", "incorrect", "invalid", "outdated", "stale", "wrong", "untrue"];
    const FOR: [&str; 5] = ["true", "yes", "correct", "valid", "accurate"];
    let answer = answer.to_lowercase();
    let decide = |word: &str| match word {
        _ if AGAINST.contains(&word) || word.contains(['不', '否', '错']) || word.contains("过时") => {
            Some(Finding::False)
        }
        _ if FOR.contains(&word) || ["正确", "成立", "属实"].iter().any(|yes| word.contains(yes)) => {
            Some(Finding::True)
        }
        _ => None,
    };
    let mut words = answer.split(|c: char| !c.is_alphanumeric());
    let boolean = words.clone().filter(|word| ["true", "false"].contains(word)).find_map(decide);
    boolean.filter(|_| answer.contains('{')).or_else(|| words.find_map(decide)).unwrap_or(Finding::Unchecked)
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
