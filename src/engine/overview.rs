//! Where the model is: the repository, the top of the tree and the check commands, gathered within a fixed budget.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use git2::{Repository, Status, StatusOptions};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::project::Project;
use crate::code::checks::{check_commands, is_cache};
use crate::config::Config;
use crate::platform::slashed;
use crate::protocol::Profile;
use crate::text::{first_word, one_line};
use crate::workspace::Workspace;

/// A folder with more entries is not read to its end, and gets no status.
const MAX_SCANNED_ENTRIES: usize = 1000;
/// An index of this size lists about 5,000 files. The status of more would be a wait that the user can feel.
const MAX_INDEX_BYTES: u64 = 512 << 10;
/// For a disk that is cold or far away.
const MAX_WAIT: Duration = Duration::from_millis(400);
const MAX_LISTING_BYTES: usize = 560;
const MAX_STATUS_BYTES: usize = 240;
const MAX_NAME_COLUMNS: usize = 80;
/// The lean profile names every file of a project that has no more than this.
const SMALL_PROJECT_FILES: usize = 30;

/// A few lines about the workspace. What takes too long is left out.
pub async fn describe(project: &Project, profile: Profile) -> String {
    let root = project.workspace.root();
    let workspace = project.workspace.clone();
    let config = project.config.clone();
    let gathered = within_budget(move || {
        let folder = workspace.root();
        let top = entries(folder, Some(1), MAX_SCANNED_ENTRIES);
        let is_crowded = top.len() > MAX_SCANNED_ENTRIES;
        (repository_root(folder), listing(folder, top, profile), is_crowded, checks(&workspace, &config))
    });
    let Some((repository, listing, is_crowded, checks)) = gathered.await else { return String::new() };
    let mut lines = Vec::new();
    match repository {
        Some(top) => {
            let place =
                if top == root { "here".into() } else { format!("at {}", one_line(&top.to_string_lossy(), 300)) };
            let folder = root.to_path_buf();
            let wants_status = !is_crowded;
            let state = within_budget(move || git_state(&top, &folder, wants_status)).await.flatten();
            lines.push(format!("Git repository: its root is {place}.{}", state.unwrap_or_default()));
        }
        None if profile == Profile::Full => lines.push("This is no git repository.".into()),
        None => {}
    }
    lines.push(listing);
    lines.extend(checks);
    lines.join("\n")
}

/// A missing program is named, or the model would spend a step on finding that out.
fn checks(workspace: &Workspace, config: &Config) -> Option<String> {
    let mut commands = check_commands(workspace.root());
    let mut place = String::new();
    // The packages of a monorepo often leave their checks to its root.
    if commands.is_empty() && workspace.top() != workspace.root() {
        commands = check_commands(workspace.top());
        place = format!(", with cwd={}", workspace.display(workspace.top()));
    }
    if commands.is_empty() {
        return None;
    }
    let mut line = format!("Checks that the manifests name{place}: `{}`", commands.join("`, `"));
    let programs: BTreeSet<_> = commands.iter().map(|command| first_word(command).0).collect();
    let missing: Vec<_> = programs.into_iter().filter(|program| config.find_program(program).is_none()).collect();
    if !missing.is_empty() {
        line += &format!("\nNot on PATH: {}", missing.join(", "));
    }
    Some(line)
}

async fn within_budget<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    timeout(MAX_WAIT, spawn_blocking(work)).await.ok()?.ok()
}

fn repository_root(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().find(|ancestor| ancestor.join(".git").exists()).map(PathBuf::from)
}

/// The paths that git would not ignore, each folder with a `/`. It stops at one more than `max_entries`.
fn entries(root: &Path, max_depth: Option<usize>, max_entries: usize) -> Vec<String> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.hidden(false).require_git(false).max_depth(max_depth).filter_entry(|entry| entry.file_name() != ".git");
    let name = |entry: ignore::DirEntry| {
        let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
        let slash = if entry.file_type().is_some_and(|kind| kind.is_dir()) { "/" } else { "" };
        format!("{}{slash}", one_line(&slashed(path), MAX_NAME_COLUMNS))
    };
    walk.build().flatten().skip(1).take(max_entries + 1).map(name).collect()
}

fn listing(root: &Path, mut top: Vec<String>, profile: Profile) -> String {
    if top.is_empty() {
        return "The workspace is empty.".into();
    }
    if profile == Profile::Lean {
        let mut all = entries(root, None, 2 * SMALL_PROJECT_FILES);
        let is_whole = all.len() <= 2 * SMALL_PROJECT_FILES;
        all.retain(|path| !path.ends_with('/') && !is_cache(path));
        if is_whole && (1..=SMALL_PROJECT_FILES).contains(&all.len()) {
            all.sort();
            return format!("Files: {}", joined_within(&all, 2 * MAX_LISTING_BYTES));
        }
    }
    // Where the list is cut, folders say most about a project, and dot files least.
    top.sort_by_cached_key(|name| (name.starts_with('.'), !name.ends_with('/'), name.clone()));
    format!("Top level: {}", joined_within(&top, MAX_LISTING_BYTES))
}

/// The branch and, if `wants_status` and it is cheap, the changes below `folder`. libgit2 runs no program for this.
fn git_state(top: &Path, folder: &Path, wants_status: bool) -> Option<String> {
    let repository = Repository::open(top).ok()?;
    let head = repository.find_reference("HEAD").ok()?;
    let branch = match head.symbolic_target_bytes().map(String::from_utf8_lossy) {
        Some(target) => format!(" Branch: {}.", one_line(target.trim_start_matches("refs/heads/"), MAX_NAME_COLUMNS)),
        None => " HEAD is detached.".into(),
    };
    let index_bytes = repository.path().join("index").metadata().map_or(0, |index| index.len());
    if !wants_status || index_bytes > MAX_INDEX_BYTES {
        return Some(branch);
    }
    Some(match changes(&repository, folder.strip_prefix(top).ok()?) {
        Ok(changes) if changes.is_empty() => format!("{branch} Status: clean."),
        Ok(changes) => format!("{branch} Status: {}", joined_within(&changes, MAX_STATUS_BYTES)),
        Err(_) => branch,
    })
}

/// Each as `git status --short` would start it, with tracked files first.
fn changes(repository: &Repository, folder: &Path) -> Result<Vec<String>, git2::Error> {
    let mut options = StatusOptions::new();
    options.include_untracked(true).exclude_submodules(true);
    if !folder.as_os_str().is_empty() {
        options.pathspec(folder).disable_pathspec_match(true);
    }
    let mut changes = Vec::new();
    for entry in repository.statuses(Some(&mut options))?.iter() {
        let sign = match entry.status() {
            Status::WT_NEW => "??",
            status if status.is_conflicted() => "U",
            status if status.is_index_deleted() || status.is_wt_deleted() => "D",
            status if status.is_index_new() => "A",
            _ => "M",
        };
        let path = String::from_utf8_lossy(entry.path_bytes());
        let path = path.strip_prefix(&format!("{}/", slashed(folder))).unwrap_or(&path);
        changes.push(format!("{sign} {}", one_line(if path.is_empty() { "./" } else { path }, MAX_NAME_COLUMNS)));
    }
    changes.sort_by_key(|change| change.starts_with('?'));
    Ok(changes)
}

fn joined_within(items: &[String], max_bytes: usize) -> String {
    let mut used = 0;
    let fitting = items.iter().take_while(|item| {
        used += item.len() + 2;
        used <= max_bytes
    });
    let shown: Vec<_> = fitting.map(String::as_str).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        _ if items.len() > MAX_SCANNED_ENTRIES => format!("{} and many more", shown.join(", ")),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
