//! `badcase`: labelling conversations that went wrong, and turning them into cases.

mod labels;
mod masking;
mod promote;
mod recording;
mod start_files;

use std::path::PathBuf;
use std::sync::Arc;

use labels::Label;

use crate::commands::CommandError;
use crate::engine::Project;
use crate::ledger;
use crate::protocol::Report;
use crate::text::input_method::whole_number;

// The subcommands of `paicli badcase`.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Give a conversation its one label, replacing any earlier one
    Tag {
        /// The conversation's id, or the start of it
        session: String,
        #[arg(ignore_case = true)]
        label: Label,
    },
    /// Show how the labels are distributed
    Stats {
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
    /// Make a turn case from a conversation
    Promote {
        /// The conversation's id, or the start of it
        session: String,
        /// The folder to put the case in
        #[arg(long, value_name = "DIR", default_value = "golden")]
        to: PathBuf,
        /// The turn that went wrong [default: the last]
        #[arg(long, value_name = "N", value_parser = whole_number::<u32>)]
        turn: Option<u32>,
    },
}

impl Command {
    /// Performs the subcommand. It blocks.
    pub fn run(self, project: &Arc<Project>) -> Result<Report, CommandError> {
        let config = &project.config;
        match self {
            Self::Tag { session, label } => labels::tag(config, &ledger::find(config, &session)?.id, label),
            Self::Stats { json } => labels::stats(config, json),
            Self::Promote { session, to, turn } => {
                promote::promote(project, &ledger::find(config, &session)?, turn, &config.root().join(to))
            }
        }
    }
}
