//! Finding a plan that was cut short, and deciding whether a new message resumes it.

use super::board::Board;
use super::report;
use crate::engine::{Agent, Session, Stop};
use crate::i18n::tr;
use crate::ledger::{Body, Ledger, LedgerError};
use crate::protocol::{Actor, Block, Choice, Level, PlanRecord, Role};

/// Messages that can only mean "resume", so that no question is needed.
const GO_ON: &[&str] =
    &["continue", "carry on", "go on", "keep going", "resume", "继续", "接着做", "继续执行", "继续吧"];

/// A plan that was interrupted, with the turn in which it was accepted.
pub struct Unfinished {
    pub first_turn: u32,
    pub board: Board,
}

/// Whether the latest plan has not ended. It reads no file.
pub fn has_open_plan(ledger: &Ledger) -> bool {
    let tally = ledger.tally();
    let latest = tally.last_plan.iter().rfind(|(turn, _)| !tally.undone.contains(turn));
    latest.is_some_and(|(_, record)| **record != PlanRecord::Ended)
}

fn find(ledger: &Ledger) -> Result<Option<Unfinished>, LedgerError> {
    if !has_open_plan(ledger) {
        return Ok(None);
    }
    let mut found = Unfinished { first_turn: 0, board: Board::default() };
    for entry in ledger.live_entries()? {
        let entry = entry?;
        if let Body::Plan { record } = entry.body {
            if matches!(record, PlanRecord::Accepted { .. }) {
                found.first_turn = entry.turn;
            }
            found.board.apply(record);
        }
    }
    found.board.pause();
    Ok(Some(found).filter(|found| !found.board.rows.is_empty()))
}

/// Tells the user, if one is there, that the conversation has an interrupted plan, and how to resume it.
pub fn announce_unfinished(session: &Session) -> Result<(), LedgerError> {
    if session.client.is_interactive()
        && let Some(Unfinished { board, .. }) = find(session.ledger())?
    {
        let text =
            tr!("A plan was interrupted, with %{tally}. Say \"continue\" to resume it.", tally = report::tally(&board));
        session.client.notice(Level::Info, text);
    }
    Ok(())
}

/// The plan to resume, if there is one and the user wants that. A plan that they decline is ended permanently.
pub async fn offer(main: &Agent, request: &str) -> Result<Option<Unfinished>, Stop> {
    let Some(unfinished) = find(main.session.ledger())? else { return Ok(None) };
    let words = request.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let tally = report::tally(&unfinished.board);
    if main.client.is_interactive() && !GO_ON.contains(&words.as_str()) {
        let asking = main.client.choose(
            tr!("A plan was interrupted, with %{tally}", tally),
            vec![Block::Text(unfinished.board.summary.clone())],
            vec![
                Choice::keyed('y', tr!("Resume it, with this message")),
                Choice::keyed('n', tr!("Drop it, and take this as a new request")),
            ],
        );
        match main.turn.cancel.run_until_cancelled(asking).await.flatten() {
            Some(0) => {}
            Some(_) => {
                let planner = Actor { role: Role::Planner, task: None };
                main.session.ledger().append(&planner, Body::Plan { record: PlanRecord::Ended })?;
                return Ok(None);
            }
            None => return Err(Stop::Interrupted),
        }
    }
    main.client.notice(Level::Info, tr!("Resuming the plan, with %{tally}.", tally));
    Ok(Some(unfinished))
}
