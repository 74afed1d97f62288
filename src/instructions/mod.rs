//! PAI.md and files like it, trimmed to their share of a model's window.

mod files;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use files::InstructionFiles;
use parking_lot::Mutex;

use crate::config::Config;
use crate::i18n::tr;
use crate::protocol::{Client, Level};
use crate::text::fit::WindowShare;
use crate::workspace::Workspace;

const PROJECT_SHARE: WindowShare = WindowShare { one_in: 10, max_tokens: 16_000 };
const FOLDER_SHARE: WindowShare = WindowShare { one_in: 25, max_tokens: 4000 };

/// Reads a project's instruction files afresh each time, and remembers which problems the user has been told of.
pub struct Instructions {
    config: Arc<Config>,
    workspace: Workspace,
    problems: Mutex<Problems>,
}

#[derive(Default)]
struct Problems {
    met: HashSet<String>,
    not_yet_shown: Vec<String>,
}

impl Instructions {
    pub fn new(config: Arc<Config>, workspace: Workspace) -> Self {
        Self { config, workspace, problems: Mutex::default() }
    }

    /// The text of the project-memory layer.
    pub fn of_project(&self, window: u64) -> String {
        self.trimmed(InstructionFiles::of_project(&self.config, &self.workspace), PROJECT_SHARE.of(window))
    }

    /// The name and the instructions of each folder above `paths` that has any and is not `known`.
    pub fn of_folders_above(&self, paths: &[PathBuf], known: &[String], window: u64) -> Vec<(String, String)> {
        let workspace = &self.workspace;
        let mut found = Vec::new();
        for folder in paths.iter().flat_map(|path| path.ancestors()).collect::<BTreeSet<_>>() {
            let name = workspace.display(folder);
            let is_settings = folder.ends_with(".paicli") || folder.ends_with(".claude");
            let is_nested = workspace.is_in_project(folder) && !workspace.top_down().contains(&folder) && !is_settings;
            if !is_nested || known.contains(&name) || !folder.is_dir() {
                continue;
            }
            let text = self.trimmed(InstructionFiles::of_folder(workspace, folder), FOLDER_SHARE.of(window));
            if !text.is_empty() {
                found.push((name, text));
            }
        }
        found
    }

    /// Tells the user, once, of files that could not be used.
    pub fn show_warnings(&self, client: &Client) {
        for problem in std::mem::take(&mut self.problems.lock().not_yet_shown) {
            client.notice(Level::Warning, problem);
        }
    }

    fn trimmed(&self, mut files: InstructionFiles, tokens: u64) -> String {
        if files.tokens() > tokens {
            let names: Vec<_> = files.sections.iter().map(|section| section.name.as_str()).collect();
            let problem = tr!(
                "The instructions in %{names} are cut to %{tokens} tokens. Shorten them.",
                names = names.join(", "),
                tokens
            );
            files.problems.push(problem);
        }
        let mut problems = self.problems.lock();
        for problem in &files.problems {
            if problems.met.insert(problem.clone()) {
                problems.not_yet_shown.push(problem.clone());
            }
        }
        files.within(tokens)
    }
}
