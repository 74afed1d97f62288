//! `/help`: the commands, grouped by what a user wants to do.

use crate::engine::Project;
use crate::i18n::tr;
use crate::protocol::{Block, Report};

/// A command that no group names, such as a skill, goes last.
fn groups() -> [(&'static str, &'static [&'static str]); 6] {
    [
        (tr!("Work"), &["plan", "team", "mode", "until", "jobs", "search", "copy"]),
        (tr!("Review and undo"), &["diff", "undo", "redo", "rewind", "snapshots"]),
        (
            tr!("Conversation"),
            &["clear", "resume", "fork", "rename", "sessions", "export", "compact", "context", "cost", "exit"],
        ),
        (tr!("Model"), &["model", "effort", "provider", "doctor", "prompt", "tools"]),
        (tr!("Safety"), &["approval", "add-dir", "rules", "policy", "audit", "trust"]),
        (tr!("Memory"), &["memory", "save", "init"]),
    ]
}

/// The text of `/help`: a table of commands for each group.
pub fn report(project: &Project) -> Report {
    let mut commands = super::list(project);
    let mut blocks = Vec::new();
    for (title, names) in
        groups().into_iter().map(|(title, names)| (title, Some(names))).chain([(tr!("Extensions and more"), None)])
    {
        let group = commands.extract_if(.., |command| names.is_none_or(|names| names.contains(&command.name.as_str())));
        let rows = group.map(|command| vec![format!("/{}", command.name), command.about]).collect();
        blocks.push(Block::Table { header: vec![title.into(), String::new()], rows });
    }
    Report { blocks, failed: false }
}
