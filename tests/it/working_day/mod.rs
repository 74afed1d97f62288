//! Monorepos, further folders, the mode `sandboxed`, jobs and forks.

mod conversations;
mod folders;
mod folders_undo;
mod jobs;
mod sandboxed;
mod settings;
