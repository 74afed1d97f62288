//! Keeps the conversation in step with what was undone, also by another process.

use std::collections::HashMap;
use tokio::task::spawn_blocking;

use crate::engine::session::Session;
use crate::engine::turn::TurnError;
use crate::i18n::{Message, for_user, tr};
use crate::ledger::{Body, Topic};
use crate::prompt::template;
use crate::protocol::Level;
use crate::snapshot::{Extent, SnapshotError, Snapshots, Undo};
use crate::text::one_line;

/// Finishes what a crash left half done in the store.
pub async fn recover(session: &Session) -> Result<(), TurnError> {
    let snapshots = &session.project.snapshots;
    if snapshots.needs_recovery()
        && let Some(notice) = snapshots.run(Snapshots::recover).await.unwrap_or_else(|error| Some(for_user(error)))
    {
        session.client.notice(Level::Warning, notice);
    }
    catch_up(session).await?;
    // A crash may have come between an undo and its effect on the facts.
    if !session.ledger().tally().undone.is_empty() {
        follow_with_facts(session).await?;
    }
    Ok(())
}

async fn follow_with_facts(session: &Session) -> Result<(), TurnError> {
    let memory = session.project.memory.clone();
    let ledger = session.ledger().clone();
    let client = session.client.clone();
    spawn_blocking(move || memory.follow_undos(&ledger, &client))
        .await
        .map_err(|crash| TurnError::Other(Message::of(crash)))
}

/// Applies the undos and redos that were made elsewhere to the conversation. A store that can't be read is reported
/// when a snapshot needs it, and stops no turn.
pub async fn catch_up(session: &Session) -> Result<(), TurnError> {
    match session.project.snapshots.catch_up(session.ledger()) {
        Ok(true) => {
            session
                .client
                .notice(Level::Info, tr!("The conversation has caught up with an undo or redo made elsewhere."));
            follow_with_facts(session).await?;
            let main = session.main.clone();
            Ok(spawn_blocking(move || main.reload()).await.map_err(|crash| TurnError::Other(Message::of(crash)))??)
        }
        Err(SnapshotError::Ledger(error)) => Err(error.into()),
        Ok(false) | Err(_) => Ok(()),
    }
}

/// Tells the model of an undo or a redo of files alone, since its context still shows the earlier state. The notes are
/// checked against the live conversation, since a note leaves with its turn if that is undone too.
pub fn tell_of_restored_files(session: &Session) -> Result<(), TurnError> {
    let undos = session.project.snapshots.undos_of_files(session.ledger()).unwrap_or_default();
    if undos.is_empty() {
        return Ok(());
    }
    let mut notes_on: HashMap<String, usize> = HashMap::new();
    for entry in session.ledger().live_entries()? {
        if let Body::Note { topic: Topic::Undo, subject: Some(subject), .. } = entry?.body {
            *notes_on.entry(subject).or_default() += 1;
        }
    }
    for Undo { time, mut paths, extent, git, is_redone, .. } in undos {
        if git.is_some() {
            paths.push("git's index, branch and commits".into());
        }
        if paths.is_empty() {
            continue;
        }
        let subject = time.to_string();
        let template = match (notes_on.get(&subject), is_redone) {
            (None, false) if extent == Extent::Whole => template!("notes/files_undone"),
            (None, false) => template!("notes/files_undone_in_part"),
            (Some(1), true) => template!("notes/files_redone"),
            _ => continue,
        };
        let files: Vec<_> = paths.iter().map(|path| one_line(path, 200)).collect();
        let text = session.project.prompts.render(template, &[("files", &files.join(", "))]);
        session.main.record(Body::Note { topic: Topic::Undo, subject: Some(subject), text })?;
    }
    Ok(())
}
