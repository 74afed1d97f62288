//! `mcp`: showing how the servers are.

use std::sync::Arc;

use serde::Serialize;

use super::{prompts, servers};
use crate::commands::{CommandError, Context};
use crate::engine::Project;
use crate::i18n::{Message, OtherLines, count, for_user, tr, translate, translate_result};
use crate::mcp::{McpError, Server, State};
use crate::protocol::{Block, Level, Report};
use crate::text::one_line;
use crate::tools::mcp::content::{self, Content};

const STDERR_LINES: usize = 40;

#[derive(Serialize)]
struct ServerSummary {
    name: String,
    state: Message,
    error: Option<String>,
    scope: &'static str,
    file: String,
    transport: &'static str,
    target: String,
    protocol: Option<String>,
    tools: Vec<String>,
    prompts: Vec<String>,
    skipped: Vec<String>,
}

impl ServerSummary {
    fn of(server: &Server, project: &Project) -> Self {
        let entry = &server.entry;
        let state = server.state();
        let catalog = server.catalog();
        let (transport, target) = entry.target();
        let mask = |text: &str| project.secrets.mask(text).into_owned();
        Self {
            name: entry.name.clone(),
            state: state.label(),
            error: if let State::Failed(reason) = &state { Some(mask(reason.english())) } else { None },
            scope: entry.scope.label(),
            file: project.workspace.display(&entry.file),
            transport,
            target: mask(&target),
            protocol: server.protocol(),
            tools: catalog.tools.iter().map(|tool| tool.alias.clone()).collect(),
            prompts: catalog.prompts.iter().map(|prompt| prompts::command_name(&entry.name, &prompt.name)).collect(),
            skipped: catalog.skipped.clone(),
        }
    }
}

fn state_line(server: &Server, project: &Project) -> String {
    let name = &server.entry.name;
    let line = match server.state() {
        State::Ready => {
            tr!("%{name} is ready, with %{tools}.", name, tools = count(server.catalog().tools.len(), "tool"))
        }
        State::Connecting => tr!("%{name} is still connecting. Its tools come with a later turn.", name),
        State::Failed(reason) => tr!("%{name} failed: %{reason}.", name, reason),
        State::Disabled => tr!("%{name} is disabled. `mcp enable %{name}` starts it.", name),
        State::Untrusted => tr!("%{name} is the project's, and starts only after `paicli trust`.", name),
    };
    project.secrets.mask(&line).into_owned()
}

/// Waits a limited time for a server that is still connecting, and returns a sentence on its state.
pub async fn settled_line(name: &str, cx: &Context<'_>) -> String {
    let Some(server) = cx.project.mcp.server(name) else { return tr!("%{name} has been removed.", name) };
    server.settle().await;
    state_line(&server, cx.project)
}

/// Lists the servers with their state. With no user who could ask again in a moment, it waits for them first.
pub async fn list(json: bool, cx: &Context<'_>) -> Report {
    let mcp = &cx.project.mcp;
    let problems = mcp.reload(None);
    if !cx.client.is_interactive() {
        mcp.settle().await;
    }
    for problem in problems.iter() {
        cx.client.notice(Level::Warning, problem);
    }
    let servers = mcp.servers();
    let rows = servers.iter().map(|server| ServerSummary::of(server, cx.project));
    let mut report = if json {
        Report::json(&rows.collect::<Vec<_>>())
    } else {
        let cells = |row: ServerSummary| {
            vec![
                row.name,
                for_user(row.state),
                row.tools.len().to_string(),
                translate(row.scope).into(),
                one_line(&row.target, 60),
            ]
        };
        let empty = tr!("There are no MCP servers. `mcp add` adds one, and `mcp init-chrome` a browser.");
        let mut table = Report::table(
            &[tr!("Server"), tr!("State"), tr!("Tools"), tr!("From"), tr!("Runs")],
            rows.map(cells).collect(),
            empty,
        );
        let troubled = servers.iter().filter(|server| matches!(server.state(), State::Failed(_) | State::Untrusted));
        table.blocks.extend(troubled.map(|server| Block::Text(state_line(server, cx.project))));
        table
    };
    report.failed = !problems.is_empty();
    report
}

async fn settled(name: &str, cx: &Context<'_>) -> Result<Arc<Server>, CommandError> {
    let mcp = &cx.project.mcp;
    servers::find(name, mcp.listed())?;
    mcp.reload(None);
    let server = mcp.server(name).ok_or_else(|| CommandError::new(tr!("%{name} has been removed.", name)))?;
    server.settle().await;
    Ok(server)
}

/// Waits for a server to connect, and reports its state, tools, prompts and the end of its stderr.
pub async fn show(name: &str, cx: &Context<'_>) -> Result<Report, CommandError> {
    let server = settled(name, cx).await?;
    let row = ServerSummary::of(&server, cx.project);
    let mut lines = vec![
        state_line(&server, cx.project),
        tr!("Runs: %{target}", target = row.target),
        tr!("From: %{file}", file = row.file),
    ];
    lines.extend(
        row.protocol.map(|version| tr!("Protocol: %{version} over %{transport}", version, transport = row.transport)),
    );
    lines.extend((!row.prompts.is_empty()).then(|| tr!("Prompts: /%{names}", names = row.prompts.join(" /"))));
    lines.extend(row.skipped.iter().map(|skipped| tr!("Skipped %{skipped}.", skipped)));
    let mut report = Report::text(lines.join("\n"));

    let catalog = server.catalog();
    let rows: Vec<_> =
        catalog.tools.iter().map(|tool| vec![tool.alias.clone(), one_line(&tool.description, 70)]).collect();
    report.blocks.extend(Report::table(&[tr!("Tool"), tr!("Description")], rows, tr!("It has no tools.")).blocks);
    let stderr = server.stderr();
    let lines: Vec<_> = stderr.lines().collect();
    if let Some(last) = lines.rchunks(STDERR_LINES).next() {
        report.blocks.push(Block::Text(tr!("The end of its stderr:\n%{last}", last = last.join("\n"))));
    }
    Ok(report)
}

/// Reads the server's resource at `uri`, or lists its resources if there is no `uri`.
pub async fn resources(name: &str, uri: Option<&str>, cx: &Context<'_>) -> Result<Report, CommandError> {
    let server = settled(name, cx).await?;
    let reading = async {
        let connection = server.connection().await?;
        match uri {
            Some(uri) => Ok(Content::of(content::resource(&connection, uri).await?, None).text),
            None => content::resource_list(&connection).await,
        }
    };
    let text = within_limit(name, reading, cx.project).await?;
    // A file's own first line is not ours, so only a whole answer of one line is looked up.
    Ok(Report::text(if text.contains('\n') { text } else { translate_result(&text, OtherLines::Foreign).into() }))
}

/// Awaits a request to `server` for at most the batch time limit. An error or a timeout names the server.
pub async fn within_limit<T>(
    server: &str,
    request: impl Future<Output = Result<T, McpError>>,
    project: &Project,
) -> Result<T, CommandError> {
    let limit = project.config.settings.limits.batch();
    let cause = match tokio::time::timeout(limit, request).await {
        Ok(Ok(answer)) => return Ok(answer),
        Ok(Err(error)) => for_user(&error),
        Err(_) => tr!("no answer in %{limit} s", limit = limit.as_secs()),
    };
    Err(CommandError::new(tr!("MCP server %{server}: %{cause}. See `mcp show %{server}`.", server, cause)))
}
