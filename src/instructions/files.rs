//! PAI.md and files like it, which tell the model how to work here.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::config::Config;
use crate::i18n::{Message, message, tr, translate};
use crate::text::fit::{fair_cap, fit};
use crate::text::{estimate_tokens, head, is_in_secret_folder, is_secret_name, one_line};
use crate::workspace::{Workspace, read_user_text, resolve_links};

const PROJECT_FILES: [&str; 7] =
    ["PAI.md", ".paicli/PAI.md", "PAI.local.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
const RULES_FOLDER: &str = ".claude/rules";
const MAX_FILE_BYTES: u64 = 8 << 20;
/// More than any budget takes of one file.
const USED_CHARS: usize = 100_000;
const MAX_FILES: usize = 64;
const MAX_IMPORT_DEPTH: usize = 5;

/// One file, with its imports in place.
pub struct Section {
    pub name: String,
    pub text: String,
}

/// Why a file of instructions, or one that it imports, is left out.
#[derive(Debug, thiserror::Error)]
enum UnusableFile {
    Unreadable(io::Error),
    Missing,
    NotText,
    OutsideProject,
    MayHoldSecrets,
    TooManyImports,
}

impl fmt::Display for UnusableFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Unreadable(error) => Message::of(error),
            Self::Missing => message!("it does not exist"),
            Self::NotText => message!("it is not text"),
            Self::OutsideProject => message!("it is outside the project"),
            Self::MayHoldSecrets => message!("it may hold secrets"),
            Self::TooManyImports => message!(
                "imports go at most %{depth} deep, to %{files} files in all",
                depth = MAX_IMPORT_DEPTH,
                files = MAX_FILES
            ),
        };
        message.fmt(f)
    }
}

/// The files that have been read for one prompt layer or one folder, with their imports.
pub struct InstructionFiles<'a> {
    workspace: &'a Workspace,
    pub sections: Vec<Section>,
    /// What could not be read, in words for the user.
    pub problems: Vec<String>,
    read: HashSet<PathBuf>,
}

impl<'a> InstructionFiles<'a> {
    /// The user's own file, and those from the repository's root down to the start folder.
    pub fn of_project(config: &Config, workspace: &'a Workspace) -> Self {
        let mut instructions = Self::none(workspace);
        if let Some(own) = spelled(&config.home, "PAI.md") {
            instructions.add(&own, "the user's PAI.md".into(), true);
        } else if let Some(own) = config.user_folder("~/.claude").and_then(|folder| spelled(&folder, "CLAUDE.md")) {
            instructions.add(&own, "the user's CLAUDE.md".into(), true);
        }
        for folder in workspace.top_down() {
            instructions.add_folder(folder);
        }
        instructions
    }

    /// The instruction files of this one folder, without those of the folders above it.
    pub fn of_folder(workspace: &'a Workspace, folder: &Path) -> Self {
        let mut instructions = Self::none(workspace);
        instructions.add_folder(folder);
        instructions
    }

    /// All sections within `tokens`. Short files stay whole, and long ones lose their middle.
    pub fn within(&self, tokens: u64) -> String {
        let cap = fair_cap(self.sections.iter().map(|section| estimate_tokens(&section.text)), tokens);
        let render = |section: &Section| format!("## From {}\n{}", section.name, fit(&section.text, cap));
        self.sections.iter().map(render).collect::<Vec<_>>().join("\n\n")
    }

    /// The estimated tokens of all sections, before any is cut.
    pub fn tokens(&self) -> u64 {
        self.sections.iter().map(|section| estimate_tokens(&section.text)).sum()
    }

    fn none(workspace: &'a Workspace) -> Self {
        Self { workspace, sections: Vec::new(), problems: Vec::new(), read: HashSet::new() }
    }

    fn add_folder(&mut self, folder: &Path) {
        let mut files: Vec<_> = PROJECT_FILES.iter().filter_map(|name| spelled(folder, name)).collect();
        files.extend(rule_files(&folder.join(RULES_FOLDER)));
        for file in files {
            self.add(&file, self.workspace.display(&file), false);
        }
    }

