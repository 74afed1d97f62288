//! `mcp login` and `mcp logout`, and the questions for a server's inputs.

use super::{browser_login, server_reports, servers};
use crate::commands::{CommandError, Context};
use crate::engine::Project;
use crate::i18n::tr;
use crate::mcp::file::{Entry, Scope};
use crate::mcp::oauth::{self, Login, LoginError};
use crate::protocol::{Answer, Client, Level, Question, Report};
use crate::text::one_line;

/// Asks for a server's inputs and runs its OAuth login, if it needs one. In a conversation, it restarts the server.
pub async fn log_in(name: &str, cx: &Context<'_>) -> Result<Report, CommandError> {
    let config = &cx.project.config;
    let entry = servers::find(name, cx.project.mcp.listed())?;
    if entry.scope == Scope::Project && !config.trusted {
        return Err(CommandError::new(tr!("%{name} is the project's server. Run `paicli trust` first.", name)));
    }
    let inputs = entry.used_inputs();
    for input in &inputs {
        let answer = read_line(&format!("{name}: {}", input.description), input.is_secret, cx).await;
        let value = answer.or(input.default.clone());
        let value = value.ok_or_else(|| {
            CommandError::new(tr!("%{name} needs a value for: %{description}", name, description = input.description))
        })?;
        input
            .save(value, &entry, config, &cx.project.secrets)
            .map_err(|error| CommandError::new(tr!("Can't save the answer: %{error}.", error)))?;
    }
    // An input in a header is the server's key. One elsewhere may be a key too, or only a part of the address.
    if !entry.written["headers"].to_string().contains("${input:") {
        match Login::begin(&entry, config, &cx.project.secrets).await {
            Ok(login) => browser_login::complete(login, name, cx).await?,
            Err(LoginError::NotRemote | LoginError::NotOffered | LoginError::HasAuthorizationHeader)
                if !inputs.is_empty() => {}
            Err(error) => return Err(browser_login::failure(name, &error, &cx.project.secrets)),
        }
    }
    restarted(tr!("Logged in to %{name}.", name), name, cx).await
}

/// Removes a server's saved login and inputs. In a conversation, it then restarts the server.
pub async fn log_out(name: &str, cx: &Context<'_>) -> Result<Report, CommandError> {
    let entry = servers::find(name, cx.project.mcp.listed())?;
    match oauth::log_out(&entry, &cx.project.config, &cx.project.secrets).await {
        Ok(true) => restarted(tr!("Logged out of %{name}.", name), name, cx).await,
        Ok(false) => Ok(Report::text(tr!("Nothing is saved for %{name}.", name))),
        Err(error) => Err(CommandError::new(tr!("Can't remove the login of %{name}: %{error}.", name, error))),
    }
}

async fn restarted(done: String, name: &str, cx: &Context<'_>) -> Result<Report, CommandError> {
    if cx.session.is_none() {
        return Ok(Report::text(done));
    }
    cx.project.mcp.reload(Some(name));
    Ok(Report::text(format!("{done}\n{}", server_reports::settled_line(name, cx).await)))
}

/// Asks for the inputs that the servers need before they can start.
pub async fn ask_for_inputs(project: &Project, client: &Client) {
    let config = &project.config;
    let may_start = |entry: &Entry| !entry.disabled && (entry.scope != Scope::Project || config.trusted);
    for entry in project.mcp.listed().entries.into_iter().filter(may_start) {
        for input in entry.used_inputs().into_iter().filter(|input| !input.has_value(&entry, config, &project.secrets))
        {
            let prompt = tr!(
                "MCP server %{name}: %{description}",
                name = one_line(&entry.name, 60),
                description = input.description
            );
            let Some(value) = ask(prompt, input.is_secret, client).await else { break };
            if let Err(error) = input.save(value, &entry, config, &project.secrets) {
                client.notice(Level::Warning, tr!("The answer was not saved: %{error}.", error));
            }
        }
    }
}

async fn ask(prompt: String, hidden: bool, client: &Client) -> Option<String> {
    match client.ask(Question::Text { prompt, options: Vec::new(), hidden }).await {
        Answer::Text(text) if !text.trim().is_empty() => Some(text.trim().into()),
        _ => None,
    }
}

/// A question in a conversation, and a line of standard input in a subcommand.
async fn read_line(prompt: &str, hidden: bool, cx: &Context<'_>) -> Option<String> {
    if cx.session.is_some() {
        return ask(prompt.into(), hidden, cx.client).await;
    }
    cx.client.notice(Level::Info, format!("{prompt}:"));
    let (sender, line) = tokio::sync::oneshot::channel();
    // A thread of its own, since the runtime would wait for a blocked task when the browser answers first.
    std::thread::spawn(move || {
        let echo_off = if hidden { crate::platform::EchoOff::new() } else { None };
        let mut line = String::new();
        let _ = std::io::stdin().read_line(&mut line);
        drop(echo_off);
        let _ = sender.send(line.trim().to_string());
    });
    line.await.ok().filter(|line| !line.is_empty())
}
