//! The policy's answer to a call.

use std::fmt;

use super::reasons::{Denial, Grounds, Reason};
use super::rules::Rule;
use crate::i18n::{Message, message};
use crate::protocol::PinnedRule;
use crate::text::one_line;

/// Whether a call may run.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Allow(Grounds),
    Ask(Ask),
    Deny(Denial),
}

/// The approval that a call needs.
#[derive(Clone, Debug, PartialEq)]
pub struct Ask {
    pub reason: Reason,
    /// `None` if the user can approve only this one call.
    pub always: Option<Always>,
    /// The pinned rules that the call would break.
    pub broken_rules: Vec<PinnedRule>,
}

/// What an answer of "always" does.
#[derive(Clone, Debug, PartialEq)]
pub enum Always {
    Save(Vec<Rule>),
    /// Lifts the pinned rules that the call would break.
    Lift(Vec<PinnedRule>),
    /// Switches to the mode `edits`.
    AllowEdits,
}

impl Verdict {
    /// Asks about this one call.
    pub fn ask(reason: Reason) -> Self {
        Self::ask_to_save(reason, Vec::new())
    }

    /// Asks, and offers to save `rules` if there are any.
    pub(super) fn ask_to_save(reason: Reason, rules: Vec<Rule>) -> Self {
        let always = (!rules.is_empty()).then_some(Always::Save(rules));
        Self::Ask(Ask { reason, always, broken_rules: Vec::new() })
    }

    /// Asks, and offers to lift `broken_rules` if there are any.
    pub(super) fn ask_to_break(reason: Reason, broken_rules: Vec<PinnedRule>) -> Self {
        let always = (!broken_rules.is_empty()).then(|| Always::Lift(broken_rules.clone()));
        Self::Ask(Ask { reason, always, broken_rules })
    }

    pub fn is_allowed(&self) -> bool {
        matches!(self, Self::Allow(_))
    }
}

impl fmt::Display for Always {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lift = |rule: &PinnedRule| message!("lift the rule \"%{quote}\"", quote = one_line(&rule.quote, 200));
        let message = match self {
            Self::Save(rules) => Message::list(rules),
            Self::Lift(rules) => Message::clauses(rules.iter().map(lift)),
            Self::AllowEdits => message!("file edits, until PaiCLI exits"),
        };
        message.fmt(f)
    }
}