    fn add(&mut self, file: &Path, name: String, is_own: bool) {
        match self.expand(file, is_own, 0) {
            // Projects often keep a copy of one file under each agent's name.
            Ok(text) if text.is_empty() || self.sections.iter().any(|section| section.text == text) => {}
            Ok(text) => self.sections.push(Section { name, text }),
            Err(why) => self.problems.push(tr!(
                "The instructions in %{name} are not used: %{why}.",
                name = translate(&name),
                why
            )),
        }
    }

    /// Empty for a file that has been read already, which also ends a circle of imports.
    fn expand(&mut self, file: &Path, is_own: bool, depth: usize) -> Result<String, UnusableFile> {
        let path = resolve_links(file).map_err(UnusableFile::Unreadable)?;
        // A repository's file must not be a way to send the user's other files to the model.
        if !is_own && !self.workspace.is_in_project(&path) {
            return Err(UnusableFile::OutsideProject);
        }
        if depth > MAX_IMPORT_DEPTH || self.read.len() >= MAX_FILES {
            return Err(UnusableFile::TooManyImports);
        }
        if holds_secrets(path.strip_prefix(self.workspace.top()).unwrap_or(&path)) {
            return Err(UnusableFile::MayHoldSecrets);
        }
        if !self.read.insert(path.clone()) {
            return Ok(String::new());
        }
        let text =
            read_user_text(&path, MAX_FILE_BYTES).map_err(UnusableFile::Unreadable)?.ok_or(UnusableFile::Missing)?;
        if text.contains('\0') {
            return Err(UnusableFile::NotText);
        }
        let mut lines = Vec::new();
        let mut in_code = false;
        for line in head(&text, USED_CHARS).lines() {
            in_code ^= ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
            let import = if in_code { None } else { line.trim().strip_prefix('@') };
            let imported = import.and_then(|written| self.import(written.trim(), file, is_own, depth));
            lines.push(imported.unwrap_or_else(|| line.into()));
        }
        Ok(lines.join("\n").trim().into())
    }

    /// `None` leaves the line as it is: it may be a mention or an annotation.
    fn import(&mut self, written: &str, from: &Path, is_own: bool, depth: usize) -> Option<String> {
        let workspace = &self.workspace;
        let beside = crate::platform::locate(from.parent()?, written).ok()?;
        let is_beside = beside.exists();
        let file = if is_beside { beside } else { workspace.resolve(written).ok()? };
        let is_path = written.contains(['.', '/']) && !written.contains([' ', '(']);
        if written.is_empty() || !(is_path || file.is_file()) {
            return None;
        }
        let written = one_line(written, 200);
        let from = workspace.display(from);
        let expanded = self.expand(&file, is_own && is_beside, depth + 1);
        if let Err(why) = &expanded
            && self.problems.len() < MAX_FILES
        {
            self.problems.push(tr!("@%{written} in %{from} is not imported: %{why}.", written, from, why));
        }
        expanded.ok()
    }
}

/// The Markdown files at any depth of a folder, by name.
fn rule_files(folder: &Path) -> Vec<PathBuf> {
    if !folder.is_dir() {
        return Vec::new();
    }
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).sort_by_file_name(Ord::cmp).build();
    let paths = walk.flatten().take(MAX_FILES * 16).map(ignore::DirEntry::into_path);
    paths
        .filter(|path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md")))
        .take(MAX_FILES)
        .collect()
}

/// The file of this name, in the letter cases that people use.
fn spelled(folder: &Path, name: &str) -> Option<PathBuf> {
    let lower = name.to_lowercase();
    let capital = head(name, 1).to_string() + lower.get(1..)?;
    let spellings = [name.into(), lower, capital, name.replace(".md", ".MD")];
    spellings.iter().map(|name: &String| folder.join(name)).find(|path| path.exists())
}

/// Stricter than the path guard, since an import is sent without a question.
fn holds_secrets(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    is_secret_name(&name)
        || is_in_secret_folder(path)
        || (name.starts_with("id_") && !name.ends_with(".md"))
        || path.iter().any(|part| part == ".git")
}
