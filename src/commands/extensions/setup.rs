//! Listing the hooks and the agent files, with where each is from and what is not supported.

use serde::Serialize;

use crate::commands::Context;
use crate::config::claude::tools::model_meant_by;
use crate::config::hook::{Hook, HookEvent};
use crate::i18n::{Message, tr};
use crate::protocol::{Block, Report};
use crate::skills::{AgentFile, Source};
use crate::text::one_line;

#[derive(Serialize)]
struct HookSummary<'a> {
    event: HookEvent,
    matcher: &'a str,
    command: String,
    source: &'a str,
    status: HookStatus,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum HookStatus {
    On,
    /// Its script has changed since it was trusted.
    Held,
    Off,
}

impl HookStatus {
    fn label(self) -> &'static str {
        match self {
            Self::On => tr!("on"),
            Self::Held => tr!("held"),
            Self::Off => tr!("off"),
        }
    }
}

/// Lists the hooks with their source, and whether each is on, off, or held because its script has changed.
pub fn hooks(cx: &Context<'_>, json: bool) -> Report {
    let config = &cx.project.config;
    let is_on = |hook: &Hook| config.hooks.iter().any(|known| known.source == hook.source);
    let waiting = config.claude_files.iter().flat_map(|file| &file.hooks).filter(|hook| !is_on(hook));
    let mut rows = Vec::new();
    for hook in config.hooks.iter().chain(waiting) {
        let status = if !is_on(hook) {
            HookStatus::Off
        } else if cx.project.hooks.scripts.is_held(hook) {
            HookStatus::Held
        } else {
            HookStatus::On
        };
        let command = cx.project.secrets.mask(&hook.command_line()).into_owned();
        rows.push(HookSummary { event: hook.event, matcher: &hook.matcher, command, source: &hook.source, status });
    }
    if json {
        return Report::json(&rows);
    }
    let is_any_held = rows.iter().any(|row| row.status == HookStatus::Held);
    let cells = |row: HookSummary| {
        vec![
            row.event.to_string(),
            one_line(row.matcher, 40),
            row.status.label().into(),
            row.source.into(),
            one_line(&row.command, 200),
        ]
    };
    let header = [tr!("Event"), tr!("Matcher"), tr!("Status"), tr!("From"), tr!("Command")];
    let mut report = Report::table(&header, rows.into_iter().map(cells).collect(), tr!("There are no hooks."));
    if is_any_held {
        report
            .blocks
            .push(Block::Text(tr!("A held hook's script has changed. Look it over, and run `paicli trust`.").into()));
    }
    report.blocks.extend(config.claude_files.iter().map(|file| Block::Text(file.describe())));
    report
}

#[derive(Serialize)]
struct AgentSummary {
    name: String,
    description: String,
    source: Source,
    path: String,
    /// Null stands for all.
    tools: Option<Vec<String>>,
    writes: bool,
    /// Null stands for the conversation's.
    model: Option<String>,
    unsupported: Vec<String>,
}

/// Lists the agent files. The table is followed by what is not supported in them, and by the rejected files.
pub fn agents(cx: &Context<'_>, json: bool) -> Report {
    let config = &cx.project.config;
    let current = cx.controls.models.current().map(|provider| provider.model().to_string()).unwrap_or_default();
    let (agents, rejected) = cx.project.skills.agents();
    let summarise = |agent: AgentFile| {
        let model = agent.model.as_ref().and_then(|written| model_meant_by(written, &current, config));
        let mut unsupported = agent.unsupported.clone();
        if let Some(written) = agent.model.as_ref().filter(|written| model.is_none() && *written != "inherit") {
            unsupported
                .push(tr!("the model %{written}, so it uses the conversation's", written = one_line(written, 60)));
        }
        AgentSummary {
            writes: crate::engine::roles::may_write(&agent, cx.controls.built_in_tools(cx.project)),
            tools: agent.tools.map(|tools| tools.into_iter().map(|tool| tool.0).collect()),
            path: cx.project.workspace.display(&agent.path),
            name: agent.name,
            description: agent.description,
            source: agent.source,
            model,
            unsupported,
        }
    };
    let rows: Vec<_> = agents.into_iter().map(summarise).collect();
    if json {
        return Report::json(&rows);
    }
    let cells = |row: &AgentSummary| {
        let may = if row.writes { tr!("write") } else { tr!("read") };
        let model = one_line(row.model.as_deref().unwrap_or(tr!("inherit")), 40);
        vec![row.name.clone(), may.into(), model, row.path.clone(), one_line(&row.description, 80)]
    };
    let header = [tr!("Agent"), tr!("May"), tr!("Model"), tr!("From"), tr!("Description")];
    let mut report = Report::table(&header, rows.iter().map(cells).collect(), tr!("There are no agent files."));
    for row in rows.iter().filter(|row| !row.unsupported.is_empty()) {
        report.blocks.push(Block::Text(tr!(
            "Not supported in %{name}: %{unsupported}.",
            name = row.name,
            unsupported = Message::clauses(&row.unsupported)
        )));
    }
    for bad in rejected {
        report.blocks.push(Block::Text(tr!(
            "Rejected %{shown}: %{reason}.",
            shown = cx.project.workspace.display(&bad.folder),
            reason = bad.reason
        )));
    }
    report
}

/// A line for `doctor` on the command files and agent files, if there are any.
pub fn describe_files(cx: &Context<'_>) -> Option<String> {
    let skills = cx.project.skills.scan().skills;
    let (agents, _) = cx.project.skills.agents();
    let commands = skills.iter().filter(|skill| skill.file.is_some()).count();
    if commands + agents.len() == 0 {
        return None;
    }
    let commands = crate::i18n::count(commands, "command file");
    let agents = crate::i18n::count(agents.len(), "agent file");
    Some(tr!(
        "%{commands} and %{agents}. /skills and /agents list them, and name what is not supported.",
        commands,
        agents
    ))
}
