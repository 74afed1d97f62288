//! `mcp`: changing which servers there are.

use serde_json::{Value, json};

use super::{browser, login, server_reports};
use crate::commands::{CommandError, Context};
use crate::i18n::tr;
use crate::mcp::file::{self, Entry, Listed, Object, Scope};
use crate::protocol::{Block, Level, Report};
use crate::text::one_line;

const MAX_NAME_CHARS: usize = 64;

// The subcommands of `mcp`.
#[derive(Debug, clap::Subcommand)]
pub enum McpAction {
    /// List the servers with their state
    List,
    /// Show a server's state, tools, prompts and stderr
    #[command(aliases = ["logs", "tools", "prompts"])]
    Show { name: String },
    /// List a server's resources, or read one
    Resources { name: String, uri: Option<String> },
    /// Add a server: NAME URL, or NAME -- COMMAND [ARG]...
    Add(Add),
    /// Remove a server from its file
    Remove {
        name: String,
        /// Take the project's server, where you have one of the same name
        #[arg(long)]
        project: bool,
    },
    /// Log in to a server by OAuth, or give the inputs that it needs
    Login { name: String },
    /// Remove a server's saved login and inputs
    Logout { name: String },
    /// Stop a server and start it again
    Restart { name: String },
    /// Start a disabled server
    Enable { name: String },
    /// Stop a server, and keep its settings
    Disable { name: String },
    /// Set up the browser, through Chrome DevTools' MCP server
    InitChrome(browser::InitChrome),
}

// The arguments of `mcp add`.
#[derive(Debug, clap::Args)]
pub struct Add {
    name: String,
    /// Save it in .paicli/mcp.json instead of your own file
    #[arg(long)]
    project: bool,
    /// A variable for the command; repeatable
    #[arg(short, long, value_name = "NAME=VALUE", conflicts_with = "url")]
    env: Vec<String>,
    /// A header for the URL; repeatable
    #[arg(short = 'H', long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// The address of an HTTP server
    #[arg(long, conflicts_with = "target")]
    url: Option<String>,
    /// A URL, or a command with its arguments
    #[arg(required_unless_present = "url")]
    target: Vec<String>,
}

impl McpAction {
    /// Runs the action. Outside a conversation, it then stops the servers that it started.
    pub async fn run(self, json: bool, cx: &Context<'_>) -> Result<Report, CommandError> {
        let report = match self {
            Self::List => Ok(server_reports::list(json, cx).await),
            Self::Show { name } => server_reports::show(&name, cx).await,
            Self::Resources { name, uri } => server_reports::resources(&name, uri.as_deref(), cx).await,
            Self::Add(add) => add.run(cx).await,
            Self::Remove { name, project } => remove(&name, project, cx).await,
            Self::Login { name } => Box::pin(login::log_in(&name, cx)).await,
            Self::Logout { name } => login::log_out(&name, cx).await,
            Self::Restart { name } => restart(&name, cx).await,
            Self::Enable { name } => switch(&name, true, cx).await,
            Self::Disable { name } => switch(&name, false, cx).await,
            Self::InitChrome(init) => init.run(cx).await,
        };
        if cx.session.is_none() {
            cx.project.mcp.shutdown().await;
        }
        report
    }
}

impl Add {
    async fn run(self, cx: &Context<'_>) -> Result<Report, CommandError> {
        let config = &cx.project.config;
        let name = self.name.trim();
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        if !is_plain || !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
            let message = tr!(
                "A server's name comes first, and is 1 to %{limit} letters, digits, -, _ and dots.",
                limit = MAX_NAME_CHARS
            );
            return Err(CommandError::Usage(message));
        }
        let scope = if self.project { Scope::Project } else { Scope::User };
        let written = self.entry()?;
        if let Some(taken) = Listed::read(config, scope).entries.iter().find(|entry| entry.name == name) {
            let file = taken.file.display();
            return Err(CommandError::new(tr!(
                "%{file} already has a server %{name}. Remove it first, or take another name.",
                file,
                name
            )));
        }
        let file = scope.own_file(config);
        file::edit(config, &file, |servers| drop(servers.insert(name.into(), written)))?;
        Ok(applied(tr!("Added %{name} to %{file}.", name, file = file.display()), name, scope, cx).await)
    }

    fn entry(&self) -> Result<Value, CommandError> {
        let usage = |message: &str| CommandError::Usage(message.into());
        let pairs = |given: &[String], separators: &[char], form: &str| {
            let pair = |text: &String| {
                let (name, value) = text.split_once(separators).filter(|(name, _)| !name.trim().is_empty())?;
                Some((name.trim().to_string(), Value::from(value.trim())))
            };
            given.iter().map(pair).collect::<Option<Object>>().ok_or_else(|| usage(form))
        };
        let env = pairs(&self.env, &['='], tr!("Write --env as NAME=VALUE."))?;
        let headers = pairs(&self.header, &[':', '='], tr!("Write --header as 'Name: value'."))?;
        let is_url = |word: &str| word.starts_with("http://") || word.starts_with("https://");
        let mut entry = match (self.url.as_ref().or(self.target.first()), self.target.get(1..).unwrap_or_default()) {
            (Some(url), []) if is_url(url) && env.is_empty() => json!({"url": url, "headers": headers}),
            (Some(command), args) if self.url.is_none() && !is_url(command) && headers.is_empty() => {
                json!({"command": command, "args": args, "env": env})
            }
            _ => {
                return Err(usage(tr!(
                    "Give an http:// or https:// URL with any --header, or a command with any --env."
                )));
            }
        };
        if let Some(fields) = entry.as_object_mut() {
            fields.retain(|_, value| *value != json!({}));
        }
        Ok(entry)
    }
}

