//! The calls that a `-p` run was refused, for its JSON and its closing line.

use std::collections::HashMap;

use serde::Serialize;

use crate::i18n::{Message, count, tr};
use crate::protocol::{CallId, EventKind, Outcome};
use crate::text::one_line;

const MAX_NAMED_CALLS: usize = 5;

/// One item of `refused` in the JSON.
#[derive(Serialize)]
pub struct Refusal {
    tool: String,
    summary: String,
    reason: String,
    /// The flags that would have allowed it, if any would.
    allowed_by: Option<String>,
}

/// Collects the refusals from a run's events.
#[derive(Default)]
pub struct Refusals {
    pub calls: Vec<Refusal>,
    /// By call id, until the call's result comes.
    flags: HashMap<CallId, String>,
}

impl Refusals {
    /// Takes the run's next event, and records it if it is a refused call.
    pub fn follow(&mut self, event: &EventKind) {
        match event {
            EventKind::FlagNeeded { call_id, flags } => {
                self.flags.insert(call_id.clone(), flags.clone());
            }
            EventKind::ToolFinished(tool) if tool.outcome == Outcome::Refused => self.calls.push(Refusal {
                tool: tool.call.name.clone(),
                summary: tool.call.summary.clone(),
                reason: tool.text.trim_start_matches("Refused: ").into(),
                allowed_by: self.flags.remove(&tool.call.call_id),
            }),
            _ => {}
        }
    }

    /// Names what was refused and what would have allowed it, since the exit code does not show it.
    pub fn closing_line(&self) -> Option<String> {
        let mut named = Vec::new();
        for call in &self.calls {
            let what = one_line(&format!("{} {}", call.tool, call.summary), 80);
            let way = call
                .allowed_by
                .as_ref()
                .map_or(tr!("no flag allows it").into(), |flags| tr!("allow it with %{flags}", flags));
            let part = tr!("%{what} (%{way})", what, way);
            if !named.contains(&part) {
                named.push(part);
            }
        }
        if named.is_empty() {
            return None;
        }
        if named.len() > MAX_NAMED_CALLS {
            let more = named.drain(MAX_NAMED_CALLS..).count();
            named.push(tr!("and %{more} more", more));
        }
        Some(tr!(
            "%{calls} refused: %{named}.",
            calls = count(self.calls.len(), "call"),
            named = Message::clauses(named)
        ))
    }
}
