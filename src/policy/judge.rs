//! The verdict on one call. Guards come first, then the mode, then the user's rules.

use std::path::Path;

use super::command::{self, Analysis};
use super::reasons::{Denial, Grounds, Reason};
use super::rules::{self, Ban, Match, Rule};
use super::{Access, Always, Ask, Policy, Protected, Reach, Verdict};
use crate::process::sandbox;
use crate::protocol::{ApprovalMode, PinnedRule};
use crate::workspace::read_user_text;

const MAX_REASONS: usize = 3;
/// How many script files are searched for a denied command, and how large each may be.
const MAX_SCRIPTS: usize = 16;
const MAX_SCRIPT_BYTES: u64 = command::MAX_COMMAND_BYTES as u64;

impl Policy {
    pub(super) fn judge_by_guards(&self, access: &Access, analysis: &Analysis, mode: ApprovalMode) -> Verdict {
        match access {
            Access::Free => Verdict::Allow(Grounds::TouchesNothing),
            Access::Read(path) => self.on_read(path),
            Access::Write(path) => self.on_write(path, mode),
            Access::Command { command, folder, reach } => {
                self.on_command(command, folder, *reach, analysis, self.in_effect(mode))
            }
            Access::External { rule, .. } => self.on_external(rule, mode),
            Access::Consent(reason) if mode == ApprovalMode::ReadOnly => {
                Verdict::Deny(Denial::ReadOnly(reason.clone()))
            }
            Access::Consent(reason) | Access::Memory { asks_because: Some(reason) } => Verdict::ask(reason.clone()),
            Access::Memory { asks_because: None } => Verdict::Allow(Grounds::KeepsUsersFacts),
        }
    }

    fn on_read(&self, path: &Path) -> Verdict {
        if !self.paths.may_read(path) {
            return self.on_outside_read(path);
        }
        if self.paths.holds_secrets(path) {
            return Verdict::ask(Reason::Secret(self.workspace.display(path)));
        }
        Verdict::Allow(Grounds::OnlyReads)
    }

    fn on_write(&self, path: &Path, mode: ApprovalMode) -> Verdict {
        let shown = self.workspace.display(path);
        if !self.paths.may_write(path) {
            return self.on_outside_write(path);
        }
        if self.paths.is_ours(path) {
            return Verdict::Deny(Denial::OwnData(shown));
        }
        if mode == ApprovalMode::ReadOnly {
            return Verdict::Deny(Denial::ReadOnly(Reason::ChangesFile));
        }
        if let Some(protector) = self.protected().source_of(path) {
            let reason = Reason::Protected { path: shown, by: protector.clone() };
            return Verdict::ask_to_break(reason, self.rules_protecting(path));
        }
        match self.paths.why_sensitive(path) {
            Some(reason) => Verdict::ask(reason),
            None if mode >= ApprovalMode::Edits => Verdict::Allow(Grounds::Mode(mode)),
            None => Verdict::Ask(Ask {
                reason: Reason::ChangesFile,
                always: Some(Always::AllowEdits),
                broken_rules: Vec::new(),
            }),
        }
    }

    /// Makes `verdict` ask, if its command names a file to change that a pinned rule protects. Otherwise the change
    /// would be put back, and the user would have no way to allow it.
    pub fn asking_about_pinned_paths(&self, verdict: Verdict, access: &Access) -> Verdict {
        let Access::Command { command, folder, .. } = access else { return verdict };
        if self.pinned.lock().is_empty() {
            return verdict;
        }
        let mut broken_rules = match &verdict {
            Verdict::Allow(_) => Vec::new(),
            Verdict::Ask(ask) => ask.broken_rules.clone(),
            Verdict::Deny(_) => return verdict,
        };
        let protected = self.protected();
        let mut reasons = Vec::new();
        for path in command::analyse(command, folder, &self.paths).written_paths {
            let Some(protector) = protected.source_of(&path) else { continue };
            for rule in self.rules_protecting(&path) {
                if !broken_rules.contains(&rule) {
                    broken_rules.push(rule);
                    reasons.push(Reason::Protected { path: self.workspace.display(&path), by: protector.clone() });
                }
            }
        }
        if reasons.is_empty() {
            return verdict;
        }
        if let Verdict::Ask(ask) = verdict {
            reasons.push(ask.reason);
        }
        Verdict::ask_to_break(Reason::Several(reasons), broken_rules)
    }

