//! Command files: skills that are one Markdown file each.

use std::path::{Path, PathBuf};

use super::manifest::Manifest;
use super::{Found, MAX_SKILL_BYTES, MAX_SKILLS_IN_A_FOLDER, Rejected, Skill, Source};
use crate::config::Config;
use crate::i18n::{Message, message};
use crate::platform::RealPath;
use crate::workspace::read_user_text;

const MAX_FOLDER_DEPTH: usize = 5;

/// A Markdown file in one of the folders of commands or agents.
pub struct MarkdownFile {
    pub path: PathBuf,
    /// Its path in that folder, with `:` for `/` and no ending.
    pub name: String,
    pub source: Source,
    /// The error is the reason for rejecting it.
    pub text: Result<String, Message>,
}

/// The files of the folders called `kind`: the project's first, and ours before Claude Code's.
pub fn markdown_files(kind: &str, config: &Config) -> Vec<MarkdownFile> {
    let root = config.root();
    let mut own = vec![config.home.join(kind)];
    own.extend(config.environment.user_home().map(|home| home.join(".claude").join(kind)));
    let project = [".paicli", ".claude"].map(|folder| root.join(folder).join(kind));
    let project: Vec<_> = project.into_iter().filter(|folder| !own.contains(folder)).collect();
    let folders =
        project.iter().map(|folder| (folder, Source::Project)).chain(own.iter().map(|folder| (folder, Source::User)));
    let mut files = Vec::new();
    for (folder, source) in folders.filter(|(folder, _)| folder.is_dir()) {
        let mut walk = ignore::WalkBuilder::new(folder);
        walk.standard_filters(false).hidden(true).follow_links(true).max_depth(Some(MAX_FOLDER_DEPTH));
        for entry in walk.sort_by_file_name(Ord::cmp).build().flatten().take(MAX_SKILLS_IN_A_FOLDER) {
            let path = entry.into_path();
            if is_markdown(&path) && path.is_file() {
                let inner = path.strip_prefix(folder).unwrap_or(&path).with_extension("");
                let name = inner.to_string_lossy().replace(std::path::is_separator, ":");
                files.push(MarkdownFile { text: read(&path, source, config), path, name, source });
            }
        }
    }
    files
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"))
}

/// Such a file needs no front matter, so a project's symlink could otherwise send any file to the model.
fn read(path: &Path, source: Source, config: &Config) -> Result<String, Message> {
    let real = path.real_path().map_err(|error| message!("it can't be read: %{error}", error))?;
    if source == Source::Project && !(is_markdown(&real) && (config.trusted || real.starts_with(config.root()))) {
        return Err(message!("it is a symlink to a file that is not the project's Markdown"));
    }
    Ok(read_user_text(&real, MAX_SKILL_BYTES)
        .map_err(|error| message!("it can't be read: %{error}", error))?
        .unwrap_or_default())
}

impl Found {
    pub(super) fn read_command_files(&mut self, config: &Config) {
        for MarkdownFile { path, name, source, text } in markdown_files("commands", config) {
            match text.and_then(|text| Manifest::of_command(&text, &name)) {
                Ok(manifest) => self.add(Skill { manifest, source, folder: None, file: Some(path) }),
                Err(reason) => self.rejected.push(Rejected { name, source, folder: path, reason }),
            }
        }
    }
}
