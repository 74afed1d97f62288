//! Reminding the model, once, when it would end a turn with changes that nothing has checked.

use std::sync::atomic::Ordering;

use super::agent::Agent;
use super::turn::TurnError;
use crate::code::checks::check_commands;
use crate::ledger::{Body, Topic};
use crate::policy::Verdict;
use crate::prompt::template;

impl Agent {
    /// Reminds the model, once in a turn, to check the source files that it changed. Returns whether it did, in which
    /// case the model gets another request.
    pub fn remind_of_checks(&self) -> Result<bool, TurnError> {
        let project = &self.session.project;
        let work = self.session.ledger().turn_work();

        // A script has no reply for a request that it did not foresee.
        if !work.has_unchecked_source || work.met_refusal || !self.turn.has_steps_left() || self.provider.is_scripted()
        {
            return Ok(false);
        }
        let policy = &self.session.controls.policy;
        let mut commands = check_commands(project.config.root());
        commands.retain(|command| match policy.judge(&policy.command_in_root(command), policy.mode()) {
            Verdict::Allow(_) => true,
            Verdict::Ask(ask) => self.client.is_interactive() && ask.broken_rules.is_empty(),
            Verdict::Deny(_) => false,
        });
        if commands.is_empty() || self.turn.reminded_of_checks.swap(true, Ordering::Relaxed) {
            return Ok(false);
        }
        let text = self.render(template!("notes/unchecked"), &[("commands", &format!("`{}`", commands.join("`, `")))]);
        let subject = Some(Topic::UNCHECKED_SUBJECT.into());
        self.conversation.record(Body::Note { topic: Topic::Reminder, subject, text })?;
        Ok(true)
    }
}
