//! The verdict on one call. Guards come first, then the mode, then the user's rules.

use std::path::Path;

use super::command::{self, Analysis};
use super::rules::{self, Ban, Match, Rule};
use super::{Access, Policy, Protected, Reach, Verdict};
use crate::i18n::{Message, message};
use crate::process::sandbox;
use crate::protocol::{ApprovalMode, PinnedRule};
use crate::text::one_line;
use crate::workspace::read_user_text;

const MAX_REASONS: usize = 3;
/// How many script files are searched for a denied command, and how large each may be.
const MAX_SCRIPTS: usize = 16;
const MAX_SCRIPT_BYTES: u64 = command::MAX_COMMAND_BYTES as u64;

/// A verdict with what the audit log and "always" need.
pub struct Ruling {
    pub verdict: Verdict,
    /// Why it is allowed, if it is.
    pub grounds: Message,
    /// It is allowed only by a rule of the user's.
    pub by_rule: bool,
    /// The pinned rules that the call would break. "Always" lifts them.
    pub broken_rules: Vec<PinnedRule>,
    /// The rules that "always" would save.
    pub(super) offer: Vec<Rule>,
}

impl From<Verdict> for Ruling {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, grounds: Message::default(), by_rule: false, broken_rules: Vec::new(), offer: Vec::new() }
    }
}

fn allow(grounds: Message) -> Ruling {
    Ruling { grounds, ..Verdict::Allow.into() }
}

pub(super) fn allow_by_mode(mode: ApprovalMode) -> Ruling {
    allow(message!("the approval mode is %{mode}", mode))
}

pub(super) fn allow_by_rules(rules: &[Rule]) -> Ruling {
    Ruling { by_rule: true, ..allow(message!("your rules allow it: %{shown}", shown = rules::shown(rules))) }
}

pub(super) fn ask(reason: Message, offer: Vec<Rule>) -> Ruling {
    let always = (!offer.is_empty()).then(|| rules::shown(&offer));
    Ruling { offer, ..Verdict::Ask { reason, always }.into() }
}

fn ask_to_break(reason: Message, broken_rules: Vec<PinnedRule>) -> Ruling {
    let lift = |rule: &PinnedRule| message!("lift the rule \"%{quote}\"", quote = one_line(&rule.quote, 200));
    let lifts: Vec<_> = broken_rules.iter().map(lift).collect();
    let always = (!lifts.is_empty()).then(|| Message::clauses(&lifts));
    Ruling { broken_rules, ..Verdict::Ask { reason, always }.into() }
}

pub(super) fn deny(reason: Message) -> Ruling {
    Verdict::Deny(reason).into()
}

fn only_reading(reason: &Message) -> Ruling {
    deny(message!("%{reason}, and only reading is allowed here (read-only).", reason))
}

impl Policy {
    pub(super) fn rule_by_guards(&self, access: &Access, mode: ApprovalMode) -> Ruling {
        match access {
            Access::Free => allow(message!("it touches nothing")),
            Access::Read(path) => self.on_read(path),
            Access::Write(path) => self.on_write(path, mode),
            Access::Command { command, folder, reach } => {
                self.on_command(command, folder, *reach, self.in_effect(mode))
            }
            Access::External { rule, .. } => self.on_external(rule, mode),
            Access::Consent(reason) if mode == ApprovalMode::ReadOnly => only_reading(reason),
            Access::Consent(reason) | Access::Memory { asks_because: Some(reason) } => ask(reason.clone(), Vec::new()),
            Access::Memory { asks_because: None } => allow(message!("it changes no fact of the user's")),
        }
    }

    fn on_read(&self, path: &Path) -> Ruling {
        if !self.paths.may_read(path) {
            return self.on_outside_read(path);
        }
        if self.paths.holds_secrets(path) {
            return ask(message!("%{shown} holds secrets", shown = self.workspace.display(path)), Vec::new());
        }
        allow(message!("it only reads"))
    }

