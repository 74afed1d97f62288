//! What a turn does to the project's git repository, and taking that back.
//!
//! Git's files are read directly. That is cheap enough to do around every command, runs no program that a repository
//! could configure, and works with the formats that libgit2 can't open. Only `apply` writes.

mod apply;
mod change;
mod check;
mod folder;
mod index;
mod report;
mod watch;

pub use apply::{apply, roll_back};
pub use change::{GitChange, GitStep, Position};
pub use check::{GitConflict, GitRefusal, check, conflicts};
pub use folder::GitFolder;
pub use index::Index;
pub use report::{GitTrace, traces};
pub use watch::GitWatch;
