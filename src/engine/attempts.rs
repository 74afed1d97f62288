//! `--attempts`: taking a failed attempt back, so that the next one starts afresh.
//!
//! Each attempt is a turn of its own in the ledger and in the snapshots, and a failed one is undone like any turn.
//! So one turn stands at the end, and a redo of a discarded attempt is as exact as any other.

use std::fmt;
use std::sync::Arc;

use tokio::task::spawn_blocking;

use super::git_state;
use super::session::Session;
use super::turn::{Turn, TurnError};
use super::until::FailedAttempt;
use crate::context::rules_note;
use crate::i18n::{Message, count, message, tr};
use crate::ledger::{Body, LedgerError, Topic};
use crate::prompt::template;
use crate::protocol::{ChangedFile, Level, SessionId};
use crate::snapshot::{
    Extent, Force, Outcome, Parts, RestoreAction, Selection, SnapshotError, Snapshots, UnsavedReason,
};
use crate::text::{head_and_tail, one_line};

const MAX_NOTED_ATTEMPTS: usize = 3;
const MAX_NOTED_OUTPUT_CHARS: usize = 800;
const MAX_NAMED_FILES: usize = 10;

/// Why a failed attempt can't be rolled back.
#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    Git,
    Conflict(Message),
    Gap(Message),
    Failed(#[from] SnapshotError),
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Git => message!("it changed git's index, branch or commits"),
            Self::Conflict(paths) => message!("of a conflict in %{paths}", paths),
            Self::Gap(gap) => message!("its snapshot has a gap: %{gap}", gap),
            Self::Failed(error) => message!("the rollback failed: %{error}", error),
        };
        message.fmt(f)
    }
}

/// The attempts at one task so far.
pub struct Attempts {
    session: Arc<Session>,
    allowed: u32,
    git_at_start: Option<u64>,
    /// The ids of those that were rolled back.
    pub discarded: Vec<String>,
    /// What each of those changed and how it failed, for the model.
    lessons: Vec<String>,
}

/// How `paicli attempt` names a turn.
pub fn attempt_id(session: &SessionId, turn: u32) -> String {
    format!("{session}:{turn}")
}

impl Attempts {
    /// Begins a task with at most `allowed` attempts. With more than one, it notes git's state, to notice a change.
    pub async fn start(session: &Arc<Session>, allowed: u32) -> Self {
        let git_at_start = if allowed > 1 { git_fingerprint(session).await } else { None };
        Self { session: session.clone(), allowed, git_at_start, discarded: Vec::new(), lessons: Vec::new() }
    }

    /// The number of the current attempt, from 1.
    pub fn number(&self) -> u32 {
        self.discarded.len() as u32 + 1
    }

    /// Whether another attempt is allowed after the current one.
    pub fn has_more(&self) -> bool {
        self.number() < self.allowed
    }

    /// Restores the files of the attempt that has just ended, all of them or none.
    pub async fn roll_back(&self) -> Result<(), Obstacle> {
        if self.git_at_start.is_none() || git_fingerprint(&self.session).await != self.git_at_start {
            return Err(Obstacle::Git);
        }
        let ledger = self.session.ledger();
        let id = ledger.id().clone();
        let number = ledger.tally().turn;
        let snapshots = &self.session.project.snapshots;
        let outcome = snapshots.run(move |snapshots| Ok(undo_exactly(snapshots, &id, number))).await??;
        let ignored: Vec<_> = outcome.left.iter().filter(|(_, why)| *why == UnsavedReason::Ignored).collect();
        if !ignored.is_empty() {
            let names = names(ignored.iter().map(|(path, _)| path));
            self.session
                .client
                .notice(Level::Info, tr!("These are ignored, so they are not rolled back: %{names}.", names));
        }
        Ok(())
    }

    /// Takes an attempt whose files are rolled back out of the conversation.
    pub async fn discard(&mut self, failed: &FailedAttempt, changed: &[ChangedFile]) -> Result<(), TurnError> {
        let number = self.number();
        let main = self.session.main.clone();
        self.discarded.push(attempt_id(main.ledger().id(), main.ledger().tally().turn));
        let values = [
            ("number", &*number.to_string()),
            ("files", &names(changed.iter().map(|file| &file.path)).to_string()),
            ("output", &head_and_tail(failed.output.english(), MAX_NOTED_OUTPUT_CHARS)),
        ];
        self.lessons.push(self.session.project.prompts.render(template!("notes/attempt_failed"), &values));
        let rewinding = self.session.project.snapshots.run(move |snapshots| {
            snapshots.catch_up(main.ledger())?;
            Ok(main.reload()?)
        });
        rewinding.await.map_err(|error| TurnError::Other(Message::of(error)))?;
        let notice = tr!(
            "Attempt %{number} of %{allowed} is rolled back. %{report}",
            number,
            allowed = self.allowed,
            report = failed.report()
        );
        self.session.client.notice(Level::Warning, notice);
        Ok(())
    }

