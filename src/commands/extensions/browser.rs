//! `mcp init-chrome` and `/browser`.

use super::{server_reports, servers};
use crate::commands::{CommandError, Context};
use crate::i18n::{Message, tr};
use crate::mcp::browser::{self, Profile, SERVER};
use crate::mcp::file::{self, Scope};
use crate::protocol::Report;

// The options of `mcp init-chrome`, which `/browser` takes too.
#[derive(Debug, Default, clap::Args)]
pub struct InitChrome {
    /// Use your own running Chrome, with its logins; give a debugging port or URL if it has one
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["browser", "headless"])]
    attach: Option<Option<String>>,
    /// The browser to start [default: CHROME_PATH, the setting mcp.chromePath, or one on PATH]
    #[arg(long, value_name = "PATH")]
    browser: Option<String>,
    /// Show no window [default: only where there is no display]
    #[arg(long)]
    headless: bool,
}

// The arguments of `/browser`.
#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Browser {
    #[command(subcommand)]
    action: Option<BrowserAction>,
    #[command(flatten)]
    options: InitChrome,
}

#[derive(Debug, clap::Subcommand)]
enum BrowserAction {
    /// Show how the browser is set up
    Status,
    /// Use your own running Chrome, with its logins
    #[command(alias = "attach")]
    Connect {
        /// Its debugging port or URL, if it has one
        address: Option<String>,
    },
    /// Go back to a browser with a clean profile
    #[command(alias = "clean")]
    Disconnect,
    /// Stop the browser's server
    Off,
}

impl InitChrome {
    /// Saves the browser as an MCP server in the user's own file, in place of any earlier entry.
    pub async fn run(self, cx: &Context<'_>) -> Result<Report, CommandError> {
        let config = &cx.project.config;
        let profile = match self.attach {
            Some(address) => Profile::Attached(address),
            None => Profile::Clean { browser: self.browser, headless: self.headless },
        };
        let missing = |errors| CommandError::new(Message::join(errors, "\n"));
        let (entry, about) = browser::entry(profile, config).await.map_err(missing)?;
        let file = Scope::User.own_file(config);
        file::edit(config, &file, |servers| drop(servers.insert(SERVER.into(), entry)))?;
        let done = tr!(
            "The browser is set up as the MCP server %{server} in %{file}.\n%{about}",
            server = SERVER,
            file = file.display(),
            about
        );
        Ok(servers::applied(done, SERVER, Scope::User, cx).await)
    }
}

impl Browser {
    /// Runs `/browser`. With no arguments it takes the next step: it sets the browser up, switches it on, or shows it.
    pub async fn run(self, cx: &Context<'_>) -> Result<Report, CommandError> {
        let known = servers::find(SERVER, cx.project.mcp.listed()).ok();
        let InitChrome { attach, browser, headless } = &self.options;
        let has_options = attach.is_some() || browser.is_some() || *headless;
        match (self.action, known) {
            (Some(BrowserAction::Connect { address }), _) => {
                InitChrome { attach: Some(address), ..self.options }.run(cx).await
            }
            (Some(BrowserAction::Disconnect), _) | (None, None) => self.options.run(cx).await,
            (None, _) if has_options => self.options.run(cx).await,
            (Some(_), None) => Ok(Report::text(tr!("The browser is not set up. /browser sets it up."))),
            (Some(BrowserAction::Off), _) => servers::switch(SERVER, false, cx).await,
            (None, Some(entry)) if entry.disabled => servers::switch(SERVER, true, cx).await,
            (None | Some(BrowserAction::Status), Some(entry)) => {
                cx.project.mcp.reload(None);
                let state = server_reports::settled_line(SERVER, cx).await;
                let next = tr!(
                    "/browser connect uses your own Chrome, /browser disconnect a clean one, and /browser off none."
                );
                Ok(Report::text(tr!("%{state}\nRuns: %{target}\n%{next}", state, target = entry.target().1, next)))
            }
        }
    }
}
