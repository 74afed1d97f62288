//! Finding skills, command files and agent files. The folders are read afresh each time, so a change works at once.

mod agents;
mod command_files;
mod disabled;
mod files;
mod grants;
mod manifest;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use agents::AgentFile;
pub use files::read_text;
use manifest::Manifest;
use serde::Serialize;

use crate::config::Config;
use crate::i18n::{Message, count, message, tr};
use crate::protocol::Profile;
use crate::text::{estimate_tokens, one_line};
use crate::workspace::{Workspace, read_user_text};

const MAX_SKILL_BYTES: u64 = 256 << 10;
const MAX_SKILLS_IN_A_FOLDER: usize = 1000;
pub const MANIFEST_FILE: &str = "SKILL.md";

/// The folders that other agents use too, in the project and in the user's home.
const SHARED_FOLDERS: [&str; 2] = [".agents/skills", ".claude/skills"];

const BUILT_IN: [&str; 5] = [
    include_str!("../../skills/code-review/SKILL.md"),
    include_str!("../../skills/commit/SKILL.md"),
    include_str!("../../skills/debug-test/SKILL.md"),
    include_str!("../../skills/web-research/SKILL.md"),
    include_str!("../../skills/write-skill/SKILL.md"),
];

/// Finds a workspace's skills, command files and agent files. It keeps no cache, so its methods read the disk.
#[derive(Clone)]
pub struct Skills {
    config: Arc<Config>,
    workspace: Workspace,
}

/// Where a skill or an agent file comes from. If names collide, the earlier variant wins.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Project,
    User,
    BuiltIn,
}

impl Source {
    /// The source's name in the user's language.
    pub fn label(self) -> &'static str {
        match self {
            Self::Project => tr!("project"),
            Self::User => tr!("user"),
            Self::BuiltIn => tr!("built-in"),
        }
    }
}

/// A skill or command file that was read successfully, and where it is.
pub struct Skill {
    pub manifest: Manifest,
    pub source: Source,
    /// `None` for a built-in skill and for a command file.
    pub folder: Option<PathBuf>,
    /// The command file that it is.
    pub file: Option<PathBuf>,
}

/// A skill, command file or agent file that can't be used, and the reason.
pub struct Rejected {
    pub name: String,
    pub source: Source,
    pub folder: PathBuf,
    pub reason: Message,
}

/// The skills that a scan found: the source with the highest precedence first, and by name within a folder.
#[derive(Default)]
pub struct Found {
    pub skills: Vec<Skill>,
    /// Those that the user has turned off.
    pub disabled: Vec<Skill>,
    pub rejected: Vec<Rejected>,
}

impl Skills {
    pub fn new(config: Arc<Config>, workspace: Workspace) -> Self {
        Self { config, workspace }
    }

    /// Reads all skills and command files, and sets apart those that the user has turned off.
    pub fn scan(&self) -> Found {
        let mut found = self.scan_with_disabled();
        // A file that can't be read is named at the start, and in the list of skills.
        let names = self.disabled_names().unwrap_or_default();
        let is_off = |skill: &mut Skill| names.iter().any(|name| name.trim().to_lowercase() == skill.manifest.name);
        found.disabled = found.skills.extract_if(.., is_off).collect();
        found
    }

    /// Reads all skills and command files, as if none were turned off.
    pub fn scan_with_disabled(&self) -> Found {
        let home = self.config.environment.user_home();
        // Of two skills of one name, the one nearer to the start folder wins.
        let project = self.workspace.top_down().into_iter().rev().flat_map(|folder| {
            [".paicli/skills"].iter().chain(&SHARED_FOLDERS).map(move |name| (folder.join(name), Source::Project))
        });
        let shared = home.iter().flat_map(|home| SHARED_FOLDERS.map(|name| home.join(name)));
        let user = [self.config.home.join("skills")].into_iter().chain(shared).map(|folder| (folder, Source::User));
        let mut found = Found::default();
        // Started in the home folder, the project's folders are the user's too.
        let mut visited = HashSet::new();
        for (parent, source) in project.chain(user).filter(|(parent, _)| visited.insert(parent.clone())) {
            for folder in skill_folders(&parent) {
                found.read(folder, source);
            }
        }
        found.read_command_files(&self.config);
        for manifest in BUILT_IN.iter().filter_map(|text| Manifest::parse(text, "").ok()) {
            found.add(Skill { manifest, source: Source::BuiltIn, folder: None, file: None });
        }
        found
    }

    /// The enabled skill of this name. The error says why there is none, and what there is instead.
    pub fn find(&self, name: &str) -> Result<Skill, Message> {
        let mut found = self.scan();
        let wanted = name.trim().trim_start_matches('/').to_lowercase();
        if let Some(at) = found.skills.iter().position(|skill| skill.manifest.name == wanted) {
            return Ok(found.skills.swap_remove(at));
        }
        if found.disabled.iter().any(|skill| skill.manifest.name == wanted) {
            return Err(message!("The skill %{name} is turned off. /skill on %{name} turns it on.", name = wanted));
        }
        if let Some(rejected) = found.rejected.iter().find(|rejected| rejected.name.to_lowercase() == wanted) {
            return Err(message!(
                "The skill in %{folder} was rejected: %{reason}.",
                folder = rejected.folder.display(),
                reason = rejected.reason
            ));
        }
        let names: Vec<_> = found.offered(Profile::Full).into_iter().map(|manifest| manifest.name.as_str()).collect();
        Err(message!(
            "There is no skill \"%{name}\". The skills are: %{names}.",
            name = one_line(name, 80),
            names = names.join(", ")
        ))
    }

