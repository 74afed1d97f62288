//! The finer rules of `config::permission`, laid over the guards' verdict. Deny outranks ask, and ask outranks allow.

use std::path::Path;

use super::command::{self, Analysis, Word};
use super::rules::{Ban, Match, Rule};
use super::{Access, Ask, Denial, Grounds, Policy, Reason, Verdict};
use crate::config::permission::{Permission, Stance, Subject, Wildcard};
use crate::protocol::{ApprovalMode, ToolKind};
use crate::workspace::resolve_links;

impl Policy {
    /// The verdict on one call in `mode`.
    pub fn judge(&self, access: &Access, mode: ApprovalMode) -> Verdict {
        let analysis = self.analysis_of(access);
        let verdict = self.judge_by_guards(access, &analysis, mode);
        let asked = match &verdict {
            Verdict::Allow(_) => None,
            Verdict::Ask(ask) => Some(ask),
            Verdict::Deny(_) => return verdict,
        };
        let ask_each_time = |reason| {
            let broken_rules = asked.map(|ask| ask.broken_rules.clone()).unwrap_or_default();
            Verdict::Ask(Ask { reason, always: None, broken_rules })
        };
        let restrictions = self.config.settings.safety.permissions.iter().filter(|rule| rule.stance != Stance::Allow);
        if let Some(rule) = matching(restrictions, access, &analysis).into_iter().max_by_key(|rule| rule.stance) {
            if rule.stance == Stance::Deny {
                return Verdict::Deny(Denial::Permission(rule.into()));
            }
            let mut reasons = vec![Reason::Permission(rule.into())];
            reasons.extend(asked.map(|ask| ask.reason.clone()));
            return ask_each_time(Reason::Several(reasons));
        }
        if let Some(reason) = self.why_it_changes_the_set_up(access, &analysis) {
            return ask_each_time(reason);
        }
        if asked.is_some()
            && mode != ApprovalMode::ReadOnly
            && let Some(rule) = self.allowing(access)
            && self.judge_by_guards(access, &analysis, ApprovalMode::Auto).is_allowed()
        {
            return Verdict::Allow(Grounds::Permission((&rule).into()));
        }
        verdict
    }

    /// It is empty for a call that is no command.
    fn analysis_of(&self, access: &Access) -> Analysis {
        match access {
            Access::Command { command, folder, .. } => command::analyse(command, folder, &self.paths),
            _ => Analysis::default(),
        }
    }

    /// The set-up decides what runs unasked, so no change to it may go unseen.
    fn why_it_changes_the_set_up(&self, access: &Access, analysis: &Analysis) -> Option<Reason> {
        let paths = match access {
            Access::Write(path) => std::slice::from_ref(path),
            Access::Command { .. } => &analysis.written_paths,
            _ => return None,
        };
        let workspace = &self.workspace;
        for hook in &self.config.hooks {
            let mut scripts = hook.scripts.iter().filter_map(|script| resolve_links(script).ok());
            if let Some(script) = scripts.find(|script| paths.contains(script)) {
                return Some(Reason::HookScript { event: hook.event, script: workspace.display(&script) });
            }
        }
        let linked = resolve_links(&workspace.root().join(".claude")).ok()?;
        let path = paths.iter().find(|path| {
            let inner = path.strip_prefix(workspace.root()).unwrap_or(path);
            path.starts_with(&linked) || inner.iter().any(|part| part.eq_ignore_ascii_case(".claude"))
        })?;
        Some(Reason::ClaudeSettings(workspace.display(path)))
    }

    /// The refusal, if a rule denies the skill or agent file of this name.
    pub fn denial_of(&self, kind: ToolKind, name: &str) -> Option<Denial> {
        let rule = self.config.settings.safety.permissions.iter().find(|rule| {
            rule.stance == Stance::Deny
                && matches!(&rule.subject, Subject::Named(named, pattern) if *named == kind && pattern.matches(name))
        })?;
        Some(Denial::Permission(rule.into()))
    }

