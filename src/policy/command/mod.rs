//! Judging a command by its syntax tree. Nothing here runs anything.
//!
//! `walk` finds every program that a command would start, `calls` looks through wrappers such as
//! `env` and `bash -c`, `readers` proves a program harmless, and `destructive` knows what must never run.

mod calls;
mod destructive;
mod find;
mod findings;
mod git;
mod losses;
mod named_files;
mod options;
mod readers;
mod redirects;
mod scripts;
mod shells;
mod surroundings;
#[cfg(test)]
mod tests;
mod tree;
mod walk;
mod windows;
mod word;
mod wrappers;

use std::path::{Path, PathBuf};

pub use findings::{Destruction, Doubt, Loss};
pub use losses::beyond_undo;
pub use options::listed;
pub use word::{Certainty, Word};
pub use wrappers::{is_interpreter, is_runner};

use super::paths::PathGuard;

/// Linux takes no single argument much longer than this.
pub const MAX_COMMAND_BYTES: usize = 100_000;

/// What a command would do, as far as its text shows.
#[derive(Debug, Default)]
pub struct Analysis {
    /// What it would destroy, if it is destructive.
    pub destruction: Option<Destruction>,
    /// Empty if every part is proven to only read.
    pub concerns: Vec<Concern>,
    /// The words of every program that it starts, wrappers and wrapped alike.
    pub invocations: Vec<Vec<Word>>,
    /// The same with their folders, and each redirection to a file as a program named `>` or `>>`.
    pub placed: Vec<Placed>,
    /// It runs code that can't be followed, such as that of `python -c`.
    pub hides_code: bool,
    /// It was too long or too deep to follow to its end, so a destructive part may have been missed.
    pub is_partial: bool,
    /// The files that it may run as shell scripts.
    pub scripts: Vec<PathBuf>,
    /// The files that it plainly reads, and those that it plainly changes. It may touch others too.
    pub read_paths: Vec<PathBuf>,
    pub written_paths: Vec<PathBuf>,
    /// The folders in which it runs a program that may write.
    pub working_folders: Vec<PathBuf>,
    /// It has git rewrite files all over the workspace's repository, as `git checkout BRANCH` does.
    pub rewrites_repository: bool,
}

/// A program's words, and each folder that it may run in.
#[derive(Debug)]
pub struct Placed {
    pub words: Vec<Word>,
    pub folders: Vec<PathBuf>,
}

/// A part of a command that needs a rule or an approval.
#[derive(Debug)]
pub struct Concern {
    pub doubt: Doubt,
    pub may_write: bool,
    /// The part's words. Empty if no rule can allow it, as for a redirection.
    pub words: Vec<Word>,
    /// How many of the words a rule has to spell out, so that `find` does not allow `find -delete`.
    pub spelled: usize,
}

impl Analysis {
    pub fn may_write(&self) -> bool {
        self.concerns.iter().any(|concern| concern.may_write)
    }
}

/// Judges `command` as it would run in `folder`.
pub fn analyse(command: &str, folder: &Path, guard: &PathGuard) -> Analysis {
    let mut walker = walk::Walker::new(guard, folder);
    walker.script(command);
    walker.analysis
}
