//! How Windows reads paths, program names and keys. These are pure functions on text, so every system tests them.

#[cfg(any(windows, test))]
pub mod git_bash;
#[cfg(any(windows, test))]
pub mod keys;
pub mod paths;
pub mod programs;
