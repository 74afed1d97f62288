//! A skill's `allowed-tools`: the rules that spare questions in the turn that the user starts it in.

use std::path::Path;

use super::{Skill, Source};
use crate::config::claude::rules::{RuleOrigin, parse_rule};
use crate::config::permission::{Permission, Stance};
use crate::config::{Approvals, Config};
use crate::i18n::tr;
use crate::workspace::Workspace;

impl Skill {
    /// Its folder, or its file if it is a command file. `None` for a built-in skill.
    pub fn path(&self) -> Option<&Path> {
        self.folder.as_deref().or(self.file.as_deref())
    }

    /// The line that trusting the project approves, if this skill needs one.
    pub fn grant_to_approve(&self, workspace: &Workspace) -> Option<String> {
        let rules = &self.manifest.allowed_tools;
        if self.source != Source::Project || rules.is_empty() {
            return None;
        }
        Some(format!("{}, allowed-tools: {}", workspace.display(self.path()?), rules.join(", ")))
    }

    /// The rules, with their placeholders filled by `fill`. The error says what they wait for.
    pub fn grants(
        &self,
        fill: impl Fn(&str) -> String,
        config: &Config,
        workspace: &Workspace,
    ) -> Result<Vec<Permission>, &'static str> {
        if self.manifest.allowed_tools.is_empty() {
            return Ok(Vec::new());
        }
        if let Some(line) = self.grant_to_approve(workspace)
            && !Approvals::read(config).is_ok_and(|approvals| approvals.grants.contains(&line))
        {
            return Err("`paicli trust`");
        }
        let home = config.environment.user_home();
        let is_claudes =
            home.as_ref().zip(self.path()).is_some_and(|(home, path)| path.starts_with(home.join(".claude")));
        if is_claudes && config.settings.claude != Some(true) {
            return Err(tr!("\"claude\": true in config.json"));
        }
        let origin = RuleOrigin::in_workspace(format!("/{}", self.manifest.name), config.root(), home);
        let rules = self.manifest.allowed_tools.iter();
        Ok(rules.filter_map(|rule| parse_rule(Stance::Allow, &fill(rule), &origin).ok()).collect())
    }
}
