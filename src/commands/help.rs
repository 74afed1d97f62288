//! `/help`: the commands, grouped by what a user wants to do.

use crate::engine::Project;
use crate::protocol::{Block, Report};

/// A command that no group names, such as a skill, goes last.
const GROUPS: &[(&str, &[&str])] = &[
    ("Work", &["plan", "team", "mode", "until", "jobs", "search", "copy"]),
    ("Review and undo", &["diff", "undo", "redo", "rewind", "snapshots"]),
    (
        "Conversation",
        &["clear", "resume", "fork", "rename", "sessions", "export", "compact", "context", "cost", "exit"],
    ),
    ("Model", &["model", "effort", "provider", "doctor", "prompt", "tools"]),
    ("Safety", &["approval", "add-dir", "rules", "policy", "audit", "trust"]),
    ("Memory", &["memory", "save", "init"]),
];

pub fn report(project: &Project) -> Report {
    let mut commands = super::list(project);
    let mut blocks = Vec::new();
    for (title, names) in
        GROUPS.iter().map(|(title, names)| (*title, Some(names))).chain([("Extensions and more", None)])
    {
        let group = commands.extract_if(.., |command| names.is_none_or(|names| names.contains(&command.name.as_str())));
        let rows = group.map(|command| vec![format!("/{}", command.name), command.about]).collect();
        blocks.push(Block::Table { header: vec![title.into(), String::new()], rows });
    }
    Report { blocks, failed: false }
}
