//! PaiCLI, a terminal coding agent. The binary is the product; this library only starts it.

mod acp;
mod audit;
mod cli;
mod code;
mod commands;
mod config;
mod context;
mod dispatch;
mod engine;
mod eval;
mod hooks;
mod i18n;
mod instructions;
mod ledger;
mod mcp;
mod memory;
mod plan;
mod platform;
mod policy;
mod process;
mod prompt;
mod protocol;
mod provider;
mod skills;
mod snapshot;
mod text;
mod tools;
mod tui;
mod workspace;

rust_i18n::i18n!("locales");

/// Runs the command line of this process.
pub fn run() -> std::process::ExitCode {
    (cli::run() as u8).into()
}
