//! `attempt`: bringing back an attempt that `--attempts` discarded.

use super::{CommandError, Context};
use crate::engine::attempt_id;
use crate::i18n::tr;
use crate::protocol::Report;
use crate::snapshot::{Force, RestoreAction};
use crate::text::one_line;

// The `attempt` subcommand, which has no slash command.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Bring back an attempt that --attempts discarded
    Attempt {
        /// As the turn's report gave it
        id: String,
    },
}

impl Command {
    /// Redoes the discarded attempt. If a file conflicts, it fails and changes nothing.
    pub async fn run(self, cx: &Context<'_>) -> Result<Report, CommandError> {
        let Self::Attempt { id } = self;
        let shown = one_line(&id, 80);
        let restoring = cx.project.snapshots.run(move |snapshots| {
            let mut undos = snapshots.history()?.undos.into_iter().filter(|undo| !undo.is_redone);
            let found =
                undos.rfind(|undo| matches!(&undo.turns[..], [key] if attempt_id(&key.session, key.number) == id));
            found.map(|undo| snapshots.perform(&RestoreAction::Redo(undo.into()), &Force::None)).transpose()
        });
        let Some(outcome) = restoring.await? else {
            return Err(CommandError::new(tr!(
                "This folder has no discarded attempt \"%{shown}\". Give the whole id from the turn's report. If you \
                 did, it is back already, or its snapshot was pruned.",
                shown
            )));
        };
        if !outcome.is_done {
            let conflicts = outcome.conflicts.iter().map(|(path, why)| format!("\n  {}: {why:#}", one_line(path, 200)));
            return Err(CommandError::new(tr!(
                "Nothing was changed. First undo the current attempt, with `paicli undo`. Conflicts:%{paths}",
                paths = String::from_iter(conflicts)
            )));
        }
        let files = outcome.files.iter().map(|file| format!("\n  {}", one_line(&file.path, 200)));
        Ok(Report::text(tr!("Attempt %{shown} is back.%{paths}", shown, paths = String::from_iter(files))))
    }
}
