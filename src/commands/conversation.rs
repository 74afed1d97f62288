//! Commands about the conversation itself.

use std::sync::Arc;

use serde::Serialize;

use super::{CommandError, Context, Effect};
use crate::engine::{PromptChoice, Session, main_tools, overview, roles};
use crate::i18n::{tr, translate_stored};
use crate::prompt::STATIC_LAYERS;
use crate::protocol::{Block, EventKind, Layer, Op, Profile, Report, Resume};
use crate::provider::ASSUMED_WINDOW;
use crate::text::input_method::whole_number;
use crate::text::{estimate_tokens, one_line};

// The `prompt` command.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show the nine layers of the system prompt
    Prompt {
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
}

// The slash commands that switch or leave the conversation, and `/help`, `/copy` and `/tools`.
#[derive(Debug, clap::Subcommand)]
pub enum Slash {
    /// List the commands
    Help,
    /// Start a new conversation
    #[command(alias = "new")]
    Clear,
    /// Resume an earlier conversation
    Resume { id: Option<String> },
    /// Copy the last answer, or its Nth code block
    Copy {
        #[arg(value_name = "N", value_parser = whole_number::<usize>)]
        block: Option<usize>,
    },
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
    /// Shows the layers of the open conversation's system prompt, or else those that a new one would get.
    pub async fn run(self, cx: &Context<'_>) -> Result<Report, CommandError> {
        let Self::Prompt { json } = self;
        let layers = match cx.session.and_then(|session| session.main.layers()) {
            Some(layers) => layers,
            None => first_layers(cx).await?,
        };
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
            let kind = if row.r#static { tr!("static") } else { tr!("dynamic") };
            Block::Text(tr!(
                "── %{name} · %{kind} · %{tokens} tokens\n%{text}\n",
                name = row.name,
                kind,
                tokens = row.tokens,
                text = row.text
            ))
        };
        Ok(Report { blocks: rows.map(describe).collect(), failed: false })
    }
}

impl Slash {
    /// Returns the command's report, or the request that it stands for.
    pub async fn run(self, session: &Arc<Session>) -> Result<Effect, CommandError> {
        Ok(match self {
            Self::Help => Effect::Report(super::help::report(&session.project)),
            Self::Copy { block } => Effect::Report(super::copy::copy(block, session)?),
            Self::Clear => {
                session.client.emit(EventKind::Report(Report::text(tr!(
                    "A new conversation starts. /resume brings back the last one."
                ))));
                Effect::Request(Op::Open(Resume::New))
            }
            Self::Resume { id } => Effect::Request(Op::Open(id.map_or(Resume::Pick, Resume::Id))),
            Self::Tools => Effect::Report(tools(&Context::of(session)).await?),
            Self::Exit => Effect::Request(Op::Shutdown),
        })
    }
}

/// The system prompt that a new conversation would get. Outside one, no server is asked for its window.
async fn first_layers(cx: &Context<'_>) -> Result<Vec<Layer>, CommandError> {
    let config = &cx.project.config;
    let (window, profile) = if cx.session.is_some() {
        let capabilities = cx.controls.models.current()?.capabilities().await;
        (capabilities.context_window, capabilities.profile)
    } else {
        let traits = config.connection().map(|connection| connection.traits).unwrap_or_default();
        let window =
            config.window_variable().ok().flatten().or(traits.context_window).map_or(ASSUMED_WINDOW, u64::from);
        (window, config.profile_variable()?.or(traits.profile).unwrap_or(Profile::for_window(window)))
    };
    let overview = overview::describe(cx.project, profile).await;
    let role = roles::mode_layer(config.mode());
    let approval = cx.controls.policy.mode();
    Ok(cx.project.layers(&PromptChoice { role, approval, window, profile, overview: &overview }))
}

async fn tools(cx: &Context<'_>) -> Result<Report, CommandError> {
    let profile = cx.controls.models.current()?.capabilities().await.profile;
    let tools = main_tools(cx.project, cx.controls, profile);
    let rows = tools.specs().iter().map(|spec| vec![spec.name.clone(), purpose(&spec.description)]);
    let mut report = Report::table(&[tr!("Tool"), tr!("Does")], rows.collect(), "");
    report.blocks.extend(held_back(cx, profile).map(|held| Block::Text(tr!("The profile is lean: %{held}", held))));
    Ok(report)
}

/// The start of a tool's description. Of our own tools, the first sentence has a translation.
fn purpose(description: &str) -> String {
    let first = description.lines().next().unwrap_or_default().split(". ").next().unwrap_or_default();
    let first = first.trim_end_matches('.');
    let translation = translate_stored(first);
    one_line(if translation == first { description } else { &translation }, 100)
}

/// What `profile` keeps from the model, if anything.
pub fn held_back(cx: &Context<'_>, profile: Profile) -> Option<String> {
    if profile == Profile::Full {
        return None;
    }
    let tools = main_tools(cx.project, cx.controls, profile);
    let full = main_tools(cx.project, cx.controls, Profile::Full);
    let mut names = tools.held_back();
    names.retain(|name| !full.held_back().contains(name));
    Some(tr!(
        "the built-in skills and these tools are held back: %{names}. The model can still call them by name. \
         PAICLI_PROFILE=full lists them all.",
        names = names.join(", ")
    ))
}
