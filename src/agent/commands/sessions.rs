//! Listing, showing and exporting conversations.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::{CommandError, Context, Effect};
use crate::agent::Session;
use crate::agent::transcript;
use crate::ledger::{self, Listing};
use crate::protocol::{Block, Report};
use crate::workspace::write_user_file;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List this folder's conversations, or show or export one
    Sessions {
        #[command(subcommand)]
        action: Option<Action>,
        /// Print one JSON array
        #[arg(long, global = true)]
        json: bool,
    },
}

#[derive(Debug, clap::Subcommand)]
pub enum Action {
    /// List this folder's conversations, the latest first
    List,
    /// Replay a whole conversation, with its audit records
    Show { id: String },
    /// Print a conversation as Markdown
    Export { id: String },
}

#[derive(Debug, clap::Subcommand)]
pub enum Slash {
    /// Write this conversation to a Markdown file
    Export { file: Option<PathBuf> },
}

#[derive(Serialize)]
struct Row {
    id: String,
    title: String,
    updated: jiff::Timestamp,
    bytes: u64,
    path: String,
}

impl Command {
    pub async fn run(self, cx: &Context<'_>) -> Result<Report, CommandError> {
        let Self::Sessions { action, json } = self;
        let config = &cx.services.config;
        Ok(match action.unwrap_or(Action::List) {
            Action::List => list(ledger::list(config), json),
            Action::Show { id } if json => Report::json(&transcript::joined(config, &ledger::find(config, &id)?)?),
            Action::Show { id } | Action::Export { id } => {
                Block::Markdown(transcript::markdown(config, &ledger::find(config, &id)?)?).into()
            }
        })
    }
}

fn list(listings: Vec<Listing>, json: bool) -> Report {
    if json {
        let row = |listing: Listing| Row {
            title: listing.title(),
            path: listing.path.to_string_lossy().into(),
            id: listing.id,
            updated: listing.updated,
            bytes: listing.bytes,
        };
        return Report::json(&listings.into_iter().map(row).collect::<Vec<_>>());
    }
    let rows = listings.iter().map(|listing| vec![listing.id.clone(), listing.updated_locally(), listing.title()]);
    Report::table(&["Id", "Updated", "First message"], rows.collect(), "This folder has no conversations yet.")
}

impl Slash {
    pub async fn run(self, session: &Arc<Session>) -> Result<Effect, CommandError> {
        let Self::Export { file } = self;
        let (config, id) = (&session.services.config, session.ledger().id());
        let listing = ledger::find(config, id).map_err(|_| CommandError::new("There is nothing to export yet."))?;
        let name = file.unwrap_or_else(|| format!("paicli-{id}.md").into());
        let failed = |error| CommandError::new(format!("Can't write {}: {error}. Name another file.", name.display()));
        let path = config.workspace.resolve(&name.to_string_lossy()).map_err(failed)?;
        if path.exists() {
            return Err(failed(std::io::Error::other("it exists already")));
        }
        write_user_file(&path, transcript::markdown(config, &listing)?.as_bytes()).map_err(failed)?;
        Ok(Effect::Report(Report::text(format!("Wrote {}.", config.workspace.display(&path)))))
    }
}
