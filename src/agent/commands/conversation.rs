//! Commands about the conversation itself.

use std::sync::Arc;

use serde::Serialize;

use super::{CommandError, Context, Effect};
use crate::agent::{Resume, Session, roles};
use crate::prompt::STATIC_LAYERS;
use crate::protocol::{Block, EventKind, Report};
use crate::text::{estimate_tokens, one_line};
use crate::tools::Services;

/// The window that `prompt` trims to when no model is asked.
const ASSUMED_WINDOW: u64 = 128_000;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show the nine layers of the system prompt
    Prompt {
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
}

#[derive(Debug, clap::Subcommand)]
pub enum Slash {
    /// List the commands
    Help,
    /// Start a new conversation
    #[command(alias = "new")]
    Clear,
    /// Carry on an earlier conversation
    Resume { id: Option<String> },
    /// List the tools that the model can call
    Tools,
    /// Leave PaiCLI
    #[command(alias = "quit")]
    Exit,
}

#[derive(Serialize)]
struct LayerRow {
    name: String,
    r#static: bool,
    tokens: u64,
    text: String,
}

impl Command {
    pub async fn run(self, cx: &Context<'_>) -> Result<Report, CommandError> {
        let Self::Prompt { json } = self;
        let layers = cx.session.and_then(|session| session.main.layers()).unwrap_or_else(|| {
            let window = cx.services.config.window_variable().ok().flatten().map(u64::from);
            cx.services.layers(roles::mode_layer(cx.services.config.mode()), false, window.unwrap_or(ASSUMED_WINDOW))
        });
        let rows = layers.into_iter().enumerate().map(|(at, layer)| LayerRow {
            name: layer.name,
            r#static: at < STATIC_LAYERS,
            tokens: estimate_tokens(&layer.text),
            text: layer.text,
        });
        if json {
            return Ok(Report::json(&rows.collect::<Vec<_>>()));
        }
        let describe = |row: LayerRow| {
            let kind = if row.r#static { "static" } else { "dynamic" };
            Block::Text(format!("── {} · {kind} · {} tokens\n{}\n", row.name, row.tokens, row.text))
        };
        Ok(Report { blocks: rows.map(describe).collect(), failed: false })
    }
}

impl Slash {
    pub async fn run(self, session: &Arc<Session>) -> Result<Effect, CommandError> {
        Ok(match self {
            Self::Help => {
                let rows = super::list(&session.services)
                    .into_iter()
                    .map(|command| vec![format!("/{}", command.name), command.about]);
                Effect::Report(Report::table(&["Command", "Does"], rows.collect(), ""))
            }
            Self::Clear => {
                session.client.emit(EventKind::Report(Report::text(
                    "A new conversation starts. /resume brings back the last one.",
                )));
                Effect::Open(Resume::New)
            }
            Self::Resume { id } => Effect::Open(id.map_or(Resume::Pick, Resume::Id)),
            Self::Tools => Effect::Report(tools(&session.services)),
            Self::Exit => Effect::Exit,
        })
    }
}

fn tools(services: &Services) -> Report {
    let specs = roles::main_tool_specs(services).into_iter();
    Report::table(&["Tool", "Does"], specs.map(|spec| vec![spec.name, one_line(&spec.description, 100)]).collect(), "")
}
