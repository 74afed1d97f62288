//! The flags that would let a refused call run.

use std::path::Path;

use clap::ValueEnum;

use super::{Access, Always, Ask, Policy, Rule, Verdict};
use crate::i18n::{Message, message};
use crate::protocol::ApprovalMode;

impl Policy {
    /// The narrowest flags under which `access` needs no approval, as a user types them. `None` if there are none,
    /// or if it is allowed already.
    pub fn flags_to_allow(&self, access: &Access) -> Option<Message> {
        if let Access::Write(path) = access
            && let Some(folder) = self.folders_to_offer(path).first()
        {
            let mode = (self.mode() < ApprovalMode::Edits).then_some(" --approval edits");
            return Some(format!("{}{}", self.flag_to_add(folder), mode.unwrap_or_default()).into());
        }
        let for_mode = self.flags_to_approve(access);
        if !self.needs_whole_repository(access) || matches!(self.judge(access, ApprovalMode::Auto), Verdict::Deny(_)) {
            return for_mode;
        }
        let flag = self.flag_to_add(self.workspace.top());
        Some(match for_mode {
            Some(for_mode) => message!("%{flag}, and %{for_mode}", flag, for_mode),
            None => flag.into(),
        })
    }

    fn flags_to_approve(&self, access: &Access) -> Option<Message> {
        let offer = match self.judge(access, self.mode()) {
            Verdict::Allow(_) => return None,
            Verdict::Ask(Ask { always: Some(Always::Save(rules)), .. }) => rules,
            _ => Vec::new(),
        };
        let mut looser = ApprovalMode::value_variants().iter().filter(|mode| **mode > self.mode());
        let mode = looser.find(|mode| self.judge(access, **mode).is_allowed())?;
        match offer.iter().map(flag_for).collect::<Option<Vec<_>>>() {
            Some(flags) if !flags.is_empty() => {
                Some(message!("%{flags} or --approval %{mode}", flags = flags.join(" "), mode))
            }
            _ => Some(format!("--approval {mode}").into()),
        }
    }

    /// The flag that adds a folder, quoted for a shell.
    pub fn flag_to_add(&self, folder: &Path) -> String {
        let folder = self.workspace.display(folder);
        format!("--add-dir {}", shlex::try_quote(&folder).unwrap_or_default())
    }
}

fn flag_for(rule: &Rule) -> Option<String> {
    let Rule::Command { words, .. } = rule else { return None };
    let command = shlex::try_join(words.iter().map(String::as_str)).ok()?;
    Some(format!("--allow {}", shlex::try_quote(&command).ok()?))
}
