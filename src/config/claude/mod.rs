//! Claude Code's formats, translated into our own types. No other module knows them, and nothing writes them.

pub mod exchange;
mod hooks;
pub mod placeholders;
pub mod rules;
mod scripts;
mod settings;
pub mod tools;
pub mod variables;

pub(super) use hooks::HookList;
pub use settings::{ClaudeFile, Owner, unsupported_folders};