async fn remove(name: &str, project: bool, cx: &Context<'_>) -> Result<Report, CommandError> {
    let config = &cx.project.config;
    let own = if project { Listed::default() } else { Listed::read(config, Scope::User) };
    let entry = find(name, own.followed_by(Listed::read(config, Scope::Project)))?;
    file::edit(config, &entry.file, |servers| servers.retain(|written, _| written.trim() != entry.name))?;
    // Once the entry is gone, `logout` could not find its tokens.
    if !cx.project.mcp.listed().entries.iter().any(|other| *other != entry && other.target() == entry.target())
        && let Err(error) = crate::mcp::oauth::log_out(&entry, config, &cx.project.secrets).await
    {
        cx.client.notice(Level::Warning, tr!("The saved login of %{name} was not removed: %{error}.", name, error));
    }
    if entry.scope == Scope::Project && cx.project.mcp.server(name).is_some_and(|up| up.entry.scope == entry.scope) {
        cx.project.mcp.switch_for_this_run(name, false);
    }
    Ok(applied(tr!("Removed %{name} from %{file}.", name, file = entry.file.display()), name, entry.scope, cx).await)
}

async fn restart(name: &str, cx: &Context<'_>) -> Result<Report, CommandError> {
    if cx.session.is_none() {
        return Err(CommandError::Usage(tr!("Servers run inside a conversation. Use /mcp restart there.").into()));
    }
    find(name, cx.project.mcp.listed())?;
    cx.project.mcp.reload(Some(name));
    Ok(Report::text(server_reports::settled_line(name, cx).await))
}

/// Enables or disables a server. A project's file is shared, and a change to it ends the trust, so in a conversation
/// its server is switched only until PaiCLI exits.
pub async fn switch(name: &str, on: bool, cx: &Context<'_>) -> Result<Report, CommandError> {
    let entry = find(name, cx.project.mcp.listed())?;
    let done = if on { tr!("Enabled") } else { tr!("Disabled") };
    if entry.scope == Scope::Run || (entry.scope == Scope::Project && cx.session.is_some()) {
        cx.project.mcp.switch_for_this_run(name, on);
        return Ok(applied(tr!("%{done} %{name} until PaiCLI exits.", done, name), name, Scope::User, cx).await);
    }
    file::edit(&cx.project.config, &entry.file, |servers| {
        let named = servers.iter_mut().filter(|(written, _)| written.trim() == name);
        for fields in named.filter_map(|(_, server)| server.as_object_mut()) {
            fields.retain(|key, _| !["enabled", "disabled"].contains(&key.to_lowercase().as_str()));
            fields.extend((!on).then(|| ("disabled".into(), true.into())));
        }
    })?;
    Ok(applied(tr!("%{done} %{name} in %{file}.", done, name, file = entry.file.display()), name, entry.scope, cx)
        .await)
}

/// The first entry with this name. The error lists the known names, and any problems with their files.
pub fn find(name: &str, listed: Listed) -> Result<Entry, CommandError> {
    listed.entries.iter().find(|entry| entry.name == name).cloned().ok_or_else(|| {
        let names: Vec<_> = listed.entries.iter().map(|entry| entry.name.as_str()).collect();
        let known = if names.is_empty() {
            tr!("`mcp add` adds one.").into()
        } else {
            tr!("There are: %{names}.", names = names.join(", "))
        };
        let lines = [tr!("There is no MCP server \"%{name}\". %{known}", name = one_line(name, 80), known)];
        CommandError::new(lines.into_iter().chain(listed.problems).collect::<Vec<_>>().join("\n"))
    })
}

/// Reports a change to a file of `scope`, and makes it count in the open conversation if it can.
pub async fn applied(done: String, name: &str, scope: Scope, cx: &Context<'_>) -> Report {
    let mut report = Report::text(done);
    if cx.session.is_some() {
        cx.project.mcp.reload(None);
    }
    if scope == Scope::Project {
        report
            .blocks
            .push(Block::Text(tr!("The project's settings changed. Run `paicli trust` before the next start.").into()));
    } else if cx.project.mcp.server(name).is_some_and(|server| !server.entry.disabled) {
        report.blocks.push(Block::Text(server_reports::settled_line(name, cx).await));
    }
    report
}