    /// Tells a further attempt what failed before, and which rules the user has set.
    pub fn introduce(&self) -> Result<(), LedgerError> {
        if self.lessons.is_empty() {
            return Ok(());
        }
        let main = &self.session.main;
        let prompts = &self.session.project.prompts;
        let lessons = self.lessons[self.lessons.len().saturating_sub(MAX_NOTED_ATTEMPTS)..].join("\n");
        let text = prompts.render(template!("notes/attempt"), &[("attempts", &lessons)]);
        main.record(Body::Note { topic: Topic::Reminder, subject: Some(Topic::ATTEMPT_SUBJECT.into()), text })?;
        match rules_note(&main.pinned_rules(), prompts) {
            Some(rules) => main.record(Body::note(Topic::Rule, rules)),
            None => Ok(()),
        }
    }

    /// Repeats what the user said during the attempts before.
    pub fn repeat_steering(&self, turn: &Turn) -> Result<(), LedgerError> {
        let messages = turn.steering.lock().clone();
        for message in messages {
            self.session.main.record(message)?;
        }
        Ok(())
    }

    /// Says how to get each discarded attempt back.
    pub fn recovery_hint(&self) -> Option<String> {
        if self.discarded.is_empty() {
            return None;
        }
        let commands = self
            .discarded
            .iter()
            .zip(1..)
            .map(|(id, number)| tr!("`paicli attempt %{id}` for attempt %{number}", id, number));
        Some(tr!(
            "%{attempts} discarded. To recover one, run `paicli undo` and then %{commands}.",
            attempts = count(self.discarded.len(), "attempt"),
            commands = commands.collect::<Vec<_>>().join(tr!(", or "))
        ))
    }
}

async fn git_fingerprint(session: &Session) -> Option<u64> {
    let root = session.project.config.root().to_path_buf();
    spawn_blocking(move || git_state::fingerprint(&root)).await.ok()
}

/// Undoes the turn, unless some of its work would stay or someone else's would be lost.
fn undo_exactly(snapshots: &Snapshots, session: &SessionId, number: u32) -> Result<Outcome, Obstacle> {
    let Some(turn) = snapshots.last_turns(Some(session), 1)?.pop().filter(|turn| turn.key.number == number) else {
        return Err(Obstacle::Gap(message!("it was not recorded")));
    };
    let action = RestoreAction::Undo(Selection {
        turns: vec![turn.key],
        parts: Parts::Both,
        extent: Extent::Whole,
        with_git: false,
    });
    check(&snapshots.preview(&action)?)?;
    let outcome = snapshots.perform(&action, &Force::None)?;
    if !outcome.is_done {
        check(&outcome)?;
    }
    Ok(outcome)
}

fn check(outcome: &Outcome) -> Result<(), Obstacle> {
    if !outcome.conflicts.is_empty() {
        return Err(Obstacle::Conflict(names(outcome.conflicts.iter().map(|(path, _)| path))));
    }
    if let Some((_, gap)) = outcome.gaps.first() {
        return Err(Obstacle::Gap(Message::of(gap).map(|text| text.trim_end_matches(['.', '。']).into())));
    }
    for (path, why) in &outcome.left {
        match why {
            // Nearly every check leaves caches or build output behind, and the folders that hold them.
            UnsavedReason::Ignored | UnsavedReason::HoldsOthers => {}
            UnsavedReason::Git => return Err(Obstacle::Git),
            _ => return Err(Obstacle::Gap(message!("%{name}: %{why}", name = one_line(path, 200), why))),
        }
    }
    if outcome.needs_force() {
        return Err(Obstacle::Gap(message!("undo would need --force")));
    }
    Ok(())
}

fn names<'a>(paths: impl Iterator<Item = &'a String>) -> Message {
    let names = Message::first_of(paths.map(|path| one_line(path, 200)), MAX_NAMED_FILES);
    if names.english().is_empty() { message!("no file") } else { names }
}
