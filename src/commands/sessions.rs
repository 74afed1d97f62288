//! Listing, showing and exporting conversations.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::{CommandError, Context, Effect};
use crate::commands::transcript;
use crate::config::Config;
use crate::engine::{Project, Session};
use crate::i18n::{count, tr};
use crate::ledger::{self, Body, Entry, LedgerError, Listing};
use crate::protocol::{Block, Choice, Client, Level, Op, Report, Resume, SessionId};
use crate::text::input_method::whole_number;
use crate::text::one_line;
use crate::workspace::write_user_file;

/// How many conversations the picker offers.
const MAX_PICKER_ROWS: usize = 500;

// The `sessions` command.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List this folder's conversations, or show or export one
    Sessions {
        #[command(subcommand)]
        action: Option<SessionsAction>,
        /// Print one JSON array
        #[arg(long, global = true)]
        json: bool,
    },
}

#[derive(Debug, clap::Subcommand)]
pub enum SessionsAction {
    /// List this folder's conversations, the latest first
    List,
    /// Replay a whole conversation, with its audit records
    Show { id: String },
    /// Print a conversation as Markdown
    Export { id: String },
}

// The slash commands `/export`, `/fork` and `/rename`.
#[derive(Debug, clap::Subcommand)]
pub enum Slash {
    /// Write this conversation to a Markdown file
    Export { file: Option<PathBuf> },
    /// Continue in a copy of this conversation
    Fork {
        /// Keep only the first N turns
        #[arg(value_name = "N", value_parser = whole_number::<usize>)]
        turns: Option<usize>,
        /// Choose the last turn to keep from a list
        #[arg(long, conflicts_with = "turns")]
        pick: bool,
    },
    /// Give this conversation a title
    Rename { text: String },
}

#[derive(Serialize)]
struct SessionSummary {
    id: SessionId,
    title: String,
    updated: jiff::Timestamp,
    bytes: u64,
    path: String,
}

impl Command {
    /// Lists this folder's conversations, or shows one of any folder, by its id or the start of that.
    pub async fn run(self, cx: &Context<'_>) -> Result<Report, CommandError> {
        let Self::Sessions { action, json } = self;
        let config = &cx.project.config;
        Ok(match action.unwrap_or(SessionsAction::List) {
            SessionsAction::List => list(ledger::list(config), json),
            SessionsAction::Show { id } if json => {
                Report::json(&transcript::joined(config, &ledger::find(config, &id)?)?)
            }
            SessionsAction::Show { id } | SessionsAction::Export { id } => {
                Block::Markdown(transcript::markdown(config, &ledger::find(config, &id)?)?).into()
            }
        })
    }
}

fn list(listings: Vec<Listing>, json: bool) -> Report {
    if json {
        let row = |listing: Listing| SessionSummary {
            title: listing.title(),
            path: listing.path.to_string_lossy().into(),
            id: listing.id,
            updated: listing.updated,
            bytes: listing.bytes,
        };
        return Report::json(&listings.into_iter().map(row).collect::<Vec<_>>());
    }
    let rows = listings.iter().map(|listing| vec![listing.id.to_string(), listing.updated_locally(), listing.title()]);
    Report::table(
        &[tr!("Id"), tr!("Updated"), tr!("First message")],
        rows.collect(),
        tr!("This folder has no conversations yet."),
    )
}

impl Slash {
    /// Returns the command's report, or for `/fork` the request that opens the copy.
    pub async fn run(self, session: &Arc<Session>) -> Result<Effect, CommandError> {
        match self {
            Self::Export { file } => export(file, session),
            Self::Fork { turns, pick } => fork(turns, pick, session).await,
            Self::Rename { text } => {
                let title = one_line(&text, 80);
                session.ledger().rename(&title)?;
                Ok(Effect::Report(Report::text(tr!("This conversation is now called \"%{title}\".", title))))
            }
        }
    }
}

async fn fork(kept: Option<usize>, pick: bool, session: &Session) -> Result<Effect, CommandError> {
    let mut turns = Vec::new();
    for entry in session.ledger().live_entries()? {
        if let Entry { turn, body: Body::TurnStarted { prompt, .. }, .. } = entry? {
            turns.push((turn, one_line(&prompt, 80)));
        }
    }
    let mut last = kept.unwrap_or(turns.len()).wrapping_sub(1);
    if pick && !turns.is_empty() {
        let choices = turns.iter().map(|(_, label)| Choice { label: label.clone(), ..Choice::default() }).collect();
        let Some(at) = session.client.choose(tr!("Fork after which turn?"), Vec::new(), choices).await else {
            return Ok(Effect::None);
        };
        last = at;
    }
    let Some((last_turn, _)) = turns.get(last) else {
        let has = count(turns.len(), "turn");
        return Err(CommandError::new(tr!("This conversation has %{has}, so it can't be forked there.", has)));
    };
    let of = Resume::Id(session.ledger().id().to_string()).into();
    let last_turn = (last + 1 < turns.len()).then_some(*last_turn);
    Ok(Effect::Request(Op::Open(Resume::Fork { of, last_turn })))
}

