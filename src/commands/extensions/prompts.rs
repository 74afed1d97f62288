//! The prompts of MCP servers, as slash commands.

use std::sync::Arc;

use rmcp::model::Prompt;

use crate::commands::{CommandError, Effect};
use crate::engine::Project;
use crate::engine::Session;
use crate::i18n::tr;
use crate::mcp::Server;
use crate::mcp::file::Object;
use crate::prompt::template;
use crate::protocol::{CommandInfo, Op, Submission};
use crate::text::{head_and_tail, one_line, shell_words};
use crate::tools::mcp::content::Content;
use crate::tools::untrusted;

const MAX_PROMPT_CHARS: usize = 100_000;

struct Offered {
    server: Arc<Server>,
    prompt: Prompt,
}

/// A slash command for each prompt that the MCP servers offer now.
pub fn commands(project: &Project) -> Vec<CommandInfo> {
    let info = |offered: Offered| CommandInfo {
        name: offered.name(),
        about: one_line(offered.prompt.description.as_deref().unwrap_or(tr!("An MCP prompt")), 80),
    };
    offered(project).into_iter().map(info).collect()
}

/// A prompt's command name, `SERVER:PROMPT`. Anything but letters, digits and `_` in either part becomes `-`.
pub fn command_name(server: &str, prompt: &str) -> String {
    let word = |name: &str| name.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
    format!("{}:{}", word(server), word(prompt))
}

/// Runs a prompt that is named as `/SERVER:PROMPT`, `/mcp__SERVER__PROMPT`, or `/PROMPT` where only one server has it.
/// Returns `None` unless exactly one prompt matches.
pub async fn run(name: &str, arguments: &str, session: &Session) -> Option<Result<Effect, CommandError>> {
    let project = &session.project;
    let full = name.strip_prefix("mcp__").map_or(name.into(), |rest| rest.replacen("__", ":", 1)).to_lowercase();
    let find = || {
        let is_meant = |offered: &Offered| {
            let known = offered.name().to_lowercase();
            known == full || known.ends_with(&format!(":{full}"))
        };
        let mut meant = offered(project).into_iter().filter(is_meant);
        match (meant.next(), meant.next()) {
            (Some(only), None) => Some(only),
            _ => None,
        }
    };
    if find().is_none() && (full.contains(':') || !session.client.is_interactive()) {
        project.mcp.settle().await;
    }
    Some(find()?.submit(arguments, project).await)
}

fn offered(project: &Project) -> Vec<Offered> {
    let of_server = |server: Arc<Server>| {
        server.catalog().prompts.clone().into_iter().map(move |prompt| Offered { server: server.clone(), prompt })
    };
    project.mcp.servers().into_iter().flat_map(of_server).collect()
}

impl Offered {
    fn name(&self) -> String {
        command_name(&self.server.entry.name, &self.prompt.name)
    }

    /// The server's text goes with the turn, but is never recorded as the user's words.
    async fn submit(&self, words: &str, project: &Project) -> Result<Effect, CommandError> {
        let server = &self.server.entry.name;
        let arguments = self.arguments(words)?;
        let getting = async { self.server.connection().await?.prompt(&self.prompt.name, arguments).await };
        let messages = super::server_reports::within_limit(server, getting, project).await?;
        let text = Content::of(messages.into_iter().map(|message| message.content).collect(), None).text;
        let text = untrusted::defuse(&head_and_tail(&text, MAX_PROMPT_CHARS));
        let context = project.prompts.render(template!("notes/mcp_prompt"), &[("server", server), ("text", &text)]);
        let typed = format!("/{} {words}", self.name());
        Ok(Effect::Request(Op::Submit(Submission { context: Some(context), ..Submission::new(typed.trim_end()) })))
    }

    /// `name=value` goes to that argument. Other words fill the rest in order, and the last takes all.
    fn arguments(&self, words: &str) -> Result<Object, CommandError> {
        let declared = self.prompt.arguments.as_deref().unwrap_or_default();

        let mut given = Object::new();
        let mut unnamed = Vec::new();
        for word in shell_words(words, &['#', '\\']) {
            match word.split_once('=').filter(|(name, _)| declared.iter().any(|known| known.name == *name)) {
                Some((name, value)) => drop(given.insert(name.into(), value.into())),
                None => unnamed.push(word),
            }
        }
        let open: Vec<_> = declared.iter().filter(|known| !given.contains_key(&known.name)).collect();
        if !open.is_empty() && unnamed.len() > open.len() {
            let rest = unnamed.split_off(open.len() - 1).join(" ");
            unnamed.push(rest);
        }
        given.extend(open.iter().zip(unnamed).map(|(known, word)| (known.name.clone(), word.into())));
        match declared.iter().find(|known| known.required == Some(true) && !given.contains_key(&known.name)) {
            None => Ok(given),
            Some(missing) => {
                let usage: Vec<_> = declared.iter().map(|known| format!("{}=…", known.name)).collect();
                Err(CommandError::Usage(tr!(
                    "%{name} is missing. Use /%{command} %{usage}",
                    name = missing.name,
                    command = self.name(),
                    usage = usage.join(" ")
                )))
            }
        }
    }
}
