//! Reading a folder's settings, of which the project's own count only as far as it is trusted.

use std::path::Path;

use serde_json::Value;

use super::claude::rules::RuleOrigin;
use super::claude::{ClaudeFile, HookList, Owner};
use super::file::{self, SettingsFile};
use super::hook::Hook;
use super::project::ProjectFiles;
use super::sections::ui::LanguageSetting;
use super::{
    Config, ConfigError, Environment, Flags, Settings, Trust, TrustStatus, Vendors, key_variables, merge,
    open_workspace, sections, spelling, temp_folder, tree,
};
use crate::i18n::{message, tr};
use crate::text::one_line;

/// A folder's settings, and what was found out while they were read. A `Project` is opened from it.
pub struct Loaded {
    pub config: Config,
    pub trust: Trust,
    /// What was skipped.
    pub warnings: Vec<String>,
}

impl Loaded {
    /// Reads the user's and the project's settings, and keeps of the project's only what its trust allows. Blocking.
    pub fn read(flags: Flags, environment: Environment) -> Result<Self, ConfigError> {
        let workspace = open_workspace(flags.cwd.as_deref().unwrap_or(Path::new(".")), &flags.add_dir, &environment)?;
        let home = environment.paicli_home()?;
        let mut warnings = Vec::new();
        let user = SettingsFile::read(home.join("config.json"), &mut warnings)?;
        let own_settings = layered(&user, &SettingsFile::default())?;
        if let Some(language) = environment.get("PAICLI_LANG")
            && LanguageSetting::parse(language).is_none()
        {
            let language = one_line(language, 40);
            warnings.push(tr!("PAICLI_LANG is \"%{language}\", and is skipped. Set it to en, zh or auto.", language));
        }

        let asked = ProjectFiles::read(workspace.root(), &home, &user, &mut warnings)?;
        let hash = asked.unreadable.clone().map_or_else(|| Ok(asked.hash()), Err);
        let mut claude_files = ClaudeFile::read_all(workspace.root(), &environment, &mut warnings);
        let trust = Trust::read(&home, &workspace, hash, asked.wants(&own_settings), &claude_files, &asked.borrowed);
        warnings.extend(trust.obstacle());
        let trusted = trust.status == TrustStatus::Trusted;
        let (project, mut dotenv) = if trusted {
            (asked.settings.clone(), asked.variables.clone())
        } else {
            asked.harmless_part(&own_settings)
        };
        if trust.borrowed_status == TrustStatus::Trusted {
            dotenv.extend(asked.borrowed.clone());
        }

        let claude = own_settings.claude;
        let mut settings = if project.tree.is_empty() { own_settings } else { layered(&user, &project)? };
        settings.claude = claude;
        let mut claude_folders = Vec::new();
        for file in &mut claude_files {
            file.has_consent = match file.owner {
                Owner::User => claude == Some(true),
                Owner::Project => trust.claude_status == TrustStatus::Trusted,
            };
            file.apply(&mut settings.safety);
            claude_folders.extend(file.add_folders(&workspace, &temp_folder(&environment), &mut settings.safety));
        }
        flags.add_rules(&mut settings.safety, workspace.root(), &environment, &mut warnings)?;
        let mut hooks = own_hooks(&user, &project, workspace.root(), &environment, &mut warnings);
        hooks.extend(ClaudeFile::hooks_in_force(&claude_files));
        warnings
            .extend(flags.protect.iter().chain(&settings.safety.protect).filter_map(|glob| spelling::slashes(glob)));
        let vendors = Vendors::new(&[&user, &project]);
        let key_names = key_variables(&vendors);
        let own_keys =
            key_names.iter().filter_map(|name| environment.get(name)).map(String::from).chain(user.secrets());
        let in_dotenv = asked
            .variables
            .into_iter()
            .chain(asked.borrowed)
            .filter(|(name, _)| file::names_a_key(name))
            .map(|(_, key)| key);
        // Otherwise a project could hide any word from the model by calling it a key.
        let project_keys = in_dotenv.chain(asked.settings.secrets()).filter(|key| trusted || looks_like_key(key));
        let keys = own_keys.chain(project_keys).collect();
        let config = Config {
            home,
            root: workspace.root().into(),
            flags,
            environment,
            settings,
            vendors,
            keys,
            trusted,
            claude_files,
            claude_folders,
            hooks,
            user,
            project,
            dotenv,
        };
        Ok(Self { config, trust, warnings })
    }
}

fn own_hooks(
    user: &SettingsFile,
    project: &SettingsFile,
    root: &Path,
    environment: &Environment,
    warnings: &mut Vec<String>,
) -> Vec<Hook> {
    let mut hooks = Vec::new();
    for (file, name) in [(user, "config.json"), (project, ".paicli/config.json")] {
        let Some(events) = file.tree.get("hooks") else { continue };
        let list = HookList::read(events, &RuleOrigin::in_workspace(name, root, environment.user_home()));
        for skipped in &list.unsupported {
            warnings.push(tr!("%{path}: skipped %{skipped}.", path = file.path.display(), skipped));
        }
        hooks.extend(list.hooks);
    }
    hooks
}

/// The project's values replace the user's, but its harmless lists are added to the user's.
fn layered(user: &SettingsFile, project: &SettingsFile) -> Result<Settings, ConfigError> {
    let mut merged = user.tree.clone();
    merge(&mut merged, &project.tree);
    for key in sections::harmless_keys() {
        let path: Vec<_> = key.split('.').collect();
        if let [Some(Value::Array(own)), Some(Value::Array(added))] =
            [user, project].map(|file| tree::get(&file.tree, &path))
        {
            tree::set(&mut merged, &path, own.iter().chain(added).cloned().collect());
        }
    }
    tree::typed(&merged.into()).map_err(|mismatch| ConfigError::File {
        file: project.path.clone(),
        cause: message!("at %{path}: %{cause}", path = mismatch.path.join("."), cause = mismatch.cause),
    })
}

fn looks_like_key(text: &str) -> bool {
    text.len() >= 12 && text.chars().all(|c| c.is_ascii_graphic()) && !text.chars().all(|c| c.is_ascii_alphabetic())
}
