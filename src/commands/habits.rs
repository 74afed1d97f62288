//! Commands and data of the Java and the Python PaiCLI that have no equal here.

use std::fs::File;

use super::CommandError;
use crate::engine::{Project, Session};
use crate::i18n::tr;
use crate::protocol::{Block, Client, Level, Report};
use crate::workspace::create_private_dir;

/// They are no part of the grammar, so that a user's own command of such a name keeps working.
pub const NAMES: &[&str] = &["status", "config", "index", "graph", "task", "cancel", "history"];

/// Answers a command of the other PaiCLIs, mostly with what to use here. `None` if `name` is not one of [`NAMES`].
pub async fn run(name: &str, session: &Session) -> Option<Result<Report, CommandError>> {
    let advice = match name {
        "status" => return Some(status(session).await),
        "config" => return Some(Ok(settings_files(&session.project))),
        "index" => tr!("There is nothing to build: /search updates its index by itself."),
        "graph" => tr!("There is no code graph. /search NAME finds a definition, and the model can find its uses."),
        "task" => tr!("/jobs lists the commands that run in the background, and /plan TASK splits a task into parts."),
        "cancel" => tr!("To stop a turn, press Esc, or Ctrl-C in --plain."),
        "history" => tr!("Up and Ctrl-R bring back earlier input. /sessions lists earlier conversations."),
        _ => return None,
    };
    Some(Ok(Report::text(advice)))
}

async fn status(session: &Session) -> Result<Report, CommandError> {
    let provider = session.controls.models.current()?;
    let window = provider.capabilities().await.context_window;
    let rows = [
        ("/model", provider.full_name()),
        ("/mode", session.controls.mode().to_string()),
        ("/approval", session.controls.policy.mode().to_string()),
        ("/context", tr!("%{used} of %{window} tokens", used = session.main.tokens(), window)),
        ("/cost", session.ledger().tally().total.money().to_string()),
        ("/sessions", session.ledger().id().to_string()),
    ];
    let rows = rows.into_iter().map(|(command, value)| vec![command.into(), value]).collect();
    let mut report = Report::table(&[tr!("Command"), tr!("Current value")], rows, "");
    report.blocks.push(Block::Text(tr!("/doctor checks the settings and the connection.").into()));
    Ok(report)
}

fn settings_files(project: &Project) -> Report {
    let own = project.config.user_file().display();
    let projects = project.config.root().join(".paicli/config.json");
    Report::text(tr!(
        "Your settings are in %{own}, and this project's in %{projects}. An edit takes effect at the next start.\n\
         /doctor shows what is in use. /model, /approval and /mode change it for this conversation.",
        own,
        projects = projects.display()
    ))
}

/// Says where the Python PaiCLI's facts are and how to bring them over, unless that has been said before.
pub fn mention_python_memory(project: &Project, client: &Client) {
    let database = project.config.home.join("memory.db");
    if !database.is_file() {
        return;
    }
    // A home that can't be written gets no mention, rather than one at every start.
    let folder = project.config.home.join("memory");
    if create_private_dir(&folder).and_then(|()| File::create_new(folder.join("memory.db.mentioned"))).is_err() {
        return;
    }
    let path = database.to_string_lossy();
    let command =
        format!("sqlite3 {} 'select scope, content from memories'", shlex::try_quote(&path).unwrap_or_default());
    let text = tr!(
        "The facts that the Python PaiCLI saved in %{path} are not read here. `%{command}` lists them, and \
         `paicli memory add FACT` saves one. docs/migrating.md has a script that brings them all over.",
        path,
        command
    );
    client.notice(Level::Info, text);
}
