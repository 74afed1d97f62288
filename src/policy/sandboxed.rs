//! The mode `sandboxed`, in which only what can't be undone asks.

use super::command::{self, Analysis};
use super::rules::Rule;
use super::{Access, Grounds, Policy, Reach, Reason, Verdict};
use crate::i18n::{Message, message};
use crate::platform::why_no_sandbox;
use crate::process::sandbox;
use crate::protocol::{ApprovalMode, SandboxMode};

impl Policy {
    /// Why the mode `sandboxed` has to act as `edits` here.
    pub fn why_not_sandboxed(&self) -> Option<Message> {
        let workspace = &self.workspace;
        if self.config.sandbox() == SandboxMode::Off {
            return Some(message!("The sandbox is off."));
        }
        if let Some(cause) = why_no_sandbox() {
            return Some(message!("There is no sandbox: %{cause}.", cause));
        }
        if workspace.is_too_wide(workspace.root()) || workspace.root() == self.config.home {
            return Some(message!("Commands can't be undone in a folder that holds all your files."));
        }
        self.snapshot_gap.lock().clone()
    }

    /// From now on, commands in this conversation can't be counted on to be undoable.
    pub fn note_snapshot_gap(&self, why: Message) {
        self.snapshot_gap.lock().get_or_insert(why);
    }

    /// The mode that `mode` acts as.
    pub fn in_effect(&self, mode: ApprovalMode) -> ApprovalMode {
        if mode == ApprovalMode::Sandboxed && self.why_not_sandboxed().is_some() { ApprovalMode::Edits } else { mode }
    }

    /// Whether commands have no outside network unless they ask for it.
    pub fn isolates_commands(&self) -> bool {
        self.in_effect(self.mode()) == ApprovalMode::Sandboxed
    }

    /// Whether a switch to `sandboxed` would spare the question about this call.
    pub fn sandbox_would_allow(&self, access: &Access) -> bool {
        matches!(access, Access::Command { .. }) && self.judge(access, ApprovalMode::Sandboxed).is_allowed()
    }

    /// Whether the sandbox can keep a command from writing to the workspace.
    pub(super) fn can_close_workspace(&self) -> bool {
        sandbox::is_on(&self.config) && !self.config.root().starts_with(self.config.temp_folder())
    }

    pub(super) fn on_sandboxed_command(&self, analysis: &Analysis, reach: Reach) -> Verdict {
        let loss =
            if analysis.concerns.is_empty() { None } else { command::beyond_undo(analysis, &self.paths, &self.config) };
        let wish = match reach {
            Reach::Network => Some(Reason::Network),
            Reach::Unsandboxed => Some(Reason::Unsandboxed),
            Reach::Closed | Reach::Sandbox => None,
        };
        match (loss, wish) {
            (Some(loss), Some(wish)) => Verdict::ask(Reason::Several(vec![wish, Reason::Loss(loss)])),
            (Some(loss), None) => match self.by_allow_rules(analysis) {
                Verdict::Allow(grounds) => Verdict::Allow(grounds),
                _ => Verdict::ask(Reason::Loss(loss)),
            },
            (None, Some(wish)) => self.by_saved_reach(analysis, reach, wish),
            (None, None) => Verdict::Allow(Grounds::Mode(ApprovalMode::Sandboxed)),
        }
    }

    /// Every part that is not proven to only read needs a rule that grants it this reach.
    fn by_saved_reach(&self, analysis: &Analysis, reach: Reach, wish: Reason) -> Verdict {
        let saved = self.saved.in_force();
        let mut used = Vec::new();
        let mut offer = Vec::new();
        for concern in &analysis.concerns {
            match (saved.iter().find(|rule| rule.grants(reach, concern)), Rule::narrowest_for(concern)) {
                (Some(rule), _) => used.push(rule.clone()),
                (None, Some(rule)) => offer.push(Rule::Reach { reach, command: rule.into() }),
                (None, None) => return Verdict::ask(wish),
            }
        }
        offer.dedup();
        if offer.is_empty() && !used.is_empty() {
            return Verdict::Allow(Grounds::Rules(used));
        }
        Verdict::ask_to_save(wish, offer)
    }
}
