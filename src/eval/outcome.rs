//! How each case came out, and the table of a whole run.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::i18n::{Message, count, tr};
use crate::protocol::{Block, Spend, wire_name};

/// Whether a case runs turns of the agent, or a query of the code search.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Turn,
    Search,
}

/// How one case came out, and what it cost. It is a row of the table, of `--json` and of a saved run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CaseResult {
    pub name: String,
    pub kind: Kind,
    pub passed: bool,
    /// Why it failed.
    pub reason: Option<Message>,
    pub steps: u32,
    #[serde(flatten)]
    pub spend: Spend,
    pub duration_ms: u64,
    /// Which round of `--repeat` it is from, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub round: Option<u32>,
    /// Whether it passed in the run that this one is compared with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passed_before: Option<bool>,
    /// The conversation of a live run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ledger: Option<PathBuf>,
    #[serde(skip, default = "Instant::now")]
    pub(super) started: Instant,
}

impl CaseResult {
    /// A result that has not passed yet. It starts the case's clock.
    pub fn new(name: &str, kind: Kind) -> Self {
        Self {
            name: name.into(),
            kind,
            passed: false,
            reason: None,
            steps: 0,
            spend: Spend::default(),
            duration_ms: 0,
            round: None,
            passed_before: None,
            ledger: None,
            started: Instant::now(),
        }
    }

    /// Records the verdict, and stops the case's clock.
    pub fn judged(self, verdict: Result<(), Message>) -> Self {
        let duration_ms = self.started.elapsed().as_millis() as u64;
        let reason = verdict.err();
        Self { passed: reason.is_none(), reason, duration_ms, ..self }
    }
}

/// How the passes vary between the rounds of `--repeat`, and which cases make them vary.
pub fn spread(rows: &[CaseResult]) -> Option<Block> {
    let rounds = rows.iter().filter_map(|row| row.round).max()?;
    let passes_in = |round| rows.iter().filter(|row| row.passed && row.round == Some(round)).count();
    let passes: Vec<_> = (1..=rounds).map(passes_in).collect();
    let mean = passes.iter().sum::<usize>() as f64 / f64::from(rounds);
    let squares: f64 = passes.iter().map(|passed| (*passed as f64 - mean).powi(2)).sum();
    let deviation = (squares / f64::from(rounds.max(2) - 1)).sqrt();
    let mut by_case: BTreeMap<&str, u32> = BTreeMap::new();
    for row in rows {
        *by_case.entry(&row.name).or_default() += u32::from(row.passed);
    }
    let varying = by_case.iter().filter(|(_, passed)| (1..rounds).contains(*passed));
    let varying: Vec<_> =
        varying.map(|(name, passed)| tr!("%{name} (%{passed} of %{rounds})", name, passed, rounds)).collect();
    Some(Block::Text(tr!(
        "Spread over %{rounds} rounds of %{cases}: %{min} to %{max} passed, mean %{mean}, standard deviation \
         %{deviation}.\nPassed in some rounds only: %{names}",
        rounds,
        cases = count(by_case.len(), "case"),
        min = passes.iter().min()?,
        max = passes.iter().max()?,
        mean = format!("{:.1}", mean),
        deviation = format!("{:.1}", deviation),
        names = if varying.is_empty() { tr!("none").into() } else { varying.join(", ") }
    )))
}

/// The word that shows whether a case passed. It is not translated.
pub fn verdict(passed: bool) -> &'static str {
    if passed { "pass" } else { "FAIL" }
}

/// The column titles for the cells of `totals`.
pub fn total_titles() -> [&'static str; 6] {
    [tr!("Passed"), tr!("Steps"), tr!("Tokens in"), tr!("Cached"), tr!("Tokens out"), tr!("Cost")]
}

/// The sums of some rows, as cells under `total_titles`.
pub fn totals<'a>(rows: impl IntoIterator<Item = &'a CaseResult>) -> Vec<String> {
    let mut cases = 0;
    let mut passed = 0;
    let mut steps = 0;
    let mut spend = Spend::default();
    for row in rows {
        (cases, passed, steps) = (cases + 1, passed + usize::from(row.passed), steps + u64::from(row.steps));
        spend.add(&row.spend);
    }
    let numbers = [steps, spend.usage.input_tokens, spend.usage.cached_tokens, spend.usage.output_tokens];
    let cells =
        [tr!("%{passed} of %{cases}", passed, cases)].into_iter().chain(numbers.map(|number| number.to_string()));
    cells.chain([spend.money()]).collect()
}

/// A report's table with these column titles.
pub fn table(header: &[&str], rows: Vec<Vec<String>>) -> Block {
    Block::Table { header: header.iter().map(|title| title.to_string()).collect(), rows }
}

/// The report of a run: a row for each case, the reason for each failure, and the number that passed.
pub fn blocks(rows: &[CaseResult], is_live: bool) -> Vec<Block> {
    let line = |row: &CaseResult| {
        let middle = if is_live { totals([row]).split_off(1) } else { vec![wire_name(&row.kind)] };
        [vec![verdict(row.passed).into()], middle, vec![row.duration_ms.to_string(), row.name.clone()]].concat()
    };
    let middle = if is_live { &total_titles()[1..] } else { &[tr!("Kind")] };
    let mut blocks =
        vec![table(&[&[tr!("Result")], middle, &["ms", tr!("Case")]].concat(), rows.iter().map(line).collect())];
    let failures = rows
        .iter()
        .filter_map(|row| Some(tr!("\nFailed %{name}\n  %{reason}", name = row.name, reason = row.reason.as_ref()?)));
    blocks.extend(failures.map(Block::Text));
    let passed = rows.iter().filter(|row| row.passed).count();
    blocks.push(Block::Text(tr!("\n%{passed} of %{cases} passed.", passed, cases = count(rows.len(), "case"))));
    blocks.extend(spread(rows));
    blocks
}
