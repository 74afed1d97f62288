//! Commands for models, settings and cost.

mod cost;
mod doctor;
mod effort;
mod listed;
mod picker;

use std::sync::Arc;

pub use picker::set_model;

use super::{CommandError, Context, Effect};
use crate::commands::onboarding::trust::{grants_of, record_grants, wants};
use crate::i18n::tr;

use crate::config::sections::providers::Effort;
use crate::engine::Session;
use crate::protocol::{Block, Report};

// The commands `doctor` and `trust`.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Check the settings, the model, the sandbox and the terminal
    Doctor {
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
    /// Trust this project's own settings as they stand now
    Trust {
        /// Take the trust back
        #[arg(long)]
        revoke: bool,
    },
}

impl Command {
    /// Runs the checks of `doctor`, or records or revokes the user's trust in the project.
    pub async fn run(self, cx: &Context<'_>) -> Result<Report, CommandError> {
        match self {
            Self::Doctor { json } => Ok(doctor::run(cx, json).await),
            Self::Trust { revoke } => trust(cx, revoke),
        }
    }
}

fn trust(cx: &Context<'_>, revoke: bool) -> Result<Report, CommandError> {
    let loaded = cx.project.config.reload()?;
    let config = &loaded.config;
    loaded.trust.record(!revoke)?;
    let grants = if revoke { Vec::new() } else { grants_of(config)? };
    record_grants(config, &grants)?;
    if !revoke {
        cx.project.hooks.scripts.accept_all();
    }
    let wants_nothing = loaded.trust.wants().is_empty() && grants.is_empty();
    let folder = config.root().display();
    let mut report = Report::text(match (revoke, wants_nothing) {
        (true, _) => tr!("%{folder} is not trusted. Its settings that need trust are ignored.", folder),
        (false, true) => tr!("%{folder} is trusted. It has no settings that need it.", folder),
        (false, false) => tr!("%{folder} is trusted until its settings change. These now apply:", folder),
    });
    report.blocks.extend((!revoke && !wants_nothing).then(|| wants(&loaded, &grants)));
    report
        .blocks
        .extend(cx.session.map(|_| Block::Text(tr!("This takes effect at the next start: `paicli -c`.").into())));
    Ok(report)
}

// The slash commands `/model`, `/effort` and `/cost`.
#[derive(Debug, clap::Subcommand)]
pub enum Slash {
    /// Switch to another model, keeping the conversation
    Model {
        /// MODEL, PROVIDER or PROVIDER/MODEL; without it, a list opens
        name: Option<String>,
        /// Start with it from now on
        #[arg(long)]
        save: bool,
    },
    /// Show or set how hard the model thinks
    Effort {
        #[arg(ignore_case = true)]
        level: Option<Effort>,
    },
    /// Show tokens, cache hits and money for each turn
    Cost,
}

impl Slash {
    /// Returns the command's report, or the request that switches the model.
    pub async fn run(self, session: &Arc<Session>) -> Result<Effect, CommandError> {
        match self {
            Self::Model { name, save } => picker::run(session, name.as_deref(), save).await,
            Self::Effort { level } => effort::run(session, level).map(Effect::Report),
            Self::Cost => cost::report(session.ledger()).map(Effect::Report),
        }
    }
}
