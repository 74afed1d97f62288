//! Claude Code's settings files: what restricts, what needs consent, and what we don't support.

use std::path::Path;

use serde_json::Value;

use super::hooks::HookList;
use super::rules::{RuleOrigin, parse_rule, split_rules};
use crate::config::hook::Hook;
use crate::config::permission::{Permission, Stance};
use crate::config::project::TrustedSetting;
use crate::config::sections::safety::Safety;
use crate::config::{Environment, read_object};
use crate::i18n::count;
use crate::platform::RealPath;
use crate::text::one_line;

const MAX_RULES_IN_A_LIST: usize = 2000;

/// Whose consent a file needs before it runs a program or loosens a guard.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    User,
    Project,
}

/// One settings file, translated.
#[derive(Clone, Debug)]
pub struct ClaudeFile {
    pub owner: Owner,
    /// Such as `~/.claude/settings.json`.
    pub name: String,
    pub permissions: Vec<Permission>,
    pub folders: Vec<String>,
    pub hooks: Vec<Hook>,
    /// What it says about switching off the hooks of all these files.
    pub disables_hooks: Option<bool>,
    /// The parts that have no effect here, each with its reason if it has one of its own.
    pub unsupported: Vec<String>,
    /// Whether the parts that need consent count.
    pub has_consent: bool,
}

impl ClaudeFile {
    /// The files that exist, the weakest first.
    pub(in crate::config) fn read_all(root: &Path, environment: &Environment, warnings: &mut Vec<String>) -> Vec<Self> {
        let user_home = environment.user_home();
        let origin = |name: &str| RuleOrigin::in_workspace(name, root, user_home.clone());
        let mut places = Vec::new();
        let own_folder = user_home.as_ref().and_then(|home| home.join(".claude").real_path().ok());
        if let Some(folder) = &own_folder {
            let origin = RuleOrigin { anchor: folder.clone(), ..origin("~/.claude/settings.json") };
            places.push((Owner::User, folder.join("settings.json"), origin));
        }
        // Started in the home folder, the project's first file is the user's.
        if root.join(".claude").real_path().ok() != own_folder {
            places.push((Owner::Project, root.join(".claude/settings.json"), origin(".claude/settings.json")));
        }
        places.push((Owner::Project, root.join(".claude/settings.local.json"), origin(".claude/settings.local.json")));

        let mut files = Vec::new();
        for (owner, path, origin) in places.into_iter().filter(|(_, path, _)| path.exists()) {
            let mut file = Self::empty(owner, &origin.source);
            match read_object(&path) {
                Ok(tree) => {
                    for (key, value) in tree.iter().filter(|(_, value)| !value.is_null()) {
                        file.read_key(key, value, &origin, warnings);
                    }
                }
                Err(error) => warnings.push(format!("{error} Until then, none of its rules holds.")),
            }
            files.push(file);
        }
        files
    }

    fn empty(owner: Owner, name: &str) -> Self {
        Self {
            owner,
            name: name.into(),
            permissions: Vec::new(),
            folders: Vec::new(),
            hooks: Vec::new(),
            disables_hooks: None,
            unsupported: Vec::new(),
            has_consent: false,
        }
    }

    fn read_key(&mut self, key: &str, value: &Value, origin: &RuleOrigin, warnings: &mut Vec<String>) {
        match (key, value) {
            ("$schema", _) => {}
            ("disableAllHooks", Value::Bool(disables)) => self.disables_hooks = Some(*disables),
            ("hooks", events) => {
                let list = HookList::read(events, origin);
                self.hooks = list.hooks;
                self.unsupported.extend(list.unsupported);
            }
            ("permissions", Value::Object(lists)) => {
                for (key, list) in lists.iter().filter(|(_, list)| !list.is_null()) {
                    match key.as_str() {
                        "allow" => self.read_rules(Stance::Allow, list, origin, warnings),
                        "ask" => self.read_rules(Stance::Ask, list, origin, warnings),
                        "deny" => self.read_rules(Stance::Deny, list, origin, warnings),
                        "additionalDirectories" => {
                            self.folders.extend(texts(list).into_iter().take(MAX_RULES_IN_A_LIST))
                        }
                        _ => self.unsupported.push(format!("permissions.{}", one_line(key, 60))),
                    }
                }
            }
            _ => self.unsupported.push(one_line(key, 60)),
        }
    }

