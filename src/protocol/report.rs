//! What a command prints. Each front end draws it in its own way.

use serde::Serialize;

use super::FileDiff;
use crate::i18n::tr;

/// The output of a command.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    pub blocks: Vec<Block>,
    /// A subcommand that reports this exits with 1.
    pub failed: bool,
}

/// One piece of a report, or of a question's detail.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    Text(String),
    Markdown(String),
    /// Printed byte for byte by a subcommand, for programs to read.
    Json(String),
    Table {
        header: Vec<String>,
        rows: Vec<Vec<String>>,
    },
    Diff(FileDiff),
}

impl From<Block> for Report {
    fn from(block: Block) -> Self {
        Self { blocks: vec![block], failed: false }
    }
}

impl Report {
    /// A report of one block of plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Block::Text(text.into()).into()
    }

    /// A report of `value` as indented JSON. If that can't be written, it is a failed report that says why.
    pub fn json(value: &impl Serialize) -> Self {
        match serde_json::to_string_pretty(value) {
            Ok(json) => Block::Json(json).into(),
            Err(error) => Self { failed: true, ..Self::text(tr!("Can't write JSON: %{error}", error)) },
        }
    }

    /// A table, or the words `when_empty` if it has no rows.
    pub fn table(header: &[&str], rows: Vec<Vec<String>>, when_empty: &str) -> Self {
        if rows.is_empty() {
            return Self::text(when_empty);
        }
        Block::Table { header: header.iter().map(|title| title.to_string()).collect(), rows }.into()
    }
}