    /// None if a flag or a setting protects `path` too, since lifting a rule would then change nothing.
    fn rules_protecting(&self, path: &Path) -> Vec<PinnedRule> {
        let protects =
            |rules: &[PinnedRule]| Protected::new(&self.config, &self.workspace, rules).source_of(path).is_some();
        if protects(&[]) {
            return Vec::new();
        }
        self.pinned.lock().iter().filter(|rule| protects(std::slice::from_ref(rule))).cloned().collect()
    }

    fn on_external(&self, name: &str, mode: ApprovalMode) -> Verdict {
        let safety = &self.config.settings.safety;
        if let Some(pattern) = safety.deny_external.iter().find(|pattern| rules::names(pattern, name)) {
            return Verdict::Deny(Denial::External(pattern.clone()));
        }
        let rule = Rule::External { name: name.into() };
        let is_in_settings = safety.allow_external.iter().any(|pattern| rules::names(pattern, name));
        match mode {
            ApprovalMode::ReadOnly => Verdict::Deny(Denial::ReadOnly(Reason::External)),
            ApprovalMode::Auto => Verdict::Allow(Grounds::Mode(mode)),
            _ if is_in_settings || self.saved.in_force().contains(&rule) => Verdict::Allow(Grounds::Rules(vec![rule])),
            _ => Verdict::ask_to_save(Reason::External, vec![rule]),
        }
    }

    fn on_command(
        &self,
        command: &str,
        folder: &Path,
        reach: Reach,
        analysis: &Analysis,
        mode: ApprovalMode,
    ) -> Verdict {
        if !self.workspace.is_in_project(folder) && !self.paths.may_write(folder) {
            return Verdict::Deny(Denial::CwdOutside { root: self.config.root().into() });
        }
        if let Some(destruction) = &analysis.destruction {
            return Verdict::Deny(Denial::Destructive(destruction.clone()));
        }
        let broken = self.broken_bans(command, folder, analysis);
        if let Some((ban, _)) = broken.iter().find(|(ban, found)| *found == Match::Certain && ban.rule.is_none()) {
            return Verdict::Deny(Denial::Banned(ban.clone()));
        }
        if let Err(missing) = sandbox::check_required(&self.config) {
            return Verdict::Deny(Denial::NoSandbox(missing));
        }
        let is_clear = !analysis.is_partial && broken.is_empty();
        if is_clear && mode == ApprovalMode::Sandboxed {
            return self.on_sandboxed_command(analysis, reach);
        }
        if is_clear && reach == Reach::Closed && self.mode() != ApprovalMode::ReadOnly && self.can_close_workspace() {
            let verdict = self.by_allow_rules(analysis);
            if verdict.is_allowed() && !analysis.concerns.is_empty() {
                return verdict;
            }
        }
        let mut broken_rules = Vec::new();
        for rule in broken.iter().filter_map(|(ban, _)| ban.rule.clone()) {
            push_new(&mut broken_rules, rule);
        }
        match (why_even_auto_asks(analysis, reach, broken), analysis.concerns.first(), mode) {
            (Some(reason), _, ApprovalMode::ReadOnly) => Verdict::Deny(Denial::ReadOnly(reason)),
            (Some(reason), ..) => Verdict::ask_to_break(reason, broken_rules),
            (None, None, _) => Verdict::Allow(Grounds::OnlyReads),
            (None, Some(concern), ApprovalMode::ReadOnly) => {
                Verdict::Deny(Denial::ReadOnly(Reason::Doubt(concern.doubt.clone())))
            }
            (None, _, ApprovalMode::Auto) => Verdict::Allow(Grounds::Mode(mode)),
            (None, ..) => self.by_allow_rules(analysis),
        }
    }

    /// Allows a command if the user's rules cover each of its concerns, and asks otherwise.
    pub(super) fn by_allow_rules(&self, analysis: &Analysis) -> Verdict {
        let written = self.config.settings.safety.allow.iter().filter_map(|text| Rule::written(text));
        let known: Vec<_> = written.chain(self.saved.in_force()).chain(self.rules_for_parts(analysis)).collect();
        let mut used = Vec::new();
        let mut reasons = Vec::new();
        let mut offer = Some(Vec::new());
        for concern in &analysis.concerns {
            if let Some(rule) = known.iter().find(|rule| rule.covers(concern)) {
                push_new(&mut used, rule.clone());
                continue;
            }
            push_new(&mut reasons, Reason::Doubt(concern.doubt.clone()));
            match (&mut offer, Rule::narrowest_for(concern)) {
                (Some(offer), Some(rule)) => push_new(offer, rule),
                _ => offer = None,
            }
        }
        reasons.truncate(MAX_REASONS);
        match Reason::all_of(reasons) {
            Some(reason) => Verdict::ask_to_save(reason, offer.unwrap_or_default()),
            None => Verdict::Allow(Grounds::Rules(used)),
        }
    }