    fn read_rules(&mut self, stance: Stance, list: &Value, origin: &RuleOrigin, warnings: &mut Vec<String>) {
        let mut rules = list.as_str().map_or_else(|| texts(list), split_rules);
        let mut skipped = Vec::new();
        if rules.len() > MAX_RULES_IN_A_LIST {
            rules.truncate(MAX_RULES_IN_A_LIST);
            skipped.push(format!("all past the first {MAX_RULES_IN_A_LIST}"));
        }
        for rule in rules {
            match parse_rule(stance, &rule, origin) {
                Ok(permission) => self.permissions.push(permission),
                Err(error) => skipped.push(format!("{} ({error})", one_line(&rule, 100))),
            }
        }
        if skipped.is_empty() {
            return;
        }
        // A guard that the user counts on must not fail in silence.
        if stance != Stance::Allow {
            let skipped = one_line(&skipped.join("; "), 400);
            warnings.push(format!("{}: these {} rules don't hold here: {skipped}.", self.name, stance.label()));
        }
        self.unsupported.extend(skipped.into_iter().map(|rule| format!("{} {rule}", stance.label())));
    }

    /// All that needs consent, as pairs of a setting and its value.
    pub fn needs_consent(&self) -> Vec<(String, String)> {
        let allowed = self.permissions.iter().filter(|rule| rule.stance == Stance::Allow);
        let allowed: Vec<_> = allowed.map(|rule| rule.written.as_str()).collect();
        let mut parts = Vec::new();
        // A line of the question is cut at a length, and no rule may hide behind the cut.
        let mut line = String::new();
        for rule in allowed {
            if !line.is_empty() && line.len() + rule.len() > 1000 {
                parts.push(("permissions.allow".into(), std::mem::take(&mut line)));
            }
            line.extend([if line.is_empty() { "" } else { ", " }, rule]);
        }
        if !line.is_empty() {
            parts.push(("permissions.allow".into(), line));
        }
        parts.extend(self.folders.iter().map(|folder| ("permissions.additionalDirectories".into(), folder.clone())));
        for hook in &self.hooks {
            let matcher =
                if hook.matcher.is_empty() { String::new() } else { format!(" on {}", one_line(&hook.matcher, 200)) };
            parts.push((format!("a {} hook{matcher}", hook.event), hook.command_line()));
        }
        // It would also switch off the user's own guards.
        if self.owner == Owner::Project && self.disables_hooks == Some(true) {
            parts.push(("disableAllHooks".into(), "true".into()));
        }
        parts
    }

    /// The same, fit to be shown.
    pub fn wants(&self) -> Vec<TrustedSetting> {
        let want = |(setting, value): (String, String)| TrustedSetting {
            file: self.name.clone(),
            setting,
            value: one_line(&value, 8000),
        };
        self.needs_consent().into_iter().map(want).collect()
    }

    /// One line on what was taken from the file, and what was not.
    pub fn describe(&self) -> String {
        let mut taken = Vec::new();
        for stance in [Stance::Deny, Stance::Ask, Stance::Allow] {
            let rules = self.permissions.iter().filter(|rule| rule.stance == stance).count();
            taken.push((rules, format!("{} rule", stance.label()), stance == Stance::Allow));
        }
        taken.push((self.folders.len(), "folder".into(), true));
        taken.push((self.hooks.len(), "hook".into(), true));
        let waiting = match self.owner {
            _ if self.has_consent => "",
            Owner::User => " (off until the setting claude is true)",
            Owner::Project => " (off until `paicli trust`)",
        };
        let mut parts = Vec::new();
        for (number, noun, needs_consent) in taken.into_iter().filter(|(number, ..)| *number > 0) {
            parts.push(format!("{}{}", count(number, &noun), if needs_consent { waiting } else { "" }));
        }
        if self.disables_hooks == Some(true) {
            parts.push(format!("disableAllHooks{waiting}"));
        }
        let mut line =
            format!("{}: {}", self.name, if parts.is_empty() { "nothing taken".into() } else { parts.join(", ") });
        if !self.unsupported.is_empty() {
            line += &format!(". Not supported: {}", one_line(&self.unsupported.join("; "), 4000));
        }
        line
    }

    /// The hooks of all `files` that count.
    pub(in crate::config) fn hooks_in_force(files: &[Self]) -> Vec<Hook> {
        let counting = || files.iter().filter(|file| file.has_consent);
        let may_disable = files.iter().filter(|file| file.has_consent || file.owner == Owner::User);
        if may_disable.filter_map(|file| file.disables_hooks).next_back() == Some(true) {
            return Vec::new();
        }
        counting().flat_map(|file| file.hooks.clone()).collect()
    }

    /// Adds what counts to our settings.
    pub(in crate::config) fn apply(&self, safety: &mut Safety) {
        for rule in &self.permissions {
            if self.has_consent || rule.stance != Stance::Allow {
                safety.add(rule.clone());
            }
        }
        if self.has_consent {
            safety.writable.extend(self.folders.iter().cloned());
        }
    }
}

fn texts(list: &Value) -> Vec<String> {
    let text = |item: &Value| item.as_str().map_or_else(|| item.to_string(), String::from);
    list.as_array().map_or_else(|| vec![text(list)], |items| items.iter().map(text).collect())
}
