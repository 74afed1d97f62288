//! Listing skills, and running one.

use serde::Serialize;

use crate::commands::{CommandError, Effect};
use crate::engine::Project;
use crate::i18n::{for_user, tr, translate};
use crate::protocol::{Block, CommandInfo, Op, Report, Submission};
use crate::skills::Source;
use crate::text::one_line;

#[derive(Serialize)]
struct SkillSummary<'a> {
    name: &'a str,
    description: &'a str,
    source: Source,
    /// Its folder or its command file; null for a built-in skill.
    path: Option<String>,
    /// `ok` or `rejected`.
    status: &'static str,
    reason: Option<&'a str>,
}

pub fn list(project: &Project, json: bool) -> Report {
    let found = project.skills.scan();
    let shown = |folder: &std::path::Path| project.config.workspace.display(folder);
    let usable = found.skills.iter().map(|skill| SkillSummary {
        name: &skill.manifest.name,
        description: &skill.manifest.description,
        source: skill.source,
        path: skill.path().map(shown),
        status: "ok",
        reason: None,
    });
    if json {
        let rejected = found.rejected.iter().map(|rejected| SkillSummary {
            name: &rejected.name,
            description: "",
            source: rejected.source,
            path: Some(shown(&rejected.folder)),
            status: "rejected",
            reason: Some(rejected.reason.english()),
        });
        return Report::json(&usable.chain(rejected).collect::<Vec<_>>());
    }
    let rows =
        usable.map(|row| vec![row.name.into(), row.source.label().into(), one_line(translate(row.description), 100)]);
    let mut report =
        Report::table(&[tr!("Skill"), tr!("From"), tr!("Description")], rows.collect(), tr!("There are no skills."));
    let rejections = found
        .rejected
        .iter()
        .map(|bad| tr!("Rejected %{shown}: %{reason}.", shown = shown(&bad.folder), reason = bad.reason));
    report.blocks.extend(rejections.map(Block::Text));
    for manifest in found.skills.iter().map(|skill| &skill.manifest).filter(|manifest| !manifest.unsupported.is_empty())
    {
        report.blocks.push(Block::Text(tr!(
            "Not supported in %{name}: %{unsupported}.",
            name = manifest.name,
            unsupported = manifest.unsupported.join(", ")
        )));
    }
    report
}

pub fn commands(project: &Project) -> Vec<CommandInfo> {
    let manifests = project.skills.scan().skills.into_iter().map(|skill| skill.manifest);
    let mut commands = Vec::new();
    for manifest in manifests.filter(|manifest| manifest.for_user) {
        let hint = manifest.argument_hint.map(|hint| hint + " ").unwrap_or_default();
        commands
            .push(CommandInfo { about: hint + &one_line(translate(&manifest.description), 80), name: manifest.name });
    }
    commands
}

pub fn slash(text: &str, project: &Project) -> Result<Effect, CommandError> {
    let (name, arguments) = crate::text::first_word(text);
    if name.is_empty() || (name == "list" && !project.skills.scan().has(name)) {
        return Ok(Effect::Report(list(project, false)));
    }
    run(name, arguments.trim(), project)
}

/// The turn sees the skill's name at the start of the text, and loads it.
pub fn run(name: &str, arguments: &str, project: &Project) -> Result<Effect, CommandError> {
    let skill = project.skills.find(name).map_err(|why| CommandError::Usage(for_user(why)))?;
    Ok(Effect::Request(Op::Submit(Submission::new(format!("/{} {arguments}", skill.manifest.name).trim_end()))))
}