    fn on_write(&self, path: &Path, mode: ApprovalMode) -> Ruling {
        let shown = self.workspace.display(path);
        if !self.paths.may_write(path) {
            return self.on_outside_write(path);
        }
        if self.paths.is_ours(path) {
            return deny(message!("%{shown} is PaiCLI's own data, which no tool may change.", shown));
        }
        if mode == ApprovalMode::ReadOnly {
            return only_reading(&message!("it changes a file"));
        }
        if let Some(source) = self.protected().source_of(path) {
            return ask_to_break(
                message!("%{shown} is protected by %{source}", shown, source),
                self.rules_protecting(path),
            );
        }
        match self.paths.why_sensitive(path) {
            Some(why) => ask(message!("%{shown} %{why}", shown, why), Vec::new()),
            None if mode >= ApprovalMode::Edits => allow_by_mode(mode),
            None => {
                let always = Some(message!("file edits, until PaiCLI exits"));
                Verdict::Ask { reason: message!("it changes a file"), always }.into()
            }
        }
    }

    /// Makes `ruling` ask, if its command names a file to change that a pinned rule protects. Otherwise the change
    /// would be put back, and the user would have no way to allow it.
    pub fn asking_about_pinned_paths(&self, mut ruling: Ruling, access: &Access) -> Ruling {
        let Access::Command { command, folder, .. } = access else { return ruling };
        if matches!(ruling.verdict, Verdict::Deny(_)) || self.pinned.lock().is_empty() {
            return ruling;
        }
        let protected = self.protected();
        let mut reasons = Vec::new();
        for path in command::analyse(command, folder, &self.paths).written_paths {
            let Some(source) = protected.source_of(&path) else { continue };
            for rule in self.rules_protecting(&path) {
                if !ruling.broken_rules.contains(&rule) {
                    ruling.broken_rules.push(rule);
                    reasons.push(message!(
                        "%{shown} is protected by %{source}",
                        shown = self.workspace.display(&path),
                        source
                    ));
                }
            }
        }
        if reasons.is_empty() {
            return ruling;
        }
        if let Verdict::Ask { reason, .. } = ruling.verdict {
            reasons.push(reason);
        }
        ask_to_break(Message::clauses(reasons), ruling.broken_rules)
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

    fn on_external(&self, name: &str, mode: ApprovalMode) -> Ruling {
        let reason = message!("it reaches outside PaiCLI");
        let safety = &self.config.settings.safety;
        if let Some(pattern) = safety.deny_external.iter().find(|pattern| rules::names(pattern, name)) {
            return deny(message!("the user's settings deny %{pattern}. Don't try it another way.", pattern));
        }
        let rule = Rule::External { name: name.into() };
        match mode {
            ApprovalMode::ReadOnly => only_reading(&reason),
            ApprovalMode::Auto => allow_by_mode(mode),
            _ if safety.allow_external.iter().any(|pattern| rules::names(pattern, name)) => allow_by_rules(&[rule]),
            _ if self.saved.in_force().contains(&rule) => allow_by_rules(&[rule]),
            _ => ask(reason, vec![rule]),
        }
    }

    fn on_command(&self, command: &str, folder: &Path, reach: Reach, mode: ApprovalMode) -> Ruling {
        if !self.workspace.is_in_project(folder) && !self.paths.may_write(folder) {
            let root = self.config.root().display();
            return deny(message!(
                "cwd is outside the workspace, %{root}. Leave it out, or name a folder inside.",
                root
            ));
        }
        let analysis = command::analyse(command, folder, &self.paths);
        if let Some(destruction) = &analysis.destruction {
            return deny(message!("%{destruction}. That is refused in every mode.", destruction));
        }
        let broken = self.broken_bans(command, folder, &analysis);
        if let Some((ban, _)) = broken.iter().find(|(ban, found)| *found == Match::Certain && ban.rule.is_none()) {
            return deny(message!("%{ban}. Don't try it another way.", ban));
        }
        if let Some(why) = sandbox::refusal(&self.config) {
            return deny(why);
        }
        let mut broken_rules = Vec::new();
        let mut bans = Vec::new();
        for (ban, found) in broken {
            bans.push(match found {
                Match::Certain => Message::of(&ban),
                Match::Possible => message!("part of it is known only when it runs, and %{ban}", ban),
            });
            if let Some(rule) = ban.rule {
                push_new(&mut broken_rules, rule);
            }
        }
        bans.truncate(MAX_REASONS);
        let is_clear = !analysis.is_partial && bans.is_empty();
        if is_clear && mode == ApprovalMode::Sandboxed {
            return self.on_sandboxed_command(&analysis, reach);
        }
        if is_clear && reach == Reach::Closed && self.mode() != ApprovalMode::ReadOnly && self.can_close_workspace() {
            let ruling = self.by_allow_rules(&analysis);
            if ruling.verdict == Verdict::Allow && !analysis.concerns.is_empty() {
                return ruling;
            }
        }
        let even_in_auto = [
            (reach == Reach::Unsandboxed).then(|| message!("it would run outside the sandbox")),
            analysis.is_partial.then(|| message!("it is too long or too deeply nested to judge")),
            (!bans.is_empty()).then(|| Message::clauses(&bans)),
        ];
        let needs_approval = even_in_auto.into_iter().flatten().reduce(|all, next| Message::clauses([all, next]));
        match (needs_approval, analysis.concerns.first(), mode) {
            (Some(reason), _, ApprovalMode::ReadOnly) => only_reading(&reason),
            (Some(reason), ..) => ask_to_break(reason, broken_rules),
            (None, None, _) => allow(message!("it only reads")),
            (None, Some(concern), ApprovalMode::ReadOnly) => only_reading(&concern.reason),
            (None, _, ApprovalMode::Auto) => allow_by_mode(mode),
            (None, ..) => self.by_allow_rules(&analysis),
        }
    }

    /// Allows a command if the user's rules cover each of its concerns, and asks otherwise.
    pub(super) fn by_allow_rules(&self, analysis: &Analysis) -> Ruling {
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
            push_new(&mut reasons, &concern.reason);
            match (&mut offer, Rule::narrowest_for(concern)) {
                (Some(offer), Some(rule)) => push_new(offer, rule),
                _ => offer = None,
            }
        }
        reasons.truncate(MAX_REASONS);
        if reasons.is_empty() {
            allow_by_rules(&used)
        } else {
            ask(Message::clauses(reasons), offer.unwrap_or_default())
        }
    }

