//! `undo` and `redo`: choosing, confirming, and keeping the conversation in step.

use std::collections::BTreeSet;

use tokio_util::sync::CancellationToken;

use super::{CommandError, Context, last_turns, no_turns, outcome, session_id};
use crate::config::Config;
use crate::ledger::{self, Ledger, LedgerError};
use crate::protocol::{Block, Choice, EventKind, Report};
use crate::snapshot::{Outcome, Parts, RestoreAction, SnapshotError, Snapshots, Turn};
use crate::text::{count, one_line};

#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Options {
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Go ahead in spite of conflicts; what is overwritten is saved first
    #[arg(long)]
    force: bool,
}

pub async fn undo(
    cx: &Context<'_>,
    wanted: usize,
    parts: Option<Parts>,
    mut options: Options,
    cancel: &CancellationToken,
) -> Result<Report, CommandError> {
    let turns = last_turns(cx, wanted).await?;
    let Some(oldest) = turns.last() else { return Err(CommandError::new(no_turns(cx, "undo"))) };
    if turns.len() < wanted {
        let known = count(turns.len(), "turn");
        return Err(CommandError::new(format!(
            "Only {known} can be undone, so nothing was changed. `snapshots` lists them."
        )));
    }
    let action = |parts| RestoreAction::Undo(turns.iter().map(|turn| turn.key.clone()).collect(), parts);
    let (subject, mut chosen) = (name_of(&turns), parts.unwrap_or(Parts::Both));
    if cx.client.is_interactive() && !options.dry_run {
        let asking = async {
            let preview = preview(cx, action(chosen)).await?;
            Ok::<_, CommandError>(confirm(cx, &subject, &preview, parts, options.force).await)
        };
        let Some(confirmed) = cancel.run_until_cancelled(asking).await.transpose()?.flatten() else {
            return Ok(Report::text("Nothing was undone."));
        };
        (chosen, options.force) = confirmed;
    }
    let outcome = carry_out(cx, action(chosen), options).await?;
    if outcome.is_done && chosen != Parts::Files && cx.client.is_interactive() && !oldest.prompt.is_empty() {
        cx.client.emit(EventKind::Draft { text: oldest.prompt.clone() });
    }
    Ok(outcome::report(&outcome::UNDO, &(subject + parts_remark(chosen)), &outcome, options.force))
}

pub async fn redo(cx: &Context<'_>, options: Options) -> Result<Report, CommandError> {
    let session = session_id(cx);
    let last = cx.project.snapshots.run(move |snapshots| {
        let Some(undo) = snapshots.history()?.last_undo(session.as_deref()).cloned() else { return Ok(None) };
        let turns = undo.turns.iter().map(|key| snapshots.read_turn(key)).collect::<Result<Vec<_>, _>>()?;
        Ok(Some((undo, turns)))
    });
    let (undo, turns) = last.await?.ok_or_else(|| CommandError::new(no_turns(cx, "redo")))?;
    let subject = name_of(&turns) + parts_remark(undo.parts);
    let outcome = carry_out(cx, RestoreAction::Redo(undo), options).await?;
    Ok(outcome::report(&outcome::REDO, &subject, &outcome, options.force))
}

/// Returns what to take back, and whether by force. `y` never overrides a conflict unless `--force` was typed.
async fn confirm(
    cx: &Context<'_>,
    subject: &str,
    preview: &Outcome,
    parts: Option<Parts>,
    force: bool,
) -> Option<(Parts, bool)> {
    let asked = parts.unwrap_or(Parts::Both);
    let mut offers = match preview.needs_force() && !force {
        true => {
            vec![('o', "Override", "undo in spite of this; /redo brings back what is overwritten", Some((asked, true)))]
        }
        false => vec![('y', "Undo", "", Some((asked, force)))],
    };
    if parts.is_none() {
        if force || !preview.needs_force() {
            offers.push(('f', "Files only", "keep the conversation", Some((Parts::Files, force))));
        }
        offers.push(('c', "Conversation only", "keep the files", Some((Parts::Conversation, false))));
    }
    // Enter takes the first choice, so that is never the override.
    offers.insert(if offers[0].0 == 'o' { 0 } else { offers.len() }, ('n', "Cancel", "", None));
    let choice = |(key, label, hint, _): &(char, &str, &str, _)| Choice {
        label: label.to_string(),
        hint: hint.to_string(),
        key: Some(*key),
        detail: Vec::new(),
    };
    let title = format!("Undo {subject}{}?", parts_remark(asked));
    let detail = vec![Block::Text(outcome::details(preview).join("\n"))];
    let at = cx.client.choose(title, detail, offers.iter().map(choice).collect()).await?;
    offers.get(at)?.3
}

async fn preview(cx: &Context<'_>, action: RestoreAction) -> Result<Outcome, CommandError> {
    Ok(cx.project.snapshots.run(move |snapshots| snapshots.preview(&action)).await?)
}

/// The files change first. A conversation that then can't be told finds out when it is next used.
async fn carry_out(cx: &Context<'_>, action: RestoreAction, options: Options) -> Result<Outcome, CommandError> {
    if options.dry_run {
        return preview(cx, action).await;
    }
    let _progress = cx.session.map(|_| cx.client.progress("Restoring the files. This runs to its end…"));
    let (config, open) = (cx.project.config.clone(), cx.session.map(|session| session.main.clone()));
    let (memory, client) = (cx.project.memory.clone(), cx.client.clone());
    let follow_with_facts = move |ledger: &Ledger| memory.follow_undos(ledger, &client);
    let work = cx.project.snapshots.run(move |snapshots| {
        let outcome = snapshots.perform(&action, options.force)?;
        match open {
            Some(conversation) if snapshots.catch_up(conversation.ledger())? => {
                follow_with_facts(conversation.ledger());
                conversation.reload()?;
            }
            None if outcome.is_done => tell_closed_conversations(snapshots, &config, &action, follow_with_facts),
            _ => {}
        }
        Ok(outcome)
    });
    Ok(work.await?)
}

fn tell_closed_conversations(snapshots: &Snapshots, config: &Config, action: &RestoreAction, then: impl Fn(&Ledger)) {
    let turns = match action {
        RestoreAction::Undo(turns, _) => turns,
        RestoreAction::Redo(undo) => &undo.turns,
    };
    let sessions: BTreeSet<_> = turns.iter().map(|key| &key.session).collect();
    for listing in ledger::list(config).iter().filter(|listing| sessions.contains(&listing.id)) {
        let opened = Ledger::open(&listing.path, &config.secrets).map_err(SnapshotError::from);
        match opened.and_then(|(ledger, _)| snapshots.catch_up(&ledger).inspect(|_| then(&ledger))) {
            Ok(_) | Err(SnapshotError::Ledger(LedgerError::InUse(_))) => {}
            Err(error) => tracing::warn!("conversation {} was not rewound yet: {error}", listing.id),
        }
    }
}

/// The turns come newest first.
fn name_of(turns: &[Turn]) -> String {
    let prompt = turns.last().map(|oldest| one_line(&oldest.prompt, 60)).unwrap_or_default();
    match (turns.len(), prompt.is_empty()) {
        (number, true) => count(number, "turn"),
        (1, false) => format!("the turn \"{prompt}\""),
        (number, false) => format!("{number} turns, starting with \"{prompt}\""),
    }
}

fn parts_remark(parts: Parts) -> &'static str {
    match parts {
        Parts::Both => "",
        Parts::Files => " (files only)",
        Parts::Conversation => " (conversation only)",
    }
}
