//! `undo` and `redo`: choosing, confirming, and keeping the conversation in step.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::confirm::{self, Decision};
use super::selection::{Chosen, UndoArgs};
use super::{CommandError, Context, no_turns, outcome, session_id};
use crate::engine::Project;
use crate::i18n::tr;
use crate::ledger::{self, Ledger, LedgerError};
use crate::protocol::{EventKind, Level, Report};
use crate::snapshot::{Force, Outcome, Parts, RestoreAction, SnapshotError};

// The flags that `undo` and `redo` share.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Options {
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Go ahead in spite of conflicts; what is overwritten is saved first
    #[arg(long)]
    force: bool,
}

/// Undoes what the arguments name. If a user is there, they confirm a preview first; `cancel` closes that question.
pub async fn undo(
    cx: &Context<'_>,
    what: &UndoArgs,
    options: Options,
    cancel: &CancellationToken,
) -> Result<Report, CommandError> {
    let mut chosen = what.choose(cx).await?;
    if !cx.client.is_interactive() || options.dry_run {
        let outcome = run_unasked(cx, RestoreAction::Undo(chosen.selection()), options).await?;
        return Ok(outcome::report(outcome::Verb::Undo, &chosen.name(), &outcome, options.force));
    }
    loop {
        let Some((confirmed, force)) =
            cancel.run_until_cancelled(agree(cx, chosen, options.force)).await.transpose()?.flatten()
        else {
            return Ok(Report::text(tr!("Nothing was undone.")));
        };
        chosen = confirmed;
        let outcome = perform_restore(cx, RestoreAction::Undo(chosen.selection()), force).await?;
        if !outcome.is_done {
            cx.client.notice(
                Level::Warning,
                tr!("Something changed while the question was open, so nothing was undone yet."),
            );
            continue;
        }
        if let Some(oldest) = chosen.turns.last()
            && chosen.parts != Some(Parts::Files)
            && !oldest.prompt.is_empty()
        {
            cx.client.emit(EventKind::Draft { text: oldest.prompt.clone() });
        }
        return Ok(outcome::report(outcome::Verb::Undo, &chosen.name(), &outcome, true));
    }
}

/// Asks until the user has agreed to a preview, or cancelled.
async fn agree(cx: &Context<'_>, mut chosen: Chosen, force: bool) -> Result<Option<(Chosen, Force)>, CommandError> {
    loop {
        let shown = preview(cx, RestoreAction::Undo(chosen.selection())).await?;
        match confirm::ask(cx, chosen, &shown, force).await {
            Decision::Cancel => return Ok(None),
            Decision::Go { chosen, overrides: true } => return Ok(Some((chosen, Force::Shown(Arc::new(shown))))),
            Decision::Go { chosen, overrides: false } => return Ok(Some((chosen, Force::None))),
            Decision::Preview(other) => chosen = other,
        }
    }
}

/// Reverses the last undo, without asking. In a conversation, only its own undos count.
pub async fn redo(cx: &Context<'_>, options: Options) -> Result<Report, CommandError> {
    let session = session_id(cx);
    let last = cx.project.snapshots.run(move |snapshots| {
        let Some(undo) = snapshots.history()?.last_undo(session.as_ref()).cloned() else { return Ok(None) };
        let turns = undo.turns.iter().map(|key| snapshots.read_turn(key)).collect::<Result<Vec<_>, _>>()?;
        Ok(Some((undo, turns)))
    });
    let (undo, turns) = last.await?.ok_or_else(|| CommandError::new(no_turns(cx, "redo")))?;
    let chosen = Chosen { turns, parts: Some(undo.parts), extent: undo.extent.clone(), with_git: undo.git.is_some() };
    let outcome = run_unasked(cx, RestoreAction::Redo(undo.into()), options).await?;
    Ok(outcome::report(outcome::Verb::Redo, &chosen.name(), &outcome, options.force))
}

async fn run_unasked(cx: &Context<'_>, action: RestoreAction, options: Options) -> Result<Outcome, CommandError> {
    if options.dry_run {
        return preview(cx, action).await;
    }
    perform_restore(cx, action, if options.force { Force::All } else { Force::None }).await
}

async fn preview(cx: &Context<'_>, action: RestoreAction) -> Result<Outcome, CommandError> {
    Ok(cx.project.snapshots.run(move |snapshots| snapshots.preview(&action)).await?)
}

/// The files change first. A conversation that then can't be told finds out when it is next used.
async fn perform_restore(cx: &Context<'_>, action: RestoreAction, force: Force) -> Result<Outcome, CommandError> {
    let _progress = cx.session.map(|_| cx.client.progress(tr!("Restoring the files. This can't be interrupted…")));
    let memory = cx.project.memory.clone();
    let client = cx.client.clone();
    let follow_with_facts = move |ledger: &Ledger| memory.follow_undos(ledger, &client);
    let project = cx.project.clone();
    let open = cx.session.map(|session| session.main.clone());
    let work = cx.project.snapshots.run(move |snapshots| {
        let outcome = snapshots.perform(&action, &force)?;
        match open {
            Some(conversation) if snapshots.catch_up(conversation.ledger())? => {
                follow_with_facts(conversation.ledger());
                conversation.reload()?;
            }
            None if outcome.is_done => tell_closed_conversations(&project, &action, follow_with_facts),
            _ => {}
        }
        Ok(outcome)
    });
    Ok(work.await?)
}

fn tell_closed_conversations(project: &Project, action: &RestoreAction, then: impl Fn(&Ledger)) {
    let turns = match action {
        RestoreAction::Undo(selection) => &selection.turns,
        RestoreAction::Redo(undo) => &undo.turns,
    };
    let sessions: BTreeSet<_> = turns.iter().map(|key| &key.session).collect();
    for listing in ledger::list(&project.config).iter().filter(|listing| sessions.contains(&listing.id)) {
        let opened = Ledger::open(&listing.path, &project.secrets).map_err(SnapshotError::from);
        match opened.and_then(|(ledger, _)| project.snapshots.catch_up(&ledger).inspect(|_| then(&ledger))) {
            Ok(_) | Err(SnapshotError::Ledger(LedgerError::InUse(_))) => {}
            Err(error) => tracing::warn!("conversation {} was not rewound yet: {error}", listing.id),
        }
    }
}