    fn bans(&self) -> Vec<Ban> {
        let in_settings = self
            .config
            .settings
            .safety
            .deny
            .iter()
            .filter_map(|text| Ban::new(text, message!("the user's settings"), None));
        let mut bans: Vec<_> = in_settings.collect();
        for rule in self.pinned.lock().iter() {
            let source = || message!("the user's rule \"%{quote}\"", quote = one_line(&rule.quote, 200));
            bans.extend(rule.deny_commands.iter().filter_map(|text| Ban::new(text, source(), Some(rule))));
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
        let rule_on = |name: &str, mode| {
            policy.rule_on(
                &Access::External { rule: name.into(), is_host: !name.starts_with("mcp__"), may_write: false },
                mode,
            )
        };

        assert!(rule_on("docs.example.org", ApprovalMode::Ask).by_rule);
        assert!(matches!(rule_on("docs.example.org", ApprovalMode::ReadOnly).verdict, Verdict::Deny(_)));
        assert!(matches!(rule_on("mcp__db__drop_table", ApprovalMode::Auto).verdict, Verdict::Deny(_)));
        policy.remember(&rule_on("mcp__db__query", ApprovalMode::Ask)).unwrap();
        assert!(rule_on("mcp__db__query", ApprovalMode::Ask).by_rule);
        assert!(matches!(rule_on("mcp__db__query_all", ApprovalMode::Ask).verdict, Verdict::Ask { .. }));
    }
}
