//! Claude Code's settings files: what restricts, what needs consent, and what we don't support.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::hooks::HookList;
use super::rules::{RuleOrigin, parse_rule, split_rules};
use crate::config::hook::Hook;
use crate::config::permission::{Permission, Stance};
use crate::config::project::TrustedSetting;
use crate::config::sections::safety::Safety;
use crate::config::{Environment, read_object};
use crate::i18n::{Message, count, for_user, message, tr};
use crate::platform::RealPath;
use crate::text::one_line;
use crate::workspace::Workspace;

const MAX_RULES_IN_A_LIST: usize = 2000;
/// The folders of `.claude/` that have an effect in Claude Code, and none here.
const UNSUPPORTED_FOLDERS: [&str; 3] = ["output-styles", "plugins", "workflows"];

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
                Err(error) => warnings.push(tr!("%{error} Until then, none of its rules holds.", error)),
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
            skipped.push(tr!("all past the first %{limit}", limit = MAX_RULES_IN_A_LIST));
        }
        for rule in rules {
            match parse_rule(stance, &rule, origin) {
                Ok(permission) => self.permissions.push(permission),
                Err(error) => skipped.push(format!("{} ({error:#})", one_line(&rule, 100))),
            }
        }
        if skipped.is_empty() {
            return;
        }
        // A guard that the user counts on must not fail in silence.
        if stance != Stance::Allow {
            let skipped = one_line(&skipped.join("; "), 400);
            warnings.push(tr!(
                "%{name}: these %{label} rules don't hold here: %{skipped}.",
                name = self.name,
                label = stance.label(),
                skipped
            ));
        }
        self.unsupported.extend(skipped.into_iter().map(|rule| format!("{} {rule}", stance.label())));
    }

    /// All that needs consent, as pairs of a setting and its value. Trust keeps a hash of their English form.
    pub fn needs_consent(&self) -> Vec<(Message, String)> {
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
            let setting = if hook.matcher.is_empty() {
                message!("a %{event} hook", event = hook.event)
            } else {
                message!("a %{event} hook on %{matcher}", event = hook.event, matcher = one_line(&hook.matcher, 200))
            };
            parts.push((setting, hook.command_line()));
        }
        // It would also switch off the user's own guards.
        if self.owner == Owner::Project && self.disables_hooks == Some(true) {
            parts.push(("disableAllHooks".into(), "true".into()));
        }
        parts
    }

    /// All that needs consent, in the form that is shown to the user.
    pub fn wants(&self) -> Vec<TrustedSetting> {
        let want = |(setting, value): (Message, String)| TrustedSetting {
            file: self.name.clone(),
            setting: for_user(setting),
            value: one_line(&value, 8000),
        };
        self.needs_consent().into_iter().map(want).collect()
    }

    /// One line on what was taken from the file, and what was not.
    pub fn describe(&self) -> String {
        let rules = |stance| self.permissions.iter().filter(|rule| rule.stance == stance).count();
        let taken = [
            (rules(Stance::Deny), count(rules(Stance::Deny), "deny rule"), false),
            (rules(Stance::Ask), count(rules(Stance::Ask), "ask rule"), false),
            (rules(Stance::Allow), count(rules(Stance::Allow), "allow rule"), true),
            (self.folders.len(), count(self.folders.len(), "folder"), true),
            (self.hooks.len(), count(self.hooks.len(), "hook"), true),
        ];
        let waiting = match self.owner {
            _ if self.has_consent => "",
            Owner::User => tr!(" (off until the setting claude is true)"),
            Owner::Project => tr!(" (off until `paicli trust`)"),
        };
        let mut parts = Vec::new();
        for (_, counted, needs_consent) in taken.into_iter().filter(|(number, ..)| *number > 0) {
            parts.push(format!("{counted:#}{}", if needs_consent { waiting } else { "" }));
        }
        if self.disables_hooks == Some(true) {
            parts.push(format!("disableAllHooks{waiting}"));
        }
        let mut line =
            format!("{}: {}", self.name, if parts.is_empty() { tr!("nothing taken").into() } else { parts.join(", ") });
        if !self.unsupported.is_empty() {
            line += &tr!(". Not supported: %{unsupported}", unsupported = one_line(&self.unsupported.join("; "), 4000));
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

    /// Adds the rules that count to our settings.
    pub(in crate::config) fn apply(&self, safety: &mut Safety) {
        for rule in &self.permissions {
            if self.has_consent || rule.stance != Stance::Allow {
                safety.add(rule.clone());
            }
        }
    }

    /// Adds its folders to the workspace, if it has consent, and returns those that were not in it before.
    pub(in crate::config) fn add_folders(
        &mut self,
        workspace: &Workspace,
        temp: &Path,
        safety: &mut Safety,
    ) -> Vec<PathBuf> {
        let mut added = Vec::new();
        if !self.has_consent {
            return added;
        }
        for written in &self.folders {
            let shown = one_line(written, 100);
            // A team's file often names a folder that only some machines have, so this is no warning.
            let Ok(folder) = workspace.find_folder(Path::new(written.trim())) else {
                let skipped = message!("the folder %{shown} (it does not exist here)", shown);
                self.unsupported.push(for_user(skipped));
                continue;
            };
            if workspace.folder_of(&folder).is_some() {
                continue;
            }
            // Undo in the temporary folder would take back what other programs wrote there.
            if !temp.starts_with(&folder) && workspace.add_folder(&folder).is_ok() {
                added.push(folder);
            } else {
                safety.writable.push(written.clone());
                let limit = message!("undo in the folder %{shown} (it can only be written to)", shown);
                self.unsupported.push(for_user(limit));
            }
        }
        added
    }
}

/// The project's and the user's folders that we don't support, such as `~/.claude/plugins/`.
pub fn unsupported_folders(root: &Path, environment: &Environment) -> Vec<String> {
    let user_home = environment.user_home().filter(|home| home != root);
    let mut found = Vec::new();
    for (parent, shown) in [(Some(root), ""), (user_home.as_deref(), "~/")] {
        for name in UNSUPPORTED_FOLDERS {
            if parent.is_some_and(|parent| parent.join(".claude").join(name).is_dir()) {
                found.push(format!("{shown}.claude/{name}/"));
            }
        }
    }
    found
}

fn texts(list: &Value) -> Vec<String> {
    let text = |item: &Value| item.as_str().map_or_else(|| item.to_string(), String::from);
    list.as_array().map_or_else(|| vec![text(list)], |items| items.iter().map(text).collect())
}