    fn bans(&self) -> Vec<Ban> {
        let mut bans: Vec<_> =
            self.config.settings.safety.deny.iter().filter_map(|text| Ban::new(text, None)).collect();
        for rule in self.pinned.lock().iter() {
            bans.extend(rule.deny_commands.iter().filter_map(|text| Ban::new(text, Some(rule))));
        }
        bans
    }

    /// The sure matches come first.
    fn broken_bans(&self, command: &str, folder: &Path, analysis: &Analysis) -> Vec<(Ban, Match)> {
        let bans = self.bans();
        if bans.is_empty() {
            return Vec::new();
        }
        // In a script file only a sure match counts, since most run something that is held in a variable.
        let mut files = analysis.scripts.clone();
        let mut scripts = Vec::new();
        while let Some(file) = files.pop()
            && scripts.len() < MAX_SCRIPTS
        {
            if let Ok(Some(text)) = read_user_text(&file, MAX_SCRIPT_BYTES) {
                let inner = command::analyse(&text, folder, &self.paths);
                files.extend(inner.scripts.iter().cloned());
                scripts.push(inner);
            }
        }
        let in_scripts = |ban: &Ban| scripts.iter().any(|script| ban.broken_by("", script) == Some(Match::Certain));
        let judged = bans.into_iter().filter_map(|ban| {
            let found = if in_scripts(&ban) { Match::Certain } else { ban.broken_by(command, analysis)? };
            Some((ban, found))
        });
        let mut broken: Vec<_> = judged.collect();
        broken.sort_by_key(|(_, found)| std::cmp::Reverse(*found));
        broken
    }
}

fn why_even_auto_asks(analysis: &Analysis, reach: Reach, broken: Vec<(Ban, Match)>) -> Option<Reason> {
    let mut reasons = Vec::new();
    if reach == Reach::Unsandboxed {
        reasons.push(Reason::Unsandboxed);
    }
    if analysis.is_partial {
        reasons.push(Reason::TooComplex);
    }
    for (ban, found) in broken.into_iter().take(MAX_REASONS) {
        reasons.push(match found {
            Match::Certain => Reason::Banned(ban),
            Match::Possible => Reason::MayBeBanned(ban),
        });
    }
    Reason::all_of(reasons)
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Config, Environment, Flags};

    #[test]
    fn hosts_and_tools_follow_the_settings_and_what_always_saved() {
        let scratch = tempfile::tempdir().unwrap();
        let settings = r#"{"safety": {"allowExternal": ["*.example.org"], "denyExternal": ["mcp__db__drop_*"]}}"#;
        std::fs::write(scratch.path().join("config.json"), settings).unwrap();
        let mut environment = Environment::default();
        environment.set("PAICLI_HOME", scratch.path());
        let flags = Flags { cwd: Some(scratch.path().into()), ..Flags::default() };
        let policy = Policy::of(Config::load(flags, environment).unwrap());
        let judge = |name: &str, mode| {
            let is_host = !name.starts_with("mcp__");
            policy.judge(&Access::External { rule: name.into(), is_host, may_write: false }, mode)
        };
        let by_rule = |name: &str| Verdict::Allow(Grounds::Rules(vec![Rule::External { name: name.into() }]));

        assert_eq!(judge("docs.example.org", ApprovalMode::Ask), by_rule("docs.example.org"));
        assert_eq!(
            judge("docs.example.org", ApprovalMode::ReadOnly),
            Verdict::Deny(Denial::ReadOnly(Reason::External))
        );
        let denial = Denial::External("mcp__db__drop_*".into());
        assert_eq!(judge("mcp__db__drop_table", ApprovalMode::Auto), Verdict::Deny(denial));
        let Verdict::Ask(ask) = judge("mcp__db__query", ApprovalMode::Ask) else { panic!("it has no rule yet") };
        policy.remember(&ask).unwrap();
        assert_eq!(judge("mcp__db__query", ApprovalMode::Ask), by_rule("mcp__db__query"));
        assert!(matches!(judge("mcp__db__query_all", ApprovalMode::Ask), Verdict::Ask(_)));
    }
}