    /// The text of the skills layer, trimmed to its share of `context_window`.
    pub fn index(&self, context_window: u64, profile: Profile) -> String {
        index_within(&self.scan().offered(profile), (context_window / 32).clamp(200, 4000))
    }
}

impl Found {
    /// Whether a skill has this name. A rejected or disabled one counts, so that its reason can be given.
    pub fn has(&self, name: &str) -> bool {
        let names = self.skills.iter().chain(&self.disabled).map(|skill| &skill.manifest.name);
        names.chain(self.rejected.iter().map(|bad| &bad.name)).any(|known| known.to_lowercase() == name.to_lowercase())
    }

    /// The skills that a model is told of. The lean profile leaves out the built-in ones.
    pub fn offered(&self, profile: Profile) -> Vec<&Manifest> {
        let skills = self.skills.iter().filter(|skill| profile == Profile::Full || skill.source != Source::BuiltIn);
        skills.map(|skill| &skill.manifest).filter(|manifest| manifest.for_model).collect()
    }

    fn add(&mut self, skill: Skill) {
        if !self.skills.iter().any(|known| known.manifest.name == skill.manifest.name) {
            self.skills.push(skill);
        }
    }

    fn read(&mut self, folder: PathBuf, source: Source) {
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        match read_manifest(&folder).and_then(|text| Manifest::parse(&text, &name)) {
            Ok(manifest) => self.add(Skill { manifest, source, folder: Some(folder), file: None }),
            Err(reason) => self.rejected.push(Rejected { name, source, folder, reason }),
        }
    }
}

/// A dangling symlink counts, so that it is listed with its reason.
fn skill_folders(parent: &Path) -> Vec<PathBuf> {
    let entries = parent.read_dir().into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let mut folders: Vec<_> =
        visible.map(|entry| entry.path()).filter(|path| !path.is_file()).take(MAX_SKILLS_IN_A_FOLDER).collect();
    folders.sort();
    folders
}

fn read_manifest(folder: &Path) -> Result<String, Message> {
    let read = |file: &Path| {
        read_user_text(file, MAX_SKILL_BYTES)
            .map_err(|error| message!("%{file} can't be read: %{error}", file = MANIFEST_FILE, error))
    };
    if let Some(text) = read(&folder.join(MANIFEST_FILE))? {
        return Ok(text);
    }
    let entries = folder.read_dir().map_err(|error| message!("its folder can't be opened: %{error}", error))?;
    let other_case = entries.flatten().find(|entry| entry.file_name().eq_ignore_ascii_case(MANIFEST_FILE));
    let file = other_case.ok_or(message!("its folder has no %{file}", file = MANIFEST_FILE))?;
    read(&file.path())?.ok_or(message!("%{file} is a symlink to nothing", file = MANIFEST_FILE))
}

/// Descriptions get shorter before any name is left out.
fn index_within(skills: &[&Manifest], tokens: u64) -> String {
    let described = |columns| {
        let line = |skill: &&Manifest| format!("- {}: {}", skill.name, one_line(&skill.description, columns));
        skills.iter().map(line).collect::<Vec<_>>().join("\n")
    };
    let mut shorter = [2048, 400, 200, 100, 50].into_iter().map(described);
    shorter.find(|index| estimate_tokens(index) <= tokens).unwrap_or_else(|| {
        let mut spent = 0;
        let fits = |name: &&str| {
            spent += estimate_tokens(name) + 1;
            spent <= tokens
        };
        let names: Vec<_> = skills.iter().map(|skill| skill.name.as_str()).take_while(fits).collect();
        match skills.len() - names.len() {
            0 => names.join(", "),
            left_out => format!("{} and {}", names.join(", "), count(left_out, "other")),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_skill_is_valid() {
        for text in BUILT_IN {
            assert!(!Manifest::parse(text, "").unwrap().body.is_empty());
        }
    }

    #[test]
    fn a_crowded_index_shortens_descriptions_and_then_counts_the_rest() {
        let text = format!("---\ndescription: {}\n---\nbody", "发布说明 ".repeat(100));
        let skills: Vec<_> = (0..300).map(|n| Manifest::parse(&text, &format!("skill-{n}")).unwrap()).collect();
        let skills: Vec<_> = skills.iter().collect();
        let few = index_within(&skills[..8], 250);
        assert!(few.contains("- skill-7: 发布说明") && estimate_tokens(&few) <= 250, "{few}");
        let many = index_within(&skills, 250);
        assert!(many.ends_with("others") && estimate_tokens(&many) <= 250, "{many}");
    }
}
