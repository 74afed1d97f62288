//! Listing skills, and running one.

use serde::Serialize;

use crate::commands::{CommandError, Effect};
use crate::engine::{Project, Session};
use crate::i18n::{for_user, tr, translate};
use crate::protocol::{Block, CommandInfo, Op, Report, Submission};
use crate::skills::{Skill, Source};
use crate::text::input_method::to_half_width;
use crate::text::one_line;

#[derive(Serialize)]
struct SkillSummary<'a> {
    name: &'a str,
    description: &'a str,
    source: Source,
    /// Its folder or its command file; null for a built-in skill.
    path: Option<String>,
    /// `ok`, `disabled` or `rejected`.
    status: &'static str,
    reason: Option<&'a str>,
}

fn summary<'a>(skill: &'a Skill, status: &'static str, project: &Project) -> SkillSummary<'a> {
    SkillSummary {
        name: &skill.manifest.name,
        description: &skill.manifest.description,
        source: skill.source,
        path: skill.path().map(|path| project.workspace.display(path)),
        status,
        reason: None,
    }
}

/// Lists the skills, including those that are disabled or were rejected.
pub fn list(project: &Project, json: bool) -> Report {
    let found = project.skills.scan();
    let shown = |folder: &std::path::Path| project.workspace.display(folder);
    let usable = found.skills.iter().map(|skill| summary(skill, "ok", project));
    if json {
        let usable = usable.chain(found.disabled.iter().map(|skill| summary(skill, "disabled", project)));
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
    if !found.disabled.is_empty() {
        let names: Vec<_> = found.disabled.iter().map(|skill| skill.manifest.name.as_str()).collect();
        let text = tr!("Disabled: %{names}. /skill on NAME turns one on.", names = names.join(", "));
        report.blocks.push(Block::Text(text));
    }
    if let Err(error) = project.skills.disabled_names() {
        report.blocks.push(Block::Text(for_user(error)));
    }
    report
}

/// A slash command for each enabled skill that the user may run. It reads the skill folders.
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

/// Runs `/skill`, whose `text` starts with a skill's name or an action. A skill that is called `list` or `off` goes
/// before the action of that name.
pub fn slash(text: &str, session: &Session) -> Result<Effect, CommandError> {
    let project = &session.project;
    let (name, arguments) = crate::text::first_word(text);
    if project.skills.scan().has(name) {
        return run(name, arguments, project);
    }
    let report = match to_half_width(name).to_lowercase().as_str() {
        // The folders are read afresh each time, so only the menu has anything to reload.
        "" | "list" | "reload" => list(project, false),
        "on" | "enable" => switch(arguments, true, project)?,
        "off" | "disable" => switch(arguments, false, project)?,
        "show" => Block::Markdown(named(arguments, project)?.manifest.body).into(),
        _ => return run(name, arguments, project),
    };
    session.skills_changed.send_replace(());
    Ok(Effect::Report(report))
}

/// The skill of this name, whether it is on or off.
fn named(name: &str, project: &Project) -> Result<Skill, CommandError> {
    if name.is_empty() {
        return Err(CommandError::Usage(tr!("Name a skill too. /skills lists them.").into()));
    }
    let wanted = name.to_lowercase();
    match project.skills.scan().disabled.into_iter().find(|skill| skill.manifest.name == wanted) {
        Some(skill) => Ok(skill),
        None => project.skills.find(name).map_err(|why| CommandError::Usage(for_user(why))),
    }
}

fn switch(name: &str, is_enabled: bool, project: &Project) -> Result<Report, CommandError> {
    let name = named(name, project)?.manifest.name;
    project.skills.set_enabled(&name, is_enabled)?;
    Ok(Report::text(if is_enabled {
        tr!("The skill %{name} is on.", name)
    } else {
        tr!("The skill %{name} is off in every project. /skill on %{name} turns it on again.", name)
    }))
}

/// Returns the request for a turn that runs a skill. The turn loads it by the name at the start of its text.
pub fn run(name: &str, arguments: &str, project: &Project) -> Result<Effect, CommandError> {
    let skill = project.skills.find(name).map_err(|why| CommandError::Usage(for_user(why)))?;
    Ok(Effect::Request(Op::Submit(Submission::new(format!("/{} {arguments}", skill.manifest.name).trim_end()))))
}
