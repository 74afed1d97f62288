//! What a turn changed and what it ran afterwards, as a fold over its entries.

use super::Body;
use crate::i18n::{OtherLines, translate_result, translate_stored};
use crate::protocol::{Evidence, Outcome, ToolKind};

/// The work of the latest turn.
#[derive(Clone, Debug, Default)]
pub struct TurnWork {
    pub evidence: Evidence,
    /// Source files have changed, and no check has run since.
    pub has_unchecked_source: bool,
    /// A call was refused, so the user or a guard may not want more to be run.
    pub met_refusal: bool,
    /// How many calls have changed a file.
    pub changes: u32,
    /// The latest step was a check that failed, so the turn's end may quote what that printed.
    ends_in_failed_check: bool,
}

impl TurnWork {
    /// Takes the ledger's next entry. The start of a turn resets everything.
    pub fn follow(&mut self, body: &Body) {
        let result = match body {
            Body::TurnStarted { .. } => return *self = Self::default(),
            Body::ToolResult(result) => result,
            Body::Assistant(_) => return self.ends_in_failed_check = false,
            _ => return,
        };
        let effect = result.effect.unwrap_or_default();
        self.evidence.used_tools = true;
        self.evidence.started_job |=
            result.kind() == ToolKind::Execute && result.outcome == Outcome::Ok && result.command.is_none();
        self.ends_in_failed_check = effect.is_check && result.outcome != Outcome::Ok;
        self.changes = self.changes.saturating_add(effect.changed_files.into());
        if effect.changed_files || result.diff.is_some() {
            self.evidence.changed_files = true;
            self.evidence.checks.clear();
            self.met_refusal = false;
        }
        self.met_refusal |= result.outcome == Outcome::Refused;
        self.has_unchecked_source = (self.has_unchecked_source || effect.changed_source) && !effect.is_check;
        // A command that changed files is itself the last change, unless it is a check that left some behind.
        if effect.is_check || !effect.changed_files {
            self.evidence.checks.extend(result.command.clone());
        }
    }

    /// The stored reason why the turn ended unfinished, in the user's language.
    pub fn shown_ending(&self, english: &str) -> String {
        match english.split_once('\n') {
            Some((why, output)) if self.ends_in_failed_check => {
                format!("{}\n{}", translate_stored(why), translate_result(output, OtherLines::Foreign))
            }
            _ => translate_stored(english).into(),
        }
    }
}
