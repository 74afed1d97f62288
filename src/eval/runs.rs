//! Saved live runs, and one compared with another.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::outcome::{CaseResult, table, total_titles, totals};
use super::stored;
use crate::commands::CommandError;
use crate::config::Config;
use crate::i18n::{count, tr};
use crate::protocol::Block;
use crate::provider::Provider;

/// The results of one `eval --live`, as kept under `PAICLI_HOME`.
#[derive(Serialize, Deserialize)]
pub struct SavedRun {
    pub id: String,
    pub model: String,
    pub cases: Vec<CaseResult>,
}

fn folder(config: &Config) -> PathBuf {
    config.home.join("evals")
}

impl SavedRun {
    /// A run with no results yet. Its id is the current time in UTC.
    pub fn new(provider: &dyn Provider) -> Self {
        let now = Timestamp::now();
        let id = format!("{}-{:03}", now.strftime("%Y%m%d-%H%M%S"), now.subsec_millisecond());
        Self { id, model: format!("{}/{}", provider.name(), provider.model()), cases: Vec::new() }
    }

    /// Loads a saved run by its id, or by the path of its file.
    pub fn named(config: &Config, name: &str) -> Result<Self, CommandError> {
        let by_id = folder(config).join(format!("{}.json", name.trim()));
        stored::read(if by_id.is_file() { &by_id } else { Path::new(name) })?.ok_or_else(|| {
            CommandError::Usage(tr!(
                "There is no saved run \"%{name}\". They are in %{folder}.",
                name,
                folder = folder(config).display()
            ))
        })
    }

    /// The latest other run that has a case in common with this one.
    pub fn before(&self, config: &Config) -> Option<Self> {
        let mut runs = stored::list(&folder(config)).into_iter().rev().filter_map(|path| stored::read(&path).ok()?);
        runs.find(|run: &Self| run.id != self.id && self.cases.iter().any(|row| run.row(row).is_some()))
    }

    /// Its result for the same case in the same round.
    pub fn row(&self, other: &CaseResult) -> Option<&CaseResult> {
        self.cases.iter().find(|row| row.name == other.name && row.round.unwrap_or(1) == other.round.unwrap_or(1))
    }

    /// The folder that holds the run's conversations.
    pub fn ledgers(&self, config: &Config) -> PathBuf {
        folder(config).join(&self.id)
    }

    /// The path of the JSON file that holds the run's results.
    pub fn file(&self, config: &Config) -> PathBuf {
        self.ledgers(config).with_extension("json")
    }

    fn totals<'a>(&self, rows: impl IntoIterator<Item = &'a CaseResult>) -> Vec<String> {
        [vec![self.id.clone(), self.model.clone()], totals(rows)].concat()
    }

    /// The run's totals and, given an `earlier` run, a comparison on the cases that both have.
    pub fn summary(&self, earlier: Option<&Self>) -> Vec<Block> {
        let header = [&[tr!("Run"), tr!("Model")], &total_titles()[..]].concat();
        let mut blocks = vec![table(&header, vec![self.totals(&self.cases)])];
        let Some(earlier) = earlier else { return blocks };
        let pairs: Vec<_> = self.cases.iter().filter_map(|now| Some((earlier.row(now)?, now))).collect();
        blocks.push(Block::Text(tr!(
            "\nCompared with the earlier run, on %{cases} in common:",
            cases = count(pairs.len(), "case")
        )));
        let both = vec![earlier.totals(pairs.iter().map(|pair| pair.0)), self.totals(pairs.iter().map(|pair| pair.1))];
        blocks.push(table(&header, both));
        for (title, passes) in [(tr!("Now passing"), true), (tr!("Now failing"), false)] {
            let turned = pairs.iter().filter(|(then, now)| then.passed != passes && now.passed == passes);
            let names: Vec<_> = turned.map(|(_, now)| now.name.as_str()).collect();
            blocks.push(Block::Text(format!(
                "{title}: {}",
                if names.is_empty() { tr!("none").into() } else { names.join(", ") }
            )));
        }
        blocks
    }
}
