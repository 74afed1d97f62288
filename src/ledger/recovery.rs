//! Repairing a ledger after a crash, before anything is appended.

use std::fs::File;
use std::io::{self, Write};

use super::{Body, Entry, Header, Ledger, LedgerError, State, Tally, ToolResult, failed, reader};
use crate::i18n::{count, message, tr};
use crate::protocol::{Actor, Outcome, Status, ToolCall};
use crate::workspace::open_private;

/// What a crash left open.
#[derive(Default)]
struct Unfinished {
    calls: Vec<(Actor, ToolCall)>,
    turn: bool,
}

impl Unfinished {
    fn follow(&mut self, entry: Entry) {
        match entry.body {
            Body::TurnStarted { .. } => *self = Self { calls: Vec::new(), turn: true },
            Body::TurnEnded { .. } => self.turn = false,
            Body::Assistant(reply) => {
                // An earlier call with no result is damage in mid-file, which the view fills in.
                self.calls.retain(|(actor, _)| *actor != entry.actor);
                self.calls.extend(reply.calls().map(|call| (entry.actor.clone(), call.clone())));
            }
            Body::ToolResult(result) => {
                self.calls.retain(|(actor, call)| *actor != entry.actor || call.id != result.call_id);
            }
            _ => {}
        }
    }
}

impl ToolResult {
    /// The result of a call whose real one was never recorded.
    pub fn unknown(call: &ToolCall) -> Self {
        let text =
            message!("interrupted, effects unknown. PaiCLI stopped during this call; check before you repeat it.")
                .to_string();
        Self {
            call_id: call.id.clone(),
            name: call.name.clone(),
            outcome: Outcome::Interrupted,
            text,
            ..Self::default()
        }
    }
}

impl Ledger {
    pub(super) fn recover(&self, mut file: File) -> Result<Vec<String>, LedgerError> {
        let mut tally = Tally::default();
        let mut unfinished = Unfinished::default();
        let mut damaged = 0;
        let mut notices = Vec::new();
        for (number, line) in reader::lines(&self.path)?.enumerate() {
            let line = line?;
            let entry = reader::parse(&line);
            let is_good = entry.is_some() || (number == 0 && serde_json::from_slice::<Header>(&line).is_ok());
            match (is_good, line.ends_with(b"\n")) {
                (true, true) => {}
                (true, false) => file.write_all(b"\n").map_err(failed(&self.path))?,
                (false, true) => damaged += usize::from(!line.trim_ascii().is_empty()),
                (false, false) => notices.push(self.set_aside(&file, &line).map_err(failed(&self.path))?),
            }
            if let Some(entry) = entry {
                tally.count(&entry);
                unfinished.follow(entry);
            }
        }
        if damaged > 0 {
            notices.push(tr!(
                "Skipped %{lines} in %{path}; the rest is loaded.",
                lines = count(damaged, "damaged line"),
                path = self.path.display()
            ));
        }
        let is_empty = file.metadata().map_err(failed(&self.path))?.len() == 0;
        *self.state.lock() = State { file: (!is_empty).then_some(file), tally, ..State::default() };
        for (actor, call) in &unfinished.calls {
            self.append(actor, Body::ToolResult(ToolResult::unknown(call).into()))?;
        }
        if unfinished.turn {
            let result = message!("PaiCLI stopped during this turn.").to_string();
            self.append(
                &Actor::default(),
                Body::TurnEnded { status: Status::Interrupted, result, changed_files: Vec::new() },
            )?;
            notices
                .push(tr!("PaiCLI stopped during the last turn. You can continue, or take it back with /undo.").into());
        }
        Ok(notices)
    }

    /// Moves a torn last line to a file beside the ledger.
    fn set_aside(&self, file: &File, fragment: &[u8]) -> io::Result<String> {
        let aside = self.path.with_extension("torn");
        open_private(&aside)?.write_all(&[fragment, b"\n"].concat())?;
        crate::platform::truncate(file, file.metadata()?.len().saturating_sub(fragment.len() as u64))?;
        Ok(tr!(
            "The conversation's last line was torn by a crash. It is set aside in %{aside}.",
            aside = aside.display()
        ))
    }
}
