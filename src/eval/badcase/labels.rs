//! What kind of thing went wrong. A conversation's label is a file of its own, so it can have only one.

use std::path::PathBuf;

use clap::ValueEnum;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::commands::CommandError;
use crate::config::Config;
use crate::eval::stored;
use crate::i18n::tr;
use crate::protocol::{Report, SessionId, wire_name};

const BAR_COLUMNS: usize = 30;

// The kind of failure that a conversation showed. The variants' doc comments are help text.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Label {
    /// The model misread what was wanted
    Intent,
    /// It called a tool with wrong arguments
    Arguments,
    /// It chose the wrong tool, or a tool misbehaved
    Tool,
    /// What it needed was missing from its context
    Context,
    /// A remembered fact was wrong or missing
    Memory,
    /// A guard stopped too much or too little
    Policy,
    /// The model's server failed
    Provider,
}

#[derive(Serialize, Deserialize)]
struct Tag {
    session: SessionId,
    label: Label,
    time: Timestamp,
}

#[derive(Serialize)]
struct LabelCount {
    label: Label,
    count: usize,
    sessions: Vec<SessionId>,
}

fn folder(config: &Config) -> PathBuf {
    config.home.join("badcases")
}

fn file(config: &Config, session: &SessionId) -> PathBuf {
    folder(config).join(format!("{session}.json"))
}

/// The conversation's label, or `None` if it has not been given one.
pub fn label_of(config: &Config, session: &SessionId) -> Result<Option<Label>, CommandError> {
    Ok(stored::read(&file(config, session))?.map(|tag: Tag| tag.label))
}

/// Saves `label` for the conversation in place of any earlier one, and reports that.
pub fn tag(config: &Config, session: &SessionId, label: Label) -> Result<Report, CommandError> {
    let earlier = label_of(config, session)?.filter(|earlier| *earlier != label);
    stored::write(&file(config, session), &Tag { session: session.clone(), label, time: Timestamp::now() })?;
    let instead = earlier.map(|earlier| tr!(", instead of %{label}", label = wire_name(&earlier))).unwrap_or_default();
    Ok(Report::text(tr!("%{session} is labelled %{label}%{instead}.", session, label = wire_name(&label), instead)))
}

/// Reports how many conversations have each label, the most common label first.
pub fn stats(config: &Config, json: bool) -> Result<Report, CommandError> {
    let read = stored::list(&folder(config)).into_iter().filter_map(|file| stored::read(&file).transpose());
    let tags: Vec<Tag> = read.collect::<Result<_, _>>()?;
    let row = |label: &Label| {
        let sessions: Vec<_> = tags.iter().filter(|tag| tag.label == *label).map(|tag| tag.session.clone()).collect();
        LabelCount { label: *label, count: sessions.len(), sessions }
    };
    let mut rows: Vec<_> = Label::value_variants().iter().map(row).filter(|row| row.count > 0).collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.count));
    if json {
        return Ok(Report::json(&rows));
    }
    let cells = |LabelCount { label, count, .. }| {
        let bar = "█".repeat((count * BAR_COLUMNS).div_ceil(tags.len()));
        vec![wire_name(&label), count.to_string(), format!("{:.0}%", 100.0 * count as f64 / tags.len() as f64), bar]
    };
    let when_empty = tr!("No conversation is labelled yet. `paicli badcase tag SESSION LABEL` labels one.");
    Ok(Report::table(
        &[tr!("Label"), tr!("Count"), tr!("Share"), ""],
        rows.into_iter().map(cells).collect(),
        when_empty,
    ))
}
