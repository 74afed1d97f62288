//! Commands that show and take back turns.

mod confirm;
mod listing;
mod outcome;
mod selection;
mod take_back;

use std::num::NonZeroUsize;
use std::sync::Arc;

use selection::UndoArgs;
use take_back::Options;
use tokio_util::sync::CancellationToken;

use super::{CommandError, Context, Effect};
use crate::engine::Session;
use crate::i18n::tr;
use crate::protocol::{Level, Report, SessionId};
use crate::snapshot::{Depth, SnapshotError, Snapshots, Turn};
use crate::text::input_method::whole_number;
use crate::text::one_line;

// The commands `undo`, `redo`, `diff` and `snapshots`.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Take back the last turns: their changes to files, and their part of the conversation
    #[command(alias = "restore")]
    Undo {
        #[command(flatten)]
        what: UndoArgs,
        #[command(flatten)]
        options: Options,
    },
    /// Bring back what the last undo took away
    Redo {
        #[command(flatten)]
        options: Options,
    },
    /// Show what the last turns changed
    Diff {
        /// How many turns
        #[arg(value_name = "N", default_value = "1", value_parser = number_of_turns)]
        turns: NonZeroUsize,
        /// Every turn of the conversation, or as a subcommand, of the folder
        #[arg(long, conflicts_with = "turns")]
        all: bool,
    },
    /// List the turns that can be undone, and the disk space that they use
    #[command(alias = "snapshot")]
    Snapshots {
        #[command(subcommand)]
        task: Option<Task>,
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
}

// The subcommands of `snapshots`.
#[derive(Debug, clap::Subcommand)]
pub enum Task {
    /// Remove old turns, and what no turn needs
    Prune {
        /// Remove every turn, so that none can be undone
        #[arg(long)]
        all: bool,
    },
}

// The slash command `/rewind`.
#[derive(Debug, clap::Subcommand)]
pub enum Slash {
    /// Pick a turn by its changes, and take back all since, that turn alone, or one file
    Rewind,
}

fn number_of_turns(typed: &str) -> Result<NonZeroUsize, &'static str> {
    whole_number(typed).map_err(|_| tr!("give a number of turns, from 1"))
}

impl From<SnapshotError> for CommandError {
    fn from(error: SnapshotError) -> Self {
        Self::new(error)
    }
}

impl Command {
    /// Finishes any restore that a crash interrupted, and runs the command. `cancel` closes a question. A restore that
    /// has begun runs to its end.
    pub async fn run(self, cx: &Context<'_>, cancel: &CancellationToken) -> Result<Report, CommandError> {
        if let Self::Snapshots { task: Some(Task::Prune { all: true }), .. } = self {
            // This is the way out of a damaged store, so fixing it is only tried.
            let _ = recover(cx).await;
            return listing::prune(cx, Depth::Everything).await;
        }
        recover(cx).await?;
        match self {
            Self::Undo { what, options } => take_back::undo(cx, &what, options, cancel).await,
            Self::Redo { options } => take_back::redo(cx, options).await,
            Self::Diff { turns, all } => listing::diff(cx, if all { usize::MAX } else { turns.get() }).await,
            Self::Snapshots { task: Some(Task::Prune { .. }), .. } => listing::prune(cx, Depth::Thorough).await,
            Self::Snapshots { task: None, json } => listing::snapshots(cx, json).await,
        }
    }
}

impl Slash {
    /// Lets the user pick a turn, and continues as `/undo N` does. `cancel` closes a question.
    pub async fn run(self, session: &Arc<Session>, cancel: &CancellationToken) -> Result<Effect, CommandError> {
        let cx = Context::of(session);
        recover(&cx).await?;
        let Some(turns) = cancel.run_until_cancelled(listing::pick_turn(&cx)).await.transpose()?.flatten() else {
            return Ok(Effect::None);
        };
        take_back::undo(&cx, &UndoArgs::last(turns), Options::default(), cancel).await.map(Effect::Report)
    }
}

async fn recover(cx: &Context<'_>) -> Result<(), CommandError> {
    if let Some(notice) = cx.project.snapshots.run(Snapshots::recover).await? {
        cx.client.notice(Level::Warning, notice);
    }
    Ok(())
}

/// In a conversation, only its own turns count.
fn session_id(cx: &Context<'_>) -> Option<SessionId> {
    cx.session.map(|session| session.ledger().id().clone())
}

async fn last_turns(cx: &Context<'_>, wanted: usize) -> Result<Vec<Turn>, CommandError> {
    let session = session_id(cx);
    Ok(cx.project.snapshots.run(move |snapshots| snapshots.last_turns(session.as_ref(), wanted)).await?)
}

fn no_turns(cx: &Context<'_>, verb: &str) -> String {
    let nothing = match cx.session {
        Some(_) => {
            tr!("There is nothing to %{verb} in this conversation. `paicli %{verb}` covers the whole folder.", verb)
        }
        None => tr!("There is nothing to %{verb} in this folder.", verb),
    };
    nothing + &former_path_hint(cx) + &outer_folder_hint(cx)
}

/// A sentence to add if a folder above this one has turns, or nothing.
fn outer_folder_hint(cx: &Context<'_>) -> String {
    let Some(path) = cx.project.snapshots.outer_folder() else { return String::new() };
    tr!(" Turns that were started in %{path} are reached from there.", path = one_line(&path.to_string_lossy(), 1000))
}

/// A sentence to add if the folder has turns under another path, or nothing.
fn former_path_hint(cx: &Context<'_>) -> String {
    let Some(path) = cx.project.snapshots.former_path() else { return String::new() };
    let path = one_line(&path.to_string_lossy(), 1000);
    tr!(
        " This folder was at %{path}, and its earlier turns are kept under that path. Move it back to reach them.",
        path
    )
}