    /// Replaces the allow rules that hold for this turn alone.
    pub fn set_grants(&self, rules: Vec<Permission>) {
        *self.grants.lock() = rules;
    }

    /// Whether the rule matches the call, or any part of it.
    pub fn matches(&self, rule: &Permission, access: &Access) -> bool {
        !matching([rule].into_iter(), access, &self.analysis_of(access)).is_empty()
    }

    fn allow_rules(&self) -> Vec<Permission> {
        let written = self.config.settings.safety.permissions.iter().filter(|rule| rule.stance == Stance::Allow);
        written.chain(self.grants.lock().iter()).cloned().collect()
    }

    /// A rule that allows the whole call. Any narrower rule on commands is judged part by part instead.
    fn allowing(&self, access: &Access) -> Option<Permission> {
        self.allow_rules().into_iter().find(|rule| match (&rule.subject, access) {
            (Subject::Command(pattern), Access::Command { .. }) => pattern.0 == "*",
            (subject, _) => matches_directly(subject, access),
        })
    }

    /// Our rules for the parts of a command that an allow rule matches.
    pub(super) fn rules_for_parts(&self, analysis: &Analysis) -> Vec<Rule> {
        let mut rules = Vec::new();
        for rule in self.allow_rules() {
            let Subject::Command(pattern) = &rule.subject else { continue };
            if let Some(words) = pattern.leading_words() {
                rules.extend(Rule::written(words));
                continue;
            }
            for concern in analysis.concerns.iter().filter(|concern| matches_words(pattern, &concern.words)) {
                rules.push(Rule::Command {
                    words: concern.words.iter().map(|word| word.text.clone()).collect(),
                    open: false,
                });
            }
        }
        rules
    }
}

/// The rules that match the call, or any part of it.
fn matching<'a>(
    rules: impl Iterator<Item = &'a Permission>,
    access: &Access,
    analysis: &Analysis,
) -> Vec<&'a Permission> {
    let Access::Command { command, .. } = access else {
        return rules.filter(|rule| matches_directly(&rule.subject, access)).collect();
    };
    let is_match = |rule: &&Permission| match &rule.subject {
        Subject::Command(pattern) => {
            // Leading words are also found after options, as in `git -C x push`.
            let ban = pattern.leading_words().and_then(|words| Ban::new(words, None));
            ban.is_some_and(|ban| ban.broken_by(command, analysis) == Some(Match::Certain))
                || pattern.matches(command.trim())
                || analysis.invocations.iter().any(|words| matches_program(pattern, words))
        }
        Subject::Read(pattern) => analysis.read_paths.iter().any(|path| pattern.matches(path)),
        Subject::Write(pattern) => analysis.written_paths.iter().any(|path| pattern.matches(path)),
        _ => false,
    };
    rules.filter(is_match).collect()
}

fn matches_directly(subject: &Subject, access: &Access) -> bool {
    match (subject, access) {
        (Subject::Read(pattern), Access::Read(path)) | (Subject::Write(pattern), Access::Write(path)) => {
            pattern.matches(path)
        }
        (Subject::Host(pattern), Access::External { rule, is_host: true, .. }) => {
            pattern.matches(rule.to_lowercase().trim_end_matches('.'))
        }
        (Subject::External(pattern), Access::External { rule, .. }) => pattern.matches(&rule.to_lowercase()),
        _ => false,
    }
}

/// A rule may quote a word that the command does not, and the other way round.
fn matches_words(pattern: &Wildcard, words: &[Word]) -> bool {
    let texts: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
    let unquoted = shlex::split(&pattern.0).map(|words| Wildcard(words.join(" ")));
    !texts.is_empty() && unquoted.as_ref().unwrap_or(pattern).matches(&texts.join(" "))
}

/// Also where the program is given by its path.
fn matches_program(pattern: &Wildcard, words: &[Word]) -> bool {
    let mut bare = words.to_vec();
    if let Some(program) = bare.first_mut()
        && let Some(name) = Path::new(&program.text).file_name()
    {
        program.text = name.to_string_lossy().into_owned();
    }
    matches_words(pattern, words) || matches_words(pattern, &bare)
}
