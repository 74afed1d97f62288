//! The files that searches look at.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use ignore::{DirEntry, WalkBuilder, WalkState};
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::policy::Policy;
use crate::workspace::Workspace;

/// Never entered.
const VERSION_STORES: [&str; 4] = [".git", ".hg", ".svn", ".jj"];
/// Entered only by a search that starts in them, since many projects have no ignore file.
const DEPENDENCIES: [&str; 3] = ["node_modules", ".venv", "__pycache__"];

/// Walks the files that a search may read. It skips ignored files, secrets and version control folders.
#[derive(Clone, Copy)]
pub struct Walk<'a> {
    pub config: &'a Config,
    pub workspace: &'a Workspace,
    pub policy: &'a Policy,
    pub cancel: &'a CancellationToken,
}

impl Walk<'_> {
    /// Visits the plain files at or under `start`, with one visitor for each of several threads.
    /// No link is followed. A folder whose every file is ignored is searched when it is asked for.
    pub fn files<V: FnMut(&DirEntry) + Send>(&self, start: &Path, visitor: impl Fn() -> V) {
        let root = self.config.root();
        if start.strip_prefix(root).unwrap_or(start).iter().any(|name| VERSION_STORES.iter().any(|it| name == *it)) {
            return;
        }
        let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
        let top = if start.starts_with(root) { root } else { self.workspace.top() };
        if !(start.starts_with(top) && self.run(top, start, in_repository, &visitor)) {
            self.run(start, start, false, &visitor);
        }
    }

    /// Goes down from `top`, so that the ignore files on the way count. Returns whether it met a file.
    fn run<V>(&self, top: &Path, start: &Path, in_repository: bool, visitor: &impl Fn() -> V) -> bool
    where
        V: FnMut(&DirEntry) + Send,
    {
        let start_depth = start.components().count() - top.components().count();
        let start = start.to_path_buf();
        let home = self.config.home.clone();
        let is_wanted = move |entry: &DirEntry| {
            if entry.depth() <= start_depth {
                return start.starts_with(entry.path());
            }
            let name = entry.file_name();
            !VERSION_STORES.iter().chain(&DEPENDENCIES).any(|skipped| name == *skipped)
                && entry.path().as_os_str() != home.as_os_str()
        };
        // Outside a repository, an ignore file above the workspace belongs to something else.
        let mut builder = WalkBuilder::new(top);
        builder.hidden(false).require_git(in_repository).parents(in_repository).git_global(in_repository);
        let met_file = &AtomicBool::new(false);
        builder.filter_entry(is_wanted).build_parallel().run(|| {
            let mut visit = visitor();
            Box::new(move |entry| {
                if let Some(file) = entry.ok().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
                    met_file.store(true, Ordering::Relaxed);
                    if !self.policy.is_secret(file.path()) {
                        visit(&file);
                    }
                }
                if self.cancel.is_cancelled() { WalkState::Quit } else { WalkState::Continue }
            })
        });
        met_file.load(Ordering::Relaxed)
    }
}