/// Asks what to open instead of a conversation that another PaiCLI has open: a copy, or a new one.
pub async fn offer_fork(id: SessionId, client: &Client) -> Result<Resume, CommandError> {
    let choices =
        vec![Choice::keyed('f', tr!("Continue in a copy of it")), Choice::keyed('n', tr!("Start a new conversation"))];
    match client.choose(tr!("Conversation %{id} is open in another PaiCLI.", id), Vec::new(), choices).await {
        Some(0) => Ok(Resume::Fork { of: Resume::Id(id.to_string()).into(), last_turn: None }),
        Some(_) => Ok(Resume::New),
        None => Err(LedgerError::InUse(id).into()),
    }
}

fn export(file: Option<PathBuf>, session: &Session) -> Result<Effect, CommandError> {
    let config = &session.project.config;
    let id = session.ledger().id();
    let listing = ledger::find(config, id).map_err(|_| CommandError::new(tr!("There is nothing to export yet.")))?;
    let name = file.unwrap_or_else(|| format!("paicli-{id}.md").into());
    let failed = |error| {
        CommandError::new(tr!("Can't write %{name}: %{error}. Name another file.", name = name.display(), error))
    };
    let path = session.project.workspace.resolve(&name.to_string_lossy()).map_err(failed)?;
    if path.exists() {
        return Err(failed(std::io::Error::other(tr!("it exists already"))));
    }
    write_user_file(&path, transcript::markdown(config, &listing)?.as_bytes()).map_err(failed)?;
    Ok(Effect::Report(Report::text(tr!("Wrote %{path}.", path = session.project.workspace.display(&path)))))
}

/// The ledger of the conversation that `resume` names. `None` stands for a new one.
pub async fn choose_conversation(
    resume: Resume,
    project: &Project,
    client: &Client,
) -> Result<Option<PathBuf>, CommandError> {
    let config = &project.config;
    let Resume::Fork { of, last_turn } = resume else { return find_conversation(resume, config, client).await };
    let Some(source) = find_conversation(*of, config, client).await? else { return Ok(None) };
    let config = config.clone();
    let secrets = project.secrets.clone();
    let prompts = project.prompts.clone();
    let copying = tokio::task::spawn_blocking(move || ledger::fork(&source, last_turn, &config, &secrets, &prompts));
    let copy = copying.await.map_err(|crash| CommandError::new(crash.to_string()))??;
    client.notice(Level::Info, tr!("This is a copy under a new id. The original stays as it is, and so do the files."));
    Ok(Some(copy))
}

async fn find_conversation(resume: Resume, config: &Config, client: &Client) -> Result<Option<PathBuf>, CommandError> {
    if resume == Resume::New {
        return Ok(None);
    }
    let listings = ledger::list(config);
    let chosen = match resume {
        Resume::Id(id) => {
            let found = ledger::find(config, &id)?;
            if !listings.iter().any(|listing| listing.path == found.path) {
                let folder = found.workspace()?;
                return Err(CommandError::new(tr!(
                    "Conversation %{id} belongs to %{folder}. Start there, or give --cwd.",
                    id,
                    folder
                )));
            }
            Some(found)
        }
        _ if listings.is_empty() => {
            client.notice(Level::Info, tr!("This folder has no earlier conversation, so a new one starts."));
            None
        }
        Resume::Pick if !client.is_interactive() => {
            let message = tr!("--resume needs an id here. `paicli sessions` lists them, and -c takes the latest.");
            return Err(CommandError::new(message));
        }
        Resume::Pick => {
            let choice = |listing: &Listing| Choice {
                label: listing.title(),
                hint: listing.updated_locally(),
                ..Choice::default()
            };
            let choices = listings.iter().take(MAX_PICKER_ROWS).map(choice).collect();
            let chosen = client.choose(tr!("Resume a conversation"), Vec::new(), choices).await;
            listings.into_iter().nth(chosen.ok_or(CommandError::NothingChosen)?)
        }
        Resume::New | Resume::Latest | Resume::Fork { .. } => listings.into_iter().next(),
    };
    Ok(chosen.map(|listing| listing.path))
}
