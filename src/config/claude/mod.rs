//! Claude Code's formats, translated into our own types. No other module knows them, and nothing writes them.

pub mod rules;
mod settings;

pub use settings::{ClaudeFile, Owner};
