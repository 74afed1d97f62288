//! Work that touches the disk, kept off the thread that draws.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::task::{JoinHandle, spawn_blocking};

use super::history;
use crate::config::sections::ui::Ui;
use crate::config::{Config, Environment, Flags};

/// The `@` menu knows at most this many paths.
const MOST_FILES: usize = 50_000;

pub enum Job {
    ListFiles(PathBuf),
    FindBranch(PathBuf),
    Remember(String),
}

pub enum Loaded {
    Settings(Ui),
    History(Vec<String>),
    Files(Vec<String>),
    Branch(Option<String>),
    Trouble(String),
}

pub struct Background {
    pub results: UnboundedReceiver<Loaded>,
    sender: UnboundedSender<Loaded>,
    /// What to load the settings from. The demo has none, and keeps no history.
    sources: Option<Arc<(Flags, Environment)>>,
    /// The last use of the history file. It gives whether the file can still be used.
    last_history_job: Option<JoinHandle<bool>>,
}

impl Background {
    pub fn start(sources: Option<(Flags, Environment)>) -> Self {
        let (sender, results) = mpsc::unbounded_channel();
        let mut background = Self { results, sender, sources: sources.map(Arc::new), last_history_job: None };
        background.use_history(|config, path, sender| {
            let _ = sender.send(Loaded::Settings(config.settings.ui.clone()));
            if config.settings.ui.history {
                let _ = sender.send(Loaded::History(history::load(path)?));
            }
            Ok(())
        });
        background
    }

    pub fn run(&mut self, job: Job) {
        let sender = self.sender.clone();
        match job {
            Job::ListFiles(root) => drop(spawn_blocking(move || sender.send(Loaded::Files(list_files(&root))).is_ok())),
            Job::FindBranch(root) => drop(spawn_blocking(move || sender.send(Loaded::Branch(branch(&root))).is_ok())),
            Job::Remember(text) => self.use_history(move |config, path, _| match config.settings.ui.history {
                true => history::append(path, &config.secrets.mask(&text)),
                false => Ok(()),
            }),
        }
    }

    /// Waits until the history is written.
    pub async fn finish(self) {
        if let Some(job) = self.last_history_job {
            let _ = job.await;
        }
    }

    /// Jobs run in order. Each reads the settings anew, so a key that was added since is masked too.
    fn use_history(
        &mut self,
        job: impl FnOnce(&Config, &Path, &UnboundedSender<Loaded>) -> std::io::Result<()> + Send + 'static,
    ) {
        let Some(sources) = self.sources.clone() else { return };
        let (earlier, sender) = (self.last_history_job.take(), self.sender.clone());
        let work = move || {
            // The engine reports settings that can't be read.
            let Ok(config) = Config::load(sources.0.clone(), sources.1.clone()) else { return true };
            let path = config.home.join(history::FILE_NAME);
            let report = |error: &std::io::Error| {
                let _ =
                    sender.send(Loaded::Trouble(format!("Input history is not kept in {}: {error}.", path.display())));
            };
            job(&config, &path, &sender).inspect_err(report).is_ok()
        };
        self.last_history_job = Some(tokio::spawn(async move {
            let is_usable = match earlier {
                Some(earlier) => earlier.await.unwrap_or(false),
                None => true,
            };
            is_usable && spawn_blocking(work).await.unwrap_or(false)
        }));
    }
}

/// Relative paths, with a slash after each folder. Ignored files are left out.
fn list_files(root: &Path) -> Vec<String> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
    let relative = |entry: ignore::DirEntry| {
        let path = entry.path().strip_prefix(root).ok()?.to_str().filter(|path| !path.is_empty())?;
        Some(format!("{path}{}", if entry.file_type()?.is_dir() { "/" } else { "" }))
    };
    let mut paths: Vec<_> = walk.build().flatten().filter_map(relative).take(MOST_FILES).collect();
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
