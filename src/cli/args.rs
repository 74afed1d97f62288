//! The command line.

use clap::{Parser, Subcommand, ValueEnum};

use crate::commands;
use crate::config::Flags;
use crate::protocol::Resume;

/// A terminal coding agent with exact undo, for Chinese and English
#[derive(Debug, Parser)]
#[command(name = "paicli", version)]
pub struct Args {
    /// The first message
    #[arg(id = "first_message", value_name = "PROMPT")]
    pub prompt: Vec<String>,
    /// Run one turn without the interface; piped input is appended to TEXT
    #[arg(short, long, alias = "prompt", value_name = "TEXT", num_args = 0..=1, default_missing_value = "")]
    pub print: Option<String>,
    /// Resume this folder's latest conversation
    #[arg(short = 'c', long = "continue", group = "earlier", conflicts_with = "resume")]
    pub latest: bool,
    /// Resume a conversation, chosen from a list if no id is given
    #[arg(group = "earlier", long, value_name = "ID")]
    pub resume: Option<Option<String>>,
    /// With -c or --resume: continue in a copy of that conversation
    #[arg(long, requires = "earlier")]
    pub fork: bool,
    /// What -p prints
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true, requires = "print")]
    pub output_format: OutputFormat,
    /// Use a line interface with no cursor control
    #[arg(long, global = true)]
    pub plain: bool,
    #[command(flatten)]
    pub flags: Flags,
    #[command(subcommand)]
    pub command: Option<Command>,
}

// What `-p` prints on stdout: the answer, one JSON object, or a JSON line for each event.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum OutputFormat {
    Text,
    Json,
    Jsonl,
}

// The subcommands of `paicli`.
#[derive(Debug, Subcommand)]
pub enum Command {
    /// Try PaiCLI on a scratch project, with scripted replies and no key
    Demo,
    /// Serve an editor over the Agent Client Protocol, on stdio
    Acp,
    #[command(flatten)]
    Shared(commands::Command),
    #[command(flatten)]
    Attempt(commands::attempt::Command),
    #[command(flatten)]
    Eval(crate::eval::Command),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Run a benchmark of one part
    #[cfg(feature = "bench")]
    Bench { name: String, arguments: Vec<String> },
}

impl Args {
    /// The conversation that `-c`, `--resume` and `--fork` ask for.
    pub fn resume(&self) -> Resume {
        let resume = match &self.resume {
            Some(Some(id)) => Resume::Id(id.clone()),
            Some(None) => Resume::Pick,
            None if self.latest => Resume::Latest,
            None => Resume::New,
        };
        if self.fork { Resume::Fork { of: resume.into(), last_turn: None } } else { resume }
    }
}
