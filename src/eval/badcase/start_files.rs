//! Which of the workspace's files a case takes along.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::recording::RecordedTurn;
use crate::engine::Project;

/// A project within both limits is taken whole, since nobody can say what its commands read.
const WHOLE_PROJECT_FILES: usize = 200;
const WHOLE_PROJECT_BYTES: u64 = 1 << 20;

/// Picks the files that a case needs, as relative paths. Some may name no file. Secret files are left out.
pub fn choose(project: &Project, turns: &[RecordedTurn], changed: impl Iterator<Item = PathBuf>) -> BTreeSet<String> {
    let workspace = &project.workspace;
    let words = turns.iter().flat_map(named).filter_map(|word| workspace.resolve(&word).ok());
    let existing = words.filter(|path| path.is_file()).chain(small_project(project).unwrap_or_default());
    let all = existing.chain(changed.map(|path| workspace.root().join(path)));
    let allowed = all.filter(|path| workspace.contains(path) && !project.base_policy.holds_secrets(path));
    let paths = allowed.map(|path| workspace.display(&path));
    // PaiCLI's own project settings can hold keys, and would not count in a scratch copy anyway.
    let is_private = |path: &str| {
        path.starts_with(".git/") || [".paicli/config.json", ".paicli/mcp.json", ".mcp.json"].contains(&path)
    };
    paths.filter(|path| !is_private(path) && !path.contains(char::is_control)).collect()
}

/// The paths of a turn's calls, and each word of its commands and of the user's that may be one.
fn named(turn: &RecordedTurn) -> Vec<String> {
    let texts = turn.calls().filter_map(|made| made.argument("command")).chain(turn.words.iter().cloned());
    let is_gap = |c: char| c.is_whitespace() || "\"'`@;|&<>()=".contains(c);
    let words = texts.flat_map(|text| text.split(is_gap).take(2000).map(String::from).collect::<Vec<_>>());
    words.chain(turn.calls().filter_map(|made| made.argument("path"))).filter(|word| !word.is_empty()).collect()
}

fn small_project(project: &Project) -> Option<Vec<PathBuf>> {
    let mut walk = ignore::WalkBuilder::new(project.config.root());
    let entries = walk.require_git(false).build().flatten();
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    let paths: Vec<_> = files.take(WHOLE_PROJECT_FILES + 1).map(ignore::DirEntry::into_path).collect();
    let bytes: u64 = paths.iter().filter_map(|path| path.metadata().ok()).map(|metadata| metadata.len()).sum();
    (paths.len() <= WHOLE_PROJECT_FILES && bytes <= WHOLE_PROJECT_BYTES).then_some(paths)
}
