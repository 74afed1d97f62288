//! Work that touches the disk, kept off the thread that draws.

use std::path::{Path, PathBuf};

use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::task::{JoinHandle, spawn_blocking};

use super::history;
use crate::config::Flags;
use crate::config::sections::ui::Ui;
use crate::engine::Runtime;
use crate::i18n::tr;
use std::sync::Arc;

/// The `@` menu knows at most this many paths.
const MAX_FILES: usize = 50_000;

/// A piece of slow work that the app asks for.
pub enum Job {
    ListFiles(PathBuf),
    FindBranch(PathBuf),
    Remember(String),
    PasteImage,
}

/// What background work has found, or the warning that it failed with.
pub enum Loaded {
    Settings(Ui),
    History(Vec<String>),
    Files(Vec<String>),
    Branch(Option<String>),
    Image(PathBuf),
    Warning(String),
}

/// Runs jobs on other threads. What they find arrives on `results`.
pub struct Background {
    runtime: Arc<Runtime>,
    pub results: UnboundedReceiver<Loaded>,
    sender: UnboundedSender<Loaded>,
    /// The last job on the history file. It gives the file's path for as long as history is kept.
    history_job: Option<JoinHandle<Option<PathBuf>>>,
}

impl Background {
    /// Loads the settings from `sources`, and then the history. The demo has neither.
    pub fn start(sources: Option<(Flags, Arc<Runtime>)>) -> Self {
        let runtime = sources.as_ref().map(|(_, runtime)| runtime.clone()).unwrap_or_default();
        let (sender, results) = mpsc::unbounded_channel();
        let history_job = sources.map(|(flags, runtime)| {
            let sender = sender.clone();
            spawn_blocking(move || {
                // The engine reports settings that can't be read.
                let config = runtime.load_config(flags).ok()?.config;
                sender.send(Loaded::Settings(config.settings.ui.clone())).ok()?;
                let path = config.settings.ui.history.then(|| config.home.join(history::FILE_NAME))?;
                let entries = or_report(history::load(&path), &path, &sender)?;
                sender.send(Loaded::History(entries)).ok().map(|()| path)
            })
        });
        Self { runtime, results, sender, history_job }
    }

    /// Starts the job, and returns at once. History entries are written in the order of their jobs.
    pub fn run(&mut self, job: Job) {
        let sender = self.sender.clone();
        match job {
            Job::ListFiles(root) => drop(spawn_blocking(move || sender.send(Loaded::Files(list_files(&root))).is_ok())),
            Job::FindBranch(root) => drop(spawn_blocking(move || sender.send(Loaded::Branch(branch(&root))).is_ok())),
            Job::PasteImage => drop(spawn_blocking(move || {
                let failed = |error| Loaded::Warning(tr!("No image was pasted: %{error}.", error));
                sender.send(super::images::save_from_clipboard().map_or_else(failed, Loaded::Image)).is_ok()
            })),
            Job::Remember(text) => {
                let Some(earlier) = self.history_job.take() else { return };
                let runtime = self.runtime.clone();
                self.history_job = Some(tokio::spawn(async move {
                    let path = earlier.await.ok()??;
                    let append = move || {
                        let appended = history::append(&path, &runtime.secrets.mask(&text));
                        or_report(appended, &path, &sender).map(|()| path)
                    };
                    spawn_blocking(append).await.ok()?
                }));
            }
        }
    }

    /// Waits until the history is written.
    pub async fn finish(self) {
        if let Some(job) = self.history_job {
            let _ = job.await;
        }
    }
}

fn or_report<T>(result: std::io::Result<T>, history: &Path, sender: &UnboundedSender<Loaded>) -> Option<T> {
    if let Err(error) = &result {
        let _ = sender.send(Loaded::Warning(tr!(
            "Input history is not kept in %{path}: %{error}.",
            path = history.display(),
            error
        )));
    }
    result.ok()
}

/// Relative paths, with a slash after each folder. Ignored files are left out.
fn list_files(root: &Path) -> Vec<String> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
    let relative = |entry: ignore::DirEntry| {
        let path = entry.path().strip_prefix(root).ok()?.to_str().filter(|path| !path.is_empty())?;
        let path = crate::platform::with_slashes(path);
        Some(format!("{path}{}", if entry.file_type()?.is_dir() { "/" } else { "" }))
    };
    let mut paths: Vec<_> = walk.build().flatten().filter_map(relative).take(MAX_FILES).collect();
    paths.sort();
    paths
}

/// The branch, or the start of the commit's id if there is none.
fn branch(root: &Path) -> Option<String> {
    root.ancestors().find(|folder| folder.join(".git").exists())?;
    let repository = git2::Repository::discover(root).ok()?;
    let head = crate::workspace::read_user_text(&repository.path().join("HEAD"), 4096).ok()??;
    Some(head.trim().strip_prefix("ref: refs/heads/").unwrap_or(crate::text::head(&head, 7)).into())
}
