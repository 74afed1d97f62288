//! PaiCLI, a terminal coding agent. The binary is the product; this library only starts it.

mod agent;
mod cli;
mod code;
mod config;
mod eval;
mod ledger;
mod mcp;
mod memory;
mod platform;
mod policy;
mod prompt;
mod protocol;
mod provider;
mod skills;
mod snapshot;
mod text;
mod tools;
mod tui;
mod workspace;

/// Runs the command line of this process.
pub fn run() -> std::process::ExitCode {
    (cli::run() as u8).into()
}
